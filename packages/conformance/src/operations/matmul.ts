// matmul.
import { dtypes, type DType } from '@warpweft/dtype';
import * as gemm from '@warpweft/gemm';

import { each, type NamedCheck } from '../harness/case.js';
import { checkProblem } from '../harness/check-problem.js';
import { byEffort, dtypesFrom, isAtLeast, type FullProfile } from '../harness/effort.js';
import { vary, type Problem, type Variation } from '../harness/problem.js';
import type { Random } from '../harness/random.js';
import type { OperationRecord, Probe } from '../harness/record.js';
import type { Shape } from '../reference/host-array.js';
import * as reference from '../reference/matmul.js';
import { expectedOfProduct, product } from './product.js';

export function matmulProblem(dtype: DType, a: Shape, b: Shape, variation: Variation = {}): Problem {
  const problem: Problem = {
    operation: matmul,
    dtype,
    inputs: { a: { dtype, shape: a }, b: { dtype, shape: b } },
    out: { dtype, shape: reference.matmulShape(a, b) },
    settings: {},
    depth: a[a.length - 1],
    channels: b.length > 1 ? b[b.length - 1] : 1,
  };
  return vary(problem, variation);
}

function probe([batch, m, n, k]: Shape, variation: Variation = {}, sweeps = false): Probe {
  return {
    sizes: { batch, m, n, k },
    sweeps,
    problem: (dtype, { batch, m, n, k }) => {
      const leading = batch > 1 ? [batch] : [];
      return matmulProblem(dtype, [...leading, m, k], [...leading, k, n], variation);
    },
  };
}

const transposed = { arrangement: 'transposed' } as const;
const weightRows: Variation = { inputs: [{}, transposed] };
const constantWeight: Variation = { inputs: [{}, { constant: true }] };
const constantWeightRows: Variation = { inputs: [{}, { ...transposed, constant: true }] };

function randomMatmul(random: Random, dtype: DType, maxSize: number): Problem {
  const [m, n, k] = [0, 1, 2].map(() => (random.chance(0.02) ? 0 : random.size(maxSize)));
  const batch = Array.from({ length: random.pick([0, 0, 0, 1, 1, 2, 3]) }, () => random.integer(1, 3));
  const someBatch = (): Shape =>
    batch.slice(random.pick([0, 0, 1, 3])).map((extent) => (random.chance(0.25) ? 1 : extent));
  const a = random.chance(0.07) ? [k] : [...someBatch(), m, k];
  const b = random.chance(0.07) ? [k] : [...someBatch(), k, n];
  return matmulProblem(dtype, a, b);
}

/** NumPy's shape rules, down to the empty and up to rank 8. */
// prettier-ignore
const SHAPES: readonly (readonly [Shape, Shape])[] = [
  [[1], [1]], [[7], [7]], [[2, 3], [3]], [[3], [3, 2]], [[3], [5, 3, 4]], [[5, 4, 3], [3]], [[2, 1, 1, 3], [3]],
  [[1, 5, 3], [3, 2]], [[4, 5, 3], [3, 2]], [[5, 3], [4, 3, 2]], [[4, 1, 3], [3, 2]], [[4, 1, 3], [4, 3, 1]],
  [[2, 3, 4, 5], [3, 5, 2]], [[2, 1, 4, 5], [1, 3, 5, 2]], [[3, 1, 1, 5], [2, 5, 2]], [[1, 3, 1, 5], [2, 1, 5, 2]],
  [[2, 1, 2, 1, 2, 1, 3, 2], [1, 2, 1, 2, 1, 2, 2, 3]], [[2, 2, 2, 2, 2, 2, 3, 2], [2, 3]],
  [[0], [0]], [[3, 0], [0, 4]], [[2, 3, 0], [2, 0, 4]], [[0, 3], [3, 4]], [[2, 3], [3, 0]], [[0, 2, 3], [1, 3, 4]],
];

const EPILOGUES: readonly Variation[] = [
  {},
  { bias: {}, addend: { arrangement: 'reversed' }, out: { arrangement: 'padded' } },
  { inputs: [{ arrangement: 'reversed' }, { arrangement: 'rotated', constant: true }], inPlace: 'addend' },
  { inputs: [{ repeats: [0] }, { repeats: [0] }], addend: { rank: 1 }, out: { arrangement: 'reversed' } },
];

function shapeCases(profile: FullProfile): NamedCheck[] {
  return each('matmul/shapes', dtypesFrom(profile, 'matmul', 'standard'), async (context, dtype) => {
    const isMain = dtype === 'float32';
    const kernels = isAtLeast(profile, isMain ? 'standard' : 'thorough') ? 'every' : 'chosen';
    for (const variation of isMain ? EPILOGUES.slice(0, byEffort(profile, 1, 2, 4)) : [EPILOGUES[1]]) {
      for (const [a, b] of SHAPES) await checkProblem(context, matmulProblem(dtype, a, b, variation), kernels);
    }
  });
}

export const matmul: OperationRecord = {
  ...product(true),
  name: 'matmul',
  dtypes,
  parameters: ['a', 'b'],
  call: gemm.matmul,
  plan: gemm.planMatmul,
  reference: (arrays, problem, profile) =>
    expectedOfProduct(reference.matmul(arrays.a, arrays.b), arrays, problem, profile),
  emptyAxes: ['m', 'n', 'k'],
  cases: [shapeCases, ...product(true).cases],
  probes: [
    probe([1, 13, 19, 11], {}, true),
    probe([1, 13, 19, 11], weightRows),
    probe([1, 13, 19, 11], { inputs: [transposed] }),
    probe([1, 13, 19, 11], { inputs: [transposed, transposed] }),
    probe([1, 13, 19, 11], constantWeight),
    probe([3, 4, 4, 4], {}, true),
    probe([1, 3, 37, 41], {}, true),
    probe([1, 3, 37, 41], weightRows, true),
    probe([1, 3, 37, 41], constantWeight),
    probe([1, 3, 37, 41], constantWeightRows, true),
    probe([1, 1, 37, 41]),
    probe([1, 1, 37, 41], weightRows),
    probe([1, 37, 1, 41], {}, true),
    probe([1, 37, 3, 41], { inputs: [transposed] }),
    probe([1, 16, 32, 32]),
    probe([1, 16, 32, 32], weightRows),
    probe([1, 16, 32, 32], { inputs: [transposed] }),
    probe([1, 16, 32, 32], { inputs: [transposed, transposed] }),
    probe([1, 3, 5, 1031]),
    probe([1, 2, 3, 16411]),
    probe([1, 64, 64, 64], {}, true),
    probe([1, 64, 64, 64], constantWeightRows),
    probe([1, 256, 256, 128]),
    probe([1, 3, 5, 1031], weightRows),
    probe([1, 64, 64, 520]),
  ],
  random: randomMatmul,
};
