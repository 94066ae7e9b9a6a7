// Gather and topK.
import { accumulatorDType, byteWidth, type DType } from '@warpweft/dtype';
import type { GatherDescriptor, TopKDescriptor } from '@warpweft/ops/internal';

import { CACHE_LINE_BYTES, type Machine } from '../engine.js';
import { axesOf, axis, countOf, type Axis, type Matrix } from '../jobs/matrix.js';
import type { GatherJob, TopKJob } from '../jobs/selection.js';
import { evenParts, gridOf, threadsFor } from './grid.js';
import { NOTHING_TO_DO, soleCandidate, type Candidate } from './plan.js';

const BLOCK_BYTES = 16 << 10;
const BYTES_PER_CYCLE = 16;
const CYCLES_PER_MERGE_STEP = 8;

function gatherJob(problem: GatherDescriptor, machine: Machine): GatherJob {
  const { indexShape, rowShape, table, indices, out, missing } = problem;
  const [sameIndex, sameRow] = [indexShape, rowShape].map((shape) => shape.map(() => 0));
  /** The innermost axis of the indices makes the rows, and that of a table's row the columns. */
  const split = (
    indexStrides: readonly number[],
    rowStrides: readonly number[],
  ): Record<'batch' | 'rows' | 'columns', Axis[]> => {
    const [down, across] = [axesOf(indexShape, indexStrides), axesOf(rowShape, rowStrides)];
    return { batch: [...down.slice(0, -1), ...across.slice(0, -1)], rows: down.slice(-1), columns: across.slice(-1) };
  };
  const [rowStride, ...rowStrides] = table.strides;
  const { dtype, conjugate } = table;
  const result = split(out.strides, out.strides.slice(indexShape.length));
  const extent = { batch: countOf(result.batch), rows: countOf(result.rows), columns: countOf(result.columns) };
  const width = byteWidth(dtype);
  const blockColumns = evenParts(extent.columns, BLOCK_BYTES / width);
  const rowBytes = (columns: number): number => columns * width + CACHE_LINE_BYTES;
  const threads = threadsFor(machine, (extent.batch * extent.rows * rowBytes(extent.columns)) / BYTES_PER_CYCLE);
  return {
    kind: 'gather',
    threads,
    grid: gridOf(extent, evenParts(extent.rows, (2 * BLOCK_BYTES) / rowBytes(blockColumns)), blockColumns, threads),
    table: { operand: 0, dtype, conjugate, ...split(sameIndex, rowStrides), rows: [axis(problem.rows, rowStride)] },
    indices: { operand: 1, dtype: 'int32', ...split(indices.strides, sameRow), columns: [] },
    missing,
    out: { operand: 2, dtype, ...result },
  };
}

export function gatherCandidates(problem: GatherDescriptor, machine: Machine): Candidate[] {
  if (problem.indexShape.includes(0) || problem.rowShape.includes(0)) return [NOTHING_TO_DO];
  return soleCandidate('gather', () => ({ jobs: [gatherJob(problem, machine)] }));
}

function topKJob({ batch, length, k, x }: TopKDescriptor, machine: Machine): TopKJob {
  const [outer, via] = [axesOf(batch, x.strides), x.dtype === 'int32' ? x.dtype : accumulatorDType(x.dtype)];
  const rows = countOf(outer);
  // In random order, about k more elements pass the threshold each time the part of the row seen so far doubles.
  const mergeSteps = k * (1 + Math.log2(length / k)) * (2 + Math.log2(k));
  const cycles = rows * ((length * byteWidth(via)) / BYTES_PER_CYCLE + mergeSteps * CYCLES_PER_MERGE_STEP);
  const threads = Math.min(threadsFor(machine, cycles), rows);
  const result = (operand: number, dtype: DType): Matrix => ({
    operand,
    dtype,
    batch: [axis(rows, k)],
    rows: [],
    columns: [axis(k, 1)],
  });
  return {
    kind: 'topK',
    threads,
    grid: gridOf({ batch: rows, rows: 1, columns: 1 }, 1, 1, threads),
    via,
    blockLength: Math.min(length, BLOCK_BYTES / 8),
    x: { operand: 0, dtype: x.dtype, batch: outer, rows: [], columns: [axis(length, x.strides[batch.length])] },
    values: result(1, x.dtype),
    indices: result(2, 'int32'),
  };
}

export function topKCandidates(problem: TopKDescriptor, machine: Machine): Candidate[] {
  if (problem.k === 0 || problem.batch.includes(0)) return [NOTHING_TO_DO];
  return soleCandidate('top_k', () => ({ jobs: [topKJob(problem, machine)] }));
}
