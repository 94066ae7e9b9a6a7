// The floating-point formats of PTX, and rounding to each of them in every mode.
import { minifloats, narrow, valuesOf } from '@warpweft/dtype/internal';
import type { DType } from '@warpweft/dtype';

import { exponentOf, float64FromBits, bitsOfFloat64, highWord, powerOfTwo } from './bits.js';

/** To nearest even, to nearest with ties away from zero, toward zero, toward minus and toward plus infinity. */
export type Rounding = 'rn' | 'rna' | 'rz' | 'rm' | 'rp';

export interface FloatFormat {
  readonly mantissaBits: number;
  /** The exponent of the smallest normal number. */
  readonly minExponent: number;
  readonly max: number;
}

export const floatFormats = {
  f64: { mantissaBits: 52, minExponent: -1022, max: Number.MAX_VALUE },
  f32: { mantissaBits: 23, minExponent: -126, max: 3.4028234663852886e38 },
  tf32: { mantissaBits: 10, minExponent: -126, max: 3.4011621342146535e38 },
  bf16: { mantissaBits: 7, minExponent: -126, max: 3.3895313892515355e38 },
  f16: { mantissaBits: 10, minExponent: -14, max: 65504 },
  e5m2: { mantissaBits: 2, minExponent: -14, max: 57344 },
  e4m3: { mantissaBits: 3, minExponent: -6, max: 448 },
} as const satisfies Record<string, FloatFormat>;

export type FloatType = keyof typeof floatFormats;
export type NarrowType = 'f16' | 'bf16' | 'e5m2' | 'e4m3';

/** Rounds to a whole number, keeping the sign of zero. */
export function roundToInteger(value: number, mode: Rounding): number {
  if (mode === 'rz') return Math.trunc(value);
  if (mode === 'rm') return Math.floor(value);
  if (mode === 'rp') return Math.ceil(value);
  const tieUp = Math.round(value);
  if (tieUp - value !== 0.5) return tieUp;
  return (mode === 'rna' ? value < 0 : tieUp % 2 !== 0) ? tieUp - 1 : tieUp;
}

/** What a result too large for its format becomes. */
export function overflow(isNegative: boolean, format: FloatFormat, mode: Rounding): number {
  const isClamped = mode === 'rz' || mode === (isNegative ? 'rp' : 'rm');
  const magnitude = isClamped ? format.max : Infinity;
  return isNegative ? -magnitude : magnitude;
}

/** The value of the format that `value` rounds to. */
export function roundTo(value: number, format: FloatFormat, mode: Rounding): number {
  if (!Number.isFinite(value)) return value;
  const lastPlace = powerOfTwo(Math.max(exponentOf(value), format.minExponent) - format.mantissaBits);
  const rounded = roundToInteger(value / lastPlace, mode) * lastPlace;
  return Math.abs(rounded) > format.max ? overflow(value < 0, format, mode) : rounded;
}

/**
 * Given the float64 nearest to an exact result, and what that left out, the neighbour of the result whose last bit is
 * set. Rounding this again, to any format at least two bits shorter, is the same as rounding the exact result once
 * (Boldo and Melquiond, "Emulation of FMA and correctly rounded sums", 2008).
 */
export function roundToOdd(nearest: number, error: number): number {
  if (error === 0 || !Number.isFinite(nearest)) return nearest;
  const low = bitsOfFloat64(nearest);
  if (low & 1) return nearest;
  if (error > 0 === nearest > 0) return float64FromBits(low + 1, highWord[0]);
  return float64FromBits(low - 1, highWord[0] - (low === 0 ? 1 : 0));
}

/** Replaces a subnormal number by the zero of its sign. */
export function flushSubnormal(value: number, format: FloatFormat): number {
  return Math.abs(value) < powerOfTwo(format.minExponent) ? value * 0 : value;
}

/** How a format narrower than a register is stored. */
export interface Codec {
  readonly bits: number;
  /** The value of each code. */
  readonly values: Float32Array;
  /** The code of the nearest value. */
  readonly encode: (value: number) => number;
}

const dtypes: Record<NarrowType, DType> = {
  f16: 'float16',
  bf16: 'bfloat16',
  e5m2: 'float8_e5m2',
  e4m3: 'float8_e4m3fn',
};

export function codecOf(type: NarrowType): Codec {
  const format = minifloats[dtypes[type]];
  if (!format) throw new TypeError(`${type} is not a narrow float`);
  const canonicalNan = (1 << (format.bits - 1)) - 1;
  return {
    bits: format.bits,
    values: valuesOf(format),
    encode: (value) => (value !== value ? canonicalNan : narrow(value, format)),
  };
}
