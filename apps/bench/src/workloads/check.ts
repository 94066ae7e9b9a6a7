// Checks a result: sampled elements against their definition in float64, and every element for being finite.
import { accumulatorDType, byteWidth, decode, encode, type DType } from '@warpweft/dtype';
import { isIntegral, kindOf, partsOf, show } from '@warpweft/dtype/internal';

import { coordinatesOf, sizeOf } from './geometry.js';
import type { Reference } from './kind.js';
import { randomSource, type Operands } from './operands.js';
import { define, type Workload } from './workload.js';

/** Says what is wrong with the raw elements of a result, if anything. */
export type Check = (result: Uint8Array) => string | undefined;

/** How many elements are sampled: as many as have about TERM_BUDGET terms in all, within these bounds. */
const SAMPLES = { least: 64, most: 2048 };
const TERM_BUDGET = 1e6;

/** Half the distance from 1 to the next value; 0 where arithmetic is exact. */
const ROUNDOFF: Partial<Record<DType, number>> = {
  float64: 2 ** -53,
  complex128: 2 ** -53,
  float32: 2 ** -24,
  complex64: 2 ** -24,
  float16: 2 ** -11,
  bfloat16: 2 ** -8,
  float8_e4m3fn: 2 ** -4,
  float8_e5m2: 2 ** -3,
};

/** The first and the last element, and random ones between; or all of them, if they are few. */
function sampleIndices(size: number, terms: number): number[] {
  const count = Math.min(Math.max(Math.ceil(TERM_BUDGET / terms), SAMPLES.least), SAMPLES.most);
  if (size <= count) return Array.from({ length: size }, (_, index) => index);
  const random = randomSource(4);
  return [0, size - 1, ...Array.from({ length: count }, () => Math.floor(random() * size))];
}

/** Rounds, saturates or wraps sums as storing them does. */
function narrow(sums: readonly number[], dtype: DType): ArrayLike<number> {
  if (dtype === 'bool') return sums.map((sum) => Number(sum !== 0));
  if (!isIntegral(dtype)) return decode(encode(sums, dtype), dtype) as ArrayLike<number>;
  const bits = 8 * byteWidth(dtype);
  const isSigned = kindOf(dtype) === 'signed';
  return sums.map((sum) => Number(isSigned ? BigInt.asIntN(bits, BigInt(sum)) : BigInt.asUintN(bits, BigInt(sum))));
}

function toleranceOf({ dtype, outDType }: Workload, { roundoffs, magnitude = 1 }: Reference, expected: number): number {
  if (roundoffs === 0) return 0;
  const summing = roundoffs * (ROUNDOFF[accumulatorDType(dtype)] ?? 0) * magnitude;
  // Ours is rounded once, but a peer may round before it adds the bias, and again after.
  return summing + 3 * (ROUNDOFF[outDType] ?? 0) * (Math.abs(expected) + magnitude);
}

function findNotFinite(values: ArrayLike<number | bigint>): number | undefined {
  for (let index = 0; index < values.length; index++) if (!Number.isFinite(Number(values[index]))) return index;
  return undefined;
}

export function createCheck(workload: Workload, operands: Operands): Check {
  const { outDType } = workload;
  const definition = define(workload);
  const shape = definition.out;
  const parts = partsOf(outDType);
  const reference = definition.reference(operands);
  const indices = sampleIndices(sizeOf(shape), reference.terms);
  const sums = indices.flatMap((index) => reference.valueAt(coordinatesOf(index, shape)).slice(0, parts));
  const expected = narrow(sums, outDType);
  const describe = (position: number): string => `element ${show(coordinatesOf(Math.floor(position / parts), shape))}`;

  return (result) => {
    const byteLength = sizeOf(shape) * byteWidth(outDType);
    if (result.length !== byteLength) return `it has ${result.length} bytes, not ${byteLength}`;
    const values = decode(result, outDType);
    for (let sample = 0; sample < expected.length; sample++) {
      const position = indices[Math.floor(sample / parts)] * parts + (sample % parts);
      const isClose =
        Math.abs(Number(values[position]) - expected[sample]) <= toleranceOf(workload, reference, expected[sample]);
      if (!isClose) return `${describe(position)} is ${values[position]}, not ${expected[sample]}`;
    }
    const spoiled = findNotFinite(values);
    return spoiled === undefined ? undefined : `${describe(spoiled)} is ${values[spoiled]}`;
  };
}
