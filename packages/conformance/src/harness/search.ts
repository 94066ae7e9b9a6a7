// Searches an operation's probes for the device's kernels.
import type { DType } from '@warpweft/dtype';

import type { Context } from './case.js';
import { checkProblem } from './check-problem.js';
import { isAtLeast } from './effort.js';
import { choiceOf } from './planning.js';
import { costOf, vary, type Problem, type Variation } from './problem.js';
import type { OperationRecord, Probe, Sizes } from './record.js';

export interface Offer {
  readonly probe: Probe;
  readonly problem: Problem;
  /** The candidates that no earlier probe offered, or all of them for a probe that is due anyway. */
  readonly kernels: readonly string[];
}

/** The cost below which a probe is not worth shrinking. */
const CHEAP = 2 ** 16;

/** Halves the probe's sizes for as long as it offers the same kernels. */
function shrink(probe: Probe, problemAt: (sizes: Sizes) => Problem, offers: (problem: Problem) => boolean): Probe {
  let { sizes } = probe;
  for (const axis of ['k', 'm', 'n', 'batch'] as const) {
    while (sizes[axis] > 4 && costOf(problemAt(sizes)) > CHEAP) {
      const halved = { ...sizes, [axis]: Math.ceil(sizes[axis] / 2) };
      if (!offers(problemAt(halved))) break;
      sizes = halved;
    }
  }
  return { ...probe, sizes };
}

export function findKernels(
  { device, profile }: Context,
  record: OperationRecord,
  dtype: DType,
  variation: Variation = {},
  seen = new Set<string>(),
): Offer[] {
  return record.probes.flatMap((given) => {
    const problemAt = (sizes: Sizes): Problem => vary(given.problem(dtype, sizes), variation);
    const isDue = given.from !== undefined && isAtLeast(profile, given.from);
    const kernels = choiceOf(device, problemAt(given.sizes)).candidates.filter((name) => isDue || !seen.has(name));
    if (kernels.length === 0) return [];
    for (const name of kernels) seen.add(name);
    const probe = shrink(given, problemAt, (problem) => {
      const { candidates } = choiceOf(device, problem);
      return kernels.every((name) => candidates.includes(name));
    });
    return [{ probe, problem: problemAt(probe.sizes), kernels }];
  });
}

/**
 * How many kernels a variation is checked on: the device's choice for the first probe, those of one probe drawn at
 * random, or all that can run it.
 */
export type Coverage = 'chosen' | 'some' | 'every';

/** Checks variations of an operation's problems in one dtype. */
export class VariationChecker {
  readonly #context: Context;
  readonly #dtype: DType;
  readonly #first: Probe;
  /** With only the probes that offer a kernel of their own, since planning the rest would be most of the cost. */
  readonly #record: OperationRecord;

  constructor(context: Context, record: OperationRecord, dtype: DType) {
    this.#context = context;
    this.#dtype = dtype;
    this.#first = record.probes[0];
    this.#record = { ...record, probes: findKernels(context, record, dtype).map(({ probe }) => probe) };
  }

  async check(variation: Variation, coverage: Coverage): Promise<void> {
    const { random } = this.#context;
    if (coverage !== 'every') {
      // The first probe is the cheapest, and offers the most.
      const probe = coverage === 'some' && random.chance(0.5) ? random.pick(this.#record.probes) : this.#first;
      const problem = vary(probe.problem(this.#dtype, probe.sizes), variation);
      return checkProblem(this.#context, problem, coverage === 'some' ? 'every' : 'chosen');
    }
    // Descriptions cannot be conjugated, and conjugation may rule kernels out, so there the real plan has to list them.
    const operands = [...(variation.inputs ?? []), variation.bias, variation.addend, variation.out];
    const isConjugated = operands.some((operand) => operand?.conjugate);
    for (const { problem, kernels } of findKernels(this.#context, this.#record, this.#dtype, variation)) {
      await checkProblem(this.#context, problem, isConjugated ? 'every' : kernels);
    }
  }
}
