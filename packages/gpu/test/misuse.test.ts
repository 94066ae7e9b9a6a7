// Whatever a caller passes, planning for a GPU gives a plan or one of our errors, and what it keeps is bounded.
import { conv1d, planCol2im, planConv, planConvTranspose, planIm2col } from '@warpweft/conv';
import { planConvInputGrad, planConvWeightGrad } from '@warpweft/conv';
import { matmul, planMatmul } from '@warpweft/gemm';
import { WarpweftError, type Plan } from '@warpweft/tensor';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';

import { idleGpu } from './gpus.js';

const HOSTILE = '\u001b[2J\u202e\n*/ }';
const often = <T>(usual: fc.Arbitrary<T>, rare: fc.Arbitrary<unknown>) =>
  fc.oneof({ arbitrary: usual, weight: 9 }, { arbitrary: rare, weight: 1 });
const huge = fc.constantFrom(0, 65536, 2 ** 31, 2 ** 32 + 1, 2 ** 47, 2 ** 53 - 1);
const count = often(fc.integer({ min: 1, max: 3 }), huge);
const junk = fc.oneof(
  fc.constantFrom<unknown>(null, NaN, -1, 0.5, 1e300, 1n, Symbol(HOSTILE), HOSTILE, [[HOSTILE]], Object.create(null)),
  fc.constantFrom<unknown>({ [HOSTILE]: 1 }, { leakyRelu: HOSTILE }, new Array(1e6), () => 1, Int32Array.of(1, 1)),
  fc.anything({ maxDepth: 1 }),
);

/** Mostly 1, so that many operands fit each other. */
const extent = fc.oneof({ arbitrary: fc.constant(1), weight: 2 }, count);
const shape = (rank: number) => fc.array(extent, { minLength: rank, maxLength: rank });
const operand = (rank: number) => fc.record({ shape: shape(rank), dtype: fc.constant('float32') });
const tile = fc.record({ blockM: count, blockN: count, blockK: count, threadM: fc.constant(1), threadN: count });
const product = { tile, maxWorkspaceBytes: count, alpha: count, activation: fc.constant('gelu') };
const windows = { stride: count, dilation: count, padding: fc.oneof(count, fc.constant('same')) };
const convolution = { ...product, ...windows, groups: count, layout: fc.constant('channels-last') };

type Fields = Record<string, fc.Arbitrary<unknown>>;
const operations: [string, unknown, Fields, Fields][] = [
  ['matmul', planMatmul, { a: operand(3), b: operand(2) }, product],
  ['conv', planConv, { input: operand(4), weight: operand(4) }, convolution],
  [
    'convTranspose',
    planConvTranspose,
    { input: operand(3), weight: operand(3) },
    { ...convolution, outputPadding: count },
  ],
  [
    'convInputGrad',
    planConvInputGrad,
    { outputGrad: operand(3), weight: operand(3), inputShape: shape(3) },
    convolution,
  ],
  [
    'convWeightGrad',
    planConvWeightGrad,
    { input: operand(3), outputGrad: operand(3), weightShape: shape(3) },
    convolution,
  ],
  ['im2col', planIm2col, { input: operand(5), kernel: count }, windows],
  ['col2im', planCol2im, { columns: operand(3), kernel: count, size: count }, windows],
];

test.for(operations)('%s gives a plan, or an error that is safe to print', ([, plan, required, optional]) => {
  const { device } = idleGpu();
  const options = Object.entries(optional).map(([key, value]) => [key, often(fc.constant(undefined), value)]);
  const keys = [...Object.keys({ ...required, ...optional }), 'sku', 'out', 'outDType', 'accumulation', HOSTILE];
  const spoiled = often(fc.constant({}), fc.dictionary(fc.constantFrom(...keys), junk, { minKeys: 1, maxKeys: 1 }));
  let planned = 0;
  const check = (problem: object, spoilers: unknown) => {
    try {
      const given = { ...problem, ...(spoilers as object) };
      expect((plan as (...given: unknown[]) => Plan)(device, given).source).toMatch(/^[\w\n]+$/);
      planned++;
    } catch (error) {
      if (!(error instanceof WarpweftError)) throw error;
      expect(error.message).toMatch(/^\P{C}{1,600}$/u);
    }
  };
  const problems = fc.record({ ...required, ...Object.fromEntries(options) });
  fc.assert(fc.property(problems, spoiled, check), { numRuns: 300, seed: 1 });
  expect(planned).toBeGreaterThan(10);
});

test('steps that would keep a GPU idle for hours over a few cells are refused', () => {
  const { device } = idleGpu();
  const spec = (...shape: number[]) => ({ shape, dtype: 'float32' }) as const;
  const [stride, padding] = [2 ** 40, 2 ** 40];
  const refusal = expect.objectContaining({ code: 'LIMIT_EXCEEDED', message: expect.stringContaining('too long') });
  expect(() => planCol2im(device, { columns: spec(1, 1, 3), size: 5, kernel: 1, stride, padding })).toThrow(refusal);
  const operands = { input: spec(1, 1, 3), weight: spec(1, 1, 5) };
  expect(() => planConvTranspose(device, { ...operands, stride, padding })).toThrow(refusal);
  expect(planConvTranspose(device, { ...operands, stride }).outputShape).toEqual([1, 1, 2 ** 41 + 5]);
});

describe('compiled kernels', () => {
  test('are few over ten thousand shapes', () => {
    const { device, kernels } = idleGpu();
    for (let shape = 0; shape < 10_000; shape++) {
      const [m, n, k] = [1 + (shape % 50), 1 + (Math.floor(shape / 50) % 20), 1 + 150 * Math.floor(shape / 1000)];
      device.scope(() => void matmul(device.zeros([m, k]), device.zeros([k, n])));
    }
    expect(kernels.loaded).toBeLessThan(128);
  });

  test('are capped where options are compiled in, and a plan outlives its kernel', async () => {
    const { device, kernels } = idleGpu();
    const [input, weight, a] = [device.zeros([1, 1, 99]), device.zeros([1, 1, 2]), device.zeros([2, 2])];
    const [idle, busy] = [planConv(device, { input, weight, stride: 64 }), planMatmul(device, { a, b: a })];
    idle.run({ input, weight });
    for (let variant = 0; variant < 600; variant++) {
      conv1d(input, weight, { stride: 1 + (variant % 30), dilation: 1 + Math.floor(variant / 30) });
      busy.run({ a, b: a });
    }
    expect([kernels.loaded, kernels.live.size]).toEqual([602, 512]);
    idle.run({ input, weight });
    expect([kernels.loaded, kernels.live.size]).toEqual([603, 512]);
    await device.close();
    expect(kernels.live.size).toBe(0);
  });
});
