// Compiled jobs. The session holds a fixed number of them, and one that has lost its slot is loaded again when it runs.
import type { Bindings, CompiledJob } from '../engine.js';
import type { Job } from '../jobs/jobs.js';
import { SLOTS, translateError, type Session } from './addon.js';
import { encodeJob } from './encode.js';
import type { HostAllocator, HostMemory } from './memory.js';
import type { NativeQueue } from './queue.js';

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
        const values = new Array<Uint8Array | number | undefined>(2 * widths.length + scalars.length);
        for (let i = 0; i < widths.length; i++) {
          const binding = operands[i];
          values[2 * i] = binding?.buffer.bytes;
          values[2 * i + 1] = binding ? binding.offset * widths[i] : 0;
        }
        for (let i = 0; i < scalars.length; i++) values[2 * widths.length + i] = scalars[i];
        run(slot, ...values);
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
