// What planning produces: candidates, each of which can be worked out into a plan of jobs.
import type { Kernel, TileConfig } from '@warpweft/tensor/backend';

import type { Job } from '../jobs/jobs.js';

/** A packed or transformed copy of one input. It is the first operand after the outputs. */
export interface Derived {
  /** That input's place among the operands. */
  readonly source: number;
  /** Whether to make it once and keep it. Otherwise it is workspace, made on every run. */
  readonly isConstant: boolean;
  readonly byteLength: number;
  readonly jobs: readonly Job[];
}

export interface CpuPlan {
  readonly jobs: readonly Job[];
  readonly derived?: Derived;
  /** The byte lengths of the last operands, which live for one run and may start with anything. */
  readonly temporaries?: readonly number[];
  readonly tile?: TileConfig;
}

export interface Candidate extends Pick<Kernel<unknown>, 'name' | 'order' | 'exactFma'> {
  /** A compact plan gives up speed to need as little workspace as it can. */
  plan(isCompact: boolean): CpuPlan;
}

/** For a result with no elements. */
export const NOTHING_TO_DO: Candidate = {
  name: 'empty',
  order: 'sequential',
  exactFma: true,
  plan: () => ({ jobs: [] }),
};

/** For an operation that has one way to run, and no product to order or fuse. */
export function soleCandidate(name: string, plan: Candidate['plan']): Candidate[] {
  return [{ name, order: 'sequential', exactFma: true, plan }];
}

/** A candidate, and whether it is a good one for the problem. */
export interface RatedCandidate extends Candidate {
  readonly suits: boolean;
}

/** The first that suits, and then the others, which are there for tuning and for tight workspace limits. */
export function bestFirst(all: readonly RatedCandidate[]): Candidate[] {
  const best = all.find(({ suits }) => suits);
  return best ? [best, ...all.filter((one) => one !== best)] : [...all];
}
