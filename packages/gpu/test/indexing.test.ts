// topK in each way that it cuts its rows, against a sort, and gather at the ends of its indices.
import { statementsIn } from '@warpweft/kernel-ir';
import { gather, topK } from '@warpweft/ops';
import { describe, expect, test } from 'vitest';

import { idleGpu, interpretedGpu, scrambled } from './gpus.js';

describe.for([
  ['in a tournament', 4096],
  ['in rounds', 1],
] as const)('topK %s', ([, threadsToFill]) => {
  const { device } = interpretedGpu({ threadsToFill });

  test.for([
    [300, 5, 2],
    [3, 1, 1],
    [2, 1025, 1],
    [1, 9300, 128],
    [2, 2100, 300],
    [1, 4100, 1024],
  ])('of %j', async ([rows, length, k]) => {
    // Many ties, the lowest int32 among them, and the winners spread along the row.
    const values = scrambled(rows * length, k).map((value, at) => (value < 0 ? -(2 ** 31) : value * (at % 97)));
    const expected = Array.from({ length: rows }, (_, row) =>
      Array.from({ length }, (_, index) => ({ index, value: values[row * length + index] }))
        .sort((a, b) => b.value - a.value)
        .slice(0, k),
    ).flat();
    const actual = topK(device.tensor(values, { shape: [rows, length], dtype: 'int32' }), k);
    expect([...(await actual.indices.read())]).toEqual(expected.map(({ index }) => index));
    expect([...(await actual.values.read())]).toEqual(expected.map(({ value }) => value));
  });
});

test('topK names its limit', () => {
  const x = idleGpu().device.zeros([2000]);
  const refusal = { code: 'LIMIT_EXCEEDED', message: 'topK: k is 1025; the limit on idle is 1024' };
  expect(() => topK(x, 1025)).toThrow(expect.objectContaining(refusal));
});

test('gather stays within its table even where guards do not stop a load', async () => {
  const { device } = interpretedGpu({}, (definition) => {
    for (const statement of statementsIn(definition.body)) {
      if (statement.kind === 'load') Object.assign(statement, { guard: undefined });
    }
  });
  const table = device.tensor([1, 2, 3, 4], { shape: [2, 2] });
  const indices = device.tensor([1, 2, -1, 2 ** 31 - 1, -(2 ** 31), 0], { dtype: 'int32' });
  expect([...(await gather(table, indices).read())]).toEqual([3, 4, ...Array<number>(8).fill(NaN), 1, 2]);
});
