import { matmul } from '@warpweft/gemm';
import { add } from '@warpweft/tensor';
import fc from 'fast-check';
import { afterEach, describe, expect, test, vi } from 'vitest';

import { cpu, type CpuDevice } from '../../dist/index.js';
import { Heap, type Extent } from '../../dist/wasm/heap.js';
import { modes, WASM } from './devices.js';

const GIB = 2 ** 30;
const bytes = (device: CpuDevice, count: number) => device.zeros([count], { dtype: 'uint8' });
const ones = (device: CpuDevice, size: number) => device.tensor([1]).broadcastTo([size, size]).copy();
const memoryBytes = (device: CpuDevice) => device.access(bytes(device, 1), ({ buffer }) => buffer.byteLength);

afterEach(() => void vi.unstubAllGlobals());

test('pieces of the heap never overlap, and join up again', () => {
  const steps = fc.array(
    fc.oneof(
      fc.nat(300),
      fc.nat(200_000),
      fc.nat(50).map((index) => -1 - index),
    ),
    { size: 'large' },
  );
  const property = fc.property(steps, (sizes) => {
    const memory = new WebAssembly.Memory({ initial: 1 });
    const heap = new Heap(memory);
    const live: { extent: Extent; size: number }[] = [];
    for (const size of sizes) {
      if (size < 0) live.splice(-size % (live.length || 1), 1).forEach(({ extent }) => heap.free(extent));
      if (size < 0) continue;
      const extent = heap.allocate(size);
      const contents = new Uint8Array(memory.buffer, extent.address, size);
      if (extent.isUntouched) expect(contents.includes(1)).toBe(false);
      contents.fill(1);
      expect(extent.address % 64).toBe(0);
      expect(extent.address + size + 64).toBeLessThanOrEqual(memory.buffer.byteLength);
      const overlaps = (other: (typeof live)[number]) =>
        other.extent.address < extent.address + size && extent.address < other.extent.address + other.size;
      expect(live.some(overlaps)).toBe(false);
      live.push({ extent, size });
    }
    for (const { extent } of live) heap.free(extent);
    expect([heap.usedBytes, heap.allocate(memory.buffer.byteLength - 128).address]).toEqual([0, 64]);
  });
  fc.assert(property, { numRuns: 50, seed: 1 });
});

describe.each(modes)('computing %s', (_, open) => {
  test('growth leaves tensors, packed weights and queued work whole', async () => {
    const device = await open();
    const [a, weight] = [ones(device, 200), ones(device, 200).copy({ constant: true })];
    const results = [1, 8, 64, 512].map((mebibytes) => {
      const before = matmul(a, weight);
      bytes(device, mebibytes << 20);
      return add(before, matmul(ones(device, 200), weight));
    });
    for (const result of results) expect(new Set(await result.read())).toEqual(new Set([400]));
    await device.close();
  });

  test('all 4 GiB are usable, then memory runs out, and the device lives on', async () => {
    const device = await open();
    const filler = [GIB, GIB, GIB, GIB - (8 << 20)].map((count) => bytes(device, count));
    const a = ones(device, 300);
    expect(device.access(a, (array) => array.byteOffset)).toBeGreaterThan(3.99 * GIB);
    expect(() => bytes(device, 8 << 20)).toThrow(
      expect.objectContaining({ code: 'OUT_OF_MEMORY', message: expect.stringMatching(/4 GiB.*dispose/) }),
    );
    expect(new Set(await matmul(a, a.transpose()).read())).toEqual(new Set([300]));
    filler[1].dispose();
    expect(new Set(await matmul(ones(device, 1500), ones(device, 1500).slice(1, 0, 2)).read())).toEqual(
      new Set([1500]),
    );
    await device.close();
  });

  test('disposed memory is reused, whatever the sizes, and comes back zeroed', async () => {
    const device = await open();
    const round = (size: number) => device.scope(() => matmul(ones(device, size), ones(device, size))).dispose();
    round(256);
    const before = memoryBytes(device);
    for (let size = 100; size < 256; size += 3) round(size);
    expect(memoryBytes(device)).toBe(before);
    expect(new Set(await device.zeros([256, 256]).read())).toEqual(new Set([0]));
    await device.close();
  });

  test('what access lent outlasts growth, and sees the operations called meanwhile', async () => {
    const device = await open();
    const a = device.tensor([1, 2]);
    device.access(a, (array) => {
      bytes(device, 64 << 20);
      array[0] = 5;
      add(a, a, { out: a });
      expect([...array]).toEqual([10, 4]);
    });
    await device.close();
  });
});

test('without shared memory, growth is refused only during access', async () => {
  function Memory(limits: WebAssembly.MemoryDescriptor) {
    if (limits.shared) throw new TypeError('not allowed');
    return new real.Memory(limits);
  }
  const real = WebAssembly;
  vi.stubGlobal('WebAssembly', Object.create(real, { Memory: { value: Memory } }));
  const device = await cpu(WASM);
  expect(device.info).toMatchObject({ threads: 1, fallbackReason: expect.stringContaining('no shared memory') });
  const a = ones(device, 100);
  expect(device.access(a, (array) => (bytes(device, 16 << 20), array[0]))).toBe(1);
  expect(() => device.access(a, () => bytes(device, 64 << 20))).toThrow(/cannot grow it during access/);
  bytes(device, 64 << 20);
  expect(new Set(await matmul(a, a).read())).toEqual(new Set([100]));
  await device.close();
});

test.each(modes.slice(1))('computing %s, a caller that queues writes without end is held back', async (_, open) => {
  const device = await open();
  const [slow, target, chunk] = [ones(device, 1024), bytes(device, 16 << 20), new Uint8Array(16 << 20)];
  const marker = device.zeros([1]);
  const seen = device.access(marker, (array) => array);
  matmul(slow, slow);
  marker.write([1]);
  for (let i = 0; i < 16; i++) target.write(chunk);
  expect(seen[0]).toBe(1);
  await device.close();
});
