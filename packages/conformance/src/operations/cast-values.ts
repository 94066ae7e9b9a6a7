// The values on which casts go wrong: ties, their neighbours, and the ends of every range.
import { byteWidth, dtypes, type DType } from '@warpweft/dtype';
import { isIntegral, minifloats, partsOf, valuesOf } from '@warpweft/dtype/internal';

import { randomArray, type Random } from '../harness/random.js';
import { floatArray, integerArray, rangeOf } from '../reference/elementwise.js';
import type { HostArray } from '../reference/host-array.js';

/** Of the float dtypes. */
const SIGNIFICAND_BITS = [3, 4, 8, 11, 24, 53];

function integerEdges(): bigint[] {
  const ends = dtypes.filter(isIntegral).flatMap(rangeOf);
  // A tie of each float dtype, low in its range and high, where a detour through a wider float would lose the last 1.
  const ties = SIGNIFICAND_BITS.flatMap((bits) =>
    [bits + 1, 30, 62]
      .filter((top) => top > bits)
      .flatMap((top) => [1n, 3n].map((odd) => (1n << BigInt(top)) + (odd << BigInt(top - bits)))),
  );
  return [...ends, ...ties, 448n, 464n, 57344n, 61440n, 65504n, 65520n].flatMap((edge) =>
    [edge - 1n, edge, edge + 1n].flatMap((value) => [value, -value]),
  );
}

function floatEdges(): number[] {
  const ties = SIGNIFICAND_BITS.flatMap((bits) => [1 + 2 ** -bits, 1 + 3 * 2 ** -bits]);
  const smallest = [-9, -16, -24, -133, -149].flatMap((exponent) =>
    [0.5, 1, 1.5, 2.5].map((units) => units * 2 ** exponent),
  );
  const largest = [464, 61440, 65520, 2 ** 128 - 2 ** 119, 2 ** 128 - 2 ** 103, 1e300];
  const ends = dtypes.filter(isIntegral).flatMap(rangeOf).map(Number);
  const nudges = [0, 2 ** -23, -(2 ** -23), 2 ** -50, -(2 ** -50)];
  return [...ties, ...smallest, ...largest, ...ends, 0.5, 1.5, 2.5, 127.5, 255.5, 5e-324, Infinity, NaN].flatMap(
    (edge) => nudges.flatMap((nudge) => [edge * (1 + nudge), -edge * (1 + nudge)]),
  );
}

/** Finite, and neither subnormal in float32 nor near overflowing it. */
function isOrdinary(value: number): boolean {
  return Object.is(value, 0) || (Math.abs(value) >= 2 ** -126 && Math.abs(value) < 2 ** 127);
}

/** `exhaustive` adds every code of a 16-bit float. Those of an 8-bit one are always there. */
export function castValues(
  random: Random,
  dtype: DType,
  options: { strictIeee: boolean; exhaustive: boolean },
): HostArray {
  const filler = randomArray(random, dtype, [37]).values;
  if (isIntegral(dtype)) {
    const integers = [...integerEdges(), ...Array.from<number | bigint, bigint>(filler, BigInt)];
    return integerArray(dtype, [integers.length], (index) => integers[index]);
  }
  const format = minifloats[dtype];
  const codes = format && (options.exhaustive || byteWidth(dtype) === 1) ? valuesOf(format) : [];
  const wanted = [...floatEdges(), ...codes, ...(filler as Float64Array)];
  const length = Math.floor(wanted.length / partsOf(dtype));
  const held = floatArray(dtype, [length], (index) => wanted[index]);
  if (options.strictIeee) return held;
  return { ...held, values: (held.values as Float64Array).map((value) => (isOrdinary(value) ? value : 1)) };
}
