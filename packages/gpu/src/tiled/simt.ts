// The portable multiplier: at each depth, every thread adds an outer product of threadM × threadN to its registers.
//
// Both tiles are [stage, depth, line], already widened. A thread's lines are not one block but runs of 4, spread evenly
// over the tile. Neighbouring threads then read neighbouring vectors, free of bank conflicts, and store them so too.
import { bytesOf, constant, MAX_VECTOR_BYTES, type KernelBuilder, type Value } from '@warpweft/kernel-ir';
import type { TileConfig } from '@warpweft/tensor/backend';

import { range, runDividing } from '../addressing/ranges.js';
import { decodeElement, valueTypeOf } from '../numerics/elements.js';
import { DEPTH, LINE } from '../product/contraction.js';
import { doubleBuffered, singleBuffered } from './main-loops.js';
import type { Factor, Factors, Multiplier, SharedTile } from './parts.js';
import { tiledKernel, type TiledKernel } from './tiled.js';

export interface SimtOptions {
  /** 2 for double buffering. */
  readonly stages: 1 | 2;
  /** Whether to write out the whole loop over a tile's depth. Otherwise each turn of it takes up to 4 steps. */
  readonly unrolled: boolean;
  /** Transposes in registers, for a target that can load vectors from shared memory only if it stores nothing less. */
  readonly storesWholeVectors?: boolean;
}

/** WebKit and naga add a counter to every loop, to bound it, which keeps a driver's compiler from unrolling. */
const STEPS_PER_TURN = 4;

/** One operand's half of the tile. */
interface Side extends Factor {
  readonly blockLines: number;
  readonly threadLines: number;
  readonly run: number;
  readonly pitch: number;
}

export function simtKernel(tile: TileConfig, options: SimtOptions): TiledKernel {
  const { blockM, blockN, blockK, threadM, threadN } = tile;
  return tiledKernel({
    name: `tiled_${blockM}x${blockN}x${blockK}_${threadM}x${threadN}`,
    tile,
    order: 'sequential',
    mainLoop: options.stages === 2 ? doubleBuffered : singleBuffered,
    sharedBytes: (factors) =>
      sidesOf(tile, factors).reduce(
        (bytes, { dtype, pitch }) => bytes + options.stages * blockK * pitch * bytesOf(valueTypeOf(dtype)),
        0,
      ),
    multiplier: (k, factors) => simtMultiplier(k, tile, options, factors),
  });
}

function sidesOf({ blockM, blockN, threadM, threadN }: TileConfig, { lhs, rhs }: Factors): Side[] {
  const sideOf = (blockLines: number, threadLines: number, { dtype, along }: Factor): Side => {
    const widest = MAX_VECTOR_BYTES / bytesOf(valueTypeOf(dtype));
    // A loader that reads along depth stores down the tile. One vector of padding sends those stores to other banks.
    const pitch = blockLines + (along === DEPTH ? widest : 0);
    return { dtype, along, blockLines, threadLines, run: runDividing(threadLines, widest), pitch };
  };
  return [sideOf(blockM, threadM, lhs), sideOf(blockN, threadN, rhs)];
}

function simtMultiplier(k: KernelBuilder, tile: TileConfig, options: SimtOptions, factors: Factors): Multiplier {
  const { stages, unrolled, storesWholeVectors } = options;
  const { sumType } = factors;
  const sides = sidesOf(tile, factors);
  const tiles = sides.map(({ dtype, pitch, run }, side): SharedTile => ({
    memory: k.shared(side === 0 ? 'lhsTile' : 'rhsTile', valueTypeOf(dtype), stages * tile.blockK * pitch),
    along: LINE,
    vector: run,
    needsWholeVectors: storesWholeVectors,
    indexOf: (stage, line, depth) =>
      stage
        .mul(tile.blockK * pitch)
        .add(line)
        .add(depth.mul(pitch)),
    convert: (raw) => decodeElement(k, raw, dtype),
  }));
  const across = tile.blockN / tile.threadN;
  const firstLines = [k.thread.div(across), k.thread.rem(across)].map((lane, side) =>
    k.let('firstLine', lane.mul(sides[side].run)),
  );
  const lineOf = (side: number, position: Value): Value => {
    const { blockLines, threadLines, run } = sides[side];
    return firstLines[side].add(position.div(run).fma((blockLines / threadLines) * run, position.rem(run)));
  };
  const sums = range(tile.threadM).map(() => range(tile.threadN).map(() => k.variable('sum', constant(sumType, 0))));

  const addOuterProduct = (stage: Value, depth: Value): void => {
    const [lhs, rhs] = sides.map(({ threadLines, run }, side) =>
      range(threadLines, run)
        .flatMap((first) =>
          k.load(tiles[side].memory, tiles[side].indexOf(stage, lineOf(side, constant('u32', first)), depth), run),
        )
        .map((value) => k.let('factor', value.to(sumType))),
    );
    sums.forEach((line, row) => line.forEach((sum, column) => k.assign(sum, lhs[row].fma(rhs[column], sum))));
  };
  return {
    lhs: tiles[0],
    rhs: tiles[1],
    accumulate: (stage) => {
      const step = unrolled
        ? tile.blockK
        : runDividing(tile.blockK, tile.threadM * tile.threadN <= 64 ? STEPS_PER_TURN : 1);
      const turn = (first: Value): void => range(step).forEach((next) => addOuterProduct(stage, first.add(next)));
      if (step === tile.blockK) turn(constant('u32', 0));
      else k.loop('depthInTile', { end: tile.blockK, step }, turn);
    },
    finish: () => ({ values: sums, run: sides[1].run, row: (at) => lineOf(0, at), column: (at) => lineOf(1, at) }),
  };
}
