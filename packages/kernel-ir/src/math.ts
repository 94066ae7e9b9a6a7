// exp and log from plain arithmetic, to a few units in the last place of either float type. A GPU's own are for `f32`
// only, and lose accuracy: its exponential with the size of the argument, and its logarithm near 1.
import type { KernelBuilder } from './builder.js';
import type { FloatType } from './nodes.js';
import { constant, type Value } from './value.js';

/** `ln2High` is so short that its multiples are exact. Past `expLimit`, exp is 0 or infinite. */
const FORMATS = {
  f32: {
    bits: 'u32',
    mantissaBits: 23,
    bias: 127,
    ln2High: 0.693359375,
    ln2Low: -2.1219444005469057e-4,
    expLimit: 110,
  },
  f64: {
    bits: 'u64',
    mantissaBits: 52,
    bias: 1023,
    ln2High: 0.6931471803691238,
    ln2Low: 1.9082149292705877e-10,
    expLimit: 800,
  },
} as const;

/** Coefficients from the constant term up. */
export function polynomial(x: Value, coefficients: readonly number[]): Value {
  const [highest, ...lower] = coefficients.toReversed();
  return lower.reduce((sum, coefficient) => sum.fma(x, coefficient), constant(x.type, highest));
}

/** exp(x) − 1 for |x| ≤ ½, by its Taylor series. */
export function expm1NearZero(x: Value): Value {
  let factorial = 1;
  const coefficients = Array.from({ length: x.type === 'f32' ? 8 : 15 }, (_, power) => 1 / (factorial *= power + 1));
  return polynomial(x, coefficients).mul(x);
}

/** 2ⁿ · exp(x − n ln 2). The power of two comes in two factors, since it may be out of range where the result is not. */
export function exp(k: KernelBuilder, given: Value): Value {
  const type = given.type as FloatType;
  const { bits, mantissaBits, bias, ln2High, ln2Low, expLimit } = FORMATS[type];
  const x = k.let('exponent', given);
  const bounded = k.let('bounded', x.lt(-expLimit).select(-expLimit, x.lt(expLimit).select(x, expLimit)));
  const biased = k.let('biased', bounded.fma(Math.LOG2E, 2 * bias + 0.5).to('u32'));
  const n = k.let('n', biased.to(type).sub(2 * bias));
  const rest = k.let('rest', n.fma(-ln2Low, n.fma(-ln2High, bounded)));
  const [first, second] = [biased.shr(1), biased.add(1).shr(1)].map((field) =>
    field.to(bits).shl(mantissaBits).reinterpret(type),
  );
  const nearOne = type === 'f32' ? rest.mul(Math.LOG2E).exp2() : expm1NearZero(rest).add(1);
  return k.let('exp', x.isNaN().select(x, nearOne.mul(first).mul(second)));
}

/** With x = 2ⁿ · m and m between √½ and √2, it is n ln 2 + 2 atanh s, where s = (m − 1) / (m + 1). */
export function log(k: KernelBuilder, given: Value): Value {
  const type = given.type as FloatType;
  const { bits, mantissaBits, bias, ln2High, ln2Low } = FORMATS[type];
  const unit = 2n ** BigInt(mantissaBits);
  const infinity = BigInt(2 * bias + 1) * unit;
  const x = k.let('argument', given);
  const raw = k.let('raw', x.reinterpret(bits));
  // The bits of a subnormal number are the number itself, scaled. Arithmetic on it might be flushed.
  const isSubnormal = k.let('isSubnormal', raw.lt(unit));
  const normal = k.let('normal', isSubnormal.select(raw.to(type).reinterpret(bits), raw));
  const field = k.let('field', normal.add(BigInt(Math.round((2 - Math.SQRT2) * Number(unit)))).shr(mantissaBits));
  const m = k.let('m', normal.sub(field.sub(bias).shl(mantissaBits)).reinterpret(type));
  const n = k.let('n', field.to(type).sub(isSubnormal.select(constant(type, 2 * bias + mantissaBits - 1), bias)));
  const s = k.let('s', m.sub(1).div(m.add(1)));
  const series = Array.from({ length: type === 'f32' ? 5 : 11 }, (_, term) => 2 / (2 * term + 1));
  const finite = n.fma(ln2High, polynomial(k.let('square', s.mul(s)), series).fma(s, n.mul(ln2Low)));
  const [lowest, notANumber] = [k.number(type, -Infinity), k.number(type, NaN)];
  const other = raw.eq(infinity).select(x, notANumber);
  return k.let('log', raw.shl(1).eq(0).select(lowest, raw.lt(infinity).select(finite, other)));
}
