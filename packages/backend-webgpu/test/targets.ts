// Devices that run the planner's kernels on the kernel language's interpreter, and so need no GPU.
import { allocateHost } from '@warpweft/dtype/internal';
import { GpuPlanner, type GpuDriver, type GpuTarget } from '@warpweft/gpu';
import type { KernelDefinition } from '@warpweft/kernel-ir';
import { interpret } from '@warpweft/kernel-ir/interpreter';
import { createDevice } from '@warpweft/tensor/backend';

import type { Capabilities } from '../src/target.js';
import { printShader } from '../src/wgsl/print.js';

/** The limits that every adapter has, and subgroups. */
export const leastAdapter: Capabilities = {
  limits: {
    maxBufferSize: 2 ** 28,
    maxStorageBufferBindingSize: 2 ** 27,
    maxComputeInvocationsPerWorkgroup: 256,
    maxComputeWorkgroupSizeX: 256,
    maxComputeWorkgroupStorageSize: 16384,
    maxComputeWorkgroupsPerDimension: 65535,
  },
  features: new Set(['subgroups']),
  info: { subgroupMinSize: 32, subgroupMaxSize: 32 },
};

/** `print` gives each kernel's `plan.source`. */
export function interpretedDevice(target: GpuTarget, print = (kernel: KernelDefinition) => printShader(kernel).source) {
  const downloadSync = (buffer: Uint8Array, byteOffset: number, byteLength: number) =>
    buffer.slice(byteOffset, byteOffset + byteLength);
  const driver: GpuDriver<Uint8Array> = {
    target,
    allocate: (byteLength, zeroed) =>
      allocateHost('allocate', byteLength, () => new Uint8Array(byteLength).fill(zeroed ? 0 : 0xff)),
    free: () => undefined,
    upload: (buffer, byteOffset, bytes) => buffer.set(bytes, byteOffset),
    download: async (...range) => downloadSync(...range),
    downloadSync,
    load(kernel) {
      const run = interpret(kernel);
      return {
        source: print(kernel),
        ready: async () => undefined,
        release: () => undefined,
        launch(grid, ranges, packed) {
          const buffers = ranges.map(({ buffer, byteOffset, byteLength }) =>
            buffer.subarray(byteOffset, byteOffset + byteLength),
          );
          run(grid, buffers, packed);
        },
      };
    },
  };
  const planner = new GpuPlanner(driver, { exactFma: false, trustsAll: true });
  return createDevice({
    ...driver,
    info: { backend: target.backend, name: 'interpreter' },
    synchronize: async () => undefined,
    plan: (descriptor) => planner.plan(descriptor),
  });
}
