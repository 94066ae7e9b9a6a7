// The tiled product: a block stages a tile of each operand in shared memory, multiplies them into registers, moves on
// along depth, and at the end applies the epilogue to those registers.
import { threadsPerBlock } from '@warpweft/gemm';
import { constant, type Bound, type KernelBuilder, type Value } from '@warpweft/kernel-ir';
import type { TileConfig } from '@warpweft/tensor/backend';
import { roundUp } from '@warpweft/tensor/internal';

import type { Access } from '../addressing/access.js';
import { Accessor } from '../addressing/accessor.js';
import { range } from '../addressing/ranges.js';
import { DEPTH } from '../product/contraction.js';
import { storeDirectSum } from '../product/direct.js';
import { storeSums } from '../product/epilogue.js';
import { locateBlock, partsIn, type BlockWork, type ProductKernel, type ProductSpec } from '../product/kernel.js';
import { sumInBlocks } from '../product/long-sums.js';
import { Loader } from './loader.js';
import type { Sums, TiledParts } from './parts.js';

/** Blocks are rasterised in groups: down this many tiles before they go across, so those that run together share cached lines. */
const GROUP_TILES = 8;
/** A core does about four multiply-adds for each word that its shared memory delivers; broadcasts help a little. */
const SHARED_LOAD_COST = 3;

export type TiledKernel = TiledParts & ProductKernel;

export function tiledKernel(parts: TiledParts): TiledKernel {
  const { tile, speedup = 1 } = parts;
  const { blockM, blockN, blockK, threadM, threadN } = tile;
  const threads = threadsPerBlock(tile);
  const perElement = ({ bounds, groups }: Access): number =>
    4 + 2 * bounds.length + 2 * (groups[DEPTH].length > 1 ? 1 : 0);
  return {
    ...parts,
    threads,
    usesVectors: true,
    blocks: ({ m, n }) => Math.ceil(m / blockM) * Math.ceil(n / blockN),
    instructions: ({ lhs, rhs }, depth) => {
      const staging = (blockM * perElement(lhs) + blockN * perElement(rhs)) / threads;
      const perDepth = (threadM * threadN + SHARED_LOAD_COST * (threadM + threadN) + staging) / speedup;
      return 150 + 6 * threadM * threadN + roundUp(depth, blockK) * perDepth;
    },
    emit: (k, spec) => emitTiled(k, spec, parts),
  };
}

function emitTiled(k: KernelBuilder, spec: Bound<ProductSpec>, parts: TiledParts): void {
  const work = locateBlock(k, spec);
  const corner = cornerOf(k, spec, work.block, parts.tile);
  sumInBlocks(k, spec, work.depth, [parts.tile.threadM, parts.tile.threadN], (depth) => {
    if (spec.blockDepth) k.barrier(); // other threads may still be reading the last block's tiles
    const sums = multiplyTiles(k, spec, parts, { ...work, depth }, corner);
    const finish = (values: Sums['values']): void =>
      k.when(
        spec.hasSkippedTerms ? k.let('total', totalOf(values)).isNaN() : constant('bool', 0),
        () => recompute(k, spec, work, corner, sums),
        () => store(k, spec, work, corner, { ...sums, values }),
      );
    return { values: sums.values, finish };
  });
}

function multiplyTiles(
  k: KernelBuilder,
  spec: Bound<ProductSpec>,
  parts: TiledParts,
  work: BlockWork,
  corner: Corner,
): Sums {
  const { blockM, blockN, blockK } = parts.tile;
  const { lhs, rhs, sumType } = spec;
  const multiplier = parts.multiplier(k, { lhs, rhs, sumType });
  const loaders = [
    {
      operand: new Accessor(k, lhs),
      tile: multiplier.lhs,
      firstLine: corner.row,
      lineCount: spec.m,
      blockLines: blockM,
    },
    {
      operand: new Accessor(k, rhs),
      tile: multiplier.rhs,
      firstLine: corner.column,
      lineCount: spec.n,
      blockLines: blockN,
    },
  ].map((side) => new Loader(k, { ...side, batch: work.batch, blockK, layout: parts.loaderLayout }));

  parts.mainLoop(k, { loaders, multiplier, depth: work.depth, blockK });
  return multiplier.finish();
}

interface Corner {
  readonly row: Value;
  readonly column: Value;
}

function cornerOf(
  k: KernelBuilder,
  { m, n }: Bound<ProductSpec>,
  block: Value,
  { blockM, blockN }: TileConfig,
): Corner {
  const blocksPerGroup = k.let('blocksPerGroup', partsIn(n, blockN).mul(GROUP_TILES));
  const groupTop = k.let('groupTop', block.div(blocksPerGroup).mul(GROUP_TILES));
  const height = k.let('groupHeight', partsIn(m, blockM).sub(groupTop).min(GROUP_TILES));
  const inGroup = k.let('blockInGroup', block.rem(blocksPerGroup));
  return {
    row: k.let('firstRow', groupTop.add(inGroup.rem(height)).mul(blockM)),
    column: k.let('firstColumn', inGroup.div(height).mul(blockN)),
  };
}

function store(k: KernelBuilder, spec: Bound<ProductSpec>, work: BlockWork, corner: Corner, sums: Sums): void {
  const { values, run, encode } = sums;
  const rows = range(values.length).map((row) => k.let('row', corner.row.add(sums.row(constant('u32', row)))));
  const columns = range(values[0].length).map((column) => corner.column.add(sums.column(constant('u32', column))));
  storeSums(k, spec, { batch: work.outBatch, rows, columns, run, encode }, values);
}

function totalOf(values: Sums['values']): Value {
  return values.map((row) => row.reduce((sum, value) => sum.add(value))).reduce((sum, value) => sum.add(value));
}

/**
 * The tiles hold 0 for an absent factor, which is the same as skipping its term unless the other factor is not finite.
 * That leaves a NaN, so a thread that finds one works its sums out again, term by term.
 */
function recompute(k: KernelBuilder, spec: Bound<ProductSpec>, work: BlockWork, corner: Corner, sums: Sums): void {
  const width = sums.values[0].length;
  k.loop('position', { end: sums.values.length * width }, (position) => {
    const row = k.let('row', corner.row.add(sums.row(position.div(width))));
    const column = k.let('column', corner.column.add(sums.column(position.rem(width))));
    k.when(row.lt(spec.m).and(column.lt(spec.n)), () => storeDirectSum(k, spec, work, [row, column]));
  });
}
