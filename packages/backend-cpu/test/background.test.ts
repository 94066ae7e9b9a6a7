// A background device behaves as if its calls ran in order, however far its queue is behind.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { matmul } from '@warpweft/gemm';
import { add, type Tensor } from '@warpweft/tensor';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';

import { cpu, type CpuDevice } from '../dist/index.js';
import { bytesPerWindow } from '../dist/native/queue.js';
import { collectGarbage, deviceWith, expectCollected, gatedDevice, watchedDevice } from './support/spy.js';

const square = (device: CpuDevice) => device.tensor([1, 2, 3, 4], { shape: [2, 2] });
const valuesOf = async (tensor: Tensor) => Array.from((await tensor.read()) as Float32Array);

test('only readSync and access wait for the queue', async () => {
  const { device, gate } = gatedDevice();
  const a = square(device);
  const product = matmul(a, a);
  a.write([0, 0, 0, 0]);
  a.dispose();
  device.zeros([2, 2]);
  const settled: string[] = [];
  const promises = Object.entries({
    read: valuesOf(product),
    synchronize: device.synchronize(),
    close: device.close(),
  });
  const all = Promise.all(promises.map(([name, promise]) => promise.finally(() => settled.push(name))));
  await nextTurn();
  expect(settled).toEqual([]);

  gate.release();
  expect((await all)[0]).toEqual([7, 10, 15, 22]);
  expect(gate.blocked).toBe(0);
});

test('a read waits for the calls before it, and not for those after it', async () => {
  const { device, gate } = gatedDevice();
  const a = square(device);
  const product = matmul(a, a);
  const read = valuesOf(product);
  gate.release();
  add(product, a, { out: product });
  expect(await read).toEqual([7, 10, 15, 22]);
  expect([...product.readSync()]).toEqual([8, 12, 18, 26]);
});

test('a queued write keeps the values that it was given', () => {
  const { device } = gatedDevice();
  const a = square(device);
  const product = matmul(a, a);
  const values = Float32Array.of(5, 6, 7, 8);
  a.write(values);
  values.fill(0);
  expect([...product.readSync(), ...a.readSync()]).toEqual([7, 10, 15, 22, 5, 6, 7, 8]);
});

test('two wrappings of one shared buffer keep the order of their calls', async () => {
  const { device, gate } = gatedDevice();
  const shared = new Float32Array(new SharedArrayBuffer(16));
  const wrap = () => device.wrap(shared, { shape: [2, 2] });
  square(device).copy({ out: wrap() });
  const copied = valuesOf(wrap());
  const product = matmul(wrap(), wrap());
  wrap().write([5, 6, 7, 8]);
  gate.release();
  await device.synchronize(); // A read of unfinished work would be queued, behind the gate.
  expect([await copied, await valuesOf(product), await valuesOf(wrap())]).toEqual([
    [1, 2, 3, 4],
    [7, 10, 15, 22],
    [5, 6, 7, 8],
  ]);
});

test('queued work keeps its memory, though the tensors and the device itself are dropped', async () => {
  const shared = new Float32Array(new SharedArrayBuffer(16));
  const { release } = (() => {
    const { device, gate } = gatedDevice();
    matmul(matmul(square(device), square(device)), square(device), { out: device.wrap(shared, { shape: [2, 2] }) });
    return gate;
  })();
  await collectGarbage();
  release();
  await expect.poll(() => [...shared], { timeout: 60_000 }).toEqual([37, 54, 81, 118]);
});

test('finished work lets go of its memory, with no further call', async () => {
  let memory: WeakRef<object> | undefined;
  const device = watchedDevice({ background: true }, ({ operands }) => {
    memory = new WeakRef((operands[0] as Uint8Array).buffer);
  });
  (() => void matmul(square(device), square(device)))();
  await expectCollected(memory!);
  await device.close();
});

describe('a caller that runs far ahead is held back', () => {
  test('in runs', () => {
    const { device, gate } = gatedDevice();
    const [one, out] = [device.tensor([1]), device.zeros([1])];
    let calls = 0;
    for (; gate.blocked === 0; calls++) add(out, one, { out });
    expect([calls, ...out.readSync()]).toEqual([2 ** 17, 2 ** 17]);
  });

  test('in new memory', () => {
    const { device, gate } = gatedDevice();
    const a = square(device);
    const CHUNK_BYTES = 64 << 20; // never touched
    let allocated = 0;
    for (; gate.blocked === 0; allocated += CHUNK_BYTES) {
      matmul(a, a);
      device.zeros([CHUNK_BYTES], { dtype: 'uint8' });
    }
    expect(Math.abs(allocated - 2 * bytesPerWindow())).toBeLessThanOrEqual(2 * CHUNK_BYTES);
  });
});

describe('memory that access lent cannot be taken from queued work', () => {
  const transfer = ({ buffer }: Float32Array) => structuredClone(buffer, { transfer: [buffer as ArrayBuffer] });

  test('after the call', () => {
    const { device } = gatedDevice();
    const a = square(device);
    const kept = device.access(a, (array) => array);
    const product = matmul(a, a);
    expect(kept.buffer.byteLength).toBe(0);
    expect([...product.readSync(), ...a.readSync()]).toEqual([7, 10, 15, 22, 1, 2, 3, 4]);
  });

  test('or during it', () => {
    const { device } = gatedDevice();
    const a = square(device);
    const product = device.access(a, (array) => {
      device.access(a, () => {});
      const result = matmul(a, a);
      new Float32Array(transfer(array)).fill(0);
      return result;
    });
    expect([...product.readSync()]).toEqual([7, 10, 15, 22]);
    expect(() => a.readSync()).toThrow(/detached/);
  });
});

test('a packed weight is made again after a failure, which may have been its own', async () => {
  const failures = [1];
  let runs = 0;
  const device = deviceWith({ background: true }, (session) => ({
    run: (slot, ...operands) =>
      session.run(slot, ...(runs++ === 0 ? operands.with(2, new Uint8Array(1 << 20)) : operands)),
    takeFailure: () => failures.pop() ?? 0,
  }));
  const ones = (shape: number[]) =>
    device.tensor(new Float32Array(shape[0] * shape[1]).fill(1), { shape, constant: true });
  const [x, weight] = [ones([96, 256]), ones([256, 384])];
  await expect(matmul(x, weight).read()).rejects.toMatchObject({ code: 'OUT_OF_MEMORY' });
  expect(new Set(await matmul(x, weight).read())).toEqual(new Set([256]));
});

test('a failure in queued work rejects the next wait, and only that', async () => {
  const failures = [1];
  const device = deviceWith({ background: true }, () => ({ takeFailure: () => failures.pop() ?? 0 }));
  matmul(square(device), square(device));
  await expect(device.synchronize()).rejects.toMatchObject({ code: 'OUT_OF_MEMORY' });
  expect(await valuesOf(matmul(square(device), square(device)))).toEqual([7, 10, 15, 22]);
});

test('any sequence of calls gives what it gives in the foreground', async () => {
  const SIZE = 40;
  const dtype = 'int32';
  const valuesFrom = (seed: number) => Int32Array.from({ length: SIZE * SIZE }, (_, index) => (index * seed) % 11);
  const register = fc.nat(3);
  const kinds = [
    'matmul',
    'add',
    'write',
    'writeView',
    'tensor',
    'zeros',
    'weight',
    'read',
    'readSync',
    'release',
  ] as const;
  const programs = fc.array(fc.tuple(fc.constantFrom(...kinds), register, register, fc.nat(100)), {
    maxLength: 40,
    size: 'max',
  });

  async function execute(
    device: CpuDevice,
    release: () => void,
    program: [(typeof kinds)[number], number, number, number][],
  ) {
    const make = (seed: number, constant = false) => device.tensor(valuesFrom(seed), { shape: [SIZE, SIZE], constant });
    const tensors = [1, 2, 3, 4].map((seed) => make(seed));
    const reads: (Int32Array | Promise<Int32Array>)[] = [];
    for (const [kind, to, from, seed] of program) {
      const [target, source] = [tensors[to], tensors[from]];
      // Disposed memory goes back to the pool, and the next tensor gets it while the queue still uses it.
      const replace = (result: Tensor<typeof dtype>, ...temporaries: Tensor[]) => {
        for (const tensor of [target, ...temporaries]) tensor.dispose();
        tensors[to] = result;
      };
      const steps = {
        matmul: () => replace(matmul(target, source)),
        add: () => add(target, source, { out: target }),
        write: () => target.write(valuesFrom(seed)),
        writeView: () => target.transpose().write(valuesFrom(seed)),
        tensor: () => replace(make(seed)),
        zeros: () => replace(device.zeros([SIZE, SIZE], { dtype })),
        weight(weight = make(seed, true)) {
          replace(matmul(source, weight.transpose()), weight);
        },
        read: () => reads.push(source.read()),
        readSync: () => reads.push(source.readSync()),
        release,
      };
      steps[kind]();
    }
    reads.push(...tensors.map((tensor) => tensor.read()));
    const closed = device.close();
    release();
    await closed;
    return Buffer.concat((await Promise.all(reads)).map((values) => new Uint8Array(values.buffer)));
  }

  const property = fc.asyncProperty(programs, async (program) => {
    const { device, gate } = gatedDevice();
    const expected = await execute(await cpu(), () => {}, program);
    return expected.equals(await execute(device, gate.release, program));
  });
  await fc.assert(property, { numRuns: 40, seed: 1 });
});
