// Block sizes for a b that is read where it lies. The constants were chosen with apps/bench on AMD Zen 3.
import { byteWidth } from '@warpweft/dtype';

import type { GemmJob, RhsSource } from '../jobs/jobs.js';
import { hasRowsOf, transposed } from '../jobs/matrix.js';
import { MC, COMPACT_LINE_BYTES, gemmJob, sumsInOutput, threadsOf, type GemmProblem } from './gemm.js';
import { ceilDiv, evenParts, roundDown } from './grid.js';
import { cacheBlocking } from './packed.js';

const UNPACKED: RhsSource = { kind: 'unpacked' };
/** Longer runs of a row stream no faster. */
const MAX_RUN_BYTES = 32 << 10;
/** In second-level caches: about what the last-level one holds. */
const LAST_LEVEL_RATIO = 64;
/** Cores differ in speed, so with one task each, all would wait for the slowest. */
const TASKS_PER_THREAD = 4;
/** Of k, for each row: the partial sums of a split are then few beside its rows of b. */
const MIN_SPLIT_DEPTH_PER_ROW = 64;

/** For a b that fits the first-level cache. */
export function smallJob(problem: GemmProblem): GemmJob {
  const { product, kernel, isCompact } = problem;
  const blocking = cacheBlocking(problem);
  const readsInPlace = hasRowsOf(product.a, kernel.lhs) && hasRowsOf(product.b, kernel.rhs);
  const isSmall = product.depth <= blocking.kc && readsInPlace && sumsInOutput(problem);
  const maxRows = (isSmall && !isCompact ? 16 : 2) * MC;
  // Threads share rows, since neighbouring columns would have them write to the same cache lines.
  return gemmJob(problem, UNPACKED, { ...blocking, isSmall, maxRows, rowStep: 2, rowOverhead: 32 });
}

/** How many rows of b to stream at once. Many streams read slower, but a small kc mostly loads and stores sums. */
function streamCount({ machine, product: { rows, columns, depth, b }, kernel }: GemmProblem): number {
  const isCached = depth * columns * byteWidth(b.dtype) < LAST_LEVEL_RATIO * machine.level2Bytes;
  const isComputeBound = rows > (isCached ? 1 : 2) * kernel.mr;
  return isComputeBound ? 32 : rows > 1 ? 8 : 6;
}

/** How many parts of k give each thread several tasks. Narrower columns would too, but short runs stream far slower. */
export function streamSplits(problem: Omit<GemmProblem, 'isCompact'>): number {
  const { batch, rows, depth } = problem.product;
  const threads = threadsOf(problem);
  const most = Math.floor(depth / (rows * MIN_SPLIT_DEPTH_PER_ROW));
  return threads === 1 || most < threads ? 1 : Math.min(ceilDiv(TASKS_PER_THREAD * threads, batch), most);
}

/** Streams the rows of b past a few rows of a, whose sums stay in the first-level cache. */
export function streamJob(problem: GemmProblem): GemmJob {
  const { machine, product, kernel, isCompact } = problem;
  const width = byteWidth(product.b.dtype);
  const sumColumns = machine.level1Bytes / (Math.min(product.rows, MC) * byteWidth(kernel.sum));
  const maxColumns = Math.min(sumColumns, MAX_RUN_BYTES / width);
  // Short rows are one stream, however many are taken.
  const shortRows = machine.level1Bytes / 2 / (Math.abs(product.b.rows[0].stride || 1) * width);
  const kc = Math.max(roundDown(Math.min(shortRows, isCompact ? 32 : 512), 4), streamCount(problem));
  return gemmJob(problem, UNPACKED, {
    kc,
    maxColumns,
    columnOverhead: 16,
    rowOverhead: 2048,
    splits: streamSplits(problem),
  });
}

/** Streams the columns of b past a few rows of a. */
export function dotJob(problem: GemmProblem): GemmJob {
  const { machine, product, kernel, isCompact } = problem;
  const rows = Math.min(product.rows, MC);
  // A second mr rows should find b close by, and so should the first if b has to be copied.
  const isReread = rows > kernel.mr || !hasRowsOf(transposed(product.b), product.b.dtype);
  const lineBytes = isCompact ? COMPACT_LINE_BYTES : (machine.level1Bytes * (isReread ? 1 / 2 : 2)) / rows;
  const kc = evenParts(product.depth, lineBytes / byteWidth(kernel.lhs), 64);
  const threads = threadsOf(problem);
  const share = threads === 1 ? Infinity : (product.batch * product.columns) / (TASKS_PER_THREAD * threads);
  const maxColumns = Math.min((isReread ? 1 : 16) * kernel.nr, share);
  return gemmJob(problem, UNPACKED, { kc, maxColumns, columnOverhead: 16, rowOverhead: 1 });
}
