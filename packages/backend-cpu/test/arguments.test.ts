// What changes from one run of a kernel to the next costs no new plan.
import { conv2d } from '@warpweft/conv';
import { matmul } from '@warpweft/gemm';
import type { Device, Tensor } from '@warpweft/tensor';
import { expect, onTestFinished, test } from 'vitest';

import { cpu } from '../dist/index.js';
import { deviceWith } from './support/spy.js';
import { engines } from './support/engines.js';

const SCALARS = [
  [2, 3],
  [-4, 5],
  [1, 7],
  [6, 1],
  [1, 1],
  [3, -2],
];

const filled = (device: Device, shape: number[], value: number, dtype: 'float32' | 'int32' = 'float32') =>
  device.tensor(new Float32Array(shape.reduce((size, length) => size * length)).fill(value), { shape }).cast(dtype);

type Apply = (device: Device, scalars: { alpha: number; beta: number }) => [result: Tensor, sum: number];

const product =
  (size: number, dtype?: 'int32'): Apply =>
  (device, scalars) => {
    const [a, addend] = [1, 10].map((value) => filled(device, [size, size], value, dtype));
    return [matmul(a, a, { addend, ...scalars }), size];
  };

const OPERATIONS: Apply[] = [
  product(4),
  product(200),
  product(40, 'int32'),
  (device, scalars) => {
    const [input, weight] = [filled(device, [1, 4, 9, 9], 1), filled(device, [5, 4, 2, 2], 1)];
    return [conv2d(input, weight, { addend: filled(device, [1, 5, 8, 8], 10), ...scalars }), 16];
  },
];

test.each(engines)('each run has its own alpha and beta on %j', async (options) => {
  const device = await cpu({ ...options, threads: 2 });
  onTestFinished(() => device.close());
  for (const apply of OPERATIONS) {
    const runs = SCALARS.map(([alpha, beta]) => ({ alpha, beta, outcome: apply(device, { alpha, beta }) }));
    for (const { alpha, beta, outcome } of runs) {
      expect(new Set((await outcome[0].read()) as Float32Array)).toEqual(new Set([alpha * outcome[1] + beta * 10]));
    }
  }
});

test('a new alpha or beta loads no job', () => {
  let loads = 0;
  const device = deviceWith({ threads: 1 }, (session) => ({ load: (...given) => (loads++, session.load(...given)) }));
  const a = filled(device, [8, 8], 1);
  matmul(a, a, { addend: a, alpha: 0.5, beta: 0.25 });
  loads = 0;
  expect(matmul(a, a, { addend: a, alpha: 3, beta: 2 }).readSync()[0]).toBe(26);
  expect(loads).toBe(0);
});
