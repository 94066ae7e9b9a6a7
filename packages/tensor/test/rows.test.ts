import { expect, test } from 'vitest';

import { accessOf, describeRows, Layout, passesOf, rowSteps } from '../src/internal/index.js';

test('a program without a reduction is one walk', () => {
  const steps = rowSteps((row) => row.store(1, row.mul(row.load(0), row.scalar(0))));
  expect(passesOf(steps)).toEqual([{ before: [1], walk: [0, 2, 3] }]);
});

test('a reduction ends a walk, and later walks take again what they need', () => {
  const steps = rowSteps((row) => {
    const x = row.load(0); // 0
    const weight = row.unary('exp', row.sub(x, row.reduce('max', x))); // 1, 2, 3
    row.store(1, row.mul(weight, row.div(row.constant(1), row.reduce('sum', weight)))); // 4 to 8
  });
  expect(passesOf(steps)).toEqual([
    { before: [4], walk: [0, 1] },
    { before: [], walk: [0, 2, 3, 5] },
    { before: [6], walk: [0, 2, 3, 7, 8] },
  ]);
});

test('a value for the whole row is stored after the last walk', () => {
  const steps = rowSteps((row) => row.store(1, row.mean(row.load(0))));
  expect(passesOf(steps)).toEqual([
    { before: [2], walk: [0, 1] },
    { before: [3, 4], walk: [] },
  ]);
});

test.each([
  ['a dense tensor', [2, 3, 4, 5], undefined, [2, 3], [6, 20], [20, 1]],
  ['a channels-last view', [2, 3, 4, 5], [60, 1, 15, 3], [2, 3], [2, 3, 20], [60, 1, 3]],
  ['every axis of a transposed view', [2, 3], [1, 2], [0, 1], [6], [1]],
  ['a row of one element', [4, 1], undefined, [1], [4, 1], [1, 0]],
])('axes merge within a row and outside it: %s', (_, shape, strides, along, merged, mergedStrides) => {
  const x = new Layout('float16', shape, strides);
  const { descriptor } = describeRows({
    name: 'x',
    steps: [],
    shape,
    along,
    accesses: [accessOf(0, x, shape)],
    out: x,
  });
  expect(descriptor).toMatchObject({
    dtype: 'float32',
    shape: merged,
    rowRank: 1,
    accesses: [{ strides: mergedStrides }],
  });
});
