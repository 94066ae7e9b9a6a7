// Starting a device's workers, and ending them.
import { host } from '#host';

import type { Thread } from '../hosts/host.js';
import type { WasmMemory } from '../runtime.js';
import { CONTROL_BYTES } from './thread-pool.js';
import type { Setup } from './protocol.js';
import { workerSource } from './source.js';

export interface Workers {
  readonly control: SharedArrayBuffer;
  /** Of a background device. */
  readonly leader?: { readonly thread: Thread; readonly progress: Int32Array };
  readonly threads: readonly Thread[];
}

function setUp(thread: Thread, setup: Setup): Promise<void> {
  return new Promise((resolve, reject) => {
    thread.listen(() => resolve(), reject);
    thread.post(setup);
  });
}

export function terminateAll(workers: readonly Thread[]): void {
  for (const thread of workers) thread.terminate();
}

/** Gives `threads` in all, of which the calling thread is one unless `background`. Rejects if any does not start. */
export async function startWorkers(memory: WasmMemory, threads: number, background: boolean): Promise<Workers> {
  const control = new SharedArrayBuffer(CONTROL_BYTES);
  const progress = background ? new Int32Array(new SharedArrayBuffer(16)) : undefined;
  const workers: Thread[] = [];
  try {
    while (workers.length < threads - (background ? 0 : 1)) workers.push(host.spawn(workerSource));
    await Promise.all(workers.map((thread, i) => setUp(thread, { memory, control, ...(i === 0 && { progress }) })));
  } catch (error) {
    terminateAll(workers);
    throw error;
  }
  for (const thread of workers) thread.keepAlive(false);
  return { control, threads: workers, leader: progress && { thread: workers[0], progress } };
}
