// Shared buffers, pooled by size. Commands run in order, so the GPU can be given a freed buffer again at once. The CPU
// can touch one only when no command is still to use it.
import { WarpweftError } from '@warpweft/dtype';
import type { Batch } from '@warpweft/gpu';
import { BufferPool } from '@warpweft/tensor/internal';

import type { MetalSession } from '../driver.js';
import type { Queue } from './queue.js';

/** The backend's buffer type. */
export interface Allocation {
  readonly buffer: number;
  /** A multiple of 4. */
  readonly capacity: number;
  /** How much of that is the tensor's. */
  byteLength: number;
  lastUse?: Batch;
  /** If that batch failed, the contents are not a result. */
  lastWrite?: Batch;
}

const MAX_POOLED_BYTES = 512 * 2 ** 20;

export class Allocator {
  readonly #session: MetalSession;
  readonly #queue: Queue;
  readonly #maxBytes: number;
  readonly #pool: BufferPool<Allocation>;
  /** In all buffers, pooled or not. */
  #heldBytes = 0;

  constructor(session: MetalSession, queue: Queue) {
    this.#session = session;
    this.#queue = queue;
    this.#maxBytes = session.gpu.maxBufferBytes;
    this.#pool = new BufferPool(MAX_POOLED_BYTES, ({ buffer, capacity }) => {
      session.releaseBuffer(buffer);
      this.#heldBytes -= capacity;
    });
  }

  get pooledBytes(): number {
    return this.#pool.bytes;
  }

  allocate(byteLength: number, zeroed: boolean): Allocation {
    const capacity = this.#capacityFor(byteLength);
    const pooled = this.#pool.take(capacity);
    if (!pooled) return this.#create(capacity, byteLength);
    Object.assign(pooled, { byteLength, lastWrite: undefined });
    if (zeroed) {
      this.#session.clear(pooled.buffer, capacity);
      pooled.lastUse = pooled.lastWrite = this.#queue.added();
    }
    return pooled;
  }

  /** A buffer that the CPU may write now. */
  allocateIdle(byteLength: number): Allocation {
    const capacity = this.#capacityFor(byteLength);
    const busy: Allocation[] = [];
    let idle = this.#pool.take(capacity);
    for (; idle && !this.#queue.hasEnded(idle.lastUse); idle = this.#pool.take(capacity)) busy.push(idle);
    for (const allocation of busy.reverse()) this.free(allocation);
    return idle ? Object.assign(idle, { byteLength, lastWrite: undefined }) : this.#create(capacity, byteLength);
  }

  free(allocation: Allocation): void {
    this.#pool.give(allocation.capacity, allocation);
  }

  releasePooled(): void {
    this.#pool.trim();
  }

  #capacityFor(byteLength: number): number {
    if (byteLength <= this.#maxBytes) return Math.min(BufferPool.sizeClass(byteLength), this.#maxBytes);
    const problem = `a tensor of ${byteLength} bytes is more than the ${this.#maxBytes} that one buffer can hold`;
    throw new WarpweftError('LIMIT_EXCEEDED', `metal: ${problem}; split it`);
  }

  #create(capacity: number, byteLength: number): Allocation {
    this.#makeRoom(capacity);
    try {
      const buffer = this.#session.newBuffer(capacity);
      this.#heldBytes += capacity;
      return { buffer, capacity, byteLength };
    } catch (error) {
      if (this.#pool.bytes === 0) throw error;
      this.releasePooled();
      return this.#create(capacity, byteLength);
    }
  }

  /** Metal goes on giving buffers long after the system has begun to swap. */
  #makeRoom(capacity: number): void {
    const { workingSetBytes } = this.#session.gpu;
    const inUse = this.#heldBytes - this.#pool.bytes;
    if (inUse + capacity > workingSetBytes) {
      const problem = `${capacity} more bytes, beside ${inUse} in use, pass the ${workingSetBytes} that this GPU can hold without swapping`;
      throw new WarpweftError('OUT_OF_MEMORY', `metal: ${problem}; dispose of some tensors`);
    }
    if (this.#heldBytes + capacity > workingSetBytes) this.#pool.trim(workingSetBytes - inUse - capacity);
  }
}
