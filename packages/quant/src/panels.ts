// A matrix's panels on a device: their layout, and filling them from GGUF blocks.
import { show } from '@warpweft/dtype/internal';
import type { Kernel } from '@warpweft/tensor/backend';
import { ANY_KERNEL, checkOptions, checkShape, invalidArgument, Layout } from '@warpweft/tensor/internal';
import { shapeMismatch, type Runtime, type View } from '@warpweft/tensor/internal';

import { PANEL_ROWS, type MatrixFormat, type RepackDescriptor } from './descriptors.js';
import { blockFormats, checkFormat, QUANTIZED_FORMATS, rowBytesOf, type QuantizedFormat } from './formats.js';

/** Small enough to stay in a processor's cache between upload and repacking, and large enough to be worth a launch. */
const PIECE_BYTES = 2 ** 20;

/** Checks `{ shape, format }`. */
export function checkMatrixFormat(operation: string, spec: unknown): MatrixFormat {
  const given = checkOptions(operation, spec, ['shape', 'format']);
  const format = checkFormat(operation, given.format, QUANTIZED_FORMATS);
  const shape = checkShape(operation, given.shape);
  if (shape.length !== 2)
    throw shapeMismatch(operation, `a quantised matrix has two axes, but the shape is ${show(shape)}`);
  const [rows, columns] = shape;
  const { blockLength } = blockFormats[format];
  if (columns % blockLength !== 0)
    throw shapeMismatch(
      operation,
      `the rows of ${show(shape)} are not whole blocks of ${format}, which hold ${blockLength} values`,
    );
  return { format, rows, columns };
}

/** Undefined for a tensor. */
export function matrixFormatOf({ packing }: Layout): MatrixFormat | undefined {
  return packing && { format: packing.format as QuantizedFormat, rows: packing.shape[0], columns: packing.shape[1] };
}

function planRepack({ backend }: Runtime, matrix: MatrixFormat): Kernel<unknown> {
  const descriptor: RepackDescriptor = { op: 'repack', request: ANY_KERNEL, ...matrix };
  return backend.plan(descriptor);
}

/** `[panels, panelBytes]` bytes. */
export function panelLayout(operation: string, runtime: Runtime, matrix: MatrixFormat): Layout {
  const { format, rows, columns } = matrix;
  const panelBytes = columns === 0 ? 0 : planRepack(runtime, { ...matrix, rows: PANEL_ROWS }).panelBytes;
  if (panelBytes === undefined)
    throw invalidArgument(operation, `this ${runtime.backend.info.backend} device cannot hold quantised weights`);
  const packing = { format, shape: Object.freeze([rows, columns]) };
  return new Layout('uint8', [Math.ceil(rows / PANEL_ROWS), panelBytes], undefined, true, false, packing);
}

/** Repacks `rows` rows of blocks that are on the device into their place, which starts a panel. */
export function repack(blocks: View, panels: View, firstRow: number, rows: number): void {
  const kernel = planRepack(panels.runtime, { ...(matrixFormatOf(panels.layout) as MatrixFormat), rows });
  const offset = (firstRow / PANEL_ROWS) * panels.layout.strides[0];
  kernel.run([blocks], { buffer: panels.buffer, offset }, { scalars: [] });
}

/** Takes a matrix's blocks in chunks of any size. They gather in a small buffer on the device, and are repacked from there. */
export class PanelWriter {
  /** Of all the blocks. */
  readonly byteLength: number;
  /** Chunks of this size cost one upload each. */
  readonly pieceBytes: number;
  readonly #operation: string;
  readonly #panels: View;
  readonly #rowBytes: number;
  #piece: View | undefined;
  #written = 0;

  constructor(operation: string, panels: View) {
    const { format, rows, columns } = matrixFormatOf(panels.layout) as MatrixFormat;
    this.#operation = operation;
    this.#panels = panels;
    this.#rowBytes = rowBytesOf(format, columns);
    this.byteLength = rows * this.#rowBytes;
    const pieceRows = PANEL_ROWS * Math.ceil(PIECE_BYTES / (PANEL_ROWS * this.#rowBytes));
    this.pieceBytes = Math.min(pieceRows, rows) * this.#rowBytes;
  }

  get remainingBytes(): number {
    return this.byteLength - this.#written;
  }

  /** The caller may change `bytes` as soon as this returns. */
  write(bytes: Uint8Array): void {
    const { runtime } = this.#panels.check(this.#operation, 'the matrix');
    if (bytes.length > this.remainingBytes)
      throw shapeMismatch(
        this.#operation,
        `the matrix takes ${this.byteLength} bytes, got ${this.#written + bytes.length}`,
      );
    for (let rest = bytes; rest.length > 0;) {
      const piece = (this.#piece ??= runtime.allocate(new Layout('uint8', [this.pieceBytes])));
      const filled = this.#written % this.pieceBytes;
      const firstRow = (this.#written - filled) / this.#rowBytes;
      const part = rest.subarray(0, this.pieceBytes - filled);
      runtime.backend.upload(piece.check(this.#operation, 'the matrix').buffer, filled, part);
      this.#written += part.length;
      if (filled + part.length === this.pieceBytes || this.remainingBytes === 0)
        repack(piece, this.#panels, firstRow, (filled + part.length) / this.#rowBytes);
      rest = rest.subarray(part.length);
    }
  }

  /** Frees the small buffer, and not the panels. */
  dispose(): void {
    this.#piece?.dispose();
  }
}

/** Fills the panels from all of the matrix's blocks. */
export function writePanels(operation: string, panels: View, blocks: Uint8Array): void {
  const writer = new PanelWriter(operation, panels);
  try {
    writer.write(blocks);
  } finally {
    writer.dispose();
  }
}
