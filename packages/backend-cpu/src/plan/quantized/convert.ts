// From floats to GGUF blocks, and from panels to floats.
import { PANEL_ROWS, rowBytesOf, type DequantizeDescriptor, type QuantizeDescriptor } from '@warpweft/quant/internal';

import type { Machine } from '../../engine.js';
import { axesOf, axis, countOf, type Matrix } from '../../jobs/matrix.js';
import { STEP_DEPTH, type DequantizeJob, type QuantizeJob } from '../../jobs/quantized.js';
import { evenParts, gridOf, threadsFor, type Extent } from '../grid.js';
import { NOTHING_TO_DO, soleCandidate, type Candidate } from '../plan.js';
import { byteRows, weightsOf } from './weights.js';

/** A panel's worth of float32 rows this long stays in the first-level cache. */
const BLOCK_COLUMNS = 256;

function shareOut(extent: Extent, machine: Machine): Pick<QuantizeJob, 'threads' | 'grid'> {
  const threads = threadsFor(machine, extent.batch * extent.rows * extent.columns);
  return { threads, grid: gridOf(extent, PANEL_ROWS, evenParts(extent.columns, BLOCK_COLUMNS, STEP_DEPTH), threads) };
}

export function quantizeCandidates(problem: QuantizeDescriptor, machine: Machine): Candidate[] {
  const { format, rows, columns, source } = problem;
  if (rows * columns === 0) return [NOTHING_TO_DO];
  const [down, across] = axesOf([rows, columns], source.strides);
  const job: QuantizeJob = {
    kind: 'quantize',
    ...shareOut({ batch: 1, rows, columns }, machine),
    format,
    source: { operand: 0, dtype: source.dtype, batch: [], rows: [down], columns: [across] },
    blocks: byteRows(1, rows, rowBytesOf(format, columns)),
  };
  return soleCandidate('quantize', () => ({ jobs: [job] }));
}

export function dequantizeCandidates(problem: DequantizeDescriptor, machine: Machine): Candidate[] {
  const { rows, columns, indexShape, indices, out } = problem;
  if ([...indexShape, columns].includes(0)) return [NOTHING_TO_DO];
  /** The innermost axis of the indices makes the rows. */
  const split = (strides: readonly number[]): Pick<Matrix, 'batch' | 'rows'> => {
    const axes = axesOf(indexShape, strides);
    return { batch: axes.slice(0, -1), rows: axes.slice(-1) };
  };
  const result = split(out.strides);
  const job: DequantizeJob = {
    kind: 'dequantize',
    ...shareOut({ batch: countOf(result.batch), rows: countOf(result.rows), columns }, machine),
    weights: weightsOf(0, problem),
    rows,
    indices: indices && { operand: 1, dtype: 'int32', ...split(indices.strides), columns: [] },
    out: { operand: 2, dtype: out.dtype, ...result, columns: [axis(columns, out.strides[indexShape.length])] },
  };
  return soleCandidate(indices ? 'gather' : 'dequantize', () => ({ jobs: [job] }));
}
