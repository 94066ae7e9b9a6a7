// Compiled jobs: each run gets its addresses and its scratch memory here, and goes to the queue.
import { byteWidth } from '@warpweft/dtype';

import type { CompiledJob } from '../engine.js';
import type { Job } from '../jobs/jobs.js';
import { isMatrix } from '../jobs/matrix.js';
import type { Extent, Heap } from './heap.js';
import { prepare } from './jobs/prepare.js';
import type { Library } from './kernels/library.js';
import { textOf } from './orders.js';
import type { Queue } from './queues/queue.js';

/** The scratch memory that each thread always has. */
const RESERVE_BYTES = 64 << 10;

export interface Allocation {
  readonly extent: Extent;
  readonly byteLength: number;
}

export interface CompilerContext {
  readonly heap: Heap;
  readonly library: Library;
  readonly queue: Queue;
  readonly threads: number;
  /** Whether a worker has to be told of every job, and not only of those that take several threads. */
  readonly isRemote: boolean;
}

/** The bytes per element of each operand, from the matrices anywhere within a job. */
function widthsOf(part: object, widths: number[] = []): number[] {
  if (isMatrix(part)) {
    widths[part.operand] = byteWidth(part.dtype);
  } else {
    for (const value of Object.values(part)) if (value instanceof Object) widthsOf(value as object, widths);
  }
  return widths;
}

export function createCompiler({
  heap,
  library,
  queue,
  threads,
  isRemote,
}: CompilerContext): (job: Job) => CompiledJob<Allocation> {
  const reserve = heap.allocate(threads * RESERVE_BYTES);
  let lastId = 0;

  return (job) => {
    const prepared = prepare(library, job);
    const { scratchBytes, sharedBytes } = prepared;
    const [id, text, widths] = [++lastId, isRemote || job.threads > 1 ? textOf(job) : '', widthsOf(job)];
    const fitsReserve = scratchBytes <= RESERVE_BYTES;
    const workspaceBytes = sharedBytes + (fitsReserve ? 0 : job.threads * scratchBytes);
    return {
      workspaceBytes,
      run(bindings, given) {
        const operands = bindings.map((one, i) =>
          one && widths[i] ? one.buffer.extent.address + one.offset * widths[i] : 0,
        );
        // It can be freed at once, since whoever gets it next will use it later in the queue.
        const workspace = workspaceBytes > 0 ? heap.allocate(workspaceBytes) : undefined;
        const shared = workspace?.address ?? 0;
        if (workspace) heap.free(workspace);
        const scratch = fitsReserve ? reserve.address : shared + sharedBytes;
        queue.run({ kind: 'run', id, text, operands, scalars: given.slice(), scratch, shared }, prepared);
      },
    };
  };
}
