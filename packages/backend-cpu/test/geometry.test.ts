// Shapes at which the planner cuts a convolution up in ways of its own, against the reference device.
import { referenceDevice } from '@warpweft/conformance';
import { col2im, planConv, planConvInputGrad, planConvTranspose, planConvWeightGrad } from '@warpweft/conv';
import { describe, expect, test } from 'vitest';

import { cpu } from '../dist/index.js';

const reference = referenceDevice();
const LAST = { layout: 'channels-last' };

describe.each(['native', 'wasm'] as const)('%s', async (engine) => {
  const device = await cpu({ engine, threads: 2 });

  /** The same small integers on both devices. */
  function pair(shape) {
    const values = Float32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, i) => ((i * i + 3 * i) % 7) - 3);
    return [device.tensor(values, { shape }), reference.tensor(values, { shape })];
  }

  test.each([
    { kernel: 5, padding: 2, dilation: 1, windows: 700 },
    { kernel: 11, padding: 0, dilation: 3, windows: 670 },
    { kernel: 3, padding: [[9, 0]], dilation: 1, windows: 707 },
  ])('col2im of a long line, whose ends are summed apart: %j', async ({ windows, ...options }) => {
    const [columns, olds] = [pair([2, 3 * options.kernel, windows]), pair([2, 3, 700])];
    const [actual, expected] = [0, 1].map((i) =>
      col2im(columns[i], { ...options, size: [700], out: olds[i], accumulate: true }),
    );
    expect(await actual.read()).toEqual(await expected.read());
  });

  test.each([
    ['subgrids of unequal size', planConv, [2, 9, 13, 11], [10, 9, 3, 3], { dilation: [3, 2], padding: 2 }],
    ['depth taps as channels', planConv, [1, 3, 7, 6, 9], [9, 3, 2, 3, 3], { stride: [2, 1, 1], padding: 1 }],
    ['a line of taps under others', planConv, [1, 4, 9, 14], [9, 4, 5, 3], { stride: [2, 1], dilation: [1, 2] }],
    ['a filter of two lines, on one row', planConv, [2, 3, 2, 37], [3, 1, 2, 3], { groups: 3, dilation: [1, 4] }],
    ['planes that share their padding', planConv, [1, 70, 7, 13], [70, 1, 3, 3], { groups: 70, padding: 2 }],
    ...[2, 3, 4, 7].map((lines) => [
      `a filter of ${lines} lines, which as many rows or one more can share`,
      planConv,
      [1, 2, 23, 70],
      [2, 1, lines, 2],
      { groups: 2 },
    ]),
    ['a plane of several blocks', planConv, [1, 1, 130, 290], [1, 1, 3, 2], { padding: 1 }],
    ['rows with gaps, in several slices and blocks', planConv, [1, 7, 16, 32], [4, 7, 5, 5], { padding: 2 }],
    [
      'taps that miss the image',
      planConv,
      [2, 3, 4, 19],
      [19, 1, 3, 4],
      { groups: 19, padding: 5, stride: [2, 3], ...LAST },
    ],
    ['a line of channels', planConv, [2, 101, 35], [35, 1, 4], { groups: 35, padding: 4, dilation: 3, ...LAST }],
    ['a volume of channels', planConv, [1, 9, 5, 6, 7], [9, 1, 2, 3, 3], { groups: 9, padding: 1, stride: [2, 1, 2] }],
    ['planes in several blocks', planConv, [1, 17, 70, 40], [17, 1, 3, 3], { groups: 17, padding: 1, stride: [2, 1] }],
    ['patches in place', planConv, [2, 9, 8, 18], [38, 9, 3, 2], { groups: 2, stride: 2, dilation: [1, 3], ...LAST }],
    ['one tap that steps over cells', planConv, [2, 9, 8, 7], [19, 9, 1, 2], { stride: 3, padding: 1 }],
    ['channels that crowd the cache', planConv, [2, 256, 5, 4], [3, 256, 3, 3], { dilation: 2, padding: 2 }],
    ['a long filter, in uneven pieces', planConv, [1, 2, 1060], [2, 2, 1031], { padding: 9, stride: 2 }],
    ['a filter that reaches far', planConv, [1, 1, 2400], [1, 1, 47], { dilation: 50 }],
    ['a large filter', planConv, [1, 2, 40, 39], [2, 1, 37, 35], { padding: 2, groups: 2 }],
    ['a long flipped filter', planConvTranspose, [1, 1, 30], [1, 1, 2103], { padding: 990, stride: 2 }],
    ['spread planes', planConvTranspose, [1, 9, 7, 29], [9, 1, 3, 3], { groups: 9, padding: 1, stride: 2 }],
    [
      'a spread volume of channels',
      planConvTranspose,
      [1, 3, 4, 5, 9],
      [9, 1, 2, 4, 3],
      { groups: 9, padding: 1, stride: [3, 2, 4], dilation: [2, 1, 2], ...LAST },
    ],
    ['flipped and dilated taps', planConvTranspose, [1, 9, 6, 7], [9, 10, 3, 3], { dilation: 2, padding: 1 }],
    [
      'a stride and dilation with a common factor',
      planConvTranspose,
      [1, 2, 5, 4],
      [2, 3, 4, 5],
      { stride: [6, 4], dilation: [4, 2] },
    ],
    [
      'only cells that no tap reaches',
      planConvTranspose,
      [1, 1, 5, 19],
      [1, 1, 1, 3],
      {
        stride: [2, 1],
        padding: [
          [7, 1],
          [1, 3],
        ],
      },
    ],
  ])('every candidate handles %s', async (_, plan, inputShape, weightShape, options) => {
    const [inputs, weights] = [pair(inputShape), pair(weightShape)];
    const [ours, theirs] = [0, 1].map((i) => ({ input: inputs[i], weight: weights[i] }));
    const expected = await plan(reference, { ...theirs, ...options })
      .run(theirs)
      .read();
    for (const sku of plan(device, { ...ours, ...options }).candidates) {
      const actual = await plan(device, { ...ours, ...options, sku })
        .run(ours)
        .read();
      // The sums are small integers, which Winograd gives only nearly.
      expect(sku.startsWith('winograd') ? actual.map((value) => Math.round(value) + 0) : actual, sku).toEqual(expected);
    }
  });

  /** The same, with infinities at both ends. */
  function spoiled(shape) {
    const values = pair(shape)[1]
      .readSync()
      .map((value) => Math.abs(value) + 1);
    values[0] = values[values.length - 1] = Infinity;
    return [device.tensor(values, { shape }), reference.tensor(values, { shape })];
  }

  /** Compares every candidate with the reference. Each operand is a pair, and a result starts as the addend if there is a beta. */
  function expectAllAgree(plan, pairs, options) {
    const run = (side, sku?) => {
      const operands = Object.fromEntries(Object.entries(pairs).map(([name, both]) => [name, both[side]]));
      if (options.beta) operands.out = operands.addend = pair(options.weightShape)[side];
      const planned = plan([device, reference][side], { ...operands, ...options, sku });
      return { candidates: planned.candidates, values: planned.run(operands).readSync() };
    };
    const expected = run(1).values;
    for (const sku of run(0).candidates) expect(run(0, sku).values, sku).toEqual(expected);
  }

  test.each([
    ['planes', [3, 5, 13, 9], [5, 1, 3, 3], { groups: 5, padding: 1 }],
    ['strided channels', [2, 9, 12, 19], [38, 1, 5, 4], { groups: 19, padding: 2, stride: [2, 3], ...LAST }],
    ['small groups in a volume', [2, 4, 5, 6, 7], [6, 2, 2, 3, 2], { groups: 2, padding: 1, dilation: [2, 1, 3] }],
    ['a line with uneven padding', [2, 3, 41], [3, 1, 7], { groups: 3, padding: [[9, 0]], stride: 2 }],
    ['several chunks', [5, 3, 4, 5], [3, 1, 2, 2], { groups: 3, padding: 140, stride: 140 }],
    ['many features', [2, 7, 8, 9], [20, 9, 3, 2], { padding: 1, stride: [1, 2], ...LAST }],
  ])(
    'every candidate takes the weight gradient of %s, and skips absent terms',
    (_, inputShape, weightShape, window) => {
      const operands = { input: pair(inputShape)[1], weight: pair(weightShape)[1] };
      const { shape } = planConv(reference, { ...operands, ...window }).run(operands);
      const options = { ...window, weightShape };
      const [input, outputGrad] = [pair(inputShape), pair(shape)];
      expectAllAgree(planConvWeightGrad, { input, outputGrad }, { ...options, alpha: 2, beta: -3 });
      expectAllAgree(planConvWeightGrad, { input: spoiled(inputShape), outputGrad: spoiled(shape) }, options);
    },
  );

  test.each([
    ['between spread cells', planConvTranspose, [1, 9, 5, 6], [9, 1, 3, 3], { groups: 9, stride: 2 }],
    ['after the last piece of a filter', planConv, [1, 2, 1100], [1, 2, 1031], {}],
    ['but the padding under a long filter', planConv, [1, 1, 1100], [1, 1, 1031], { padding: 3 }],
  ])('no candidate multiplies an infinity by the zeros %s', (_, plan, inputShape, weightShape, options) => {
    expectAllAgree(plan, { input: spoiled(inputShape), weight: spoiled(weightShape) }, options);
  });

  const EPILOGUES = [
    { activation: 'relu6' },
    { activation: 'relu', beta: -2 },
    { activation: { leakyRelu: 0.5 }, beta: 1 },
  ];

  test.each([
    ['a long k', [1, 5, 5, 700], [27, 700, 1, 1], LAST],
    ['planes', [2, 3, 9, 37], [13, 3, 3, 3], { padding: 1 }],
    ['a stem', [1, 3, 15, 15], [21, 3, 3, 3], { padding: 1, stride: 2, outputLayout: 'channels-last' }],
    ['channels', [1, 7, 9, 43], [43, 1, 3, 3], { padding: 1, groups: 43, ...LAST }],
  ])('every candidate finishes the sums of %s, also into their addend', async (_, inputShape, weightShape, window) => {
    const [inputs, weights, biases] = [inputShape, weightShape, [weightShape[0]]].map(pair);
    const [ours, theirs] = [0, 1].map((i) => ({
      input: inputs[i],
      weight: weights[i].copy({ constant: true }),
      bias: biases[i],
    }));
    const { shape } = planConv(reference, { ...theirs, ...window }).run(theirs);
    for (const epilogue of EPILOGUES) {
      const run = (side, operands, sku?) => {
        const out = pair(shape)[side];
        const all = { ...operands, out, ...(epilogue.beta && { addend: out }) };
        const plan = planConv(out.device, { ...all, ...window, ...epilogue, sku });
        return {
          plan,
          values: plan
            .run(all)
            .readSync()
            .map((value) => Math.round(100 * value) + 0),
        };
      };
      const expected = run(1, theirs).values;
      for (const sku of run(0, ours).plan.candidates) expect(run(0, ours, sku).values, sku).toEqual(expected);
    }
  });

  test('refuses steps that dwarf the result on several axes together', () => {
    const [[outputGrad], [weight]] = [pair([1, 3, 2, 2]), pair([3, 3, 5, 3])];
    const plan = () =>
      planConvInputGrad(device, {
        outputGrad,
        weight,
        inputShape: [1, 3, 1, 3],
        stride: 65536,
        dilation: 3,
        padding: 65536,
      });
    expect(plan).toThrow(
      expect.objectContaining({ code: 'LIMIT_EXCEEDED', message: expect.stringContaining('too long') }),
    );
  });
});
