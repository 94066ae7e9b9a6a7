// softmax.
import type { DType } from '@warpweft/dtype';
import * as ops from '@warpweft/ops';

import { mapped } from '../cases/special-values.js';
import { within } from '../harness/bounds.js';
import type { FullProfile } from '../harness/effort.js';
import type { Fill } from '../harness/problem.js';
import { accuracyOf, estimate, sumOf, type Accuracy } from '../reference/accuracy.js';
import { exponentialError } from '../reference/attention.js';
import { sizeOf, type Shape } from '../reference/host-array.js';
import { rowsOf } from '../reference/rows.js';
import { define, longRow, manyRows, onto, type Call } from './rows.js';

/** The probabilities, and the error of each. */
function softmaxOf(row: Float64Array, accuracy: Accuracy): Float64Array[] {
  const maximum = row.reduce((a, b) => Math.max(a, b), -Infinity);
  const terms = row.map((x) => Math.exp(x - maximum));
  const total = sumOf(terms);
  const errors = terms.map((term, index) => term && (term / total) * exponentialError(row[index] - maximum, accuracy));
  const shared = sumOf(errors) + accuracy.sum(row.length) + accuracy.division + accuracy.rounding;
  const values = terms.map((term) => term / total);
  return [
    values,
    errors.map((error, index) => (row[index] === -Infinity ? 0 : error + shared * values[index] + accuracy.flush)),
  ];
}

const logits = /* @__PURE__ */ mapped((value) => 6 * value);

function along(dtype: DType, shape: Shape, axis?: number, domain = logits): Call {
  return onto({ dtype, shape, domain }, { settings: { axis } });
}

function extremes(dtype: DType, { strictIeee }: FullProfile): Call[] {
  const huge = dtype === 'float16' ? 6e4 : 1e38;
  return [19, 1061].flatMap((n) => {
    const domains: Fill[] = [
      mapped((value) => 1000 + 6 * value),
      mapped((value) => -1000 + 6 * value),
      mapped((value) => huge * value),
      mapped((_, index) => (index % n) / 8), // the maximum grows at every step
      mapped((value, index) => (index % n < n - 2 ? -Infinity : value)), // whole blocks with no finite value
      mapped((value, index) => (index % n > 0 && value < 0.5 ? -Infinity : value)),
      ...(strictIeee ? [mapped((value, index) => (index < n ? -Infinity : value))] : []),
    ];
    return domains.map((domain) => along(dtype, [2, n], -1, domain));
  });
}

export const softmax = define({
  name: 'softmax',
  parameters: ['x'],
  inPlace: ['x'],
  call: ops.softmax,
  forms: [
    ['smoke', (dtype, { m, n }) => along(dtype, [m, n])],
    ['light', (dtype, { m, n }) => along(dtype, [n, m], 0)],
    ['standard', (dtype, { batch, m, n, k }) => along(dtype, [batch, n, k, m], -3)],
  ],
  examples: {
    extremes: ['smoke', extremes],
    long: ['light', (dtype, profile) => [along(dtype, [longRow(profile)]), along(dtype, [manyRows(profile, true), 2])]],
  },
  reference: ({ x }, { settings }, { strictIeee }) => {
    const { dtype, shape } = x;
    const axis = (((settings.axis as number | undefined) ?? -1) + shape.length) % shape.length;
    const [length, inner] = [shape[axis], sizeOf(shape.slice(axis + 1))];
    const rows = rowsOf(x, [axis]).map((row) => softmaxOf(row, accuracyOf(dtype, strictIeee)));
    const result = estimate(x.values.length, (index) => {
      const [values, errors] = rows[Math.floor(index / inner / length) * inner + (index % inner)];
      const column = Math.floor(index / inner) % length;
      return [values[column], errors[column]];
    });
    return within(result, dtype, shape);
  },
  refusals: (zeros) => [['INVALID_ARGUMENT', 'an axis out of range', () => ops.softmax(zeros([2, 3]), { axis: 2 })]],
});
