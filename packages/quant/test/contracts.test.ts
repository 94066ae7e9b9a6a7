// Shapes, lifetimes and refusals. The values are the conformance suite's to check.
import type { DType } from '@warpweft/dtype';
import { createDevice } from '@warpweft/tensor/backend';
import { idleBackend } from '@warpweft/tooling/idle-backend';
import { expect, test } from 'vitest';

import { dequantize, linear, planLinear, quantize, quantizedFromBytes, QuantizedMatrix } from '../src/index.js';
import { streamQuantized } from '../src/internal.js';

const backend = idleBackend({ panelBytes: 1000 });
const device = createDevice(backend);
const zeros = (shape: number[], dtype: DType = 'float32') => device.zeros(shape, { dtype }) as never;
const spec = { shape: [17, 64], format: 'q4_0' } as const;
const blocks = new Uint8Array(17 * 2 * 18);
const [x, weight] = [zeros([2, 3, 64]), quantizedFromBytes(device, blocks, spec)];

test('a matrix takes whole panels, and a plan needs none', () => {
  expect(weight).toMatchObject({ ...spec, device, byteLength: 2000 });
  expect(linear(zeros([64], 'bfloat16'), weight)).toMatchObject({ shape: [17], dtype: 'bfloat16' });
  expect(planLinear(device, { x: { shape: [5, 64], dtype: 'float32' }, weight: spec }).outputShape).toEqual([5, 17]);
});

test.each([
  [weight, {}, { op: 'quantizedMatmul', quantizeInput: false }],
  [weight, { quantizeInput: true }, { op: 'quantizedMatmul', quantizeInput: true }],
  [weight, { quantizeInput: true, accumulation: 'sequential' }, { op: 'quantizedMatmul', quantizeInput: false }],
  [zeros([17, 64], 'float8_e5m2'), { quantizeInput: true }, { op: 'mixedMatmul' }],
  [zeros([17, 64]), { quantizeInput: true }, { op: 'matmul' }],
] as const)('%s with %j is %j to a backend', (weight, options, descriptor) => {
  expect(linear(x, weight, options).shape).toEqual([2, 3, 17]);
  expect(backend.descriptors.at(-1)).toMatchObject(descriptor);
});

test('a matrix that arrives short leaves nothing allocated', async () => {
  const fresh = createDevice(idleBackend({ panelBytes: 1000 }));
  const loading = streamQuantized('load', fresh, spec, async (writer) => writer.write(blocks.subarray(1)));
  await expect(loading).rejects.toThrow('takes 612 bytes, got 611');
  expect(fresh.memory().liveBytes).toBe(0);
});

const fromBytes = (shape: number[], format = 'q4_0') => quantizedFromBytes(device, blocks, { shape, format } as never);
const elsewhere = quantizedFromBytes(createDevice(idleBackend({ panelBytes: 1000 })), blocks, spec);
const disposed = fromBytes([17, 64]);
disposed.dispose();

test.each([
  ['SHAPE_MISMATCH', /takes 576 bytes, got 612/, () => fromBytes([16, 64])],
  ['SHAPE_MISMATCH', /two axes/, () => fromBytes([1, 17, 64])],
  ['SHAPE_MISMATCH', /whole blocks of q4_K, which hold 256/, () => fromBytes([17, 64], 'q4_K')],
  ['INVALID_ARGUMENT', /format must be one of q4_0, .*; got 'Q4_0'/, () => fromBytes([17, 64], 'Q4_0')],
  ['INVALID_ARGUMENT', /cannot hold quantised/, () => quantizedFromBytes(createDevice(idleBackend()), blocks, spec)],
  ['INVALID_ARGUMENT', /call quantize\(\)/, () => Reflect.construct(QuantizedMatrix, [])],
  ['INVALID_ARGUMENT', /one of q8_0, q4_0/, () => quantize(zeros([1, 256]), 'q4_K' as never)],
  ['SHAPE_MISMATCH', /whole blocks/, () => quantize(zeros([2, 33]), 'q8_0')],
  ['UNSUPPORTED_DTYPE', /int8/, () => quantize(zeros([2, 32], 'int8'), 'q8_0')],
  ['INVALID_ARGUMENT', /expected a QuantizedMatrix/, () => dequantize(x)],
  ['UNSUPPORTED_DTYPE', /int32/, () => dequantize(weight, { dtype: 'int32' as never })],
  ['SHAPE_MISMATCH', /\[2, 17\] and weight \[17, 64\]/, () => linear(zeros([2, 17]), weight)],
  ['SHAPE_MISMATCH', /\[out, in\]/, () => linear(x, zeros([64]))],
  ['SHAPE_MISMATCH', /scale has shape \[64\]/, () => linear(x, weight, { scale: zeros([64]) })],
  ['DTYPE_MISMATCH', /weight is bfloat16/, () => linear(zeros([64], 'float16'), zeros([17, 64], 'bfloat16'))],
  ['UNSUPPORTED_DTYPE', /float64/, () => linear(zeros([64], 'float64'), weight)],
  ['INVALID_ARGUMENT', /quantizeInput/, () => linear(x, weight, { quantizeInput: 1 as never })],
  ['INVALID_ARGUMENT', /x must be a tensor/, () => linear(weight as never, weight)],
  ['DEVICE_MISMATCH', /weight/, () => linear(x, elsewhere)],
  ['DISPOSED', /weight/, () => linear(x, disposed)],
])('%s: %s', (code, message, call) => {
  expect(call).toThrow(expect.objectContaining({ code, message: expect.stringMatching(message) }));
});
