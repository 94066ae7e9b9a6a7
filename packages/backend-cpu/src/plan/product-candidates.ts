// The kernels that can run a product: when each applies, and when it suits.
import { byteWidth } from '@warpweft/dtype';
import { partsOf } from '@warpweft/dtype/internal';

import type { Microkernel } from '../jobs/jobs.js';
import { hasRowsOf, innerStride, transposed } from '../jobs/matrix.js';
import { planOf, sumsInBlocks, threadsOf, type GemmProblem } from './gemm.js';
import { ceilDiv } from './grid.js';
import { findMicrokernel, kernelName, type Context } from './microkernels.js';
import { packedJob, prepackedPlan } from './packed.js';
import { mirrored, type Product } from './product.js';
import type { CpuPlan, RatedCandidate } from './plan.js';
import { dotJob, smallJob, streamJob, streamSplits } from './unpacked.js';

/** Up to this many rows, a product is bound by reading b, so packing b on the way would cost more than it saves. */
const FEW_ROWS = 16;
/** Against panels that are packed already, only this many rows do better to stream. */
const FEW_ROWS_IF_CONSTANT = 4;
/** Kernels that stream b stay candidates a little beyond where they suit. */
const MAX_STREAMED_ROWS = 2 * FEW_ROWS;
const MIN_SPLIT_DEPTH = 2048;
/** Where each thread's part of k is this many times the result's longer side, its own sums cost next to nothing. */
const DEEP_SHARE = 8;
/** Below this many multiply-adds, all that counts is the overhead. */
const TINY_PRODUCT = 4096;
/** Rows of b that follow each other this closely spread over the cache as panels do. */
const CLOSE_ROW_BYTES = 512;

interface Problem extends Context {
  readonly product: Product;
}

interface GemmKernel {
  readonly name: string;
  readonly product: Product;
  readonly kernel: Microkernel | undefined;
  readonly suits: boolean;
  /** Whether it gains from splitting k, whatever the size of the result. */
  readonly splits?: boolean;
  readonly plan: (problem: GemmProblem) => CpuPlan;
}

function hasFewRows({ rows, b }: Product): boolean {
  return rows <= (b.constant ? FEW_ROWS_IF_CONSTANT : FEW_ROWS);
}

function small(problem: Problem, general: Microkernel): GemmKernel[] {
  const { machine, product } = problem;
  const { b, rows, columns, depth } = product;
  const bytes = depth * columns * byteWidth(general.lhs);
  if (bytes > machine.level2Bytes / 4) return [];
  const isClose = b.rows[0].stride * byteWidth(b.dtype) <= CLOSE_ROW_BYTES;
  // A kernel that takes several integers per lane reads only panels, and is worth packing them for.
  const staysCached = general.kr === 1 && hasRowsOf(b, general.rhs) && bytes <= machine.level1Bytes * (isClose ? 2 : 1);
  const fillsVectors = columns >= general.nr / 2 || depth < 64;
  const suits = rows * columns * depth <= TINY_PRODUCT || (staysCached && fillsVectors);
  const kernel = findMicrokernel(problem, product, { form: 'broadcast', reads: 'unpacked' });
  return [{ name: 'small', product, kernel, suits, plan: (problem) => planOf(smallJob(problem)) }];
}

function dot(context: Context, product: Product): GemmKernel[] {
  const { b, rows, depth } = product;
  const runsAlongDepth = hasRowsOf(transposed(b), b.dtype) || (b.rows.length > 1 && innerStride(b, b.rows) === 1);
  if (!runsAlongDepth || context.request.accumulation !== 'fast') return [];
  const kernel = findMicrokernel(context, product, { form: 'dot', reads: 'stored' });
  // Adding up the lanes of each sum has to be a small part of the work.
  const suits = hasFewRows(product) && depth >= 16 * Math.min(rows, 4);
  return [{ name: 'dot', product, kernel, suits, plan: (problem) => planOf(dotJob(problem)) }];
}

function stream(context: Context, product: Product): GemmKernel[] {
  if (!hasRowsOf(product.b, product.b.dtype) || product.columns === 1) return [];
  const kernel = findMicrokernel(context, product, { form: 'broadcast', reads: 'stored' });
  const [suits, splits] = [hasFewRows(product), kernel && streamSplits({ ...context, product, kernel }) > 1];
  return [{ name: 'stream', product, kernel, suits, splits, plan: (problem) => planOf(streamJob(problem)) }];
}

/** Few columns are the few rows of the mirrored product. */
function streaming(problem: Problem, general: Microkernel): GemmKernel[] {
  const { product, request } = problem;
  const { rows, columns, b } = product;
  const kernelsOf = (side: Product, suffix: string, isThin: boolean): GemmKernel[] => {
    const kernels = side.rows > MAX_STREAMED_ROWS ? [] : [...dot(problem, side), ...stream(problem, side)];
    return kernels.map((one) => ({ ...one, name: one.name + suffix, suits: one.suits && isThin }));
  };
  // A complex product rounds its two parts in another order when the factors trade places.
  const canMirror = columns <= MAX_STREAMED_ROWS && (partsOf(b.dtype) === 1 || request.accumulation === 'fast');
  const other = canMirror ? kernelsOf(mirrored(product), '_mirrored', columns < Math.min(rows, general.nr / 2)) : [];
  return [...kernelsOf(product, '', rows <= columns), ...other];
}

function prepacked(problem: Problem, general: Microkernel): GemmKernel[] {
  const { product } = problem;
  if (!product.b.constant) return [];
  const widensAsItLoads = product.rows <= FEW_ROWS && general.kr === 1;
  const widening = widensAsItLoads
    ? findMicrokernel(problem, product, { form: 'broadcast', reads: 'stored' })
    : undefined;
  return [{ name: 'prepacked', product, kernel: widening ?? general, suits: true, plan: prepackedPlan }];
}

function packed({ product, request }: Problem, kernel: Microkernel): GemmKernel[] {
  const plan = (problem: GemmProblem): CpuPlan => ({
    ...planOf(packedJob(problem)),
    ...(request.tile && { tile: request.tile }),
  });
  return [{ name: 'gemm', product, kernel, suits: true, plan }];
}

/** Whether k is so long, and the result so small, that threads do better to share k than the result. */
export function wantsSplit(context: Context, product: Product, kernel: Microkernel): boolean {
  const { batch, rows, columns, depth } = product;
  if (depth < MIN_SPLIT_DEPTH) return false;
  const threads = threadsOf({ ...context, product, kernel });
  const isSmall = batch * ceilDiv(rows, 64) * ceilDiv(columns, 128) < 2 * threads;
  // Threads that share the result each pack the same parts of a or of b.
  const isDeep = batch === 1 && !product.b.constant && depth >= DEEP_SHARE * threads * Math.max(rows, columns);
  return threads > 1 && (isSmall || isDeep);
}

/** A kernel's candidate, after its twin that splits k where that pays. */
function candidatesOf(context: Context, { name, product, kernel, suits, splits, plan }: GemmKernel): RatedCandidate[] {
  if (!kernel) return [];
  const candidateOf = (isSplit: boolean): RatedCandidate => ({
    name: kernelName(isSplit ? `${name}_splitk` : name, product.a.dtype, kernel),
    order:
      isSplit || kernel.form === 'dot' || sumsInBlocks(context, kernel, product.depth) ? 'reordered' : 'sequential',
    exactFma: kernel.exact,
    suits,
    plan: (isCompact) => plan({ ...context, product, kernel, isCompact, splits: isSplit }),
  });
  const maySplit = context.request.accumulation === 'fast' && !context.request.tile;
  return maySplit && (splits || wantsSplit(context, product, kernel))
    ? [candidateOf(true), candidateOf(false)]
    : [candidateOf(false)];
}

/** From the most particular to the most general. */
export function productCandidates(context: Context, product: Product): RatedCandidate[] {
  const general = findMicrokernel(context, product, { form: 'broadcast' });
  if (!general) return [];
  const kernels = context.request.tile || product.depth === 0 ? [packed] : [small, streaming, prepacked, packed];
  return kernels
    .flatMap((offer) => offer({ ...context, product }, general))
    .flatMap((one) => candidatesOf(context, one));
}
