// Attention in each of its tiles, against plain loops, and how many kernels it takes.
import { attention, planAttention } from '@warpweft/attention';
import { sharedLayoutOf } from '@warpweft/kernel-ir';
import { concat } from '@warpweft/ops';
import type { Device, Tensor } from '@warpweft/tensor';
import { describe, expect, test } from 'vitest';

import type { GpuTarget } from '../src/index.js';
import { idleGpu, interpretedGpu, scrambled } from './gpus.js';

/** What WebGPU promises, and a CUDA device. */
const LEAST: Partial<GpuTarget> = { maxSharedBytes: 16384, subgroupSize: undefined };
const ROOMY: Partial<GpuTarget> = { convDTypes: ['float32', 'float64'] };

type Sizes = [heads: number, kvHeads: number, queries: number, keys: number, width: number, valueWidth: number];

function causalAttention([heads, kvHeads, queries, keys, width, valueWidth]: Sizes, [q, k, v]: number[][]): number[] {
  return Array.from({ length: heads * queries }, (_, row) => {
    const firstKey = Math.floor(row / queries / (heads / kvHeads)) * keys;
    const weights = Array.from({ length: Math.max(keys - queries + (row % queries) + 1, 0) }, (_, key) => {
      const terms = q
        .slice(row * width, (row + 1) * width)
        .map((value, at) => value * k[(firstKey + key) * width + at]);
      return Math.exp(terms.reduce((sum, term) => sum + term, 0) / 32);
    });
    const total = weights.reduce((sum, weight) => sum + weight, 0);
    return Array.from({ length: valueWidth }, (_, column) =>
      weights.reduce((sum, weight, key) => sum + (weight / total) * v[(firstKey + key) * valueWidth + column], 0),
    );
  }).flat();
}

describe.for([
  ['the least device', LEAST, 'float32', false],
  ['a roomy device, transposed', ROOMY, 'float32', true],
  ['a roomy device, in float64', ROOMY, 'float64', false],
] as const)('on %s', ([, facts, dtype, isTransposed]) => {
  const { device } = interpretedGpu(facts);

  test.for<Sizes>([
    [2, 2, 1, 700, 4, 4],
    [6, 1, 1, 65, 37, 131],
    [3, 1, 5, 70, 8, 512],
    [2, 1, 35, 67, 36, 12],
    [1, 1, 20, 9, 5, 200],
    [1, 1, 1, 0, 4, 4],
    [1, 1, 2, 2, 0, 3],
  ])('every candidate is right at %j', async (sizes) => {
    const [heads, kvHeads, queries, keys, width, valueWidth] = sizes;
    const shapes = [
      [heads, queries, width],
      [kvHeads, keys, width],
      [kvHeads, keys, valueWidth],
    ];
    const values = shapes.map(([a, b, c], seed) => scrambled(a * b * c, seed));
    const [q, k, v] = shapes.map((shape, at) => {
      const tensor = device.tensor(values[at], { shape, dtype: dtype as 'float32' });
      return isTransposed ? tensor.transpose().copy().transpose() : tensor;
    });
    const expected = causalAttention(sizes, values);
    const { candidates } = planAttention(device, { q, k, v });
    expect(candidates).toHaveLength(2);
    for (const sku of candidates) {
      const actual = await attention(q, k, v, { causal: true, scale: 1 / 32, sku }).read();
      const worst = expected.reduce((most, value, at) => Math.max(most, Math.abs(value - actual[at])), 0);
      expect(worst, sku).toBeLessThan(dtype === 'float64' ? 1e-13 : 1e-5);
    }
  });
});

describe('kernels', () => {
  const heads = (device: Device, count: number, rows: number) => device.zeros([1, count, rows, 64]);

  /** How many kernels the lengths after the first add. */
  function compiledFor(lengths: readonly number[], run: (device: Device, length: number) => unknown): number {
    const { device, kernels } = idleGpu();
    run(device, lengths[0]);
    const known = kernels.loaded;
    for (const length of lengths) run(device, length);
    return kernels.loaded - known;
  }
  const lengths = [...Array.from({ length: 300 }, (_, at) => at + 2), 4095, 4096, 4097, 131072];

  test('a slice of a cache compiles nothing as it grows', () => {
    const step = (device: Device, keys: number) => {
      const cache = device.zeros([1, 8, 131072, 64], { dtype: 'float16' }).slice(2, 0, keys);
      attention(heads(device, 32, 1), cache, cache, { mask: device.zeros([keys], { dtype: 'bool' }), scale: keys + 2 });
    };
    expect(compiledFor([1, 0, ...lengths], step)).toBe(0);
  });

  test('nor does one that is concatenated', () => {
    let cache: Tensor<'float32'> | undefined;
    const step = (device: Device) => {
      cache = concat([cache ?? heads(device, 8, 2), heads(device, 8, 1)], { axis: 2 });
      attention(heads(device, 32, 1), cache, cache, { causal: true });
    };
    expect(compiledFor(lengths, step)).toBe(0);
  });

  test('nor does a new length of sentence', () => {
    const encode = (device: Device, tokens: number) => {
      const x = device.zeros([1, tokens, 12, 32]).permute([0, 2, 1, 3]);
      attention(x, x, x, { mask: device.zeros([1, 1, 1, tokens]), causal: tokens % 2 === 0 });
    };
    expect(compiledFor(lengths, encode)).toBe(0);
  });

  test('one query splits its keys, in a workspace that stops growing', () => {
    const { device } = idleGpu();
    const planFor = (keys: number, maxWorkspaceBytes?: number) => {
      const cache = heads(device, 8, keys);
      return planAttention(device, { q: heads(device, 32, 1), k: cache, v: cache, maxWorkspaceBytes });
    };
    expect(planFor(4096).sku.name).toBe('attention_float32_tiled_4x64_splitk');
    expect(planFor(2 ** 20).workspaceBytes).toBe(planFor(4096).workspaceBytes);
    expect(planFor(4096, 0).sku.name).toBe('attention_float32_tiled_4x64');
  });

  test('every tile fits the least device, at any width', () => {
    const { device, kernels } = idleGpu(LEAST);
    for (const queries of [1, 8, 100]) {
      for (const valueWidth of [1, 96, 512]) {
        attention(heads(device, 2, queries), heads(device, 1, 100), device.zeros([1, 1, 100, valueWidth]));
      }
    }
    expect(kernels.definitions.length).toBeGreaterThan(8);
    for (const definition of kernels.definitions) {
      expect(sharedLayoutOf(definition).bytes).toBeLessThanOrEqual(16384);
      expect(definition.threads).toBeLessThanOrEqual(128);
    }
  });
});
