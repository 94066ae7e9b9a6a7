// layerNorm and rmsNorm.
import type { DType } from '@warpweft/dtype';
import * as ops from '@warpweft/ops';

import { mapped } from '../cases/special-values.js';
import { within } from '../harness/bounds.js';
import type { Fill } from '../harness/problem.js';
import type { OperationRecord } from '../harness/record.js';
import { accuracyOf, estimate, sumOf, type Accuracy } from '../reference/accuracy.js';
import type { Shape } from '../reference/host-array.js';
import { rowsOf } from '../reference/rows.js';
import { define, holding, longRow, manyRows, onto, type Call } from './rows.js';

interface Statistics {
  /** The row, less its mean in layerNorm. */
  readonly centred: Float64Array;
  /** 1 / √(variance + epsilon). */
  readonly scale: number;
  /** The error that centring leaves in a normalised value, and the relative one of the rest. */
  readonly shift: number;
  readonly relative: number;
}

/** A first mean may be off by `drift`. What is computed from the deviations follows their size, not the mean's. */
function statisticsOf(row: Float64Array, isCentred: boolean, epsilon: number, accuracy: Accuracy): Statistics {
  const { rounding, division, underflow } = accuracy;
  const meanOf = (values: Float64Array): number => sumOf(values) / row.length;
  const centre = (values: Float64Array, mean = meanOf(values)): Float64Array => values.map((x) => x - mean);
  const centred = isCentred ? centre(centre(row)) : row;
  const variance = meanOf(centred.map((x) => x * x));
  const scale = 1 / Math.sqrt(variance + epsilon);

  const meanError = accuracy.sum(row.length) + division + 4 * rounding;
  const drift = isCentred ? meanError * meanOf(row.map(Math.abs)) : 0;
  const shift = isCentred ? scale * (meanError * (Math.sqrt(variance) + drift) + underflow) : 0;
  const varianceError = (meanError + rounding) * (1 + (scale * drift) ** 2) + 2 * scale * drift * shift;
  return { centred, scale, shift, relative: varianceError / 2 + accuracy.sqrt + division + 4 * rounding };
}

function norm(name: 'layerNorm' | 'rmsNorm', defaultEpsilon: number): OperationRecord {
  const isCentred = name === 'layerNorm';
  const call = (dtype: DType, shape: Shape, vectors: Record<string, DType>, domain?: Fill): Call => {
    const due = Object.entries(vectors).filter(([vector]) => isCentred || vector !== 'bias');
    const inputs = Object.fromEntries(due.map(([vector, own]) => [vector, { dtype: own, shape: shape.slice(-1) }]));
    return onto({ dtype, shape, domain }, { inputs });
  };
  const offsets = (dtype: DType): Call[] =>
    [19, 1061].flatMap((n) => {
      const [both, mean] = [{ weight: dtype, bias: dtype }, dtype === 'float64' ? 1e9 : dtype === 'float32' ? 2e4 : 60];
      return [
        call(
          dtype,
          [3, n],
          both,
          mapped((value, index) => (index < n ? -mean : mean) + value),
        ),
        call(
          dtype,
          [3, n],
          both,
          mapped((value) => 1e-3 * value),
        ), // epsilon matters
        call(
          dtype,
          [3, n],
          both,
          mapped((value) => 5e4 * value),
        ), // squares pass float16's range
        call(
          dtype,
          [3, n],
          both,
          mapped((value, index) => (index % n === 0 ? 3e4 : value)),
        ),
        call(dtype, [3, n], both, holding(dtype, [], [0]).domain),
      ];
    });
  return define({
    name,
    parameters: ['x'],
    inPlace: ['x'],
    call: ops[name],
    isSibling: !isCentred,
    forms: [
      ['smoke', (dtype, { m, n }) => call(dtype, [m, n], { weight: dtype, bias: dtype })],
      ['light', (dtype, { batch, m, n }) => call(dtype, [batch, m, n], {})],
      ['light', (dtype, { m, n }) => call(dtype, [m, n], { weight: 'float32', bias: 'float32' })],
      ['standard', (dtype, { m, n }) => call(dtype, [m, n], { bias: dtype })],
      ['standard', (dtype, { m, n }) => call(dtype, [m, n], { weight: dtype })],
    ],
    examples: {
      extremes: ['smoke', offsets],
      long: [
        'light',
        (dtype, profile) =>
          [[longRow(profile)], [manyRows(profile, true), 2]].map((shape) => call(dtype, shape, { weight: dtype })),
      ],
    },
    scalars: [0.5, 1e-2, 0, 3].map((epsilon) => ({ settings: { epsilon } })),
    reference: (arrays, { settings: { epsilon = defaultEpsilon } }, { strictIeee }) => {
      const { dtype, shape, values } = arrays.x;
      const [weight, bias] = ['weight', 'bias'].map((vector) =>
        vector in arrays ? (arrays[vector].values as Float64Array) : undefined,
      );
      const [length, accuracy] = [shape[shape.length - 1], accuracyOf(dtype, strictIeee)];
      const rows = rowsOf(arrays.x, [shape.length - 1]).map((row) =>
        statisticsOf(row, isCentred, epsilon as number, accuracy),
      );
      const result = estimate(values.length, (index) => {
        const { centred, scale, shift, relative } = rows[Math.floor(index / length)];
        const [factor, added] = [weight?.[index % length] ?? 1, bias?.[index % length] ?? 0];
        const scaled = centred[index % length] * scale * factor;
        const last = accuracy.rounding * Math.abs(scaled + added) + accuracy.underflow * (2 + scale);
        return [scaled + added, shift * Math.abs(factor) + relative * Math.abs(scaled) + last];
      });
      return within(result, dtype, shape);
    },
    refusals: (zeros) => [
      ['SHAPE_MISMATCH', 'a weight of the wrong length', () => ops[name](zeros([2, 3]), { weight: zeros([2]) })],
      ['DTYPE_MISMATCH', 'a narrower weight', () => ops[name](zeros([2, 3]), { weight: zeros([3], 'float16') })],
      ['INVALID_ARGUMENT', 'a negative epsilon', () => ops[name](zeros([2, 3]), { epsilon: -1 })],
    ],
  });
}

export const norms = { layerNorm: norm('layerNorm', 1e-5), rmsNorm: norm('rmsNorm', 1e-6) };
