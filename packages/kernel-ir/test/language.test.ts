import { describe, expect, test } from 'vitest';

import {
  all,
  buffer,
  constant,
  createLaunch,
  fixed,
  foldGrid,
  index,
  KernelBuilder,
  scalar,
  sharedLayoutOf,
} from '../src/index.js';
import type { GlobalMemory, Grid } from '../src/index.js';
import { interpret } from '../src/interpreter/index.js';

const code = (expected: string, message = '') =>
  expect.objectContaining({ code: expected, message: expect.stringContaining(message) });

describe('values', () => {
  const { thread } = new KernelBuilder(1, 'u32');

  test('integers fold, and wrap', () => {
    expect(constant('u32', 2).sub(3).known).toBe(2 ** 32 - 1);
    expect(constant('i32', 2 ** 31 - 1).add(1).known).toBe(-(2 ** 31));
    expect(constant('i32', -1).to('u64').node).toMatchObject({ value: 2n ** 64n - 1n });
    expect(thread.mul(1).add(0).node).toBe(thread.node);
    expect(thread.add(2).add(3).node).toMatchObject({ left: thread.node, right: { value: 5 } });
    expect(thread.div(8).node).toMatchObject({ op: 'shr', right: { value: 3 } });
    expect(all(undefined, thread.lt(4)).node).toMatchObject({ op: 'lt' });
  });

  test('floats do not fold, since 0 times a value may be NaN', () => {
    expect(thread.to('f32').mul(0).node).toMatchObject({ op: 'mul' });
  });

  test('types do not mix, except that an index widens', () => {
    expect(thread.add(constant('u64', 1)).type).toBe('u64');
    expect(() => thread.add(constant('f32', 1))).toThrow(code('INVALID_ARGUMENT', 'needs u32, got f32'));
    expect(() => thread.reinterpret('f64')).toThrow(code('INVALID_ARGUMENT'));
  });
});

describe('launches', () => {
  const launchOf = (length: number, step = 1) =>
    createLaunch({
      name: 'ramp',
      threads: 4,
      blocks: Math.ceil(length / 4),
      spec: {
        out: buffer({ element: 'f64', writable: true, span: length, slot: 0 }),
        line: { slope: scalar('f64', 0.5), length: index(length), step: fixed(step) },
      },
      emit(k, { out, line }) {
        const at = k.let('at', k.globalThread);
        k.store(out, at, [at.mul(line.step).to('f64').mul(line.slope)], at.lt(line.length));
      },
    });

  test('sizes are arguments, and only what is fixed selects the code', () => {
    expect(launchOf(5).key).toBe(launchOf(500).key);
    expect(launchOf(5).key).not.toBe(launchOf(5, 2).key);
    expect(
      launchOf(5)
        .define()
        .parameters.map(({ name, byteOffset }) => `${name} ${byteOffset}`),
    ).toEqual(['blockCount 0', 'firstBlock 4', 'line_slope 8', 'line_length 16']);
  });

  test('specs that differ in more than their values never share a key, in whatever order they come', () => {
    const data = (element: 'u32' | 'f32', writable: boolean) => buffer({ element, writable, span: 1, slot: 0 });
    const leaves = [index(1), fixed(1), fixed(2), scalar('u32', 1), data('u32', true), data('f32', true)];
    const others = [data('f32', false), 1, '1', undefined, [], [1], [1, 1], [[1], 1], {}, { 0: 1 }, { a: 1 }];
    const items = [...leaves, ...others, { b: 1 }, { a: 1, b: 1 }, { b: 1, a: 1 }];
    const keyOf = (item: unknown, name: string) =>
      createLaunch({ name, threads: 1, blocks: 1, spec: { item }, emit: () => undefined }).key;
    items.forEach((first, row) =>
      items.forEach((second, column) => {
        const name = `pair${row}_${column}`;
        expect(keyOf(first, name) === keyOf(second, name), name).toBe(row === column);
      }),
    );
  });

  test('indices widen at 2^31', () => {
    expect([2 ** 31 - 1, 2 ** 31].map((length) => launchOf(length).indexType)).toEqual(['u32', 'u64']);
    expect(new BigUint64Array(launchOf(2 ** 40).arguments.slice().buffer)[3]).toBe(2n ** 40n);
  });

  test('so do they where the threads of one member pass 2^32', () => {
    const typeOf = (blocks: number) =>
      createLaunch({ name: 'idle', threads: 64, blocks, spec: {}, emit: () => undefined }).indexType;
    expect([2 ** 26, 2 ** 26 + 1].map(typeOf)).toEqual(['u32', 'u64']);
  });

  test.for(['', '1st', 'a b', 'a\n', 'a; discard', '\u001b[2J'])('%j cannot reach the source as a name', (name) => {
    const launch = { name: 'plain', threads: 1, blocks: 1, spec: {}, emit: () => undefined };
    const k = new KernelBuilder(1, 'u32');
    const uses = [
      () => createLaunch({ ...launch, name }),
      () => createLaunch({ ...launch, spec: { [name]: index(1) } }).define(),
      () => k.variable(name, k.thread),
      () => k.shared(name, 'f32', 1),
      () => k.fragment('plain', name),
    ];
    const refusal = expect.objectContaining({ code: 'INVALID_ARGUMENT', message: expect.stringMatching(/^\P{C}+$/u) });
    for (const use of uses) expect(use).toThrow(refusal);
  });

  test.for<Grid>([
    [100, 1, 1],
    [3, 100, 1],
    [2, 2, 100],
  ])('a grid folded into %i blocks a row does each block once', (limits) => {
    const launch = launchOf(27, 2);
    const out = new Float64Array(27);
    const grid = foldGrid(launch, limits);
    interpret(launch.define())(grid, [new Uint8Array(out.buffer)], launch.arguments);
    expect(grid.every((size, axis) => size <= limits[axis])).toBe(true);
    expect([...out]).toEqual([...out.keys()]);
  });

  test('the batch goes along z while it fits', () => {
    expect(foldGrid({ blocks: 6, batch: 9 }, [10, 10, 10])).toEqual([6, 1, 9]);
    expect(foldGrid({ blocks: 6, batch: 11 }, [10, 10, 10])).toEqual([10, 7, 1]);
    expect(() => foldGrid({ blocks: 1001, batch: 1 }, [10, 10, 10])).toThrow(code('LIMIT_EXCEEDED'));
  });
});

describe('the interpreter', () => {
  function run(emit: (k: KernelBuilder, out: GlobalMemory) => void) {
    const spec = { out: buffer({ element: 'u32', writable: true, span: 4, slot: 0 }) };
    const launch = createLaunch({ name: 'sample', threads: 4, blocks: 1, spec, emit: (k, { out }) => emit(k, out) });
    const out = new Uint32Array(4);
    const kernel = launch.define();
    interpret(kernel)([1, 1, 1], [new Uint8Array(out.buffer)], launch.arguments);
    return { out: [...out], sharedBytes: sharedLayoutOf(kernel).bytes };
  }
  const reversing = (waits: boolean) => (k: KernelBuilder, out: GlobalMemory) => {
    const tile = k.shared('tile', 'u32', 4);
    k.store(tile, k.thread.xor(3), [k.thread]);
    if (waits) k.barrier();
    k.store(out, k.thread, k.load(tile, k.thread));
  };

  test('threads exchange values through shared memory, and by shuffles', () => {
    expect(run(reversing(true))).toEqual({ out: [3, 2, 1, 0], sharedBytes: 16 });
    expect(run((k, out) => k.store(out, k.thread, [k.shuffleXor(k.thread, 1)])).out).toEqual([1, 0, 3, 2]);
  });

  test.for<[string, (k: KernelBuilder, out: GlobalMemory) => void]>([
    ['is read before it is written', reversing(false)],
    ['races', (k) => k.store(k.shared('tile', 'u32', 1), 0, [k.thread])],
    ['is outside', (k, out) => k.store(out, k.thread.add(1), [k.thread])],
    ['is not aligned', (k, out) => void k.load(out, 1, 2)],
    ['left while others wait', (k) => k.when(k.thread.lt(2), () => k.barrier())],
  ])('it faults on what %s', ([message, emit]) => {
    expect(() => run(emit)).toThrow(code('KERNEL_FAULT', message));
  });
});
