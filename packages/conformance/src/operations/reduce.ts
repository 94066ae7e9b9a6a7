// sum, mean, max and min.
import type { DType } from '@warpweft/dtype';
import * as ops from '@warpweft/ops';

import { mapped } from '../cases/special-values.js';
import { within } from '../harness/bounds.js';
import type { FullProfile } from '../harness/effort.js';
import type { OperandDescription, Settings } from '../harness/problem.js';
import type { OperationRecord, Refusal } from '../harness/record.js';
import { accuracyOf, ANYTHING, estimate, estimateMean, estimateSum } from '../reference/accuracy.js';
import type { Accuracy, Estimated } from '../reference/accuracy.js';
import { sizeOf, type Shape } from '../reference/host-array.js';
import { rowsOf } from '../reference/rows.js';
import { define, longRow, manyRows, type Call, type Definition, type Form } from './rows.js';

function axesOf({ length }: Shape, { axis }: Settings): Shape {
  return axis === undefined ? [...Array(length).keys()] : [axis as number].flat().map((one) => (one + length) % length);
}

export function reducing(x: OperandDescription, settings: Settings, dtype = x.dtype): Call {
  const axes = axesOf(x.shape, settings);
  const shape = x.shape.flatMap((extent, axis) => (axes.includes(axis) ? (settings.keepDims ? 1 : []) : extent));
  return { inputs: { x }, out: { dtype, shape }, settings, depth: sizeOf(axes.map((axis) => x.shape[axis])) };
}

/** Long sums have whole values, which show a missing term. A maximum needs distinct ones. */
function formsOf(isSum: boolean): Form[] {
  const call = (dtype: DType, shape: Shape, settings: Settings): Call => ({
    ...reducing({ dtype, shape }, settings),
    ...(!isSum && { depth: 1 }),
  });
  return [
    ['smoke', (dtype, { m, n }) => call(dtype, [m, n], { axis: -1 })],
    ['smoke', (dtype, { m, n }) => call(dtype, [n, m], { axis: 0, keepDims: true })],
    ['light', (dtype, { m, n }) => call(dtype, [m, n], {})],
    ['light', (dtype, { m, n, k }) => call(dtype, [k, m, n], { axis: [0, -1] })],
    ['standard', (dtype, { batch, m, n }) => call(dtype, [batch, n, m], { axis: 1 })],
    ['standard', (dtype, { batch, m, n, k }) => call(dtype, [batch, k, n, m], { axis: [2, 1], keepDims: true })],
  ];
}

function everyAxis(dtype: DType): Call[] {
  const subsets = Array.from({ length: 15 }, (_, bits) => [0, 1, 2, 3].filter((axis) => ((bits + 1) >> axis) & 1));
  return [
    ...subsets.map((axis, index) => reducing({ dtype, shape: [3, 2, 5, 9] }, { axis, keepDims: index % 3 === 0 })),
    reducing({ dtype, shape: [] }, {}),
    reducing({ dtype, shape: [4, 1, 3] }, { axis: 1 }),
    reducing({ dtype, shape: [2, 3, 2, 1, 2, 3, 2, 2] }, { axis: [0, 2, 4, 6] }),
  ];
}

/** Terms that are all but equal round the same way, so an unbroken sum drifts in proportion to its length. */
function longRows(dtype: DType, profile: FullProfile): Call[] {
  const domain = mapped((value) => 0.0123 + value * 1e-6);
  const length = longRow(profile);
  const calls = [
    reducing({ dtype, shape: [length], domain }, {}),
    reducing({ dtype, shape: [length >> 3, 3], domain }, { axis: 0 }),
    reducing({ dtype, shape: [length >> 3, 3], domain, arrangement: 'padded' }, {}),
    reducing({ dtype, shape: [manyRows(profile), 2] }, { axis: 1 }),
  ];
  return [...calls.map((call) => ({ ...call, depth: 1 })), reducing({ dtype, shape: [length] }, {})];
}

/** The first and the last cell decide, and every other has the wrong sign for a padding of zeros to hide behind. */
function oneSigned(dtype: DType): Call[] {
  return [1, -1].flatMap((sign) =>
    [5, 37, 1061].map((n) => {
      const domain = mapped((value, index) => sign * (index === 0 || index === 2 * n - 1 ? 1 : 3 + value));
      return { ...reducing({ dtype, shape: [2, n], domain }, { axis: 1 }), depth: 1 };
    }),
  );
}

function reduction(
  name: 'sum' | 'mean' | 'max' | 'min',
  rule: (row: Float64Array, accuracy: Accuracy) => Estimated,
  own?: Partial<Definition>,
): OperationRecord {
  const isSum = name === 'sum' || name === 'mean';
  return define({
    name,
    parameters: ['x'],
    call: ops[name],
    forms: formsOf(isSum),
    emptyAxes: isSum ? ['m', 'n'] : [],
    examples: { axes: ['light', everyAxis], long: ['light', longRows], ...(!isSum && { signs: ['light', oneSigned] }) },
    reference: ({ x }, { settings, out }, { strictIeee }) => {
      const [rows, accuracy] = [rowsOf(x, axesOf(x.shape, settings)), accuracyOf(x.dtype, strictIeee)];
      const isUndefined = name === 'mean' && !strictIeee && x.values.length === 0;
      const result = estimate(rows.length, (row) => (isUndefined ? ANYTHING : rule(rows[row], accuracy)));
      return within(result, x.dtype, out.shape);
    },
    refusals: (zeros) => [
      ['INVALID_ARGUMENT', 'an axis out of range', () => ops[name](zeros([2, 3]), { axis: 2 })],
      ['INVALID_ARGUMENT', 'an axis twice', () => ops[name](zeros([2, 3]), { axis: [1, -1] })],
      ...(isSum ? [] : [['SHAPE_MISMATCH', 'an empty axis', () => ops[name](zeros([2, 0]), { axis: 1 })] as Refusal]),
    ],
    ...own,
  });
}

export const reductions = {
  sum: reduction('sum', estimateSum),
  mean: reduction('mean', (row, accuracy) => estimateMean(row, row.length, accuracy), { isSibling: true }),
  max: reduction('max', (row) => [row.reduce((a, b) => Math.max(a, b)), 0], { isSibling: true }),
  min: reduction('min', (row) => [row.reduce((a, b) => Math.min(a, b)), 0], { isSibling: true }),
};
