// The messages between a device and its workers.
import type { ErrorCode } from '@warpweft/dtype';

import type { Order } from '../orders.js';
import type { WasmMemory } from '../runtime.js';

/** The first message. With `progress`, the worker leads the thread pool of a background device, and otherwise it is a member. */
export interface Setup {
  readonly memory: WasmMemory;
  readonly control: SharedArrayBuffer;
  readonly progress?: Int32Array;
}

/** Words of `progress`: how many requests are done, how many threads sleep on that, and whether an order has failed. */
export const [DONE, SLEEPERS, HAS_FAILED] = [0, 1, 2];

export interface Request {
  readonly order?: Order;
  /** The size of the memory, as the device knows it. */
  readonly memoryBytes: number;
  readonly wantsReply: boolean;
}

/** The first reply says that the worker is ready. */
export interface Reply {
  readonly bytes?: Uint8Array;
  readonly failure?: { readonly code: ErrorCode; readonly message: string };
}

/** What a Node MessagePort, a Worker and a worker's global scope have in common. */
export interface Port<In, Out> {
  onmessage: ((event: { data: In }) => void) | null;
  postMessage(message: Out, transfer?: ArrayBufferLike[]): void;
}
