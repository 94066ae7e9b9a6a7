import { cpu, type CpuInfo } from '@warpweft/backend-cpu';
import { cuda, type CudaDeviceInfo } from '@warpweft/backend-cuda';
import { metal, type MetalDeviceInfo } from '@warpweft/backend-metal';
import { webgpu, type WebGpuDeviceInfo } from '@warpweft/backend-webgpu';
import { show } from '@warpweft/dtype/internal';
import { WarpweftError, type Device } from '@warpweft/tensor';

type AnyDevice = Device<CudaDeviceInfo | MetalDeviceInfo | WebGpuDeviceInfo | CpuInfo>;

/**
 * Opens the best real device here: CUDA, Metal or WebGPU, in that order, and else the CPU.
 * `device.info.backend` tells which. To learn why a GPU was passed over, open its backend by name.
 */
export function openDevice(): Promise<AnyDevice>;
export async function openDevice(options?: unknown): Promise<AnyDevice> {
  if (options !== undefined) {
    const remedy = 'pass them to cpu(), webgpu(), cuda() or metal()';
    throw new WarpweftError('INVALID_ARGUMENT', `openDevice: it takes no options, got ${show(options)}; ${remedy}`);
  }
  for (const open of [cuda, metal, hardwareWebGpu]) {
    const device = await open().catch(passOver);
    if (device) return device;
  }
  return cpu();
}

/** A software adapter runs on the processor too, only far more slowly than `cpu()`. */
async function hardwareWebGpu(): Promise<AnyDevice | undefined> {
  const device = await webgpu();
  if (!device.info.software) return device;
  await device.close();
  return undefined;
}

/** A GPU that is absent, full or broken is no reason to go without a device. */
function passOver(error: unknown): undefined {
  if (!(error instanceof WarpweftError)) throw error;
}
