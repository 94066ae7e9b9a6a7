// Seeded operands. Every contestant gets these same bytes.
import { byteWidth, decode, encode, type DType } from '@warpweft/dtype';
import { allocateBytes, isIntegral, kindOf, partsOf } from '@warpweft/dtype/internal';

import { sizeOf, type Shape } from './geometry.js';
import { define, type Workload } from './workload.js';

/** Elements repeat after this many, which makes a large operand quick to fill. A prime, so that no stride hides in it. */
const PERIOD = 32749;

export interface Operand {
  readonly dtype: DType;
  readonly shape: Shape;
  readonly bytes: Uint8Array;
  /** The element at a row-major index: its real part, or with `part` 1 its imaginary part. */
  valueAt(index: number, part: number): number;
}

export type Operands = Readonly<Record<string, Operand>>;

/** Uniform in [0, 1), by Marsaglia's xorshift. */
export function randomSource(seed: number): () => number {
  let state = Math.imul(seed, 0x9e3779b9);
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
}

/**
 * Floats lie in [−1, 1). The 8-bit integers take their whole range, where a saturating kernel shows, and wider ones
 * stay small enough for a double to sum exactly. Few booleans are true, or every sum would be.
 */
function valueOf(dtype: DType, uniform: number): number {
  if (!isIntegral(dtype)) return 2 * uniform - 1;
  if (dtype === 'bool') return Number(uniform < 1 / 16);
  const count = byteWidth(dtype) === 1 ? 256 : 2048;
  return Math.floor(uniform * count) - (kindOf(dtype) === 'signed' ? count / 2 : 0);
}

function createOperand(shape: Shape, dtype: DType, seed: number): Operand {
  const random = randomSource(seed);
  const parts = partsOf(dtype);
  const length = Math.min(sizeOf(shape), PERIOD) * parts;
  const period = encode(
    Array.from({ length }, () => valueOf(dtype, random())),
    dtype,
  );
  const byteLength = sizeOf(shape) * byteWidth(dtype);
  const bytes = allocateBytes('operands', byteLength);
  for (let at = 0; at < byteLength; at += period.length) bytes.set(period.subarray(0, byteLength - at), at);

  const values = Float64Array.from(decode(period, dtype) as ArrayLike<number | bigint>, Number);
  return {
    dtype,
    shape,
    bytes,
    valueAt: (index, part) => (part < parts ? values[(index % PERIOD) * parts + part] : 0),
  };
}

function givenOperand(shape: Shape, values: Float32Array | Int32Array): Operand {
  const dtype = values instanceof Int32Array ? 'int32' : 'float32';
  return { dtype, shape, bytes: new Uint8Array(values.buffer), valueAt: (index, part) => (part ? 0 : values[index]) };
}

export function createOperands(workload: Workload): Operands {
  const { inputs, constants, valuesOf } = define(workload);
  const operands = Object.entries({ ...inputs, ...constants }).map(([name, shape], at): [string, Operand] => [
    name,
    valuesOf ? givenOperand(shape, valuesOf(name)) : createOperand(shape, workload.dtype, at + 1),
  ]);
  return Object.fromEntries(operands);
}
