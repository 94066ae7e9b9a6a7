// The contract's casts, on elements packed at the start of a vector: floats round once, integers wrap, and floats
// truncate and saturate into integers.
import { byteWidth, type DType } from '@warpweft/dtype';
import { isIntegral, kindOf, minifloats, partsOf, type Minifloat } from '@warpweft/dtype/internal';

import { castsInLanes, keepsBits } from '../../jobs/matrix.js';
import type { Builder } from '../emit/builder.js';
import { f32, f32x4, f64, f64x2, i16x8, i32x4, i64, i64x2, shuffle, v128, VECTOR_BYTES } from '../emit/instructions.js';
import { zip, type Instruction, type Lanes, type Value } from '../emit/instructions.js';

const SINGLE_EXPONENT = 0x7f800000;
const SINGLE_MAGNITUDE = 0x7fffffff;

/** How many elements `convert` takes at once. */
export function lanesToConvert(from: DType, to: DType): number {
  const isMixed = isIntegral(from) !== isIntegral(to);
  if (isMixed && castsInLanes(from, to)) return 4;
  const through = isMixed ? 8 : from !== to && !isIntegral(from) ? 4 : 1;
  const comparing = (from === 'bool' || to === 'bool') && !keepsBits(from, to) ? 4 : 1;
  return VECTOR_BYTES / Math.max(byteWidth(from), byteWidth(to), through, comparing);
}

function resize(k: Builder, vector: Value, fromBytes: number, toBytes: number, isSigned = false): Value {
  if (toBytes === fromBytes) return vector;
  if (toBytes < fromBytes) {
    const held = k.let(vector);
    return shuffle(held, held, toBytes, (i) => (i * fromBytes) / toBytes);
  }
  const { extend, extendUnsigned } = fromBytes === 1 ? i16x8 : fromBytes === 2 ? i32x4 : i64x2;
  return resize(k, (isSigned ? extend : extendUnsigned)(vector), 2 * fromBytes, toBytes, isSigned);
}

function widenMinifloat(k: Builder, packed: Value, format: Minifloat): Value {
  const { bits, mantissaBits, bias, overflow, hasInfinity } = format;
  const code = k.let(resize(k, packed, bits / 8, 4));
  if (bias === 127) return i32x4.shiftLeft(code, 32 - bits);
  const magnitude = k.let(v128.and(code, 2 ** (bits - 1) - 1));
  const asNormal = k.let(i32x4.add(i32x4.shiftLeft(magnitude, 23 - mantissaBits), (127 - bias) << 23));
  // Taking the implicit bit away again gives less only for a subnormal. No step computes with a subnormal float32.
  const finite = f32x4.min(asNormal, f32x4.sub(f32x4.add(asNormal, asNormal), 2 ** (1 - bias)));
  const special = v128.and(i32x4.gt(magnitude, hasInfinity ? overflow - 1 : overflow), SINGLE_EXPONENT);
  return v128.or(v128.or(finite, special), i32x4.shiftLeft(v128.xor(code, magnitude), 32 - bits));
}

/** To nearest, ties to even. */
function narrowToMinifloat(k: Builder, value: Value, { bits, mantissaBits, bias, overflow, nan }: Minifloat): Value {
  const dropped = 23 - mantissaBits;
  const rebias = (127 - bias) << 23;
  const wide = k.let(v128.and(value, SINGLE_MAGNITUDE));
  const tieBreak = v128.and(i32x4.shiftRight(wide, dropped), 1);
  let magnitude = i32x4.shiftRight(i32x4.add(i32x4.add(wide, tieBreak), 2 ** (dropped - 1) - 1 - rebias), dropped);
  if (bias !== 127) {
    const anchor = i32x4.constant(rebias + ((dropped + 1) << 23)); // Its last place is that of the subnormals.
    magnitude = v128.select(i32x4.sub(f32x4.add(wide, anchor), anchor), magnitude, i32x4.lt(wide, rebias + (1 << 23)));
  }
  magnitude = v128.select(nan, i32x4.minUnsigned(magnitude, overflow), i32x4.gt(wide, SINGLE_EXPONENT));
  return resize(k, v128.or(magnitude, i32x4.shiftRight(v128.xor(value, wide), 32 - bits)), 4, bits / 8);
}

/** Truncates, and leaves a 1 in the last place if that lost anything. A second rounding then does no harm. */
function singleToOdd(k: Builder, double: Value): Value {
  const nearest = k.let(f32x4.demote(double));
  const [kept, wanted] = [k.let(f64x2.abs(f64x2.promote(nearest))), k.let(f64x2.abs(double))];
  const isTooLarge = k.let(resize(k, f64x2.gt(kept, wanted), 8, 4));
  const isInexact = v128.or(isTooLarge, resize(k, f64x2.lt(kept, wanted), 8, 4));
  return v128.or(i32x4.add(nearest, isTooLarge), v128.and(isInexact, 1));
}

function byLane(vector: Value, from: Lanes, to: Lanes, scalar: Instruction): Value {
  return to.replace(to.splat(scalar(from.extract(vector, 0))), 1, scalar(from.extract(vector, 1)));
}

function integerToFloat(k: Builder, vector: Value, from: DType, to: DType): Value {
  if (castsInLanes(from, to)) return f32x4.fromI32(convert(k, vector, from, 'int32'));
  const isUnsigned = from === 'uint64';
  const long = k.let(convert(k, vector, from, 'int64'));
  const toDouble = (value: Value): Value => byLane(value, i64x2, f64x2, isUnsigned ? f64.fromU64 : f64.fromI64);
  if (to === 'float32') return byLane(long, i64x2, f32x4, isUnsigned ? f32.fromU64 : f32.fromI64);
  const nearest = k.let(toDouble(long));
  if (to === 'float64') return nearest;
  const low = i64x2.constant(0x7ff); // All that a float64 can lack of 64 bits.
  const odd = k.let(v128.andNot(v128.or(long, i64x2.add(v128.and(long, low), low)), low));
  return convert(k, v128.select(nearest, toDouble(odd), f64x2.lt(f64x2.abs(nearest), 2 ** 53)), 'float64', to);
}

function floatToInteger(k: Builder, vector: Value, from: DType, to: DType): Value {
  const bits = 8 * byteWidth(to);
  const [least, end] = kindOf(to) === 'unsigned' ? [0, 2 ** bits] : [-(2 ** (bits - 1)), 2 ** (bits - 1)];
  if (castsInLanes(from, to))
    return resize(k, i32x4.fromF32(f32x4.min(f32x4.max(vector, least), end - 1)), 4, bits / 8);
  const double = convert(k, vector, from, 'float64');
  const clamped = k.let(f64x2.min(f64x2.max(double, least), end - 1));
  return resize(k, byLane(clamped, f64x2, i64x2, to === 'uint64' ? i64.unsignedFromF64 : i64.fromF64), 8, bits / 8);
}

/** 0 or 1, in `toBytes`. */
function isNonzero(k: Builder, vector: Value, from: DType, toBytes: number): Value {
  const lanes = !isIntegral(from) ? f64x2 : byteWidth(from) === 8 ? i64x2 : i32x4;
  const wide =
    lanes === f64x2 ? convert(k, vector, from, 'float64') : resize(k, vector, byteWidth(from), lanes.laneBytes);
  const one = (lanes === i32x4 ? i32x4 : i64x2).constant(1);
  return resize(k, v128.and(lanes.ne(wide, 0), one), lanes.laneBytes, toBytes);
}

function partOf(complex: DType): DType {
  return complex === 'complex64' ? 'float32' : 'float64';
}

export function convert(k: Builder, vector: Value, from: DType, to: DType): Value {
  if (keepsBits(from, to)) return vector;
  const [fromFormat, toFormat] = [minifloats[from], minifloats[to]];
  if (fromFormat) return convert(k, widenMinifloat(k, vector, fromFormat), 'float32', to);
  if (partsOf(from) === 2) return convert(k, vector, partOf(from), partOf(to));
  if (partsOf(to) === 2) return zip(convert(k, vector, from, partOf(to)), v128.zero, byteWidth(to) / 2, 0);
  if (to === 'bool' || (from === 'bool' && isIntegral(to))) return isNonzero(k, vector, from, byteWidth(to));
  if (isIntegral(from) && isIntegral(to)) {
    return resize(k, vector, byteWidth(from), byteWidth(to), kindOf(from) !== 'unsigned');
  }
  if (isIntegral(from)) return integerToFloat(k, vector, from, to);
  if (isIntegral(to)) return floatToInteger(k, vector, from, to);
  if (!toFormat) return to === 'float64' ? f64x2.promote(vector) : f32x4.demote(vector);
  return narrowToMinifloat(k, k.let(from === 'float64' ? singleToOdd(k, k.let(vector)) : vector), toFormat);
}
