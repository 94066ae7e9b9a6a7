import { describe, expect, test, vi } from 'vitest';

import { Batch, Compilation } from '../src/index.js';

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
