// What the translated kernels call, where JavaScript has no operator.
import { minifloats, narrow, valuesOf, type Minifloat } from '@warpweft/dtype/internal';

import type { IntegerType, NumberType } from '../nodes.js';
import { isSigned, isWide } from '../types.js';

const HALF = minifloats.float16 as Minifloat;
const scratch = /* @__PURE__ */ new ArrayBuffer(8);
const views = /* @__PURE__ */ (() => ({
  i32: new Int32Array(scratch),
  u32: new Uint32Array(scratch),
  f32: new Float32Array(scratch),
  i64: new BigInt64Array(scratch),
  u64: new BigUint64Array(scratch),
  f64: new Float64Array(scratch),
}))();

export const arithmetic = {
  fromHalf: (bits: number): number => valuesOf(HALF)[bits & 0xffff],
  toHalf: (value: number): number => narrow(value, HALF),
  min: <Integer>(a: Integer, b: Integer): Integer => (a < b ? a : b),
  max: <Integer>(a: Integer, b: Integer): Integer => (a > b ? a : b),

  reinterpret(value: number | bigint, from: NumberType, to: NumberType): number | bigint {
    views[from][0] = value;
    return views[to][0];
  },

  saturate(value: number, type: IntegerType): number | bigint {
    const count = isWide(type) ? 2n ** 64n : 2n ** 32n;
    const [lowest, highest] = isSigned(type) ? [-count / 2n, count / 2n - 1n] : [0n, count - 1n];
    const whole = value <= lowest ? lowest : value >= highest ? highest : BigInt(Math.trunc(value) || 0);
    return isWide(type) ? whole : Number(whole);
  },

  /** Rounds once: bits that float64 would drop are first folded into one that it keeps. */
  wideToSingle(value: bigint): number {
    const magnitude = value < 0n ? -value : value;
    const folded = magnitude < 2n ** 53n || magnitude % 4096n === 0n ? magnitude : (magnitude & ~4095n) | 2048n;
    return Math.fround(Number(value < 0n ? -folded : folded));
  },
};
