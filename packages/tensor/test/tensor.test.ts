import { inspect } from 'node:util';
import { describe, expect, test } from 'vitest';

import { createDevice } from '../src/backend/index.js';
import { add, Tensor } from '../src/index.js';
import { coded, hostDevice } from './host-backend.js';

const { device, counting } = hostDevice();
const contents = (tensor: Tensor) => [tensor.shape, [...tensor.readSync()]];

describe('making tensors', () => {
  test('takes the shape from the nesting, and the dtype from a typed array', () => {
    expect(contents(device.tensor(5))).toEqual([[], [5]]);
    expect(contents(device.tensor([[1, 2, 3], Float32Array.of(4, 5, 6)]))).toEqual([
      [2, 3],
      [1, 2, 3, 4, 5, 6],
    ]);
    expect(contents(device.tensor([[], []]))).toEqual([[2, 0], []]);
    expect(contents(device.tensor([[1, 2, 3, 4]], { dtype: 'complex64' }))).toEqual([
      [1, 2],
      [1, 2, 3, 4],
    ]);
    expect(contents(device.tensor([true, false], { dtype: 'bool' }))).toEqual([[2], [1, 0]]);
    expect(contents(device.fromBytes(Uint8Array.of(0, 9), { shape: [2], dtype: 'bool' }).transpose(0, 0))).toEqual([
      [2],
      [0, 1],
    ]);
    const arrays = [[1], new Float64Array(1), new Int8Array(1), new BigUint64Array(1), Buffer.of(1)];
    expect(arrays.map((values) => device.tensor(values).dtype)).toEqual([
      'float32',
      'float64',
      'int8',
      'uint64',
      'uint8',
    ]);
  });

  test.each([
    [20_001, 3],
    [3, 301],
    [3, 302],
  ])('takes %i rows of %i values, and names the place of a wrong one', (height, width) => {
    const flat = Array.from({ length: height * width }, (_, index) => index);
    const rows = Array.from({ length: height }, (_, row) => flat.slice(row * width, (row + 1) * width));
    expect(contents(device.tensor(rows, { dtype: 'int32' }))).toEqual([[height, width], flat]);
    const pairs = device.tensor([...rows, ...rows], { dtype: 'complex64', shape: [flat.length] });
    expect([...pairs.readSync().subarray(flat.length)]).toEqual(flat);
    rows[height - 1][1] = 0.5;
    expect(() => device.tensor(rows, { dtype: 'int32' })).toThrow(`at index ${(height - 1) * width + 1})`);
  });

  test.each<[string, (buffer: ArrayBuffer) => void]>([
    ['detached', (buffer) => structuredClone(buffer, { transfer: [buffer] })],
    ['shrunk', (buffer) => buffer.resize(4)],
  ])('does not take an array whose buffer was %s for an empty one', (_, takeAway) => {
    const array = new Float32Array(new ArrayBuffer(8, { maxByteLength: 8 }), 0, 2);
    takeAway(array.buffer);
    for (const use of [
      () => device.tensor(array),
      () => device.tensor([array, array]),
      () => device.fromBytes(array, { shape: [0], dtype: 'float32' }),
      () => counting(2).write(array),
    ]) {
      expect(use).toThrow(/detached or was resized/);
    }
  });

  test('keeps its own copy of the shape, and lets nobody change it', () => {
    const shape = [2, 3];
    const tensor = device.zeros(shape);
    shape[0] = 9;
    expect([tensor.shape, tensor.strides, tensor.size, tensor.device]).toEqual([[2, 3], [3, 1], 6, device]);
    expect(() => (tensor.shape as number[]).push(1)).toThrow(TypeError);
    for (const change of [{ shape: [6] }, { strides: [1, 2] }, { dtype: 'int32' }, { size: 1 }, { constant: true }])
      expect(() => Object.assign(tensor, change)).toThrow(TypeError);
    expect({ ...tensor }).toEqual({ dtype: 'float32', shape: [2, 3], strides: [3, 1] });
  });

  test('randn is standard normal, and repeats only with a seed', () => {
    const values = device.randn([20000], { seed: 1, dtype: 'float64' }).readSync();
    const moment = (power: number) => values.reduce((sum, value) => sum + value ** power, 0) / values.length;
    expect(moment(1)).toBeCloseTo(0, 1);
    expect(moment(2)).toBeCloseTo(1, 1);
    expect(moment(4)).toBeCloseTo(3, 0);
    const draw = (seed?: number) => device.randn([5], { seed }).readSync().join();
    expect(draw(1)).toBe(draw(1));
    expect(new Set([1, 2, -1, 2 ** 32 + 1, undefined, undefined].map(draw)).size).toBe(6);
  });

  test('wrap shares memory both ways, and never frees it', () => {
    const memory = Float32Array.of(0, 1, 2, 3, 4);
    const before = device.memory().liveBytes;
    const tensor = device.wrap(memory, { shape: [2], strides: [2], byteOffset: 4 });
    memory[3] = 7;
    expect(contents(tensor)).toEqual([[2], [1, 7]]);
    tensor.write([8, 9]);
    tensor.dispose();
    expect([[...memory], device.memory().liveBytes]).toEqual([[0, 8, 2, 9, 4], before]);
  });
});

describe('views', () => {
  const tensor = counting(2, 3);

  test.each<[string, Tensor, number[], number[]]>([
    ['transpose', tensor.transpose(), [3, 2], [0, 3, 1, 4, 2, 5]],
    ['transpose twice', tensor.transpose().transpose(), [2, 3], [0, 1, 2, 3, 4, 5]],
    ['transpose of a slice', tensor.slice(1, 1).transpose(), [2, 2], [1, 4, 2, 5]],
    ['permute', tensor.unsqueeze(0).permute([-1, 0, 1]), [3, 1, 2], [0, 3, 1, 4, 2, 5]],
    ['reshape', tensor.reshape([-1, 2]), [3, 2], [0, 1, 2, 3, 4, 5]],
    ['reshape to a scalar', tensor.slice(0, 1).slice(1, 2).reshape([]), [], [5]],
    ['reshape of nothing', tensor.slice(0, 2).reshape([3, -1]), [3, 0], []],
    ['squeeze', tensor.slice(1, -1).squeeze(-1), [2], [2, 5]],
    ['unsqueeze', tensor.unsqueeze(-1), [2, 3, 1], [0, 1, 2, 3, 4, 5]],
    ['slice with a step', tensor.slice(-1, 0, undefined, 2), [2, 2], [0, 2, 3, 5]],
    ['slice from the end', tensor.slice(1, -3, -1), [2, 2], [0, 1, 3, 4]],
    ['slice that ends before it starts', tensor.slice(1, 2, 1), [2, 0], []],
    ['broadcastTo', tensor.slice(1, 2).broadcastTo([2, 2, 2]), [2, 2, 2], [2, 2, 5, 5, 2, 2, 5, 5]],
    ['conj of a real', tensor.conj(), [2, 3], [0, 1, 2, 3, 4, 5]],
  ])('%s', (_, view, shape, values) => {
    expect(contents(view)).toEqual([shape, values]);
    expect(contents(view.copy())).toEqual([shape, values]);
  });

  test('conj is a view that reads and writes conjugates', () => {
    const complex = device.tensor([1, 2], { dtype: 'complex128' });
    expect([...complex.conj().readSync(), ...complex.conj().conj().readSync()]).toEqual([1, -2, 1, 2]);
    complex.conj().write([3, 4]);
    expect([...complex.readSync()]).toEqual([3, -4]);
  });

  test('views of a constant are constant, and copies only if asked', () => {
    const fixed = tensor.copy({ constant: true });
    expect(
      [fixed, fixed.transpose().slice(0, 1), fixed.copy(), fixed.cast('float32', { constant: true })].map(
        (each) => each.constant,
      ),
    ).toEqual([true, true, false, true]);
  });
});

describe('add', () => {
  test('broadcasts, and works in place', () => {
    const sum = add(counting(2, 1), counting(3));
    expect(contents(sum)).toEqual([
      [2, 3],
      [0, 1, 2, 1, 2, 3],
    ]);
    expect(add(sum, sum.reshape([2, 3]), { out: sum })).toBe(sum);
    expect(contents(sum)).toEqual([
      [2, 3],
      [0, 2, 4, 2, 4, 6],
    ]);
  });

  test('takes interleaved blocks of one tensor', () => {
    const all = counting(2, 4);
    add(all.slice(1, 0, 4, 2), device.tensor(10), { out: all.slice(1, 1, 4, 2) });
    expect([...all.readSync()]).toEqual([0, 10, 2, 12, 4, 14, 6, 16]);
  });

  test('sees that two wrapped arrays share memory', () => {
    const memory = new Float32Array(6);
    const [first, shifted, apart] = [0, 1, 3].map((start) => device.wrap(memory.subarray(start), { shape: [3] }));
    expect(() => add(first, first, { out: shifted })).toThrow(/out overlaps a/);
    expect(add(first, first, { out: apart })).toBe(apart);
  });
});

describe('printing', () => {
  test('shows the values', () => {
    expect(inspect(counting(2, 2).transpose())).toBe('Tensor float32 [2, 2] (host)\n[[0, 2],\n [1, 3]]');
    expect(inspect(device.tensor(0.1, { constant: true }))).toBe('Tensor float32 [] (host, constant)\n0.1');
    expect(inspect(device.tensor([1, 2], { dtype: 'complex64' }).conj())).toMatch(/\[1-2i\]$/);
    expect(inspect(device.tensor([1, 0], { dtype: 'bool' }))).toMatch(/\[true, false\]$/);
    expect(inspect(device.tensor([2n ** 63n - 1n], { dtype: 'int64' }))).toMatch(/\[9223372036854775807\]$/);
  });

  test('abridges a large tensor', () => {
    expect(inspect(counting(1000))).toMatch(/\[0, 1, 2, …, 997, 998, 999\]$/);
    expect(inspect(device.tensor(1).broadcastTo([1e4, 1e4, 1e4])).length).toBeLessThan(1000);
  });

  test('shows only the type where the values cannot be had', () => {
    const gone = counting(2);
    gone.dispose();
    expect([inspect(gone), String(counting(2))]).toEqual([
      'Tensor float32 [2] (host, disposed)',
      'Tensor float32 [2] (host)',
    ]);
    expect(inspect(hostDevice({ downloadSync: undefined }).counting(2))).toBe('Tensor float32 [2] (host)');
  });
});

describe('refusals', () => {
  const tensor = counting(2, 3);
  const cycle: unknown[] = [];
  cycle.push(cycle);
  const refusals: Record<string, Record<string, () => unknown>> = {
    SHAPE_MISMATCH: {
      'too few values': () => device.tensor([1, 2, 3], { shape: [2, 2] }),
      'ragged values': () => device.tensor([[1, 2], [3]]),
      'values at two depths': () => device.tensor([1, [2]]),
      'too few bytes': () => device.fromBytes(new Uint8Array(7), { shape: [2], dtype: 'float32' }),
      'too little wrapped memory': () => device.wrap(new Float32Array(3), { shape: [2], strides: [3] }),
      'writing too many values': () => tensor.write(new Float32Array(7)),
      'reshaping to another size': () => tensor.reshape([4, -1]),
      'squeezing a long axis': () => tensor.squeeze(0),
      'broadcasting a long axis': () => tensor.broadcastTo([4, 3]),
      'adding what does not broadcast': () => add(tensor, counting(2)),
      'copying into another shape': () => tensor.copy({ out: counting(3, 2) }),
    },
    INVALID_ARGUMENT: {
      'a negative size': () => device.zeros([-1]),
      'a fractional size': () => device.zeros([1.5]),
      'a number as a shape': () => device.zeros(3 as never),
      'an array of holes': () => device.tensor(new Array(2 ** 28), { dtype: 'int8' }),
      'text as values': () => device.tensor('12' as never),
      'a value that does not fit': () => device.tensor([128], { dtype: 'int8' }),
      'an unknown option': () => device.tensor([1], { type: 'int8' } as never),
      'null as options': () => add(tensor, tensor, null as never),
      'a tensor as options': () => add(tensor, tensor, tensor as never),
      'a flag that is not a boolean': () => device.tensor([1], { constant: 1 as never }),
      'a fractional seed': () => device.randn([1], { seed: 0.5 }),
      'a negative stride': () => device.wrap(new Float32Array(3), { shape: [2], strides: [-1] }),
      'an unaligned offset': () => device.wrap(new Float32Array(3), { shape: [2], byteOffset: 2 }),
      'wrap on a device without it': () =>
        hostDevice({ wrap: undefined }).device.wrap(new Float32Array(1), { shape: [1] }),
      'readSync on a device without it': () => hostDevice({ downloadSync: undefined }).counting(1).readSync(),
      'an axis out of range': () => tensor.transpose(0, 2),
      'transposing a vector': () => counting(3).transpose(),
      'an axis named twice': () => tensor.permute([0, -2]),
      'two sizes to infer': () => tensor.reshape([-1, -1]),
      'a reshape that needs a copy': () => tensor.transpose().reshape([6]),
      'a bound out of range': () => tensor.slice(0, 0, 3),
      'a step of 0': () => tensor.slice(0, 0, 2, 0),
      'an array as a tensor': () => add([1] as never, tensor),
      'writing a constant': () => device.tensor([1], { constant: true }).write([2]),
      'writing a broadcast': () => counting(1).broadcastTo([2]).write([1, 2]),
      'copying onto itself': () => tensor.copy({ out: tensor }),
      'adding a row into its own matrix': () => add(tensor, tensor.slice(0, 1), { out: tensor }),
      'constructing a tensor': () => new Tensor({} as never),
      'half a backend': () => createDevice({ info: {} } as never),
    },
    UNSUPPORTED_DTYPE: {
      'an unknown dtype': () => device.zeros([1], { dtype: 'double' as never }),
      'normal integers': () => device.randn([1], { dtype: 'int8' }),
      'complex to real': () => device.zeros([1], { dtype: 'complex64' }).cast('float32'),
    },
    DTYPE_MISMATCH: {
      'adding two dtypes': () => add<'float32' | 'int8'>(tensor, device.zeros([1], { dtype: 'int8' })),
      'copying into another dtype': () => tensor.copy({ out: device.zeros([2, 3], { dtype: 'int8' }) as never }),
    },
    DEVICE_MISMATCH: {
      'an operand elsewhere': () => add(tensor, hostDevice().counting(1)),
      'an out elsewhere': () => tensor.copy({ out: hostDevice().counting(2, 3) }),
    },
    LIMIT_EXCEEDED: {
      'rank 9': () => device.zeros(new Array(9).fill(1)),
      'values that hold themselves': () => device.tensor(cycle as never),
      'sizes past exact arithmetic': () => device.zeros([2 ** 30, 0, 2 ** 30]),
    },
    OUT_OF_MEMORY: {
      'more than the host has': () => device.randn([2 ** 40]),
      'more nested values than that': () => device.tensor(Array(2 ** 20).fill(new Float32Array(2 ** 20))),
    },
  };

  test.each(
    Object.entries(refusals).flatMap(([code, rows]) => Object.entries(rows).map((row) => [code, ...row] as const)),
  )('%s for %s', (code, _, action) => {
    expect(action).toThrow(coded(code));
    expect([...tensor.readSync()]).toEqual([0, 1, 2, 3, 4, 5]);
  });

  test('asynchronous methods reject', async () => {
    await expect(tensor.to({} as never)).rejects.toThrow(coded('INVALID_ARGUMENT'));
    expect(contents(await tensor.transpose().to(hostDevice().device))).toEqual([
      [3, 2],
      [0, 3, 1, 4, 2, 5],
    ]);
  });
});
