// GPUs that plan and build their kernels as any other does. One runs nothing, and one runs them on the interpreter.
import { tileConfigs, type TileConfig } from '@warpweft/gemm';
import type { KernelDefinition } from '@warpweft/kernel-ir';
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
/** `edit` may change each kernel before it is loaded. */
export const interpretedGpu = (facts: Partial<GpuTarget> = {}, edit?: (definition: KernelDefinition) => void) =>
  gpuOf({ ...target, ...facts }, true, edit);

/** Whole numbers from −3 to 4, with no pattern that a wrong layout would keep. */
export function scrambled(count: number, seed: number): number[] {
  return Array.from({ length: count }, (_, at) => (Math.imul(Math.imul(at, at + seed) ^ at, 0x85ebca6b) >>> 29) - 3);
}

function gpuOf(target: GpuTarget, runs: boolean, edit?: (definition: KernelDefinition) => void) {
  const kernels = { loaded: 0, live: new Set<object>(), definitions: [] as KernelDefinition[] };
  const driver: GpuDriver<Uint8Array> = {
    target,
    allocate: (byteLength, zeroed) => new Uint8Array(runs ? byteLength : 0).fill(zeroed ? 0 : 0xff),
    free: () => undefined,
    upload: (buffer, byteOffset, bytes) => void (runs && buffer.set(bytes, byteOffset)),
    download: async (buffer, byteOffset, byteLength) => buffer.slice(byteOffset, byteOffset + byteLength),
    load(definition) {
      edit?.(definition);
      kernels.definitions.push(definition);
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
