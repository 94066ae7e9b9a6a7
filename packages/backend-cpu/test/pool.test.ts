// What is particular to pooling on the CPU: its passes, its halved windows, and its blocks.
import { referenceDevice } from '@warpweft/conformance';
import { avgPool1d, avgPool2d, avgPool3d, maxPool2d, maxPool3d } from '@warpweft/conv';
import type { Device, Tensor } from '@warpweft/tensor';
import { describe, expect, test } from 'vitest';

import { useDevice } from './support/suites.js';

const LAST = { layout: 'channels-last' } as const;
const SAME = { stride: 1, padding: 'same' } as const;

type Case = [name: string, shape: number[], pool: (image: Tensor<'float32'>) => Tensor];

// prettier-ignore
const CASES: Case[] = [
  ['one axis at a time', [2, 9, 11, 13], (x) => maxPool2d(x, { kernel: 7, ...SAME })],
  ['one axis at a time, with few channels', [2, 2, 19, 21], (x) => avgPool2d(x, { kernel: [5, 8], ...SAME, countPadding: false })],
  ['three passes', [1, 5, 6, 7, 9], (x) => avgPool3d(x.cast('float64'), { kernel: 4, ...SAME, ...LAST })],
  ['three passes in float16', [1, 2, 6, 7, 9], (x) => maxPool3d(x.cast('float16'), { kernel: 4, ...SAME })],
  ['halved windows that are cut', [2, 2, 45, 47], (x) => avgPool2d(x, { kernel: 21, padding: 4, ceilMode: true })],
  ['halved windows, channels-last', [1, 40, 23, 19], (x) => maxPool2d(x, { kernel: [20, 23], ...LAST })],
  ['many small planes', [3, 70, 5, 6], (x) => maxPool2d(x, { kernel: 3, stride: 2, padding: 1 })],
  ['rows of several blocks', [1, 1, 9001], (x) => avgPool1d(x, { kernel: 4, stride: 3, padding: 2 })],
  ['a broadcast image', [1, 1, 6, 20], (x) => maxPool2d(x.broadcastTo([2, 9, 6, 20]), { kernel: 2 })],
  ['taps that are far apart', [1, 2, 3, 4], (x) => maxPool2d(x, { kernel: 3, stride: 1, dilation: 2 ** 32, padding: 2 ** 32 })],
];

describe.each(['native', 'wasm'] as const)('pooling with the %s engine', (engine) => {
  const device = useDevice({ engine, threads: 3 });

  test.each(CASES)('%s', async (_, shape, pool) => {
    const valuesOn = (on: Device) =>
      pool(on.randn(shape, { seed: 1 }))
        .cast('float64')
        .read();
    const [actual, expected] = [await valuesOn(device()), await valuesOn(referenceDevice())];
    expect(actual.findIndex((value, i) => !(Math.abs(value - expected[i]) < 1e-6))).toBe(-1);
  });

  test.each([{}, LAST])('the mean of a million cells does not drift, with %j', async (layout) => {
    const cells = device().tensor(new Float32Array(2e6).fill(0.1));
    const image = cells.reshape('layout' in layout ? [1, 1000, 1000, 2] : [1, 2, 1000, 1000]);
    for (const mean of await avgPool2d(image, { kernel: 1000, ...layout }).read()) expect(mean).toBeCloseTo(0.1, 6);
  });
});
