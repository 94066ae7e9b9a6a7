// Lays the rows of a program out as matrices, and cuts those into blocks.
import { byteWidth, type DType } from '@warpweft/dtype';
import { roundUp, type RowAccess } from '@warpweft/tensor/internal';

import { CACHE_LINE_BYTES, type Machine } from '../../engine.js';
import type { Grid } from '../../jobs/jobs.js';
import { axis, mergeAxes, type Axis, type Matrix } from '../../jobs/matrix.js';
import { ceilDiv, evenParts, gridOf, threadsFor } from '../grid.js';
import type { Step } from './assemble.js';

export interface RowProblem {
  /** What the engine computes in. */
  readonly dtype: DType;
  readonly shape: readonly number[];
  readonly rowRank: number;
  readonly accesses: readonly (RowAccess & { readonly operand: number })[];
  readonly steps: readonly Step[];
}

/** The places in the problem's shape of the axes of each index, outermost first. */
interface Arrangement {
  readonly isAcross: boolean;
  readonly batch: readonly number[];
  /** Those that count the program's rows within a matrix, and those along such a row. */
  readonly outer: readonly number[];
  readonly along: readonly number[];
}

export interface Tiling extends Arrangement {
  readonly threads: number;
  readonly grid: Grid;
  readonly chunk: number;
  /** How many of the program's rows a matrix has, and a block. */
  readonly count: number;
  readonly blockCount: number;
  /** The length of a row, and the number of blocks that it is cut into. */
  readonly length: number;
  readonly segments: number;
}

/** A chunk stays in the first-level cache between walks, and a few of them fit a thread's reserve of scratch memory. */
const CHUNK_BYTES = 16 << 10;
/** The values that a block has for each row are few, even where its rows are short. */
const MAX_BLOCK_COUNT = 512;
/** Below this, a row costs less to transpose than to reduce across its lanes. */
const MIN_LENGTH_ALONG = 24;
const MIN_LANES = 8;
const MIN_COLUMNS = 16;
const TRANSPOSED_COLUMNS = 64;
const MAX_REPEATS = 64;
/** The most terms that are added in turn, be they chunks of a row or elements across rows. */
const MAX_CHAIN = 128;
/** A few long rows are cut into segments for the threads. Only the shape decides how, and so the bits. */
const [FEW_ROWS, LONG_ROW, SEGMENT] = [16, 1 << 16, 1 << 14];

export function isCostly({ op }: Step): boolean {
  return op === 'exp' || op === 'log' || op === 'activate';
}

function arrange({ shape, rowRank, accesses, steps }: RowProblem): Arrangement {
  const sizeOf = (axes: readonly number[]): number => axes.reduce((size, each) => size * shape[each], 1);
  const store = steps.find((step) => step.op === 'store');
  // The access whose memory is walked in order.
  const { strides } = accesses[rowRank === 0 && store ? store.access : 0];
  const distance = (each: number): number => strides[each] || Number.MAX_SAFE_INTEGER;
  const all = [...shape.keys()];
  const along = all.slice(all.length - rowRank);
  const rest = all.filter((each) => each < all.length - rowRank && shape[each] > 1);
  rest.sort((i, j) => distance(j) - distance(i));

  /** The densest axes, and enough of them to fill a vector. */
  function takeColumns(): number[] {
    let first = rest.length;
    while (first > 0 && sizeOf(rest.slice(first)) < MIN_COLUMNS) first--;
    return rest.splice(first);
  }

  /** The axis along which an access is dense, if that is still to be had, or else the longest. */
  function takeRows(): number[] {
    const dense = rest.findIndex((each) => shape[each] >= MIN_LANES && accesses.some((one) => one.strides[each] === 1));
    const sizes = rest.map((each) => Math.min(shape[each], MIN_COLUMNS));
    return rest.splice(dense >= 0 ? dense : sizes.lastIndexOf(Math.max(...sizes)), 1);
  }

  if (rowRank === 0) return { isAcross: false, along: takeColumns(), outer: takeRows(), batch: rest };
  const denser = rest.filter((each) => distance(each) < distance(all.length - 1));
  const isAcross = sizeOf(sizeOf(along) < MIN_LENGTH_ALONG ? rest : denser) >= MIN_LANES;
  const outer = isAcross ? takeColumns() : denser.length > 0 ? rest.splice(-denser.length) : takeRows();
  return { isAcross, along, outer, batch: rest };
}

/**
 * Where a few values repeat down a long axis, as the means of a picture's channels do, cuts that axis in two. The repeats
 * along the inner part are then one row, which stands for all the rows of a block.
 */
export function withShortPeriod(problem: RowProblem): RowProblem {
  const { shape, rowRank, accesses } = problem;
  const [long, ...inner] = rowRank === 0 ? arrange(problem).along : [];
  const repeats = ({ strides }: RowAccess): boolean => strides[long] === 0 && inner.some((each) => strides[each] !== 0);
  if (!accesses.some(repeats) || shape[long] <= MAX_REPEATS) return problem;
  let count = MAX_REPEATS;
  while (shape[long] % count !== 0) count--;
  if (count < MIN_LANES) return problem;
  return {
    ...problem,
    shape: shape.toSpliced(long, 1, shape[long] / count, count),
    accesses: accesses.map((one) => ({ ...one, strides: one.strides.toSpliced(long, 0, one.strides[long] * count) })),
  };
}

export function tilingOf(problem: RowProblem, machine: Machine): Tiling {
  const { dtype, shape, rowRank, accesses, steps } = problem;
  const arrangement = arrange(problem);
  const { isAcross, outer, along } = arrangement;
  const sizeOf = (axes: readonly number[]): number => axes.reduce((size, each) => size * shape[each], 1);
  const [batch, count, length] = [sizeOf(arrangement.batch), sizeOf(outer), sizeOf(along)];
  const width = byteWidth(dtype);
  const cyclesPerVector = steps.reduce((sum, step) => sum + (isCostly(step) ? 12 : 1), 0);
  const threads = threadsFor(machine, (batch * count * length * width * cyclesPerVector) / CACHE_LINE_BYTES);

  const vectorAxis = (isAcross ? outer : along).at(-1);
  const isStrided = ({ strides }: RowAccess): boolean => vectorAxis !== undefined && strides[vectorAxis] > 1;
  const buffers = accesses.filter((access) => byteWidth(access.dtype) !== width || isStrided(access)).length;
  // Cheap steps on operands that stay where they are do better with fewer, larger blocks (by a tenth, on AMD Zen 3).
  const room = buffers === 0 && !steps.some(isCostly) ? 2 : 1;
  const elements = (CHUNK_BYTES * (rowRank === 0 ? room : 1)) / width / (buffers > 2 ? 2 : 1);
  const line = CACHE_LINE_BYTES / width;
  let [blockCount, blockLength, chunk] = [0, length || 1, 0];
  if (isAcross) {
    if (length > 2 * MAX_CHAIN) blockLength = evenParts(length, MAX_CHAIN);
    const share = (batch * ceilDiv(length, blockLength) * count) / threads;
    const most = Math.min(
      Math.max(elements / blockLength, buffers > 0 ? 0 : 256, 4 * line),
      MAX_BLOCK_COUNT,
      Math.max(share, 4 * line),
    );
    blockCount = evenParts(count, most, line);
    chunk = evenParts(blockLength, buffers > 0 ? elements / blockCount : blockLength);
  } else {
    const transposes =
      count > 1 && accesses.some((one) => isStrided(one) && one.strides[outer[outer.length - 1]] === 1);
    const most = transposes ? Math.max(elements / count, TRANSPOSED_COLUMNS) : elements;
    // A whole number of the widest vectors.
    chunk =
      length <= most
        ? blockLength
        : evenParts(length, most, Math.min(8 * line, TRANSPOSED_COLUMNS * (transposes ? 1 : 2)));
    const isLong = length > MAX_CHAIN * chunk || (batch * count < FEW_ROWS && length >= LONG_ROW);
    if (rowRank === 0) blockLength = chunk;
    else if (isLong) blockLength = evenParts(length, Math.min(SEGMENT, MAX_CHAIN * chunk), chunk);
    const share = ceilDiv(batch * ceilDiv(length, blockLength) * count, threads);
    blockCount = evenParts(
      count,
      Math.min((elements * (rowRank === 0 ? 1 : room)) / roundUp(chunk, line), MAX_BLOCK_COUNT, share),
    );
  }
  blockCount = Math.min(blockCount, count);
  const grid = isAcross
    ? gridOf({ batch, rows: length || 1, columns: count }, blockLength, blockCount, threads)
    : gridOf({ batch, rows: count, columns: length || 1 }, blockCount, blockLength, threads);
  const segments = ceilDiv(length || 1, blockLength);
  return {
    isAcross,
    batch: arrangement.batch,
    outer,
    along,
    threads,
    grid,
    chunk,
    count,
    blockCount,
    length,
    segments,
  };
}

/** An access over such axes. Those that it can step through as one are merged. */
export function matrixOf(
  { shape }: RowProblem,
  { operand, dtype, conjugate, offset, strides }: RowProblem['accesses'][number],
  ...indices: [batch: readonly number[], rows: readonly number[], columns: readonly number[]]
): Matrix {
  const [batch, rows, columns] = indices.map((axes): Axis[] =>
    mergeAxes(axes.map((each) => axis(shape[each], strides[each]))),
  );
  return { operand, dtype, conjugate, offset, batch, rows, columns };
}
