// Fork and join, through shared memory alone, since a thread that computes never returns to its event loop.
//
// The leader describes a run in the control block, opens some slots, and starts on the tasks. A worker that claims a
// slot joins in. Once the tasks are all taken, the leader closes the slots that are left, and waits only for the workers
// that joined. So a worker that is asleep, or slow to wake, delays nobody.
import { WarpweftError } from '@warpweft/dtype';

import type { Prepared } from '../jobs/prepare.js';
import type { Frame, Stage } from '../jobs/setup.js';
import type { PreparedJobs, Run } from '../orders.js';
import { catchUp, type WasmMemory } from '../runtime.js';
import { waitWhile } from './waiting.js';

/** Words of the control block, each in a cache line of its own. */
const OPEN_SLOTS = 0;
const SLEEPERS = 16;
const NEXT_TASK = 32;
const FINISHED = 48;
const FAULTS = 49;
const LEADER_SLEEPS = 50;
const WORD_BYTES = 256;

/** The numbers of a run. Its operands follow, and then its scalars. */
const [ID, TEXT_LENGTH, STAGE, MEMORY_BYTES, SCRATCH, SHARED, OPERAND_COUNT, SCALAR_COUNT] = [0, 1, 2, 3, 4, 5, 6, 7];
const FIRST_OPERAND = 8;
const NUMBER_BYTES = 512;
/** Room for the longest table of taps. A job that is longer still runs on one thread. */
const TEXT_BYTES = 1 << 18;
export const CONTROL_BYTES = WORD_BYTES + NUMBER_BYTES + TEXT_BYTES;

export function runAlone({ stages }: Prepared, frame: Frame): void {
  for (const stage of stages) for (let task = 0; task < stage.tasks; task++) stage.run(task, frame);
}

export class ThreadPool {
  readonly #memory: WasmMemory;
  readonly #words: Int32Array;
  readonly #numbers: Float64Array;
  readonly #text: Uint8Array;

  constructor(control: SharedArrayBuffer, memory: WasmMemory) {
    this.#memory = memory;
    this.#words = new Int32Array(control, 0, WORD_BYTES / 4);
    this.#numbers = new Float64Array(control, WORD_BYTES, NUMBER_BYTES / 8);
    this.#text = new Uint8Array(control, WORD_BYTES + NUMBER_BYTES);
  }

  lead(prepared: Prepared, run: Run): void {
    if (prepared.threads === 1 || run.text.length > TEXT_BYTES) return runAlone(prepared, run);
    const numbers = this.#numbers;
    if (numbers[ID] !== run.id) this.#text.set(new TextEncoder().encode(run.text));
    numbers[ID] = run.id;
    numbers[TEXT_LENGTH] = run.text.length;
    numbers[MEMORY_BYTES] = this.#memory.buffer.byteLength;
    numbers[SCRATCH] = run.scratch;
    numbers[SHARED] = run.shared;
    numbers[OPERAND_COUNT] = run.operands.length;
    numbers[SCALAR_COUNT] = run.scalars.length;
    numbers.set(run.operands, FIRST_OPERAND);
    numbers.set(run.scalars, FIRST_OPERAND + run.operands.length);
    prepared.stages.forEach((stage, index) => {
      numbers[STAGE] = index;
      this.#share(stage, Math.min(prepared.threads, stage.tasks) - 1, run);
    });
  }

  /** Never returns: a worker ends by being terminated. */
  work(jobs: PreparedJobs): never {
    const words = this.#words;
    for (;;) {
      waitWhile(words, OPEN_SLOTS, 0, SLEEPERS);
      const slot = Atomics.load(words, OPEN_SLOTS);
      if (slot === 0 || Atomics.compareExchange(words, OPEN_SLOTS, slot, slot - 1) !== slot) continue;
      try {
        this.#join(jobs, slot);
      } catch {
        Atomics.add(words, FAULTS, 1);
      }
      Atomics.add(words, FINISHED, 1);
      if (Atomics.load(words, LEADER_SLEEPS) > 0) Atomics.notify(words, FINISHED);
    }
  }

  #share(stage: Stage, slots: number, frame: Frame): void {
    const words = this.#words;
    words[NEXT_TASK] = words[FINISHED] = words[FAULTS] = 0;
    Atomics.store(words, OPEN_SLOTS, slots);
    if (Atomics.load(words, SLEEPERS) > 0) Atomics.notify(words, OPEN_SLOTS, slots);
    try {
      this.#takeTasks(stage, frame);
    } finally {
      const joined = slots - Atomics.exchange(words, OPEN_SLOTS, 0);
      for (let finished; (finished = Atomics.load(words, FINISHED)) < joined;) {
        waitWhile(words, FINISHED, finished, LEADER_SLEEPS);
      }
    }
    if (words[FAULTS] > 0)
      throw new WarpweftError('KERNEL_FAULT', 'cpu: a WebAssembly kernel failed on another thread');
  }

  #join(jobs: PreparedJobs, slot: number): void {
    const numbers = this.#numbers;
    catchUp(this.#memory, numbers[MEMORY_BYTES]);
    const readText = (): string => new TextDecoder().decode(this.#text.slice(0, numbers[TEXT_LENGTH]));
    const { stages, scratchBytes } = jobs.get(numbers[ID], readText);
    const [operands, scalars]: number[][] = [[], []];
    for (let i = 0; i < numbers[OPERAND_COUNT]; i++) operands.push(numbers[FIRST_OPERAND + i]);
    for (let i = 0; i < numbers[SCALAR_COUNT]; i++) scalars.push(numbers[FIRST_OPERAND + operands.length + i]);
    const frame = { operands, scalars, scratch: numbers[SCRATCH] + slot * scratchBytes, shared: numbers[SHARED] };
    this.#takeTasks(stages[numbers[STAGE]], frame);
  }

  #takeTasks(stage: Stage, frame: Frame): void {
    for (let task; (task = Atomics.add(this.#words, NEXT_TASK, 1)) < stage.tasks;) stage.run(task, frame);
  }
}
