// linear, against quantised weights and narrower floats. With weights of x's dtype it is a matmul.
import type { DType } from '@warpweft/dtype';
import { tileConfigs } from '@warpweft/gemm';
import * as quant from '@warpweft/quant';
import { blockFormats, NARROW_FLOATS, QUANTIZED_FORMATS } from '@warpweft/quant/internal';

import { epilogueCases } from '../cases/epilogues.js';
import { refusalCases } from '../cases/errors.js';
import { kernelCases } from '../cases/kernels.js';
import { propertyCases } from '../cases/properties.js';
import { requestCases } from '../cases/requests.js';
import { scaleCases } from '../cases/scale.js';
import { mapped, specialValueCases } from '../cases/special-values.js';
import { emptyCases, scalarCases, viewCases } from '../cases/views.js';
import { expectEqual, expectTrue, isAccepted } from '../harness/assertions.js';
import { each, inFloat32, type Context, type NamedCheck } from '../harness/case.js';
import { checkProblem } from '../harness/check-problem.js';
import { byEffort, isAtLeast, type FullProfile } from '../harness/effort.js';
import { consume } from '../harness/placement.js';
import { planProblem } from '../harness/planning.js';
import { vary, type Fill, type Problem, type Variation } from '../harness/problem.js';
import { randomBlocks, type Random } from '../harness/random.js';
import type { CasesOf, OperationRecord, Probe } from '../harness/record.js';
import type { Estimate } from '../reference/contraction.js';
import { permute, type Shape } from '../reference/host-array.js';
import { matmul } from '../reference/matmul.js';
import { withRoundedInput } from '../reference/quantized.js';
import { expectedOfProduct, product } from './product.js';
import { matrixOperand } from './quantized.js';

type Weights = quant.QuantizedFormat | DType;

const ROUNDED: Variation = { settings: { quantizeInput: true } };
const isFormat = (weights: Weights): weights is quant.QuantizedFormat => weights in blockFormats;

/**
 * Rounding allows so much that it could hide a fault, so most rows get values that it leaves as they are: codes with a
 * 127 in every block, times a power of two for each run of 256.
 */
const mostlyExact: Fill = (array, random) => {
  const k = array.shape[array.shape.length - 1];
  let [isExact, step, peak] = [false, 0, 0];
  return mapped((value, index) => {
    const column = index % k;
    if (column === 0) isExact = random.chance(0.7);
    if (column % 256 === 0) step = 2 ** -random.integer(7, 10);
    if (column % 32 === 0) peak = column + random.integer(0, 31);
    return isExact ? step * (column === peak ? random.pick([-127, 127]) : random.integer(-127, 127)) : value;
  })(array, random);
};

/** `k` is rounded up to whole blocks. Only float32 takes narrower floats, so other inputs get their own dtype. */
function linearProblem(
  dtype: DType,
  weights: Weights,
  rows: Shape,
  n: number,
  k: number,
  variation: Variation = {},
): Problem {
  const weight = isFormat(weights)
    ? matrixOperand(weights, n, k)
    : { dtype: dtype === 'float32' ? weights : dtype, shape: [n, k] };
  const [, depth] = weight.shape;
  const x = { dtype, shape: [...rows, depth], domain: variation.settings?.quantizeInput ? mostlyExact : undefined };
  const out = { dtype, shape: [...rows, n] };
  return vary({ operation: linear, dtype, inputs: { x, weight }, out, settings: {}, depth, channels: n }, variation);
}

function probe(weights: Weights, [m, n, k]: Shape, variation: Variation = {}, sweeps = false): Probe {
  return {
    sizes: { batch: 1, m, n, k },
    sweeps,
    problem: (dtype, { batch, m, n, k }) =>
      linearProblem(dtype, weights, batch > 1 ? [batch, m] : [m], n, k, variation),
  };
}

function randomLinear(random: Random, dtype: DType, maxSize: number): Problem {
  const weights = random.pick<Weights>([...QUANTIZED_FORMATS, ...NARROW_FLOATS, dtype]);
  const rows = random.chance(0.1) ? [] : [...random.pick([[], [], [2], [3, 1, 2]]), random.size(maxSize)];
  return linearProblem(
    dtype,
    weights,
    rows,
    random.size(maxSize),
    random.size(4 * maxSize),
    random.chance(0.5) ? ROUNDED : {},
  );
}

/** A kernel's name need not tell its format, so each format meets every candidate: with one row, a few, and many. */
async function checkWeights(context: Context, weights: Weights): Promise<void> {
  const { profile } = context;
  const block = isFormat(weights) ? blockFormats[weights].blockLength : 13;
  const shapes = [
    [1, 19, 3 * block],
    [19, 35, block],
    [3, 70, 288],
    [37, 19, 544],
    [70, 150, 1280],
    [1, 150, 4128],
  ];
  const checkAll = async (dtype: DType, count: number, variation: Variation): Promise<void> => {
    for (const [m, n, k] of shapes.slice(0, count))
      await checkProblem(
        context,
        linearProblem(dtype, weights, [m], n, k, variation),
        byEffort(profile, 'chosen', 'every'),
      );
  };
  await checkAll('float32', byEffort(profile, 2, 3, Infinity), {});
  if (!isAtLeast(profile, 'light')) return;
  await checkAll('float32', 2, { settings: { accumulation: 'sequential', quantizeInput: true } });
  if (!isFormat(weights))
    return checkAll('float32', byEffort(profile, 0, 2, 4), {
      inputs: [{}, { constant: true }],
      bias: { dtype: weights },
    });
  await checkAll('float32', byEffort(profile, 0, 3, Infinity), ROUNDED);
  for (const dtype of profile.dtypes.linear.filter((each) => each !== 'float32' && isAtLeast(profile, 'standard')))
    for (const variation of [{}, ROUNDED]) await checkAll(dtype, 2, variation);
}

/** Blocks of zeros must not divide by their scale, and rounding must not make an infinity finite. */
async function checkRoundedExtremes({ device, random }: Context): Promise<void> {
  const [shape, format] = [[19, 256], 'q4_K'] as const;
  const weight = quant.quantizedFromBytes(device, randomBlocks(random, format, shape).blocks, { shape, format });
  const rows = [0, 1e-42, 1e30, Infinity, NaN];
  const x = device.tensor(rows.map((special) => Array.from({ length: 256 }, (_, at) => (at === 77 ? special : 0))));
  for (const sku of quant.planLinear(device, { x, weight, quantizeInput: true }).candidates) {
    const values = (await consume(quant.linear(x, weight, { quantizeInput: true, sku }))).values as Float64Array;
    for (const [row, special] of rows.entries()) {
      const isRight = (value: number): boolean =>
        Number.isFinite(special) ? Math.abs(value) <= 16 * special + 2 ** -120 : !Number.isFinite(value);
      expectTrue(
        values.subarray(19 * row, 19 * row + 19).every(isRight),
        `${sku} carries an input of ${special} through`,
      );
    }
  }
  for (const operand of [x, weight]) operand.dispose();
}

/** No tile has to work, but one that is accepted has to be used. */
async function checkTile(context: Context, { probes: [probe] }: OperationRecord): Promise<void> {
  const tile = tileConfigs.simple;
  const tiled = vary(probe.problem('float32', probe.sizes), { settings: { tile } });
  const plan = (): void => expectEqual(planProblem(context.device, tiled).sku.tile, { ...tile }, 'the forced tile');
  if (await isAccepted('LIMIT_EXCEEDED', plan)) await checkProblem(context, tiled, 'chosen');
}

async function checkTune(context: Context): Promise<void> {
  const problem = linearProblem('float32', 'q4_K', [3], 19, 256, ROUNDED);
  const { sku } = await planProblem(context.device, problem).tune();
  await checkProblem(context, problem, [sku.name]);
}

function ownCases(profile: FullProfile, record: OperationRecord): NamedCheck[] {
  if (!profile.dtypes.linear.includes('float32')) return [];
  const cases = each('linear/weights', [...QUANTIZED_FORMATS, ...NARROW_FLOATS], checkWeights);
  if (!isAtLeast(profile, 'light')) {
    // From there on, the common cases run in every dtype.
    const narrow = profile.dtypes.linear.filter((dtype) => dtype !== 'float32');
    const check = (context: Context, dtype: DType): Promise<void> =>
      checkProblem(context, linearProblem(dtype, 'q8_0', [2], 19, 64, ROUNDED), 'chosen');
    return [...cases, ...each('linear/inputs', narrow, check)];
  }
  return [
    ...cases,
    ['linear/tile', (context) => checkTile(context, record)],
    ['linear/tune', checkTune],
    ...(profile.strictIeee ? inFloat32(profile, record, 'rounded-extremes', checkRoundedExtremes) : []),
  ];
}

const requestsButTiles: CasesOf = (profile, record) =>
  requestCases(profile, record).filter(([name]) => !name.includes('/tiles/'));

/** Where each format is a kernel of its own to compile, a simulator gets only the first few probes. */
const withDueProbes =
  (casesOf: CasesOf): CasesOf =>
  (profile, record) =>
    casesOf(profile, { ...record, probes: record.probes.slice(0, byEffort(profile, 3, 6, Infinity)) });

export const linear: OperationRecord = {
  ...product(true),
  name: 'linear',
  revision: 3,
  dtypes: ['float32', 'float16', 'bfloat16'],
  parameters: ['x', 'weight'],
  call: quant.linear,
  plan: quant.planLinear,
  reference(arrays, problem, profile) {
    const { x, weight } = arrays;
    const { quantizeInput, accumulation } = problem.settings;
    const mayRound = quantizeInput === true && problem.inputs.weight.format && accumulation !== 'sequential';
    const loosen = mayRound ? (sums: Estimate): Estimate => withRoundedInput(sums, x, weight) : undefined;
    return expectedOfProduct({ ...matmul(x, permute(weight, [1, 0])), loosen }, arrays, problem, profile);
  },
  emptyAxes: ['m', 'n', 'k'],
  isSibling: true,
  cases: [
    ownCases,
    ...[kernelCases, viewCases, emptyCases, scalarCases, specialValueCases, propertyCases].map(withDueProbes),
    ...[epilogueCases, scaleCases, requestsButTiles, refusalCases].map(withDueProbes),
  ],
  probes: [
    probe('q4_0', [3, 19, 64], {}, true),
    probe('q4_0', [19, 35, 32]),
    probe('bfloat16', [3, 19, 41]),
    probe('q4_0', [19, 35, 32], ROUNDED, true),
    probe('q4_K', [1, 19, 256], ROUNDED),
    probe('float16', [19, 35, 41], { inputs: [{}, { constant: true }] }, true),
    probe('q4_0', [1, 19, 64]),
    probe('q6_K', [19, 19, 256], ROUNDED),
    probe('q8_0', [64, 64, 64]),
  ],
  random: randomLinear,
  refusals: (zeros) => [
    ['SHAPE_MISMATCH', 'a weight that is not transposed', () => quant.linear(zeros([2, 3]), zeros([3, 4]))],
    ['DTYPE_MISMATCH', 'a weight that is wider than x', () => quant.linear(zeros([2, 3], 'float16'), zeros([4, 3]))],
  ],
};
