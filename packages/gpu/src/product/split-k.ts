// Where a result is too small to fill the GPU, depth is cut into slices. The first launch leaves each slice's sums in
// the workspace, and the second adds them in order and applies the epilogue: no atomics, so the same bits on every run.
import { constant, createLaunch, index } from '@warpweft/kernel-ir';
import type { Argument, Bound, KernelBuilder, Launch } from '@warpweft/kernel-ir';
import { rowMajorStrides } from '@warpweft/tensor/internal';

import { accessOf, specOf, type Access, type AccessSpec, type Alignment } from '../addressing/access.js';
import { Counter } from '../addressing/affine.js';
import { NO_EPILOGUE, SLOTS, sumDTypeOf, type Contraction } from './contraction.js';
import { epilogueSpecOf, storeSum, type EpilogueSpec } from './epilogue.js';
import { launchProduct, type ProductPlan, type Split } from './kernel.js';

const THREADS = 64;

interface ReduceSpec extends EpilogueSpec {
  readonly partials: AccessSpec['data'];
  readonly outputs: Argument;
  readonly slices: Argument;
}

/** [slice, batch, m, n], dense. */
function workspaceOf(problem: Contraction, { count }: Split): Access {
  const shape = [count * problem.batch, problem.m, problem.n];
  const counters = shape.map((size) => new Counter(size));
  const tensor = { slot: SLOTS.partialSums, dtype: sumDTypeOf(problem), shape, strides: rowMajorStrides(shape) };
  return accessOf(
    tensor,
    counters,
    counters.map((counter) => [counter]),
  );
}

export function launchSplit(prefix: string, plan: ProductPlan, split: Split, isAligned: Alignment): Launch[] {
  const { problem } = plan;
  const out = workspaceOf(problem, split);
  const slices: Contraction = {
    ...problem,
    out,
    addend: undefined,
    bias: undefined,
    scale: undefined,
    epilogue: NO_EPILOGUE,
    ignoresScalars: true,
  };
  const outputs = problem.batch * problem.m * problem.n;
  const spec: ReduceSpec = {
    partials: specOf(out).data,
    ...epilogueSpecOf(problem),
    outputs: index(outputs),
    slices: index(split.count),
  };
  return [
    launchProduct(prefix, { ...plan, problem: slices }, isAligned),
    createLaunch({
      name: 'add_slices',
      threads: THREADS,
      blocks: Math.ceil(outputs / THREADS),
      spec,
      emit: emitAddSlices,
    }),
  ];
}

function emitAddSlices(k: KernelBuilder, spec: Bound<ReduceSpec>): void {
  const output = k.let('output', k.globalThread);
  k.returnIf(output.ge(spec.outputs));
  const sum = k.variable('sum', constant(spec.sumType, 0));
  k.loop('slice', { end: spec.slices }, (slice) => {
    k.assign(sum, sum.add(k.load(spec.partials, slice.fma(spec.outputs, output))[0]));
  });
  const line = k.let('line', output.div(spec.n));
  storeSum(k, spec, [line.div(spec.m), line.rem(spec.m), output.rem(spec.n)], sum);
}
