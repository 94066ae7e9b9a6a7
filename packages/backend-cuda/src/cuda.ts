// The public face of the backend: opening a GPU, and a Device that can also time its work.
import { show } from '@warpweft/dtype/internal';
import { checkInteger, checkKind, checkOptions, Device, invalidArgument } from '@warpweft/tensor/internal';

import { nativeDriver } from '#native';

import { CudaBackend, type CudaDeviceInfo, type Kernels } from './backend.js';
import type { CudaContext, CudaDriver, GpuProperties } from './driver/interface.js';
import { compileKernel } from './kernels/compile.js';
import { targetOf } from './kernels/target.js';

export interface CudaOptions {
  /** Which GPU, among those that CUDA_VISIBLE_DEVICES leaves. Default 0. */
  index?: number;
  /** Stands in for NVIDIA's driver, as `simulatedDriver()` of `@warpweft/ptx-sim` does. */
  driver?: CudaDriver;
}

/** What tests vary and users cannot. */
export interface Switches {
  /** Whether the PTX goes through the passes of ptx-opt. Default true. */
  readonly passes?: boolean;
  /** Default: on, except in a simulator, where falling back on the portable kernel would hide a fault. */
  readonly selfCheck?: boolean;
}

const A_DRIVER = { kind: 'a driver such as simulatedDriver()', method: 'open' } as const;

export class CudaDevice extends Device<CudaDeviceInfo> {
  readonly #context: CudaContext;

  /** @internal */
  constructor(backend: CudaBackend, context: CudaContext) {
    super(backend);
    this.#context = context;
  }

  /** Calls `work`, and resolves to the milliseconds that the GPU took from before its first operation to after its last. */
  async time(work: () => unknown): Promise<number> {
    this.checkOpen('time');
    if (typeof work !== 'function') throw invalidArgument('time', `expected a function, got ${show(work)}`);
    if (!this.#context.time) throw invalidArgument('time', 'a simulated GPU has no speed to measure');
    return this.#context.time(() => {
      if (work() instanceof Promise) throw invalidArgument('time', 'the function must not be async; await outside it');
    });
  }
}

/** Opens an NVIDIA GPU. Rejects with BACKEND_UNAVAILABLE, and says what to do, where there is none that will serve. */
export function cuda(options?: CudaOptions): Promise<CudaDevice> {
  return openCuda(options, {});
}

export async function openCuda(options: CudaOptions | undefined, switches: Switches): Promise<CudaDevice> {
  const given = checkOptions('cuda', options, ['index', 'driver']);
  const index = given.index === undefined ? 0 : checkInteger('cuda', 'index', given.index, 0);
  const driver = checkKind<CudaDriver>('cuda', 'driver', given.driver, A_DRIVER) ?? nativeDriver();
  const context = await driver.open(index);
  try {
    if (!context.properties) throw invalidArgument('cuda', 'driver is not for CUDA; take the one of @warpweft/ptx-sim');
    return new CudaDevice(new CudaBackend(context, index, kernelsFor(context.properties, switches)), context);
  } catch (error) {
    await context.close();
    throw error;
  }
}

function kernelsFor(gpu: GpuProperties, { passes = true, selfCheck = !gpu.simulated }: Switches): Kernels {
  const target = targetOf(gpu);
  return { target, print: (definition) => compileKernel(definition, target, { passes }), selfCheck };
}
