// Where a few rows cannot fill the GPU, the keys are cut into slices, each with a running softmax of its own. A second
// launch joins them by a fixed tree: no atomics, so the same bits on every run.
import { constant, reduceBlock } from '@warpweft/kernel-ir';
import type { Argument, Bound, BufferArgument, FloatType, KernelBuilder, Value } from '@warpweft/kernel-ir';

import { range } from '../addressing/ranges.js';
import { partsIn } from '../product/kernel.js';
import { Matrix, unravel, vectorIn, writeRun, type HeadsSpec, type MatricesSpec } from './heads.js';
import { higher, lowest, normalized, weightOf } from './softmax.js';
import { RUN } from './tiles.js';

/** A block makes this many runs of one row, and this many lanes share the slices of each. */
export const [MERGE_RUNS, MERGE_LANES] = [8, 8];

/** `[row, slice, 1 + runs, RUN]`, dense. The first run has the largest score and the total weight, and the rest the sums. */
export interface PartialsSpec {
  readonly data: BufferArgument;
  readonly slices: Argument;
  readonly runs: Argument;
}

interface Partial {
  readonly largest: Value;
  readonly total: Value;
  readonly runs: readonly { readonly column: Value; readonly sums: readonly Value[] }[];
}

function startOf({ slices, runs }: Bound<PartialsSpec>, row: Value, slice: Value): Value {
  return row.fma(slices, slice).mul(runs.add(1)).mul(RUN);
}

export function storePartial(
  k: KernelBuilder,
  spec: Bound<PartialsSpec>,
  row: Value,
  slice: Value,
  partial: Partial,
): void {
  const { largest, total, runs } = partial;
  const [start, vector] = [k.let('partial', startOf(spec, row, slice)), vectorIn(spec.data)];
  const store = (offset: Value, run: readonly Value[], guard: Value): void =>
    range(RUN, vector).forEach((next) => k.store(spec.data, offset.add(next), run.slice(next, next + vector), guard));
  store(start, [largest, total, largest, total], runs[0].column.eq(0));
  for (const { column, sums } of runs) store(start.add(column).add(RUN), sums, column.div(RUN).lt(spec.runs));
}

export interface MergeSpec {
  readonly matrices: MatricesSpec;
  readonly valueWidth: Argument;
  readonly partials: PartialsSpec;
  readonly out: HeadsSpec;
}

export function emitMerge(k: KernelBuilder, { matrices, valueWidth, partials, out }: Bound<MergeSpec>): void {
  const [type, vector] = [partials.data.element as FloatType, vectorIn(partials.data)];
  const [anyRow, part] = unravel(k, k.block, [partsIn(partials.runs, MERGE_RUNS)]);
  const column = k.let('column', part.fma(MERGE_RUNS, k.thread.rem(MERGE_RUNS)).mul(RUN));
  const lane = k.let('lane', k.thread.div(MERGE_RUNS));
  const load = (offset: Value, guard?: Value): Value[] =>
    range(RUN, vector).flatMap((next) => k.load(partials.data, offset.add(next), vector, guard));
  /** Each side is its largest score, its total weight and a run of sums. */
  const combine = ([first, ...firstSums]: readonly Value[], [second, ...secondSums]: readonly Value[]): Value[] => {
    const largest = k.let('largest', higher(first, second));
    const [a, b] = [weightOf(k, first, largest), weightOf(k, second, largest)];
    return [largest, ...firstSums.map((sum, at) => k.let('joined', sum.mul(a).add(secondSums[at].mul(b))))];
  };

  const own = [lowest(type), ...range(1 + RUN).map(() => constant(type, 0))].map((value) => k.variable('own', value));
  k.loop('slice', { start: lane, end: partials.slices, step: MERGE_LANES }, (slice) => {
    const start = k.let('partial', startOf(partials, anyRow, slice));
    const next = [...load(start).slice(0, 2), ...load(start.add(column).add(RUN), column.lt(valueWidth))];
    combine(own, next).forEach((value, at) => k.assign(own[at], value));
  });
  const [, total, ...sums] = reduceBlock(k, own, { lanes: MERGE_LANES, stride: MERGE_RUNS, combine });

  k.returnIf(lane.ne(0));
  const [matrix, row] = unravel(k, anyRow, [matrices.rows]);
  const rowStart = new Matrix(k, matrices, matrix).row(out, row);
  const results = sums.map((sum) => normalized(sum, total));
  writeRun(k, out, { rowStart, column, width: valueWidth }, results);
}
