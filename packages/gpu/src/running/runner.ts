// Runs a candidate on a driver: binds the operands, and lends the temporaries.
import { byteWidth, WarpweftError, type DType } from '@warpweft/dtype';
import { bytesOf, foldGrid, MAX_VECTOR_BYTES, type Grid, type Launch } from '@warpweft/kernel-ir';
import type { Binding } from '@warpweft/tensor/backend';

import type { Alignment } from '../addressing/access.js';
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
  readonly #aligned: readonly Step[];
  /** By a bit for each slot that is not aligned. Such an operand is read without vectors. */
  #unaligned: Map<number, readonly Step[]> | undefined;

  /** Refuses what the device cannot reach. */
  constructor(kernels: KernelCache<Buffer>, candidate: Candidate) {
    this.#kernels = kernels;
    this.#candidate = candidate;
    this.#aligned = this.#stepsOf(() => true);
  }

  /** For aligned operands. They are for use at once, since a later kernel may take their place. */
  get kernels(): GpuKernel<Buffer>[] {
    return this.#aligned.map((step) => this.#kernels.get(step.launch));
  }

  run(
    inputs: readonly (Binding<Buffer> | undefined)[],
    outputs: readonly Binding<Buffer>[],
    scalars?: readonly number[],
  ): void {
    const { driver } = this.#kernels;
    const { operands } = this.#candidate;
    const starts: (Start<Buffer> | undefined)[] = [];
    let unaligned = 0;
    const bind = (binding: Binding<Buffer> | undefined, dtype: DType | undefined): void => {
      const start = binding && dtype && { buffer: binding.buffer, byteOffset: binding.offset * byteWidth(dtype) };
      if (start && start.byteOffset % MAX_VECTOR_BYTES !== 0) unaligned |= 1 << starts.length;
      starts.push(start);
    };
    operands.inputs.forEach((dtype, input) => bind(inputs[input], dtype));
    operands.outputs.forEach((dtype, output) => bind(outputs[output], dtype));
    const steps = unaligned === 0 ? this.#aligned : this.#stepsFor(unaligned);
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

  #stepsFor(unaligned: number): readonly Step[] {
    const known = (this.#unaligned ??= new Map<number, readonly Step[]>());
    const steps = known.get(unaligned) ?? this.#stepsOf((slot) => ((unaligned >> slot) & 1) === 0);
    known.set(unaligned, steps);
    return steps;
  }

  #stepsOf(isAligned: Alignment): Step[] {
    return this.#candidate.launches(isAligned).map((launch) => ({ launch, grid: this.#gridOf(launch) }));
  }

  #gridOf(launch: Launch): Grid {
    const { backend, hasInt64, maxOperandBytes, maxGrid } = this.#kernels.driver.target;
    const refuse = (problem: string): Error =>
      new WarpweftError('LIMIT_EXCEEDED', `${this.#candidate.name}: ${problem}; work on it in smaller parts`);
    const largest = launch.buffers.reduce((most, { span, element }) => Math.max(most, span * bytesOf(element)), 0);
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
