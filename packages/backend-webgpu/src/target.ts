// A GPUDevice, as the facts that the shared planner needs.
import type { DType } from '@warpweft/dtype';
import type { TileConfig } from '@warpweft/gemm';
import { simtKernel, unstagedKernel, WORK_PER_THREAD, type GpuTarget, type TiledKernel } from '@warpweft/gpu';

import { dotKernel } from './dot-kernel.js';
import { isSoftware, type AdapterInfo } from './info.js';
import { matrixKernels, type MatrixConfig } from './matrix-kernel.js';

export const MATRIX_FEATURE = 'chromium-experimental-subgroup-matrix';

const FLOATS: readonly DType[] = ['float32', 'float16', 'bfloat16'];

/**
 * These follow what is known of hardware, since software adapters say nothing about it. 8 × 8 sums a thread take one
 * vector load from workgroup memory for every 16 multiply-adds, and fit the registers of desktop GPUs. 4 × 4 gives four
 * times the threads for smaller results. The narrow tiles are for convolutions with few output channels.
 */
const TILES: readonly TileConfig[] = [
  { blockM: 128, blockN: 128, blockK: 16, threadM: 8, threadN: 8 },
  { blockM: 64, blockN: 64, blockK: 8, threadM: 8, threadN: 8 },
  { blockM: 64, blockN: 64, blockK: 16, threadM: 4, threadN: 4 },
  { blockM: 32, blockN: 32, blockK: 16, threadM: 4, threadN: 4 },
  { blockM: 16, blockN: 64, blockK: 16, threadM: 4, threadN: 4 },
];

/** For a software adapter, from times on lavapipe (Mesa 26, Zen 3). */
const UNSTAGED = [
  { rows: 32, columns: 4, threads: 16 },
  { rows: 8, columns: 4, threads: 16 },
  { rows: 1, columns: 4, threads: 16 },
];

/**
 * WebGPU does not tell how large a GPU is, so these go by "vendor architecture". Guessing too large costs a small GPU
 * some speed, and guessing too small leaves most of a large one idle. `plan.tune()` finds what suits the real one.
 */
const THREADS_TO_FILL: readonly (readonly [RegExp, number])[] = [
  [/^(arm|qualcomm|img-tec|samsung|broadcom) /, 4096], // phones
  [/^intel (?!.*hp)/, 8192], // all but the discrete cards
  [/^apple /, 16384],
];
const [USUAL_THREADS_TO_FILL, SOFTWARE_THREADS_TO_FILL] = [32768, 256];

function threadsToFillOf(info: AdapterInfo): number {
  if (isSoftware(info)) return SOFTWARE_THREADS_TO_FILL;
  const known = THREADS_TO_FILL.find(([pattern]) => pattern.test(`${info.vendor} ${info.architecture}`));
  return known?.[1] ?? USUAL_THREADS_TO_FILL;
}

export interface Capabilities {
  readonly limits: Pick<
    GPUSupportedLimits,
    | 'maxBufferSize'
    | 'maxStorageBufferBindingSize'
    | 'maxComputeInvocationsPerWorkgroup'
    | 'maxComputeWorkgroupSizeX'
    | 'maxComputeWorkgroupStorageSize'
    | 'maxComputeWorkgroupsPerDimension'
  >;
  readonly features: ReadonlySet<string>;
  readonly info: AdapterInfo & { readonly subgroupMatrixConfigs?: Iterable<MatrixConfig> };
  readonly hasPackedDot?: boolean;
}

/** One stage keeps a kernel within the 16 KiB that every adapter has, and leaves room for other blocks on its core. */
function kernelFor(tile: TileConfig): TiledKernel {
  return simtKernel(tile, { stages: 1, unrolled: false, storesWholeVectors: true });
}

export function targetOf({ limits, features, info, hasPackedDot }: Capabilities): GpuTarget {
  const subgroupSize = features.has('subgroups') ? info.subgroupMinSize : undefined;
  // The matrix kernel lays out its subgroups in advance, so it needs to know how large they will be.
  const hasMatrices =
    features.has(MATRIX_FEATURE) && subgroupSize !== undefined && subgroupSize === info.subgroupMaxSize;
  const matrices = hasMatrices
    ? matrixKernels([...(info.subgroupMatrixConfigs ?? [])], subgroupSize, features.has('shader-f16'))
    : [];
  const blocks = limits.maxComputeWorkgroupsPerDimension;
  const threadsToFill = threadsToFillOf(info);
  return {
    backend: 'webgpu',
    matmulDTypes: [...FLOATS, 'float8_e4m3fn', 'float8_e5m2', 'int8', 'uint8', 'int32', 'uint32'],
    convDTypes: FLOATS,
    hasFloat64: false,
    hasInt64: false,
    maxThreadsPerBlock: Math.min(limits.maxComputeInvocationsPerWorkgroup, limits.maxComputeWorkgroupSizeX),
    maxSharedBytes: limits.maxComputeWorkgroupStorageSize,
    maxGrid: [blocks, blocks, blocks],
    maxOperandBytes: Math.min(limits.maxStorageBufferBindingSize, limits.maxBufferSize),
    threadsToFill,
    maxLaunchWork: (threadsToFill * WORK_PER_THREAD) / (info.vendor ? 1 : 2), // one that is not named may be the slowest
    subgroupSize,
    tiledKernels: [...matrices, ...(hasPackedDot ? [dotKernel()] : []), ...TILES.map(kernelFor)],
    otherKernels: isSoftware(info) ? UNSTAGED.map(unstagedKernel) : [],
    kernelFor,
  };
}
