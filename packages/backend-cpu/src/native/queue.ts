// JavaScript's side of a background session's queue: who waits for which run, and what must stay alive until then.
import { WarpweftError } from '@warpweft/dtype';

import type { Session } from './addon.js';
import { Fifo } from '../fifo.js';
import { Throttle } from '../throttle.js';
import { machineBytes } from './machine.js';
import type { HostMemory } from './memory.js';

/** How much new memory the queued work of one window may come to hold. */
export function bytesPerWindow(): number {
  return Math.floor(machineBytes() / 16);
}

interface Run {
  readonly fence: number;
  /** Kept alive until the run is done. */
  readonly used: readonly unknown[];
}

interface Waiter {
  readonly fence: number;
  readonly resolve: () => void;
}

/** A queue with work in flight is rooted here, so that dropping its device cannot free the memory under that work. */
const busy = new Set<NativeQueue>();

/** The addon holds its callback strongly. Going through `busy` leaves an idle device free to be collected. */
export function onReached(): void {
  for (const queue of busy) queue.advance();
}

export class NativeQueue {
  /** Called before a failure is reported. */
  onFailure: (() => void) | undefined;
  #issued = 0;
  #failed = 0;
  readonly #throttle = new Throttle(bytesPerWindow());
  readonly #exposed = new Set<HostMemory>();
  readonly #session: Session;
  readonly #inFlight = new Fifo<Run>();
  readonly #waiters = new Fifo<Waiter>();

  constructor(session: Session) {
    this.#session = session;
  }

  isIdle(memory: HostMemory): boolean {
    return (memory.isBorrowed ? this.#issued : memory.lastUse) <= this.#session.done();
  }

  /** Records a run that was just submitted. */
  issue(used: readonly (HostMemory | undefined)[]): void {
    this.#inFlight.push({ fence: ++this.#issued, used });
    for (const memory of used) if (memory) memory.lastUse = this.#issued;
    busy.add(this);
    this.advance();
    this.#block(this.#issued - this.#throttle.count(1, 0));
  }

  /** Counts memory that queued work may come to hold, and blocks if the queue is too far behind. */
  charge(byteLength: number): void {
    this.#block(this.#issued - this.#throttle.count(0, byteLength));
  }

  /** Calls back once all that is queued so far is done. */
  afterQueued(resolve: () => void): void {
    this.#waiters.push({ fence: this.#issued, resolve });
    this.advance();
  }

  beginAccess(memory: HostMemory): void {
    this.drainSync();
    this.#throttle.accessDepth++;
    if (!memory.isBorrowed) this.#exposed.add(memory);
  }

  /** The application could transfer a lent ArrayBuffer, and free it under a queued run. So it moves to a new one. */
  endAccess(): void {
    if (--this.#throttle.accessDepth > 0) return;
    for (const memory of this.#exposed) memory.operand = memory.bytes = takeBack(memory.bytes);
    this.#exposed.clear();
  }

  /** Lets go of what is done, and asks to be called again when the next waiter's work, or all work, is. */
  advance(): void {
    do {
      const done = this.#session.done();
      while (this.#inFlight.first && this.#inFlight.first.fence <= done) this.#inFlight.dropFirst();
      for (let waiter; (waiter = this.#waiters.first) && waiter.fence <= done;) {
        this.#waiters.dropFirst();
        waiter.resolve();
      }
    } while (!this.#session.watch(this.#waiters.first?.fence ?? this.#issued) && this.#inFlight.first);
    if (!this.#inFlight.first) busy.delete(this);
  }

  async drain(): Promise<void> {
    const fence = this.#issued;
    await new Promise<void>((resolve) => this.afterQueued(resolve));
    this.#reportFailure(fence);
  }

  /** Blocks until all is done, and leaves any failure for the next drain to report. */
  finishRuns(): void {
    this.#block(this.#issued);
    this.advance();
  }

  drainSync(): void {
    this.finishRuns();
    this.#reportFailure(this.#issued);
  }

  #block(fence: number): void {
    // One run at a time, since a worker can be terminated only as it enters a JavaScript function.
    while (fence > 0 && this.#session.done() < fence) {
      this.#session.wait(Math.min(this.#session.done() + 1, fence));
      this.advance();
    }
  }

  #reportFailure(upTo: number): void {
    this.#failed ||= this.#session.takeFailure();
    if (this.#failed === 0 || this.#failed > upTo) return;
    this.#failed = 0;
    this.onFailure?.();
    throw new WarpweftError(
      'OUT_OF_MEMORY',
      'cpu: a queued operation could not allocate its scratch memory; maxWorkspaceBytes caps it',
    );
  }
}

/** The same bytes, not copied. Every other view of them is left empty. */
function takeBack(bytes: Uint8Array): Uint8Array {
  const { buffer, byteOffset, length } = bytes as Uint8Array<ArrayBuffer>;
  return length === 0 ? bytes : new Uint8Array(structuredClone(buffer, { transfer: [buffer] }), byteOffset, length);
}
