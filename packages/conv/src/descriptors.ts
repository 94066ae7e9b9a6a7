// The problems that a backend sees. Whatever the caller's layout, every operand's axes are in channels-first order.
//
// One relation underlies them all. For group g, its feature f and channel c, window w and tap t:
//
//     features[n, g·F + f, w]  ~  weight[g·F + f, c, t]  ~  image[n, g·C + c, cell(w, t)]
//
// Each convolution gives one of the three from the other two.
import type { DType } from '@warpweft/dtype';
import type { Epilogue } from '@warpweft/gemm';
import type { Descriptor } from '@warpweft/tensor/backend';

import type { WindowAxis } from './window.js';

export interface ConvOperand {
  readonly dtype: DType;
  /** In elements: two leading axes, then the spatial ones. */
  readonly strides: readonly number[];
  readonly constant: boolean;
}

/**
 * | op               | result   | inputs                                       | sums over, in this order | absent terms    |
 * | ---------------- | -------- | -------------------------------------------- | ------------------------ | --------------- |
 * | `conv`           | features | `[image, weight, addend?, bias?, scale?]`    | channel, taps            | multiply as 0   |
 * | `convTranspose`  | image    | `[features, weight, addend?, bias?, scale?]` | feature, taps            | are skipped     |
 * | `convWeightGrad` | weight   | `[image, features, addend?]`                 | batch, windows           | are skipped     |
 *
 * An input gradient is a `convTranspose`. The bias and the scale run along axis 1 of the result; gradients have neither.
 */
export interface ConvDescriptor extends Descriptor {
  readonly op: 'conv' | 'convTranspose' | 'convWeightGrad';
  readonly batch: number;
  readonly groups: number;
  /** C: the image's channels per group. */
  readonly groupChannels: number;
  /** F: the features' channels per group. */
  readonly groupFeatures: number;
  /** One to three. */
  readonly axes: readonly WindowAxis[];
  /** [batch, groups · C, ...sizes] */
  readonly image: ConvOperand;
  /** [groups · F, C, ...kernel] */
  readonly weight: ConvOperand;
  /** [batch, groups · F, ...windows] */
  readonly features: ConvOperand;
  /** Over the result's axes, and present only if it is to be read. It may be exactly the result. */
  readonly addend?: ConvOperand;
  readonly epilogue: Epilogue;
}

/**
 * `im2col` gives the columns, with padding as 0; inputs `[image]`. `col2im` gives the image; inputs `[columns]`.
 * Each cell sums its taps in ascending order from +0, in the accumulator type, then adds its old value if `accumulate`.
 */
export interface FoldDescriptor extends Descriptor {
  readonly op: 'im2col' | 'col2im';
  readonly batch: number;
  readonly channels: number;
  readonly axes: readonly WindowAxis[];
  /** [batch, channels, ...sizes] */
  readonly image: ConvOperand;
  /** [batch, channels · taps, windows], with taps and windows in row-major order */
  readonly columns: ConvOperand;
  readonly accumulate: boolean;
}
