// Quantised matrices as operands of jobs.
import { PANEL_ROWS, type MatrixFormat } from '@warpweft/quant/internal';

import { axis, type Matrix } from '../../jobs/matrix.js';
import { panelBytesOf, type Weights } from '../../jobs/quantized.js';
import { ceilDiv } from '../grid.js';

/** How many weights a task converts. */
export const TASK_WEIGHTS = 1 << 16;

export function byteRows(operand: number, rows: number, bytes: number): Matrix {
  return { operand, dtype: 'uint8', batch: [], rows: [axis(rows, bytes)], columns: [axis(bytes, 1)] };
}

export function weightsOf(operand: number, matrix: MatrixFormat): Weights {
  return { format: matrix.format, panels: byteRows(operand, ceilDiv(matrix.rows, PANEL_ROWS), panelBytesOf(matrix)) };
}
