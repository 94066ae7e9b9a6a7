// Storage for the native engine: plain ArrayBuffers that V8 owns. Its collector frees them even within one synchronous
// loop, where a finalizer would never run. Only disposed ones are pooled.
import { Buffer } from 'node:buffer';
import { types } from 'node:util';

import { byteWidth, type DType } from '@warpweft/dtype';
import { allocateHost, dtypeOfArray, show, viewBytes } from '@warpweft/dtype/internal';
import { BufferPool, invalidArgument } from '@warpweft/tensor/internal';

import { CACHE_LINE_BYTES } from '../engine.js';
import type { Addon } from './addon.js';
import type { Tickets } from './tickets.js';

const POOL_BYTES = 256 << 20;
/** Below this, aligning costs more than it gains. */
const MIN_ALIGNED_BYTES = 1024;

export interface HostMemory {
  bytes: Uint8Array;
  /** How much of `bytes` the tensor has. */
  byteLength: number;
  /** The ticket of the last queued run that uses it. */
  lastUse: number;
  /** Whether it is the application's. Any queued run may then be using the same bytes, through another `wrap`. */
  readonly isBorrowed?: boolean;
}

export class HostAllocator {
  readonly pool = new BufferPool<HostMemory>(POOL_BYTES);
  readonly #addon: Addon;
  readonly #tickets: Tickets | undefined;

  constructor(addon: Addon, tickets: Tickets | undefined) {
    this.#addon = addon;
    this.#tickets = tickets;
  }

  allocate(byteLength: number, zeroed: boolean): HostMemory {
    const size = BufferPool.sizeClass(byteLength);
    const pooled = this.pool.take(size);
    // What `access` once lent may have been detached since.
    if (pooled?.bytes.length === size && (!zeroed || this.isIdle(pooled))) {
      if (zeroed) pooled.bytes.fill(0, 0, byteLength);
      pooled.byteLength = byteLength;
      return pooled;
    }
    return { bytes: this.#fresh(size, byteLength, zeroed), byteLength, lastUse: 0 };
  }

  free(memory: HostMemory): void {
    const size = memory.bytes.length;
    if (size === BufferPool.sizeClass(size)) this.pool.give(size, memory);
  }

  /** Whether no queued run uses the memory. */
  isIdle(memory: HostMemory): boolean {
    return this.#tickets?.isIdle(memory) ?? true;
  }

  /** Memory that no tensor owns. Unless `zeroed`, its pages are not even touched. */
  unowned(byteLength: number, zeroed = false): Uint8Array {
    this.#tickets?.charge(byteLength);
    try {
      return newBytes(byteLength, zeroed);
    } catch {
      this.pool.trim(); // The runtime collects garbage before it gives up.
      return allocateHost('cpu', byteLength, () => newBytes(byteLength, zeroed));
    }
  }

  #fresh(size: number, byteLength: number, zeroed: boolean): Uint8Array {
    if (size < MIN_ALIGNED_BYTES) return new Uint8Array(new ArrayBuffer(size));
    const length = size > POOL_BYTES ? byteLength : size; // Rounding up serves only the pool.
    const whole = this.unowned(length + CACHE_LINE_BYTES, zeroed);
    return new Uint8Array(whole.buffer, this.#addon.prepareMemory(whole), length);
  }
}

function newBytes(byteLength: number, zeroed: boolean): Uint8Array {
  return new Uint8Array(zeroed ? new ArrayBuffer(byteLength) : Buffer.allocUnsafeSlow(byteLength).buffer);
}

/** The application's typed array as storage. Queued work needs memory that cannot be detached or shrink under it. */
export function borrow(array: unknown, dtype: DType, isQueued: boolean): HostMemory {
  if (!dtypeOfArray(array)) throw invalidArgument('wrap', `expected a typed array, got ${show(array)}`);
  const bytes = viewBytes('wrap', array);
  if (isQueued && (!types.isSharedArrayBuffer(bytes.buffer) || (bytes.buffer as { growable?: boolean }).growable)) {
    throw invalidArgument(
      'wrap',
      'a background device takes only arrays over a fixed-length SharedArrayBuffer; tensor() copies any other',
    );
  }
  const alignment = Math.min(byteWidth(dtype), 8);
  if (bytes.byteOffset % alignment !== 0) {
    throw invalidArgument(
      'wrap',
      `the array starts at byte ${bytes.byteOffset}, but ${dtype} needs a multiple of ${alignment}; fromBytes() takes any`,
    );
  }
  return { bytes, byteLength: bytes.length, lastUse: 0, isBorrowed: true };
}

/** The memory's bytes, unless the application has taken them away. */
export function bytesOf(memory: HostMemory): Uint8Array {
  if (memory.bytes.length >= memory.byteLength) return memory.bytes;
  throw invalidArgument('cpu', "the tensor's ArrayBuffer was detached or resized");
}
