// Each dtype on a GPU: how it is stored, and the conversions, which follow the dtype package bit for bit.
// Narrow floats are converted with integer arithmetic, since a GPU may flush subnormals.
import { byteWidth, type DType } from '@warpweft/dtype';
import { isIntegral, kindOf, minifloats, type Minifloat } from '@warpweft/dtype/internal';
import { constant, isFloat, isSigned, isWide, loadedType } from '@warpweft/kernel-ir';
import type { ElementType, KernelBuilder, NumberType, Value } from '@warpweft/kernel-ir';

/** A complex dtype is given as one of its parts. */
const ELEMENTS: Readonly<Record<DType, ElementType>> = {
  float64: 'f64',
  float32: 'f32',
  float16: 'u16',
  bfloat16: 'u16',
  float8_e4m3fn: 'u8',
  float8_e5m2: 'u8',
  complex64: 'f32',
  complex128: 'f64',
  int8: 'i8',
  int16: 'i16',
  int32: 'i32',
  int64: 'i64',
  uint8: 'u8',
  uint16: 'u16',
  uint32: 'u32',
  uint64: 'u64',
  bool: 'u8',
};

const F32_INFINITY = 0x7f800000;
const F32_MAGNITUDE = 0x7fffffff;

export function elementOf(dtype: DType): ElementType {
  return ELEMENTS[dtype];
}

/** The type of a decoded element. It holds every value of the dtype exactly. */
export function valueTypeOf(dtype: DType): NumberType {
  return minifloats[dtype] ? 'f32' : loadedType(ELEMENTS[dtype]);
}

/** The value of an element that was loaded as `raw`. */
export function decodeElement(k: KernelBuilder, raw: Value, dtype: DType): Value {
  switch (dtype) {
    case 'float16':
      return k.let('value', raw.fromHalf());
    case 'bfloat16':
      return k.let('value', raw.shl(16).reinterpret('f32'));
    case 'float8_e5m2':
      return k.let('value', raw.shl(8).fromHalf());
    case 'float8_e4m3fn': {
      // In a binary16's place, the same fields stand for a number 2⁸ times smaller.
      const magnitude = k.let('magnitude', raw.and(0x7f));
      const half = magnitude.eq(0x7f).select(0x7e00, magnitude.shl(7).or(raw.and(0x80).shl(8)));
      return k.let('value', half.fromHalf().mul(256));
    }
    default:
      return raw;
  }
}

/** What to store for `value`, of any number type, by the rules of `cast`. */
export function encodeElement(k: KernelBuilder, given: Value, dtype: DType): Value {
  const value = k.let('value', given);
  const format = minifloats[dtype];
  if (format) {
    const single = roundToOdd(k, value);
    return dtype === 'float16' ? single.toHalf() : narrow(k, k.let('bits', single.reinterpret('u32')), format);
  }
  if (dtype === 'bool') {
    const magnitude = value.type === 'f32' ? value.reinterpret('u32').and(F32_MAGNITUDE) : value;
    return magnitude.ne(0).select(constant('u32', 1), 0);
  }
  const converted = value.to(valueTypeOf(dtype));
  if (!isFloat(value.type) || !isIntegral(dtype) || byteWidth(dtype) >= 4) return converted;
  const count = 2 ** (8 * byteWidth(dtype));
  return kindOf(dtype) === 'signed' ? converted.max(-count / 2).min(count / 2 - 1) : converted.min(count - 1);
}

/** To `f32`, taking the odd neighbour when inexact, so that rounding again to fewer bits is as good as rounding once. */
function roundToOdd(k: KernelBuilder, value: Value): Value {
  if (value.type === 'f32') return value;
  const type = value.type as NumberType;
  const nearest = k.let('nearest', value.to('f32'));
  const back = k.let('back', nearest.to(type));
  const isNegative = isFloat(type) || isSigned(type) ? value.lt(0) : constant('bool', 0);
  const [isAbove, isBelow] = [back.gt(value), back.lt(value)];
  const overshoots = isAbove.and(isNegative.not()).or(isBelow.and(isNegative));
  const bits = nearest.reinterpret('u32');
  const truncated = overshoots.select(bits.sub(1), bits);
  return k.let('odd', isAbove.or(isBelow).select(truncated.or(1), bits).reinterpret('f32'));
}

/** The code of `format` that is nearest to the `f32` with these bits, ties to even. */
function narrow(k: KernelBuilder, bits: Value, format: Minifloat): Value {
  const magnitude = k.let('magnitude', bits.and(F32_MAGNITUDE));
  const rebias = 127 - format.bias;
  let significand = magnitude.sub(rebias * 2 ** 23);
  let dropped = constant('u32', 23 - format.mantissaBits);
  if (rebias > 0) {
    // Below the format's least normal number, the leading one becomes explicit and more bits are dropped.
    const exponent = k.let('exponent', magnitude.shr(23));
    const isSubnormal = exponent.le(rebias);
    significand = k.let('significand', isSubnormal.select(magnitude.and(0x7fffff).or(0x800000), significand));
    dropped = k.let(
      'dropped',
      isSubnormal.select(
        dropped
          .add(rebias + 1)
          .sub(exponent)
          .min(31),
        dropped,
      ),
    );
  }
  const justUnderHalf = constant('u32', 1).shl(dropped.sub(1)).sub(1);
  const rounded = significand.add(justUnderHalf).add(significand.shr(dropped).and(1)).shr(dropped);
  const sign = bits.shr(31).shl(format.bits - 1);
  return magnitude.gt(F32_INFINITY).select(format.nan, rounded.min(format.overflow).or(sign));
}

/** Whether `cast` between two dtypes has to convert between a 64-bit integer and a float. */
export function mixesWideIntegerAndFloat(from: DType, to: DType): boolean {
  const types = [valueTypeOf(from), valueTypeOf(to)];
  return types.some(isFloat) && types.some((type) => isWide(type) && !isFloat(type));
}
