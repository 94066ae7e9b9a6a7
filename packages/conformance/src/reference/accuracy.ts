// The errors that single steps may have. Every bound of an operation that is no product is built from these.
import { accumulatorDType, type DType } from '@warpweft/dtype';

import { epsilonOf, type Estimate } from './contraction.js';

/** Relative errors, but for `underflow` and `flush`. */
export interface Accuracy {
  /** Of one addition or multiplication. */
  readonly rounding: number;
  readonly division: number;
  readonly sqrt: number;
  /** What a result may lose near zero. */
  readonly underflow: number;
  /** The same for exp, which may flush a subnormal result on any device. */
  readonly flush: number;
  exp(x: number): number;
  /** Absolute. */
  log(x: number): number;
  /** Of a blocked sum, relative to the sum of its terms' magnitudes. */
  sum(terms: number): number;
}

/** However long a blocked sum is, no term meets more additions than this. */
const MAX_ADDITIONS = 512;

/** Without `strictIeee` the figures are the looser of WGSL's and Metal's, which may both round toward zero. */
export function accuracyOf(dtype: DType, strictIeee: boolean): Accuracy {
  const isDouble = accumulatorDType(dtype) === 'float64';
  // In float64 the reference errs as much as the kernel does.
  const epsilon = epsilonOf(accumulatorDType(dtype)) * (isDouble ? 2 : 1);
  const rounding = strictIeee ? epsilon / 2 : epsilon;
  const flush = isDouble ? 2 ** -1022 : 2 ** -126;
  return {
    rounding,
    division: strictIeee ? rounding : 2.5 * epsilon,
    sqrt: strictIeee ? rounding : 4.5 * epsilon,
    underflow: strictIeee ? flush * epsilon : flush,
    flush,
    exp: (x) => (strictIeee ? 4 : 4 + 2 * Math.min(Math.abs(x), 1000)) * epsilon,
    log: (x) => Math.max(4 * epsilon * Math.abs(Math.log(x)), !strictIeee && x >= 0.5 && x <= 2 ? 2 ** -21 : 0),
    sum: (terms) => Math.min(Math.max(terms - 1, 0), MAX_ADDITIONS) * rounding,
  };
}

export type Estimated = readonly [value: number, error: number];

/** NaN and infinity are exact. An error that is infinite allows anything, beside any value. */
export function estimate(length: number, at: (index: number) => Estimated): Estimate {
  const [values, errors] = [new Float64Array(length), new Float64Array(length)];
  for (let index = 0; index < length; index++) {
    const [value, error] = at(index);
    values[index] = value;
    errors[index] = Number.isFinite(value) ? error : 0;
  }
  return { values, errors };
}

/** Where the contract allows any result. */
export const ANYTHING: Estimated = [0, Infinity];

/** Neumaier's compensated sum, so that a long one can judge a float64 kernel. */
export function sumOf(values: Iterable<number>): number {
  let [sum, lost] = [0, 0];
  for (const value of values) {
    const next = sum + value;
    lost += Math.abs(sum) >= Math.abs(value) ? sum - next + value : value - next + sum;
    sum = next;
  }
  return Number.isFinite(sum) ? sum + lost : sum;
}

/** The sum and its error. Small whole numbers add exactly. */
export function estimateSum(values: Float64Array, accuracy: Accuracy): Estimated {
  const magnitude = values.reduce((total, value) => total + Math.abs(value), 0);
  const isExact = magnitude < 2 ** 24 && values.every(Number.isInteger);
  return [sumOf(values), isExact ? 0 : accuracy.sum(values.length) * magnitude];
}

/** It may divide, or multiply by a rounded reciprocal. */
export function estimateMean(values: Float64Array, count: number, accuracy: Accuracy): Estimated {
  const [sum, error] = estimateSum(values, accuracy);
  const mean = sum / count;
  return [mean, error / count + (accuracy.division + accuracy.rounding) * Math.abs(mean) + accuracy.underflow];
}
