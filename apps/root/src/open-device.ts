import { cpu, type CpuDevice } from '@warpweft/backend-cpu';
import { cuda, type CudaDevice } from '@warpweft/backend-cuda';
import { metal, type MetalDevice } from '@warpweft/backend-metal';
import { webgpu, type WebGpuDevice } from '@warpweft/backend-webgpu';
import { show } from '@warpweft/dtype/internal';
import { matmul } from '@warpweft/gemm';
import { WarpweftError, type Device } from '@warpweft/tensor';

type Gpu = CudaDevice | MetalDevice | WebGpuDevice;

// The compiler can spell out an alias in a user's declarations, but could not name an interface that we do not export.
type Choice = {
  /** Why each backend that comes before this one was not taken. */
  readonly passedOver: { readonly [Backend in Gpu['info']['backend']]?: string };
};

/**
 * Opens the best real device here that computes: CUDA, Metal or WebGPU, in that order, and else the CPU.
 * `device.info.backend` tells which, and `device.info.passedOver` why not the others.
 */
export function openDevice(): Promise<(Gpu | CpuDevice) & { readonly info: Choice }>;
export async function openDevice(options?: unknown): Promise<Device> {
  if (options !== undefined) {
    const remedy = 'pass them to cpu(), webgpu(), cuda() or metal()';
    throw new WarpweftError('INVALID_ARGUMENT', `openDevice: it takes no options, got ${show(options)}; ${remedy}`);
  }
  const passedOver: Record<string, string> = {};
  const settleOn = (device: Device): Device =>
    Object.assign(device, { info: Object.freeze({ ...device.info, passedOver: Object.freeze(passedOver) }) });

  for (const [backend, open] of Object.entries({ cuda, metal, webgpu })) {
    let device: Gpu | undefined;
    try {
      device = await open();
      await checkFit(device);
      return settleOn(device);
    } catch (error) {
      await device?.close().catch(() => undefined); // It would only report the same failure.
      // A GPU that is absent, full or broken is no reason to go without a device.
      if (!(error instanceof WarpweftError)) throw error;
      passedOver[backend] = error.message.replace(`${backend}: `, '');
    }
  }
  return settleOn(await cpu());
}

/** A driver may open a GPU for which it then compiles nothing, or compiles it wrongly. */
async function checkFit(device: Gpu): Promise<void> {
  const { info } = device;
  if (info.backend === 'webgpu' && info.software) {
    throw new WarpweftError('BACKEND_UNAVAILABLE', `${info.name} is a software adapter, far slower than cpu()`);
  }
  const product = device.scope(() => {
    const a = device.tensor([1, 2, 3, 4], { shape: [2, 2] });
    return matmul(a, a);
  });
  const [found, right] = [(await product.read()).join(', '), '7, 10, 15, 22'];
  product.dispose();
  if (found !== right)
    throw new WarpweftError('KERNEL_FAULT', `a trial product gave ${found}, and should give ${right}`);
}
