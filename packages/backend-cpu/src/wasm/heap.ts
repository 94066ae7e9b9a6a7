// Hands out the WebAssembly memory, which can grow but never shrink. Freed neighbours join, so any size can reuse them.
import { WarpweftError } from '@warpweft/dtype';
import { roundUp } from '@warpweft/tensor/internal';

import { CACHE_LINE_BYTES, type GiveWay } from '../engine.js';
import { MAX_PAGES, PAGE_BYTES } from './emit/binary.js';
import type { WasmMemory } from './runtime.js';

/** Never handed out, at either end: the first holds zeros, and the last takes the loads that run past an lhs. */
const MARGIN_BYTES = CACHE_LINE_BYTES;
/** Growing is slow, so the memory grows by at least this share. Pages cost nothing until they are written. */
const GROWTH = 1 / 2;
/** For what is allocated while the memory cannot grow. */
const PINNED_ROOM_BYTES = 32 << 20;
const BINS_PER_OCTAVE = 4;
const MAX_BYTES = MAX_PAGES * PAGE_BYTES;

export interface Extent {
  readonly address: number;
  /** Whether it has never been used, and so holds zeros. */
  readonly isUntouched: boolean;
}

interface Piece extends Extent {
  address: number;
  isUntouched: boolean;
  bytes: number;
  isFree: boolean;
  before: Piece | undefined;
  after: Piece | undefined;
}

function extentBytes(byteLength: number): number {
  return roundUp(Math.max(byteLength, 1), CACHE_LINE_BYTES);
}

function binOf(bytes: number): number {
  return Math.floor(Math.log2(bytes / CACHE_LINE_BYTES) * BINS_PER_OCTAVE);
}

export class Heap {
  usedBytes = 0;
  giveWay: GiveWay = () => false;
  readonly #memory: WasmMemory;
  /** The free pieces but the last. */
  readonly #bins = Array.from({ length: binOf(MAX_BYTES) + 1 }, () => new Set<Piece>());
  #highestBin = -1;
  #isPinned = false;
  /** Always free, and always at the end. It may be empty. */
  readonly #last: Piece;
  #touchedEnd = MARGIN_BYTES;

  constructor(memory: WasmMemory) {
    const bytes = memory.buffer.byteLength - 2 * MARGIN_BYTES;
    this.#memory = memory;
    this.#last = { address: MARGIN_BYTES, bytes, isUntouched: true, isFree: true, before: undefined, after: undefined };
  }

  /** What has been used and is free again. */
  get reusableBytes(): number {
    return this.#touchedEnd - MARGIN_BYTES - this.usedBytes;
  }

  /** It is pinned while the application holds a view that growing would detach. Pinning may grow it first. */
  pin(isPinned: boolean): void {
    if (isPinned) this.#lastWith(PINNED_ROOM_BYTES);
    this.#isPinned = isPinned;
  }

  allocate(byteLength: number): Extent {
    const bytes = extentBytes(byteLength);
    do {
      const extent = this.#tryAllocate(bytes);
      if (extent) return extent;
    } while (bytes < MAX_BYTES && this.giveWay(bytes));
    throw this.#outOfMemory(bytes);
  }

  /** Allocates only if nothing has to be evicted, and if as much memory again stays free. */
  allocateSpare(byteLength: number): Extent | undefined {
    const bytes = extentBytes(byteLength);
    return this.usedBytes + 2 * bytes < MAX_BYTES ? this.#tryAllocate(bytes) : undefined;
  }

  #tryAllocate(bytes: number): Extent | undefined {
    const source = this.#takeFit(bytes) ?? this.#lastWith(bytes);
    if (!source) return undefined;
    const { address, before } = source;
    const piece: Piece = {
      address,
      bytes,
      isUntouched: address >= this.#touchedEnd,
      isFree: false,
      before,
      after: source,
    };
    if (before) before.after = piece;
    source.before = piece;
    source.address += bytes;
    source.bytes -= bytes;
    if (source !== this.#last && source.bytes === 0) unlink(source);
    else this.#shelve(source);
    this.#touchedEnd = Math.max(this.#touchedEnd, address + bytes);
    this.usedBytes += bytes;
    return piece;
  }

  free(extent: Extent): void {
    let piece = extent as Piece;
    this.usedBytes -= piece.bytes;
    piece.isFree = true;
    if (piece.before?.isFree) this.#absorb(this.#unshelve(piece.before), piece);
    if (piece.after?.isFree) piece = this.#absorb(piece, this.#unshelve(piece.after));
    this.#shelve(piece);
  }

  #absorb(earlier: Piece, later: Piece): Piece {
    later.address = earlier.address;
    later.bytes += earlier.bytes;
    unlink(earlier);
    return later;
  }

  #shelve(piece: Piece): void {
    if (piece === this.#last) return;
    this.#bins[binOf(piece.bytes)].add(piece);
    this.#highestBin = Math.max(this.#highestBin, binOf(piece.bytes));
  }

  #unshelve(piece: Piece): Piece {
    if (piece !== this.#last) this.#bins[binOf(piece.bytes)].delete(piece);
    return piece;
  }

  #takeFit(bytes: number): Piece | undefined {
    while (this.#highestBin >= 0 && this.#bins[this.#highestBin].size === 0) this.#highestBin--;
    for (let bin = binOf(bytes); bin <= this.#highestBin; bin++) {
      if (this.#bins[bin].size === 0) continue;
      for (const piece of this.#bins[bin]) if (piece.bytes >= bytes) return this.#unshelve(piece);
    }
    return undefined;
  }

  #lastWith(bytes: number): Piece | undefined {
    if (this.#last.bytes >= bytes) return this.#last;
    const pages = this.#memory.buffer.byteLength / PAGE_BYTES;
    const needed = Math.ceil((bytes - this.#last.bytes) / PAGE_BYTES);
    const ample = Math.min(Math.max(needed, Math.ceil(pages * GROWTH)), MAX_PAGES - pages);
    const mayGrow = pages + needed <= MAX_PAGES && !this.#isPinned;
    return mayGrow && (this.#grow(ample) || this.#grow(needed)) ? this.#last : undefined;
  }

  #outOfMemory(bytes: number): WarpweftError {
    const cause =
      this.#last.address + bytes + MARGIN_BYTES > MAX_BYTES
        ? 'its memory ends at 4 GiB'
        : this.#isPinned
          ? 'this runtime cannot grow it during access()'
          : 'the runtime will not grow its memory';
    return new WarpweftError(
      'OUT_OF_MEMORY',
      `cpu: the WebAssembly engine could not allocate ${bytes} bytes beside the ${this.usedBytes} in use, because ${cause}. ` +
        'Free tensors with dispose() or scope(): the garbage collector frees them only between turns of the event loop',
    );
  }

  #grow(pages: number): boolean {
    try {
      this.#memory.grow(pages);
    } catch {
      return false;
    }
    this.#last.bytes += pages * PAGE_BYTES;
    return true;
  }
}

function unlink({ before, after }: Piece): void {
  if (before) before.after = after;
  if (after) after.before = before;
}
