// argmax and topK. NaN is the largest value, 0 equals −0, and among equals the lower index comes first.
import type { DType } from '@warpweft/dtype';
import { isIntegral } from '@warpweft/dtype/internal';
import * as ops from '@warpweft/ops';

import { mapped } from '../cases/special-values.js';
import { exactly } from '../harness/bounds.js';
import type { FullProfile } from '../harness/effort.js';
import type { OperandDescription } from '../harness/problem.js';
import { integerArray } from '../reference/elementwise.js';
import { largest, rowsOf, topK as topKOf } from '../reference/rows.js';
import { reducing } from './reduce.js';
import { define, FLOATS, holding, longRow, manyRows, type Call } from './rows.js';

/** Rows whose largest values come several times, far apart, and rows in which all are equal or lowest. */
function tied(dtype: DType, { strictIeee }: FullProfile): OperandDescription[] {
  return [7, 70, 1300].flatMap((n): OperandDescription[] => {
    const shape = [3, n];
    if (isIntegral(dtype)) {
      const cycles = [[1, 5, -2, 5], [-(2 ** 31)], [2 ** 31 - 2, 2 ** 31 - 1, -1], [2 ** 24, 2 ** 24 + 1]];
      return cycles.map((cycle) => ({
        dtype,
        shape,
        domain: () => integerArray(dtype, shape, (at) => BigInt(cycle[at % cycle.length])),
      }));
    }
    const special = [[-Infinity], [NaN], [-0, 0, -1, 0], [1, Infinity, 2, -NaN, NaN]];
    return [
      { dtype, shape, domain: mapped((value) => Math.round(4 * value) - 9) },
      { dtype, shape, domain: mapped((_, index) => index) },
      ...[[-3], ...(strictIeee ? special : [])].map((values) => holding(dtype, shape, values)),
    ];
  });
}

function along(x: OperandDescription, axis?: number, keepDims?: boolean): Call {
  return { ...reducing(x, { axis: axis ?? -1, keepDims }, 'int32'), settings: { axis, keepDims }, depth: 1 };
}

const argmax = define({
  name: 'argmax',
  parameters: ['x'],
  call: ops.argmax,
  emptyAxes: ['m'],
  forms: [
    ['smoke', (dtype, { m, n }) => along({ dtype, shape: [m, n] })],
    ['light', (dtype, { m, n }) => along({ dtype, shape: [n, m] }, 0, true)],
    ['standard', (dtype, { batch, m, n }) => along({ dtype, shape: [batch, n, m] }, -2)],
  ],
  examples: {
    ties: ['smoke', (dtype, profile) => tied(dtype, profile).map((x) => along(x))],
    long: [
      'light',
      (dtype, profile) => [[longRow(profile)], [manyRows(profile), 2]].map((shape) => along({ dtype, shape })),
    ],
  },
  reference: ({ x }, { settings: { axis = -1 }, out }) => {
    const rows = rowsOf(x, [((axis as number) + x.shape.length) % x.shape.length]);
    return exactly({ ...out, values: Float64Array.from(rows, (row) => largest(row, 1)[0]) });
  },
  refusals: (zeros) => [
    ['INVALID_ARGUMENT', 'an axis out of range', () => ops.argmax(zeros([2, 3]), { axis: -3 })],
    ['SHAPE_MISMATCH', 'an empty axis', () => ops.argmax(zeros([2, 0]))],
  ],
});

/** `k` is cut down to the row's length. */
function top(x: OperandDescription, most: number): Call {
  const k = Math.min(most, x.shape[x.shape.length - 1]);
  return { inputs: { x }, out: { dtype: x.dtype, shape: [...x.shape.slice(0, -1), k] }, settings: { k } };
}

const topK = define({
  name: 'topK',
  dtypes: [...FLOATS, 'int32'],
  parameters: ['x', 'k'],
  call: (...[x, k]: Parameters<typeof ops.topK>) => {
    const { values, indices } = ops.topK(x, k);
    return [values, indices];
  },
  lacksOut: true,
  emptyAxes: ['m', 'k'],
  forms: [
    ['smoke', (dtype, { m, n, k }) => top({ dtype, shape: [m, n] }, k)],
    ['light', (dtype, { batch, m, n }) => top({ dtype, shape: [batch, m, n] }, 256), { m: 2 }],
  ],
  examples: {
    ties: ['smoke', (dtype, profile) => tied(dtype, profile).map((x) => top(x, 3))],
    counts: ['light', (dtype) => [1, 2, 16, 17, 40, 64, 65, 255, 256].map((k) => top({ dtype, shape: [2, 300] }, k))],
    long: [
      'light',
      (dtype, profile) => [
        top({ dtype, shape: [longRow(profile)] }, 40),
        top({ dtype, shape: [manyRows(profile), 2] }, 1),
      ],
    ],
  },
  reference: ({ x }, { settings }) =>
    topKOf(x, settings.k as number).map((result) => exactly(result, { signedZeros: true })),
  refusals: (zeros) => [
    ['INVALID_ARGUMENT', 'a negative k', () => ops.topK(zeros([2, 3]), -1)],
    ['SHAPE_MISMATCH', 'more than the row holds', () => ops.topK(zeros([2, 3]), 4)],
  ],
});

export const rankings = { argmax, topK };
