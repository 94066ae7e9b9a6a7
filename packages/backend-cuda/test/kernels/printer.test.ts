// The places where a printer can go wrong unseen: reused results, roundings, and narrow elements.
import {
  buffer,
  constant,
  createLaunch,
  type ElementType,
  type GlobalMemory,
  type KernelBuilder,
} from '@warpweft/kernel-ir';
import { launch } from '@warpweft/ptx-sim';
import { expect, test } from 'vitest';

import { compileKernel } from '../../dist/kernels/compile.js';
import { targetOf } from '../../dist/kernels/target.js';

const target = targetOf({ computeCapability: [7, 5], multiprocessors: 1, maxSharedBytesPerBlock: 65536 });

/** Runs one thread over `data`, in place, and gives the PTX. */
function run(
  element: ElementType,
  data: Int8Array | Uint32Array | Float32Array,
  emit: (k: KernelBuilder, data: GlobalMemory) => void,
) {
  const spec = { data: buffer({ element, writable: true, span: data.length, slot: 0 }) };
  const kernel = createLaunch({ name: 'test', threads: 1, blocks: 1, spec, emit: (k, bound) => emit(k, bound.data) });
  const { ptx, entry } = compileKernel(kernel.define(), target, { passes: true });
  launch(ptx, { entry, grid: 1, block: 1, args: [data, 1, 0] });
  return ptx;
}

test('a result is not reused once its variable has changed, or outside the branch that computed it', () => {
  const data = Uint32Array.of(5, 0, 0, 0, 0, 0);
  run('u32', data, (k, memory) => {
    const [given] = k.load(memory, 0);
    const count = k.variable('count', given);
    const kept = k.let('kept', count);
    k.store(memory, 0, [count.mul(3)]);
    k.loop('step', { start: 1, end: 3 }, (step) => {
      k.store(memory, step, [count.mul(3)]);
      k.assign(count, count.add(1));
    });
    k.when(given.eq(0), () => k.store(memory, 3, [given.mul(7)]));
    [count.mul(3), kept, given.mul(7)].forEach((value, at) => k.store(memory, 3 + at, [value]));
  });
  expect([...data]).toEqual([15, 15, 18, 21, 5, 35]);
});

test('a product and a sum round apart, even after the fma pass', () => {
  const data = Float32Array.of(1 + 2 ** -12, -(1 + 2 ** -11));
  run('f32', data, (k, memory) => {
    const [factor, addend] = k.load(memory, 0, 2);
    k.store(memory, 0, [factor.mul(factor).add(addend), factor.fma(factor, addend)]);
  });
  expect([...data]).toEqual([0, 2 ** -24]);
});

test('NaN becomes the integer 0, which for 64 bits the conversion instruction does not give', () => {
  const data = Float32Array.of(NaN, -3.5);
  const ptx = run('f32', data, (k, memory) => {
    const whole = k.load(memory, 0, 2).map((value) => value.to('i64').to('f32'));
    k.store(memory, 0, whole);
  });
  expect([...data]).toEqual([0, -3]);
  expect(ptx).toContain('setp.nan.f32');
});

test('min and max keep a NaN, which their instructions do not', () => {
  const data = Float32Array.of(NaN, 4, 0, 0);
  run('f32', data, (k, memory) => {
    const [unknown, four] = k.load(memory, 0, 2);
    k.store(memory, 0, [unknown.min(four), four.max(unknown), four.min(k.number('f32', Infinity)), four.sqrt().max(1)]);
  });
  expect([...data]).toEqual([NaN, NaN, 4, 2]);
});

test('narrow elements keep their signs and their neighbours, and stay packed where they only move', () => {
  const data = Int8Array.of(-1, 2, -3, 4, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9);
  const ptx = run('i8', data, (k, memory) => {
    const values = k.load(memory, 0, 4);
    k.store(memory, 4, values);
    k.store(memory, 8, values.toReversed());
    k.store(memory, 12, [values[2].shr(8), values[1]]);
    k.store(memory, 15, k.load(memory, 1000, 1, constant('bool', 0)));
  });
  expect([...data]).toEqual([-1, 2, -3, 4, -1, 2, -3, 4, 4, -3, 2, -1, -1, 2, 9, 0]);
  expect(ptx.match(/bfi/g)).toHaveLength(4);
});
