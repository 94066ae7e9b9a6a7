// What a result may be. Rounding is monotonic, so a value that is near the true one and was rounded once lies between
// the rounded ends of that range: for a narrow dtype, almost always a single value.
import type { DType } from '@warpweft/dtype';
import { partsOf } from '@warpweft/dtype/internal';

import type { Estimate } from '../reference/contraction.js';
import { floatArray } from '../reference/elementwise.js';
import { stridesOf, type HostArray, type HostValues, type Shape } from '../reference/host-array.js';
import { expectEqual, fail } from './assertions.js';

/** NaN in both demands NaN. From −∞ to ∞ allows anything. */
export interface Bounds {
  readonly dtype: DType;
  readonly shape: Shape;
  readonly lower: HostValues;
  readonly upper: HostValues;
  /** Whether 0 and −0 differ. */
  readonly signedZeros?: boolean;
}

export function exactly({ dtype, shape, values }: HostArray, { signedZeros = false } = {}): Bounds {
  return { dtype, shape, lower: values, upper: values, signedZeros };
}

export function within({ values, errors }: Estimate, dtype: DType, shape: Shape): Bounds {
  const end = (sign: number): Float64Array => {
    const { values: ends } = floatArray(dtype, shape, (index) => values[index] + sign * (errors[index] || 0));
    for (let index = 0; index < ends.length; index++) if (errors[index] === Infinity) ends[index] = sign * Infinity;
    return ends as Float64Array;
  };
  return { dtype, shape, lower: end(-1), upper: end(1) };
}

function isAllowed(value: number | bigint, { lower, upper, signedZeros }: Bounds, index: number): boolean {
  if (value >= lower[index] && value <= upper[index]) return !signedZeros || Object.is(value, lower[index]);
  return (
    Number.isNaN(value) && (Number.isNaN(lower[index]) || (lower[index] === -Infinity && upper[index] === Infinity))
  );
}

export function expectWithin({ dtype, shape, values }: HostArray, bounds: Bounds): void {
  expectEqual([dtype, shape], [bounds.dtype, bounds.shape], "the result's dtype and shape");
  let [first, count] = [-1, 0];
  for (let index = 0; index < values.length; index++) {
    if (!isAllowed(values[index], bounds, index) && count++ === 0) first = index;
  }
  if (count === 0) return;
  const element = Math.floor(first / partsOf(dtype));
  const position = stridesOf(shape).map((stride, axis) => Math.floor(element / stride) % shape[axis]);
  const [got, lower, upper] = [values, bounds.lower, bounds.upper].map((all) =>
    Object.is(all[first], -0) ? '-0' : all[first],
  );
  const wanted = Object.is(lower, upper) ? lower : `${lower} to ${upper}`;
  fail(`${count} of ${values.length} values are wrong; at [${position.join(', ')}] got ${got}, expected ${wanted}`);
}
