// Device memory, pooled: the driver takes long to allocate, and stalls the GPU to free. A freed block can pass straight
// to its next owner even while a kernel still uses it, because one stream runs all work in order.
import { WarpweftError } from '@warpweft/dtype';
import { printable } from '@warpweft/dtype/internal';
import { BufferPool } from '@warpweft/tensor/internal';

import type { CudaContext } from '../driver/interface.js';

export interface Allocation {
  readonly address: bigint;
  readonly capacityBytes: number;
}

/** The rest of what was freed goes back to the driver, for other programs. */
const POOLED_SHARE_OF_MEMORY = 1 / 2;

export class Allocator {
  readonly #context: CudaContext;
  readonly #pool: BufferPool<Allocation>;

  constructor(context: CudaContext) {
    this.#context = context;
    const capacityBytes = context.properties.memoryBytes * POOLED_SHARE_OF_MEMORY;
    this.#pool = new BufferPool(capacityBytes, ({ address }) => context.free(address));
  }

  get pooledBytes(): number {
    return this.#pool.bytes;
  }

  allocate(byteLength: number): Allocation {
    const exactBytes = Math.max(byteLength, 1);
    // A simulator catches a kernel that strays by one byte, unless padding hides it.
    const sizeClass = this.#context.properties.simulated ? exactBytes : BufferPool.sizeClass(byteLength);
    const allocation = this.#pool.take(sizeClass) ?? this.#tryAllocating(sizeClass);
    if (allocation) return allocation;
    this.releasePooled();
    return this.#tryAllocating(sizeClass) ?? this.#tryAllocating(exactBytes) ?? this.#refuse(byteLength);
  }

  free(allocation: Allocation): void {
    this.#pool.give(allocation.capacityBytes, allocation);
  }

  releasePooled(): void {
    this.#pool.trim();
  }

  /** For driver calls that need memory of their own, which the pool may be holding. */
  withRoom<Result>(call: () => Result): Result {
    try {
      return call();
    } catch (error) {
      if (!isOutOfMemory(error) || this.#pool.bytes === 0) throw error;
      this.releasePooled();
      return call();
    }
  }

  #tryAllocating(capacityBytes: number): Allocation | undefined {
    if (capacityBytes > this.#context.properties.memoryBytes) return undefined;
    try {
      return { address: this.#context.allocate(capacityBytes), capacityBytes };
    } catch (error) {
      if (isOutOfMemory(error)) return undefined;
      throw error;
    }
  }

  #refuse(byteLength: number): never {
    const { name, memoryBytes } = this.#context.properties;
    const problem = `no room for ${byteLength} bytes on ${printable(name)}, which has ${memoryBytes} in all`;
    throw new WarpweftError('OUT_OF_MEMORY', `cuda: ${problem}; dispose of tensors, or work in smaller parts`);
  }
}

/** By its code alone, since a driver may have its own copy of the class. */
export function isOutOfMemory(error: unknown): boolean {
  return (error as Partial<WarpweftError> | undefined)?.code === 'OUT_OF_MEMORY';
}
