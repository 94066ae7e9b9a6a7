// All work on the GPU happens in child processes: a kernel's fault ends its process's use of the GPU, and a hang cannot
// be interrupted from inside.
import { fork, type ChildProcess } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';

import { messageOf } from '../message.js';

export type Answer<Reply> =
  | { readonly status: 'done'; readonly reply: Reply }
  | { readonly status: 'failed' | 'skipped'; readonly reason: string }
  | { readonly status: 'out of time' };

/** The machine lacks what a request needs. That is no fault. */
export class Skipped extends Error {}

export class Child<Request extends object, Reply> {
  readonly #directory = mkdtempSync(join(tmpdir(), 'warpweft-gpu-'));
  readonly #process: ChildProcess;
  readonly #ended: Promise<Answer<Reply>>;
  readonly #closed: Promise<unknown>;
  #hasEnded = false;

  /** Ends it, with the peers that it started, and removes their files. */
  readonly #stop = (): void => {
    process.off('exit', this.#stop);
    if (!this.#hasEnded) this.#killGroup();
    rmSync(this.#directory, { recursive: true, force: true, maxRetries: 3 });
  };

  /** `script` calls `serve`. What it prints goes to `onOutput`. */
  constructor(script: URL, onOutput: (text: string) => void = () => undefined) {
    // Kernels compile on Node's thread pool.
    const env = { ...process.env, TMPDIR: this.#directory, UV_THREADPOOL_SIZE: '16' };
    this.#process = fork(script, { env, detached: true, stdio: ['ignore', 'pipe', 'inherit', 'ipc'] });
    this.#process.stdout?.setEncoding('utf8').on('data', onOutput);
    this.#closed = new Promise((resolve) => this.#process.on('close', resolve));
    this.#ended = new Promise((resolve) => {
      this.#process.on('error', (error) => resolve({ status: 'failed', reason: error.message }));
      this.#process.on('exit', (status, signal) => {
        this.#killGroup();
        this.#hasEnded = true;
        resolve({ status: 'failed', reason: `its process ended with ${signal ?? `status ${status}`}` });
      });
    });
    process.on('exit', this.#stop);
  }

  /** `deadline` is on the clock of `performance.now()`. */
  async ask(request: Request, deadline: number): Promise<Answer<Reply>> {
    let timer: NodeJS.Timeout | undefined;
    const answered = new Promise<Answer<Reply>>((resolve) => {
      timer = setTimeout(() => resolve({ status: 'out of time' }), Math.max(deadline - performance.now(), 0));
      this.#process.once('message', resolve).send(request);
    });
    return Promise.race([answered, this.#ended]).finally(() => clearTimeout(timer));
  }

  /** Stops it, and waits a moment for the last of its output. A process that is stuck in the driver can outlive SIGKILL. */
  async finish(): Promise<void> {
    this.#stop();
    await Promise.race([this.#closed, delay(1000, undefined, { ref: false })]);
    this.#process.stdout?.destroy();
    this.#process.channel?.unref();
    this.#process.unref();
  }

  #killGroup(): void {
    try {
      if (this.#process.pid !== undefined) process.kill(-this.#process.pid, 'SIGKILL');
    } catch {
      // None of the group is left.
    }
  }
}

/** The child's side. */
export function serve<Request, Reply>(handle: (request: Request) => Promise<Reply>): void {
  const send = (answer: Answer<Reply>): void => void process.stdout.write('', () => process.send?.(answer));
  process.on('disconnect', () => process.exit(1));
  process.on('message', (request: Request) => {
    handle(request).then(
      (reply) => send({ status: 'done', reply }),
      (error: unknown) => send({ status: error instanceof Skipped ? 'skipped' : 'failed', reason: messageOf(error) }),
    );
  });
}
