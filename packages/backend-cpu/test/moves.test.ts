// The layouts and values that have a faster way of their own, against plain JavaScript.
import { matmul } from '@warpweft/gemm';
import { sub } from '@warpweft/ops';
import { describe, expect, test } from 'vitest';

import { useDevice } from './support/suites.js';

const counting = (length: number) => Array.from({ length }, (_, i) => (i * 7) % 251);

describe.each(['native', 'wasm'] as const)('the %s engine', (engine) => {
  const device = useDevice({ engine, threads: 2 });

  test.each([
    ['float32', 'float32'],
    ['float16', 'float16'],
    ['uint8', 'uint8'],
    ['uint8', 'float32'],
    ['float32', 'uint8'],
  ] as const)('turns pixels of %s into planes of %s, and planes into pixels', (from, to) => {
    for (const channels of [2, 3, 4, 5]) {
      for (const [rows, columns] of [3, 67, 2051].flatMap((count) => [
        [count, channels],
        [channels, count],
      ])) {
        const values = counting(rows * columns);
        const moved = device()
          .tensor(values, { shape: [rows, columns], dtype: from })
          .transpose()
          .cast(to);
        const expected = values.map((_, i) => values[(i % rows) * columns + Math.floor(i / rows)]);
        expect([...moved.cast('float32').readSync()], `${rows} × ${columns}`).toEqual(expected);
      }
    }
  });

  test.each([640, 67])('takes a value for each channel from %d pixels', (count) => {
    const [values, means] = [counting(count * 3), [5, 60, 700]];
    const result = sub(device().tensor(values, { shape: [count, 3] }), device().tensor(means));
    expect([...result.readSync()]).toEqual(values.map((value, i) => value - means[i % 3]));
  });

  test.each([false, true])('multiplies one row by every float16, transposed: %s', (isTransposed) => {
    // Each column has one of the codes among ones, and the row picks it out.
    const [count, depth] = [1 << 16, 16];
    const bytes = new Uint8Array(Uint16Array.from({ length: count }, (_, code) => code).buffer);
    const codes = device().fromBytes(bytes, { shape: [1, count], dtype: 'float16' });
    const expected = codes.cast('float64').readSync();
    for (const k of [2, 13]) {
      const ones = device()
        .tensor(new Float32Array(count * depth).fill(1), { shape: isTransposed ? [count, depth] : [depth, count] })
        .cast('float16');
      const b = isTransposed ? ones.transpose() : ones;
      codes.copy({ out: b.slice(0, k, k + 1) });
      const a = device().tensor([Array.from({ length: depth }, (_, i) => Number(i === k))], { dtype: 'float16' });
      const actual = matmul(a, b).cast('float64').readSync();
      expect(expected.findIndex((value, i) => value !== actual[i] && !Object.is(value, actual[i]))).toBe(-1);
    }
  });
});
