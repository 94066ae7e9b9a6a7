// Sends each order to the worker that leads the thread pool.
import { WarpweftError } from '@warpweft/dtype';

import { Fifo } from '../../fifo.js';
import type { Throttle } from '../../throttle.js';
import type { Thread } from '../hosts/host.js';
import { copyOf, moveBytes, type Order, type Run } from '../orders.js';
import type { WasmMemory } from '../runtime.js';
import { DONE, HAS_FAILED, SLEEPERS, type Reply } from '../threads/protocol.js';
import { waitWhile } from '../threads/waiting.js';
import type { Queue, Transfer } from './queue.js';

/** The worker copies more than this even when it is idle, to keep the event loop free. */
const MAX_INLINE_BYTES = 1 << 20;

export class RemoteQueue implements Queue {
  readonly #memory: WasmMemory;
  readonly #thread: Thread;
  readonly #progress: Int32Array;
  readonly #waiters = new Fifo<(reply: Reply) => void>();
  readonly #throttle: Throttle;
  #sent = 0;
  #lost: WarpweftError | undefined;

  constructor(memory: WasmMemory, { thread, progress }: { thread: Thread; progress: Int32Array }, throttle: Throttle) {
    this.#memory = memory;
    this.#throttle = throttle;
    this.#thread = thread;
    this.#progress = progress;
    thread.listen(
      (reply) => this.#answer(reply),
      (cause) => {
        this.#lost = new WarpweftError('DEVICE_LOST', `cpu: the device's worker stopped (${cause.message})`, { cause });
        while (this.#waiters.first) this.#answer({ failure: this.#lost });
      },
    );
  }

  run(run: Run): void {
    this.#send(run, false);
  }

  transfer(order: Transfer): void {
    if (this.#isInline(order)) moveBytes(this.#memory.buffer, order);
    else this.#send(order.kind === 'write' ? { ...order, bytes: copyOf(order.bytes) } : order, false);
  }

  async finish(read?: Transfer): Promise<Uint8Array | undefined> {
    if (this.#isInline(read) && !this.#waiters.first) {
      this.finishSync();
      return read && moveBytes(this.#memory.buffer, read);
    }
    this.#send(read, true);
    this.#thread.keepAlive(true);
    const { bytes, failure } = await new Promise<Reply>((resolve) => this.#waiters.push(resolve));
    if (failure) throw new WarpweftError(failure.code, failure.message);
    return bytes;
  }

  finishSync(): void {
    if (this.#lost) throw this.#lost;
    this.#waitUntilBehindBy(0);
    if (Atomics.exchange(this.#progress, HAS_FAILED, 0) === 0) return;
    throw new WarpweftError('KERNEL_FAULT', 'cpu: a queued operation failed');
  }

  #waitUntilBehindBy(backlog: number): void {
    for (let done; ((this.#sent - (done = Atomics.load(this.#progress, DONE))) | 0) > backlog;) {
      waitWhile(this.#progress, DONE, done, SLEEPERS);
    }
  }

  /** A write is a copy either way. */
  #isInline(order: Transfer | undefined): boolean {
    const isShort = !order || order.kind === 'write' || order.byteLength <= MAX_INLINE_BYTES;
    return isShort && Atomics.load(this.#progress, DONE) === this.#sent;
  }

  #send(order: Order | undefined, wantsReply: boolean): void {
    if (this.#lost) throw this.#lost;
    const transfer = order?.kind === 'write' ? [order.bytes.buffer as ArrayBuffer] : undefined;
    const allowed = this.#throttle.count(1, transfer?.[0].byteLength ?? 0);
    this.#thread.post({ order, memoryBytes: this.#memory.buffer.byteLength, wantsReply }, transfer);
    this.#sent = (this.#sent + 1) | 0;
    this.#waitUntilBehindBy(allowed);
  }

  #answer(reply: Reply): void {
    this.#waiters.first?.(reply);
    this.#waiters.dropFirst();
    if (!this.#waiters.first) this.#thread.keepAlive(false);
  }
}
