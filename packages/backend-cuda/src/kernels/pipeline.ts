// The main loop of the tensor-core kernels: a ring of stages, of which several are being filled by cp.async while one
// is multiplied. Only the first tile can be partial, so the loop checks no depth, and it has one barrier a step.
//
// An operand that cp.async cannot move, because it is strided, unaligned or has to be widened, passes through
// registers into the same ring.
import { firstTileOf, range, type DepthRange, type Loader, type MainLoop } from '@warpweft/gpu';
import { bytesOf, constant, type KernelBuilder, type Value } from '@warpweft/kernel-ir';

import { issue } from '../ptx/instructions.js';

export interface Pipeline {
  /** A power of two. */
  readonly stages: number;
  /** Whether the multiplier is wgmma, which reads through the async proxy, and goes on reading during the next step. */
  readonly readsAsynchronously: boolean;
}

const MIN_COPY_BYTES = 4;
/** The most loads of one operand that wait in registers while a tile is multiplied. More would crowd out the sums. */
const MAX_HELD_LOADS = 16;

export function pipelined({ stages, readsAsynchronously }: Pipeline): MainLoop {
  // After a step's barrier, the stage of the step before is free, or with wgmma the one before that.
  const ahead = stages - (readsAsynchronously ? 2 : 1);

  return (k, { loaders, multiplier, depth, blockK }) => {
    const fill = (stage: Value, first: Value, within?: DepthRange): (() => void)[] =>
      loaders.map((loader) => startFilling(k, loader, stage, first, within));
    const awaitTiles = (pending: number): void => {
      issue(k, { name: 'cp.async.wait_group', pending });
      // cp.async and st.shared write through the generic proxy. Each writer fences its finished writes, and the
      // barrier then carries them to the warps that issue wgmma.
      if (readsAsynchronously) issue(k, { name: 'fence.proxy.async' });
      k.barrier();
    };

    const first = firstTileOf(k, depth, blockK);
    const tiles = k.let('tiles', depth.end.sub(first).div(blockK));
    for (const tile of range(ahead)) {
      k.when(tile === 0 ? constant('bool', 1) : tiles.gt(tile), () => {
        const within = tile === 0 ? depth : undefined;
        for (const finish of fill(constant('u32', tile), first.add(tile * blockK), within)) finish();
      });
      issue(k, { name: 'cp.async.commit_group' }); // even an empty one, since the waits count groups
    }

    const stage = k.variable('stage', constant('u32', 0));
    const multiply = (): void => {
      multiplier.accumulate(stage);
      k.assign(stage, stage.add(1).rem(stages));
    };
    k.loop('depth', { start: first.add(ahead * blockK), end: depth.end, step: blockK }, (next) => {
      awaitTiles(ahead - 1);
      const unfinished = fill(k.let('freeStage', stage.add(ahead).rem(stages)), next);
      issue(k, { name: 'cp.async.commit_group' });
      multiply();
      for (const finish of unfinished) finish();
    });
    awaitTiles(0);
    k.loop('lastTiles', { end: tiles.min(ahead) }, multiply);
  };
}

/** Starts to bring a tile into `stage`, and returns what finishes this thread's part, short of waiting for cp.async. */
function startFilling(k: KernelBuilder, loader: Loader, stage: Value, first: Value, within?: DepthRange): () => void {
  const { operand, tile, vector } = loader;
  const elementBytes = bytesOf(operand.memory.element);
  const bytes = vector * elementBytes;
  if (bytes >= MIN_COPY_BYTES && elementBytes === bytesOf(tile.memory.element)) {
    for (const { address, guard, tileIndex, isOwn } of loader.transfers(stage, first, within)) {
      const inputs = [k.address(tile.memory, tileIndex), address, guard.select(constant('u32', bytes), 0)];
      k.when(isOwn, () => issue(k, { name: 'cp.async', bytes }, [], inputs));
    }
    return () => undefined;
  }
  const fetched = loader.fetch(first, within);
  const commit = (): void => loader.commit(stage, fetched);
  if (fetched.flat().length / vector <= MAX_HELD_LOADS) return commit;
  commit();
  return () => undefined;
}
