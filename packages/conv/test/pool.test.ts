import { createDevice } from '@warpweft/tensor/backend';
import { idleBackend } from '@warpweft/tooling/idle-backend';
import { expect, test } from 'vitest';

import { avgPool1d, avgPool3d, maxPool1d, maxPool2d } from '../src/index.js';

const device = createDevice(idleBackend());
const line = (size: number) => device.zeros([1, 1, size]);

// The counts are PyTorch's.
test.each([
  [7, { kernel: 2 }, 3],
  [7, { kernel: 2, ceilMode: true }, 4],
  [6, { kernel: 3, stride: 2, padding: 1, ceilMode: true }, 4],
  [5, { kernel: 2, padding: 1, ceilMode: true }, 3], // a fourth would start in the padding
  [6, { kernel: 1, stride: 3, ceilMode: true }, 2],
  [2, { kernel: 3, stride: 2, ceilMode: true }, 1],
  [9, { kernel: 3, stride: 1, dilation: 2 }, 5],
])('%i cells with %o have %i windows', (size, options, windows) => {
  expect(maxPool1d(line(size), options).shape).toEqual([1, 1, windows]);
});

test('pooling takes the layouts and the padding of convolution', () => {
  const image = device.zeros([2, 7, 9, 3]);
  const options = { kernel: [3, 2], padding: 'same', layout: 'channels-last' } as const;
  expect(maxPool2d(image, options).shape).toEqual([2, 3, 5, 3]);
  expect(maxPool2d(image, { ...options, outputLayout: 'channels-first' }).shape).toEqual([2, 3, 3, 5]);
});

test.each([
  ['INVALID_ARGUMENT', /kernel must be/, () => maxPool1d(line(4), undefined as never)],
  ['INVALID_ARGUMENT', /padding 2 must be less/, () => maxPool1d(line(4), { kernel: 2, padding: [[0, 2]] })],
  ['INVALID_ARGUMENT', /unknown option 'dilation'/, () => avgPool1d(line(4), { kernel: 2, dilation: 2 } as never)],
  ['INVALID_ARGUMENT', /ceilMode must be/, () => avgPool1d(line(4), { kernel: 2, ceilMode: 1 as never })],
  ['SHAPE_MISMATCH', /no window fits/, () => maxPool1d(line(2), { kernel: 3 })],
  ['SHAPE_MISMATCH', /is empty/, () => maxPool1d(line(0), { kernel: 2, padding: 1 })],
  ['SHAPE_MISMATCH', /3 spatial axes/, () => avgPool3d(line(4), { kernel: 2 })],
  ['UNSUPPORTED_DTYPE', /int32/, () => maxPool1d(device.zeros([1, 1, 4], { dtype: 'int32' }) as never, { kernel: 2 })],
])('%s: %s', (code, message, call) => {
  expect(call).toThrow(expect.objectContaining({ code, message: expect.stringMatching(message) }));
});
