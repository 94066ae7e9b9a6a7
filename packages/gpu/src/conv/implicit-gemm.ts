// Each convolution as a contraction. The im2col matrix exists only as these coordinates, which the loaders of the
// product kernels follow.
//
//     |                | batch         | row             | column  | depth            |
//     | -------------- | ------------- | --------------- | ------- | ---------------- |
//     | conv           | group         | sample, windows | feature | channel, taps    |
//     | convTranspose  | group, phases | sample, periods | channel | feature, terms   |
//     | convWeightGrad | group         | channel, taps   | feature | sample, windows  |

import type { ConvDescriptor } from '@warpweft/conv';

import { accessOf } from '../addressing/access.js';
import { Counter, countOf, type Affine } from '../addressing/affine.js';
import type { Contraction } from '../product/contraction.js';
import { accessWithoutGaps, resultOf, tensorOf } from './tensors.js';
import { each, gather, slide } from './windows.js';

/** The counters of the axes that are not spatial. */
export interface Channels {
  readonly sample: Counter;
  readonly group: Counter;
  readonly channel: Counter;
  readonly feature: Counter;
  /** Along the image's axis 1, and along the features'. */
  readonly anyChannel: Affine;
  readonly anyFeature: Affine;
}

export function channelsOf({ batch, groups, groupChannels, groupFeatures }: ConvDescriptor): Channels {
  const [sample, group, channel, feature] = [batch, groups, groupChannels, groupFeatures].map(
    (size) => new Counter(size),
  );
  const [anyChannel, anyFeature] = [channel, feature].map((inGroup) => group.times(inGroup.size).plus(inGroup));
  return { sample, group, channel, feature, anyChannel, anyFeature };
}

export function convContraction(descriptor: ConvDescriptor): Contraction {
  return { conv: forward, convTranspose: transposed, convWeightGrad: weightGradient }[descriptor.op](descriptor);
}

function sizesOf(...[batch, rows, columns, depth]: Counter[][]): Pick<Contraction, 'batch' | 'm' | 'n' | 'k'> {
  return { batch: countOf(batch), m: countOf(rows), n: countOf(columns), k: countOf(depth) };
}

/** The contract sums over channels first. Where they are neighbours in memory, `'fast'` puts them innermost. */
function depthOrder(
  { request }: ConvDescriptor,
  channel: Counter,
  channelStride: number,
  taps: Counter[],
): { depth: Counter[]; order: Contraction['order'] } {
  const reorders = request.accumulation === 'fast' && channelStride === 1 && channel.size >= 4 && countOf(taps) > 1;
  return reorders
    ? { depth: [...taps, channel], order: 'reordered' }
    : { depth: [channel, ...taps], order: 'sequential' };
}

function forward(descriptor: ConvDescriptor): Contraction {
  const { sample, group, channel, feature, anyChannel, anyFeature } = channelsOf(descriptor);
  const axes = descriptor.axes.map(slide);
  const [windows, taps] = [each(axes, 'window'), each(axes, 'tap')];
  const [batch, rows, columns] = [[group], [sample, ...windows], [feature]];
  const { depth, order } = depthOrder(descriptor, channel, descriptor.image.strides[1], taps);
  return {
    ...sizesOf(batch, rows, columns, depth),
    lhs: accessOf(tensorOf(descriptor, 'image'), [sample, anyChannel, ...each(axes, 'cell')], [batch, rows, depth]),
    rhs: accessOf(tensorOf(descriptor, 'weight'), [anyFeature, channel, ...taps], [batch, columns, depth]),
    ...resultOf(descriptor, [sample, anyFeature, ...windows], [batch, rows, columns]),
    skipsAbsent: false,
    order,
  };
}

function transposed(descriptor: ConvDescriptor): Contraction {
  const { sample, group, channel, feature, anyChannel, anyFeature } = channelsOf(descriptor);
  const axes = descriptor.axes.map(gather);
  const gaps = each(axes, 'gap');
  const [batch, rows, columns] = [
    [group, ...each(axes, 'phase'), ...gaps],
    [sample, ...each(axes, 'period')],
    [channel],
  ];
  const { depth, order } = depthOrder(descriptor, feature, descriptor.features.strides[1], each(axes, 'term'));
  return {
    ...sizesOf(batch, rows, columns, depth),
    lhs: accessOf(
      tensorOf(descriptor, 'features'),
      [sample, anyFeature, ...each(axes, 'window')],
      [batch, rows, depth],
    ),
    rhs: accessWithoutGaps(tensorOf(descriptor, 'weight'), [anyFeature, channel, ...each(axes, 'tap')], gaps, [
      batch,
      columns,
      depth,
    ]),
    ...resultOf(descriptor, [sample, anyChannel, ...each(axes, 'cell')], [batch, rows, columns]),
    skipsAbsent: true,
    order,
  };
}

function weightGradient(descriptor: ConvDescriptor): Contraction {
  const { sample, group, channel, feature, anyChannel, anyFeature } = channelsOf(descriptor);
  const axes = descriptor.axes.map(slide);
  const [windows, taps] = [each(axes, 'window'), each(axes, 'tap')];
  const [batch, rows, columns, depth] = [[group], [channel, ...taps], [feature], [sample, ...windows]];
  return {
    ...sizesOf(batch, rows, columns, depth),
    lhs: accessOf(tensorOf(descriptor, 'image'), [sample, anyChannel, ...each(axes, 'cell')], [batch, rows, depth]),
    rhs: accessOf(tensorOf(descriptor, 'features'), [sample, anyFeature, ...windows], [batch, columns, depth]),
    ...resultOf(descriptor, [anyFeature, channel, ...taps], [batch, rows, columns]),
    skipsAbsent: true,
    order: 'sequential',
  };
}
