// What the operations between products share. Unless they say otherwise, n is the length of a row and m their number.
import type { DType } from '@warpweft/dtype';

import { COMMON_CASES } from '../cases/index.js';
import { around } from '../cases/kernels.js';
import { mapped } from '../cases/special-values.js';
import { each } from '../harness/case.js';
import { checkProblem } from '../harness/check-problem.js';
import { byEffort, dtypesFrom, isAtLeast, type Effort, type FullProfile } from '../harness/effort.js';
import type { OperandDescription, Problem } from '../harness/problem.js';
import type { CasesOf, OperationRecord, Sizes } from '../harness/record.js';
import type { Shape } from '../reference/host-array.js';

export const FLOATS: readonly DType[] = ['float64', 'float32', 'float16', 'bfloat16'];

/** A problem, less what its record knows. */
export type Call = Pick<Problem, 'inputs' | 'out'> & Partial<Problem>;

/** A kind of call at any sizes, the effort from which it is checked, and the sizes to start at where they matter. */
export type Form = readonly [from: Effort, call: (dtype: DType, sizes: Sizes) => Call, sizes?: Partial<Sizes>];

/** Calls that aim at one thing, and the effort from which they are made. Other dtypes than float32 wait for the next. */
export type Examples = readonly [from: Effort, calls: (dtype: DType, profile: FullProfile) => readonly Call[]];

export interface Definition
  extends
    Pick<OperationRecord, 'name' | 'parameters' | 'call' | 'reference'>,
    Omit<Partial<OperationRecord>, 'name' | 'parameters' | 'call' | 'reference'> {
  readonly forms: readonly Form[];
  /** Each gives the cases `<operation>/<key>/<dtype>`. */
  readonly examples?: Readonly<Record<string, Examples>>;
}

/** Vectors, unrolled groups of them, groups of threads, and the blocks that a long row is cut into. */
const WIDTHS = [4, 8, 16, 64, 256, 1024, 4096];

function rowEdges(profile: FullProfile, dtype: DType): Partial<Sizes>[] {
  // prettier-ignore
  const crossings = [{ m: 2, n: 1061 }, { m: 67, n: 3 }];
  if (!isAtLeast(profile, 'light')) return crossings.slice(0, dtype === 'float32' ? 2 : 1);
  if (!isAtLeast(profile, dtype === 'float32' ? 'standard' : 'thorough'))
    return [...crossings, ...(dtype === 'float32' ? [1, 15, 16, 17, 64, 257] : [16]).map((n) => ({ n }))];
  const widths = isAtLeast(profile, 'thorough') ? [...WIDTHS, 32, 128, 512, 2048] : WIDTHS;
  return [
    ...crossings,
    { batch: 1, m: 1, n: 1, k: 1 },
    ...[1, 2, ...widths.flatMap(around)].map((n) => ({ m: 2, n })),
    ...[1, ...[4, 16, 256].flatMap(around)].map((m) => ({ m, n: 5 })),
  ];
}

/** A record of the contract's second revision. It takes floats, and its random problems are its forms at any sizes. */
export function define({ forms, examples = {}, ...own }: Definition): OperationRecord {
  const problemOf = (dtype: DType, call: Call): Problem => ({
    operation: record,
    dtype,
    settings: {},
    depth: 1,
    ...call,
  });
  const exampleCases: CasesOf = (profile) =>
    Object.entries(examples).flatMap(([kind, [from, calls]]) => {
      const dtypes = dtypesFrom(
        profile,
        own.name,
        from === 'smoke' ? 'light' : from === 'light' ? 'standard' : 'thorough',
      );
      return each(`${own.name}/${kind}`, isAtLeast(profile, from) ? dtypes : [], async (context, dtype) => {
        for (const call of calls(dtype, profile))
          await checkProblem(context, problemOf(dtype, call), byEffort(profile, 'chosen', 'every'));
      });
    });
  const record: OperationRecord = {
    revision: 2,
    dtypes: FLOATS,
    sweeps: [['m', 'n'], ['n'], ['m']],
    emptyAxes: ['m', 'n'],
    edges: rowEdges,
    probes: forms.map(([from, call, sizes], index) => ({
      sizes: { batch: 2, m: 5, n: 19, k: 3, ...sizes },
      sweeps: index < 2,
      from,
      problem: (dtype, at) => problemOf(dtype, call(dtype, at)),
    })),
    random: (random, dtype, maxSize) => {
      const [m, n, k] = [maxSize, 4 * maxSize, maxSize / 2].map((most) => random.size(most));
      return problemOf(dtype, random.pick(forms)[1](dtype, { batch: random.integer(1, 3), m, n, k }));
    },
    ...own,
    cases: [...(own.cases ?? COMMON_CASES), exampleCases],
  };
  return record;
}

/** A call whose result is like its input `x`. */
export function onto(x: OperandDescription, rest: Partial<Call> = {}): Call {
  return { ...rest, inputs: { x, ...rest.inputs }, out: { dtype: x.dtype, shape: x.shape } };
}

/** An operand that holds these numbers, over and over. */
export function holding(dtype: DType, shape: Shape, values: readonly number[]): OperandDescription {
  return { dtype, shape, domain: mapped((_, index) => values[index % values.length]) };
}

/** A row too long for one thread, one block or one unbroken sum. */
export function longRow(profile: FullProfile): number {
  return byEffort(profile, 5003, 70001, 600011, 2100001);
}

/** More rows than one axis of a grid holds. Where the reference is slow, the light effort makes do with fewer. */
export function manyRows(profile: FullProfile, isSlow = false): number {
  return isSlow && !isAtLeast(profile, 'standard') ? 3001 : 70001;
}
