// Copies of a convolution's input and result with their channels innermost, for kernels whose vectors run along those.
import type { ConvOperand } from '@warpweft/conv';
import { byteWidth } from '@warpweft/dtype';
import { sizeOf } from '@warpweft/tensor/internal';

import { axesOf, axis, type Matrix } from '../../jobs/matrix.js';
import type { Correlation } from './correlation.js';

/** A copy up to this size stays in the last-level cache. */
export const MAX_COPY_BYTES = 16 << 20;

export interface ImageShape {
  readonly images: number;
  readonly channels: number;
  readonly sizes: readonly number[];
}

export function inputShapeOf({ images, groups, channels, sweeps }: Correlation): ImageShape {
  return { images, channels: groups * channels, sizes: sweeps.map(({ inputSize }) => inputSize) };
}

export function resultShapeOf({ images, groups, features, sweeps }: Correlation): ImageShape {
  return { images, channels: groups * features, sizes: sweeps.map(({ resultSize }) => resultSize) };
}

export interface Copy extends ConvOperand {
  readonly byteLength: number;
}

export function channelsLast(operand: ConvOperand, { images, channels, sizes }: ImageShape): Copy {
  // Cells that are a multiple of 256 elements apart would crowd a few of the cache's sets.
  const pitch = channels % 256 === 0 ? channels + 16 : channels;
  const strides = [sizeOf(sizes) * pitch, 1, ...sizes.map((_, i) => sizeOf(sizes.slice(i + 1)) * pitch)];
  return { ...operand, strides, byteLength: images * strides[0] * byteWidth(operand.dtype) };
}

/** cells × channels, of the operand at this place in the list. */
export function cellsByChannels(place: number, { dtype, strides }: ConvOperand, shape: ImageShape): Matrix {
  const [imageStride, channelStride, ...spatial] = strides;
  return {
    operand: place,
    dtype,
    batch: [axis(shape.images, imageStride)],
    rows: axesOf(shape.sizes, spatial),
    columns: [axis(shape.channels, channelStride)],
  };
}
