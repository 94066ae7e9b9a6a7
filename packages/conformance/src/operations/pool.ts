// Max and average pooling, in 1 to 3 dimensions. m is the width of the image, and n its channels.
import * as functions from '@warpweft/conv';
import type { DType } from '@warpweft/dtype';

import { around } from '../cases/kernels.js';
import { mapped } from '../cases/special-values.js';
import { within } from '../harness/bounds.js';
import { byEffort, isAtLeast, type FullProfile } from '../harness/effort.js';
import type { Settings } from '../harness/problem.js';
import type { Random } from '../harness/random.js';
import type { OperationRecord, Sizes } from '../harness/record.js';
import { accuracyOf } from '../reference/accuracy.js';
import { inLayout, toChannelsFirst } from '../reference/conv.js';
import { permute, sizeOf, type Shape } from '../reference/host-array.js';
import { pool as poolOf, type Pooling } from '../reference/pool.js';
import { explicitPadding, extentsOf, forwardAxes, onAxis } from '../reference/window.js';
import { byRank, layoutsOf } from './conv.js';
import { define, manyRows, type Call, type Form } from './rows.js';

/** With `ceilMode` a last window may stick out, if the others leave cells over and it starts before the image ends. */
function axesOf(sizes: Shape, settings: Settings): Pooling['axes'] {
  const { kernel = 1, stride = kernel, padding, ceilMode } = settings;
  const kernels = sizes.map((_, axis) => onAxis(kernel, axis));
  return forwardAxes(sizes, kernels, { ...settings, stride }).map((own, axis) => {
    const covered = (own.windows - 1) * own.stride + (own.kernel - 1) * own.dilation + 1;
    const imageEnd = own.padBefore + own.size;
    const padAfter = padding === 'same' ? Math.max(covered - imageEnd, 0) : explicitPadding(padding, axis)[1];
    const sticksOut = ceilMode === true && covered < imageEnd + padAfter && own.windows * own.stride < imageEnd;
    return { ...own, padAfter, windows: own.windows + Number(sticksOut) };
  });
}

/** Negative, so that a padding of zeros would win. */
const negative = /* @__PURE__ */ mapped((value) => value - 1.25);

/** `shape` is channels-first. */
function pooling(dtype: DType, shape: Shape, settings: Settings): Call {
  const axes = axesOf(shape.slice(2), settings);
  const [layout, outputLayout] = layoutsOf(settings);
  const out = { dtype, shape: inLayout([...shape.slice(0, 2), ...extentsOf(axes, 'windows')[0]], outputLayout) };
  const inputs = { input: { dtype, shape: inLayout(shape, layout), domain: negative } };
  return { inputs, out, settings, work: 32 * sizeOf(out.shape) * extentsOf(axes, 'kernel')[1] };
}

const LAST = { layout: 'channels-last' } as const;

// prettier-ignore
const FORMS: readonly Form[] = [
  ['smoke', (dtype, { batch, m, n }) => pooling(dtype, [batch, n, 5, m], { kernel: 3, stride: 2, padding: 1 }), { m: 9, n: 3 }],
  ['smoke', (dtype, { batch, m, n }) => pooling(dtype, [batch, n, 5, m], { kernel: 3, stride: 2, padding: 1, ...LAST })],
  ['light', (dtype, { batch, m, n }) => pooling(dtype, [batch, n, 4, m + 1], { kernel: 2 }), { m: 17, n: 3 }],
  ['standard', (dtype, { batch, m, n }) => pooling(dtype, [batch, n, 3, m], { kernel: 3, stride: 1, padding: 'same' }), { n: 3 }],
  ['standard', (dtype, { batch, m, n }) => pooling(dtype, [batch, n, 3, m], { kernel: [3, m] })],
  ['standard', (dtype, { batch, m, n }) => pooling(dtype, [batch, n, 3, m], { kernel: [3, m], ...LAST })],
  ['standard', (dtype, { batch, m, n }) => pooling(dtype, [batch, n, m + 2], { kernel: 3, ceilMode: true, outputLayout: 'channels-last' })],
];

/** Each with the spatial shape of its image. */
// prettier-ignore
const CORNERS: readonly (readonly [Shape, Settings])[] = [
  [[8], { kernel: 3, stride: 2, ceilMode: true }],
  [[4, 5, 6], { kernel: [2, 3, 2], stride: [1, 2, 3], padding: [1, 1, 0], ceilMode: true, ...LAST }],
  [[5, 6], { kernel: 3, stride: 2, padding: 1, ceilMode: true }],
  [[5, 5], { kernel: 2, padding: 1, ceilMode: true }], // the next window would start in the padding
  [[7, 8], { kernel: 1, stride: 3, ceilMode: true }],
  [[7, 8], { kernel: [4, 3], stride: 2, padding: 'same' }],
  [[7, 8], { kernel: 2, stride: 3, padding: 'same', ...LAST, outputLayout: 'channels-first' }],
  [[6, 7], { kernel: 3, stride: 2, padding: [[0, 1], [1, 0]] }],
  [[1, 1], { kernel: 3, stride: 1, padding: 1 }],
  [[2, 2], { kernel: 5, stride: 1, padding: 2, ...LAST }],
  [[9, 11], { kernel: 2, stride: [3, 4], padding: 'valid' }],
  [[3, 4], { kernel: 1 }],
  [[2, 6], { kernel: 3, ceilMode: true }], // the only window sticks out
  [[4, 5], { kernel: 3, stride: 1, padding: 2 }],
  [[23, 24], { kernel: [23, 24] }],
  [[4, 4, 9], { kernel: 2 }],
];

function poolEdges(profile: FullProfile, dtype: DType): Partial<Sizes>[] {
  const crossing = { m: 35, n: 17 };
  if (dtype !== 'float32' && !isAtLeast(profile, 'thorough')) return [crossing];
  const sizes = byEffort(profile, [], [1, 16], [1, 2, ...[4, 8, 16, 32, 64].flatMap(around)]);
  return [crossing, ...sizes.flatMap((size) => [{ m: size }, { n: size }])];
}

/** No window lies wholly in the padding. */
function randomWindows(random: Random, dtype: DType, maxSize: number, isMax: boolean): Call {
  const rank = random.pick([1, 2, 2, 2, 3]);
  const perAxis = (choices: Shape): Shape => Array.from({ length: rank }, () => random.pick(choices));
  const [kernel, dilation] = [perAxis([1, 2, 2, 3, 3, 4, 5]), perAxis(isMax ? [1, 1, 1, 2, 3] : [1])];
  const sizes = kernel.map((taps, axis) => (taps - 1) * dilation[axis] + random.size(2 * maxSize ** (1 / rank)));
  const sides = kernel.map((taps) => [random.integer(0, taps >> 1), random.integer(0, taps >> 1)] as const);
  const padding = random.pick([undefined, 'same', sides, sides] as const);
  const [layout, outputLayout] = [0, 1].map(() => random.pick([undefined, 'channels-first', 'channels-last'] as const));
  const stride = random.chance(0.3) ? undefined : perAxis([1, 2, 2, 3]);
  const own = isMax ? { dilation } : { countPadding: random.chance(0.5) };
  const settings = {
    kernel,
    stride,
    padding,
    ceilMode: padding !== 'same' && random.chance(0.4),
    layout,
    outputLayout,
    ...own,
  };
  return pooling(dtype, [random.integer(1, 2), random.size(maxSize / 2), ...sizes], settings);
}

function pool(name: 'maxPool' | 'avgPool'): OperationRecord {
  const isMax = name === 'maxPool';
  const twoD = functions[`${name}2d`];
  const extras: typeof CORNERS = isMax
    ? [
        [[9, 8], { kernel: [3, 2], stride: [2, 1], dilation: [2, 3], padding: 1, ceilMode: true }],
        [[9], { kernel: 3, stride: 2, dilation: 2, padding: 'same' }],
        [[2], { kernel: 2, stride: 1, dilation: 3, padding: 1 }],
      ]
    : CORNERS.filter(([, { padding }]) => padding).map(([sizes, settings]) => [
        sizes,
        { ...settings, countPadding: false },
      ]);
  const corners = (dtype: DType, profile: FullProfile): Call[] =>
    [CORNERS[0], ...extras, ...CORNERS.slice(1)]
      .slice(0, byEffort(profile, 2, Infinity))
      .map(([sizes, settings]) => pooling(dtype, [2, 5, ...sizes], settings));
  const record: OperationRecord = define({
    name,
    parameters: ['input'],
    call: byRank(functions[`${name}1d`], twoD, functions[`${name}3d`]),
    isSibling: !isMax,
    forms: FORMS,
    edges: poolEdges,
    emptyAxes: ['batch', 'n'],
    examples: {
      geometry: ['smoke', corners],
      long: [
        'light',
        (dtype, profile) => [
          pooling(dtype, [1, 1, manyRows(profile, !isMax)], { kernel: 2, stride: 1 }),
          pooling(dtype, [1, manyRows(profile, true), 2], { kernel: 2 }),
        ],
      ],
    },
    specialValues: () => [{ inputs: [{ fill: mapped(() => -Infinity) }] }],
    random: (random, dtype, maxSize) => ({
      operation: record,
      dtype,
      settings: {},
      depth: 1,
      ...randomWindows(random, dtype, maxSize, isMax),
    }),
    reference: (arrays, { dtype, settings, out }, { strictIeee }) => {
      const [layout, outputLayout] = layoutsOf(settings);
      const input = toChannelsFirst(arrays.input, layout);
      const axes = axesOf(input.shape.slice(2), settings);
      const countPadding = settings.countPadding !== false;
      const { values, errors } = poolOf(input, { op: name, axes, countPadding }, accuracyOf(dtype, strictIeee));
      const shape = [...input.shape.slice(0, 2), ...extentsOf(axes, 'windows')[0]];
      const laidOut = (all: Float64Array): Float64Array =>
        permute({ dtype: 'float64', shape, values: all }, inLayout([...shape.keys()], outputLayout))
          .values as Float64Array;
      return within({ values: laidOut(values), errors: laidOut(errors) }, dtype, out.shape);
    },
    refusals: (zeros) => [
      ['SHAPE_MISMATCH', 'the wrong rank', () => twoD(zeros([1, 2, 4]), { kernel: 2 })],
      ['SHAPE_MISMATCH', 'a kernel larger than the image', () => twoD(zeros([1, 1, 2, 2]), { kernel: 3 })],
      [
        'INVALID_ARGUMENT',
        'a window of nothing but padding',
        () => twoD(zeros([1, 1, 2, 2]), { kernel: 2, padding: 2 }),
      ],
      ['INVALID_ARGUMENT', 'a kernel of 0', () => twoD(zeros([1, 1, 2, 2]), { kernel: 0 })],
    ],
  });
  return record;
}

export const pools = { maxPool: pool('maxPool'), avgPool: pool('avgPool') };
