// Depthwise convolution with vectors along the channels.
import type { DType } from '@warpweft/dtype';
import { sizeOf } from '@warpweft/tensor/internal';

import type { Grid, Output } from './jobs.js';
import type { Matrix } from './matrix.js';

/**
 * Along one axis, tap t of pixel p is at `origin + p · stride + t · dilation`, and cell i of the input at `i · spacing`.
 * Any other place is absent. The stride or the spacing is 1.
 */
export interface DepthwiseSweep {
  readonly inputSize: number;
  readonly pixels: number;
  readonly taps: number;
  readonly origin: number;
  readonly stride: number;
  readonly dilation: number;
  readonly spacing: number;
}

/**
 * Its grid is of images, pixels and channels. An image that has rows of `sum` is read where it lies. Otherwise a block is
 * whole slices, which are steps along the outermost sweep, and copies the slices of the image that it reaches.
 */
export interface DepthwiseJob {
  readonly kind: 'depthwise';
  readonly threads: number;
  readonly grid: Grid;
  /** That of a product kernel which multiplies and adds as this job may. Fusing is always allowed. */
  readonly isa: string;
  readonly sum: DType;
  /** One to three, outermost first. */
  readonly sweeps: readonly DepthwiseSweep[];
  /** cells × channels, without padding */
  readonly image: Matrix;
  /** taps × channels */
  readonly weights: Matrix;
  /** Whether a tap on an absent place is left out. Otherwise it multiplies as zero. Only for floats. */
  readonly skipsAbsent: boolean;
  readonly output: Output;
}

/** How many places so many neighbouring pixels span. */
export function reachOf({ taps, stride, dilation }: DepthwiseSweep, pixels: number): number {
  return (pixels - 1) * stride + (taps - 1) * dilation + 1;
}

export function sliceOf([, ...inner]: readonly DepthwiseSweep[]): { cells: number; pixels: number } {
  return { cells: sizeOf(inner.map(({ inputSize }) => inputSize)), pixels: sizeOf(inner.map(({ pixels }) => pixels)) };
}
