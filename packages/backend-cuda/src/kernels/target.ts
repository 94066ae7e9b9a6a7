// A GPU, as the facts and the tiles that the shared planner needs.
// No tile was chosen by measurement. They follow from the sizes of register files and shared memory.
import { WarpweftError, type DType } from '@warpweft/dtype';
import type { TileConfig } from '@warpweft/gemm';
import { simtKernel, type GpuTarget, type TiledKernel } from '@warpweft/gpu';
import { isWide } from '@warpweft/kernel-ir';
import { validateTileShape } from '@warpweft/ptx-opt';
import { unavailable } from '@warpweft/tensor/internal';

import type { GpuProperties } from '../driver/interface.js';
import type { LaunchBound } from '../ptx/instructions.js';
import type { Architecture } from '../ptx/print.js';
import { mmaKernels, type MmaShape } from './mma.js';
import { wgmmaKernel, type WgmmaShape } from './wgmma.js';

type GpuFacts = Pick<GpuProperties, 'computeCapability' | 'multiprocessors' | 'maxSharedBytesPerBlock'>;

export interface CudaTarget extends GpuTarget {
  readonly architecture: Architecture;
}

const FLOATS: readonly DType[] = ['float64', 'float32', 'float16', 'bfloat16'];

const LARGE_TILE: TileConfig = { blockM: 128, blockN: 128, blockK: 8, threadM: 8, threadN: 8 };
const REGISTER_TILES: readonly TileConfig[] = [
  LARGE_TILE,
  { blockM: 64, blockN: 64, blockK: 8, threadM: 8, threadN: 4 },
  { blockM: 32, blockN: 32, blockK: 8, threadM: 4, threadN: 4 },
];

/** The largest takes 96 KiB, which every GPU from sm_80 on can give a block. */
const MMA_SHAPES: readonly MmaShape[] = [
  { blockM: 128, blockN: 256, warpM: 64, warpN: 64, needsWideLoads: true },
  { blockM: 128, blockN: 128, warpM: 64, warpN: 32 },
  { blockM: 64, blockN: 64, warpM: 32, warpN: 32 },
];

/** The speedups put a step of depth near the 16 and 8 cycles that it takes at the rated speed of an H100. */
const WGMMA_SHAPES: readonly WgmmaShape[] = [
  { blockM: 128, blockN: 256, speedup: 21, needsWideLoads: true },
  { blockM: 128, blockN: 128, speedup: 19 },
];

/** Two warps for each of a multiprocessor's four schedulers, which is one block of the largest tiles. */
const THREADS_PER_MULTIPROCESSOR = 256;
/** A longer main loop than this would not stay in the instruction cache. */
const MAX_UNROLLED_PRODUCTS = 1024;

export function targetOf({ computeCapability, multiprocessors, maxSharedBytesPerBlock }: GpuFacts): CudaTarget {
  const architecture = architectureOf(computeCapability);
  return {
    backend: 'cuda',
    architecture,
    matmulDTypes: [...FLOATS, 'float8_e4m3fn', 'float8_e5m2', 'int8', 'uint8', 'int32', 'uint32'],
    convDTypes: FLOATS,
    hasFloat64: true,
    hasInt64: true,
    maxThreadsPerBlock: 1024,
    maxSharedBytes: maxSharedBytesPerBlock,
    maxGrid: [2 ** 31 - 1, 65535, 65535],
    maxOperandBytes: Number.MAX_SAFE_INTEGER,
    threadsToFill: multiprocessors * THREADS_PER_MULTIPROCESSOR,
    subgroupSize: 32,
    tiledKernels: [
      ...(architecture === 'sm_90a' ? WGMMA_SHAPES.map(wgmmaKernel) : []),
      ...(architecture === 'sm_75' ? [] : MMA_SHAPES.flatMap(mmaKernels)),
      ...REGISTER_TILES.map(kernelFor),
    ],
    kernelFor,
  };
}

/** PTX for sm_80 runs on everything later, but that for sm_90a only on 9.0 itself. */
function architectureOf([major, minor]: GpuFacts['computeCapability']): Architecture {
  if (major === 9 && minor === 0) return 'sm_90a';
  if (major >= 8) return 'sm_80';
  if (major === 7 && minor >= 5) return 'sm_75';
  const problem = `this GPU has compute capability ${major}.${minor}, and the kernels need 7.5 (Turing) or later`;
  throw unavailable('cuda', `${problem}; use webgpu() or cpu()`);
}

function kernelFor(tile: TileConfig): TiledKernel {
  const { blockM, blockN, blockK, threadM, threadN } = tile;
  try {
    validateTileShape([blockM, blockN, blockK]);
  } catch (cause) {
    const problem = `a tile's sizes must be powers of two up to 4096, got ${blockM} × ${blockN} × ${blockK}`;
    throw new WarpweftError('LIMIT_EXCEEDED', `cuda: ${problem}; take one such as tileConfigs.cuda`, { cause });
  }
  const kernel = simtKernel(tile, { stages: 2, unrolled: blockK * threadM * threadN <= MAX_UNROLLED_PRODUCTS });
  const isLarge = Object.entries(LARGE_TILE).every(([size, value]) => tile[size as keyof TileConfig] === value);
  return isLarge ? withTwoBlocks(kernel) : kernel;
}

/** Unbounded, most forms of the large tile take a little over 128 registers, and have a multiprocessor to themselves. */
function withTwoBlocks(kernel: TiledKernel): TiledKernel {
  const bound: LaunchBound = { name: 'minnctapersm', blocks: 2 };
  return {
    ...kernel,
    emit(k, spec) {
      if (!isWide(spec.sumType) && !spec.blockDepth) k.native(bound, [], []); // or the sums alone take 128
      kernel.emit(k, spec);
    },
  };
}
