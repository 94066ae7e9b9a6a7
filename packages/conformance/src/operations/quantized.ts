// quantize, dequantize, and gather from a quantised matrix. All three are exact.
import type { DType } from '@warpweft/dtype';
import { gather } from '@warpweft/ops';
import * as quant from '@warpweft/quant';
import { blockFormats, QUANTIZED_FORMATS } from '@warpweft/quant/internal';
import type { Tensor } from '@warpweft/tensor';
import { FLOAT_DTYPES } from '@warpweft/tensor/internal';

import { refusalCases } from '../cases/errors.js';
import { matrixCases } from '../cases/matrices.js';
import { mapped, planted, scaledBy } from '../cases/special-values.js';
import { emptyCases, viewCases } from '../cases/views.js';
import { exactly } from '../harness/bounds.js';
import { each, inFloat32, type NamedCheck } from '../harness/case.js';
import { checkProblem } from '../harness/check-problem.js';
import { byEffort, dtypesFrom, isAtLeast, type FullProfile } from '../harness/effort.js';
import { vary, type OperandDescription, type Problem, type Variation } from '../harness/problem.js';
import type { Callable, OperationRecord } from '../harness/record.js';
import { cast } from '../reference/elementwise.js';
import type { Shape } from '../reference/host-array.js';
import { quantized } from '../reference/quantized.js';
import { gatherRows } from '../reference/rows.js';
import { lookUp, STRAYS } from './gather.js';

type Format = quant.QuantizedFormat;

/** With rows of at least `columns` values. */
export function matrixOperand(format: Format, rows: number, columns: number): OperandDescription {
  const { blockLength } = blockFormats[format];
  return { dtype: 'float32', format, shape: [rows, Math.ceil(columns / blockLength) * blockLength] };
}

/** Two panels, the second ragged, of an odd number of blocks. */
const SIZES = { batch: 1, m: 19, n: 1, k: 96 };
const oddBlocks = (format: Format): number => 3 * blockFormats[format].blockLength;

const shared = {
  revision: 3,
  dtypes: FLOAT_DTYPES,
  sweeps: [],
  emptyAxes: ['m', 'k'],
  edges: () => [],
} as const;

function dequantizing(dtype: DType, format: Format, rows: number, columns: number): Problem {
  const matrix = matrixOperand(format, rows, columns);
  return {
    operation: dequantize,
    dtype,
    inputs: { matrix },
    out: { dtype, shape: matrix.shape },
    settings: { dtype },
    depth: 1,
  };
}

const gatherFromMatrix: Callable = {
  name: 'gather',
  parameters: ['table', 'indices'],
  call: gather,
  reference: ({ table, indices }) => exactly(gatherRows(table, indices)),
};

function gathering(format: Format, rows: number, indexShape: Shape, strays?: readonly number[]): Problem {
  const table = matrixOperand(format, rows, oddBlocks(format));
  const { inputs, out } = lookUp('float32', table.shape, indexShape, strays) as Pick<Problem, 'inputs' | 'out'>;
  return { operation: gatherFromMatrix, dtype: 'float32', inputs: { ...inputs, table }, out, settings: {}, depth: 1 };
}

function decodingCases(profile: FullProfile, record: OperationRecord): NamedCheck[] {
  const formats = profile.dtypes.dequantize.includes('float32') ? QUANTIZED_FORMATS : [];
  return [
    ...each('dequantize/formats', formats, async (context, format) => {
      await checkProblem(context, dequantizing('float32', format, SIZES.m, oddBlocks(format)));
      if (isAtLeast(profile, 'light')) await checkProblem(context, gathering(format, 35, [9]));
      if (isAtLeast(profile, 'standard'))
        await checkProblem(context, dequantizing('float32', format, 130, 1280), 'chosen');
    }),
    ...each(
      'dequantize/dtypes',
      profile.dtypes.dequantize.filter((dtype) => dtype !== 'float32'),
      (context, dtype) => checkProblem(context, dequantizing(dtype, 'q5_1', SIZES.m, SIZES.k), 'chosen'),
    ),
    ...inFloat32(profile, record, 'gather', async (context) => {
      const strided: Variation = { inputs: [{}, { arrangement: 'transposed' }], out: { arrangement: 'reversed' } };
      const problems = [
        gathering('q8_0', 7, [24], STRAYS),
        vary(gathering('q4_K', 35, [2, 3]), strided),
        gathering('q4_0', 3, []),
        gathering('q4_0', 0, [4]),
        gathering('q4_0', 3, [0]),
      ];
      for (const problem of problems.slice(0, byEffort(profile, 2, Infinity)))
        await checkProblem(context, problem, 'chosen');
    }),
  ];
}

export const dequantize: OperationRecord = {
  ...shared,
  name: 'dequantize',
  parameters: ['matrix'],
  call: quant.dequantize,
  reference: ({ matrix }, { out }) => exactly(cast(matrix, out.dtype)),
  probes: [{ sizes: SIZES, problem: (dtype, { m, k }) => dequantizing(dtype, 'q4_0', m, k) }],
  random: (random, dtype, maxSize) =>
    dequantizing(dtype, random.pick(QUANTIZED_FORMATS), random.size(maxSize), random.size(maxSize)),
  cases: [decodingCases, viewCases, emptyCases, refusalCases, matrixCases],
};

const ROUNDED_FORMATS = ['q8_0', 'q4_0'] as const;
type RoundedFormat = (typeof ROUNDED_FORMATS)[number];

function quantizing(dtype: DType, format: RoundedFormat, rows: number, columns: number): Problem {
  const { shape } = matrixOperand(format, rows, columns);
  return {
    operation: quantize,
    dtype,
    inputs: { tensor: { dtype, shape } },
    out: { dtype: 'float32', shape },
    settings: { format },
    depth: 1,
  };
}

function roundingCases(profile: FullProfile): NamedCheck[] {
  const coarse = { fill: mapped((value) => Math.round(16 * value) / 16) }; // ties, among the values and in the rounding
  const special = profile.strictIeee ? [planted(NaN), planted(-Infinity), scaledBy(1e7)] : [];
  const inputs = [{}, coarse, { arrangement: 'reversed' } as const, scaledBy(1e-4), scaledBy(1e-38), ...special];
  return each('quantize/values', dtypesFrom(profile, 'quantize', 'light'), async (context, dtype) => {
    for (const format of ROUNDED_FORMATS) {
      for (const input of inputs.slice(0, byEffort(profile, 3, Infinity)))
        await checkProblem(context, vary(quantizing(dtype, format, SIZES.m, SIZES.k), { inputs: [input] }), 'chosen');
      if (isAtLeast(profile, 'standard')) await checkProblem(context, quantizing(dtype, format, 70, 1056));
    }
  });
}

export const quantize: OperationRecord = {
  ...shared,
  name: 'quantize',
  parameters: ['tensor', 'format'],
  lacksOut: true,
  call(tensor: Tensor<'float32'>, format: RoundedFormat) {
    const matrix = quant.quantize(tensor, format);
    try {
      return quant.dequantize(matrix);
    } finally {
      matrix.dispose();
    }
  },
  reference: ({ tensor }, { settings }) => exactly(quantized(tensor, settings.format as RoundedFormat)),
  probes: [{ sizes: SIZES, problem: (dtype, { m, k }) => quantizing(dtype, 'q8_0', m, k) }],
  random: (random, dtype, maxSize) =>
    quantizing(dtype, random.pick(ROUNDED_FORMATS), random.size(maxSize), random.size(maxSize)),
  cases: [roundingCases, viewCases, emptyCases, refusalCases],
  refusals: (zeros) => [
    ['SHAPE_MISMATCH', 'rows that are not whole blocks', () => quant.quantize(zeros([2, 33]), 'q8_0')],
    ['SHAPE_MISMATCH', 'a vector', () => quant.quantize(zeros([32]), 'q8_0')],
    ['INVALID_ARGUMENT', 'a format that is only read', () => quant.quantize(zeros([1, 256]), 'q4_K' as 'q4_0')],
  ],
};
