// The activations. In float32 they take the steps of native/kernels/activations.h, which explains them, and so give the
// same bits. In float64, JavaScript supplies the transcendental functions.
import type { Epilogue } from '@warpweft/gemm';

import type { HostFunction } from '../emit/binary.js';
import { range, type Builder } from '../emit/builder.js';
import { f32x4, f64x2, i32x4, v128, type FloatLanes, type Value } from '../emit/instructions.js';

export const [ROUNDER, LOG2_E, LN2_HIGH, LN2_LOW] = [1.5 * 2 ** 23, 1.44269504, 0.693359375, -2.1219444e-4];
const TAYLOR = [1 / 2, 1 / 6, 1 / 24, 1 / 120, 1 / 720, 1 / 5040];
const NORMAL_TAIL = [
  0.11218971, 0.112436153, 0.101652011, 0.0912605226, 0.0541958772, 0.020973498, 0.0665263459, -0.0820092037,
  0.0227751266,
];

type Curve = (k: Builder, x: Value) => Value;
type Curves = Record<'expOfNegative' | 'tanh' | 'normalCdf', Curve>;

export function polynomial(x: Value, coefficients: readonly number[]): Value {
  return coefficients.map(f32x4.constant).reduceRight((value, next) => f32x4.add(f32x4.mul(value, x), next));
}

/** e^x = 2^exponent · (1 + fraction). The scale is 2^(exponent + added). */
function exponential(k: Builder, argument: Value, added: number): { scale: Value; fraction: Value } {
  const { add, sub, mul } = f32x4;
  const rounder = f32x4.constant(ROUNDER);
  const x = k.let(argument);
  const rounded = k.let(add(mul(x, LOG2_E), rounder));
  const n = k.let(sub(rounded, rounder));
  const r = k.let(sub(sub(x, mul(n, LN2_HIGH)), mul(n, LN2_LOW)));
  const scale = k.let(i32x4.shiftLeft(i32x4.add(i32x4.sub(rounded, rounder), added + 127), 23));
  return { scale, fraction: add(r, mul(mul(r, r), polynomial(r, TAYLOR))) };
}

function ifNegative(lanes: FloatLanes, x: Value, negative: Value, other: Value): Value {
  return v128.select(negative, other, lanes.lt(x, 0));
}

const SINGLE: Curves = {
  expOfNegative(k, x) {
    const { scale, fraction } = exponential(k, f32x4.max(x, -110), 64);
    return f32x4.mul(f32x4.mul(f32x4.add(1, fraction), scale), 2 ** -64);
  },
  tanh(k, x) {
    const { add, sub, mul, div, min, abs, neg } = f32x4;
    const { scale, fraction } = exponential(k, mul(2, min(abs(x), 10)), 0);
    const lessOne = k.let(add(mul(scale, fraction), sub(scale, 1)));
    const value = k.let(div(lessOne, add(lessOne, 2)));
    return ifNegative(f32x4, x, neg(value), value);
  },
  normalCdf(k, x) {
    const { add, sub, mul, div, abs } = f32x4;
    const t = k.let(div(1, add(1, mul(0.28125, abs(x)))));
    const tail = k.let(mul(mul(t, polynomial(t, NORMAL_TAIL)), SINGLE.expOfNegative(k, mul(mul(-0.5, x), x))));
    return ifNegative(f32x4, x, tail, sub(1, tail));
  },
};

/** By its power series near zero, and by Laplace's continued fraction for the tails. */
function normalCdf(x: number): number {
  const density = Math.exp(-0.5 * x * x) / Math.sqrt(2 * Math.PI);
  if (Math.abs(x) < 1.5) {
    let sum = 0;
    for (let n = 3, term = x; sum + term !== sum; term *= (x * x) / n, n += 2) sum += term;
    return 0.5 + density * sum;
  }
  let fraction = Math.abs(x);
  for (let n = Math.ceil(12 + 500 / (x * x)); n > 0; n--) fraction = Math.abs(x) + n / fraction;
  return x < 0 ? density / fraction : 1 - density / fraction;
}

export function onHost(host: HostFunction): Curve {
  return (k, argument) => {
    const x = k.let(argument);
    return range(2).reduce<Value>((to, lane) => f64x2.replace(to, lane, k.call(host, f64x2.extract(x, lane))), x);
  };
}

const DOUBLE: Curves = { expOfNegative: onHost(Math.exp), tanh: onHost(Math.tanh), normalCdf: onHost(normalCdf) };

export function activate(k: Builder, lanes: FloatLanes, name: Epilogue['activation'], x: Value, slope: Value): Value {
  const { add, mul, div, min, max, abs, neg } = lanes;
  const curves = lanes === f32x4 ? SINGLE : DOUBLE;
  const sigmoid = (u: Value): Value => {
    const e = k.let(curves.expOfNegative(k, neg(abs(u))));
    return div(ifNegative(lanes, u, e, lanes.constant(1)), add(1, e));
  };
  switch (name) {
    case 'none':
      return x;
    case 'relu':
      return max(x, 0);
    case 'relu6':
      return min(max(x, 0), 6);
    case 'hardsigmoid':
      return div(min(max(add(x, 3), 0), 6), 6);
    case 'hardswish':
      return mul(x, activate(k, lanes, 'hardsigmoid', x, slope));
    case 'leaky_relu':
      return ifNegative(lanes, x, mul(slope, x), x);
    case 'gelu':
      return mul(x, curves.normalCdf(k, x));
    case 'gelu_tanh':
      return mul(x, sigmoid(k.let(mul(1.5957691216057308, add(x, mul(mul(mul(0.044715, x), x), x))))));
    case 'silu':
      return mul(x, sigmoid(x));
    case 'sigmoid':
      return sigmoid(x);
    case 'tanh':
      return curves.tanh(k, x);
  }
}
