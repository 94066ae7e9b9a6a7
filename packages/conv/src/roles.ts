// The three tensors of a convolution, and which of them each operation gives.
import type { Shape } from '@warpweft/tensor/internal';

import type { ConvDescriptor } from './descriptors.js';

export type Geometry = Pick<ConvDescriptor, 'batch' | 'groups' | 'groupChannels' | 'groupFeatures' | 'axes'>;
export type Role = 'image' | 'weight' | 'features';

/** The two inputs in their order, then the result. */
export const ROLES: Readonly<Record<ConvDescriptor['op'], readonly Role[]>> = {
  conv: ['image', 'weight', 'features'],
  convTranspose: ['features', 'weight', 'image'],
  convWeightGrad: ['image', 'features', 'weight'],
};

/** In channels-first order. */
export function shapeOf(role: Role, { batch, groups, groupChannels, groupFeatures, axes }: Geometry): Shape {
  if (role === 'image') return [batch, groups * groupChannels, ...axes.map((axis) => axis.size)];
  if (role === 'features') return [batch, groups * groupFeatures, ...axes.map((axis) => axis.windows)];
  return [groups * groupFeatures, groupChannels, ...axes.map((axis) => axis.kernel)];
}
