// The exponential and the logarithm of row programs. In float32 they take the steps of native/kernels/exp_log.h, which
// explains them, and so give the same bits.
import type { Builder } from '../emit/builder.js';
import { f32x4, i32x4, v128, type FloatLanes, type Value } from '../emit/instructions.js';
import { LN2_HIGH, LN2_LOW, LOG2_E, onHost, polynomial, ROUNDER } from './activations.js';

const EXPONENTIAL = [0.49999994, 0.166665196, 0.0416683927, 0.00836878084, 0.00138144672];
const ATANH = [2 / 3, 2 / 5, 2 / 7, 2 / 9];
const [ROOT_OF_HALF, ONE, MANTISSA] = [0x3f3504f3, 0x3f800000, 0x007fffff];

export function exp(k: Builder, lanes: FloatLanes, argument: Value): Value {
  if (lanes !== f32x4) return onHost(Math.exp)(k, argument);
  const { add, sub, mul, min, max } = f32x4;
  const x = k.let(min(max(argument, -170), 90));
  // Its low bits are n and two biases, which the two halves of the scale share.
  const rounded = k.let(add(mul(x, LOG2_E), ROUNDER + 254));
  const n = k.let(sub(rounded, ROUNDER + 254));
  const r = k.let(sub(sub(x, mul(n, LN2_HIGH)), mul(n, LN2_LOW)));
  const half = k.let(i32x4.shiftLeft(i32x4.shiftRight(rounded, 1), 23));
  const value = add(add(mul(mul(r, r), polynomial(r, EXPONENTIAL)), r), 1);
  return mul(mul(value, half), i32x4.sub(i32x4.shiftLeft(rounded, 23), half));
}

export function log(k: Builder, lanes: FloatLanes, x: Value): Value {
  if (lanes !== f32x4) return onHost(Math.log)(k, x);
  const { add, sub, mul, div, eq, lt, gt, constant } = f32x4;
  const isSubnormal = k.let(lt(x, 2 ** -126));
  const bits = k.let(i32x4.add(v128.select(mul(x, 2 ** 23), x, isSubnormal), ONE - ROOT_OF_HALF));
  const n = k.let(
    sub(f32x4.fromI32(i32x4.shiftRight(bits, 23)), v128.select(constant(150), constant(127), isSubnormal)),
  );
  const f = k.let(sub(i32x4.add(v128.and(bits, MANTISSA), ROOT_OF_HALF), 1));
  const s = k.let(div(f, add(2, f)));
  const z = k.let(mul(s, s));
  const value = add(mul(n, LN2_HIGH), sub(f, sub(mul(s, sub(f, mul(z, polynomial(z, ATANH)))), mul(n, LN2_LOW))));
  const ofRest = v128.select(constant(-Infinity), constant(NaN), eq(x, 0));
  return v128.select(v128.select(value, x, lt(x, Infinity)), ofRest, gt(x, 0));
}
