// The portable ways to take tiles through a multiplier.
import { constant, type KernelBuilder, type Value } from '@warpweft/kernel-ir';

import { partsIn, type DepthRange } from '../product/kernel.js';
import type { MainLoopParts } from './parts.js';

/** One stage: the least shared memory and the least code. Other blocks on the same core hide the loads' latency. */
export function singleBuffered(k: KernelBuilder, { loaders, multiplier, depth, blockK }: MainLoopParts): void {
  const stage = constant('u32', 0);
  k.loop('depth', { ...depth, step: blockK }, (first) => {
    const fetched = loaders.map((loader) => loader.fetch(first, depth));
    loaders.forEach((loader, side) => loader.commit(stage, fetched[side]));
    k.barrier(); // threads read elements that other threads staged
    multiplier.accumulate(stage);
    k.barrier(); // the next step overwrites both tiles
  });
}

/** Two stages: the next tiles are on their way while these are multiplied, and a step has one barrier and no checks. */
export function doubleBuffered(k: KernelBuilder, { loaders, multiplier, depth, blockK }: MainLoopParts): void {
  const first = firstTileOf(k, depth, blockK);
  const stage = k.variable('stage', constant('u32', 0));
  for (const loader of loaders) loader.commit(stage, loader.fetch(first, depth));
  k.barrier();
  k.loop('depth', { start: first.add(blockK), end: depth.end, step: blockK }, (next) => {
    const fetched = loaders.map((loader) => loader.fetch(next));
    multiplier.accumulate(stage);
    k.assign(stage, stage.xor(1));
    loaders.forEach((loader, side) => loader.commit(stage, fetched[side]));
    k.barrier(); // this stage is now complete, and nobody reads the other any more
  });
  multiplier.accumulate(stage);
}

/**
 * Where tiles must start for the last to end with the range. Only the first is then partial, and its zeros come before
 * the terms, so the order of the sum is kept. The result may wrap below 0. An empty range gets one tile of zeros.
 */
export function firstTileOf(k: KernelBuilder, { start, end }: DepthRange, blockK: number): Value {
  return k.let('firstDepth', end.sub(partsIn(end.sub(start), blockK).max(1).mul(blockK)));
}
