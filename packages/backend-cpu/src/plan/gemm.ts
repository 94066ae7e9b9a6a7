// From a product and its block sizes to a job for the one loop nest.
import { byteWidth } from '@warpweft/dtype';
import { isIntegral } from '@warpweft/dtype/internal';
import type { TileConfig } from '@warpweft/tensor/backend';
import { roundUp } from '@warpweft/tensor/internal';

import { epilogueDTypeOf, type GemmJob, type Microkernel, type RhsSource } from '../jobs/jobs.js';
import { hasRowsOf } from '../jobs/matrix.js';
import { balancedGrid, ceilDiv, evenParts, roundDown, threadsFor, type BlockModel } from './grid.js';
import type { Context } from './microkernels.js';
import type { Product } from './product.js';
import type { Derived, CpuPlan } from './plan.js';

/** The rows of a that are staged at once: a multiple of every mr, and whole squares for the moves that transpose. */
export const MC = 24;
/** Rows that are read where they lie take no room, and more of them share the cost of setting a part up. */
const MC_IN_PLACE = 4 * MC;
/** With blocks of these sizes, a job fits the scratch memory that each thread always has. */
export const COMPACT_LINE_BYTES = 256;
const COMPACT_ROWS = 48;
const CACHE_BYTES_PER_CYCLE = 32;
/** A float32 sum of this many positive terms, one after the other, stays within 3e-6. */
export const MAX_CHAIN = 1024;
/** Blocks of k that are added one after the other. Their own errors come on top. */
const MAX_K_BLOCKS = 768;

/** What has been chosen before any block size. */
export interface GemmContext extends Context {
  readonly kernel: Microkernel;
  readonly isCompact: boolean;
}

/** A product, and the kernel that is to run it. */
export interface GemmProblem extends GemmContext {
  readonly product: Product;
  /** Whether threads may share k. */
  readonly splits?: boolean;
}

export interface Blocking extends Partial<BlockModel> {
  readonly kc: number;
  readonly maxColumns: number;
  readonly mc?: number;
  readonly mr?: number;
  readonly isSmall?: boolean;
  /** If threads share k: into how many parts, where that is more than one for each. */
  readonly splits?: number;
}

export function threadsOf({ machine, product, kernel }: Omit<GemmProblem, 'isCompact'>): number {
  const { batch, rows, columns, depth, b } = product;
  const multiplying = rows * roundUp(columns, kernel.nr / 2) * depth * kernel.cyclesPerTerm;
  const bytes = depth * (rows + columns) * byteWidth(b.dtype) + rows * columns * byteWidth(kernel.sum);
  return threadsFor(machine, batch * Math.max(multiplying, bytes / CACHE_BYTES_PER_CYCLE));
}

/**
 * Whether k is long enough to drift, and may be summed in blocks. Dot products of floats always are, since they would
 * flush a subnormal sum that they resumed from.
 */
export function sumsInBlocks({ request }: Context, { sum, kr }: Microkernel, depth: number): boolean {
  return request.accumulation === 'fast' && !isIntegral(sum) && (depth > MAX_CHAIN || kr > 1);
}

/** Whether the result itself can hold the running sums. */
export function sumsInOutput({ product: { output }, kernel }: GemmProblem): boolean {
  return hasRowsOf(output.matrix, epilogueDTypeOf(output, kernel.sum)) && !output.addend;
}

/** The job for a blocking, with the tasks that suit the threads. */
export function gemmJob(problem: GemmProblem, rhs: RhsSource, blocking: Blocking): GemmJob {
  const { machine, product, kernel, isCompact } = problem;
  const { a, b, output, depth, skipsAbsent } = product;
  const { kc, mr = kernel.mr, isSmall = false } = blocking;
  const sumWidth = byteWidth(kernel.sum);
  const threads = threadsOf(problem);
  const kBlocks = ceilDiv(depth, kc);
  const splits = problem.splits ? Math.min(Math.max(threads, 2, blocking.splits ?? 0), kBlocks) : 1;
  const splitDepth = roundUp(Math.max(depth, 1) / splits, kc);
  const reorders = sumsInBlocks(problem, kernel, depth);
  // A compact job goes without the buffer that a third level of sums takes.
  const hasChains = reorders && !isCompact && splitDepth / kc > MAX_K_BLOCKS;
  const chainDepth = hasChains ? kc * Math.ceil(Math.max(Math.sqrt(splitDepth / kc), MAX_K_BLOCKS / 4)) : splitDepth;

  const maxColumns = isCompact ? Math.min(blocking.maxColumns, COMPACT_LINE_BYTES / sumWidth) : blocking.maxColumns;
  const needsSums = hasChains || (depth > kc && !sumsInOutput(problem));
  const sumRows = isCompact
    ? COMPACT_ROWS
    : Math.max(machine.level2Bytes / (Math.min(maxColumns, product.columns) * sumWidth), MC);
  const model: BlockModel = {
    rowStep: kernel.mr,
    columnStep: kernel.nr,
    columnOverhead: 8,
    rowOverhead: hasRowsOf(a, kernel.lhs) || kernel.form === 'indirect' ? 2 : 8,
    ...blocking,
    maxRows: Math.min(blocking.maxRows ?? Infinity, needsSums ? sumRows : product.rows + kernel.mr),
    maxColumns,
  };
  const grid = balancedGrid(product, model, ceilDiv(threads, splits));
  const isInPlace = !isCompact && model.rowOverhead <= 2;
  const partRows = isInPlace ? evenParts(grid.blockRows, MC_IN_PLACE, mr) : roundDown(blocking.mc ?? MC, mr);
  const mc = isSmall ? grid.blockRows : Math.min(partRows, grid.blockRows);
  // prettier-ignore
  return { kind: 'gemm', threads, grid, kernel, depth, kc, mc, mr, splitDepth, reorders, chainDepth,
    terms: skipsAbsent ? { a, b, skipsAbsent } : undefined, a, b, rhs, output, isSmall };
}

function tileOf({ grid, kc, mr, kernel }: GemmJob): TileConfig {
  const [blockM, blockN] = [roundUp(grid.blockRows, mr), roundUp(grid.blockColumns, kernel.nr)];
  return { blockM, blockN, blockK: kc, threadM: mr, threadN: kernel.nr };
}

export function planOf(job: GemmJob, derived?: Derived): CpuPlan {
  return { jobs: [job], derived, tile: tileOf(job) };
}
