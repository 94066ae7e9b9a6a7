// Convolution, its transpose, its gradients, im2col and col2im.
import * as functions from '@warpweft/conv';
import type { ChannelLayout, WindowAxis } from '@warpweft/conv';
import type { Tensor } from '@warpweft/tensor';

import { COMMON_CASES } from '../cases/index.js';
import { propertyCases } from '../cases/properties.js';
import { exactly } from '../harness/bounds.js';
import { isAtLeast } from '../harness/effort.js';
import type { Settings } from '../harness/problem.js';
import type { Callable, CasesOf, OperationRecord } from '../harness/record.js';
import { conv, convTranspose, convWeightGrad, toChannelsFirst } from '../reference/conv.js';
import { col2im, im2col } from '../reference/fold.js';
import type { HostArray, Shape } from '../reference/host-array.js';
import { forwardAxes, onAxis, transposedAxes } from '../reference/window.js';
import { winogradErrors } from '../reference/winograd.js';
import { adjointCases, geometryCases } from './conv-geometry.js';
import { layerProblems, type ConvName } from './layers.js';
import { expectedOfProduct, product, type Product } from './product.js';
import { FLOATS } from './rows.js';

type Arrays = Readonly<Record<string, HostArray>>;

export function layoutsOf({ layout = 'channels-first', outputLayout = layout }: Settings): ChannelLayout[] {
  return [layout, outputLayout];
}

/** One call for the functions of 1, 2 and 3 spatial axes. */
export function byRank(...forms: readonly Callable['call'][]): Callable['call'] {
  return (...parameters) => forms[((parameters[0] as Partial<Tensor>).shape?.length ?? 3) - 3](...parameters);
}

function spatial({ shape }: { shape: Shape }): Shape {
  return shape.slice(2);
}

/** Of a channels-first input. */
function slide(
  isTransposed: boolean,
  [input, weight]: readonly HostArray[],
  { groups = 1 }: Settings,
  axes: readonly WindowAxis[],
  layout: ChannelLayout,
): Product {
  const sums = (isTransposed ? convTranspose : conv)(input, weight, { groups, axes }, layout);
  const { shape } = sums;
  return { ...sums, winogradErrors: () => winogradErrors({ input, weight, groups, layout, isTransposed, shape }) };
}

function convProduct(isTransposed: boolean): (arrays: Arrays, settings: Settings) => Product {
  return ({ input: given, weight }, settings) => {
    const [inputLayout, layout] = layoutsOf(settings);
    const input = toChannelsFirst(given, inputLayout);
    const axes = (isTransposed ? transposedAxes : forwardAxes)(spatial(input), spatial(weight), settings);
    return slide(isTransposed, [input, weight], settings, axes, layout);
  };
}

function inputGradProduct({ outputGrad, weight }: Arrays, settings: Settings): Product {
  const [[layout, gradLayout], inputShape] = [layoutsOf(settings), settings.inputShape as Shape];
  const sizes = layout === 'channels-last' ? inputShape.slice(1, -1) : inputShape.slice(2);
  const axes = forwardAxes(sizes, spatial(weight), settings);
  return slide(true, [toChannelsFirst(outputGrad, gradLayout), weight], settings, axes, layout);
}

function weightGradProduct({ input: given, outputGrad }: Arrays, settings: Settings): Product {
  const [[layout, gradLayout], { groups = 1 }] = [layoutsOf(settings), settings];
  const input = toChannelsFirst(given, layout);
  const axes = forwardAxes(spatial(input), (settings.weightShape as Shape).slice(2), settings);
  return convWeightGrad(input, toChannelsFirst(outputGrad, gradLayout), { groups, axes });
}

function foldAxes(sizes: Shape, settings: Settings): WindowAxis[] {
  const kernel = sizes.map((_, axis) => onAxis(settings.kernel ?? 1, axis));
  return forwardAxes(sizes, kernel, settings);
}

type Own = Pick<OperationRecord, 'parameters' | 'call' | 'plan'> & Partial<OperationRecord>;

function record(name: ConvName, own: Own & Pick<OperationRecord, 'reference' | 'cases'>): OperationRecord {
  const { sweeps, edges } = product(false);
  const whole: OperationRecord = {
    ...{ name, dtypes: FLOATS, sweeps, edges, emptyAxes: ['batch'] },
    ...layerProblems(name, () => whole),
    ...own,
    cases: [geometryCases, ...own.cases],
  };
  return whole;
}

function convolution(name: ConvName, sums: (arrays: Arrays, settings: Settings) => Product, own: Own): OperationRecord {
  return record(name, {
    ...product(false),
    reference: (arrays, problem, profile) =>
      expectedOfProduct(sums(arrays, problem.settings), arrays, problem, profile),
    ...own,
  });
}

/** A backend gets an input gradient as a transposed convolution, so its kernels need no second search. */
const inputGradCases: CasesOf = (profile, operation) =>
  (isAtLeast(profile, 'thorough') ? product(false).cases : [propertyCases]).flatMap((of) => of(profile, operation));

export const convolutions = {
  conv: convolution('conv', convProduct(false), {
    dtypes: [...FLOATS, 'int8', 'uint8'],
    parameters: ['input', 'weight'],
    call: byRank(functions.conv1d, functions.conv2d, functions.conv3d),
    plan: functions.planConv,
    cases: [...product(false).cases, adjointCases],
  }),
  convTranspose: convolution('convTranspose', convProduct(true), {
    parameters: ['input', 'weight'],
    call: byRank(functions.convTranspose1d, functions.convTranspose2d, functions.convTranspose3d),
    plan: functions.planConvTranspose,
  }),
  convInputGrad: convolution('convInputGrad', inputGradProduct, {
    parameters: ['outputGrad', 'weight'],
    call: functions.convInputGrad,
    plan: functions.planConvInputGrad,
    cases: [inputGradCases],
  }),
  convWeightGrad: convolution('convWeightGrad', weightGradProduct, {
    parameters: ['input', 'outputGrad'],
    call: functions.convWeightGrad,
    plan: functions.planConvWeightGrad,
  }),
  im2col: record('im2col', {
    dtypes: [...FLOATS, 'int8', 'uint8'],
    parameters: ['input'],
    call: functions.im2col,
    plan: functions.planIm2col,
    reference: ({ input }, { settings }) =>
      exactly(im2col(input, foldAxes(spatial(input), settings)), { signedZeros: true }),
    cases: [...COMMON_CASES, adjointCases],
  }),
  col2im: record('col2im', {
    parameters: ['columns'],
    call: functions.col2im,
    plan: functions.planCol2im,
    reference: ({ columns, out }, { settings }) =>
      exactly(col2im(columns, foldAxes(settings.size as Shape, settings), out)),
    randomOptions: (random) => (random.chance(0.4) ? { inPlace: 'out', settings: { accumulate: true } } : {}),
    cases: COMMON_CASES,
  }),
};
