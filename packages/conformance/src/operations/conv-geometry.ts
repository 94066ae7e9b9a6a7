// Window geometry at its corners, the layers that real networks have, and the adjoint identities.
import { col2im, convInputGrad, convWeightGrad, im2col } from '@warpweft/conv';
import type { DType } from '@warpweft/dtype';
import type { Tensor } from '@warpweft/tensor';

import { callOperation, type OperationRecord } from '../harness/record.js';
import { expectEqual, explaining } from '../harness/assertions.js';
import { each, type Context, type NamedCheck } from '../harness/case.js';
import { checkProblem } from '../harness/check-problem.js';
import { costOf, describeProblem, vary, type Problem, type Variation } from '../harness/problem.js';
import { byEffort, dtypesFrom, isAtLeast, type FullProfile } from '../harness/effort.js';
import { wholeArray } from '../harness/random.js';
import { toBytes, type Shape } from '../reference/host-array.js';
import { convProblem, hasWindows, isFold, type Layer } from './layers.js';

const base = { batch: 2, inputs: 3, outputs: 4, size: [5, 6], kernel: [3, 3] };

const CORNERS: readonly Partial<Layer>[] = [
  { size: [7], kernel: [4], stride: 2, padding: 'same', groups: 2 },
  {
    size: [3, 4, 5],
    kernel: [2, 1, 3],
    stride: [1, 2, 2],
    dilation: [2, 1, 1],
    padding: [[0, 1], 0, [2, 1]],
    layout: 'channels-last',
  },
  { padding: 4 }, // windows that hold nothing but padding
  { inputs: 0, padding: 1 },
  { batch: 0 },
  { outputs: 0 },
  { size: [0, 4], padding: 2 },
  { size: [3, 3] },
  { size: [1, 1], padding: 1 },
  { size: [2, 2], kernel: [5, 5], padding: 2 },
  { size: [9, 11], kernel: [2, 2], stride: [3, 4] }, // cells that no window holds
  { size: [9, 11], kernel: [2, 2], stride: 2, dilation: 2 },
  { size: [9, 11], kernel: [3, 2], stride: [2, 3], dilation: [3, 2], outputPadding: [2, 1] },
  { size: [3, 4], kernel: [1, 2], stride: 3, padding: 'same' },
  { size: [7, 8], kernel: [2, 3], dilation: [1, 3], padding: 'same' },
  { size: [3, 3], stride: 10 },
  { kernel: [1, 1], stride: 2 },
  { kernel: [1, 1], padding: 1 },
  { kernel: [1, 1], groups: 3, layout: 'channels-last', outputLayout: 'channels-first' },
  { kernel: [5, 6] },
  { kernel: [1, 3], padding: [0, 1] },
  { kernel: [3, 1], padding: [1, 0] },
  {
    padding: [
      [2, 0],
      [0, 1],
    ],
  },
  { padding: 2, dilation: 2 },
  { padding: 1, groups: 2, outputLayout: 'channels-last' },
  { inputs: 1, outputs: 1, groups: 5, padding: 4, stride: [1, 2] },
  { inputs: 1, outputs: 3, groups: 5, dilation: 2, padding: 'same' },
  { inputs: 3, outputs: 1, groups: 5 },
  { size: [1, 5, 6], kernel: [1, 3, 3], padding: [0, 1, 1] },
  { size: [4, 5, 6], kernel: [3, 3, 3], padding: 1, inputs: 1, outputs: 1, groups: 3 },
];

async function checkCorners(context: Context, record: OperationRecord, dtype: DType): Promise<void> {
  const [{ profile }, operation] = [context, record.name];
  const overOld: Variation = isFold(operation)
    ? operation === 'col2im'
      ? { inPlace: 'out', settings: { accumulate: true } }
      : {}
    : { bias: {}, inPlace: 'addend' };
  const variations =
    dtype === 'float32' && isAtLeast(profile, 'standard') ? [{}, overOld] : [operation === 'col2im' ? overOld : {}];
  const kernels = isAtLeast(profile, dtype === 'float32' ? 'standard' : 'thorough') ? 'every' : 'chosen';
  for (const corner of CORNERS.slice(0, byEffort(profile, 5, Infinity))) {
    const layer = { ...base, ...corner };
    for (const variation of hasWindows(operation, layer) ? variations : []) {
      await checkProblem(context, convProblem(record, dtype, layer, variation), kernels);
    }
  }
}

/** A kernel that takes many kinds of layer is met at its edges on only the first, so here it meets them all. */
async function checkProbes(context: Context, { probes }: OperationRecord, dtype: DType): Promise<void> {
  const budget = isAtLeast(context.profile, 'thorough') ? Infinity : dtype === 'float32' ? 2 ** 20 : 2 ** 16;
  for (const probe of probes) {
    const problem = vary(probe.problem(dtype, probe.sizes), { bias: {} });
    if (costOf(problem) < budget) await checkProblem(context, problem);
  }
}

async function innerProduct(left: Tensor, right: Tensor): Promise<number> {
  const [a, b] = (await Promise.all([left.read(), right.read()])) as Float32Array[];
  expectEqual(left.shape, right.shape, 'the shape of a result');
  return a.reduce((sum, value, index) => sum + value * b[index], 0);
}

/** Small whole numbers and sequential sums make both sides exact, and the reference takes no part. */
async function checkAdjoints(context: Context, record: OperationRecord): Promise<void> {
  const { device, profile, random } = context;
  const whole = (shape: Shape): Tensor =>
    device.fromBytes(toBytes(wholeArray(random, 'float32', shape)), { shape, dtype: 'float32' });
  const check = async ({ inputs, out, settings }: Problem): Promise<void> => {
    const [x, y] = [whole(inputs.input.shape), whole(out.shape)];
    if (record.name === 'im2col') {
      const options = { kernel: 1, ...settings };
      const left = await innerProduct(im2col(x, options), y);
      return expectEqual(
        await innerProduct(x, col2im(y, { ...options, size: x.shape.slice(2) })),
        left,
        '⟨x, col2im y⟩',
      );
    }
    const [w, options] = [whole(inputs.weight.shape), { ...settings, accumulation: 'sequential' } as const];
    const left = await innerProduct(callOperation(record, { input: x, weight: w, ...options }) as Tensor, y);
    expectEqual(
      await innerProduct(x, convInputGrad(y, w, { ...options, inputShape: x.shape })),
      left,
      '⟨x, input gradient⟩',
    );
    expectEqual(
      await innerProduct(w, convWeightGrad(x, y, { ...options, weightShape: w.shape })),
      left,
      '⟨w, weight gradient⟩',
    );
  };
  for (let round = 0; round < byEffort(profile, 1, 4, 30, 300); round++) {
    const problem = record.random(random, 'float32', byEffort(profile, 8, 24));
    await explaining(
      () => describeProblem(problem),
      () => check(problem),
    );
  }
}

export function geometryCases(profile: FullProfile, record: OperationRecord): NamedCheck[] {
  const operation = record.name;
  const allFrom = operation === 'conv' ? 'standard' : 'thorough';
  const probed = isAtLeast(profile, 'standard') ? dtypesFrom(profile, operation, allFrom) : [];
  return [
    ...each(`${operation}/geometry`, dtypesFrom(profile, operation, allFrom), (context, dtype) =>
      checkCorners(context, record, dtype),
    ),
    ...each(`${operation}/layers`, probed, (context, dtype) => checkProbes(context, record, dtype)),
  ];
}

export function adjointCases({ dtypes }: FullProfile, record: OperationRecord): NamedCheck[] {
  const needs = record.name === 'conv' ? ['conv', 'convInputGrad', 'convWeightGrad'] : ['im2col', 'col2im'];
  const isDue = needs.every((name) => dtypes[name].includes('float32'));
  return isDue ? [[`adjoint/${record.name}`, (context) => checkAdjoints(context, record)]] : [];
}
