// What 'fast' keeps although it reorders: an outlier stays in its own windows, and a long sum does not drift.
import { conv1d, conv2d, conv3d, convTranspose2d, planConv, planConvTranspose } from '@warpweft/conv';
import type { DType } from '@warpweft/dtype';
import { matmul, planMatmul } from '@warpweft/gemm';
import type { Device, Tensor } from '@warpweft/tensor';
import { describe, expect, test } from 'vitest';

import { useDevice } from './support/suites.js';

const SEQUENTIAL = { accumulation: 'sequential' } as const;
const valuesOf = (tensor: Tensor) => Float64Array.from(tensor.readSync() as Float32Array);
const sizeOf = (shape: number[]) => shape.reduce((size, length) => size * length, 1);

/** In [0, 1), and exact in float32. */
function uniform(length: number, seed: number) {
  return Float32Array.from({ length }, () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) >>> 8).map(
    (bits) => bits / 2 ** 24,
  );
}

const CONVOLUTIONS = {
  '2-D': [conv2d, planConv, [2, 12, 14, 13], [20, 12, 3, 3], { padding: 1 }],
  '1-D': [conv1d, planConv, [2, 12, 150], [20, 12, 3], { padding: 1 }],
  '3-D': [conv3d, planConv, [1, 6, 3, 10, 9], [20, 6, 3, 3, 3], { padding: 1 }],
  'dilated groups': [conv2d, planConv, [1, 12, 17, 18], [40, 6, 3, 3], { padding: 2, dilation: 2, groups: 2 }],
  'channels-last': [conv2d, planConv, [1, 9, 70, 12], [20, 12, 3, 3], { layout: 'channels-last' }],
  transposed: [convTranspose2d, planConvTranspose, [1, 12, 11, 12], [12, 20, 3, 3], {}],
} as const;

type Spoil = (input: Float32Array, weight: Float32Array) => unknown;
const middle = (values: Float32Array) => Math.floor(0.4321 * values.length);
const cell =
  (value: number): Spoil =>
  (input) =>
    (input[middle(input)] = value);
const scaled =
  (factor: number, then: Spoil): Spoil =>
  (input, weight) => {
    input.forEach((value, i) => (input[i] = factor * value));
    then(input, weight);
  };

const OUTLIERS: Record<string, Spoil> = {
  ...Object.fromEntries(
    [1e3, 1e4, 1e8, -1e20, 1e37, Infinity, NaN].map((value) => [`a cell of ${value}`, cell(value)]),
  ),
  'a cell of 1e10 among zeros': scaled(0, cell(1e10)),
  'a cell of 1 among tiny ones': scaled(1e-12, cell(1)),
  'a region without data': (input) => input.fill(-1e20, middle(input), middle(input) + 45),
  'many outliers': (input) => [1e6, -1e12, 1e18, 1e9, 1e6].forEach((value, i) => (input[211 * i + 17] = value)),
  'a cell that most taps ignore': (input, weight) => {
    weight.forEach((value, i) => (weight[i] = i % 3 === 2 ? value : 0));
    for (let i = 0; i < 4; i++) input[middle(input) + 61 * i] = 1e8;
  },
  'a cell among zeros that most taps ignore': (input, weight) => {
    input.fill(0);
    OUTLIERS['a cell that most taps ignore'](input, weight);
  },
  'a weight of 1e10': (_, weight) => (weight[0] = 1e10),
};

describe.each([{ engine: 'native' }, { engine: 'wasm', background: true }] as const)('Winograd on %j', (options) => {
  const device = useDevice({ threads: 2, ...options });

  describe.each(Object.entries(CONVOLUTIONS))('%s', (_, [convolve, plan, inputShape, weightShape, settings]) => {
    function pose(spoil: Spoil, dtype: DType) {
      const [x, w] = [
        uniform(sizeOf([...inputShape]), 1),
        uniform(sizeOf([...weightShape]), 2).map((one) => one - 0.5),
      ];
      spoil(x, w);
      const operands = (as: DType, map = (value: number) => value) => ({
        input: device().tensor(x.map(map), { shape: inputShape }).cast(as),
        weight: device().tensor(w.map(map), { shape: weightShape }).cast(as),
      });
      const run = ({ input, weight }: ReturnType<typeof operands>, request: object) =>
        valuesOf(convolve(input, weight, { ...settings, ...request }));
      const skus = plan(device(), { ...operands(dtype), ...settings }).candidates.filter((sku) => /winograd/.test(sku));
      expect(skus).not.toEqual([]);
      return { operands, run, skus };
    }

    test.each(Object.entries(OUTLIERS))('confines %s', (_, spoil) => {
      for (const [dtype, tolerance] of [
        ['float32', 1e-5],
        ['float64', 2e-14],
      ] as const) {
        const { operands, run, skus } = pose(spoil, dtype);
        const [exact, terms] = [undefined, Math.abs].map((map) => run(operands('float64', map), SEQUENTIAL));
        // A window that holds the outlier answers for all of it, whatever weight it has for one feature.
        const reach = run(
          { ...operands('float64', Math.abs), weight: operands('float64', () => 0.25).weight },
          SEQUENTIAL,
        );
        for (const sku of skus) {
          const wrong = run(operands(dtype), { sku }).findIndex(
            (value, i) =>
              !Object.is(value, exact[i]) && !(Math.abs(value - exact[i]) <= tolerance * (terms[i] + reach[i])),
          );
          expect(wrong, sku).toBe(-1);
        }
      }
    });

    test('computes no pixel of an ordinary input directly', () => {
      const { operands, run, skus } = pose(
        (input) => input.forEach((x, i) => (input[i] = Math.max(x - 0.3, 0))),
        'float32',
      );
      const direct = run(operands('float32'), SEQUENTIAL);
      for (const sku of skus) {
        const same = run(operands('float32'), { sku }).filter((value, i) => value === direct[i]);
        expect(same.length / direct.length, sku).toBeLessThan(0.3);
      }
    });
  });

  test.each([100, 1e3, 1e4])('is as accurate beside a cell of %d that many channels hide in the result', (outlier) => {
    const weight = device().randn([16, 256, 3, 3], { seed: 1 });
    const [clean, spoiled] = [0.5, outlier].map((value) => {
      const input = device().tensor(uniform(256 * 36, 1).fill(value, 28, 29), { shape: [1, 256, 6, 6] });
      const sku = planConv(device(), { input, weight }).candidates.find((name) => name.startsWith('winograd4x4'));
      const exact = valuesOf(conv2d(input.cast('float64'), weight.cast('float64'), SEQUENTIAL));
      const errors = valuesOf(conv2d(input, weight, { sku })).map((result, i) => Math.abs(result - exact[i]));
      return Math.max(...errors.filter((_, i) => i % 4 < 2 || i % 16 < 8));
    });
    expect(spoiled).toBeLessThan(2 * clean);
  });

  test('adds the old result to each pixel once', () => {
    const x = uniform(8 * 12 * 12, 1).fill(1e8, 65, 66);
    const [input, weight] = [device().tensor(x, { shape: [1, 8, 12, 12] }), device().randn([16, 8, 3, 3], { seed: 1 })];
    const sku = planConv(device(), { input, weight }).candidates.find((name) => name.startsWith('winograd4x4'));
    const out = conv2d(input, weight, { sku });
    const once = valuesOf(out);
    expect(valuesOf(conv2d(input, weight, { sku, addend: out, out }))).toEqual(once.map((value) => 2 * value));
  });
});

describe.each([
  { engine: 'native', threads: 1 },
  { engine: 'native', threads: 3 },
  { engine: 'wasm', threads: 1 },
] as const)('a long sum on %j', (options) => {
  const device = useDevice(options);
  const pool = uniform(1 << 22, 3);
  const positive = (on: Device, shape: number[], skip: number) =>
    on.tensor(pool.subarray(skip, skip + sizeOf(shape)), { shape });

  function expectAccurate(result: Tensor, exact: Tensor, name: string) {
    const wanted = valuesOf(exact);
    const worst = valuesOf(result).reduce((most, value, i) => Math.max(most, Math.abs(value / wanted[i] - 1)), 0);
    expect(worst, name).toBeLessThan(3e-6);
  }

  test.each([
    [32, 65_000, 60, 'rows'],
    [2, 20_000, 200, 'rows'],
    [3, 100_000, 40, 'columns'],
    [40, 100_000, 2, 'rows'],
    [1, 4_000_000, 1, 'rows'],
  ])('%i × %i × %i, with contiguous %s of b', (m, k, n, contiguous) => {
    const a = positive(device(), [m, k], 0);
    const stored = positive(device(), contiguous === 'rows' ? [k, n] : [n, k], 999).cast('float32', { constant: true });
    const b = contiguous === 'rows' ? stored : stored.transpose();
    const exact = matmul(a.cast('float64'), b.cast('float64'));
    for (const sku of planMatmul(device(), { a, b }).candidates) {
      expect(planMatmul(device(), { a, b, sku }).precision.order).toBe('reordered');
      expectAccurate(matmul(a, b, { sku }), exact, sku);
    }
  });

  test('of complex numbers', () => {
    const [a, b] = [positive(device(), [5, 200_000], 0), positive(device(), [200_000, 7], 999)];
    const realParts = valuesOf(matmul(a.cast('complex64'), b.cast('complex64'))).filter((_, i) => i % 2 === 0);
    expectAccurate(device().tensor(realParts), matmul(a.cast('float64'), b.cast('float64')), 'complex64');
  });

  test('under one long filter', () => {
    const [input, weight] = [positive(device(), [1, 1, 100_100], 0), positive(device(), [1, 1, 100_003], 999)];
    expect(planConv(device(), { input, weight }).sku.name).toMatch(/^direct/);
    expectAccurate(conv1d(input, weight), conv1d(input.cast('float64'), weight.cast('float64')), 'direct');
  });

  test('in a convolution', () => {
    const [input, weight] = [positive(device(), [1, 9000, 6, 6], 0), positive(device(), [8, 9000, 3, 3], 999)];
    const exact = conv2d(input.cast('float64'), weight.cast('float64'));
    for (const sku of planConv(device(), { input, weight }).candidates) {
      expect(planConv(device(), { input, weight, sku }).precision.order).toBe('reordered');
      expectAccurate(conv2d(input, weight, { sku }), exact, sku);
    }
  });
});
