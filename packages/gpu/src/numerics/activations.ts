// The activations, from plain arithmetic, so that every target computes them alike and in either float type.
// No step overflows for a finite argument: a shading language may give anything in place of an infinity.
import type { Epilogue } from '@warpweft/gemm';
import { constant, isFloat, type KernelBuilder, type Value } from '@warpweft/kernel-ir';

import { range } from '../addressing/ranges.js';
import { isNotANumber } from './elements.js';

/** Abramowitz and Stegun, formula 7.1.26: erfc(z) ≈ t · P(t) · exp(−z²) within 1.5e-7, where t = 1 / (1 + scale · z). */
const ERFC = { scale: 0.3275911, polynomial: [0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429] };
/** ln 2 in two parts, the first so short that its multiples are exact. */
const LN2 = { high: 0.6931471803691238, low: 1.9082149292705877e-10 };

export function activate(k: KernelBuilder, x: Value, activation: Epilogue['activation'], slope: Value): Value {
  if (activation === 'none') return x;
  const result = applyTo(k, x, activation, slope);
  return isFloat(x.type) ? isNotANumber(x).select(x, result) : result;
}

function applyTo(k: KernelBuilder, x: Value, activation: Exclude<Epilogue['activation'], 'none'>, slope: Value): Value {
  switch (activation) {
    case 'relu':
      return x.lt(0).select(0, x);
    case 'relu6':
      return x.lt(0).select(0, x.gt(6).select(6, x));
    case 'leaky_relu':
      return x.lt(0).select(x.mul(slope), x);
    case 'sigmoid':
      return sigmoid(k, x);
    case 'silu':
      return x.mul(sigmoid(k, x));
    case 'tanh':
      return tanh(k, x);
    case 'gelu':
      return x.mul(normalDistribution(k, x));
    case 'gelu_tanh': {
      // (1 + tanh u) / 2 = sigmoid 2u
      const bounded = k.let('bounded', x.lt(-40).select(-40, atMost(x, 40)));
      const cubic = bounded.mul(bounded).fma(0.044715, 1).mul(bounded);
      return x.mul(sigmoid(k, k.let('twiceU', cubic.mul(Math.sqrt(8 / Math.PI)))));
    }
  }
}

function atMost(x: Value, limit: number): Value {
  return x.gt(limit).select(limit, x);
}

/** Coefficients from the constant term up. */
function polynomial(x: Value, coefficients: readonly number[]): Value {
  const [highest, ...lower] = coefficients.toReversed();
  return lower.reduce((sum, coefficient) => sum.fma(x, coefficient), constant(x.type, highest));
}

/** exp(x) − 1 for |x| ≤ ½, by its Taylor series. */
function expm1NearZero(x: Value): Value {
  let factorial = 1;
  const coefficients = range(x.type === 'f32' ? 8 : 15).map((power) => 1 / (factorial *= power + 1));
  return polynomial(x, coefficients).mul(x);
}

/** exp(−x) for x ≥ 0. */
function decay(k: KernelBuilder, x: Value): Value {
  if (x.type === 'f32') return k.let('decay', atMost(x, 200).mul(-Math.LOG2E).exp2());
  // exp(−x) = 2⁻ⁿ · exp(n ln 2 − x). The power of two comes in two factors, since it may be subnormal.
  const bounded = k.let('bounded', atMost(x, 800));
  const halvings = k.let('halvings', bounded.fma(Math.LOG2E, 0.5).to('u32'));
  const whole = k.let('whole', halvings.to('f64'));
  const rest = k.let('rest', whole.fma(LN2.low, whole.fma(LN2.high, bounded.neg())));
  const halved = (count: Value): Value => constant('u32', 1023).sub(count).to('u64').shl(52).reinterpret('f64');
  const half = halvings.shr(1);
  return k.let(
    'decay',
    expm1NearZero(rest)
      .add(1)
      .mul(halved(half))
      .mul(halved(halvings.sub(half))),
  );
}

function sigmoid(k: KernelBuilder, x: Value): Value {
  const small = decay(k, k.let('magnitude', x.abs()));
  return x.lt(0).select(small, 1).div(small.add(1));
}

function tanh(k: KernelBuilder, x: Value): Value {
  const twice = k.let('twice', atMost(x.abs(), 40).mul(2));
  const expm1 = k.let(
    'expm1',
    twice.lt(0.5).select(expm1NearZero(k.let('negated', twice.neg())), decay(k, twice).sub(1)),
  );
  const magnitude = k.let('magnitude', expm1.neg().div(expm1.add(2)));
  return x.lt(0).select(magnitude.neg(), magnitude);
}

/** Φ(x) = erfc(−x / √2) / 2 */
function normalDistribution(k: KernelBuilder, x: Value): Value {
  const z = k.let('z', atMost(x.abs(), 40).mul(Math.SQRT1_2));
  const tail = k.let('tail', (x.type === 'f32' ? singleErfc(k, z) : doubleErfc(k, z)).mul(0.5));
  return x.lt(0).select(tail, tail.neg().add(1));
}

function singleErfc(k: KernelBuilder, z: Value): Value {
  const t = k.let('t', constant('f32', 1).div(z.fma(ERFC.scale, 1)));
  return polynomial(t, ERFC.polynomial)
    .mul(t)
    .mul(decay(k, k.let('square', z.mul(z))));
}

/** Below 2, from the series for erf that has no negative term. From there on, by Laplace's continued fraction. */
function doubleErfc(k: KernelBuilder, z: Value): Value {
  const TERMS = 64;
  const [near, far] = [k.let('near', atMost(z, 2)), k.let('far', z.lt(2).select(2, z))];
  const series = k.variable('series', constant('f64', 1));
  const fraction = k.variable('fraction', far);
  k.loop('term', { end: TERMS }, (term) => {
    const n = k.let('n', constant('u32', TERMS).sub(term).to('f64'));
    k.assign(series, near.mul(near).div(n.add(0.5)).fma(series, 1));
    k.assign(fraction, far.add(n.mul(0.5).div(fraction)));
  });
  const scale = k.let('scale', decay(k, k.let('square', z.mul(z))).mul(1 / Math.sqrt(Math.PI)));
  return z.lt(2).select(scale.mul(near).mul(series).fma(-2, 1), scale.div(fraction));
}
