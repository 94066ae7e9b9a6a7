// The simdgroup kernels on the problems that they were made for. Small whole numbers make every sum exact.
import { referenceDevice } from '@warpweft/conformance';
import { conv1d, conv2d, conv3d, type ConvOptions } from '@warpweft/conv';
import { matmul, planMatmul } from '@warpweft/gemm';
import type { Device } from '@warpweft/tensor';
import { describe, expect, test } from 'vitest';

import { hasSimulator, simulated } from '../drivers.js';

function wholeNumbers(device: Device, shape: number[]) {
  const length = shape.reduce((product, size) => product * size);
  const values = Float32Array.from({ length }, (_, at) => (Math.imul(at * at + length, 0x9e3779b1) >>> 29) - 3);
  return device.tensor(values, { shape });
}

const CONVOLUTIONS: [string, number[], number[], ConvOptions][] = [
  [
    'ViT patches of 588 taps, pixel-major',
    [2, 3, 70, 56],
    [40, 3, 14, 14],
    { stride: 14, outputLayout: 'channels-last' },
  ],
  ['ViT patches of 588 taps, channels-first', [2, 3, 70, 56], [40, 3, 14, 14], { stride: 14 }],
  [
    'every option at once',
    [2, 6, 13, 11],
    [66, 3, 3, 2],
    { stride: [2, 1], padding: [[1, 2], 3], dilation: 2, groups: 2 },
  ],
  ['channels-last pixels of 3 values', [1, 9, 9, 3], [33, 3, 5, 5], { layout: 'channels-last', padding: 'same' }],
  ['three axes', [1, 3, 5, 4, 6], [17, 3, 2, 3, 2], { padding: 1 }],
  ['coordinates past 32 bits', [1, 5, 9], [17, 5, 7], { padding: 2 ** 32, stride: 2 ** 32 }],
];

describe.runIf(hasSimulator).each(['simdgroup_32x32x32', 'simdgroup_64x64x16'])('%s', (kernel) => {
  test.each(CONVOLUTIONS)('convolves %s', async (_, inputShape, weightShape, options) => {
    const convolve = (device: Device, sku?: string) => {
      const [input, weight, bias] = [inputShape, weightShape, [weightShape[0]]].map((shape) =>
        wholeNumbers(device, shape),
      );
      const scale = options.stride === 14 ? bias : undefined;
      const conv = [conv1d, conv2d, conv3d][inputShape.length - 3];
      return conv(input, weight, { ...options, bias, scale, activation: 'relu', sku }).read();
    };
    expect(await convolve(await simulated(), `conv_float32_${kernel}`)).toEqual(await convolve(referenceDevice()));
  });

  test('sums a long depth in blocks', async () => {
    const multiply = (device: Device, sku?: string) =>
      matmul(wholeNumbers(device, [3, 8200]), wholeNumbers(device, [8200, 5]), { sku }).read();
    expect(await multiply(await simulated(), `matmul_float32_${kernel}`)).toEqual(await multiply(referenceDevice()));
  });

  test.each([
    [false, false],
    [false, true],
    [true, false],
    [true, true],
  ])('multiplies by vectors, with a transposed: %s, and b: %s', async (flipsA, flipsB) => {
    const multiply = (device: Device, sku?: string) => {
      const matrix = (shape: number[], flips: boolean) =>
        flips ? wholeNumbers(device, shape.toReversed()).transpose() : wholeNumbers(device, shape);
      return matmul(matrix([68, 44], flipsA), matrix([44, 72], flipsB), { sku }).read();
    };
    expect(await multiply(await simulated(), `matmul_float32_${kernel}`)).toEqual(await multiply(referenceDevice()));
  });

  test('lets an infinity reach only the sums that it is a term of', async () => {
    const device = await simulated();
    const a = device.tensor([1, 2, Infinity, 4, 5, 6], { shape: [2, 3] });
    const b = device.tensor([1, 1, 1, 1, 1, 0], { shape: [3, 2] });
    expect([...(await matmul(a, b, { sku: `matmul_float32_${kernel}` }).read())]).toEqual([Infinity, NaN, 15, 9]);
  });
});

test.runIf(hasSimulator)('tuning gives a plan that computes the same', async () => {
  const device = await simulated();
  const operands = { a: wholeNumbers(device, [20, 12]), b: wholeNumbers(device, [12, 20]) };
  const plan = planMatmul(device, operands);
  const tuned = await plan.tune();
  expect(plan.candidates).toContain(tuned.sku.name);
  expect(await tuned.run(operands).read()).toEqual(await plan.run(operands).read());
});
