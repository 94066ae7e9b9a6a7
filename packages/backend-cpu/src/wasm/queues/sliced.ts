// Works in the background with no worker: on the calling thread, a few milliseconds per turn of the event loop.
import { host } from '#host';
import type { WarpweftError } from '@warpweft/dtype';

import { Fifo } from '../../fifo.js';
import type { Job } from '../../jobs/jobs.js';
import { countOf } from '../../jobs/matrix.js';
import { roundDown } from '../../plan/grid.js';
import type { Throttle } from '../../throttle.js';
import type { Prepared } from '../jobs/prepare.js';
import { copyOf, faultOf, moveBytes, type Run } from '../orders.js';
import type { WasmMemory } from '../runtime.js';
import type { Queue, Transfer } from './queue.js';

/** Half of a frame. */
const SLICE_MILLISECONDS = 8;
/** Multiply-adds that take about 2 ms, and about as many as moving an element costs. */
const TERMS_PER_TASK = 1 << 25;
const TERMS_PER_MOVE = 16;

function termsPerElement(job: Job): number {
  if (job.kind === 'pool') return job.axes.reduce((taps, { kernel }) => taps * kernel, TERMS_PER_MOVE);
  if (job.kind === 'topK') return countOf(job.x.columns) * TERMS_PER_MOVE;
  if (job.kind === 'attention')
    return (
      (countOf(job.sums.cache.matrix.rows) / job.grid.columns) * (countOf(job.q.columns) + countOf(job.out.columns))
    );
  return 'depth' in job ? job.depth : job.kind === 'winograd' ? 36 * job.variant.channels : TERMS_PER_MOVE;
}

/** The same job, with the same results, in tasks that are short enough to stop between. */
export function withBriefTasks(job: Job): Job {
  if (!('grid' in job)) return job;
  const grid = { ...job.grid };
  const elements = TERMS_PER_TASK / Math.max(termsPerElement(job), TERMS_PER_MOVE);
  if (job.kind === 'attention') grid.blockRows = Math.min(grid.blockRows, roundDown(elements, job.mc));
  if (job.kind === 'gemm')
    grid.blockRows = Math.min(grid.blockRows, roundDown(elements / grid.blockColumns, 4 * job.mc));
  if (job.kind === 'quantizedGemm')
    grid.blockRows = Math.min(grid.blockRows, roundDown(elements / grid.blockColumns, job.kernel.mr));
  if (job.kind === 'winograd') {
    grid.blockColumns = Math.min(grid.blockColumns, roundDown(elements / grid.blockRows, job.variant.chunk));
  }
  grid.blockBatch = Math.min(grid.blockBatch, roundDown(elements / (grid.blockRows * grid.blockColumns), 1));
  return { ...job, grid };
}

/** Does a little work, and says whether there is more. */
type Step = () => boolean;

export class SlicedQueue implements Queue {
  readonly #memory: WasmMemory;
  readonly #steps = new Fifo<Step>();
  readonly #throttle: Throttle;
  #backlog = 0;
  #isScheduled = false;
  #failure: WarpweftError | undefined;

  constructor(memory: WasmMemory, throttle: Throttle) {
    this.#memory = memory;
    this.#throttle = throttle;
  }

  run(run: Run, { stages }: Prepared): void {
    for (const stage of stages) {
      let task = 0;
      this.#add(() => {
        stage.run(task++, run);
        return task < stage.tasks;
      });
    }
  }

  transfer(order: Transfer): void {
    if (this.#backlog === 0) return void moveBytes(this.#memory.buffer, order);
    const kept = order.kind === 'write' ? { ...order, bytes: copyOf(order.bytes) } : order;
    const move: Step = () => {
      moveBytes(this.#memory.buffer, kept);
      return false;
    };
    this.#add(move, kept.kind === 'write' ? kept.bytes.length : 0);
  }

  finish(read?: Transfer): Promise<Uint8Array | undefined> {
    return new Promise((resolve, reject) => {
      const settle: Step = () => {
        try {
          this.#reportFailure();
          resolve(read && moveBytes(this.#memory.buffer, read));
        } catch (error) {
          reject(faultOf(error));
        }
        return false;
      };
      if (this.#backlog === 0) settle();
      else this.#add(settle);
    });
  }

  finishSync(): void {
    this.#workUntil(Infinity);
    this.#reportFailure();
  }

  #add(step: Step, byteLength = 0): void {
    this.#steps.push(step);
    this.#backlog++;
    const allowed = this.#throttle.count(1, byteLength);
    while (this.#backlog > allowed) this.#workUntil(0);
    this.#schedule();
  }

  #schedule(): void {
    if (this.#isScheduled || this.#backlog === 0) return;
    this.#isScheduled = true;
    host.defer(() => {
      this.#isScheduled = false;
      this.#workUntil(performance.now() + SLICE_MILLISECONDS);
      this.#schedule();
    });
  }

  #workUntil(deadline: number): void {
    for (let step; (step = this.#steps.first);) {
      try {
        while (step()) if (performance.now() >= deadline) return;
      } catch (error) {
        this.#failure ??= faultOf(error);
      }
      this.#steps.dropFirst();
      this.#backlog--;
      if (performance.now() >= deadline) return;
    }
  }

  #reportFailure(): void {
    const failure = this.#failure;
    this.#failure = undefined;
    if (failure) throw failure;
  }
}
