// Where a result is too small to fill the GPU, depth is cut into slices. The first launch leaves each slice's sums in
// the workspace, and the second adds them in order and applies the epilogue: no atomics, so the same bits on every run.
import { byteWidth } from '@warpweft/dtype';
import { constant, createLaunch, index, MAX_VECTOR_BYTES } from '@warpweft/kernel-ir';
import type { Argument, Bound, KernelBuilder, Launch } from '@warpweft/kernel-ir';
import { rowMajorStrides } from '@warpweft/tensor/internal';

import { accessOf, specOf, type Access, type AccessSpec, type Alignment } from '../addressing/access.js';
import { Counter } from '../addressing/affine.js';
import { range } from '../addressing/ranges.js';
import { NO_EPILOGUE, SLOTS, sumDTypeOf, type Contraction } from './contraction.js';
import { epilogueSpecOf, storeSums, type EpilogueSpec } from './epilogue.js';
import { launchProduct, type ProductPlan, type Split } from './kernel.js';

const THREADS = 64;

interface ReduceSpec extends EpilogueSpec {
  readonly partials: AccessSpec['data'];
  readonly outputs: Argument;
  readonly slices: Argument;
  readonly run: number;
}

/** How many neighbouring outputs a thread of the second launch takes: a vector, where the rows are made of those. */
export function addedRunOf(problem: Contraction): number {
  const vector = MAX_VECTOR_BYTES / byteWidth(sumDTypeOf(problem));
  return problem.n % vector === 0 ? vector : 1;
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
  const run = addedRunOf(problem);
  const spec: ReduceSpec = {
    partials: specOf(out).data,
    ...epilogueSpecOf(problem, run > 1 ? isAligned : undefined),
    outputs: index(outputs),
    slices: index(split.count),
    run,
  };
  return [
    launchProduct(prefix, { ...plan, problem: slices }, isAligned),
    createLaunch({
      name: 'add_slices',
      threads: THREADS,
      blocks: Math.ceil(outputs / run / THREADS),
      spec,
      emit: emitAddSlices,
    }),
  ];
}

function emitAddSlices(k: KernelBuilder, spec: Bound<ReduceSpec>): void {
  const { run } = spec;
  const output = k.let('output', k.globalThread.mul(run));
  k.returnIf(output.ge(spec.outputs));
  const sums = range(run).map(() => k.variable('sum', constant(spec.sumType, 0)));
  k.loop('slice', { end: spec.slices }, (slice) => {
    const parts = k.load(spec.partials, slice.fma(spec.outputs, output), run);
    sums.forEach((sum, next) => k.assign(sum, sum.add(parts[next])));
  });
  const line = k.let('line', output.div(spec.n));
  const column = k.let('column', output.rem(spec.n));
  const columns = range(run).map((next) => column.add(next));
  storeSums(k, spec, { batch: line.div(spec.m), rows: [line.rem(spec.m)], columns, run }, [sums]);
}
