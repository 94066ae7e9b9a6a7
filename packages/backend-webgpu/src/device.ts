// The public face of the backend: a Device that also shares its GPUDevice and buffers with the application.
import { byteWidth } from '@warpweft/dtype';
import type { Tensor } from '@warpweft/tensor';
import { Device, invalidArgument } from '@warpweft/tensor/internal';

import { WebGpuBackend } from './backend.js';
import { connect, type WebGpuOptions } from './connect.js';
import type { WebGpuDeviceInfo } from './info.js';
import type { Allocation } from './runtime/allocator.js';

// The members come from the application's own declarations of WebGPU: TypeScript's DOM library from version 6, or
// @webgpu/types. Those two conflict, so neither is forced on it, and a program that has neither still compiles.
/* eslint-disable @typescript-eslint/no-empty-object-type */
declare global {
  interface GPUAdapter {}
  interface GPUAdapterInfo {}
  interface GPUBuffer {}
  interface GPUDevice {}
}
/* eslint-enable @typescript-eslint/no-empty-object-type */

export class WebGpuDevice extends Device<WebGpuDeviceInfo> {
  /** For the application's own pipelines and buffers. */
  readonly gpuDevice: GPUDevice;
  readonly #backend: WebGpuBackend;

  /** @internal */
  constructor(backend: WebGpuBackend) {
    super(backend);
    this.gpuDevice = backend.device;
    this.#backend = backend;
  }

  /**
   * Where a tensor's first element is; its strides lead to the others. The buffer has the usages STORAGE, COPY_SRC and
   * COPY_DST, may be longer than the tensor, and passes to another tensor once this one is disposed or collected.
   */
  bufferOf(tensor: Tensor): { buffer: GPUBuffer; byteOffset: number } {
    const { buffer, offset, conjugate } = this.bindingOf('bufferOf', tensor);
    if (conjugate) throw invalidArgument('bufferOf', 'a conj() view is stored unconjugated; pass a copy() of it');
    return { buffer: (buffer as Allocation).buffer, byteOffset: offset * byteWidth(tensor.dtype) };
  }

  /** Submits every operation called so far. Call it before submitting work of your own that depends on them. */
  flush(): void {
    this.checkOpen('flush');
    this.#backend.queue.flush();
  }
}

/** Opens the default adapter, or the application's own. Rejects with BACKEND_UNAVAILABLE where there is none. */
export async function webgpu(options?: WebGpuOptions): Promise<WebGpuDevice> {
  const backend = new WebGpuBackend(await connect(options));
  try {
    await backend.checkOptionalKernels();
  } catch (error) {
    await backend.close();
    throw error;
  }
  return new WebGpuDevice(backend);
}
