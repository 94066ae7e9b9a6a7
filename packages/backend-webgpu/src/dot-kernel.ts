// The tiled product of 8-bit integers on packed dot products. A tile is [depth / 4, line] in words of four depths, so
// one instruction makes four terms. Integer sums are exact, and so the same as in any other order.
import { DEPTH, range, singleBuffered, tiledKernel } from '@warpweft/gpu';
import type { Factors, Multiplier, SharedTile, TiledKernel } from '@warpweft/gpu';
import { constant, type KernelBuilder, type Value } from '@warpweft/kernel-ir';

import type { WgslInstruction } from './wgsl/instructions.js';

const [BLOCK, BLOCK_K, THREAD_M, THREAD_N] = [64, 32, 8, 4];
const WORD_DEPTH = 4;
/** A loader that reads along depth stores down the tile, and the padding sends those stores to other banks. */
const PITCH = BLOCK + 4;
const TILE_WORDS = (BLOCK_K / WORD_DEPTH) * PITCH;

export function dotKernel(): TiledKernel {
  return tiledKernel({
    name: `dot_${BLOCK}x${BLOCK}x${BLOCK_K}`,
    tile: { blockM: BLOCK, blockN: BLOCK, blockK: BLOCK_K, threadM: THREAD_M, threadN: THREAD_N },
    order: 'sequential',
    speedup: 2.5,
    dtypes: ['int8', 'uint8'],
    needsOneDType: true,
    mainLoop: singleBuffered,
    sharedBytes: () => 2 * TILE_WORDS * WORD_DEPTH,
    multiplier: dotMultiplier,
  });
}

function packedTile(k: KernelBuilder): SharedTile {
  return {
    memory: k.shared('tile', 'u32', TILE_WORDS),
    along: DEPTH,
    vector: WORD_DEPTH,
    needsWholeVectors: true,
    indexOf: (_, line, depth) => depth.div(WORD_DEPTH).fma(PITCH, line),
    convert: (raw) => raw.to('u32').and(0xff),
    pack: (bytes) => bytes.reduce((word, byte, position) => word.or(byte.shl(8 * position))),
  };
}

function dotMultiplier(k: KernelBuilder, factors: Factors): Multiplier {
  const [lhs, rhs] = [packedTile(k), packedTile(k)];
  const dot: WgslInstruction = { name: factors.lhs.dtype === 'int8' ? 'dot4I8Packed' : 'dot4U8Packed' };
  const across = BLOCK / THREAD_N;
  const row = (position: Value): Value => k.thread.div(across).fma(THREAD_M, position);
  const column = (position: Value): Value => k.thread.rem(across).fma(THREAD_N, position);
  const sums = range(THREAD_M).map(() => range(THREAD_N).map(() => k.variable('sum', constant(factors.sumType, 0))));

  const addWords = (stage: Value, depth: Value): void => {
    const load = (tile: SharedTile, lineOf: typeof row, count: number): Value[] =>
      range(count).flatMap((own) => k.load(tile.memory, tile.indexOf(stage, lineOf(constant('u32', own)), depth)));
    const [left, right] = [load(lhs, row, THREAD_M), load(rhs, column, THREAD_N)];
    sums.forEach((line, down) => line.forEach((sum, along) => k.native(dot, [sum], [left[down], right[along]])));
  };
  return {
    lhs,
    rhs,
    accumulate: (stage) =>
      k.loop('depthInTile', { end: BLOCK_K, step: 4 * WORD_DEPTH }, (first) =>
        range(4 * WORD_DEPTH, WORD_DEPTH).forEach((next) => addWords(stage, first.add(next))),
      ),
    finish: () => ({ values: sums, run: THREAD_N, row, column }),
  };
}
