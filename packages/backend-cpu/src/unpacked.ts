// What a call runs when the copy of its constant cannot be kept.
import type { Descriptor } from '@warpweft/tensor/backend';

import type { Machine } from './engine.js';
import type { Job } from './jobs/jobs.js';
import { operationOf } from './plan/candidates.js';
import type { Candidate, CpuPlan } from './plan/plan.js';

function candidatesWithoutConstants(descriptor: Descriptor, machine: Machine): Candidate[] {
  const entries = Object.entries(descriptor).map(([name, value]: [string, unknown]) => [
    name,
    value instanceof Object && 'constant' in value ? { ...value, constant: false } : value,
  ]);
  return operationOf(descriptor).candidates(Object.fromEntries(entries) as Descriptor, machine);
}

function packingAsItGoes(job: Job): Job {
  return job.kind === 'gemm' && job.rhs.kind === 'prepacked' ? { ...job, rhs: { kind: 'packed' } } : job;
}

/** The same sums in the same order as `plan`, and so the same bits, with no copy that outlasts the call. */
export function unpackedTwin(
  descriptor: Descriptor,
  machine: Machine,
  { name, isCompact, plan }: { name: string; isCompact: boolean; plan: CpuPlan },
): CpuPlan {
  const jobs = plan.jobs.map(packingAsItGoes);
  // An empty temporary takes the place of the copy, so that the others keep theirs.
  const temporaries = plan.temporaries && [0, ...plan.temporaries];
  if (jobs.some((job, index) => job !== plan.jobs[index])) return { jobs, temporaries };
  const twin = candidatesWithoutConstants(descriptor, machine).find((candidate) => candidate.name === name);
  return twin?.plan(isCompact) ?? { ...plan, derived: plan.derived && { ...plan.derived, isConstant: false } };
}

/** Needs no copy and no workspace. It stands in for a twin whose own copy does not fit in memory even for one call. */
export function plainestPlan(descriptor: Descriptor, machine: Machine): CpuPlan {
  const candidates = candidatesWithoutConstants(descriptor, machine);
  return candidates[candidates.length - 1].plan(true);
}
