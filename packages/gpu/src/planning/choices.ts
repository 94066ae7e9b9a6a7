// What planning gives: the ways in which a device can run a problem.
import type { DType } from '@warpweft/dtype';
import type { Launch } from '@warpweft/kernel-ir';

import type { Alignment } from '../addressing/access.js';
import type { Method } from '../product/method.js';

/** A method as a problem would use it: all that its self-check has to reproduce. */
export interface Probe {
  readonly method: Method;
  readonly dtype: DType;
  /** The operands' directions, which may decide the instructions: LINE or DEPTH. */
  readonly lhsAlong: number;
  readonly rhsAlong: number;
}

/** One way to run a problem: one or more launches, in order. */
export interface Candidate {
  readonly name: string;
  readonly order: 'sequential' | 'reordered';
  readonly workspaceBytes: number;
  /** Of a product. */
  readonly probe?: Probe;
  launches(isAligned: Alignment): Launch[];
}

/** A descriptor, worked out for one target. */
export interface Choices {
  /** By slot. Bindings count their offsets in these. */
  readonly dtypes: readonly (DType | undefined)[];
  /** The likeliest to be fastest first, and the plainest last. */
  readonly candidates: readonly Candidate[];
  /** What to run unless the caller names a candidate, in order of preference. */
  readonly ranking: readonly Candidate[];
}

/** The choice of a problem that has one kernel. */
export function onlyChoice(name: string, dtypes: Choices['dtypes'], launch: (isAligned: Alignment) => Launch): Choices {
  const candidates: Candidate[] = [
    { name, order: 'sequential', workspaceBytes: 0, launches: (isAligned) => [launch(isAligned)] },
  ];
  return { dtypes, candidates, ranking: candidates };
}
