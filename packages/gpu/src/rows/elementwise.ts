// A row program without a reduction. Each thread makes one vector of the result.
import { createLaunch, type Bound, type KernelBuilder, type Launch } from '@warpweft/kernel-ir';

import { vectorOf, type Alignment } from '../addressing/access.js';
import type { Candidate } from '../planning/candidate.js';
import { Evaluator } from './evaluator.js';
import { ROW, rowsSpecOf, type RowsProblem, type RowsSpec } from './problem.js';

const THREADS = 128;

export function elementwiseCandidate(name: string, problem: RowsProblem): Candidate {
  const launches = (isAligned: Alignment): Launch[] => {
    const out = problem.operands.inputs.length;
    const stores = problem.accesses.filter(({ slot }) => slot === out);
    const run = isAligned(out) ? Math.max(...stores.map((access) => vectorOf(access, ROW))) : 1;
    const spec = rowsSpecOf(problem, { along: ROW, run }, isAligned);
    const blocks = Math.ceil(problem.rows / run / THREADS);
    return [createLaunch({ name: problem.name, threads: THREADS, blocks, spec, emit: emitElementwise })];
  };
  return { name, order: 'sequential', operands: problem.operands, launches };
}

function emitElementwise(k: KernelBuilder, spec: Bound<RowsSpec>): void {
  const first = k.let('first', k.globalThread.mul(spec.run));
  k.returnIf(first.ge(spec.rows));
  new Evaluator(k, spec, first).evaluate([...spec.steps.keys()]);
}
