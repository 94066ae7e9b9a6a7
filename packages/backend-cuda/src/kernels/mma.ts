// The tiled product on mma.sync. The block's warps form a grid, and each keeps its part of the tile in registers, as
// products of 16 × 8. Of each, lane 4g + t holds columns 2t and 2t + 1 of rows g and g + 8.
import type { DType } from '@warpweft/dtype';
import { range, tiledKernel, type Factors, type Multiplier, type Sums, type TiledKernel } from '@warpweft/gpu';
import { constant, type KernelBuilder, type Value, type Variable } from '@warpweft/kernel-ir';

import { issue } from '../ptx/instructions.js';
import { encodeResult } from './encode.js';
import { FRAGMENT_LINES, fragmentLoader, LHS_HALVES, RHS_HALVES, type FragmentLoader } from './fragments.js';
import { pipelined } from './pipeline.js';
import { matrixElementOf, swizzledTile } from './swizzled-tile.js';

export interface MmaShape {
  readonly blockM: number;
  readonly blockN: number;
  readonly warpM: number;
  readonly warpN: number;
  readonly needsWideLoads?: boolean;
}

const STAGES = 4;
const DEPTH_BYTES = 64;
const INSTRUCTIONS_DEEP = 2;

/** By the bytes of an element in the tile. */
const WIDTHS: readonly { readonly bytes: number; readonly dtypes: readonly DType[] }[] = [
  { bytes: 2, dtypes: ['float16', 'bfloat16', 'float8_e4m3fn', 'float8_e5m2'] },
  { bytes: 1, dtypes: ['int8', 'uint8'] },
];

export function mmaKernels(shape: MmaShape): TiledKernel[] {
  const { blockM, blockN, warpM, warpN, needsWideLoads } = shape;
  return WIDTHS.map(({ bytes, dtypes }) => {
    const blockK = DEPTH_BYTES / bytes;
    return tiledKernel({
      name: `mma_${blockM}x${blockN}x${blockK}`,
      family: 'mma',
      tile: { blockM, blockN, blockK, threadM: warpM / 8, threadN: warpN / 4 },
      order: 'reordered',
      speedup: 14 / bytes, // puts a step of depth near its cycles at the rated speed of an A100
      dtypes,
      needsOneDType: true,
      needsWideLoads,
      mainLoop: pipelined({ stages: STAGES, readsAsynchronously: false }),
      sharedBytes: () => STAGES * (blockM + blockN) * DEPTH_BYTES,
      multiplier: (k, factors) => mmaMultiplier(k, shape, blockK, factors),
    });
  });
}

/** One operand, as a warp sees it. */
interface Side {
  readonly firstLine: Value;
  readonly fragments: FragmentLoader;
}

function mmaMultiplier(k: KernelBuilder, shape: MmaShape, blockK: number, factors: Factors): Multiplier {
  const { blockM, blockN, warpM, warpN } = shape;
  const { sumType } = factors;
  const lhs = swizzledTile(k, 'lhsTile', { ...factors.lhs, lines: blockM, depth: blockK, stages: STAGES });
  const rhs = swizzledTile(k, 'rhsTile', { ...factors.rhs, lines: blockN, depth: blockK, stages: STAGES });
  const [warp, across] = [k.thread.div(32), blockN / warpN];
  const rows: Side = {
    firstLine: k.let('warpRow', warp.div(across).mul(warpM)),
    fragments: fragmentLoader(k, lhs, LHS_HALVES),
  };
  const columns: Side = {
    firstLine: k.let('warpColumn', warp.rem(across).mul(warpN)),
    fragments: fragmentLoader(k, rhs, RHS_HALVES),
  };
  const products = range(warpM, 16).map(() =>
    range(warpN, 8).map(() => range(4).map(() => k.variable('sum', constant(sumType, 0)))),
  );

  const multiplyAt = (stage: Value, depth: number): void => {
    const load = ({ firstLine, fragments }: Side, lines: number): Value[][] =>
      range(lines, FRAGMENT_LINES).map((line) => fragments.load(stage, firstLine.add(line), depth));
    const left = load(rows, warpM);
    const right = load(columns, warpN).flatMap((words) => [words.slice(0, 2), words.slice(2)]);
    products.forEach((line, row) =>
      line.forEach((sums, column) =>
        issue(k, { name: 'mma', element: matrixElementOf(factors.lhs.dtype) }, sums, [...left[row], ...right[column]]),
      ),
    );
  };
  return {
    lhs,
    rhs,
    accumulate: (stage) => range(blockK, blockK / INSTRUCTIONS_DEEP).forEach((depth) => multiplyAt(stage, depth)),
    finish: () => sumsOf(k, products, rows, columns),
  };
}

/** Of every 16 rows a thread has 2, and of every 16 columns 4: two pairs, or one run where the lines are interleaved. */
function sumsOf(k: KernelBuilder, products: readonly Variable[][][], rows: Side, columns: Side): Sums {
  const [group, inGroup] = [k.thread.div(4).rem(8), k.thread.rem(4)];
  const lineOf = ({ firstLine, fragments }: Side, fragment: Value, half: Value, inHalf: Value): Value =>
    firstLine.add(fragment.fma(FRAGMENT_LINES, fragments.isInterleaved ? inHalf.fma(2, half) : half.fma(8, inHalf)));
  const { isInterleaved } = columns.fragments;
  const placeOf = (position: Value): { fragment: Value; half: Value; inPair: Value } => {
    const [low, high] = [position.rem(2), position.div(2).rem(2)];
    return { fragment: position.div(4), half: isInterleaved ? low : high, inPair: isInterleaved ? high : low };
  };
  const valuesOf = (line: readonly Variable[][], rowHalf: number): Value[] =>
    range(2 * line.length).map((position) => {
      const { fragment, half, inPair } = placeOf(constant('u32', position));
      return line[Number(fragment.fma(2, half).known)][2 * rowHalf + Number(inPair.known)];
    });
  return {
    values: products.flatMap((line) => [valuesOf(line, 0), valuesOf(line, 1)]),
    run: isInterleaved ? 4 : 2,
    encode: encodeResult,
    row: (position) => lineOf(rows, position.div(2), position.rem(2), group),
    column: (position) => {
      const { fragment, half, inPair } = placeOf(position);
      return lineOf(columns, fragment, half, inGroup.fma(2, inPair));
    },
  };
}
