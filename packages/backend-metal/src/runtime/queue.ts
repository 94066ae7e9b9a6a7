// Gathers commands into command buffers, and follows those to their end.
import { Batch, SHARE_PER_SUBMIT } from '@warpweft/gpu';

import type { MetalSession } from '../driver.js';

/** Enough to spread the cost of a commit, and few enough that the GPU starts while a long run of calls goes on. */
const MAX_COMMANDS = 32;

export class Queue {
  /** The one that the next command will be part of. */
  batch = new Batch();
  readonly #session: MetalSession;
  #commands = 0;
  #share = 0;
  /** Oldest first. */
  readonly #committed: { readonly batch: Batch; readonly commandBuffer: number }[] = [];
  #unreported: Error | undefined;
  /** Waits take turns, since each holds one of the few threads that Node also reads files with. */
  #lastWait: Promise<unknown> = Promise.resolve();

  constructor(session: MetalSession) {
    this.#session = session;
  }

  /** Counts a command that was just encoded, and gives its batch. It is committed before this task ends. */
  added(share = 0): Batch {
    const { batch } = this;
    if (++this.#commands === 1) queueMicrotask(() => this.#commit());
    this.#share += share;
    if (this.#commands === MAX_COMMANDS || this.#share >= SHARE_PER_SUBMIT) this.#commit();
    return batch;
  }

  hasEnded(batch: Batch | undefined): boolean {
    if (batch?.hasEnded === false) this.#retireEnded();
    return batch?.hasEnded ?? true;
  }

  get isIdle(): boolean {
    this.#retireEnded();
    return this.#commands === 0 && this.#committed.length === 0;
  }

  /** Blocks until every command so far has ended. */
  drainSync(): void {
    this.#commit();
    for (const { commandBuffer } of this.#committed) this.#session.wait(commandBuffer);
    this.#retireEnded();
  }

  /** Resolves once every command so far has ended. */
  drain(): Promise<void> {
    this.#commit();
    const last = this.#committed.at(-1)?.batch;
    const wait = this.#lastWait.then(async () => {
      while (!this.hasEnded(last)) await this.#session.waitAsync(this.#committed[0].commandBuffer);
    });
    this.#lastWait = wait.catch(() => undefined);
    return wait;
  }

  /** Throws the first failure since the last call. */
  reportFailure(): void {
    const failure = this.#unreported;
    this.#unreported = undefined;
    if (failure) throw failure;
  }

  #commit(): void {
    if (this.#commands === 0) return;
    this.#committed.push({ batch: this.batch, commandBuffer: this.#session.commit() });
    this.batch = new Batch();
    this.#commands = this.#share = 0;
    this.#retireEnded();
  }

  #retireEnded(): void {
    while (this.#committed.length > 0 && this.#session.hasEnded(this.#committed[0].commandBuffer)) {
      const [{ batch, commandBuffer }] = this.#committed.splice(0, 1);
      try {
        this.#session.retire(commandBuffer);
        batch.end();
      } catch (error) {
        batch.end(error as Error);
        this.#unreported ??= batch.failure;
      }
    }
  }
}
