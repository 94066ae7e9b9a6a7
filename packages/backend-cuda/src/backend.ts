// The backend: memory and transfers here, kernels through the shared planner.
import { allocateBytes } from '@warpweft/dtype/internal';
import { GpuPlanner, UnderWay, type GpuDriver, type GpuKernel, type GpuTarget } from '@warpweft/gpu';
import type { KernelDefinition } from '@warpweft/kernel-ir';
import type { DeviceInfo } from '@warpweft/tensor';
import type { Backend, Descriptor, Kernel } from '@warpweft/tensor/backend';

import type { CudaContext, GpuProperties } from './driver/interface.js';
import { Allocator, type Allocation } from './runtime/allocator.js';
import { download } from './runtime/download.js';
import { CudaKernel, type PrintKernel } from './runtime/kernel.js';

export interface CudaDeviceInfo extends DeviceInfo, GpuProperties {
  readonly backend: 'cuda';
  readonly index: number;
}

/** Which kernels a device has, and how they become PTX. */
export interface Kernels {
  readonly target: GpuTarget;
  readonly print: PrintKernel;
  /** Whether matrix-instruction kernels check themselves against the portable one at first use. */
  readonly selfCheck: boolean;
}

export class CudaBackend implements Backend<Allocation, CudaDeviceInfo>, GpuDriver<Allocation> {
  readonly info: CudaDeviceInfo;
  readonly target: GpuTarget;
  readonly #context: CudaContext;
  readonly #print: PrintKernel;
  readonly #allocator: Allocator;
  readonly #planner: GpuPlanner<Allocation>;
  readonly #downloads = new UnderWay();

  constructor(context: CudaContext, index: number, { target, print, selfCheck }: Kernels) {
    this.info = { backend: 'cuda', ...context.properties, index };
    this.target = target;
    this.#context = context;
    this.#print = print;
    this.#allocator = new Allocator(context);
    this.#planner = new GpuPlanner(this, { exactFma: true, trustsAll: !selfCheck });
  }

  plan(descriptor: Descriptor): Kernel<Allocation> {
    return this.#planner.plan(descriptor);
  }

  load(definition: KernelDefinition): GpuKernel<Allocation> {
    return new CudaKernel(this.#context, this.#allocator, definition, this.#print);
  }

  allocate(byteLength: number, zeroed: boolean): Allocation {
    const allocation = this.#allocator.allocate(byteLength);
    try {
      if (zeroed && byteLength > 0) this.#context.zero(allocation.address, byteLength);
    } catch (error) {
      this.free(allocation);
      throw error;
    }
    return allocation;
  }

  free(allocation: Allocation): void {
    this.#allocator.free(allocation);
  }

  pooledBytes(): number {
    return this.#allocator.pooledBytes;
  }

  upload({ address }: Allocation, byteOffset: number, bytes: Uint8Array): void {
    if (bytes.length > 0) this.#context.upload(address + BigInt(byteOffset), bytes);
  }

  async download({ address }: Allocation, byteOffset: number, byteLength: number): Promise<Uint8Array> {
    const bytes = allocateBytes('read', byteLength);
    if (byteLength === 0) await this.synchronize();
    else await this.#downloads.add(download(this.#context, this.#allocator, address + BigInt(byteOffset), bytes));
    return bytes;
  }

  downloadSync({ address }: Allocation, byteOffset: number, byteLength: number): Uint8Array {
    const bytes = allocateBytes('readSync', byteLength);
    if (byteLength > 0) this.#context.downloadSync(address + BigInt(byteOffset), bytes);
    return bytes;
  }

  synchronize(): Promise<void> {
    return this.#context.synchronize();
  }

  async close(): Promise<void> {
    // Freeing blocks until queued work is done. That work may have failed, and closing goes on all the same.
    await Promise.allSettled([this.synchronize(), this.#downloads.settled()]);
    this.#planner.close();
    this.#allocator.releasePooled();
    await this.#context.close();
  }
}
