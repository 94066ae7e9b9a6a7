// GPUs that plan and build their kernels as any other does. One runs nothing, and one runs them on the interpreter.
import { tileConfigs, type TileConfig } from '@warpweft/gemm';
import { interpret } from '@warpweft/kernel-ir/interpreter';
import { createDevice } from '@warpweft/tensor/backend';

import { GpuPlanner, simtKernel, type GpuDriver, type GpuKernel, type GpuTarget } from '../src/index.js';

const kernelFor = (tile: TileConfig) => simtKernel(tile, { stages: 1, unrolled: false });
const target: GpuTarget = {
  backend: 'idle',
  matmulDTypes: ['float64', 'float32', 'float16', 'bfloat16', 'int32'],
  convDTypes: ['float32'],
  hasFloat64: true,
  hasInt64: true,
  maxThreadsPerBlock: 1024,
  maxSharedBytes: 49152,
  maxGrid: [2 ** 31 - 1, 65535, 65535],
  maxOperandBytes: Number.MAX_SAFE_INTEGER,
  threadsToFill: 4096,
  subgroupSize: 32,
  tiledKernels: [kernelFor(tileConfigs.simple)],
  kernelFor,
};

export const idleGpu = (facts: Partial<GpuTarget> = {}) => gpuOf({ ...target, ...facts }, false);
export const interpretedGpu = (facts: Partial<GpuTarget> = {}) => gpuOf({ ...target, ...facts }, true);

function gpuOf(target: GpuTarget, runs: boolean) {
  const kernels = { loaded: 0, live: new Set<object>() };
  const driver: GpuDriver<Uint8Array> = {
    target,
    allocate: (byteLength, zeroed) => new Uint8Array(runs ? byteLength : 0).fill(zeroed ? 0 : 0xff),
    free: () => undefined,
    upload: (buffer, byteOffset, bytes) => void (runs && buffer.set(bytes, byteOffset)),
    download: async (buffer, byteOffset, byteLength) => buffer.slice(byteOffset, byteOffset + byteLength),
    load(definition) {
      const run = runs ? interpret(definition) : undefined;
      const kernel: GpuKernel<Uint8Array> = {
        source: definition.name,
        ready: async () => undefined,
        launch(grid, ranges, packed) {
          if (!kernels.live.has(kernel)) throw new Error(`${definition.name} is launched after its release`);
          run?.(
            grid,
            ranges.map(({ buffer, byteOffset, byteLength }) => buffer.subarray(byteOffset, byteOffset + byteLength)),
            packed,
          );
        },
        release: () => void kernels.live.delete(kernel),
      };
      kernels.loaded++;
      kernels.live.add(kernel);
      return kernel;
    },
  };
  const planner = new GpuPlanner(driver, { exactFma: !runs, trustsAll: true });
  const plans = { made: 0 };
  const device = createDevice({
    ...driver,
    info: { backend: 'idle', name: 'idle' },
    synchronize: async () => undefined,
    plan: (descriptor) => (plans.made++, planner.plan(descriptor)),
    close: async () => planner.close(),
  });
  return { device, planner, kernels, plans };
}
