// Copies of constants keep to their budget and give way, and memory goes back when it is freed.
import { conv2d, planConv } from '@warpweft/conv';
import { matmul, planMatmul } from '@warpweft/gemm';
import type { Tensor } from '@warpweft/tensor';
import { describe, expect, onTestFinished, test } from 'vitest';

import { cpu, type CpuDevice, type CpuOptions } from '../dist/index.js';
import { engines } from './support/engines.js';
import { collectGarbage, deviceWith, derivedOf, expectCollected, gatedDevice, watchedDevice } from './support/spy.js';

const MIB = 2 ** 20;
/** Of a weight, and of its packed copy: its columns fill every kernel's panels. */
const WEIGHT_BYTES = 256 * 384 * 4;
const weightOn = (device: CpuDevice) => device.randn([256, 384], { seed: 2, constant: true });
const apply = (device: CpuDevice, weight: Tensor) => matmul(device.randn([40, 256], { seed: 1 }), weight);
const bitsOf = (tensor: Tensor) => Buffer.from(tensor.readSync().buffer).toString('base64');

async function open(options: CpuOptions) {
  const device = await cpu({ threads: 2, ...options });
  onTestFinished(() => device.close());
  return device;
}

test.each([-1, 0.5, NaN, '1', null])('maxDerivedBytes cannot be %o', async (maxDerivedBytes) => {
  await expect(cpu({ maxDerivedBytes } as CpuOptions)).rejects.toThrow(/maxDerivedBytes/);
});

describe.each(engines)('%o', (engine) => {
  test.each([
    [0, 0],
    [2.5 * WEIGHT_BYTES, 2],
    [Infinity, 4],
    [undefined, 4],
  ])('a budget of %s keeps %d copies of 4, until they are disposed', async (maxDerivedBytes, kept) => {
    const device = await open({ ...engine, maxDerivedBytes });
    const weights = [1, 2, 3, 4].map(() => weightOn(device));
    expect(new Set(weights.map((weight) => bitsOf(apply(device, weight)))).size).toBe(1);
    expect(device.memory().derivedBytes).toBe(kept * WEIGHT_BYTES);
    for (const weight of weights) weight.dispose();
    expect(device.memory().derivedBytes).toBe(0);
  });

  test('derivedBytes follows the collector', async () => {
    const device = await open(engine);
    (() => void apply(device, weightOn(device)))();
    await expect.poll(() => collectGarbage().then(() => device.memory().derivedBytes), { timeout: 60_000 }).toBe(0);
  });
});

describe.each(['native', 'wasm'] as const)('%s', (engine) => {
  test.each([
    ['float32', Infinity],
    ['float16', Infinity],
    ['float16', 0],
    ['int8', 0],
  ] as const)('every %s kernel within %d bytes has the same bits without its copy', async (dtype, limit) => {
    const outcomes = [];
    for (const maxDerivedBytes of [Infinity, 0]) {
      const device = await open({ engine, maxDerivedBytes });
      const make = (shape: number[], constant = false) => device.randn(shape, { seed: 1 }).cast(dtype, { constant });
      const request = { maxWorkspaceBytes: limit === Infinity ? undefined : limit };
      const products = [8, 40].flatMap((rows) => {
        const [a, b] = [make([rows, 4500]), make([70, 4500], true).transpose()];
        const { candidates } = planMatmul(device, { a, b, ...request });
        return candidates.map((sku) => [sku, bitsOf(matmul(a, b, { sku, ...request }))]);
      });
      const [input, weight] = [make([1, 24, 12, 12]), make([3, 3, 24, 20], true).permute([3, 2, 0, 1])];
      const { candidates } = planConv(device, { input, weight, ...request });
      outcomes.push([
        ...products,
        ...candidates.map((sku) => [sku, bitsOf(conv2d(input, weight, { sku, ...request }))]),
      ]);
      expect(device.memory().derivedBytes > 0).toBe(maxDerivedBytes > 0);
    }
    expect(outcomes[1]).toEqual(outcomes[0]);
  });

  test('candidates are those that maxWorkspaceBytes allows', async () => {
    const device = await open({ engine });
    const spec = (...shape: number[]) => ({ shape, dtype: 'float32' }) as const;
    const problem = { input: spec(1, 64, 32, 32), weight: spec(64, 64, 3, 3) };
    const [all, { candidates }] = [planConv(device, problem), planConv(device, { ...problem, maxWorkspaceBytes: 0 })];
    expect(candidates.length).toBeLessThan(all.candidates.length);
    for (const sku of all.candidates) {
      const plan = () => planConv(device, { ...problem, sku, maxWorkspaceBytes: 0 });
      if (candidates.includes(sku)) expect(plan().workspaceBytes).toBe(0);
      else expect(plan).toThrow(expect.objectContaining({ code: 'LIMIT_EXCEEDED' }));
    }
  });
});

test('a cycle through too many weights packs none twice, and idle copies make way in the end', () => {
  const copies: unknown[] = [];
  const device = watchedDevice({ maxDerivedBytes: 2 * WEIGHT_BYTES }, (call) => {
    copies.push(derivedOf(call));
  });
  const weights = [1, 2, 3].map(() => weightOn(device));
  for (let round = 0; round < 40; round++) for (const weight of weights) apply(device, weight);
  expect(copies).toHaveLength(40 * 3 + 2);
  expect(copies.at(-1)).toBeUndefined();
  for (let call = 0; call < 32; call++) apply(device, weights[2]);
  expect(copies.at(-1)).toBeDefined();
  expect(device.memory().derivedBytes).toBe(2 * WEIGHT_BYTES);
});

test('slices that change on every call stop being packed, and one that stays is packed in the end', async () => {
  const device = await open({});
  const table = device.randn([512, 384], { seed: 2, constant: true });
  for (let first = 0; first < 50; first++) apply(device, table.slice(0, first, first + 256));
  expect(device.memory().derivedBytes).toBe(4 * WEIGHT_BYTES);
  for (let call = 0; call < 16; call++) apply(device, table.slice(0, 100, 356));
  expect(device.memory().derivedBytes).toBe(5 * WEIGHT_BYTES);
});

test('the parts of one constant are each packed on first use', async () => {
  const device = await open({});
  const experts = device.randn([8 * 256, 384], { seed: 2, constant: true });
  for (let i = 0; i < 8; i++) apply(device, experts.slice(0, 256 * i, 256 * (i + 1)));
  expect(device.memory().derivedBytes).toBe(8 * WEIGHT_BYTES);
});

describe.each([false, true])('WebAssembly, with background %s', (background) => {
  test('copies give way to a tensor, and the calls still run', async () => {
    const device = await open({ engine: 'wasm', background });
    const zeros = (mebibytes: number) => device.zeros([mebibytes * MIB], { dtype: 'uint8' });
    const filler = [1024, 1024, 1024, 1000].map(zeros);
    const x = device.randn([8, 1024]);
    const weights = [1, 2, 3].map(() => device.randn([1024, 1024], { seed: 1, constant: true }));
    const results = () => weights.map((weight) => device.scope(() => bitsOf(matmul(x, weight))));
    const before = results();
    expect(device.memory().derivedBytes).toBeGreaterThan(0);
    filler.push(zeros(10));
    expect(device.memory().derivedBytes).toBe(0);
    expect(new Set([...before, ...results()]).size).toBe(1);
    filler[0].dispose();
    results();
    expect(device.memory().derivedBytes).toBe(12 * MIB);
    expect(filler[1].size).toBe(1024 * MIB);
  });

  test('a closed device lets go of its memory, though it and its tensors are held', async () => {
    const device = await open({ engine: 'wasm', background });
    const weight = weightOn(device);
    const result = apply(device, weight);
    const memory = device.access(result, ({ buffer }) => new WeakRef(buffer));
    await device.close();
    await expectCollected(memory);
    expect([result.size, weight.size, device.memory().derivedBytes]).toEqual([40 * 384, 256 * 384, 0]);
  });
});

describe('the native engine', () => {
  test('gives up copies for scratch memory', () => {
    let isShort = () => false;
    const device = deviceWith({}, (session) => ({
      run(...operands) {
        if (isShort()) throw Object.assign(new Error('no scratch memory'), { code: 'OUT_OF_MEMORY' });
        session.run(...operands);
      },
    }));
    const weight = weightOn(device);
    const expected = bitsOf(apply(device, weight));
    isShort = () => device.memory().derivedBytes > 0;
    expect(bitsOf(apply(device, weight))).toBe(expected);
    expect(device.memory().derivedBytes).toBe(0);
  });

  test('frees what the pool cannot take at once, and the rest when it closes', async () => {
    const device = await cpu({ engine: 'native' });
    const tensors = [300, 128, 128, 128, 1].map((size) => device.zeros([size * MIB], { dtype: 'uint8' }));
    const buffers = tensors.map((tensor) => device.access(tensor, ({ buffer }) => buffer));
    const heldMebibytes = () => Math.floor(buffers.reduce((sum, { byteLength }) => sum + byteLength, 0) / MIB);
    for (const tensor of tensors.slice(0, -1)) tensor.dispose();
    expect(heldMebibytes()).toBe(256 + 1);
    await device.close();
    expect(heldMebibytes()).toBe(0);
  });

  test('frees nothing under queued work', async () => {
    const { device, gate } = gatedDevice();
    const large = device.zeros([75 * MIB]);
    large.slice(0, 0, 2).write([1, 2]);
    const values = large.slice(0, 0, 2).copy().read();
    large.dispose();
    gate.release();
    expect([...(await values)]).toEqual([1, 2]);
  });
});
