import { matmul } from '@warpweft/gemm';
import { createLaunch } from '@warpweft/kernel-ir';
import { describe, expect, test, vi } from 'vitest';

import { Batch, Compilation, SHARE_PER_SUBMIT, type GpuTarget } from '../src/index.js';
import { partsOf } from '../src/running/parts.js';
import { interpretedGpu, scrambled } from './gpus.js';

describe('a compilation', () => {
  function compilation() {
    const compiler = { compile: () => 'now', compileInBackground: vi.fn(async () => 'ahead'), release: vi.fn() };
    return { compiler, kernel: new Compilation(compiler) };
  }

  test('is tried again after a failure, and shared while it is under way', async () => {
    const { compiler, kernel } = compilation();
    compiler.compileInBackground.mockRejectedValueOnce(new Error('not now'));
    await expect(kernel.ready()).rejects.toThrow('not now');
    await Promise.all([kernel.ready(), kernel.ready()]);
    expect(kernel.now()).toBe('ahead');
    expect(compiler.compileInBackground).toHaveBeenCalledTimes(2);
  });

  test.for(['now', 'release'] as const)('releases a result that %s() has overtaken', async (overtake) => {
    const { compiler, kernel } = compilation();
    const ready = kernel.ready();
    kernel[overtake]();
    await ready;
    expect(compiler.release.mock.calls).toEqual([['ahead']]);
  });
});

test('a batch fails with the batches whose results it read, and with no other', () => {
  const [failing, reader, nextReader, unrelated] = Array.from({ length: 4 }, () => new Batch());
  const failure = new Error('no memory');
  reader.readsFrom(failing);
  nextReader.readsFrom(reader);
  failing.end(failure);
  for (const batch of [reader, nextReader, unrelated]) batch.end();
  expect([nextReader.failure, unrelated.failure]).toEqual([failure, undefined]);
  expect(() => new Batch().readsFrom(nextReader)).toThrow(failure);
});

describe('a long launch', () => {
  test('is cut into parts of whole waves, each within the limit and worth a submit', () => {
    const target = {
      maxGrid: [65535, 65535, 65535],
      maxLaunchWork: 2 ** 20,
      threadsToFill: 256,
    } as unknown as GpuTarget;
    const partsFor = (instructions: number) =>
      partsOf(
        createLaunch({ name: 'idle', threads: 64, blocks: 10, batch: 4, instructions, spec: {}, emit() {} }),
        target,
      );
    expect(partsFor(400)).toMatchObject([{ grid: [10, 1, 4], continues: false }]);
    const parts = partsFor(1000);
    expect(parts.map(({ blocks, continues }) => [blocks, continues])).toEqual([
      [[0, 16], false],
      [[16, 32], true],
      [[32, 40], true],
    ]);
    expect(parts[0].share).toBeGreaterThan(SHARE_PER_SUBMIT);
    expect(parts[0].share).toBeLessThanOrEqual(1);
    expect(partsFor(10 ** 9)).toHaveLength(10);
  });

  test('gives the same result, with a batch, a folded grid, new scalars and an addend in place', async () => {
    const resultOn = (facts: Partial<GpuTarget>) => {
      const { device } = interpretedGpu(facts);
      const [a, b, out] = [1, 2, 3].map((seed) => device.tensor(scrambled(3 * 20 * 20, seed), { shape: [3, 20, 20] }));
      for (const alpha of [2, 3]) matmul(a, b, { alpha, addend: out, out, sku: 'matmul_float32_direct' });
      return out.read();
    };
    expect(await resultOn({ maxLaunchWork: 1, threadsToFill: 256, maxGrid: [3, 3, 3] })).toEqual(await resultOn({}));
  });
});
