// The largest or the mean value of each window.
import { accumulatorDType, type DType } from '@warpweft/dtype';
import type { Tensor } from '@warpweft/tensor';
import type { Descriptor } from '@warpweft/tensor/backend';
import { ANY_KERNEL, call, checkFlag, checkSupported, invalidArgument, Operation } from '@warpweft/tensor/internal';
import { resolveOutput, shapeMismatch } from '@warpweft/tensor/internal';
import type { Description, FloatDType, Layout, Signature } from '@warpweft/tensor/internal';

import type { ConvOperand } from './descriptors.js';
import { arrange, channelsFirst, checkSpatialRank, operandOf, resolveLayouts, type ChannelLayout } from './operands.js';
import { checkPerAxis, windowsOver, type PaddedAxis, type Padding, type PerAxis } from './window.js';

/**
 * Inputs `[image]`, with axes in channels-first order. `maxPool` gives the largest of the cells that a window has within
 * the image: NaN if one is, and −∞ if dilation leaves it none. `avgPool` sums them in the accumulator type, and divides
 * by their number, or with `countPadding` by the number of its cells within [−padBefore, size + padAfter).
 */
export interface PoolDescriptor extends Descriptor {
  readonly op: 'maxPool' | 'avgPool';
  readonly batch: number;
  readonly channels: number;
  /** One to three. The padding at either end is less than a window spans. The last window may pass even that. */
  readonly axes: readonly PaddedAxis[];
  /** [batch, channels, ...sizes] */
  readonly image: ConvOperand;
  /** [batch, channels, ...windows] */
  readonly out: ConvOperand;
  readonly countPadding: boolean;
}

interface PoolOptions<D extends DType> {
  kernel: PerAxis;
  /** As `kernel` by default. */
  stride?: PerAxis;
  padding?: Padding;
  /** Adds a last window that does not wholly fit, if it starts before the end of the image. */
  ceilMode?: boolean;
  /** Of the input; `'channels-first'` by default. */
  layout?: ChannelLayout;
  /** Of the result; as `layout` by default. */
  outputLayout?: ChannelLayout;
  out?: Tensor<D>;
}

export interface MaxPoolOptions<D extends DType = FloatDType> extends PoolOptions<D> {
  dilation?: PerAxis;
}

export interface AvgPoolOptions<D extends DType = FloatDType> extends PoolOptions<D> {
  /** Whether the padding counts as zeros in the mean; true by default. */
  countPadding?: boolean;
}

function describePool(op: PoolDescriptor['op'], name: string, rank: number, signature: Signature): Description {
  const { inputs, out: given, options } = signature;
  const [input] = inputs as readonly Layout[];
  const dtype = checkSupported(name, input.dtype);
  checkSpatialRank(name, 'input', input.shape, rank);
  const { layout, outputLayout } = resolveLayouts(name, options);
  const [batch, channels, ...sizes] = channelsFirst(input.shape, layout);
  const kernels = checkPerAxis(name, 'kernel', options.kernel, rank, 1);
  const { stride = kernels, countPadding = true } = options;
  const axes = windowsOver(name, sizes, kernels, { ...options, stride }, checkFlag(name, 'ceilMode', options.ceilMode));
  axes.forEach(({ size, kernel, dilation, padBefore, padAfter }, axis) => {
    const [span, padding] = [dilation * (kernel - 1) + 1, Math.max(padBefore, padAfter)];
    if (size === 0) throw shapeMismatch(name, `spatial axis ${axis} of input is empty, so its windows hold nothing`);
    if (padding >= span)
      throw invalidArgument(name, `padding ${padding} must be less than the ${span} cells that a window spans`);
  });
  const shape = arrange([batch, channels, ...axes.map(({ windows }) => windows)], outputLayout);
  const out = resolveOutput(name, given, dtype, shape);
  const descriptor: PoolDescriptor = {
    op,
    request: ANY_KERNEL,
    batch,
    channels,
    axes,
    image: operandOf(input, layout),
    out: operandOf(out, outputLayout),
    countPadding: op === 'avgPool' && checkFlag(name, 'countPadding', countPadding),
  };
  return { descriptor, out, accumulator: accumulatorDType(dtype), portable: op === 'maxPool' };
}

type MaxPool = <D extends FloatDType>(input: Tensor<D>, options: MaxPoolOptions<D>) => Tensor<D>;
type AvgPool = <D extends FloatDType>(input: Tensor<D>, options: AvgPoolOptions<D>) => Tensor<D>;

function define(op: PoolDescriptor['op'], rank: number): MaxPool & AvgPool {
  const name = `${op}${rank}d`;
  const own = op === 'maxPool' ? 'dilation' : 'countPadding';
  const operation = new Operation({
    name,
    required: ['input'],
    options: ['kernel', 'stride', 'padding', own, 'ceilMode', 'layout', 'outputLayout'],
    describe: (signature) => describePool(op, name, rank, signature),
  });
  return <D extends DType>(input: Tensor<D>, options: unknown) => call<D>(operation, [input], options);
}

/** `[N, C, length]` to the largest value of each window. Padding never wins. */
export const maxPool1d: MaxPool = /* @__PURE__ */ define('maxPool', 1);
/** `[N, C, height, width]` to the largest value of each window. Padding never wins. */
export const maxPool2d: MaxPool = /* @__PURE__ */ define('maxPool', 2);
/** `[N, C, depth, height, width]` to the largest value of each window. Padding never wins. */
export const maxPool3d: MaxPool = /* @__PURE__ */ define('maxPool', 3);
/** `[N, C, length]` to the mean of each window. */
export const avgPool1d: AvgPool = /* @__PURE__ */ define('avgPool', 1);
/** `[N, C, height, width]` to the mean of each window. */
export const avgPool2d: AvgPool = /* @__PURE__ */ define('avgPool', 2);
/** `[N, C, depth, height, width]` to the mean of each window. */
export const avgPool3d: AvgPool = /* @__PURE__ */ define('avgPool', 3);
