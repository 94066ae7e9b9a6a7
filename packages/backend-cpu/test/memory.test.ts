// What the device keeps beside the tensors: copies of constant weights, and scratch memory.
import { conv2d, planConv, planConvTranspose, planConvWeightGrad } from '@warpweft/conv';
import { matmul, planMatmul } from '@warpweft/gemm';
import type { Device, Tensor } from '@warpweft/tensor';
import { describe, expect, test } from 'vitest';

import { derivedOf, expectCollected, watchedDevice } from './support/spy.js';
import { useDevice } from './support/suites.js';

describe.each([
  {
    layer: 'a linear layer',
    weightShape: [256, 384],
    apply: (device: Device, weight: Tensor) => matmul(device.randn([96, 256], { seed: 1 }), weight),
  },
  {
    layer: 'a 3 × 3 convolution',
    weightShape: [64, 64, 3, 3],
    apply: (device: Device, weight: Tensor) =>
      conv2d(device.randn([1, 64, 32, 32], { seed: 1 }), weight, { padding: 1 }),
  },
])('the constant weight of $layer', ({ weightShape, apply }) => {
  function open() {
    const copies: (WeakRef<ArrayBufferLike> | undefined)[] = [];
    const device = watchedDevice({ threads: 2 }, (call) => {
      const derived = derivedOf(call);
      copies.push(derived && new WeakRef(derived.buffer));
    });
    return { device, copies, makeWeight: () => device.randn(weightShape, { constant: true }) };
  }

  test('is prepared once', () => {
    const { device, copies, makeWeight } = open();
    const weight = makeWeight();
    const results = [1, 2, 3].map(() => apply(device, weight).readSync());
    expect(copies).toHaveLength(1 + results.length);
    expect(new Set(copies.map((copy) => copy!.deref())).size).toBe(1);
    expect(Buffer.from(results[2].buffer).equals(Buffer.from(results[0].buffer))).toBe(true);
  });

  test('frees its copy when it is disposed', () => {
    const { device, makeWeight } = open();
    const weight = makeWeight();
    apply(device, weight);
    weight.dispose();
    expect(device.memory().pooledBytes).toBeGreaterThanOrEqual(2 * 4 * weight.size);
  });

  test('frees its copy when it is collected', async () => {
    const { device, copies, makeWeight } = open();
    (() => void apply(device, makeWeight()))();
    await expectCollected(copies[0]!);
    await device.synchronize();
  });

  test('frees its copy when the device closes', async () => {
    const { device, copies, makeWeight } = open();
    const weight = makeWeight();
    apply(device, weight);
    await device.close();
    await expectCollected(copies[0]!);
    expect(weight.shape).toEqual(weightShape);
  });
});

describe.each(['float32', 'float16'] as const)('scratch memory in %s', (dtype) => {
  /** Room for a few blocks in the largest second-level caches, on both threads. The operands below are gigabytes. */
  const MAX_BYTES = 32 << 20;
  const device = useDevice({ threads: 2 });
  const spec = (...shape: number[]) => ({ shape, dtype });

  function expectBounded(
    plan: (request: { sku?: string }) => { candidates: readonly string[]; workspaceBytes: number },
  ) {
    for (const sku of plan({}).candidates) expect(plan({ sku }).workspaceBytes, sku).toBeLessThan(MAX_BYTES);
  }

  test.each([
    [30_000, 30_000, 30_000],
    [4, 100_000, 100_000],
    [100_000, 4, 100_000],
    [100_000, 100_000, 4],
    [16, 16, 100_000_000],
  ])('is bounded for a product of %i × %i × %i', (m, n, k) => {
    expectBounded((request) => planMatmul(device(), { a: spec(m, k), b: spec(k, n), ...request }));
    expectBounded((request) =>
      planMatmul(device(), { a: spec(m, k), b: { ...spec(k, n), strides: [1, k] }, addend: spec(m, n), ...request }),
    );
  });

  test.each([
    { size: [4096, 4096], kernel: [3, 3] },
    { size: [4096, 4096], kernel: [11, 11] },
    { size: [16, 1_000_000], kernel: [3, 3] },
    { size: [20_000_000], kernel: [31] },
    { size: [256, 256, 256], kernel: [3, 3, 3] },
  ])('does not grow with the pixels and taps of $size by $kernel', ({ size, kernel }) => {
    for (const groups of [1, 32]) {
      for (const layout of ['channels-first', 'channels-last'] as const) {
        const input = layout === 'channels-first' ? spec(2, 32, ...size) : spec(2, ...size, 32);
        const weight = spec(32, 32 / groups, ...kernel);
        const common = { input, groups, layout, padding: 'same' } as const;
        expectBounded((request) => planConv(device(), { ...common, weight, ...request }));
        expectBounded((request) => planConvTranspose(device(), { ...common, weight, stride: 2, ...request }));
        expectBounded((request) =>
          planConvWeightGrad(device(), { ...common, outputGrad: input, weightShape: weight.shape, ...request }),
        );
      }
    }
  });
});
