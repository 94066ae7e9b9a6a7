// One kernel: printed at once, and compiled when it is first needed.
import { Compilation, type BufferRange, type Effort, type GpuKernel } from '@warpweft/gpu';
import type { Grid, KernelDefinition } from '@warpweft/kernel-ir';

import type { MetalSession } from '../driver.js';
import { functionNameOf, printKernel } from '../msl/print.js';
import type { Allocation } from './allocator.js';
import type { Queue } from './queue.js';

export class MetalKernel implements GpuKernel<Allocation> {
  readonly source: string;
  readonly #session: MetalSession;
  readonly #queue: Queue;
  readonly #writes: readonly boolean[];
  readonly #pipeline: Compilation<number>;

  constructor(session: MetalSession, queue: Queue, definition: KernelDefinition) {
    this.source = printKernel(definition);
    this.#session = session;
    this.#queue = queue;
    const kernel = { source: this.source, functionName: functionNameOf(definition), threads: definition.threads };
    this.#writes = definition.buffers.map(({ writable }) => writable);
    this.#pipeline = new Compilation({
      compile: () => session.compile(kernel),
      compileInBackground: () => session.compileAsync(kernel),
      release: (pipeline) => session.releasePipeline(pipeline),
    });
  }

  ready(): Promise<void> {
    return this.#pipeline.ready();
  }

  launch(grid: Grid, operands: readonly BufferRange<Allocation>[], packedArguments: Uint8Array, effort: Effort): void {
    operands.forEach(({ buffer }, index) => {
      if (!this.#writes[index] || effort.continues) this.#queue.batch.readsFrom(buffer.lastWrite);
    });
    const ranges: number[] = [];
    // Metal wants every offset inside its buffer, and an empty view may start past the end.
    for (const { buffer, byteOffset, byteLength } of operands) {
      ranges.push(buffer.buffer, byteLength > 0 ? byteOffset : 0, byteLength);
    }
    this.#session.dispatch(this.#pipeline.now(), grid, ranges, packedArguments);
    const batch = this.#queue.added(effort.share);
    operands.forEach(({ buffer }, index) => {
      buffer.lastUse = batch;
      if (this.#writes[index]) buffer.lastWrite = batch;
    });
  }

  release(): void {
    this.#pipeline.release();
  }
}
