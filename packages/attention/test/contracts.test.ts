// Shapes and refusals. The values are the conformance suite's to check.
import type { DType } from '@warpweft/dtype';
import { createDevice } from '@warpweft/tensor/backend';
import { idleBackend } from '@warpweft/tooling/idle-backend';
import { expect, test } from 'vitest';

import { attention, planAttention, rope } from '../src/index.js';

const backend = idleBackend();
const device = createDevice(backend);
const zeros = (shape: number[], dtype: DType = 'float32') => device.zeros(shape, { dtype }) as never;
const [q, k, v] = [zeros([2, 6, 3, 4]), zeros([2, 5, 4]), zeros([1, 2, 5, 7], 'bfloat16')];

test('batches and the mask broadcast, and the scale follows the width', () => {
  expect(attention(q, k, v, { mask: zeros([2, 1, 1, 5], 'bool') }).shape).toEqual([2, 6, 3, 7]);
  expect(backend.descriptors.at(-1)).toMatchObject({
    scale: 0.5,
    k: { batchStrides: [0], headStride: 20 },
    mask: { batchStrides: [5], headStride: 0, rowStride: 0, columnStride: 1 },
  });
});

test('a cache that grows is planned once for each length, and evicts no other plan', () => {
  const cache = device.zeros([2, 2000, 4]);
  const turn = () => rope(q, zeros([3, 2]), zeros([3, 2]));
  turn();
  const before = backend.descriptors.length;
  for (let keys = 1; keys <= 2000; keys++) {
    for (let layer = 0; layer < 3; layer++) attention(q, cache.slice(1, 0, keys), cache.slice(1, 0, keys));
  }
  turn();
  expect(backend.descriptors.length - before).toBe(2000);
});

test('a plan needs no tensors', () => {
  const spec = { shape: [2, 3, 4], dtype: 'float16' } as const;
  expect(planAttention(device, { q: spec, k: spec, v: spec, causal: true }).outputShape).toEqual([2, 3, 4]);
});

test.each([
  ['SHAPE_MISMATCH', /unsqueeze\(0\)/, () => attention(zeros([3, 4]), k, v)],
  ['SHAPE_MISMATCH', /same width/, () => attention(q, zeros([2, 5, 8]), v)],
  ['SHAPE_MISMATCH', /same heads and keys/, () => attention(q, zeros([2, 6, 4]), v)],
  ['SHAPE_MISMATCH', /must divide/, () => attention(zeros([3, 3, 4]), k, v)],
  ['SHAPE_MISMATCH', /must divide/, () => attention(q, zeros([0, 5, 4]), zeros([0, 5, 4]))],
  ['SHAPE_MISMATCH', /batch axes/, () => attention(q, zeros([3, 2, 5, 4]), v)],
  ['SHAPE_MISMATCH', /mask \[5, 3\]/, () => attention(q, k, v, { mask: zeros([5, 3], 'bool') })],
  ['DTYPE_MISMATCH', /k is float32, but must be float16/, () => attention(zeros([2, 3, 4], 'float16'), k, v)],
  ['DTYPE_MISMATCH', /mask is int32/, () => attention(q, k, v, { mask: zeros([5], 'int32') })],
  ['UNSUPPORTED_DTYPE', /int8/, () => attention(zeros([2, 3, 4], 'int8'), k, v)],
  ['INVALID_ARGUMENT', /scale must be/, () => attention(q, k, v, { scale: NaN })],
  ['INVALID_ARGUMENT', /out overlaps q/, () => attention(q, k, k, { out: q })],
  ['SHAPE_MISMATCH', /3 positions, at most 2 pairs/, () => rope(q, zeros([3, 3]), zeros([3, 3]))],
  ['SHAPE_MISMATCH', /3 positions/, () => rope(q, zeros([8, 2]), zeros([8, 2]))],
  ['SHAPE_MISMATCH', /sin \[3, 1\]/, () => rope(q, zeros([3, 2]), zeros([3, 1]))],
  ['SHAPE_MISMATCH', /cos \[3\]/, () => rope(q, zeros([3]), zeros([3]))],
  ['DTYPE_MISMATCH', /cos is float64/, () => rope(q, zeros([3, 2], 'float64'), zeros([3, 2]))],
])('%s: %s', (code, message, call) => {
  expect(call).toThrow(expect.objectContaining({ code, message: expect.stringMatching(message) }));
});
