// The ways in which a kernel can multiply and add.
import { byteWidth, type DType } from '@warpweft/dtype';
import { isIntegral, partsOf } from '@warpweft/dtype/internal';

import type { Builder } from '../emit/builder.js';
import { f32x4, f64x2, i32x4, i64x2, vectorOf, type FloatLanes, type Lanes, type Value } from '../emit/instructions.js';
import { fmaOfDoubles, fmaOfSingles } from './fma.js';

/**
 * `simd128` multiplies and then adds, `relaxed_simd` leaves it to the runtime, and `emulated_fma` always rounds once.
 * `relaxed_dot` is relaxed SIMD on a processor that has a dot product of four bytes.
 */
export type WasmIsa = 'simd128' | 'relaxed_simd' | 'relaxed_dot' | 'emulated_fma';

export interface Arithmetic {
  readonly isa: string;
  readonly lhs: DType;
  readonly sum: DType;
}

export function floatLanesOf(dtype: DType): FloatLanes {
  return byteWidth(dtype) / partsOf(dtype) === 4 ? f32x4 : f64x2;
}

/** A complex number takes two. */
export function lanesOf(dtype: DType): Lanes {
  return isIntegral(dtype) ? (byteWidth(dtype) === 4 ? i32x4 : i64x2) : floatLanesOf(dtype);
}

export function complexConstant(dtype: DType, re: number, im: number): Value {
  return vectorOf(dtype === 'complex64' ? Float32Array.of(re, im, re, im) : Float64Array.of(re, im));
}

/** `a · b + c`, lane by lane. A lane of int16 holds two, and bytes widen to that, so that no step can saturate. */
export function madd(k: Builder, { isa, lhs, sum }: Arithmetic, a: Value, b: Value, c: Value): Value {
  const lanes = lanesOf(sum);
  if (lhs === 'int16') return i32x4.add(c, i32x4.dotPairs(a, b));
  if (isIntegral(sum) || isa === 'simd128') return lanes.add(c, lanes.mul(a, b));
  if (isa !== 'emulated_fma') return floatLanesOf(sum).relaxedMadd(a, b, c);
  return (lanes === f32x4 ? fmaOfSingles : fmaOfDoubles)(k, k.let(a), k.let(b), k.let(c));
}
