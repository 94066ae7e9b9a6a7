// The quantised matrix, and making one from GGUF blocks.
import type { Bytes } from '@warpweft/dtype';
import { show, viewBytes } from '@warpweft/dtype/internal';
import type { Device } from '@warpweft/tensor';
import { PackedMatrix, peekPacked, runtimeOf, shapeMismatch, type View } from '@warpweft/tensor/internal';

import { gatherOperation } from './dequantize.js';
import { rowBytesOf, type QuantizedFormat } from './formats.js';
import { checkMatrixFormat, panelLayout, PanelWriter, writePanels } from './panels.js';

/** A quantised matrix that does not exist yet. */
export interface QuantizedSpec {
  /** `[rows, columns]`, where a row is whole blocks: of 256 values in the K formats, and otherwise of 32. */
  readonly shape: readonly number[];
  readonly format: QuantizedFormat;
}

/** Read-only weights in a block format, laid out for their device. `linear`, `gather` and `dequantize` take them. */
export class QuantizedMatrix extends PackedMatrix {
  readonly format: QuantizedFormat;

  static {
    Object.defineProperties(this.prototype, {
      [Symbol.toStringTag]: { value: 'QuantizedMatrix' },
      [Symbol.for('nodejs.util.inspect.custom')]: {
        value(this: QuantizedMatrix): string {
          return this.toString();
        },
      },
    });
  }

  /** @internal */
  constructor(panels: View) {
    super(panels, gatherOperation);
    this.format = panels.layout.packing?.format as QuantizedFormat;
    Object.freeze(this);
  }

  override toString(): string {
    const state = peekPacked(this)?.isLive ? '' : ', disposed';
    return `QuantizedMatrix ${this.format} ${show(this.shape)} (${this.device.info.backend}${state})`;
  }
}

/** Copies blocks exactly as a GGUF file holds them, from any alignment. */
export function quantizedFromBytes(device: Device, bytes: Bytes, spec: QuantizedSpec): QuantizedMatrix {
  const operation = 'quantizedFromBytes';
  const runtime = runtimeOf(operation, device);
  const blocks = viewBytes(operation, bytes);
  const matrix = checkMatrixFormat(operation, spec);
  const { format, rows, columns } = matrix;
  const needed = rows * rowBytesOf(format, columns);
  if (blocks.length !== needed)
    throw shapeMismatch(
      operation,
      `shape ${show([rows, columns])} of ${format} takes ${needed} bytes, got ${blocks.length}`,
    );
  const layout = panelLayout(operation, runtime, matrix);
  return new QuantizedMatrix(runtime.create(layout, (panels) => writePanels(operation, panels, blocks)));
}

/**
 * Loads a matrix whose blocks arrive bit by bit. `produce` writes all of them, in order and in chunks of any size.
 * If it fails, or writes too few, nothing stays allocated.
 */
export async function streamQuantized(
  operation: string,
  device: Device,
  spec: QuantizedSpec,
  produce: (writer: Pick<PanelWriter, 'write' | 'byteLength' | 'pieceBytes' | 'remainingBytes'>) => Promise<void>,
): Promise<QuantizedMatrix> {
  const runtime = runtimeOf(operation, device);
  const panels = runtime.allocate(panelLayout(operation, runtime, checkMatrixFormat(operation, spec)));
  const writer = new PanelWriter(operation, panels);
  try {
    await produce(writer);
    const { byteLength, remainingBytes } = writer;
    if (remainingBytes > 0)
      throw shapeMismatch(operation, `the matrix takes ${byteLength} bytes, got ${byteLength - remainingBytes}`);
    return new QuantizedMatrix(panels.check(operation, 'the matrix'));
  } catch (error) {
    panels.dispose();
    throw error;
  } finally {
    writer.dispose();
  }
}
