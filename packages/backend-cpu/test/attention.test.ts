// What is particular to attention on the CPU: its two kernels, its blocks, its threads and its workspace.
import { attention, planAttention } from '@warpweft/attention';
import type { Device, Tensor } from '@warpweft/tensor';
import { describe, expect, onTestFinished, test } from 'vitest';

import { loadAddon } from '../dist/native/addon.js';
import { deviceWith, watchedDevice, type Call } from './support/spy.js';
import { useDevice } from './support/suites.js';
import { openWithoutWorkers } from './wasm/devices.js';

type Sizes = [heads: number, kvHeads: number, queries: number, keys: number, width: number];

function uniform(device: Device, shape: number[], seed: number, low = -1, high = 1) {
  const next = () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  const length = shape.reduce((size, extent) => size * extent);
  return device.tensor(
    Float32Array.from({ length }, () => low + (high - low) * next()),
    { shape },
  );
}

function operandsOf(device: Device, [heads, kvHeads, queries, keys, width]: Sizes) {
  const [k, v] = [2, 3].map((seed) => uniform(device, [kvHeads, keys, width], seed));
  return { q: uniform(device, [heads, queries, width], 1, -4, 4), k, v };
}

/** Of causal attention, against float64. */
function largestError(out: Tensor<'float32'>, operands: ReturnType<typeof operandsOf>) {
  const [[heads, queries, width], [kvHeads, keys]] = [operands.q.shape, operands.k.shape];
  const [q, k, v, actual] = [operands.q, operands.k, operands.v, out].map((tensor) => tensor.readSync());
  let largest = 0;
  for (let row = 0; row < heads * queries; row++) {
    const first = Math.floor((Math.floor(row / queries) * kvHeads) / heads) * keys;
    const sums = new Float64Array(width);
    let total = 0;
    for (let key = first; key <= first + keys - queries + (row % queries); key++) {
      let score = 0;
      for (let i = 0; i < width; i++) score += q[row * width + i] * k[key * width + i];
      const weight = Math.exp(score / Math.sqrt(width));
      total += weight;
      for (let i = 0; i < width; i++) sums[i] += weight * v[key * width + i];
    }
    sums.forEach((sum, i) => (largest = Math.max(largest, Math.abs(actual[row * width + i] - sum / (total || 1)))));
  }
  return largest;
}

function described([heads, kvHeads, queries, keys, width]: Sizes) {
  const cache = { dtype: 'float32', shape: [kvHeads, keys, width] } as const;
  return { q: { ...cache, shape: [heads, queries, width] }, k: cache, v: cache, causal: true };
}

const CASES: Record<string, Sizes> = {
  'one query, with keys split among threads': [4, 1, 1, 3001, 24],
  'the most rows that stream': [8, 2, 4, 700, 16],
  'one row more': [1, 1, 17, 700, 16],
  'parts that early queries cannot see': [1, 1, 420, 400, 8],
  'several tasks for each head': [6, 2, 130, 300, 8],
  'several spans': [2, 1, 1, 3 * 16_384 + 700, 4],
};

describe.each([
  { engine: 'native', threads: 1 },
  { engine: 'native', threads: 3 },
  { engine: 'wasm', threads: 1 },
  { engine: 'wasm', threads: 3 },
] as const)('$engine on $threads threads', (options) => {
  const device = useDevice(options);

  test.each(Object.entries(CASES))('%s, by each kernel, with and without workspace', (_, sizes) => {
    const operands = operandsOf(device(), sizes);
    for (const sku of planAttention(device(), { ...operands, causal: true }).candidates) {
      for (const maxWorkspaceBytes of [Infinity, 0]) {
        const run = () => attention(operands.q, operands.k, operands.v, { causal: true, sku, maxWorkspaceBytes });
        expect(largestError(run(), operands)).toBeLessThan(2e-6);
        expect(run().readSync()).toEqual(run().readSync());
      }
    }
  });

  const growing: Record<string, (cache: Tensor<'float32'>, keys: number) => Tensor<'float32'>> = {
    'in place': (cache, keys) => cache.slice(1, 0, keys),
    'by copying': (cache, keys) => cache.slice(1, 0, keys).copy(),
    'by copying, token-major': (cache, keys) => cache.slice(1, 0, keys).transpose(0, 1).copy().transpose(0, 1),
    'by copying, transposed': (cache, keys) => cache.slice(1, 0, keys).transpose(1, 2).copy().transpose(1, 2),
  };
  test.each([
    [3, 3, 1],
    [4, 2, 1],
    [4, 2, 3],
  ])('%i heads over %i, with %i queries, follow a cache that grows in any way', (heads, kvHeads, queries) => {
    const { q, k, v } = operandsOf(device(), [heads, kvHeads, queries, 24, 8]);
    for (let keys = 0; keys <= 24; keys++) {
      // Each head's mask is its own, and shifts all its scores alike.
      const shifts = Float32Array.from({ length: heads * keys }, (_, at) => Math.floor(at / keys));
      for (const mask of [undefined, device().tensor(shifts, { shape: [heads, 1, keys] })]) {
        for (const grow of Object.values(growing)) {
          const operands = { q, k: grow(k, keys), v: grow(v, keys) };
          expect(largestError(attention(q, operands.k, operands.v, { causal: true, mask }), operands)).toBeLessThan(
            2e-6,
          );
        }
      }
    }
  });

  test('a million equal weights do not drift', () => {
    const [q, k] = [1, 2 ** 20].map((rows) => device().zeros([1, rows, 1]));
    const [mean] = attention(q, k, uniform(device(), [1, 2 ** 20, 1], 1, 0.1, 0.1)).readSync();
    expect(Math.abs(mean / Math.fround(0.1) - 1)).toBeLessThan(4e-6);
  });

  test('values after the last key that a mask shows are not multiplied', () => {
    const operands = operandsOf(device(), [2, 1, 1, 300, 8]);
    const grown = (cache: Tensor<'float32'>) => {
      const values = new Float32Array(1000 * 8).fill(NaN);
      values.set(cache.readSync());
      return device().tensor(values, { shape: [1, 1000, 8] });
    };
    const isShown = Array.from({ length: 1000 }, (_, key) => key < 300);
    const masks = [
      device().tensor(isShown, { dtype: 'bool' }),
      device().tensor(Float32Array.from(isShown, (shown) => (shown ? 0 : -Infinity))),
    ];
    for (const mask of masks) {
      const out = attention(operands.q, grown(operands.k), grown(operands.v), { mask });
      expect(largestError(out, operands)).toBeLessThan(2e-6);
    }
  });

  test('a token streams its cache, and a prompt packs it', () => {
    expect(planAttention(device(), described([32, 8, 1, 4096, 64])).sku.name).toMatch(/^attention_stream_f32/);
    expect(planAttention(device(), described([32, 8, 64, 4096, 64])).sku.name).toMatch(/^attention_f32/);
  });

  test.each([1, 2 ** 16])('the workspace of %i queries does not grow with the keys', (queries) => {
    const { workspaceBytes } = planAttention(device(), described([8, 1, queries, 2 ** 22, 128]));
    expect(workspaceBytes).toBeLessThan(options.threads * 2 ** 21);
  });
});

test('WebAssembly in slices cuts the rows into brief tasks, with the same result', async () => {
  const devices = await Promise.all([false, true].map((background) => openWithoutWorkers({ background })));
  onTestFinished(async () => void (await Promise.all(devices.map((device) => device.close()))));
  const [whole, sliced] = devices.map((device) => {
    const { q, k, v } = operandsOf(device, [2, 1, 100, 2100, 32]);
    return attention(q, k, v, { causal: true }).read();
  });
  expect(await sliced).toEqual(await whole);
});

function countingDevice() {
  const counts = { loads: 0 };
  const device = deviceWith({}, (session) => ({ load: (slot, words) => (counts.loads++, session.load(slot, words)) }));
  onTestFinished(() => device.close());
  return { device, counts };
}

test('a cache that grows makes a new job only when it doubles', () => {
  const { device, counts } = countingDevice();
  const [q, whole] = [device.zeros([2, 4, 1, 8]), device.zeros([2, 2, 131, 8])];
  const cachesOf = (keys: number) => [whole.slice(2, 0, keys), device.zeros([2, 2, keys, 8])];
  const before = counts.loads;
  for (let keys = 33; keys <= 128; keys++) {
    for (const cache of cachesOf(keys)) attention(q, cache, cache, { mask: device.zeros([2, 1, 1, keys]) });
  }
  expect(counts.loads - before).toBe(4);
});

test('the addon checks the count of keys against the job and the memory', () => {
  const calls: Call[] = [];
  const device = watchedDevice({ threads: 1, isa: 'portable' }, (call) => calls.push(call));
  const session = loadAddon().open('portable', 1);
  onTestFinished(() => (session.close(), device.close()));
  const cache = device.zeros([2, 5, 16]);
  attention(device.zeros([2, 1, 16]), cache, cache);
  const { words, operands } = calls.at(-1)!;
  session.load(0, words);
  const exact = operands.with(2, new Uint8Array(2 * 5 * 64)).with(3, 0);
  const run = (keys: number) => () => session.run(0, ...exact.with(-1, keys));
  run(5)();
  expect(run(6)).toThrow(/too short/);
  for (const keys of [0, 9, NaN]) expect(run(keys)).toThrow(/out of range/);
});

test('a new scale makes no new job', () => {
  const { device, counts } = countingDevice();
  const operands = operandsOf(device, [2, 1, 3, 40, 16]);
  const run = (scale: number) => attention(operands.q, operands.k, operands.v, { causal: true, scale });
  expect(largestError(run(0.7), operands)).toBeGreaterThan(0.1);
  const before = counts.loads;
  expect(largestError(run(1 / 4), operands)).toBeLessThan(2e-6);
  expect(counts.loads).toBe(before);
});
