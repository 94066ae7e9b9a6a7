// The backend: memory and transfers here, kernels through the shared planner.
import { allocateHost, show } from '@warpweft/dtype/internal';
import { GpuPlanner, UnderWay, type GpuDriver, type GpuTarget, type GpuKernel } from '@warpweft/gpu';
import type { KernelDefinition } from '@warpweft/kernel-ir';
import type { Backend, Borrowed, Descriptor, Kernel } from '@warpweft/tensor/backend';
import { invalidArgument, roundUp } from '@warpweft/tensor/internal';

import type { Connection } from './connect.js';
import { widensHalvesExactly } from './halves.js';
import { describeAdapter, type WebGpuDeviceInfo } from './info.js';
import { Allocator, type Allocation } from './runtime/allocator.js';
import { ErrorWatch } from './runtime/errors.js';
import { BufferUsage, MAP_FOR_READING } from './runtime/flags.js';
import { WebGpuKernel, type KernelContext } from './runtime/kernel.js';
import { Queue } from './runtime/queue.js';
import { targetOf } from './target.js';

const WORD_BYTES = 4;
const MEBIBYTE = 2 ** 20;
const TENSOR_USAGE = BufferUsage.STORAGE | BufferUsage.COPY_SRC | BufferUsage.COPY_DST;

export class WebGpuBackend implements Backend<Allocation, WebGpuDeviceInfo>, GpuDriver<Allocation> {
  readonly info: WebGpuDeviceInfo;
  readonly target: GpuTarget;
  readonly device: GPUDevice;
  readonly queue: Queue;
  readonly #connection: Connection;
  readonly #errors: ErrorWatch;
  readonly #tensors: Allocator;
  readonly #readbacks: Allocator;
  readonly #context: KernelContext;
  readonly #planner: GpuPlanner<Allocation>;
  readonly #downloads = new UnderWay();

  constructor(connection: Connection) {
    const { device, info } = connection;
    this.device = device;
    this.target = targetOf({
      limits: device.limits,
      features: device.features,
      info,
      hasPackedDot: connection.hasPackedDot,
    });
    const maxBytes = wholeWords(this.target.maxOperandBytes);
    this.info = describeAdapter(info, maxBytes);
    this.#connection = connection;
    const errors = (this.#errors = new ErrorWatch(device, () => this.#releasePooled()));
    const queue = (this.queue = new Queue(device, errors));
    this.#tensors = new Allocator(device, errors, queue, {
      usage: TENSOR_USAGE,
      maxBytes,
      maxPooledBytes: 256 * MEBIBYTE,
    });
    this.#readbacks = new Allocator(device, errors, queue, {
      usage: BufferUsage.MAP_READ | BufferUsage.COPY_DST,
      maxBytes: wholeWords(device.limits.maxBufferSize),
      maxPooledBytes: 32 * MEBIBYTE,
    });
    this.#context = {
      device,
      errors,
      queue,
      maxBindingBytes: maxBytes,
      placeholder: this.allocate(0, true),
      unpacksHalves: true,
    };
    this.#planner = new GpuPlanner(this, { exactFma: false });
  }

  /** WebGPU cannot wait for a result at a kernel's first use, so the optional kernels check themselves now. */
  async checkOptionalKernels(): Promise<void> {
    this.#context.unpacksHalves = await widensHalvesExactly(this);
    if (!this.#context.unpacksHalves) this.#planner.close(); // the check's own kernel is not to be used again
    await this.#planner.checkFamilies();
    await this.synchronize();
    this.#tensors.releasePooled();
  }

  plan(descriptor: Descriptor): Kernel<Allocation> {
    return this.#planner.plan(descriptor);
  }

  load(definition: KernelDefinition): GpuKernel<Allocation> {
    return new WebGpuKernel(this.#context, definition);
  }

  allocate(byteLength: number, zeroed: boolean): Allocation {
    this.#errors.checkNotLost('webgpu');
    return this.#tensors.allocate(byteLength, zeroed);
  }

  free(allocation: Allocation): void {
    this.#tensors.free(allocation);
  }

  pooledBytes(): number {
    return this.#tensors.pooledBytes;
  }

  wrap(memory: unknown): Borrowed<Allocation> {
    const buffer = memory as GPUBuffer | undefined;
    if (typeof buffer?.mapAsync !== 'function')
      throw invalidArgument('wrap', `expected a GPUBuffer, got ${show(memory)}`);
    if ((buffer.usage & BufferUsage.STORAGE) === 0)
      throw invalidArgument('wrap', 'the GPUBuffer lacks the usage STORAGE');
    if (buffer.mapState !== 'unmapped') throw invalidArgument('wrap', 'the GPUBuffer is mapped; unmap() it first');
    const capacity = wholeWords(buffer.size);
    return { buffer: { buffer, capacity, byteLength: capacity }, byteLength: capacity };
  }

  locate({ buffer }: Allocation): { memory: object; byteOffset: number } {
    return { memory: buffer, byteOffset: 0 };
  }

  upload(allocation: Allocation, byteOffset: number, bytes: Uint8Array): void {
    this.#errors.checkNotLost('write');
    const { buffer, byteLength, creation } = allocation;
    if (creation?.failure) throw creation.failure;
    const end = byteOffset + bytes.length;
    // WebGPU writes whole words, so it can pad only past the tensor's end.
    const isWritable = byteOffset % WORD_BYTES === 0 && (end % WORD_BYTES === 0 || end === byteLength);
    if (!isWritable || (buffer.usage & BufferUsage.COPY_DST) === 0) {
      return this.#withTemporary(bytes.length, (temporary) => {
        this.upload(temporary, 0, bytes);
        this.#planner.copyBytes([temporary, 0], [allocation, byteOffset], bytes.length);
      });
    }
    const whole = wholeWords(bytes.length);
    if (whole > 0) this.queue.write(buffer, byteOffset, bytes.subarray(0, whole));
    if (whole < bytes.length) {
      const lastWord = new Uint8Array(WORD_BYTES);
      lastWord.set(bytes.subarray(whole));
      this.queue.write(buffer, byteOffset + whole, lastWord);
    }
    if (bytes.length === byteLength) allocation.lastWrite = undefined;
  }

  async download(allocation: Allocation, byteOffset: number, byteLength: number): Promise<Uint8Array> {
    if (byteLength === 0) return this.#wait('read').then(() => new Uint8Array());
    if ((allocation.buffer.usage & BufferUsage.COPY_SRC) === 0) {
      return this.#withTemporary(byteLength, (temporary) => {
        this.#planner.copyBytes([allocation, byteOffset], [temporary, 0], byteLength);
        return this.download(temporary, 0, byteLength);
      });
    }
    return this.#downloads.add(this.#readBack(allocation, byteOffset, byteLength));
  }

  async synchronize(): Promise<void> {
    await this.#wait('synchronize');
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.#downloads.settled(), this.synchronize()]);
    this.#planner.close();
    this.#tensors.free(this.#context.placeholder);
    this.#releasePooled();
    this.queue.close();
    this.#connection.release();
  }

  #releasePooled(): void {
    this.#tensors.releasePooled();
    this.#readbacks.releasePooled();
  }

  #wait(operation: string): Promise<void> {
    this.queue.flush();
    return this.#errors.check(operation, this.queue.polledUntil(this.device.queue.onSubmittedWorkDone()));
  }

  async #readBack(
    { buffer, creation, lastWrite }: Allocation,
    byteOffset: number,
    byteLength: number,
  ): Promise<Uint8Array> {
    if (creation?.failure) return this.#wait('read').then(() => Promise.reject(creation.failure as Error));
    const skipped = byteOffset % WORD_BYTES;
    const size = roundUp(skipped + byteLength, WORD_BYTES);
    const readback = this.#readbacks.allocate(size, false);
    try {
      const { batch } = this.queue;
      this.queue.copy(buffer, byteOffset - skipped, readback.buffer, size);
      this.queue.flush();
      const mapping = this.#errors.watch('reading a buffer', ['validation'], () =>
        readback.buffer.mapAsync(MAP_FOR_READING, 0, size),
      );
      await this.#errors.check('read', this.queue.polledUntil(mapping));
      // Another read may have reported the failure already, but these bytes are still not the result.
      const failure = creation?.failure ?? lastWrite?.failure ?? batch.failure;
      if (failure) throw failure;
      const read = (): Uint8Array =>
        new Uint8Array(readback.buffer.getMappedRange(0, size), skipped, byteLength).slice();
      return allocateHost('read', byteLength, read);
    } finally {
      if (readback.buffer.mapState === 'mapped') readback.buffer.unmap();
      this.#readbacks.free(readback);
    }
  }

  #withTemporary<Result>(byteLength: number, use: (temporary: Allocation) => Result): Result {
    const temporary = this.allocate(byteLength, false);
    try {
      return use(temporary);
    } finally {
      this.free(temporary);
    }
  }
}

function wholeWords(byteLength: number): number {
  return byteLength - (byteLength % WORD_BYTES);
}
