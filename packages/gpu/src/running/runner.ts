// Runs a candidate on a driver: binds the operands, and lends the temporaries.
import { byteWidth, WarpweftError, type DType } from '@warpweft/dtype';
import { bytesOf, foldGrid, MAX_VECTOR_BYTES, type Grid, type Launch } from '@warpweft/kernel-ir';
import type { Binding } from '@warpweft/tensor/backend';

import type { Candidate } from '../planning/candidate.js';
import type { BufferRange, GpuKernel } from './driver.js';
import type { KernelCache } from './kernel-cache.js';

type Start<Buffer> = Omit<BufferRange<Buffer>, 'byteLength'>;

interface Step {
  readonly launch: Launch;
  readonly grid: Grid;
}

export class Runner<Buffer> {
  readonly #kernels: KernelCache<Buffer>;
  readonly #candidate: Candidate;
  /** By the slots that are not aligned. An operand that is not aligned is read without vectors. */
  readonly #steps = new Map<string, Step[]>();

  /** Refuses what the device cannot reach. */
  constructor(kernels: KernelCache<Buffer>, candidate: Candidate) {
    this.#kernels = kernels;
    this.#candidate = candidate;
    this.#stepsFor([]);
  }

  /** For aligned operands. They are for use at once, since a later kernel may take their place. */
  get kernels(): GpuKernel<Buffer>[] {
    return this.#stepsFor([]).map((step) => this.#kernels.get(step.launch));
  }

  run(
    inputs: readonly (Binding<Buffer> | undefined)[],
    outputs: readonly Binding<Buffer>[],
    scalars?: readonly number[],
  ): void {
    const { driver } = this.#kernels;
    const { operands } = this.#candidate;
    const startOf = (binding: Binding<Buffer> | undefined, dtype: DType | undefined): Start<Buffer> | undefined =>
      binding && dtype && { buffer: binding.buffer, byteOffset: binding.offset * byteWidth(dtype) };
    const starts = [
      ...operands.inputs.map((dtype, input) => startOf(inputs[input], dtype)),
      ...operands.outputs.map((dtype, output) => startOf(outputs[output], dtype)),
    ];
    const steps = this.#stepsFor(
      starts.flatMap((start, slot) => (start && start.byteOffset % MAX_VECTOR_BYTES !== 0 ? slot : [])),
    );
    const lent: Buffer[] = [];
    try {
      for (const { dtype, length } of operands.temporaries ?? []) {
        lent.push(driver.allocate(length * byteWidth(dtype), false));
        starts.push({ buffer: lent[lent.length - 1], byteOffset: 0 });
      }
      for (const { launch, grid } of steps) {
        if (launch.blocks === 0) continue; // as in a rope of no pairs; drivers refuse an empty grid
        const ranges = launch.buffers.map(({ slot, span, element }) => {
          const { buffer, byteOffset } = starts[slot] as Start<Buffer>;
          return { buffer, byteOffset, byteLength: span * bytesOf(element) };
        });
        this.#kernels.get(launch).launch(grid, ranges, scalars ? launch.argumentsWith(scalars) : launch.arguments);
      }
    } finally {
      for (const buffer of lent) driver.free(buffer);
    }
  }

  #stepsFor(unaligned: readonly number[]): Step[] {
    const known = this.#steps.get(unaligned.join());
    if (known) return known;
    const launches = this.#candidate.launches((slot) => !unaligned.includes(slot));
    const steps = launches.map((launch) => ({ launch, grid: this.#gridOf(launch) }));
    this.#steps.set(unaligned.join(), steps);
    return steps;
  }

  #gridOf(launch: Launch): Grid {
    const { backend, hasInt64, maxOperandBytes, maxGrid } = this.#kernels.driver.target;
    const refuse = (problem: string): Error =>
      new WarpweftError('LIMIT_EXCEEDED', `${this.#candidate.name}: ${problem}; work on it in smaller parts`);
    const largest = Math.max(...launch.buffers.map(({ span, element }) => span * bytesOf(element)));
    if (largest > maxOperandBytes) {
      throw refuse(
        `an operand spans ${largest} bytes, and a kernel on this ${backend} device can reach ${maxOperandBytes}`,
      );
    }
    if (launch.indexType === 'u64' && !hasInt64) {
      throw refuse(`a size, an offset or a padded axis reaches 2^31, which ${backend} cannot index`);
    }
    return foldGrid(launch, maxGrid);
  }
}
