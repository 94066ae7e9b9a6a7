// How the benchmark talks to a peer's process: one line of JSON to its standard input, and one line back.
// Tensors go through files, as raw row-major elements. python/worker.py is the other implementation.
import { createInterface } from 'node:readline';

import { messageOf } from '../../message.js';
import type { Shape } from '../../workloads/geometry.js';
import type { Operand } from '../../workloads/operands.js';
import type { Workload } from '../../workloads/workload.js';

export type OperandFiles = Readonly<Record<string, Pick<Operand, 'dtype' | 'shape'> & { readonly path: string }>>;

/** A request is `{ method, ...parameters }`. */
export interface Worker {
  describe(parameters: object): string;
  /** Gives the names of its ways. */
  load(parameters: { workload: Workload; files: OperandFiles; outShape: Shape }): Promise<string[]>;
  /** Sets a way up, runs it once, and writes the result to `path`. */
  result(parameters: { way: string; path: string }): Promise<void>;
  time(parameters: { way: string; calls: number; batches: number }): Promise<number[]>;
  unload(parameters: object): Promise<void>;
}

export interface Reply {
  readonly value?: unknown;
  readonly error?: string;
}

/** Sets a reply apart from whatever else a library prints. */
export const REPLY_PREFIX = 'reply ';

/** Answers requests until standard input ends. */
export async function serve(worker: Worker): Promise<void> {
  for await (const line of createInterface({ input: process.stdin })) {
    const { method, ...parameters } = JSON.parse(line) as { method: keyof Worker };
    let reply: Reply;
    try {
      reply = { value: await worker[method](parameters as never) };
    } catch (error) {
      reply = { error: messageOf(error) };
    }
    process.stdout.write(`\n${REPLY_PREFIX}${JSON.stringify(reply)}\n`);
  }
}
