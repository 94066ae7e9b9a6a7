// From a product and its block sizes to a job for the one loop nest.
import { byteWidth } from '@warpweft/dtype';
import { isIntegral } from '@warpweft/dtype/internal';
import type { TileConfig } from '@warpweft/tensor/backend';
import { roundUp } from '@warpweft/tensor/internal';

import type { GemmJob, Microkernel, RhsSource } from '../jobs/jobs.js';
import { hasRowsOf } from '../jobs/matrix.js';
import { balancedGrid, ceilDiv, roundDown, threadsFor, type BlockModel } from './grid.js';
import { cyclesPerTerm, type Context } from './microkernels.js';
import type { Product } from './product.js';
import type { Derived, Recipe } from './recipe.js';

/** Whole strips of every kernel, and whole squares for the moves that transpose. */
export const BAND_ROWS = 24;
/** With blocks of so many rows, this long, a job fits the scratch memory that each thread always has. */
export const COMPACT_LINE_BYTES = 256;
const COMPACT_ROWS = 48;
const CACHE_BYTES_PER_CYCLE = 32;
/** A float32 sum of so many positive terms, one after the other, stays within 3e-6. */
export const MAX_CHAIN = 1024;
/** Slices that are added one after the other. Their own errors come on top. */
const MAX_SLICES = 768;

/** What has been chosen before any block size. */
export interface Setting extends Context {
  readonly kernel: Microkernel;
  readonly isCompact: boolean;
}

/** A product, and the kernel that is to run it. */
export interface Task extends Setting {
  readonly product: Product;
  /** Whether threads may share k. */
  readonly splits?: boolean;
}

export interface Blocking extends Partial<BlockModel> {
  readonly sliceDepth: number;
  readonly maxColumns: number;
  readonly stripRows?: number;
  readonly isSmall?: boolean;
}

export function threadsOf({ machine, product, kernel }: Omit<Task, 'isCompact'>): number {
  const { batch, rows, columns, depth, b } = product;
  const multiplying = rows * roundUp(columns, kernel.nr / 2) * depth * cyclesPerTerm(kernel);
  const bytes = depth * (rows + columns) * byteWidth(b.dtype) + rows * columns * byteWidth(kernel.sum);
  return threadsFor(machine, batch * Math.max(multiplying, bytes / CACHE_BYTES_PER_CYCLE));
}

/** Whether k is long enough to drift, and may be summed in blocks. */
export function sumsInBlocks({ request }: Context, { sum }: Microkernel, depth: number): boolean {
  return request.accumulation === 'fast' && !isIntegral(sum) && depth > MAX_CHAIN;
}

/** Whether the result itself can hold the running sums. */
export function sumsInOutput({ product: { output }, kernel }: Task): boolean {
  return hasRowsOf(output.matrix, kernel.sum) && !output.addend;
}

/** The job for a blocking, with the tasks that suit the threads. */
export function gemmJob(task: Task, rhs: RhsSource, blocking: Blocking): GemmJob {
  const { machine, product, kernel, isCompact } = task;
  const { a, b, output, depth, skipsAbsent } = product;
  const { sliceDepth, stripRows = kernel.mr, isSmall = false } = blocking;
  const sumWidth = byteWidth(kernel.sum);
  const threads = threadsOf(task);
  const slices = ceilDiv(depth, sliceDepth);
  const sharers = task.splits ? Math.min(Math.max(threads, 2), slices) : 1;
  const reorders = sumsInBlocks(task, kernel, depth);
  // The sums of each split are workspace, which a compact job goes without.
  const splits = reorders && !isCompact ? roundUp(slices / MAX_SLICES, sharers) : sharers;

  const maxColumns = isCompact ? Math.min(blocking.maxColumns, COMPACT_LINE_BYTES / sumWidth) : blocking.maxColumns;
  const needsSums = depth > sliceDepth && !sumsInOutput(task);
  const sumRows = isCompact
    ? COMPACT_ROWS
    : Math.max(machine.level2Bytes / (Math.min(maxColumns, product.columns) * sumWidth), BAND_ROWS);
  const model: BlockModel = {
    rowStep: kernel.mr,
    columnStep: kernel.nr,
    columnOverhead: 8,
    rowOverhead: hasRowsOf(a, kernel.operand) ? 2 : 8,
    ...blocking,
    maxRows: Math.min(blocking.maxRows ?? Infinity, needsSums ? sumRows : product.rows + kernel.mr),
    maxColumns,
  };
  const grid = balancedGrid(product, model, ceilDiv(threads, sharers));
  const bandRows = isSmall ? grid.blockRows : Math.min(roundDown(BAND_ROWS, stripRows), grid.blockRows);
  const splitDepth = roundUp(Math.max(depth, 1) / splits, sliceDepth);
  const loops = { grid, depth, sliceDepth, splitDepth, reorders, bandRows, stripRows, isSmall };
  return { kind: 'gemm', threads, kernel, ...loops, a, b, rhs, output, skipsAbsent };
}

function tileOf({ grid, sliceDepth, stripRows, kernel }: GemmJob): TileConfig {
  const [blockM, blockN] = [roundUp(grid.blockRows, stripRows), roundUp(grid.blockColumns, kernel.nr)];
  return { blockM, blockN, blockK: sliceDepth, threadM: stripRows, threadN: kernel.nr };
}

export function recipeOf(job: GemmJob, derived?: Derived): Recipe {
  return { jobs: [job], derived, tile: tileOf(job) };
}
