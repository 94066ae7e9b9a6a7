// GPUBuffers, pooled by size. Work runs in order, so a freed buffer can be handed out again at once.
import { WarpweftError } from '@warpweft/dtype';
import { Batch } from '@warpweft/gpu';
import { BufferPool } from '@warpweft/tensor/internal';

import type { ErrorWatch } from './errors.js';
import type { Queue } from './queue.js';

/** The backend's buffer type. */
export interface Allocation {
  readonly buffer: GPUBuffer;
  /** The size of `buffer` in whole words, as bindings and copies take it. Kept here, since asking is a native call. */
  readonly capacity: number;
  /** How much of that is the tensor's. */
  byteLength: number;
  /** It fails, some time later, where there was no memory for the buffer. */
  readonly creation?: Batch;
  /** If that batch failed, the contents are not a result. */
  lastWrite?: Batch;
}

interface AllocatorOptions {
  readonly usage: GPUBufferUsageFlags;
  readonly maxBytes: number;
  readonly maxPooledBytes: number;
}

export class Allocator {
  readonly #device: GPUDevice;
  readonly #errors: ErrorWatch;
  readonly #queue: Queue;
  readonly #options: AllocatorOptions;
  readonly #pool: BufferPool<Allocation>;

  constructor(device: GPUDevice, errors: ErrorWatch, queue: Queue, options: AllocatorOptions) {
    this.#device = device;
    this.#errors = errors;
    this.#queue = queue;
    this.#options = options;
    this.#pool = new BufferPool(options.maxPooledBytes, ({ buffer }) => queue.destroy(buffer));
  }

  get pooledBytes(): number {
    return this.#pool.bytes;
  }

  allocate(byteLength: number, zeroed: boolean): Allocation {
    const { maxBytes } = this.#options;
    if (byteLength > maxBytes) {
      const problem = `a tensor of ${byteLength} bytes is more than the ${maxBytes} that this device can bind`;
      throw new WarpweftError('LIMIT_EXCEEDED', `webgpu: ${problem}; split it, or pass a GPUDevice with higher limits`);
    }
    const capacity = Math.min(BufferPool.sizeClass(byteLength), maxBytes);
    let pooled = this.#pool.take(capacity);
    while (pooled?.creation?.failure) pooled = this.#pool.take(capacity);
    if (!pooled) return this.#create(capacity, byteLength); // a new buffer is all zeros
    Object.assign(pooled, { byteLength, lastWrite: zeroed ? this.#queue.batch : undefined });
    if (zeroed) this.#queue.clear(pooled.buffer);
    return pooled;
  }

  free(allocation: Allocation): void {
    this.#pool.give(allocation.capacity, allocation);
  }

  releasePooled(): void {
    this.#pool.trim();
  }

  #create(capacity: number, byteLength: number): Allocation {
    const creation = new Batch();
    const create = (): GPUBuffer => this.#device.createBuffer({ size: capacity, usage: this.#options.usage });
    const buffer = this.#errors.watch(
      `allocating ${byteLength} bytes`,
      ['validation', 'out-of-memory'],
      create,
      creation,
    );
    return { buffer, capacity, byteLength, creation };
  }
}
