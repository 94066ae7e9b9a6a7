import { cpu } from '@warpweft/backend-cpu';
import { cuda } from '@warpweft/backend-cuda';
import { metal } from '@warpweft/backend-metal';
import { webgpu } from '@warpweft/backend-webgpu';
import { simulatedDriver as metalDriver } from '@warpweft/metal-sim';
import { simulatedDriver as cudaDriver } from '@warpweft/ptx-sim';
import type { Device } from '@warpweft/tensor';
import { lacksLavapipe } from '@warpweft/tooling/testing';

/** Every kind of device but the native CPU. */
export const DEVICES: [name: string, open: () => Promise<Device>, skip: boolean][] = [
  ['WebAssembly', () => cpu({ engine: 'wasm', threads: 1 }), false],
  ['WebGPU', () => webgpu(), lacksLavapipe()],
  ['simulated CUDA', () => cuda({ driver: cudaDriver() }), false],
  ['simulated Metal', () => metal({ driver: metalDriver() }), process.platform !== 'linux'],
];
