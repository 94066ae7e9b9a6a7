// Element-wise arithmetic on two operands, of which the second may be a number.
import { accumulatorDType, dtypes, type DType } from '@warpweft/dtype';
import { isIntegral } from '@warpweft/dtype/internal';
import * as ops from '@warpweft/ops';
import { add } from '@warpweft/tensor';

import { refusalCases } from '../cases/errors.js';
import { randomView } from '../cases/properties.js';
import { mapped } from '../cases/special-values.js';
import { scalarCases } from '../cases/views.js';
import { exactly, within, type Bounds } from '../harness/bounds.js';
import { each, type Context } from '../harness/case.js';
import { checkProblem } from '../harness/check-problem.js';
import { byEffort, dtypesFrom, isAtLeast, type FullProfile } from '../harness/effort.js';
import { vary, type Problem } from '../harness/problem.js';
import { Random } from '../harness/random.js';
import type { Callable, OperationRecord } from '../harness/record.js';
import { accuracyOf, estimate } from '../reference/accuracy.js';
import { combine, OPERATORS, rangeOf, scalarOf, type Operator } from '../reference/elementwise.js';
import { broadcast, broadcastShape, type HostArray, type Shape } from '../reference/host-array.js';
import { castValues } from './cast-values.js';
import { LARGE, shapesFor } from './copy.js';
import { define, FLOATS, type Call, type Definition, type Form } from './rows.js';

/** Away from zero, for a divisor. */
const notTiny = /* @__PURE__ */ mapped((value) => value + (value < 0 ? -1 : 1) / 64);

function pair(dtype: DType, a: Shape, b: Shape): Call {
  const inputs = { a: { dtype, shape: a }, b: { dtype, shape: b, ...(FLOATS.includes(dtype) && { domain: notTiny }) } };
  return { inputs, out: { dtype, shape: broadcastShape(a, b) } };
}

function withNumber(dtype: DType, shape: Shape, b: number): Call {
  return { inputs: { a: { dtype, shape } }, out: { dtype, shape }, settings: { b } };
}

const FORMS: readonly Form[] = [
  ['smoke', (dtype, { m, n }) => pair(dtype, [m, n], [m, n])],
  ['light', (dtype, { m, n }) => pair(dtype, [m, n], [n])],
  ['light', (dtype, { m, n }) => withNumber(dtype, [m, n], isIntegral(dtype) ? -70001 : 1.1)],
  ['standard', (dtype, { m, n }) => pair(dtype, [m, n], [m, 1])],
  ['standard', (dtype, { batch, m, n }) => pair(dtype, [batch, 1, n], [m, 1])],
  ['standard', (dtype, { m, n }) => pair(dtype, [], [m, n])],
];

/** Every edge of the dtype, against itself and against the others. */
function edgePairs(dtype: DType, { strictIeee }: FullProfile): Call[] {
  if (!strictIeee && !isIntegral(dtype)) return [];
  const edges = castValues(new Random(dtype), dtype, { strictIeee, exhaustive: false });
  const operand = (values: HostArray['values']): Call['out'] => ({
    dtype,
    shape: edges.shape,
    fill: () => ({ ...edges, values }),
  });
  return [edges.values, edges.values.toReversed()].map((other) => ({
    inputs: { a: operand(edges.values), b: operand(other) },
    out: { dtype, shape: edges.shape },
  }));
}

/** A number is rounded to the accumulator dtype, not to the tensor's. */
function referenceOf(operator: Operator, error?: 'rounding' | 'division'): Callable['reference'] {
  return ({ a, b: tensor }, { dtype, settings, out }, { strictIeee }): Bounds => {
    const number = settings.b as number | undefined;
    const b = number === undefined ? tensor : scalarOf(accumulatorDType(dtype), number);
    if (strictIeee || !error || isIntegral(dtype)) return exactly(combine(a, b, operator));
    const accuracy = accuracyOf(dtype, strictIeee);
    const [left, right] = [a, b].map((array) => broadcast(array, out.shape).values as Float64Array);
    const result = estimate(left.length, (index) => {
      const value = operator(left[index], right[index]);
      return [value, accuracy[error] * Math.abs(value) + accuracy.underflow];
    });
    return within(result, dtype, out.shape);
  };
}

function binary(
  name: string,
  call: Callable['call'],
  own: Pick<Definition, 'reference'> & Partial<Definition>,
): OperationRecord {
  return define({
    name,
    call,
    dtypes: [...FLOATS, 'int32'],
    parameters: ['a', 'b'],
    inPlace: ['a', 'b'],
    forms: FORMS,
    examples: { extremes: ['light', edgePairs] },
    scalars: [0.3, -7, 1, 1e-3, 0, 2].map((b) => ({ settings: { b } })),
    refusals: (zeros) => [
      ['SHAPE_MISMATCH', 'shapes that do not broadcast', () => call(...([zeros([2, 3]), zeros([2])] as never[]))],
      ['DTYPE_MISMATCH', 'two dtypes', () => call(...([zeros([2]), zeros([2], 'float16')] as never[]))],
    ],
    ...own,
  });
}

/** It takes all 17 dtypes, so each gets one case, with a sample of what the common ones do. */
async function checkAdds(context: Context, dtype: DType): Promise<void> {
  const { profile, random } = context;
  const problemOf = (call: Call): Problem => ({ operation: arithmetic.add, dtype, settings: {}, depth: 1, ...call });
  const check = async (problem: Problem): Promise<void> => {
    await checkProblem(context, problem);
    for (const inPlace of Object.keys(problem.inputs))
      await checkProblem(context, vary(problem, { inPlace }), 'chosen');
  };
  for (const shape of shapesFor(profile, dtype)) {
    await check(problemOf(pair(dtype, shape, shape)));
    for (let round = 0; shape !== LARGE && round < byEffort(profile, 0, 1, 2, 20); round++) {
      const part = (): Shape => shape.slice(random.integer(0, 1)).map((extent) => (random.chance(0.3) ? 1 : extent));
      const [a, b, out] = [0, 1, 2].map(() => randomView(random, dtype));
      await check(vary(problemOf(pair(dtype, part(), part())), { inputs: [a, b], out }));
    }
  }
  if (!isAtLeast(profile, 'light')) return;
  for (const call of edgePairs(dtype, profile)) await check(problemOf(call));
  const number = dtype === 'bool' ? 1 : !isIntegral(dtype) ? 1.1 : Number(rangeOf(dtype)[1] % 2n ** 53n) - 4;
  if (profile.revision > 1) await check(problemOf(withNumber(dtype, [3, 67], number)));
}

export const arithmetic: Record<'add' | 'sub' | 'mul' | 'div' | 'maximum' | 'minimum', OperationRecord> = {
  add: binary('add', add, {
    reference: referenceOf(OPERATORS.add),
    revision: 1,
    dtypes,
    examples: {},
    cases: [
      (profile) => each('add', dtypesFrom(profile, 'add', 'light'), checkAdds),
      (profile, record) => (profile.revision > 1 ? scalarCases(profile, record) : []),
      refusalCases,
    ],
  }),
  sub: binary('sub', ops.sub, { reference: referenceOf(OPERATORS.sub, 'rounding'), isSibling: true }),
  mul: binary('mul', ops.mul, { reference: referenceOf(OPERATORS.mul, 'rounding') }),
  div: binary('div', ops.div, { reference: referenceOf(OPERATORS.div, 'division'), dtypes: FLOATS, isSibling: true }),
  maximum: binary('maximum', ops.maximum, { reference: referenceOf(OPERATORS.max), isSibling: true }),
  minimum: binary('minimum', ops.minimum, { reference: referenceOf(OPERATORS.min), isSibling: true }),
};
