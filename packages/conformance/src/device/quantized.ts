// Quantised matrices on the reference device, whose panels are the GGUF blocks as they come.
import type { DequantizeDescriptor, MatrixFormat, QuantizeDescriptor } from '@warpweft/quant/internal';
import { PANEL_ROWS, rowBytesOf, type RepackDescriptor } from '@warpweft/quant/internal';

import { cast } from '../reference/elementwise.js';
import { fromBlocks, quantized, type HostMatrix } from '../reference/quantized.js';
import { gatherRows } from '../reference/rows.js';
import { load, loadBytes, store, storeBytes, type HostBinding, type Launch } from './operands.js';

const BYTES = { dtype: 'uint8', strides: [1] } as const;

export function panelBytesOf({ format, columns }: MatrixFormat): number {
  return PANEL_ROWS * rowBytesOf(format, columns);
}

function loadBlocks(binding: HostBinding | undefined, { format, rows, columns }: MatrixFormat): Uint8Array {
  return loadBytes(binding, BYTES, [rows * rowBytesOf(format, columns)]);
}

export function loadMatrix(binding: HostBinding | undefined, matrix: MatrixFormat): HostMatrix {
  return fromBlocks(loadBlocks(binding, matrix), matrix.format, [matrix.rows, matrix.columns]);
}

export function runRepack(descriptor: RepackDescriptor, { inputs, out }: Launch): void {
  const blocks = loadBlocks(inputs[0], descriptor);
  storeBytes(out, BYTES, [blocks.length], blocks);
}

export function runQuantize({ format, rows, columns, source }: QuantizeDescriptor, { inputs, out }: Launch): void {
  const { blocks } = quantized(load(inputs[0], source, [rows, columns]), format);
  storeBytes(out, BYTES, [blocks.length], blocks);
}

export function runDequantize(descriptor: DequantizeDescriptor, { inputs, out }: Launch): void {
  const { indices, indexShape, out: result } = descriptor;
  const matrix = loadMatrix(inputs[0], descriptor);
  store(out, result, cast(indices ? gatherRows(matrix, load(inputs[1], indices, indexShape)) : matrix, result.dtype));
}
