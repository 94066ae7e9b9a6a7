// Copy and cast, as map jobs.
import { accumulatorDType, byteWidth, type DType } from '@warpweft/dtype';
import { isIntegral, minifloats, partsOf } from '@warpweft/dtype/internal';
import type { CopyDescriptor, ElementwiseOperand } from '@warpweft/tensor/backend';

import { CACHE_LINE_BYTES, type Machine } from '../engine.js';
import type { MapJob, Output } from '../jobs/jobs.js';
import { axis, castsInLanes, countOf, type Axis, type Matrix } from '../jobs/matrix.js';
import { evenParts, gridOf, threadsFor } from './grid.js';
import { NOTHING_TO_DO, type Candidate } from './plan.js';

/** Two such blocks fit the first-level cache, and a thread's reserve of scratch memory. */
const BLOCK_BYTES = 16 << 10;
/** Rows that go straight to their places stay in no cache, and larger blocks of them take less setting up. */
const DIRECT_BLOCK_BYTES = 64 << 10;
const TRANSPOSED_COLUMNS = 64;
/** This many share the cost of a block. */
const MANY_ROWS = 32;
const BYTES_PER_CYCLE = 16;

export function plainOutput(matrix: Matrix): Output {
  return { matrix, alpha: 1, beta: 0, activation: 'none', slope: 0 };
}

/** A map job in blocks of about `blockBytes`. They are squarish where the source is contiguous down its rows. */
export function mapJob(source: Matrix, target: Matrix, via: DType, machine: Machine, blockBytes = BLOCK_BYTES): MapJob {
  const extent = { batch: countOf(source.batch), rows: countOf(source.rows), columns: countOf(source.columns) };
  const width = byteWidth(via);
  const transposes = extent.rows > 1 && source.rows.at(-1)?.stride === 1;
  const line = CACHE_LINE_BYTES / width;
  const ofAllRows = blockBytes / width / extent.rows - line;
  const blockColumns = transposes
    ? Math.min(evenParts(extent.columns, Math.max(ofAllRows, TRANSPOSED_COLUMNS), line), extent.columns)
    : evenParts(extent.columns, blockBytes / width);
  const mostRows = blockBytes / (blockColumns * width + CACHE_LINE_BYTES);
  // Whole cache lines of a transposed source.
  const blockRows = evenParts(
    extent.rows,
    mostRows,
    transposes && extent.rows > mostRows && mostRows >= line ? line : 1,
  );
  const threads = threadsFor(machine, (extent.batch * extent.rows * extent.columns * width) / BYTES_PER_CYCLE);
  return { kind: 'map', threads, grid: gridOf(extent, blockRows, blockColumns, threads), via, source, target };
}

export function planByteCopy(byteLength: number, machine: Machine): MapJob {
  const bytes = (operand: number): Matrix => ({
    operand,
    dtype: 'uint8',
    batch: [],
    rows: [],
    columns: [axis(byteLength, 1)],
  });
  return mapJob(bytes(0), bytes(1), 'uint8', machine);
}

/**
 * Makes matrices of operands. The columns are the result's densest axis. The rows are the source's densest, if that is
 * another, and otherwise the result's next long one, so that it is written in order.
 */
function arrangement(
  shape: readonly number[],
  source: ElementwiseOperand,
  out: ElementwiseOperand,
): (index: number, operand: ElementwiseOperand) => Matrix {
  const [columns, ...others] = [...shape.keys()].sort((i, j) => out.strides[i] - out.strides[j]);
  const distance = (index: number): number => source.strides[index] || Infinity;
  const isTransposed = others.some((index) => distance(index) < distance(columns));
  const length = (index: number): number => Math.min(shape[index], MANY_ROWS);
  const rows = others
    .toSorted((i, j) => (isTransposed ? distance(i) - distance(j) || 0 : length(j) - length(i)))
    .slice(0, 1);
  const batch = others.filter((index) => !rows.includes(index)).reverse();
  return (operand, { dtype, strides, conjugate }) => {
    const pick = (indices: number[]): Axis[] => indices.map((index) => axis(shape[index], strides[index]));
    return { operand, dtype, conjugate, batch: pick(batch), rows: pick(rows), columns: pick([columns]) };
  };
}

/** The dtype that a cast goes through: the target where engines convert directly, else one that holds the source exactly. */
function castVia(from: DType, to: DType): DType {
  const isNarrowOrSingle = (dtype: DType): boolean => dtype === 'float32' || dtype in minifloats;
  if (from === to || partsOf(from) === 2 || castsInLanes(from, to)) return to;
  if (isNarrowOrSingle(from) && isNarrowOrSingle(to)) return from === 'float32' ? to : 'float32';
  return !isIntegral(from) ? 'float64' : from === 'uint64' ? from : 'int64';
}

export function singleJob(name: string, job: () => MapJob): Candidate[] {
  return [{ name, order: 'sequential', exactFma: true, plan: () => ({ jobs: [job()] }) }];
}

export function copyCandidates({ shape, source, out }: CopyDescriptor, machine: Machine): Candidate[] {
  if (shape.includes(0)) return [NOTHING_TO_DO];
  const matrix = arrangement(shape, source, out);
  const [from, to, via] = [matrix(0, source), matrix(1, out), castVia(source.dtype, out.dtype)];
  const isDirect = via === out.dtype && from.columns[0].stride === 1;
  return singleJob('copy', () => mapJob(from, to, via, machine, isDirect ? DIRECT_BLOCK_BYTES : BLOCK_BYTES));
}

/** Integer sums wrap, so engines keep them unsigned. */
export function sumDType(dtype: DType): DType {
  const accumulator = accumulatorDType(dtype);
  return accumulator === 'int32' ? 'uint32' : accumulator === 'int64' ? 'uint64' : accumulator;
}
