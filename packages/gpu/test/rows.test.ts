// Row programs in each of their layouts, against plain loops, and how many kernels they take.
import { matmul } from '@warpweft/gemm';
import { activate, argmax, layerNorm, max, mean, mul, softmax, sum } from '@warpweft/ops';
import { add, type Device, type Tensor } from '@warpweft/tensor';
import { describe, expect, test } from 'vitest';

import { idleGpu, interpretedGpu } from './gpus.js';

const total = (row: readonly number[]) => row.reduce((a, b) => a + b, 0);
const largest = (row: readonly number[]) => row.reduce((a, b) => Math.max(a, b));

/** A name, the call, and its result for one row. */
const PROGRAMS: [string, (x: Tensor<'float32'>) => Tensor, (row: number[]) => number[]][] = [
  ['mean', (x) => mean(x, { axis: 1 }), (row) => [total(row) / row.length]],
  ['argmax', (x) => argmax(x), (row) => [row.indexOf(largest(row))]],
  [
    'softmax in place',
    (x) => softmax(x, { out: x }),
    (row) => {
      const weights = row.map(Math.exp);
      const all = total(weights);
      return weights.map((weight) => weight / all);
    },
  ],
  [
    'layerNorm',
    (x) => layerNorm(x, { epsilon: 0.25 }),
    (row) => {
      const centre = total(row) / row.length;
      const spread = Math.sqrt(total(row.map((value) => (value - centre) ** 2)) / row.length + 0.25);
      return row.map((value) => (value - centre) / spread);
    },
  ],
];

/** Whole numbers with ties, as `[rows, length]`. The tensor starts `offset` elements into its storage. */
function matrix(device: Device, [rows, length, offset]: readonly number[], isTransposed: boolean) {
  const stored = Float32Array.from(
    { length: offset + rows * length },
    (_, at) => Math.imul(at * 7, at ^ 0x9e3779b1) >>> 28,
  );
  const flat = device.tensor(stored).slice(0, offset);
  const x = isTransposed ? flat.reshape([length, rows]).transpose() : flat.reshape([rows, length]);
  const rowOf = (row: number) =>
    Array.from({ length }, (_, at) => stored[offset + (isTransposed ? at * rows + row : row * length + at)]);
  return { x, rows: Array.from({ length: rows }, (_, row) => rowOf(row)) };
}

describe.for([
  ['along memory', false, 32],
  ['across memory', true, 32],
  ['along memory, without shuffles', false, undefined],
] as const)('rows %s', ([, isTransposed, subgroupSize]) => {
  const { device } = interpretedGpu({ subgroupSize });
  // Every class of lanes, with and without vectors, unaligned, and cut into slices.
  const SIZES = [
    [132, 1, 0],
    [131, 4, 0],
    [20, 33, 0],
    [72, 24, 1],
    [5, 384, 0],
    [8, 4100, 0],
    [3, 8201, 0],
  ];

  test.for(PROGRAMS)('%s', async ([, run, formula]) => {
    for (const sizes of SIZES) {
      const { x, rows } = matrix(device, sizes, isTransposed);
      const actual = (await run(x).read()) as Float32Array;
      const errors = rows.flatMap(formula).map((value, at) => Math.abs(actual[at] - value) / (Math.abs(value) + 0.1));
      expect(largest(errors), sizes.join()).toBeLessThan(2e-6);
    }
  });
});

test('NaN wins in whichever lane or slice it is, and the first of several', async () => {
  const { device } = interpretedGpu();
  const values = new Float32Array(40000).fill(-Infinity);
  expect([...(await argmax(device.tensor(values)).read())]).toEqual([0]);
  const x = device.tensor(values.fill(Infinity, 5, 6).fill(NaN, 20001, 20002).fill(NaN, 30000));
  expect([...(await argmax(x).read()), ...(await max(x).read())]).toEqual([20001, NaN]);
});

test('empty rows have a sum and a mean', async () => {
  const x = interpretedGpu().device.zeros([2, 0]);
  expect([...(await sum(x, { axis: 1 }).read()), ...(await mean(x).read())]).toEqual([0, 0, NaN]);
});

test('a long sum of equal terms stays accurate, even where nothing cuts it', async () => {
  const x = interpretedGpu({ threadsToFill: 1 }).device.tensor(new Float32Array(250_001).fill(0.1));
  expect(Math.abs((await sum(x).read())[0] / (Math.fround(0.1) * x.size) - 1)).toBeLessThan(1e-6);
});

test('a number is added to the real part only, and a column stands for its row', async () => {
  const { device } = interpretedGpu();
  const complex = device.tensor([1, 2, 3, 4], { dtype: 'complex64', shape: [2] });
  expect([...(await add(complex.conj(), 10).read())]).toEqual([11, -2, 13, -4]);
  const scaled = mul(device.tensor([1, 2, 3, 4]), device.tensor([[1], [-2]]));
  expect([...(await scaled.read())]).toEqual([1, 2, 3, 4, -2, -4, -6, -8]);
});

test('new lengths of a sentence, and new numbers, reuse the kernels of an encoder layer', () => {
  const { device, kernels } = idleGpu();
  const linear = (x: Tensor<'float32'>, width: number) =>
    matmul(x, device.zeros([width, x.shape[1]]).transpose(), { bias: device.zeros([width]) });
  const compiledBy = (length: number) => {
    const before = kernels.loaded;
    const x = device.zeros([length, 384]);
    const heads = linear(x, 384).reshape([length, 12, 32]).permute([1, 0, 2]).copy();
    const hidden = linear(activate(linear(x, 1536), { leakyRelu: 1 / length }), 384);
    layerNorm(add(x, hidden), { weight: device.zeros([384]), epsilon: 1 / length });
    mean(mul(x, device.zeros([length, 1])), { axis: 0 });
    softmax(mul(heads, length));
    return kernels.loaded - before;
  };
  const [first, ...later] = [7, 12, 33, 128].map(compiledBy);
  expect(first).toBeGreaterThan(8);
  expect(later).toEqual([0, 1, 0]); // past 16 rows, the products take a tile
  // The deepest product is split where it has very few tiles.
  expect(total(Array.from({ length: 124 }, (_, more) => compiledBy(5 + more)))).toBe(1);
});
