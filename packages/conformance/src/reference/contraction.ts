// Sums of products. Every matmul, convolution and gradient is a list of matrix products whose rows and terms are
// picked by tables of offsets, so the arithmetic is written once, here, and knows no geometry.
import { accumulatorDType, type DType } from '@warpweft/dtype';
import { isIntegral, partsOf } from '@warpweft/dtype/internal';

import { floatArray, integerArray } from './elementwise.js';
import { fma32, fma64 } from './fma.js';
import { gather, sizeOf, type HostArray, type Shape } from './host-array.js';

/** Term t of line i is the operand's element `lines[i] + terms[t]`. */
export interface Factor {
  readonly lines: Int32Array;
  readonly terms: Int32Array;
  /** Line i of the left factor and line j of the right one give the result's element `left.out[i] + right.out[j]`. */
  readonly out: Int32Array;
}

export interface Contraction {
  readonly left: HostArray;
  readonly right: HostArray;
  readonly shape: Shape;
  /** The axis of the result that a bias runs along. */
  readonly biasAxis: number;
  /** Between them they give each element of the result once. Terms are in the contract's sequential order. */
  products(): Iterable<readonly [left: Factor, right: Factor]>;
}

/** Each true value is within `errors` of `values`. */
export interface Estimate {
  readonly values: Float64Array;
  readonly errors: Float64Array;
}

/** A factor's lines, one after the other. */
function pack(array: HostArray, { lines, terms }: Factor): HostArray {
  const offsets = new Int32Array(lines.length * terms.length);
  for (let line = 0; line < lines.length; line++) {
    for (let term = 0; term < terms.length; term++) offsets[line * terms.length + term] = lines[line] + terms[term];
  }
  return gather(array, offsets, [lines.length, terms.length]);
}

/** `prepare` gets the packed factors of each product, and returns what computes one element from a line of each. */
function forEachSum(
  contraction: Contraction,
  prepare: (left: HostArray, right: HostArray, depth: number) => (i: number, j: number, out: number) => void,
): void {
  for (const [left, right] of contraction.products()) {
    const sum = prepare(pack(contraction.left, left), pack(contraction.right, right), left.terms.length);
    for (let i = 0; i < left.out.length; i++) {
      for (let j = 0; j < right.out.length; j++) sum(i, j, left.out[i] + right.out[j]);
    }
  }
}

/** The sums in the accumulator dtype, with the bits of `accumulation: 'sequential'` where the dtype is real. */
export function sequentialSums(contraction: Contraction): HostArray {
  const { shape } = contraction;
  const dtype = accumulatorDType(contraction.left.dtype);
  if (isIntegral(dtype)) return integerSums(contraction, dtype);
  const sums = partsOf(dtype) === 2 ? estimateSums(contraction).values : chainSums(contraction, dtype);
  return floatArray(dtype, shape, (index) => sums[index]);
}

function chainSums(contraction: Contraction, accumulator: DType): Float64Array {
  const sums = new Float64Array(sizeOf(contraction.shape));
  forEachSum(contraction, (left, right, depth) => {
    const [a, b] = [left.values as Float64Array, right.values as Float64Array];
    return (i, j, out) => {
      let sum = 0;
      if (accumulator === 'float32')
        for (let t = 0; t < depth; t++) sum = fma32(a[i * depth + t], b[j * depth + t], sum);
      else for (let t = 0; t < depth; t++) sum = fma64(a[i * depth + t], b[j * depth + t], sum);
      sums[out] = sum;
    };
  });
  return sums;
}

/** Sums modulo 2⁶⁴, whose low bits are right for every narrower or unsigned accumulator too. */
function integerSums(contraction: Contraction, accumulator: DType): HostArray {
  const sums = new BigInt64Array(sizeOf(contraction.shape));
  forEachSum(contraction, (left, right, depth) => {
    const [a, b] = [widen(left), widen(right)];
    return (i, j, out) => {
      for (let t = 0; t < depth; t++) sums[out] += a[i * depth + t] * b[j * depth + t];
    };
  });
  return integerArray(accumulator, contraction.shape, (index) => sums[index]);
}

function widen({ values }: HostArray): BigInt64Array {
  if (!(values instanceof Float64Array)) return new BigInt64Array(values.buffer, values.byteOffset, values.length);
  const words = new Int32Array(2 * values.length);
  for (let index = 0; index < values.length; index++) {
    words[2 * index] = values[index];
    words[2 * index + 1] = values[index] < 0 ? -1 : 0;
  }
  return new BigInt64Array(words.buffer);
}

/** The distance from 1 to the next number of an accumulator dtype. */
export function epsilonOf(accumulator: DType): number {
  return accumulator === 'float64' || accumulator === 'complex128' ? 2 ** -52 : 2 ** -23;
}

/**
 * The sums in float64, and how far from them any order of summation in the accumulator dtype may land: K · ε · Σ|a · b|
 * for K terms, which leaves room for unfused products, for matrix instructions that truncate, and for float64's own
 * error. The Euclidean norms of the two lines bound that sum. Small whole numbers add exactly, and get no tolerance.
 */
export function estimateSums(contraction: Contraction): Estimate {
  const accumulator = accumulatorDType(contraction.left.dtype);
  const parts = partsOf(accumulator);
  const epsilon = epsilonOf(accumulator);
  const isWhole = [contraction.left, contraction.right].every(({ values }) => allWhole(values as Float64Array));
  const values = new Float64Array(sizeOf(contraction.shape) * parts);
  const errors = new Float64Array(values.length);
  forEachSum(contraction, (left, right, depth) => {
    const [a, b] = [left.values as Float64Array, right.values as Float64Array];
    const [aNorms, bNorms] = [normsOf(left), normsOf(right)];
    const length = depth * parts;
    return (i, j, out) => {
      const magnitude = aNorms[i] * bNorms[j];
      errors[out * parts] = isWhole && magnitude * epsilon < 1 ? 0 : length * epsilon * magnitude;
      if (parts === 1) values[out] = dot(a, i * length, b, j * length, length);
      else {
        errors[out * 2 + 1] = errors[out * 2];
        for (let p = i * length, q = j * length; p < (i + 1) * length; p += 2, q += 2) {
          values[out * 2] += a[p] * b[q] - a[p + 1] * b[q + 1];
          values[out * 2 + 1] += a[p] * b[q + 1] + a[p + 1] * b[q];
        }
      }
    };
  });
  return { values, errors };
}

function dot(a: Float64Array, aStart: number, b: Float64Array, bStart: number, length: number): number {
  let even = length % 2 ? a[aStart] * b[bStart] : 0;
  let odd = 0; // Two sums, so that neither waits for the other.
  for (let t = length % 2; t < length; t += 2) {
    even += a[aStart + t] * b[bStart + t];
    odd += a[aStart + t + 1] * b[bStart + t + 1];
  }
  return even + odd;
}

function allWhole(values: Float64Array): boolean {
  for (let index = 0; index < values.length; index++) if (Math.floor(values[index]) < values[index]) return false;
  return true;
}

/** Of each line's finite values. A sum with any other is NaN or infinite in every order, and needs no tolerance. */
function normsOf({ shape: [lines], values }: HostArray): Float64Array {
  const length = values.length / lines;
  return new Float64Array(lines).map((_, line) => {
    let squares = 0;
    for (let index = line * length; index < (line + 1) * length; index++) {
      const value = values[index] as number;
      if (Number.isFinite(value)) squares += value * value;
    }
    return Math.sqrt(squares);
  });
}
