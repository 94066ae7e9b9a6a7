// Runs a candidate on a driver: binds the operands, and lends the workspace.
import { byteWidth, WarpweftError } from '@warpweft/dtype';
import { bytesOf, foldGrid, MAX_VECTOR_BYTES, type Grid, type Launch } from '@warpweft/kernel-ir';
import type { Binding } from '@warpweft/tensor/backend';

import { OUT_SLOT, WORKSPACE_SLOT } from '../addressing/access.js';
import type { Candidate, Choices } from '../planning/choices.js';
import type { BufferRange, Program } from './driver.js';
import type { Programs } from './programs.js';

interface Step {
  readonly launch: Launch;
  readonly grid: Grid;
}

export class Runner<Buffer> {
  readonly #programs: Programs<Buffer>;
  readonly #candidate: Candidate;
  readonly #widths: readonly number[];
  /** By the set of slots that are not aligned, as bits. An operand that is not aligned is read without vectors. */
  readonly #steps = new Map<number, Step[]>();

  /** Refuses what the device cannot reach. */
  constructor(programs: Programs<Buffer>, candidate: Candidate, dtypes: Choices['dtypes']) {
    this.#programs = programs;
    this.#candidate = candidate;
    this.#widths = dtypes.map((dtype) => (dtype ? byteWidth(dtype) : 0));
    this.#stepsFor(0);
  }

  /** For aligned operands. They are for use at once, since a later kernel may take their place. */
  get programs(): Program<Buffer>[] {
    return this.#stepsFor(0).map((step) => this.#programs.get(step.launch));
  }

  run(inputs: readonly (Binding<Buffer> | undefined)[], out: Binding<Buffer>): void {
    const { driver } = this.#programs;
    const { workspaceBytes } = this.#candidate;
    const starts: Omit<BufferRange<Buffer>, 'byteLength'>[] = [];
    let unaligned = 0;
    for (let slot = 0; slot <= OUT_SLOT; slot++) {
      const binding = slot === OUT_SLOT ? out : inputs[slot];
      if (!binding) continue;
      starts[slot] = { buffer: binding.buffer, byteOffset: binding.offset * this.#widths[slot] };
      if (starts[slot].byteOffset % MAX_VECTOR_BYTES !== 0) unaligned |= 1 << slot;
    }
    const steps = this.#stepsFor(unaligned);
    if (workspaceBytes > 0) starts[WORKSPACE_SLOT] = { buffer: driver.allocate(workspaceBytes, false), byteOffset: 0 };
    try {
      for (const step of steps) {
        const ranges = step.launch.buffers.map(({ slot, span, element }) => ({
          buffer: starts[slot].buffer,
          byteOffset: starts[slot].byteOffset,
          byteLength: span * bytesOf(element),
        }));
        this.#programs.get(step.launch).launch(step.grid, ranges, step.launch.arguments);
      }
    } finally {
      if (workspaceBytes > 0) driver.free(starts[WORKSPACE_SLOT].buffer);
    }
  }

  #stepsFor(unaligned: number): Step[] {
    const known = this.#steps.get(unaligned);
    if (known) return known;
    const launches = this.#candidate.launches((slot) => (unaligned & (1 << slot)) === 0);
    const steps = launches.map((launch) => ({ launch, grid: this.#gridOf(launch) }));
    this.#steps.set(unaligned, steps);
    return steps;
  }

  #gridOf(launch: Launch): Grid {
    const { backend, hasInt64, maxOperandBytes, maxGrid } = this.#programs.driver.target;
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
