// Row programs as jobs. One job does it all where a block holds whole rows. Where a row is cut into segments, each pass
// is a job that leaves a partial result for each segment, and those are reduced by a row program of their own.
import { byteWidth, type DType } from '@warpweft/dtype';
import { isIntegral, partsOf } from '@warpweft/dtype/internal';
import { argumentsOf, rowSteps, type RowsDescriptor, type RowStep, type RowValue } from '@warpweft/tensor/internal';

import type { Machine } from '../../engine.js';
import { axis, type Matrix } from '../../jobs/matrix.js';
import type { RowPhase, RowsJob } from '../../jobs/rows.js';
import { NOTHING_TO_DO, type Candidate, type CpuPlan } from '../plan.js';
import type { Step } from './assemble.js';
import { Phases, type Reduce } from './phases.js';
import { tilingOf, withShortPeriod, type RowProblem } from './tiling.js';

/** float32 counts exactly up to here. */
const MAX_SINGLE_POSITION = 2 ** 24;
const COMPLEX_STEPS: readonly Step['op'][] = ['load', 'store', 'scalar', 'constant', 'add', 'sub'];
const INTEGER_STEPS: readonly Step['op'][] = [...COMPLEX_STEPS, 'length', 'mul', 'max', 'min', 'reduce'];

export function inputCountOf({ accesses }: RowsDescriptor): number {
  return accesses.reduce((count, { operand }) => (operand === 'out' ? count : Math.max(count, operand + 1)), 0);
}

function isArgmax(step: RowStep): boolean {
  return step.op === 'reduce' && step.reduction === 'argmax';
}

/** `argmax` is the least position at which the maximum is. */
function withoutArgmax(steps: readonly RowStep[]): readonly Step[] {
  if (!steps.some(isArgmax)) return steps;
  const [rewritten, moved]: [Step[], RowValue[]] = [[], []];
  const append = (step: Step): RowValue => rewritten.push(step) - 1;
  for (const given of steps) {
    const [a, b] = argumentsOf(given).map((value) => moved[value]);
    if (isArgmax(given)) {
      const positions = append({ op: 'locate', a, b: append({ op: 'reduce', reduction: 'max', a }) });
      moved.push(append({ op: 'reduce', reduction: 'min', a: positions }));
    } else {
      moved.push(append('b' in given ? { ...given, a, b } : 'a' in given ? { ...given, a } : given));
    }
  }
  return rewritten;
}

/** The descriptor's dtype, or one that gives the same results. */
function computedDType({ dtype, shape, accesses, steps }: RowsDescriptor): DType {
  if (dtype === 'float32' && (shape.at(-1) as number) > MAX_SINGLE_POSITION && steps.some(isArgmax)) return 'float64';
  const stored = accesses[0].dtype;
  if ((stored !== 'int32' && stored !== 'uint32') || accesses.some((access) => access.dtype !== stored)) return dtype;
  // Wrapping early changes nothing, unless a value that may have wrapped is compared.
  const compares = (step: RowStep): boolean =>
    step.op === 'max' || step.op === 'min' || (step.op === 'reduce' && step.reduction !== 'sum');
  const isExact = (value: RowValue): boolean => steps[value].op === 'load' || steps[value].op === 'scalar';
  return steps.every((step) => !compares(step) || argumentsOf(step).every(isExact)) ? stored : dtype;
}

/** The one temporary, which holds every partial result and total. */
interface Temporary {
  readonly operand: number;
  elements: number;
}

function jobsOf(problem: RowProblem, machine: Machine, temporary: Temporary): RowsJob[] {
  const { dtype, rowRank, steps } = problem;
  const tiling = tilingOf(problem, machine);
  const { threads, grid, isAcross, chunk, count, segments } = tiling;
  const phases = new Phases(problem, tiling);
  const job = (list: RowPhase[]): RowsJob => {
    return { kind: 'rows', threads, grid, dtype, isAcross, chunk, phases: list, scratch: phases.scratch };
  };
  if (rowRank === 0 || segments === 1)
    return [job([...phases.walks.flatMap((_, pass) => phases.pass(pass)), ...phases.finish()])];

  /** Room for `values` values for each row. */
  function reserve(values: number): Matrix & RowProblem['accesses'][number] {
    const [{ operand, elements: offset }, strides] = [temporary, [values * count, 1, values > 1 ? count : 0]];
    temporary.elements += grid.batch * values * count;
    const [batch, columns, rows] = [grid.batch, count, segments].map((size, i) => [axis(size, strides[i])]);
    return { operand, dtype, conjugate: false, offset, strides, batch, rows, columns };
  }

  const known: (readonly [RowValue, Matrix])[] = [];
  const jobs = phases.walks.flatMap((ends, pass) => {
    const reductions = ends.filter((end) => steps[end].op === 'reduce');
    const [partials, totals] = [segments, 1].map((values) => reductions.map(() => reserve(values)));
    const walk = job([...phases.pass(pass), ...phases.store(reductions.map((value, i) => [value, partials[i]]))]);
    known.push(...reductions.map((value, i) => [value, totals[i]] as const));
    phases.restart(known);
    const joins = reductions.flatMap((value, i) => {
      const join = rowSteps((row) => row.store(1, row.reduce((steps[value] as Reduce).reduction, row.load(0))));
      const [shape, accesses] = [
        [grid.batch, count, segments],
        [partials[i], totals[i]],
      ];
      return jobsOf({ dtype, shape, rowRank: 1, accesses, steps: join }, machine, temporary);
    });
    return [walk, ...joins];
  });
  if (phases.rowStores.length === 0) return jobs;
  // It runs once for each row, as if that were one segment.
  phases.restart(known.map(([value, total]) => [value, { ...total, rows: [axis(1, 0)] }]));
  const whole = isAcross ? { ...grid, rows: grid.blockRows } : { ...grid, columns: grid.blockColumns };
  return [...jobs, { ...job(phases.finish()), threads: 1, grid: whole }];
}

function planOf(descriptor: RowsDescriptor, machine: Machine): CpuPlan {
  const { shape, rowRank } = descriptor;
  const [dtype, out] = [computedDType(descriptor), inputCountOf(descriptor)];
  const accesses = descriptor.accesses.map(({ operand, dtype, conjugate, offset, strides }) => {
    return { operand: operand === 'out' ? out : operand, dtype, conjugate, offset, strides };
  });
  const temporary = { operand: out + 1, elements: 0 };
  const problem = withShortPeriod({ dtype, shape, rowRank, accesses, steps: withoutArgmax(descriptor.steps) });
  const jobs = jobsOf(problem, machine, temporary);
  return { jobs, temporaries: temporary.elements > 0 ? [temporary.elements * byteWidth(dtype)] : undefined };
}

export function rowsCandidates(descriptor: RowsDescriptor, machine: Machine): Candidate[] {
  const { name, dtype, shape, rowRank, steps } = descriptor;
  const defined = partsOf(dtype) === 2 ? COMPLEX_STEPS : isIntegral(dtype) ? INTEGER_STEPS : undefined;
  if (defined && steps.some(({ op }) => !defined.includes(op))) return [];
  if (shape.slice(0, shape.length - rowRank).includes(0)) return [NOTHING_TO_DO];
  return [
    {
      name,
      order: rowRank === 0 ? 'sequential' : 'reordered',
      exactFma: true,
      plan: () => planOf(descriptor, machine),
    },
  ];
}
