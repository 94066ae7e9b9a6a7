// The activations, from plain arithmetic, so that every target computes them alike and in either float type.
// No step overflows for a finite argument: a shading language may give anything in place of an infinity.
import type { Epilogue } from '@warpweft/gemm';
import { constant, exp, expm1NearZero, isFloat, polynomial, type KernelBuilder, type Value } from '@warpweft/kernel-ir';

/** Abramowitz and Stegun, formula 7.1.26: erfc(z) ≈ t · P(t) · exp(−z²) within 1.5e-7, where t = 1 / (1 + scale · z). */
const ERFC = { scale: 0.3275911, polynomial: [0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429] };

export function activate(k: KernelBuilder, x: Value, activation: Epilogue['activation'], slope: Value): Value {
  if (activation === 'none') return x;
  const result = applyTo(k, x, activation, slope);
  return isFloat(x.type) ? x.isNaN().select(x, result) : result;
}

function applyTo(k: KernelBuilder, x: Value, activation: Exclude<Epilogue['activation'], 'none'>, slope: Value): Value {
  switch (activation) {
    case 'relu':
      return x.lt(0).select(0, x);
    case 'relu6':
      return x.lt(0).select(0, x.gt(6).select(6, x));
    case 'hardsigmoid':
      return applyTo(k, k.let('shifted', x.add(3)), 'relu6', slope).mul(1 / 6);
    case 'hardswish':
      return x.mul(applyTo(k, x, 'hardsigmoid', slope));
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

/** For a divisor from 1 to 2¹²⁶. On NVIDIA's GPUs, a division by IEEE rules is a call. */
function quotient(dividend: Value, divisor: Value): Value {
  return divisor.type === 'f32' ? dividend.mul(divisor.reciprocal()) : dividend.div(divisor);
}

/** exp(−x) for x ≥ 0. */
function decay(k: KernelBuilder, x: Value): Value {
  return x.type === 'f32' ? k.let('decay', atMost(x, 200).mul(-Math.LOG2E).exp2()) : exp(k, x.neg());
}

function sigmoid(k: KernelBuilder, x: Value): Value {
  const small = decay(k, k.let('magnitude', x.abs()));
  return quotient(x.lt(0).select(small, 1), small.add(1));
}

function tanh(k: KernelBuilder, x: Value): Value {
  const twice = k.let('twice', atMost(x.abs(), 40).mul(2));
  const expm1 = k.let(
    'expm1',
    twice.lt(0.5).select(expm1NearZero(k.let('negated', twice.neg())), decay(k, twice).sub(1)),
  );
  const magnitude = k.let('magnitude', quotient(expm1.neg(), expm1.add(2)));
  return x.lt(0).select(magnitude.neg(), magnitude);
}

/** Φ(x) = erfc(−x / √2) / 2 */
function normalDistribution(k: KernelBuilder, x: Value): Value {
  const z = k.let('z', atMost(x.abs(), 40).mul(Math.SQRT1_2));
  const tail = k.let('tail', (x.type === 'f32' ? singleErfc(k, z) : doubleErfc(k, z)).mul(0.5));
  return x.lt(0).select(tail, tail.neg().add(1));
}

function singleErfc(k: KernelBuilder, z: Value): Value {
  const t = k.let('t', z.fma(ERFC.scale, 1).reciprocal());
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
