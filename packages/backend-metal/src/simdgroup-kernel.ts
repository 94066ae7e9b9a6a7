// The tiled product on simdgroup matrices. With the convolutions' loaders it is an implicit GEMM of
// pixels × taps × output channels, and with dense ones a matmul.
//
// A threadgroup is 4 simdgroups in a 2 × 2 grid, each with a quarter of the tile as 8 × 8 matrices of float32 sums.
// The operands are staged as float32, since a matrix product has one type throughout, and in the orientation that they
// have in memory, since a matrix loads either way.
import {
  decodeElement,
  DEPTH,
  LINE,
  paddedLayout,
  range,
  singleBuffered,
  tiledKernel,
  type PaddedLayout,
} from '@warpweft/gpu';
import type { Factor, Factors, LoaderLayout, Multiplier, Accessor, SharedTile, Sums, TiledKernel } from '@warpweft/gpu';
import { bytesOf, constant } from '@warpweft/kernel-ir';
import type { Address, Fragment, KernelBuilder, SharedMemory, Value, Variable } from '@warpweft/kernel-ir';

import { MATRIX_SIZE, MATRIX_TYPE, SIMDGROUP_THREADS, type SimdgroupInstruction } from './msl/simdgroup.js';

export interface SimdgroupTile {
  /** The rows, and also the columns, that a threadgroup computes. */
  readonly block: 32 | 64;
  readonly blockK: 16 | 32;
}

const THREADS = 4 * SIMDGROUP_THREADS;
/** Floats after each row of a tile, so that the 8 rows of a matrix start in 8 different banks: a pitch of 36 for 32. */
const PADDING = 4;
/** The neighbouring columns that a thread finishes, as one vector. */
const THREAD_N = 4;

export function simdgroupKernel(shape: SimdgroupTile): TiledKernel {
  const { block, blockK } = shape;
  return tiledKernel({
    name: `simdgroup_${block}x${block}x${blockK}`,
    family: 'simdgroup',
    tile: { blockM: block, blockN: block, blockK, threadM: (block * block) / THREADS / THREAD_N, threadN: THREAD_N },
    order: 'reordered',
    speedup: 2.5,
    dtypes: ['float32', 'float16', 'bfloat16', 'float8_e4m3fn', 'float8_e5m2'],
    loaderLayout: (operand) => loaderLayoutOf(shape, operand),
    mainLoop: singleBuffered,
    sharedBytes: ({ lhs, rhs }) =>
      (layoutOf(shape, lhs.along).length + layoutOf(shape, rhs.along).length) * bytesOf('f32'),
    multiplier: (k, factors) => simdgroupMultiplier(k, shape, factors),
  });
}

/**
 * A thread loads 8 consecutive taps of one row. Where it gathers them from a channels-first image, its neighbours
 * take the neighbouring pixels. An operand that has whole vectors across its rows is loaded by those instead.
 */
function loaderLayoutOf({ block, blockK }: SimdgroupTile, { along, vector }: Accessor): LoaderLayout | undefined {
  const taps = (block * blockK) / THREADS;
  if (along === DEPTH) return { along, run: taps, countsTaps: true };
  return vector === 1 ? { along: LINE, run: 1, crossRun: taps, countsTaps: true } : undefined;
}

function layoutOf({ block, blockK }: SimdgroupTile, along: number): PaddedLayout {
  return paddedLayout(block, blockK, along, PADDING);
}

function issue(
  k: KernelBuilder,
  instruction: SimdgroupInstruction,
  outputs: (Variable | Fragment)[],
  inputs: (Address | Fragment)[] = [],
): void {
  k.native(instruction, outputs, inputs);
}

function newMatrix(k: KernelBuilder, name: string, instruction: SimdgroupInstruction, ...inputs: Address[]): Fragment {
  const matrix = k.fragment(name, MATRIX_TYPE);
  issue(k, instruction, [matrix], inputs);
  return matrix;
}

/** A simdgroup's place in the 2 × 2 grid. */
interface Quarter {
  readonly down: Value;
  readonly across: Value;
}

function quarterOf(k: KernelBuilder): Quarter {
  const simdgroup = k.variable('simdgroup', constant('u32', 0));
  issue(k, { name: 'index' }, [simdgroup]);
  return { down: k.let('down', simdgroup.div(2)), across: k.let('across', simdgroup.rem(2)) };
}

function simdgroupMultiplier(k: KernelBuilder, shape: SimdgroupTile, factors: Factors): Multiplier {
  const { block, blockK } = shape;
  const stagedTile = (name: string, { dtype, along }: Factor): SharedTile => {
    const { length, indexOf } = layoutOf(shape, along);
    return {
      memory: k.shared(name, 'f32', length),
      along,
      vector: 4,
      indexOf,
      convert: (raw) => decodeElement(k, raw, dtype),
    };
  };
  const [lhs, rhs] = [stagedTile('lhsTile', factors.lhs), stagedTile('rhsTile', factors.rhs)];
  const quarter = quarterOf(k);
  const offsets = range(block / 2, MATRIX_SIZE);
  const sums = offsets.map(() => offsets.map(() => newMatrix(k, 'sums', { name: 'clear' })));

  // A left factor is line × depth, and a right one depth × line.
  const factorsAt = (tile: SharedTile, half: Value, stage: Value, depth: Value): Fragment[] => {
    const { pitch } = layoutOf(shape, tile.along);
    const transposed = tile.along === (tile === lhs ? LINE : DEPTH);
    return offsets.map((offset) => {
      const address = k.address(tile.memory, tile.indexOf(stage, half.fma(block / 2, offset), depth));
      return newMatrix(k, 'factor', { name: 'load', pitch, transposed }, address);
    });
  };
  return {
    lhs,
    rhs,
    accumulate: (stage) =>
      k.loop('depthInTile', { end: blockK, step: MATRIX_SIZE }, (depth) => {
        const [left, right] = [
          factorsAt(lhs, quarter.down, stage, depth),
          factorsAt(rhs, quarter.across, stage, depth),
        ];
        sums.forEach((line, row) =>
          line.forEach((sum, column) => issue(k, { name: 'multiplyAccumulate' }, [sum], [left[row], right[column]])),
        );
      }),
    finish: () => handOut(k, block, quarter, sums, lhs.memory),
  };
}

/**
 * Metal does not say which thread holds which element of a matrix, so the sums reach the epilogue through threadgroup
 * memory. In each round every simdgroup stores one row of its matrices. That makes a band of 16 rows, which fits where
 * an operand's tile was, and so takes no memory from other threadgroups.
 */
function handOut(
  k: KernelBuilder,
  block: number,
  { down, across }: Quarter,
  sums: readonly Fragment[][],
  band: SharedMemory,
): Sums {
  const pitch = block + PADDING;
  const threadsPerRow = block / THREAD_N;
  const rowsPerPass = THREADS / threadsPerRow;
  const passes = (2 * MATRIX_SIZE) / rowsPerPass;
  const corner = k.let('corner', down.fma(MATRIX_SIZE * pitch, across.mul(block / 2)));
  const firstColumn = k.let('bandColumn', k.thread.rem(threadsPerRow).mul(THREAD_N));
  const rowInBand = (pass: Value): Value => pass.fma(rowsPerPass, k.thread.div(threadsPerRow));

  const values = sums.flatMap((line) => {
    k.barrier(); // other threads may still be reading this memory
    line.forEach((sum, column) =>
      issue(k, { name: 'store', pitch }, [], [sum, k.address(band, corner.add(column * MATRIX_SIZE))]),
    );
    k.barrier();
    return range(passes).map((pass) =>
      k.load(band, k.let('own', rowInBand(constant('u32', pass)).fma(pitch, firstColumn)), THREAD_N),
    );
  });
  const row = (position: Value): Value => {
    const [round, inBand] = [position.div(passes), rowInBand(position.rem(passes))];
    return inBand.div(MATRIX_SIZE).fma(block / 2, round.fma(MATRIX_SIZE, inBand.rem(MATRIX_SIZE)));
  };
  return { values, run: THREAD_N, row, column: (position) => firstColumn.add(position) };
}
