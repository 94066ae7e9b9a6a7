// Block sizes for a b that is packed into panels. The constants were chosen with apps/bench on AMD Zen 3.
import { byteWidth, WarpweftError } from '@warpweft/dtype';
import { isIntegral, partsOf } from '@warpweft/dtype/internal';
import type { TileConfig } from '@warpweft/tensor/backend';
import { roundUp } from '@warpweft/tensor/internal';

import type { GemmJob, PackJob } from '../jobs/jobs.js';
import { axis, countOf, denseBatch, distinct, hasRowsOf, type Matrix } from '../jobs/matrix.js';
import { COMPACT_LINE_BYTES, gemmJob, MAX_CHAIN, recipeOf, type Blocking, type Task } from './gemm.js';
import { evenParts, gridOf, threadsFor } from './grid.js';
import type { Recipe } from './recipe.js';

/** Of each cache, for what has to stay there. The rest is for what streams through, and for the next block. */
const CACHE_SHARE = 3 / 8;
/** From this many rows on, engines prefetch a and not the next block of b, whose room this block can have. */
const TALL_ROWS = 256;
const TALL_CACHE_SHARE = 1 / 2;
/** A thinner slice mostly loads and stores sums. */
const MIN_SLICE_DEPTH = 128;
const MIN_BLOCK_PANELS = 3;
const MAX_BLOCK_COLUMNS = 512;
const COMPACT_BLOCK_BYTES = 16 << 10;

const MAX_TILE_BLOCK = 4096;
const MAX_TILE_THREAD = 64;

/** Slices whose strip of a stays in the first-level cache, and blocks of b that stay in `share` of the second. */
export function cacheBlocking(task: Task, share = CACHE_SHARE, maxDepth = Infinity): Blocking {
  const { machine, product, kernel, isCompact } = task;
  const width = byteWidth(kernel.operand);
  const blockBytes = isCompact ? COMPACT_BLOCK_BYTES : machine.level2Bytes * share;
  // A complex element takes twice the work per byte, so the second-level cache can feed a strip that is twice as long.
  const stripBytes = machine.level1Bytes * CACHE_SHARE * partsOf(kernel.sum);
  const lineBytes = isCompact
    ? COMPACT_LINE_BYTES
    : Math.min(stripBytes / kernel.mr, blockBytes / (MIN_BLOCK_PANELS * kernel.nr));
  const chain = isIntegral(kernel.sum) ? Infinity : MAX_CHAIN / partsOf(kernel.sum);
  const sliceDepth = evenParts(product.depth, Math.min(lineBytes / width, chain, maxDepth), kernel.group);
  return { sliceDepth, maxColumns: Math.min(blockBytes / (sliceDepth * width), MAX_BLOCK_COLUMNS) };
}

/** The fewer the rows, the more of the time goes into reading b, which is fastest in long runs: in wide, shallow blocks. */
function packingBlocking(task: Task): Blocking {
  const { machine, product } = task;
  const { b, rows, columns, depth } = product;
  if (rows >= TALL_ROWS) return cacheBlocking(task, TALL_CACHE_SHARE);
  const isStreamed = hasRowsOf(b, b.dtype) && depth * columns * byteWidth(b.dtype) > machine.level2Bytes;
  return cacheBlocking(task, CACHE_SHARE, isStreamed ? Math.max(2 * rows, MIN_SLICE_DEPTH) : Infinity);
}

/** The caller's own blocks. A thread's part that is larger than the registers takes several kernel calls. */
function forcedJob(task: Task, tile: TileConfig): GemmJob {
  for (const [name, size] of Object.entries(tile) as [string, number][]) {
    const limit = name.startsWith('block') ? MAX_TILE_BLOCK : MAX_TILE_THREAD;
    if (size <= limit) continue;
    throw new WarpweftError('LIMIT_EXCEEDED', `cpu: the tile's ${name} is ${size}; the limit on the CPU is ${limit}`);
  }
  const { product, kernel } = task;
  const sliceDepth = roundUp(Math.min(tile.blockK, product.depth || 1), kernel.group);
  const blocking = { sliceDepth, maxColumns: tile.blockN, stripRows: Math.min(tile.threadM, kernel.mr) };
  const job = gemmJob(task, { kind: 'packed' }, blocking);
  return { ...job, grid: gridOf(product, tile.blockM, Math.min(tile.blockN, product.columns), job.threads) };
}

/** Packs b block by block. */
export function packedJob(task: Task): GemmJob {
  const { tile } = task.request;
  return tile ? forcedJob(task, tile) : gemmJob(task, { kind: 'packed' }, packingBlocking(task));
}

function packJob({ machine, product, kernel }: Task, panels: Matrix, sliceDepth: number): PackJob {
  const b = distinct(product.b);
  const extent = { batch: countOf(b.batch), rows: product.depth, columns: product.columns };
  const threads = threadsFor(machine, extent.batch * extent.rows * extent.columns);
  const grid = { ...gridOf(extent, sliceDepth, 8 * kernel.nr, threads), blockRows: sliceDepth };
  // The panels depend on the kernel's shape alone. Naming the first of that shape lets all the others share them.
  const first = machine.kernels.find(({ nr, group }) => nr === kernel.nr && group === kernel.group) ?? kernel;
  return { kind: 'pack', threads, grid, kernel: first, panels: distinct(panels), b };
}

/** Packs a constant b once, in its own dtype, from element `offset` of the derived operand on. */
export function prepackedRecipe(task: Task, offset = 0): Recipe {
  const { product, kernel } = task;
  const { b, depth, columns } = product;
  const elements = roundUp(depth, kernel.group) * roundUp(columns, kernel.nr);
  const batch = denseBatch(b, elements);
  const panels: Matrix = { operand: 'derived', dtype: b.dtype, offset, batch, rows: [], columns: [axis(elements, 1)] };

  const blocking = { ...cacheBlocking(task), columnOverhead: 4 };
  const pack = packJob(task, panels, blocking.sliceDepth);
  const byteLength = pack.grid.batch * elements * byteWidth(b.dtype);
  const job = gemmJob(task, { kind: 'prepacked', panels }, blocking);
  return recipeOf(job, { source: b.operand, isConstant: true, byteLength, jobs: [pack] });
}
