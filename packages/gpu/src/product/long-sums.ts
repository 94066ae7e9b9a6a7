// A chain of additions drifts with the square root of its length: by 2e-5 over 128,256 positive terms in float32.
// So under 'fast', a long depth is summed in blocks, and each block's sums are added to totals of their own.
// That doubles a thread's accumulators, which is why kernels for short sums are built without it.
import { constant, type KernelBuilder, type NumberType, type Value, type Variable } from '@warpweft/kernel-ir';
import { roundUp } from '@warpweft/tensor/internal';

import { range } from '../addressing/ranges.js';
import { sumDTypeOf, type Contraction } from './contraction.js';
import type { DepthRange } from './kernel.js';

const MAX_SHORT_DEPTH = 8192;
/** A long sum that is already shared out in chains this short needs no blocks. */
const MAX_CHAIN = 2048;
const [MIN_BLOCK_DEPTH, MAX_BLOCKS] = [1024, 256];
/** With more sums in a thread, no registers would be left for the totals. */
export const MAX_BLOCKED_SUMS = 64;

/** For `depth` terms that `lanes` threads share. A 16-bit result's own rounding dwarfs the drift, so it gets no blocks. */
export function blockDepthOf(problem: Contraction, depth: number, lanes = 1): number | undefined {
  const drifts = problem.k > MAX_SHORT_DEPTH && depth / lanes > MAX_CHAIN;
  const shows = sumDTypeOf(problem) === 'float32' && problem.out.dtype === 'float32';
  return drifts && shows ? roundUp(Math.max(MIN_BLOCK_DEPTH, depth / MAX_BLOCKS), 256) : undefined;
}

/** One thread's sums over a range of depth, and what is to be done with those of the whole range. */
export interface PartialSums<Sum extends Value> {
  readonly values: readonly (readonly Sum[])[];
  finish(values: readonly (readonly (Sum | Variable)[])[]): void;
}

export function sumInBlocks<Sum extends Value>(
  k: KernelBuilder,
  { blockDepth, sumType }: { readonly blockDepth?: Value; readonly sumType: NumberType },
  depth: DepthRange,
  [rows, columns]: readonly number[],
  sumOver: (depth: DepthRange) => PartialSums<Sum>,
): void {
  if (!blockDepth) {
    const sums = sumOver(depth);
    return sums.finish(sums.values);
  }
  const totals = range(rows).map(() => range(columns).map(() => k.variable('total', constant(sumType, 0))));
  k.loop('blockStart', { ...depth, step: blockDepth }, (start) => {
    const end = k.let('blockEnd', start.add(blockDepth).min(depth.end));
    const sums = sumOver({ start, end });
    totals.forEach((line, row) =>
      line.forEach((total, column) => k.assign(total, total.add(sums.values[row][column]))),
    );
    k.when(end.eq(depth.end), () => sums.finish(totals)); // in the loop, since it may use what `sumOver` declared
  });
}
