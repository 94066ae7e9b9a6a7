// Rounding, cast, and arithmetic on two arrays.
import { accumulatorDType, byteWidth, encode, type DType } from '@warpweft/dtype';
import { isIntegral, kindOf, minifloats, narrow, partsOf, valuesOf } from '@warpweft/dtype/internal';

import { broadcast, broadcastShape, fromBytes, holdsBigints, zeros } from './host-array.js';
import type { HostArray, HostValues, Shape } from './host-array.js';

/** Rounds a float64 once to a float dtype, or to one part of a complex dtype. */
export function rounderOf(dtype: DType): (value: number) => number {
  const format = minifloats[dtype];
  if (!format) return byteWidth(dtype) / partsOf(dtype) === 4 ? Math.fround : (value) => value;
  const table = valuesOf(format);
  return (value) => table[narrow(value, format)];
}

/** Keeps the low bits of an integer, as the integer dtype does. To `bool`, it is whether there are any. */
export function wrapperOf(dtype: DType): (value: bigint) => bigint {
  const bits = 8 * byteWidth(dtype);
  if (dtype === 'bool') return (value) => (value === 0n ? 0n : 1n);
  return kindOf(dtype) === 'signed' ? (value) => BigInt.asIntN(bits, value) : (value) => BigInt.asUintN(bits, value);
}

export function rangeOf(dtype: DType): [min: bigint, max: bigint] {
  const count = dtype === 'bool' ? 2n : 1n << BigInt(8 * byteWidth(dtype));
  return kindOf(dtype) === 'signed' ? [-count / 2n, count / 2n - 1n] : [0n, count - 1n];
}

/** An array of a float or complex dtype, each number rounded once. */
export function floatArray(dtype: DType, shape: Shape, numberAt: (index: number) => number): HostArray {
  const array = zeros(dtype, shape);
  const round = rounderOf(dtype);
  for (let index = 0; index < array.values.length; index++) array.values[index] = round(numberAt(index));
  return array;
}

/** An array of an integer dtype, each value wrapped. */
export function integerArray(dtype: DType, shape: Shape, integerAt: (index: number) => bigint): HostArray {
  const array = zeros(dtype, shape);
  const wrap = wrapperOf(dtype);
  const isBig = holdsBigints(dtype);
  for (let index = 0; index < array.values.length; index++) {
    const value = wrap(integerAt(index));
    array.values[index] = isBig ? value : Number(value);
  }
  return array;
}

function saturate(value: number, [min, max]: readonly [bigint, bigint]): bigint {
  if (Number.isNaN(value)) return 0n;
  return value <= min ? min : value >= max ? max : BigInt(Math.trunc(value));
}

/** Never from complex to real. */
export function cast({ dtype: source, shape, values }: HostArray, dtype: DType): HostArray {
  if (isIntegral(dtype)) {
    if (isIntegral(source)) return integerArray(dtype, shape, (index) => BigInt(values[index]));
    if (dtype === 'bool') return integerArray(dtype, shape, (index) => BigInt(values[index] !== 0));
    const range = rangeOf(dtype);
    return integerArray(dtype, shape, (index) => saturate(values[index] as number, range));
  }
  const part = dtype === 'complex64' ? 'float32' : dtype === 'complex128' ? 'float64' : dtype;
  // A 64-bit integer may not pass through float64, which would round it twice.
  const numbers = (holdsBigints(source) ? fromBytes(encode(values, part), part, shape).values : values) as Float64Array;
  if (partsOf(source) === partsOf(dtype)) return floatArray(dtype, shape, (index) => numbers[index]);
  return floatArray(dtype, shape, (index) => (index % 2 ? 0 : numbers[index / 2]));
}

export type Operator = (a: number, b: number) => number;

/** They take two bigints as well. */
export const OPERATORS = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  div: (a, b) => a / b,
  max: (a, b) => (a > b || Number.isNaN(a) ? a : b),
  min: (a, b) => (a < b || Number.isNaN(a) ? a : b),
} satisfies Record<string, Operator>;

/** A real number, as an array of no axes. */
export function scalarOf(dtype: DType, value: number): HostArray {
  return isIntegral(dtype)
    ? integerArray(dtype, [], () => BigInt(value))
    : floatArray(dtype, [], (part) => (part ? 0 : value));
}

/** Broadcast, in the accumulator dtype, and then rounded to a's. For integers the operator gets bigints. */
export function combine(a: HostArray, b: HostArray, operator: Operator): HostArray {
  const { dtype } = a;
  const shape = broadcastShape(a.shape, b.shape);
  const [left, right]: HostValues[] = [broadcast(a, shape).values, broadcast(b, shape).values];
  const onIntegers = operator as unknown as (a: bigint, b: bigint) => bigint;
  if (isIntegral(dtype)) return integerArray(dtype, shape, (at) => onIntegers(BigInt(left[at]), BigInt(right[at])));
  const round = rounderOf(accumulatorDType(dtype));
  return floatArray(dtype, shape, (at) => round(operator(left[at] as number, right[at] as number)));
}
