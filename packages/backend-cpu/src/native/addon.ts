// The addon's interface. native/binding.cpp is the other side.
import { addonPath, requireAddon } from '@warpweft/addons';
import { WarpweftError, type ErrorCode } from '@warpweft/dtype';

import type { Isa, Machine } from '../engine.js';

/** What `Session.description` holds, as JSON. */
export type EngineDescription = Pick<Machine, 'level1Bytes' | 'level2Bytes' | 'kernels'>;

/** How many compiled jobs a session holds at once. */
export const SLOTS = 1024;

/** Most jobs take no more operands and scalars than these, and have a faster call. */
export const [USUAL_OPERANDS, USUAL_SCALARS] = [7, 2];

export interface Session {
  readonly description: string;
  /** Decodes a job into a slot, and gives its workspace in bytes. */
  readonly load: (slot: number, words: Float64Array) => number;
  /**
   * Takes bytes and a byte offset for each operand up to the job's last, but at least USUAL_OPERANDS, and then the
   * scalars. With a queue, it only submits.
   */
  readonly run: (slot: number, ...values: (Uint8Array | ArrayBuffer | number | undefined)[]) => void;
  readonly close: () => void;

  /** Frees the bytes' whole ArrayBuffer at once, and leaves it detached. No queued run may be using it. */
  readonly discard: (bytes: Uint8Array) => void;
  /** Refers to an object without keeping it alive, until the handle is dropped or the session closes. */
  readonly weakHandle: (target: object) => number;
  readonly deref: (handle: number) => object | undefined;
  readonly dropHandle: (handle: number) => void;

  // With a queue. Fence n is reached once the first n runs are done.
  readonly done: () => number;
  readonly wait: (fence: number) => void;
  /** Asks for `onReached` at this fence, and keeps the process alive until the next call. False if it is done already. */
  readonly watch: (fence: number) => boolean;
  /** The first fence since the last call that failed for want of memory, or 0. */
  readonly takeFailure: () => number;
}

export interface Addon {
  /** Those that run here, from the plainest to the best. */
  readonly isas: readonly Isa[];
  /** The number of physical performance cores on macOS and Windows, and 0 elsewhere. */
  readonly performanceCores?: number;
  /** `onReached` makes the session queue its runs. */
  open(isa: Isa, threads: number, onReached?: () => void): Session;
  /** Readies new memory, and gives the offset of its first cache line. */
  prepareMemory(bytes: Uint8Array): number;
}

export function loadAddon(): Addon {
  return requireAddon('cpu', addonPath('warpweft_cpu')) as Addon;
}

/** The addon's errors carry one of our codes. */
export function translateError(error: unknown): WarpweftError {
  const { code = 'KERNEL_FAULT', message } = error as Error & { code?: ErrorCode };
  return new WarpweftError(code, `cpu: ${message}`, { cause: error });
}
