// Each reduction as a partial result that threads can join in any grouping.
import { constant, type KernelBuilder, type NumberType, type Value } from '@warpweft/kernel-ir';
import type { Reduction } from '@warpweft/tensor/internal';

/** A number, and for `argmax` its position as a `u32`. The last is the result. */
export type PartialResult = readonly Value[];

export function identityOf(k: KernelBuilder, reduction: Reduction, type: NumberType): PartialResult {
  const value = k.number(type, { sum: 0, min: Infinity, max: -Infinity, argmax: -Infinity }[reduction]);
  return reduction === 'argmax' ? [value, constant('u32', -1)] : [value];
}

export function join(
  k: KernelBuilder,
  reduction: Reduction,
  [a, atA]: PartialResult,
  [b, atB]: PartialResult,
): PartialResult {
  if (reduction !== 'argmax') return [k.let('joined', a[reduction === 'sum' ? 'add' : reduction](b))];
  const isEarlier = atB.lt(atA);
  const amongNumbers = b.isNaN().or(b.gt(a)).or(b.eq(a).and(isEarlier));
  const wins = k.let('wins', a.isNaN().select(b.isNaN().and(isEarlier), amongNumbers));
  return [k.let('joined', wins.select(b, a)), k.let('joinedAt', wins.select(atB, atA))];
}
