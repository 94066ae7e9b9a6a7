// The tiled product on wgmma, which reads both operands from shared memory. Each warpgroup of 128 threads takes 64 rows
// of the tile, and each of its warps 16 of those. Of every 8 columns, lane 4g + t holds 2t and 2t + 1 in rows g and g + 8.
import { DEPTH, range, tiledKernel, type Factors, type Multiplier, type Sums, type TiledKernel } from '@warpweft/gpu';
import { constant, type KernelBuilder, type Value } from '@warpweft/kernel-ir';

import { issue, type MatrixDescriptor } from '../ptx/instructions.js';
import { encodeResult } from './encode.js';
import { pipelined } from './pipeline.js';
import { CHUNK_BYTES, GROUP_ROWS, matrixElementOf, PANEL_BYTES, swizzledTile } from './swizzled-tile.js';

export interface WgmmaShape {
  /** A multiple of 64. */
  readonly blockM: number;
  /** A multiple of 64, up to 256. */
  readonly blockN: number;
  readonly speedup: number;
  readonly needsWideLoads?: boolean;
}

const STAGES = 4;
const ELEMENT_BYTES = 2;
/** One panel, so that every tile has the 128-byte swizzle. */
const BLOCK_K = PANEL_BYTES / ELEMENT_BYTES;
const [WARPGROUP_THREADS, WARPGROUP_ROWS, INSTRUCTION_DEPTH] = [128, 64, 16];

export function wgmmaKernel(shape: WgmmaShape): TiledKernel {
  const { blockM, blockN, speedup, needsWideLoads } = shape;
  return tiledKernel({
    name: `wgmma_${blockM}x${blockN}x${BLOCK_K}`,
    family: 'wgmma',
    tile: { blockM, blockN, blockK: BLOCK_K, threadM: 2, threadN: blockN / 4 },
    order: 'reordered',
    speedup,
    dtypes: ['float16', 'bfloat16'],
    needsOneDType: true,
    needsWideLoads,
    mainLoop: pipelined({ stages: STAGES, readsAsynchronously: true }),
    sharedBytes: () => STAGES * (blockM + blockN) * BLOCK_K * ELEMENT_BYTES,
    multiplier: (k, factors) => wgmmaMultiplier(k, shape, factors),
  });
}

function descriptorOf(along: number): MatrixDescriptor {
  const isTransposed = along !== DEPTH;
  return {
    isTransposed,
    leadingBytes: isTransposed ? BLOCK_K * PANEL_BYTES : CHUNK_BYTES,
    strideBytes: GROUP_ROWS * PANEL_BYTES,
  };
}

function wgmmaMultiplier(k: KernelBuilder, { blockM, blockN }: WgmmaShape, factors: Factors): Multiplier {
  const lhs = swizzledTile(k, 'lhsTile', { ...factors.lhs, lines: blockM, depth: BLOCK_K, stages: STAGES });
  const rhs = swizzledTile(k, 'rhsTile', { ...factors.rhs, lines: blockN, depth: BLOCK_K, stages: STAGES });
  const [element, descriptors] = [matrixElementOf(factors.lhs.dtype), [lhs.along, rhs.along].map(descriptorOf)];
  const zero = constant('u32', 0);
  // Each operand starts at a group of rows, where the swizzle moves nothing, so the parts of its index add up.
  const firstRow = k.thread.div(WARPGROUP_THREADS).mul(WARPGROUP_ROWS);
  const ownRows = k.let('ownRows', lhs.indexOf(zero, firstRow, zero));
  const sums = range(blockN / 2).map(() => k.variable('sum', constant('f32', 0)));
  return {
    lhs,
    rhs,
    accumulate: (stage) => {
      issue(k, { name: 'wgmma.fence' });
      for (const depth of range(BLOCK_K, INSTRUCTION_DEPTH)) {
        const [left, right] = [lhs, rhs].map((tile) =>
          tile.indexOf(stage, zero, zero).add(tile.indexOf(zero, zero, constant('u32', depth))),
        );
        const operands = [k.address(lhs.memory, left.add(ownRows)), k.address(rhs.memory, right)];
        issue(k, { name: 'wgmma', element, descriptors }, sums, operands);
      }
      issue(k, { name: 'wgmma.commit_group' });
      issue(k, { name: 'wgmma.wait_group', pending: 1 }); // this tile keeps the tensor cores busy across the barrier
    },
    finish: () => {
      issue(k, { name: 'wgmma.wait_group', pending: 0 });
      return sumsOf(k, sums);
    },
  };
}

function sumsOf({ thread }: KernelBuilder, sums: readonly Value[]): Sums {
  const firstRow = thread.div(32).fma(16, thread.div(4).rem(8));
  const firstColumn = thread.rem(4).mul(2);
  return {
    values: [0, 1].map((half) => sums.filter((_, position) => Math.floor(position / 2) % 2 === half)),
    run: 2,
    encode: encodeResult,
    row: (position) => firstRow.add(position.mul(8)),
    column: (position) => firstColumn.add(position.div(2).fma(8, position.rem(2))),
  };
}
