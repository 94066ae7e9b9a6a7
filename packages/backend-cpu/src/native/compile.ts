// Compiled jobs. The session holds a fixed number of them, and one that has lost its slot is loaded again when it runs.
import type { Bindings, CompiledJob } from '../engine.js';
import type { Job } from '../jobs/jobs.js';
import { SLOTS, translateError, USUAL_OPERANDS, USUAL_SCALARS, type Session } from './addon.js';
import { encodeJob } from './encode.js';
import type { HostAllocator, HostMemory } from './memory.js';
import type { NativeQueue } from './queue.js';

const ABSENT = { buffer: { operand: undefined }, offset: 0 };

function submit(
  run: Session['run'],
  slot: number,
  operands: Bindings<HostMemory>,
  widths: readonly number[],
  scalars: readonly number[],
): void {
  if (widths.length > USUAL_OPERANDS || scalars.length > USUAL_SCALARS) {
    const values = widths.flatMap((width, i) => [operands[i]?.buffer.operand, (operands[i]?.offset ?? 0) * width]);
    return run(slot, ...values, ...scalars);
  }
  // Spreading a list would add half to the time of a small product.
  const {
    0: a = ABSENT,
    1: b = ABSENT,
    2: c = ABSENT,
    3: d = ABSENT,
    4: e = ABSENT,
    5: f = ABSENT,
    6: g = ABSENT,
  } = operands;
  // prettier-ignore
  run(slot, a.buffer.operand, a.offset * widths[0], b.buffer.operand, b.offset * widths[1],
    c.buffer.operand, c.offset * widths[2], d.buffer.operand, d.offset * widths[3],
    e.buffer.operand, e.offset * widths[4], f.buffer.operand, f.offset * widths[5],
    g.buffer.operand, g.offset * widths[6], scalars[0], scalars[1]);
}

export function createCompiler(
  session: Session,
  queue: NativeQueue | undefined,
  allocator: HostAllocator,
): (job: Job) => CompiledJob<HostMemory> {
  const { load, run } = session;
  const loaded = new Array<Job | undefined>(SLOTS).fill(undefined);
  let nextSlot = 0;

  return (job) => {
    let [slot, workspaceBytes] = [0, 0];
    let widths: readonly number[];

    function loadIntoSlot(): void {
      const encoded = encodeJob(job);
      slot = nextSlot = (nextSlot + 1) % SLOTS;
      workspaceBytes = load(slot, encoded.words);
      [loaded[slot], widths] = [job, encoded.widths];
    }

    function launch(operands: Bindings<HostMemory>, scalars: readonly number[]): void {
      try {
        if (loaded[slot] !== job) loadIntoSlot();
        submit(run, slot, operands, widths, scalars);
      } catch (error) {
        // A run that gets no scratch memory has written nothing.
        const failure = translateError(error);
        if (failure.code === 'OUT_OF_MEMORY' && allocator.makeRoom(workspaceBytes)) return launch(operands, scalars);
        throw failure;
      }
      queue?.issue(operands.map((binding) => binding?.buffer));
    }

    try {
      loadIntoSlot();
      return { workspaceBytes, run: launch };
    } catch (error) {
      throw translateError(error);
    }
  };
}
