// Compiled jobs. The session holds a fixed number of them, and one that has lost its slot is loaded again when it runs.
import type { Binding } from '@warpweft/tensor/backend';

import type { CompiledJob } from '../engine.js';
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
  const loaded = new Array<Float64Array | undefined>(SLOTS).fill(undefined);
  let nextSlot = 0;

  return (job) => {
    const { words, widths } = encodeJob(job);
    const [firstWidth, secondWidth, outWidth, addendWidth, biasWidth, derivedWidth] = widths;
    const isPlain = addendWidth + biasWidth + derivedWidth === 0;
    let slot = 0;
    let workspaceBytes = 0;

    function loadIntoSlot(): void {
      slot = nextSlot = (nextSlot + 1) % SLOTS;
      workspaceBytes = load(slot, words);
      loaded[slot] = words;
    }

    function launch(
      inputs: readonly (Binding<HostMemory> | undefined)[],
      out: Binding<HostMemory>,
      derived?: HostMemory,
    ): void {
      // The first input stands in for any that is absent, which the program does not look at.
      const first = inputs[0] as Binding<HostMemory>;
      const second = inputs[1] ?? first;
      const addend = inputs[2] ?? first;
      const bias = inputs[3] ?? first;
      try {
        if (loaded[slot] !== words) loadIntoSlot();
        // prettier-ignore
        if (isPlain) {
          run(slot, first.buffer.bytes, first.offset * firstWidth, second.buffer.bytes, second.offset * secondWidth,
            out.buffer.bytes, out.offset * outWidth);
        } else {
          run(slot, first.buffer.bytes, first.offset * firstWidth, second.buffer.bytes, second.offset * secondWidth,
            out.buffer.bytes, out.offset * outWidth, addend.buffer.bytes, addend.offset * addendWidth,
            bias.buffer.bytes, bias.offset * biasWidth, derived?.bytes, 0);
        }
      } catch (error) {
        // A run that gets no scratch memory has written nothing.
        const failure = translateError(error);
        if (failure.code === 'OUT_OF_MEMORY' && allocator.makeRoom(workspaceBytes)) return launch(inputs, out, derived);
        throw failure;
      }
      queue?.issue([first.buffer, second.buffer, out.buffer, addend.buffer, bias.buffer, derived]);
    }

    try {
      loadIntoSlot();
      return { workspaceBytes, run: launch };
    } catch (error) {
      throw translateError(error);
    }
  };
}
