import { cuda, type CudaDevice, type CudaDriver } from '@warpweft/backend-cuda';
import { loadNativeDriver } from '@warpweft/backend-cuda/internal';
import { webgpu, type WebGpuDevice } from '@warpweft/backend-webgpu';
import { simulatedDriver, type Architecture } from '@warpweft/ptx-sim';

import { messageOf } from '../message.js';
import { Skipped } from './child.js';

export interface Gpu {
  readonly backend: 'cuda' | 'webgpu';
  /** An architecture for the simulator, in place of the real GPU. WebGPU may then use a software adapter. */
  readonly simulate?: string;
}

/** Without these, Dawn offers no matrix instructions on NVIDIA's Vulkan driver. */
const DAWN_FLAGS = ['enable-dawn-features=allow_unsafe_apis,vulkan_enable_f16_on_nvidia'];

/** Node crashes if it is collected. */
let dawn: GPU | undefined;

export async function driverOf({ simulate }: Gpu): Promise<CudaDriver> {
  return simulate === undefined ? loadNativeDriver() : simulatedDriver({ arch: simulate as Architecture });
}

export async function openGpu(gpu: Gpu): Promise<CudaDevice | WebGpuDevice> {
  return gpu.backend === 'cuda' ? cuda({ driver: await driverOf(gpu) }) : openVulkan(gpu);
}

/** Many a machine for CUDA has no Vulkan driver. */
async function openVulkan({ simulate }: Gpu): Promise<WebGpuDevice> {
  const { create } = await import('webgpu').catch((error: unknown) => {
    throw new Skipped(`Dawn did not load: ${messageOf(error)}`);
  });
  const adapter = await (dawn ??= create(DAWN_FLAGS)).requestAdapter({ powerPreference: 'high-performance' });
  if (!adapter) throw new Skipped('Vulkan has no GPU here');
  const device = await webgpu({ adapter });
  if (device.info.software && simulate === undefined) throw new Skipped(`${device.info.name} is not a GPU`);
  return device;
}
