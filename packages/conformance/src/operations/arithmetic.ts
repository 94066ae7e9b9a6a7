// Element-wise arithmetic on two operands.
import { dtypes, type DType } from '@warpweft/dtype';
import { add } from '@warpweft/tensor';

import { refusalCases } from '../cases/errors.js';
import { randomView } from '../cases/properties.js';
import { exactly } from '../harness/bounds.js';
import { each, type Context } from '../harness/case.js';
import { checkProblem } from '../harness/check-problem.js';
import { byEffort, dtypesFrom, isAtLeast } from '../harness/effort.js';
import { vary, type Problem } from '../harness/problem.js';
import type { Callable, OperationRecord } from '../harness/record.js';
import * as reference from '../reference/elementwise.js';
import { broadcastShape, type Shape } from '../reference/host-array.js';
import { castValues } from './cast-values.js';
import { LARGE, shapesFor } from './copy.js';
import { ROWS } from './rows.js';

function problemOf(operation: Callable, dtype: DType, a: Shape, b: Shape): Problem {
  const [inputs, out] = [
    { a: { dtype, shape: a }, b: { dtype, shape: b } },
    { dtype, shape: broadcastShape(a, b) },
  ];
  return { operation, dtype, inputs, out, settings: {}, depth: 1 };
}

async function checkAdds(context: Context, dtype: DType): Promise<void> {
  const { profile, random } = context;
  const check = async (problem: Problem): Promise<void> => {
    await checkProblem(context, problem);
    for (const inPlace of ['a', 'b']) await checkProblem(context, vary(problem, { inPlace }), 'chosen');
  };
  for (const shape of shapesFor(profile, dtype)) {
    await check(problemOf(sum, dtype, shape, shape));
    for (let round = 0; shape !== LARGE && round < byEffort(profile, 0, 1, 2, 20); round++) {
      const part = (): Shape => shape.slice(random.integer(0, 1)).map((extent) => (random.chance(0.3) ? 1 : extent));
      const [a, b, out] = [0, 1, 2].map(() => randomView(random, dtype));
      await check(vary(problemOf(sum, dtype, part(), part()), { inputs: [a, b], out }));
    }
  }
  if (!profile.strictIeee || !isAtLeast(profile, 'light')) return;
  const edges = castValues(random, dtype, { strictIeee: true, exhaustive: false });
  for (const other of [edges, { ...edges, values: edges.values.toReversed() }]) {
    const inputs = [edges, other].map((array) => ({ fill: () => array }));
    await check(vary(problemOf(sum, dtype, edges.shape, edges.shape), { inputs }));
  }
}

const sum: OperationRecord = {
  ...ROWS,
  name: 'add',
  dtypes,
  parameters: ['a', 'b'],
  inPlace: ['a', 'b'],
  call: add,
  probes: [
    { sizes: { batch: 1, m: 3, n: 7, k: 1 }, problem: (dtype, { m, n }) => problemOf(sum, dtype, [m, n], [m, n]) },
  ],
  random: (random, dtype, maxSize) => problemOf(sum, dtype, [random.size(maxSize)], []),
  reference: ({ a, b }) => exactly(reference.add(a, b)),
  cases: [(profile) => each('add', dtypesFrom(profile, 'add', 'light'), checkAdds), refusalCases],
};

export const arithmetic = { add: sum };
