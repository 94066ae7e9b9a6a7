import type { DType } from '@warpweft/dtype';
import { createDevice } from '@warpweft/tensor/backend';
import { idleBackend } from '@warpweft/tooling/idle-backend';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';

import * as conv from '../src/index.js';
import { windowsOver } from '../src/window.js';

const backend = idleBackend();
const device = createDevice(backend);
const lastDescriptor = () => backend.descriptors.at(-1) as conv.ConvDescriptor;
const zeros = (shape: number[], dtype: DType = 'float32') => device.zeros(shape, { dtype });
const spec = (...shape: number[]) => ({ shape, dtype: 'float32' }) as const;

describe('windows', () => {
  test('are as many as counting finds, and none is an error', () => {
    const positive = fc.integer({ min: 1, max: 5 });
    const property = fc.property(
      fc.nat(12),
      positive,
      positive,
      positive,
      fc.nat(4),
      fc.nat(4),
      (size, kernel, stride, dilation, before, after) => {
        let windows = 0;
        while (windows * stride + (kernel - 1) * dilation < before + size + after) windows++;
        const resolve = () => windowsOver('conv', [size], [kernel], { stride, dilation, padding: [[before, after]] });
        if (windows === 0) expect(resolve).toThrow(/no window fits/);
        else
          expect(resolve()).toEqual([{ size, windows, kernel, stride, dilation, padBefore: before, padAfter: after }]);
      },
    );
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  test.each([
    { size: 6, kernel: 3, stride: 2, windows: 3, padBefore: 0 },
    { size: 7, kernel: 3, stride: 2, windows: 4, padBefore: 1 },
    { size: 5, kernel: 4, stride: 1, windows: 5, padBefore: 1 },
    { size: 6, kernel: 1, stride: 3, windows: 2, padBefore: 0 },
  ])("'same' puts the odd cell after: %j", (axis) => {
    const { size, kernel, stride, windows } = axis;
    conv.conv1d(zeros([1, 1, size]), zeros([1, 1, kernel]), { stride, padding: 'same' });
    expect(lastDescriptor().axes).toMatchObject([axis]);
    const transposed = conv.convTranspose1d(zeros([1, 1, windows]), zeros([1, 1, kernel]), { stride, padding: 'same' });
    expect(transposed.shape).toEqual([1, 1, windows * stride]);
  });

  test('stay exact near the limit', () => {
    const size = 2 ** 47 + 1;
    const options = { kernel: 2, dilation: 2 ** 46, stride: 3, padding: 1 };
    expect(conv.planIm2col(device, { input: spec(1, 1, size), ...options }).windows).toEqual([
      Number((2n ** 46n + 2n) / 3n + 1n),
    ]);
  });
});

describe('plans', () => {
  const [input, weight, outputGrad] = [spec(2, 4, 9, 8), spec(6, 2, 3, 2), spec(2, 6, 5, 3)];
  const sliding = { stride: 2, dilation: [1, 3], padding: [1, [0, 1]] } as const;
  const options = { ...sliding, groups: 2 };

  test.each([
    ['conv', conv.planConv(device, { input, weight, ...options }), outputGrad.shape],
    [
      'convTranspose',
      conv.planConvTranspose(device, { input: outputGrad, weight, ...options, outputPadding: [0, 1] }),
      input.shape,
    ],
    [
      'convInputGrad',
      conv.planConvInputGrad(device, { outputGrad, weight, ...options, inputShape: input.shape }),
      input.shape,
    ],
    [
      'convWeightGrad',
      conv.planConvWeightGrad(device, { input, outputGrad, ...options, weightShape: weight.shape }),
      weight.shape,
    ],
    ['im2col', conv.planIm2col(device, { input, kernel: [3, 2], ...sliding }), [2, 24, 15]],
    [
      'col2im',
      conv.planCol2im(device, { columns: spec(2, 24, 15), size: [9, 8], kernel: [3, 2], ...sliding }),
      input.shape,
    ],
  ])('%s gives its shape and windows', (op, planned, outputShape) => {
    expect(planned).toMatchObject({ outputShape, windows: [5, 3], sku: { op, dtype: 'float32' } });
  });

  test('check the operands of a run', () => {
    const planned = conv.planCol2im(device, { columns: spec(1, 6, 5), size: 7, kernel: 3 });
    expect(planned.run({ columns: device.zeros([1, 6, 5]) }).shape).toEqual([1, 2, 7]);
    expect(() => planned.run({ columns: device.zeros([1, 5, 6]) })).toThrow(/the plan is for \[1, 6, 5\]/);
  });
});

test('a backend sees channels-first strides, whatever the layouts', () => {
  const [pixels, weight] = [zeros([2, 5, 6, 3]), zeros([4, 3, 1, 1])];
  expect(conv.conv2d(pixels, weight, { layout: 'channels-last', addend: zeros([4]) }).shape).toEqual([2, 5, 6, 4]);
  expect(lastDescriptor()).toMatchObject({
    image: { strides: [90, 1, 18, 3] },
    features: { strides: [120, 1, 24, 4] },
    addend: { strides: [0, 1, 0, 0] },
  });
  const layouts = { layout: 'channels-last', outputLayout: 'channels-first' } as const;
  const features = conv.conv2d(pixels, weight, layouts);
  expect(features.shape).toEqual([2, 4, 5, 6]);
  expect(conv.convInputGrad(features, weight, { ...layouts, inputShape: pixels.shape }).shape).toEqual(pixels.shape);
  expect(lastDescriptor()).toMatchObject({
    op: 'convTranspose',
    image: { strides: [90, 1, 18, 3] },
    features: { strides: [120, 30, 6, 1] },
  });
});

describe('refusals', () => {
  const [image, weight, features, columns] = [
    zeros([1, 4, 5, 5]),
    zeros([6, 4, 3, 3]),
    zeros([1, 6, 3, 3]),
    zeros([1, 4, 3]),
  ];
  const forward = (options: object) => () => conv.conv2d(image, weight, options);
  const transposed = (options: object) => () => conv.convTranspose2d(features, weight, options);
  const fold = (options: object) => () => conv.col2im(columns, { size: 4, kernel: 2, ...options });

  test.each<[string, string, () => unknown]>([
    ['SHAPE_MISMATCH', 'no window fits', () => conv.conv1d(zeros([1, 1, 2]), zeros([1, 1, 3]), { stride: 2 })],
    ['SHAPE_MISMATCH', 'no window fits', () => conv.conv1d(zeros([1, 1, 0]), zeros([1, 1, 3]), { padding: 'same' })],
    ['SHAPE_MISMATCH', 'a batch axis', () => conv.conv2d(zeros([4, 5, 5]), weight)],
    ['SHAPE_MISMATCH', 'weight [6, 4, 3]', () => conv.conv2d(image, zeros([6, 4, 3]))],
    ['SHAPE_MISMATCH', 'the 4 input channels', forward({ groups: 3 })],
    ['SHAPE_MISMATCH', 'the 6 output channels', forward({ groups: 4 })],
    ['SHAPE_MISMATCH', 'with groups 2 takes 8', forward({ groups: 2 })],
    ['SHAPE_MISMATCH', 'input has 5 channels', forward({ layout: 'channels-last' })],
    ['SHAPE_MISMATCH', 'must have shape [6]', forward({ bias: zeros([4]) })],
    ['SHAPE_MISMATCH', 'must have shape [8]', transposed({ groups: 2, bias: zeros([4]) })],
    ['SHAPE_MISMATCH', 'leaves nothing', transposed({ padding: 3 })],
    ['SHAPE_MISMATCH', 'weight is [in, out', () => conv.convTranspose2d(image, weight)],
    [
      'SHAPE_MISMATCH',
      'gives [1, 6, 2, 2]',
      () => conv.convInputGrad(features, weight, { inputShape: image.shape, stride: 2 }),
    ],
    ['SHAPE_MISMATCH', 'gives [1, 6, 4, 4]', () => conv.convWeightGrad(image, features, { weightShape: [6, 4, 2, 2] })],
    ['SHAPE_MISMATCH', '4 windows', fold({ size: 5 })],
    ['SHAPE_MISMATCH', '3 taps', fold({ size: 5, kernel: 3 })],
    ['INVALID_ARGUMENT', 'stride', forward({ stride: 0 })],
    ['INVALID_ARGUMENT', 'stride [1]', forward({ stride: [1] })],
    ['INVALID_ARGUMENT', 'dilation', forward({ dilation: [1, 1.5] })],
    ['INVALID_ARGUMENT', 'padding', forward({ padding: -1 })],
    ['INVALID_ARGUMENT', "padding 'full'", forward({ padding: 'full' })],
    ['INVALID_ARGUMENT', 'padding [1, 1, 1, 1]', forward({ padding: [1, 1, 1, 1] })],
    ['INVALID_ARGUMENT', 'padding [0, 1]', () => conv.conv1d(zeros([1, 1, 3]), zeros([1, 1, 3]), { padding: [0, 1] })],
    ['INVALID_ARGUMENT', 'groups', forward({ groups: 0 })],
    ['INVALID_ARGUMENT', "'nhwc'", forward({ outputLayout: 'nhwc' })],
    ['INVALID_ARGUMENT', "unknown option 'outputPadding'", forward({ outputPadding: 0 })],
    ['INVALID_ARGUMENT', 'kernel size', () => conv.conv2d(image, zeros([6, 4, 0, 3]))],
    ['INVALID_ARGUMENT', 'less than stride', transposed({ stride: 2, outputPadding: 2 })],
    ['INVALID_ARGUMENT', "padding 'same'", transposed({ stride: 2, padding: 'same', outputPadding: 1 })],
    ['INVALID_ARGUMENT', 'inputShape', () => conv.convInputGrad(features, weight, undefined as never)],
    [
      'INVALID_ARGUMENT',
      "unknown option 'bias'",
      () => conv.convWeightGrad(image, features, { weightShape: weight.shape, bias: zeros([6]) } as never),
    ],
    ['INVALID_ARGUMENT', 'kernel', () => conv.im2col(image, {} as never)],
    ['INVALID_ARGUMENT', 'accumulate adds into out', fold({ accumulate: true })],
    ['INVALID_ARGUMENT', 'size', fold({ size: [] })],
    ['INVALID_ARGUMENT', 'out overlaps input', () => conv.conv2d(image, zeros([4, 4, 1, 1]), { out: image })],
    ['DTYPE_MISMATCH', 'weight is float16', () => conv.conv2d(image, zeros([6, 4, 3, 3], 'float16'))],
    ['UNSUPPORTED_DTYPE', 'int32', () => conv.conv1d(zeros([1, 1, 3], 'int32'), zeros([1, 1, 3], 'int32'))],
    ['UNSUPPORTED_DTYPE', 'int8', () => conv.convTranspose1d(zeros([1, 1, 3], 'int8'), zeros([1, 1, 3], 'int8'))],
    ['LIMIT_EXCEEDED', 'dilation', forward({ dilation: 2 ** 52 })],
    ['LIMIT_EXCEEDED', 'padding', forward({ padding: 2 ** 52 })],
    ['LIMIT_EXCEEDED', 'the result', transposed({ stride: 2 ** 30 })],
  ])('%s: %s', (code, text, action) => {
    expect(action).toThrow(
      expect.objectContaining({ name: 'WarpweftError', code, message: expect.stringContaining(text) }),
    );
  });
});
