// A GPU that plans and builds its kernels as any other does, and runs nothing.
import { tileConfigs, type TileConfig } from '@warpweft/gemm';
import { registerScheme, type GpuDriver, type GpuTarget } from '../src/index.js';
import { createDevice } from '@warpweft/tensor/backend';

import { createGpuPlanner } from '../src/index.js';

const schemeFor = (tile: TileConfig) => registerScheme(tile, { stages: 1, unrolled: false });
const target: GpuTarget = {
  backend: 'idle',
  matmulDTypes: ['float32', 'int32'],
  convDTypes: ['float32'],
  hasFloat64: true,
  hasInt64: true,
  maxThreadsPerBlock: 1024,
  maxSharedBytes: 49152,
  maxGrid: [2 ** 31 - 1, 65535, 65535],
  maxOperandBytes: Number.MAX_SAFE_INTEGER,
  threadsToFill: 4096,
  subgroupSize: 32,
  schemes: [schemeFor(tileConfigs.simple)],
  schemeFor,
};

export function idleGpu() {
  const programs = { loaded: 0, live: new Set<object>() };
  const driver: GpuDriver<object> = {
    target,
    allocate: () => ({}),
    free: () => undefined,
    upload: () => undefined,
    download: async (_buffer, _byteOffset, byteLength) => new Uint8Array(byteLength),
    load({ name }) {
      const program = {
        source: name,
        ready: async () => undefined,
        launch() {
          if (!programs.live.has(program)) throw new Error(`${name} is launched after its release`);
        },
        release: () => void programs.live.delete(program),
      };
      programs.loaded++;
      programs.live.add(program);
      return program;
    },
  };
  const planner = createGpuPlanner(driver, { exactFma: true, trustsAll: true });
  const device = createDevice({
    ...driver,
    info: { backend: 'idle', name: 'idle' },
    synchronize: async () => undefined,
    plan: (descriptor) => planner.plan(descriptor),
    close: async () => planner.close(),
  });
  return { device, programs };
}
