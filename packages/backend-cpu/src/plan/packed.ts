// Block sizes for a b that is packed into panels. The constants were chosen with apps/bench on AMD Zen 3.
import { byteWidth, WarpweftError } from '@warpweft/dtype';
import { isIntegral, partsOf } from '@warpweft/dtype/internal';
import type { TileConfig } from '@warpweft/tensor/backend';
import { roundUp } from '@warpweft/tensor/internal';

import { CACHE_LINE_BYTES } from '../engine.js';
import type { GemmJob, PackJob } from '../jobs/jobs.js';
import { axis, countOf, denseBatch, distinct, hasRowsOf, transposed, type Matrix } from '../jobs/matrix.js';
import { COMPACT_LINE_BYTES, gemmJob, MAX_CHAIN, MC, planOf, type Blocking, type GemmProblem } from './gemm.js';
import { ceilDiv, evenParts, gridOf, threadsFor } from './grid.js';
import type { CpuPlan } from './plan.js';
import { DERIVED } from './product.js';

/** Of each cache, for what has to stay there. The rest is for what streams through, and for the next block. */
const CACHE_SHARE = 3 / 8;
/** From this many rows on, engines prefetch a and not the next block of b, whose room this block can have. */
const TALL_ROWS = 256;
const TALL_CACHE_SHARE = 1 / 2;
/** A smaller kc mostly loads and stores sums. */
const MIN_KC = 128;
const MIN_BLOCK_PANELS = 3;
const MAX_NC = 512;
const MAX_MC = 264;
const COMPACT_BLOCK_BYTES = 16 << 10;

/** In columns: what a row of activations costs if another core has it. */
const SHARING_OVERHEAD = 64;

const MAX_TILE_BLOCK = 4096;
const MAX_TILE_THREAD = 64;

/** A kc whose micro-panel of a stays in the first-level cache, and a kc × nc block of b that stays in `share` of the second. */
export function cacheBlocking(problem: GemmProblem, share = CACHE_SHARE, maxDepth = Infinity): Blocking {
  const { machine, product, kernel, isCompact } = problem;
  const width = byteWidth(kernel.lhs);
  const blockBytes = isCompact ? COMPACT_BLOCK_BYTES : machine.level2Bytes * share;
  // A complex element takes twice the work per byte, so the second-level cache can feed a kc that is twice as large.
  const aPanelBytes = machine.level1Bytes * CACHE_SHARE * partsOf(kernel.sum);
  const lineBytes = isCompact
    ? COMPACT_LINE_BYTES
    : Math.min(aPanelBytes / kernel.mr, blockBytes / (MIN_BLOCK_PANELS * kernel.nr));
  const chain = isIntegral(kernel.sum) ? Infinity : MAX_CHAIN / partsOf(kernel.sum);
  const kc = evenParts(product.depth, Math.min(lineBytes / width, chain, maxDepth), kernel.kr);
  return { kc, maxColumns: Math.min(blockBytes / (kc * width), MAX_NC) };
}

function isTransposed(a: Matrix): boolean {
  return !hasRowsOf(a, a.dtype) && hasRowsOf(transposed(a), a.dtype);
}

/** For many rows, which stream past each block of b. */
function tallBlocking(problem: GemmProblem): Blocking {
  const { machine, product, kernel, isCompact } = problem;
  const blockElements = (machine.level2Bytes * TALL_CACHE_SHARE) / byteWidth(kernel.lhs);
  const blockingFor = (columns: number): Blocking =>
    cacheBlocking(problem, TALL_CACHE_SHARE, Math.max(blockElements / columns, MIN_KC));
  // Engines prefetch one of the next mr rows of a during each micro-panel.
  if (isCompact || !isTransposed(product.a)) return blockingFor(Math.min(kernel.mr * kernel.nr, product.columns));
  // a is transposed once for each block of columns, and in long runs only where mc exceeds kc.
  const maxColumns = roundUp(Math.min(MAX_NC, product.columns), kernel.nr);
  const { kc } = blockingFor(maxColumns);
  return { kc, maxColumns, mc: kc < MAX_MC ? roundUp(kc + 1, MC) : MC };
}

/** The fewer the rows, the more of the time goes into reading b, which is fastest in long runs: in wide, shallow blocks. */
function packingBlocking(problem: GemmProblem): Blocking {
  const { machine, product } = problem;
  const { b, rows, columns, depth } = product;
  if (rows >= TALL_ROWS) return tallBlocking(problem);
  const isStreamed = hasRowsOf(b, b.dtype) && depth * columns * byteWidth(b.dtype) > machine.level2Bytes;
  return cacheBlocking(problem, CACHE_SHARE, isStreamed ? Math.max(2 * rows, MIN_KC) : Infinity);
}

/** The caller's own blocks. A thread's part that is larger than the registers takes several kernel calls. */
function forcedJob(problem: GemmProblem, tile: TileConfig): GemmJob {
  for (const [name, size] of Object.entries(tile) as [string, number][]) {
    const limit = name.startsWith('block') ? MAX_TILE_BLOCK : MAX_TILE_THREAD;
    if (size <= limit) continue;
    throw new WarpweftError('LIMIT_EXCEEDED', `cpu: the tile's ${name} is ${size}; the limit on the CPU is ${limit}`);
  }
  const { product, kernel } = problem;
  const kc = roundUp(Math.min(tile.blockK, product.depth || 1), kernel.kr);
  const blocking = { kc, maxColumns: tile.blockN, mr: Math.min(tile.threadM, kernel.mr) };
  const job = gemmJob(problem, { kind: 'packed' }, blocking);
  return { ...job, grid: gridOf(product, tile.blockM, Math.min(tile.blockN, product.columns), job.threads) };
}

/** Packs b block by block. */
export function packedJob(problem: GemmProblem): GemmJob {
  const { tile } = problem.request;
  return tile ? forcedJob(problem, tile) : gemmJob(problem, { kind: 'packed' }, packingBlocking(problem));
}

function packJob({ machine, product, kernel }: GemmProblem, panels: Matrix, kc: number): PackJob {
  const b = distinct(product.b);
  const extent = { batch: countOf(b.batch), rows: product.depth, columns: product.columns };
  const threads = threadsFor(machine, extent.batch * extent.rows * extent.columns);
  const grid = { ...gridOf(extent, kc, 8 * kernel.nr, threads), blockRows: kc };
  // Plain micro-panels depend on nr alone. Naming the first kernel that reads them lets all the others share them.
  const first = machine.kernels.find(({ nr, kr }) => nr === kernel.nr && kr === 1 && kernel.kr === 1) ?? kernel;
  return { kind: 'pack', threads, grid, kernel: first, panels: distinct(panels), b };
}

/** Packs a constant b once, in its own dtype, from element `offset` of the derived operand on. */
export function prepackedPlan(problem: GemmProblem, offset = 0): CpuPlan {
  const { product, kernel } = problem;
  const { b, depth, columns } = product;
  const blocking = { ...cacheBlocking(problem), columnOverhead: 4, rowStep: 1, sharingOverhead: SHARING_OVERHEAD };
  // Dot products of floats keep a flag for each micro-panel, which says whether it has tiny values.
  const flags =
    kernel.kr > 1 && !isIntegral(kernel.sum) ? ceilDiv(depth, blocking.kc) * ceilDiv(columns, kernel.nr) : 0;
  const elements = roundUp(depth, kernel.kr) * roundUp(columns, kernel.nr) + roundUp(flags, CACHE_LINE_BYTES);
  const batch = denseBatch(b, elements);
  const panels: Matrix = { operand: DERIVED, dtype: b.dtype, offset, batch, rows: [], columns: [axis(elements, 1)] };

  const pack = packJob(problem, panels, blocking.kc);
  const byteLength = pack.grid.batch * elements * byteWidth(b.dtype);
  const job = gemmJob(problem, { kind: 'prepacked', panels }, blocking);
  return planOf(job, { source: b.operand, isConstant: true, byteLength, jobs: [pack] });
}
