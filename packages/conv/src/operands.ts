// Checks of a convolution's operands, and the translation between the caller's layout and channels-first order.
import { show } from '@warpweft/dtype/internal';
import { checkChoice, shapeMismatch, type Layout, type Options, type Shape } from '@warpweft/tensor/internal';

import type { ConvOperand } from './descriptors.js';

/** Where the channel axis stands in a shape: after the batch axis, or at the end. */
export type ChannelLayout = 'channels-first' | 'channels-last';

const LAYOUTS: readonly ChannelLayout[] = ['channels-first', 'channels-last'];

export function resolveLayouts(
  operation: string,
  options: Options,
): { layout: ChannelLayout; outputLayout: ChannelLayout } {
  const layout = checkChoice(operation, 'layout', options.layout, LAYOUTS);
  const { outputLayout = layout } = options;
  return { layout, outputLayout: checkChoice(operation, 'outputLayout', outputLayout, LAYOUTS) };
}

/** The number of spatial axes of an operand, which must be `expected` if that is given. */
export function checkSpatialRank(operation: string, name: string, shape: Shape, expected?: number): number {
  const rank = shape.length - 2;
  if (expected === undefined ? rank >= 1 && rank <= 3 : rank === expected) return rank;
  const leading = name.startsWith('weight') ? 'two channel axes' : 'a batch axis, a channel axis';
  throw shapeMismatch(
    operation,
    `${name} ${show(shape)} must have ${leading} and ${expected ?? '1 to 3'} spatial axes`,
  );
}

/** Reorders a shape, or strides, from `layout` to channels-first. */
export function channelsFirst(values: Shape, layout: ChannelLayout): Shape {
  return layout === 'channels-first' ? values : [values[0], ...values.slice(-1), ...values.slice(1, -1)];
}

/** Reorders a channels-first shape to `layout`. */
export function arrange(shape: Shape, layout: ChannelLayout): Shape {
  return layout === 'channels-first' ? shape : [shape[0], ...shape.slice(2), shape[1]];
}

export function operandOf(
  { dtype, strides, constant }: Pick<Layout, keyof ConvOperand>,
  layout: ChannelLayout = 'channels-first',
): ConvOperand {
  return { dtype, strides: channelsFirst(strides, layout), constant };
}
