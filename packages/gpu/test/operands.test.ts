// What reaches a kernel at launch: operands, each in its own dtype, and scalars.
import { conv2d } from '@warpweft/conv';
import { decode, encode, type DType } from '@warpweft/dtype';
import { matmul, planMatmul, type MatmulDescriptor } from '@warpweft/gemm';
import { expect, test } from 'vitest';

import { NO_EPILOGUE } from '../src/product/contraction.js';
import { idleGpu, interpretedGpu, scrambled } from './gpus.js';

const [m, n, k] = [2, 8, 512];
const integers = (length: number) => Array.from({ length }, (_, at) => ((at * at) % 7) - 3);
const [left, right] = [integers(m * k), integers(k * n + 1).slice(1)];
const product = Array.from({ length: m * n }, (_, at) =>
  integers(k).reduce((sum, _, depth) => sum + left[Math.floor(at / n) * k + depth] * right[depth * n + (at % n)], 0),
);

/** Runs every candidate, and gives their names and results. */
function runAll(first: DType, second: DType, scalars?: number[]) {
  const { planner } = interpretedGpu();
  const matrix = (dtype: DType, rowStride: number) => ({
    dtype,
    batchStrides: [],
    rowStride,
    columnStride: 1,
    conjugate: false,
    constant: false,
  });
  const [a, b, out] = [matrix(first, k), matrix(second, n), matrix('float32', n)];
  const epilogue = { ...NO_EPILOGUE, alpha: 2, beta: 3 };
  const plan = (sku?: string) => {
    const request = { accumulation: 'fast', maxWorkspaceBytes: Infinity, sku } as const;
    return planner.plan({
      op: 'matmul',
      batch: [],
      m,
      n,
      k,
      a,
      b,
      out,
      addend: out,
      epilogue,
      request,
    } as MatmulDescriptor);
  };
  return plan().candidates.map((sku) => {
    const result = { buffer: encode(Array(m * n).fill(1), 'float32'), offset: 0 };
    // An offset counts elements of the operand's own dtype.
    const factors = [encode([...integers(16), ...left], first), encode([...integers(16), ...right], second)];
    plan(sku).run([...factors.map((buffer) => ({ buffer, offset: 16 })), result], result, scalars && { scalars });
    return { sku, values: [...decode(result.buffer, 'float32')] };
  });
}

test.for<[DType, DType]>([
  ['float32', 'float16'],
  ['float16', 'bfloat16'],
  ['bfloat16', 'float32'],
])('every kernel multiplies %s by %s', (dtypes) => {
  const results = runAll(...dtypes);
  for (const kind of ['tiled', 'rows', 'splitk', 'direct'])
    expect(results.map(({ sku }) => sku).join()).toContain(kind);
  for (const { sku, values } of results) expect(values, sku).toEqual(product.map((sum) => 2 * sum + 3));
});

test("a call's scalars replace alpha and beta, once, in every kernel", () => {
  for (const { sku, values } of runAll('float32', 'float32', [0.5, -7]))
    expect(values, sku).toEqual(product.map((sum) => 0.5 * sum - 7));
});

test('a new alpha or beta costs no plan and no kernel, and 1 costs no kernel', () => {
  const { device, kernels, plans } = idleGpu();
  const [matrix, image, weight] = [
    [64, 64],
    [1, 4, 8, 8],
    [4, 4, 1, 1],
  ].map((shape) => device.zeros(shape));
  const step = (alpha: number, beta: number) => {
    matmul(matrix, matrix, { alpha, beta, addend: matrix });
    conv2d(image, weight, { alpha, beta, addend: image });
  };
  step(-0.1, 0.9);
  const before = [kernels.loaded, plans.made];
  for (let rate = 2; rate < 20; rate++) step(-1 / rate, 1 - 1 / rate);
  expect([kernels.loaded, plans.made]).toEqual(before);
  step(1, 1);
  expect(kernels.loaded).toBe(before[0]);
});

test.for([0, 40_000, 200_000])(
  'every candidate that a plan lists fits its %i bytes of workspace',
  (maxWorkspaceBytes) => {
    const { device } = idleGpu();
    const problem = { a: device.zeros([64, 65536]), b: device.zeros([65536, 64]), maxWorkspaceBytes };
    const needs = planMatmul(device, problem).candidates.map(
      (sku) => planMatmul(device, { ...problem, sku }).workspaceBytes,
    );
    expect(Math.max(...needs)).toBeLessThanOrEqual(maxWorkspaceBytes);
    expect(Math.max(...needs)).toBeGreaterThanOrEqual(maxWorkspaceBytes / 2);
  },
);

test.each([
  ['whole vectors', 0, 1],
  ['an unaligned result', 1, 1],
  ['a strided result', 0, 2],
])('the second launch of a split adds four outputs at a time into %s', async (_, offset, step) => {
  const { device } = interpretedGpu();
  const filled = (shape: number[], seed: number) =>
    device.tensor(
      scrambled(
        shape.reduce((size, length) => size * length),
        seed,
      ),
      { shape, dtype: 'float16' },
    );
  const [a, b] = [filled([2, 3, 256], 1), filled([256, 12], 2)];
  const options = { bias: filled([12], 3), addend: filled([2, 3, 12], 4), activation: 'relu' } as const;
  const out = device.zeros([2, 3, 32], { dtype: 'float16' }).slice(2, offset, offset + 12 * step, step);
  const sku = planMatmul(device, { a, b, ...options }).candidates.find((name) => name.endsWith('splitk'));
  expect(sku).toBeDefined();
  const expected = await matmul(a, b, { ...options, sku: 'matmul_float16_direct' }).read();
  expect(await matmul(a, b, { ...options, out, sku }).read()).toEqual(expected);
});
