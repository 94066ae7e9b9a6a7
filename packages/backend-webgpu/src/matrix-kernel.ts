// The tiled product on subgroup matrices. A block is 4 subgroups in a 2 × 2 grid, each with a quarter of the tile as
// float32 fragments. The operands are staged as they lie in memory, since a fragment loads in either orientation.
// WGSL does not say which thread holds which element of a fragment, so the sums return through shared memory.
import type { DType } from '@warpweft/dtype';
import {
  decodeElement,
  DEPTH,
  paddedLayout,
  range,
  singleBuffered,
  tiledKernel,
  type PaddedLayout,
} from '@warpweft/gpu';
import type { Factor, Factors, Multiplier, SharedTile, Sums, TiledKernel } from '@warpweft/gpu';
import { bytesOf, constant, type Address, type Fragment, type KernelBuilder, type Value } from '@warpweft/kernel-ir';

import type { WgslInstruction } from './wgsl/instructions.js';

/** One shape of matrix that an adapter can multiply. */
export interface MatrixConfig {
  readonly componentType: string;
  readonly resultComponentType: string;
  readonly M: number;
  readonly N: number;
  readonly K: number;
}

interface Shape extends Pick<MatrixConfig, 'M' | 'N' | 'K'> {
  readonly component: 'f16' | 'f32';
  /** The tile is square. */
  readonly block: number;
  readonly threadM: number;
}

const SUBGROUPS = 4;
const BLOCK_K = 16;
const THREAD_N = 4;
/** Elements after each row of a staged tile, against bank conflicts. */
const PADDING = 8;
/** The operands that each component type holds exactly. */
const DTYPES: Readonly<Record<Shape['component'], readonly DType[]>> = {
  f16: ['float16'],
  f32: ['float32', 'float16', 'bfloat16', 'float8_e4m3fn', 'float8_e5m2'],
};

/** A kernel for each component type that the adapter sums in float32. */
export function matrixKernels(configs: readonly MatrixConfig[], subgroupSize: number, hasF16: boolean): TiledKernel[] {
  const block = subgroupSize >= 32 ? 64 : 32;
  const threadM = (block * block) / (SUBGROUPS * subgroupSize * THREAD_N);
  const fits = ({ resultComponentType, M, N, K }: MatrixConfig): boolean =>
    resultComponentType === 'f32' && (block / 2) % M === 0 && (block / 2) % N === 0 && BLOCK_K % K === 0;
  return (hasF16 ? (['f16', 'f32'] as const) : (['f32'] as const)).flatMap((component) => {
    const config = configs.find((candidate) => candidate.componentType === component && fits(candidate));
    return config ? kernelOf({ M: config.M, N: config.N, K: config.K, component, block, threadM }) : [];
  });
}

function kernelOf(shape: Shape): TiledKernel {
  const { component, block, threadM } = shape;
  return tiledKernel({
    name: `matrix_${component}_${block}x${block}x${BLOCK_K}`,
    family: `matrix_${component}`,
    tile: { blockM: block, blockN: block, blockK: BLOCK_K, threadM, threadN: THREAD_N },
    order: 'reordered',
    speedup: 2,
    dtypes: DTYPES[component],
    mainLoop: singleBuffered,
    sharedBytes: ({ lhs, rhs }) =>
      (layoutOf(block, lhs.along).length + layoutOf(block, rhs.along).length) * bytesOf(component) +
      block * block * bytesOf('f32'),
    multiplier: (k, factors) => matrixMultiplier(k, shape, factors),
  });
}

function layoutOf(block: number, along: number): PaddedLayout {
  return paddedLayout(block, BLOCK_K, along, PADDING);
}

function stagedTile(k: KernelBuilder, { component, block }: Shape, { dtype, along }: Factor): SharedTile {
  const { length, indexOf } = layoutOf(block, along);
  return {
    memory: k.shared('tile', component, length),
    along,
    vector: 1,
    indexOf,
    convert: (raw) => (component === 'f16' ? raw : decodeElement(k, raw, dtype)),
  };
}

function issue(
  k: KernelBuilder,
  instruction: WgslInstruction,
  outputs: Fragment[],
  inputs: (Address | Fragment)[],
): void {
  k.native(instruction, outputs, inputs);
}

function matrixMultiplier(k: KernelBuilder, shape: Shape, factors: Factors): Multiplier {
  const { M, N, K, component, block } = shape;
  const [lhs, rhs] = [factors.lhs, factors.rhs].map((factor) => stagedTile(k, shape, factor));
  const subgroup = k.variable('subgroupId', constant('u32', 0));
  k.native({ name: 'subgroupId' } satisfies WgslInstruction, [subgroup], []);
  const rows = range(block / 2, M).map((row) => subgroup.div(2).fma(block / 2, row));
  const columns = range(block / 2, N).map((column) => subgroup.rem(2).fma(block / 2, column));
  const sums = rows.map(() => columns.map(() => k.fragment('sums', `subgroup_matrix_result<f32, ${N}, ${M}>`)));
  for (const sum of sums.flat()) issue(k, { name: 'clear' }, [sum], []);

  const load = (tile: SharedTile, stage: Value, line: Value, depth: number): Fragment => {
    const isLeft = tile === lhs;
    const type = isLeft
      ? `subgroup_matrix_left<${component}, ${K}, ${M}>`
      : `subgroup_matrix_right<${component}, ${N}, ${K}>`;
    const fragment = k.fragment('factor', type);
    const majorness = (tile.along === DEPTH) === isLeft ? 'row_major' : 'col_major';
    const address = k.address(tile.memory, tile.indexOf(stage, line, constant('u32', depth)));
    issue(k, { name: 'load', majorness, pitch: layoutOf(block, tile.along).pitch }, [fragment], [address]);
    return fragment;
  };
  return {
    lhs,
    rhs,
    accumulate: (stage) => {
      for (const depth of range(BLOCK_K, K)) {
        const left = rows.map((row) => load(lhs, stage, row, depth));
        const right = columns.map((column) => load(rhs, stage, column, depth));
        sums.forEach((line, row) =>
          line.forEach((sum, column) => issue(k, { name: 'multiplyAccumulate' }, [sum], [left[row], right[column]])),
        );
      }
    },
    finish: () => handOut(k, shape, sums, (row, column) => rows[row].fma(block, columns[column])),
  };
}

/** Stores the fragments as one row-major tile, and gives each thread a run of columns in several rows of it. */
function handOut(
  k: KernelBuilder,
  { block, threadM }: Shape,
  sums: readonly Fragment[][],
  cornerOf: (row: number, column: number) => Value,
): Sums {
  const tile = k.shared('sumsTile', 'f32', block * block);
  sums.forEach((line, row) =>
    line.forEach((sum, column) =>
      issue(
        k,
        { name: 'store', majorness: 'row_major', pitch: block },
        [],
        [k.address(tile, cornerOf(row, column)), sum],
      ),
    ),
  );
  k.barrier();
  const across = block / THREAD_N;
  const row = (position: Value): Value => position.fma(block / threadM, k.thread.div(across));
  const column = (position: Value): Value => k.thread.rem(across).fma(THREAD_N, position);
  const values = range(threadM).map((own) =>
    k.load(tile, row(constant('u32', own)).fma(block, column(constant('u32', 0))), THREAD_N),
  );
  return { values, run: THREAD_N, row, column };
}
