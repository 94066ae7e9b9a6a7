// Work for the engine's memory, in a form that any thread can be sent.
import { WarpweftError } from '@warpweft/dtype';
import { allocateHost } from '@warpweft/dtype/internal';

import type { Job } from '../jobs/jobs.js';
import { prepare, type Prepared } from './jobs/prepare.js';
import type { Frame } from './jobs/setup.js';
import type { Library } from './kernels/library.js';

/** One run of a job. Thread i has its scratch memory `i · scratchBytes` after that of the frame. */
export interface Run extends Frame {
  readonly kind: 'run';
  /** Stands for the job, on this device. */
  readonly id: number;
  /** From `textOf`. */
  readonly text: string;
}

export type Order =
  | Run
  | { readonly kind: 'zero' | 'read'; readonly address: number; readonly byteLength: number }
  | { readonly kind: 'write'; readonly address: number; readonly bytes: Uint8Array };

/** JSON, in which -0, NaN and the infinities are strings that start with #. */
export function textOf(job: Job): string {
  return JSON.stringify(job, (_, value: unknown) =>
    Object.is(value, -0) ? '#-0' : typeof value === 'number' && !Number.isFinite(value) ? `#${value}` : value,
  );
}

function jobOf(text: string): Job {
  return JSON.parse(text, (_, value: unknown) =>
    typeof value === 'string' && value[0] === '#' ? Number(value.slice(1)) : value,
  ) as Job;
}

/** Of all their text together, which a prepared job is in proportion to: about a thousand ordinary jobs. */
const MAX_KEPT_LENGTH = 1 << 20;

/** The jobs that one thread has prepared from their text. */
export class PreparedJobs {
  readonly #library: Library;
  readonly #kept = new Map<number, Prepared>();
  #keptLength = 0;

  constructor(library: Library) {
    this.#library = library;
  }

  get(id: number, readText: () => string): Prepared {
    let prepared = this.#kept.get(id);
    if (prepared) return prepared;
    const text = readText();
    if ((this.#keptLength += text.length) > MAX_KEPT_LENGTH) {
      this.#kept.clear();
      this.#keptLength = text.length;
    }
    this.#kept.set(id, (prepared = prepare(this.#library, jobOf(text))));
    return prepared;
  }
}

/** Carries out an order that only moves bytes, and gives those that it reads. */
export function moveBytes(buffer: ArrayBufferLike, order: Exclude<Order, Run>): Uint8Array | undefined {
  if (order.kind === 'write') return void new Uint8Array(buffer, order.address, order.bytes.length).set(order.bytes);
  const bytes = new Uint8Array(buffer, order.address, order.byteLength);
  return order.kind === 'zero' ? void bytes.fill(0) : copyOf(bytes);
}

/** In an ArrayBuffer of its own. */
export function copyOf(bytes: Uint8Array): Uint8Array {
  return allocateHost('cpu', bytes.length, () => new Uint8Array(bytes));
}

export function faultOf(error: unknown): WarpweftError {
  if (error instanceof WarpweftError) return error;
  return new WarpweftError('KERNEL_FAULT', `cpu: a WebAssembly kernel failed (${String(error)})`, { cause: error });
}
