// Computes during the call.
import { faultOf, moveBytes } from '../orders.js';
import type { WasmMemory } from '../runtime.js';
import { runAlone, type ThreadPool } from '../threads/thread-pool.js';
import type { Queue } from './queue.js';

export function immediateQueue(memory: WasmMemory, pool: ThreadPool | undefined): Queue {
  return {
    run(run, prepared) {
      try {
        if (pool) pool.lead(prepared, run);
        else runAlone(prepared, run);
      } catch (error) {
        throw faultOf(error);
      }
    },
    transfer: (order) => void moveBytes(memory.buffer, order),
    finish: async (read) => read && moveBytes(memory.buffer, read),
    finishSync: () => undefined,
  };
}
