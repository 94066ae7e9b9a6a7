// Shapes and refusals. The values are the conformance suite's to check.
import type { DType } from '@warpweft/dtype';
import { add } from '@warpweft/tensor';
import { createDevice } from '@warpweft/tensor/backend';
import { idleBackend } from '@warpweft/tooling/idle-backend';
import { expect, test } from 'vitest';

import * as ops from '../src/index.js';

const backend = idleBackend({ takesScalars: true });
const device = createDevice(backend);
const zeros = (shape: number[], dtype: DType = 'float32') => device.zeros(shape, { dtype }) as never;
const x = device.zeros([2, 3, 4]);

test.each([
  [() => ops.sub(zeros([2, 1, 4]), zeros([3, 1])), [2, 3, 4]],
  [() => ops.sum(x), []],
  [() => ops.sum(zeros([])), []],
  [() => ops.mean(x, { axis: [-1, 0] }), [3]],
  [() => ops.max(x, { axis: 1, keepDims: true }), [2, 1, 4]],
  [() => ops.min(zeros([0, 3]), { axis: 1 }), [0]],
  [() => ops.argmax(x), [2, 3]],
  [() => ops.topK(x, 0).indices, [2, 3, 0]],
  [() => ops.gather(x, [[1], [0], [1]]), [3, 1, 3, 4]],
  [() => ops.gather(x, Uint16Array.of(1, 1, 1)), [3, 3, 4]],
  [() => ops.gather(x, []), [0, 3, 4]],
  [() => ops.gather(x, zeros([], 'int32')), [3, 4]],
  [() => ops.concat([x, zeros([2, 0, 4]), x], { axis: -2 }), [2, 6, 4]],
])('%s has shape %j', (call, shape) => {
  expect(call().shape).toEqual(shape);
});

test('a new number or epsilon needs no new plan', () => {
  const before = backend.descriptors.length;
  for (const value of [0.5, 0.25, 7]) ops.layerNorm(ops.mul(x, value), { epsilon: value });
  expect(backend.descriptors.length - before).toBe(2);
  expect(() => ops.layerNorm(x, { epsilon: -1 })).toThrow(/epsilon must be/);
});

test.each([
  ['SHAPE_MISMATCH', /do not broadcast/, () => ops.div(x, zeros([3]))],
  ['DTYPE_MISMATCH', /nothing is promoted/, () => ops.mul(x, zeros([4], 'float16'))],
  ['UNSUPPORTED_DTYPE', /div: int32/, () => ops.div(zeros([1], 'int32'), 2)],
  ['INVALID_ARGUMENT', /whole number/, () => ops.mul(zeros([1], 'int32'), 0.5)],
  ['INVALID_ARGUMENT', /from 0 to 255/, () => add(zeros([1], 'uint8'), 256)],
  ['INVALID_ARGUMENT', /b must be a tensor/, () => ops.mul(x, '2' as never)],
  ['INVALID_ARGUMENT', /unknown option 'b'/, () => ops.mul(x, 2, { b: 3 } as never)],
  ['INVALID_ARGUMENT', /activation undefined is not/, () => ops.activate(x, undefined as never)],
  ['INVALID_ARGUMENT', /no axis 3/, () => ops.softmax(x, { axis: 3 })],
  ['INVALID_ARGUMENT', /names an axis twice/, () => ops.sum(x, { axis: [2, -1] })],
  ['INVALID_ARGUMENT', /empty list/, () => ops.sum(x, { axis: [] })],
  ['INVALID_ARGUMENT', /no axis \[0, 1\]/, () => ops.argmax(x, { axis: [0, 1] as never })],
  ['SHAPE_MISMATCH', /axis 0 of \[0, 3\] is empty/, () => ops.max(zeros([0, 3]))],
  ['LIMIT_EXCEEDED', /int32 indices/, () => ops.argmax(device.zeros([1]).broadcastTo([2 ** 31]))],
  ['INVALID_ARGUMENT', /out overlaps x/, () => ops.sum(x, { axis: 0, out: x.slice(0, 0, 1).squeeze(0) })],
  ['SHAPE_MISMATCH', /bias has shape \[3\]/, () => ops.layerNorm(x, { bias: zeros([3]) })],
  ['DTYPE_MISMATCH', /weight is float16/, () => ops.rmsNorm(x, { weight: zeros([4], 'float16') })],
  ['INVALID_ARGUMENT', /unknown option 'bias'/, () => ops.rmsNorm(x, { bias: zeros([4]) } as never)],
  ['SHAPE_MISMATCH', /k is 5/, () => ops.topK(x, 5)],
  ['INVALID_ARGUMENT', /k must be an integer/, () => ops.topK(x, -1)],
  ['INVALID_ARGUMENT', /index 2 is not a row/, () => ops.gather(x, [0, 2])],
  ['INVALID_ARGUMENT', /index -1 is not a row/, () => ops.gather(x, [[-1]])],
  ['DTYPE_MISMATCH', /indices is float32/, () => ops.gather(x, zeros([1]))],
  ['SHAPE_MISMATCH', /out has shape/, () => ops.gather(x, [0], { out: x })],
  ['INVALID_ARGUMENT', /at least one tensor/, () => ops.concat([])],
  ['SHAPE_MISMATCH', /differ only on axis 0/, () => ops.concat([x, zeros([2, 3])])],
  ['DTYPE_MISMATCH', /tensors\[1\] is int8/, () => ops.concat([x, zeros([2, 3, 4], 'int8')])],
  ['DEVICE_MISMATCH', /tensors\[1\]/, () => ops.concat([x, createDevice(idleBackend()).zeros([2, 3, 4])])],
  ['INVALID_ARGUMENT', /out overlaps tensors\[1\]/, () => ops.concat([zeros([1, 3, 4]), x.slice(0, 1)], { out: x })],
])('%s: %s', (code, message, call) => {
  expect(() => device.scope(call)).toThrow(expect.objectContaining({ code, message: expect.stringMatching(message) }));
});

test('a call that fails as it runs leaves nothing allocated', () => {
  const failing = createDevice(idleBackend({ run: () => expect.fail('the kernel') }));
  const table = failing.zeros([2, 2]);
  for (const call of [() => ops.topK(table, 1), () => ops.gather(table, [0]), () => ops.concat([table, table])]) {
    expect(call).toThrow('the kernel');
    expect(failing.memory().liveBytes).toBe(16);
  }
});
