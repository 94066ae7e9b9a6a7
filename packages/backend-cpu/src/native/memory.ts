// Storage for the native engine: plain ArrayBuffers that V8 owns. Its collector frees them even within one synchronous
// loop, where a finalizer would never run. Disposed ones are pooled, and beyond the pool go back to the system at once.
import { Buffer } from 'node:buffer';
import { types } from 'node:util';

import { byteWidth, type DType } from '@warpweft/dtype';
import { allocateHost, dtypeOfArray, show, viewBytes } from '@warpweft/dtype/internal';
import { BufferPool, invalidArgument } from '@warpweft/tensor/internal';

import { CACHE_LINE_BYTES, type GiveWay } from '../engine.js';
import type { Addon, Session } from './addon.js';
import { wouldRunShort } from './machine.js';
import type { NativeQueue } from './queue.js';
import { WeakRegistry } from './registry.js';

const POOL_BYTES = 256 << 20;
/** Below this, aligning costs more than it gains. */
const MIN_ALIGNED_BYTES = 1024;

export interface HostMemory {
  bytes: Uint8Array;
  /** What a run hands the addon: `bytes`, or an ArrayBuffer that they fill, which Node-API reads in half the time. */
  operand: Uint8Array | ArrayBuffer;
  /** How much of `bytes` the tensor has. */
  byteLength: number;
  /** The fence of the last queued run that uses it. */
  lastUse: number;
  /** Whether it is the application's. Any queued run may then be using the same bytes, through another `wrap`. */
  readonly isBorrowed?: boolean;
}

export class HostAllocator {
  readonly pool = new BufferPool<HostMemory>(POOL_BYTES, (memory) => this.#release(memory));
  giveWay: GiveWay = () => false;
  readonly #addon: Addon;
  readonly #session: Session;
  readonly #queue: NativeQueue | undefined;
  /** Every buffer but the smallest, so that closing can free those of tensors that are still held. */
  readonly #allocated: WeakRegistry<HostMemory>;

  constructor(addon: Addon, session: Session, queue: NativeQueue | undefined) {
    this.#addon = addon;
    this.#session = session;
    this.#queue = queue;
    this.#allocated = new WeakRegistry(session);
  }

  allocate(byteLength: number, zeroed: boolean): HostMemory {
    return this.#reuse(byteLength, zeroed) ?? this.#fresh(byteLength, (length) => this.unowned(length, zeroed));
  }

  allocateSpare(byteLength: number): HostMemory | undefined {
    const reused = this.#reuse(byteLength, false);
    if (reused || wouldRunShort(2 * byteLength)) return reused;
    this.#queue?.charge(byteLength);
    try {
      return this.#fresh(byteLength, (length) => newBytes(length, false));
    } catch {
      return undefined;
    }
  }

  free(memory: HostMemory): void {
    const size = memory.bytes.length;
    if (size === BufferPool.sizeClass(size)) this.pool.give(size, memory);
    else this.#release(memory);
  }

  /** Returns the pool, and about `byteLength` of caches, to the system. False if there was nothing to return. */
  makeRoom(byteLength: number): boolean {
    if (this.pool.bytes === 0 && !this.giveWay(byteLength)) return false;
    this.pool.trim();
    this.#queue?.finishRuns();
    return true;
  }

  /** Frees everything. No run may be queued. */
  close(): void {
    this.pool.trim();
    for (const memory of this.#allocated) this.#release(memory);
  }

  /** Whether no queued run uses the memory. */
  isIdle(memory: HostMemory): boolean {
    return this.#queue?.isIdle(memory) ?? true;
  }

  /** Memory that no tensor owns. Unless `zeroed`, its pages are not even touched. */
  unowned(byteLength: number, zeroed = false): Uint8Array {
    this.#queue?.charge(byteLength);
    while (wouldRunShort(byteLength) && this.makeRoom(byteLength));
    do {
      try {
        return newBytes(byteLength, zeroed);
      } catch {
        // The runtime has already collected its garbage.
      }
    } while (this.makeRoom(byteLength));
    return allocateHost('cpu', byteLength, () => newBytes(byteLength, zeroed));
  }

  #reuse(byteLength: number, zeroed: boolean): HostMemory | undefined {
    const size = BufferPool.sizeClass(byteLength);
    const pooled = this.pool.take(size);
    if (!pooled) return undefined;
    // What `access` once lent may have been detached since.
    if (pooled.bytes.length !== size || (zeroed && !this.isIdle(pooled))) return void this.#release(pooled);
    if (zeroed) pooled.bytes.fill(0, 0, byteLength);
    pooled.byteLength = byteLength;
    return pooled;
  }

  #fresh(byteLength: number, allocate: (length: number) => Uint8Array): HostMemory {
    const size = BufferPool.sizeClass(byteLength);
    if (size < MIN_ALIGNED_BYTES) {
      const operand = new ArrayBuffer(size);
      return { bytes: new Uint8Array(operand), operand, byteLength, lastUse: 0 };
    }
    const length = size > POOL_BYTES ? byteLength : size; // Rounding up serves only the pool.
    const whole = allocate(length + CACHE_LINE_BYTES);
    const bytes = new Uint8Array(whole.buffer, this.#addon.prepareMemory(whole), length);
    const memory = { bytes, operand: bytes, byteLength, lastUse: 0 };
    this.#allocated.add(memory);
    return memory;
  }

  #release(memory: HostMemory): void {
    if (!this.isIdle(memory)) return this.#queue?.afterQueued(() => this.#release(memory));
    this.#allocated.delete(memory);
    if (memory.bytes.length >= MIN_ALIGNED_BYTES) this.#session.discard(memory.bytes);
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
  return { bytes, operand: bytes, byteLength: bytes.length, lastUse: 0, isBorrowed: true };
}

/** The memory's bytes, unless the application has taken them away. */
export function bytesOf(memory: HostMemory): Uint8Array {
  if (memory.bytes.length >= memory.byteLength) return memory.bytes;
  throw invalidArgument('cpu', "the tensor's ArrayBuffer was detached or resized");
}
