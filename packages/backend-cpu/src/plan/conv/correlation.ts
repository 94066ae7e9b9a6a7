// A forward convolution, or one part of a transposed one, and its two forms as a matrix product.
import type { ConvDescriptor, ConvOperand } from '@warpweft/conv';
import type { Epilogue } from '@warpweft/gemm';

import type { Output } from '../../jobs/jobs.js';
import { axis, countOf, type Axis, type Matrix, type Window } from '../../jobs/matrix.js';
import {
  ADDEND,
  FIRST,
  OUT,
  SECOND,
  channelValuesOf,
  mirrored,
  outputOf,
  productOf,
  type Factor,
  type Product,
} from '../product.js';
import {
  inputPixels,
  inSubgrids,
  inputTaps,
  inputWindows,
  kernelAxes,
  moving,
  resultPhases,
  resultPixels,
  resultWindows,
  still,
} from './axes.js';
import { forwardSweep, transposedParts, type Sweep } from './sweeps.js';

/** Each group turns `channels` of the input into `features` of the result. */
export interface Correlation {
  readonly images: number;
  readonly groups: number;
  readonly channels: number;
  readonly features: number;
  readonly sweeps: readonly Sweep[];
  readonly input: ConvOperand;
  /** Its strides are of [group, feature, channel, ...kernel]. */
  readonly weight: ConvOperand;
  readonly result: ConvOperand;
  readonly addend?: ConvOperand;
  readonly epilogue: Epilogue;
  readonly skipsAbsent: boolean;
}

/** `partsOf` cuts a transposed convolution up. */
export function correlationsOf(descriptor: ConvDescriptor, partsOf = transposedParts): Correlation[] {
  const {
    op,
    batch: images,
    groups,
    groupChannels,
    groupFeatures,
    axes,
    image,
    weight,
    features,
    addend,
    epilogue,
  } = descriptor;
  const [first, second, ...kernel] = weight.strides;
  const common = { images, groups, addend, epilogue };
  if (op === 'conv') {
    const byGroup = { ...weight, strides: [groupFeatures * first, first, second, ...kernel] };
    const operands = { input: image, weight: byGroup, result: features };
    return [
      {
        ...common,
        ...operands,
        channels: groupChannels,
        features: groupFeatures,
        sweeps: axes.map(forwardSweep),
        skipsAbsent: false,
      },
    ];
  }
  const operands = {
    input: features,
    weight: { ...weight, strides: [groupFeatures * first, second, first, ...kernel] },
    result: image,
  };
  return partsOf(axes).map((sweeps) => ({
    ...common,
    ...operands,
    channels: groupFeatures,
    features: groupChannels,
    sweeps,
    skipsAbsent: true,
  }));
}

export interface Arrangement {
  /** Whether the images are the outermost axis of the pixels. Otherwise each is a product of its own. */
  readonly joinsImages: boolean;
  /** Whether k runs over (tap, channel), which suits channels-last but is not the contract's order. */
  readonly tapsFirst?: boolean;
  /** Above 1, k runs over (channel / kr, tap, channel % kr), and absent channels fill the last group. */
  readonly kr?: number;
  /** For the innermost spatial axes: visit every nth pixel, subgrid by subgrid. */
  readonly subgrids?: readonly number[];
}

/** Each image as a product of its own. */
export const APART: Arrangement = { joinsImages: false };

/** The axes that say which product an element belongs to, and which image within it. */
export function outerAxes(
  { images, groups }: Correlation,
  { joinsImages }: Arrangement,
  imageStride: number,
  groupStride: number,
): { batch: Axis[]; image: Axis[] } {
  const [image, group] = [axis(images, imageStride), axis(groups, groupStride)];
  return joinsImages ? { batch: [group], image: [image] } : { batch: [image, group], image: [] };
}

/** (phase, feature) × pixels */
export function outputByFeature(correlation: Correlation, arrangement: Arrangement): Output {
  const { features, sweeps, input, result, addend, epilogue } = correlation;
  const phases = resultPhases(sweeps).flat();
  const matrix = (operand: number, { dtype, strides: [imageStride, stride, ...spatial] }: ConvOperand): Matrix => {
    const { batch, image } = outerAxes(correlation, arrangement, imageStride, features * stride);
    return {
      operand,
      dtype,
      windows: resultWindows(sweeps, spatial),
      batch,
      rows: [...phases, axis(features, stride)],
      columns: [...image, ...inSubgrids(resultPixels(sweeps), arrangement.subgrids)],
    };
  };
  return outputOf(epilogue, {
    matrix: matrix(OUT, result),
    addend: addend && matrix(ADDEND, addend),
    ...channelValuesOf(epilogue, input.dtype, 'rows', (stride) => ({
      batch: outerAxes(correlation, arrangement, 0, features * stride).batch,
      columns: [...still(phases), axis(features, stride)],
    })),
  });
}

/** The axes of k for an operand whose channels are `stride` apart, and its `windows` with any that those add. */
function depthOf(
  { channels }: Correlation,
  { tapsFirst, kr = 1 }: Arrangement,
  { stride, taps, windows }: { stride: number; taps: readonly Axis[]; windows: readonly Window[] },
): { axes: Axis[]; windows: readonly Window[] } {
  const channel = axis(channels, stride);
  if (kr === 1) return { axes: tapsFirst ? [...taps, channel] : [channel, ...taps], windows };
  return {
    axes: [moving(Math.ceil(channels / kr), windows.length, kr), ...taps, moving(kr, windows.length, 1)],
    windows: [...windows, { origin: 0, extent: channels, stride }],
  };
}

/** (phase, feature) × k */
export function weightsOf(correlation: Correlation, arrangement: Arrangement): Factor {
  const { features, sweeps, weight } = correlation;
  const [groupStride, featureStride, channelStride, ...spatial] = weight.strides;
  const { offset, taps, phases } = kernelAxes(sweeps, spatial);
  const { axes, windows } = depthOf(correlation, arrangement, { stride: channelStride, taps, windows: [] });
  return {
    operand: SECOND,
    dtype: weight.dtype,
    constant: weight.constant,
    offset,
    windows,
    batch: outerAxes(correlation, arrangement, 0, groupStride).batch,
    rows: [...phases.flat(), axis(features, featureStride)],
    columns: axes,
  };
}

/** k × pixels: the matrix that im2col would make. */
export function patchesOf(correlation: Correlation, arrangement: Arrangement): Factor {
  const { channels, sweeps, input } = correlation;
  const [imageStride, channelStride, ...spatial] = input.strides;
  const { batch, image } = outerAxes(correlation, arrangement, imageStride, channels * channelStride);
  const { axes, windows } = depthOf(correlation, arrangement, {
    stride: channelStride,
    taps: inputTaps(sweeps),
    windows: inputWindows(sweeps, spatial),
  });
  return {
    operand: FIRST,
    dtype: input.dtype,
    constant: false, // A packed copy of it would be the very matrix that is never to be made.
    windows,
    batch,
    rows: axes,
    columns: [...image, ...inSubgrids(inputPixels(sweeps), arrangement.subgrids)],
  };
}

/** weights · patches, with vectors along the pixels. */
export function productByFeature(correlation: Correlation, arrangement: Arrangement): Product {
  return productOf(
    weightsOf(correlation, arrangement),
    patchesOf(correlation, arrangement),
    outputByFeature(correlation, arrangement),
    correlation.skipsAbsent,
  );
}

/** patches · weights, with vectors along the features. */
export function productByPixel(correlation: Correlation, order?: Omit<Arrangement, 'joinsImages'>): Product {
  return mirrored(productByFeature(correlation, { joinsImages: true, ...order }));
}

export function isChannelsLast({ input, channels, groups }: Correlation): boolean {
  return input.strides[1] === 1 && channels * groups > 1;
}

export function tapsOf({ sweeps }: Correlation): number {
  return countOf(inputTaps(sweeps));
}

export function pixelsOf({ sweeps }: Correlation): number {
  return countOf(inputPixels(sweeps));
}

/** Whether the images had better be multiplied together, so that they fill the kernel's panels. */
export function hasFewPixels(correlation: Correlation): boolean {
  return pixelsOf(correlation) < 128;
}
