// A Metal GPU, as the facts that the shared planner needs.
import type { DType } from '@warpweft/dtype';
import type { TileConfig } from '@warpweft/gemm';
import { simtKernel, WORK_PER_THREAD, type GpuTarget, type TiledKernel } from '@warpweft/gpu';

import type { GpuDescription } from './driver.js';
import { SIMDGROUP_THREADS } from './msl/simdgroup.js';
import { simdgroupKernel, type SimdgroupTile } from './simdgroup-kernel.js';

const FLOATS: readonly DType[] = ['float32', 'float16', 'bfloat16'];

/** Both take about 10 KiB, so several threadgroups fit a core and hide each other's loads. Neither has been timed. */
const SIMDGROUP_TILES: readonly SimdgroupTile[] = [
  { block: 32, blockK: 32 },
  { block: 64, blockK: 16 },
];

/** For integers, for sequential sums, and for GPUs without simdgroup matrices. */
const PORTABLE_TILES: readonly TileConfig[] = [
  { blockM: 64, blockN: 64, blockK: 16, threadM: 4, threadN: 4 },
  { blockM: 32, blockN: 32, blockK: 8, threadM: 4, threadN: 4 },
];

/** Metal does not tell how large a GPU is. This fills the 8 cores of an M1; `plan.tune()` finds what suits more. */
const THREADS_TO_FILL = 8192;
/** On every Mac. */
const MAX_THREADS = 1024;

function kernelFor(tile: TileConfig): TiledKernel {
  return simtKernel(tile, { stages: 1, unrolled: false });
}

export function targetOf({ simdgroupMatrices, maxBufferBytes, maxThreadgroupBytes }: GpuDescription): GpuTarget {
  return {
    backend: 'metal',
    matmulDTypes: [...FLOATS, 'int32', 'uint32'],
    convDTypes: FLOATS,
    hasFloat64: false,
    hasInt64: true,
    maxThreadsPerBlock: MAX_THREADS,
    maxSharedBytes: maxThreadgroupBytes,
    maxGrid: [2 ** 31 / MAX_THREADS, 65535, 65535], // Metal numbers the threads along an axis in 32 bits
    maxOperandBytes: maxBufferBytes,
    threadsToFill: THREADS_TO_FILL,
    maxLaunchWork: THREADS_TO_FILL * WORK_PER_THREAD,
    // On other GPUs, the size of a simdgroup can differ from one kernel to the next.
    subgroupSize: simdgroupMatrices ? SIMDGROUP_THREADS : undefined,
    tiledKernels: [
      ...(simdgroupMatrices ? SIMDGROUP_TILES.map(simdgroupKernel) : []),
      ...PORTABLE_TILES.map(kernelFor),
    ],
    kernelFor,
  };
}
