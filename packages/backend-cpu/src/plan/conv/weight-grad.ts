import type { ConvDescriptor, ConvOperand } from '@warpweft/conv';

import { axesOf, axis, type Axis, type Matrix } from '../../jobs/matrix.js';
import { ADDEND, FIRST, OUT, SECOND, outputOf, productOf, type Factor, type Product } from '../product.js';
import { inputPixels, inputTaps, inputWindows } from './axes.js';
import { forwardSweep } from './sweeps.js';

/** The weight gradient's transpose as patches · gradient: (channel, tap) × (image, window) × feature, by group. */
export function weightGradProduct(descriptor: ConvDescriptor): Product {
  const { batch, groups, groupChannels, groupFeatures, axes, image, weight, features, addend, epilogue } = descriptor;
  const sweeps = axes.map(forwardSweep);
  // The rows are not summed over, so they can take whichever order the image is contiguous in.
  const rowsOf = (channelStride: number, taps: readonly Axis[]): Axis[] =>
    image.strides[1] === 1
      ? [...taps, axis(groupChannels, channelStride)]
      : [axis(groupChannels, channelStride), ...taps];

  const patches: Factor = {
    operand: FIRST,
    dtype: image.dtype,
    constant: false,
    windows: inputWindows(sweeps, image.strides.slice(2)),
    batch: [axis(groups, groupChannels * image.strides[1])],
    rows: rowsOf(image.strides[1], inputTaps(sweeps)),
    columns: [axis(batch, image.strides[0]), ...inputPixels(sweeps)],
  };
  const gradient: Factor = {
    operand: SECOND,
    dtype: features.dtype,
    constant: false,
    batch: [axis(groups, groupFeatures * features.strides[1])],
    rows: [
      axis(batch, features.strides[0]),
      ...axesOf(
        axes.map(({ windows }) => windows),
        features.strides.slice(2),
      ),
    ],
    columns: [axis(groupFeatures, features.strides[1])],
  };
  const result = (
    operand: number,
    { dtype, strides: [featureStride, channelStride, ...kernel] }: ConvOperand,
  ): Matrix => ({
    operand,
    dtype,
    batch: [axis(groups, groupFeatures * featureStride)],
    rows: rowsOf(
      channelStride,
      axesOf(
        axes.map((one) => one.kernel),
        kernel,
      ),
    ),
    columns: [axis(groupFeatures, featureStride)],
  });
  return productOf(
    patches,
    gradient,
    outputOf(epilogue, { matrix: result(OUT, weight), addend: addend && result(ADDEND, addend) }),
    true,
  );
}
