import { convWeightGrad } from '@warpweft/conv';
import { planMatmul } from '@warpweft/gemm';
import { expect, test } from 'vitest';

import { simtKernel } from '../src/index.js';
import { idleGpu, interpretedGpu } from './gpus.js';

const tile = { blockM: 2, blockN: 4, blockK: 16, threadM: 2, threadN: 2 };

function uniform(length: number, seed: number): Float32Array {
  let state = seed;
  return Float32Array.from({ length }, () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32);
}

test.for([
  [0, 1],
  [64, 2],
] as const)(
  'no candidate drifts over a long depth, given %j: bytes of workspace, and stages',
  async ([maxWorkspaceBytes, stages]) => {
    const { device } = interpretedGpu({ tiledKernels: [simtKernel(tile, { stages, unrolled: false })] });
    const [m, n, k] = [2, 4, 128256];
    const [left, right] = [uniform(m * k, 1), uniform(k * n, 2)];
    const exact = Array.from({ length: m * n }, (_, at) =>
      left
        .subarray(Math.floor(at / n) * k)
        .subarray(0, k)
        .reduce((sum, value, depth) => sum + value * right[depth * n + (at % n)], 0),
    );
    const operands = { a: device.tensor(left, { shape: [m, k] }), b: device.tensor(right, { shape: [k, n] }) };
    const driftOf = async (options: object) => {
      const result = await planMatmul(device, { ...operands, maxWorkspaceBytes, ...options })
        .run(operands)
        .read();
      return Math.max(...exact.map((sum, at) => Math.abs(result[at] / sum - 1)));
    };
    for (const sku of planMatmul(device, { ...operands, maxWorkspaceBytes }).candidates)
      expect(await driftOf({ sku }), sku).toBeLessThan(1e-6);
    expect(await driftOf({ accumulation: 'sequential' })).toBeGreaterThan(3e-6);
  },
);

test('blocks skip absent terms too', async () => {
  const { device } = interpretedGpu();
  const length = 9000;
  const [input, outputGrad] = [1, Infinity].map((first) =>
    device.tensor(new Float32Array(length).fill(1).fill(first, 0, 1), { shape: [1, 1, length] }),
  );
  const gradient = convWeightGrad(input, outputGrad, { weightShape: [1, 1, 3], padding: 1, tile });
  expect([...(await gradient.read())]).toEqual([length - 1, Infinity, Infinity]);
});

test('short sums, 16-bit results and sequential sums keep the kernel that has no totals', () => {
  const { device } = idleGpu();
  const orderOf = (k: number, options: object = {}) =>
    planMatmul(device, {
      a: { shape: [512, k], dtype: 'float32' },
      b: { shape: [k, 512], dtype: 'float32' },
      ...options,
    }).precision.order;
  const orders = [orderOf(8192), orderOf(1e5, { outDType: 'float16' }), orderOf(1e5, { accumulation: 'sequential' })];
  expect([...orders, orderOf(1e5)]).toEqual(['sequential', 'sequential', 'sequential', 'reordered']);
});
