// Runs a candidate on a driver: binds the operands, and lends the temporaries.
import { byteWidth, WarpweftError, type DType } from '@warpweft/dtype';
import { argumentsForBlocks, bytesOf, MAX_VECTOR_BYTES, type Launch } from '@warpweft/kernel-ir';
import type { Binding } from '@warpweft/tensor/backend';

import type { Alignment } from '../addressing/access.js';
import type { Candidate } from '../planning/candidate.js';
import type { BufferRange, GpuKernel } from './driver.js';
import type { KernelCache } from './kernel-cache.js';
import { partsOf, type Part } from './parts.js';

type Start<Buffer> = Omit<BufferRange<Buffer>, 'byteLength'>;

interface Step {
  readonly launch: Launch;
  readonly parts: readonly Part[];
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
      for (const { launch, parts } of steps) {
        const ranges = launch.buffers.map(({ slot, span, element }) => {
          const { buffer, byteOffset } = starts[slot] as Start<Buffer>;
          return { buffer, byteOffset, byteLength: span * bytesOf(element) };
        });
        const packed = scalars ? launch.argumentsWith(scalars) : launch.arguments;
        for (const part of parts) {
          const own = part.blocks ? argumentsForBlocks(launch, packed, ...part.blocks) : packed;
          this.#kernels.get(launch).launch(part.grid, ranges, own, part);
        }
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
    return this.#candidate.launches(isAligned).map((launch) => ({ launch, parts: this.#partsOf(launch) }));
  }

  #partsOf(launch: Launch): Part[] {
    const { target } = this.#kernels.driver;
    const { backend, hasInt64, maxOperandBytes } = target;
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
    return partsOf(launch, target);
  }
}
