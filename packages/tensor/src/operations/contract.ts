// What a contract package says of an operation, and the checks that most operations share.
import { WarpweftError, type DType } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';

import type { Descriptor, KernelRequest } from '../backend/types.js';
import { Layout } from '../geometry/layout.js';
import { overlapsItself } from '../geometry/overlap.js';
import { checkShape, sameShape, type Shape } from '../geometry/shape.js';
import { invalidArgument, shapeMismatch, type Options } from '../options.js';
import type { Runtime, View } from '../runtime/runtime.js';

/** A call with the memory left out. */
export interface Signature {
  readonly inputs: readonly (Layout | undefined)[];
  readonly out: Layout | undefined;
  /** The contract's `argument` and `options`. The values are not yet checked. */
  readonly options: Options;
}

export interface Description {
  readonly descriptor: Descriptor;
  /** From `resolveOutput`. */
  readonly out: Layout;
  /** The results after the first. */
  readonly outputs?: readonly Layout[];
  readonly accumulator: DType;
  /** Whether the contract promises one result on every device, given exact fused multiply-adds in sequence. */
  readonly portable: boolean;
  readonly windows?: Shape;
  /** What the kernel has to list among its own. */
  readonly features?: readonly string[];
  /** How far two kernels may differ beyond rounding, against the largest result. */
  readonly tolerance?: number;
  /** The values of the contract's `scalars`, with their defaults. */
  readonly scalars?: readonly number[];
  /** Whether another value would be as valid as those. By default, any finite one. */
  readonly acceptsScalar?: (value: number) => boolean;
}

/** An input that may be a packed matrix. */
export interface PackedInput {
  readonly name: string;
  /** For a plan: the layout that `{ shape, format }` would have on a device. */
  layoutOf(context: string, runtime: Runtime, spec: object): Layout;
  /** For tuning: fills a matrix with made-up values. */
  fill(view: View): void;
}

/** An operation, as a contract package defines it. */
export interface Contract {
  readonly name: string;
  /** The inputs that a call must have. */
  readonly required: readonly string[];
  /** The inputs that come among the options. Kernels get them after the required ones. */
  readonly optional?: readonly string[];
  /** The inputs that may be exactly `out`. */
  readonly inPlace?: readonly string[];
  readonly packed?: PackedInput;
  /** The argument before the options that is not a tensor. */
  readonly argument?: string;
  /** The options that are not tensors. */
  readonly options?: readonly string[];
  /** Reads `options`, in order. Naming each is 100 ns quicker than a loop, which matters to the smallest calls. */
  readonly readOptions?: (options: Options) => unknown[];
  /** Those of `argument` and `options` that are numbers which a kernel may take anew with each run. */
  readonly scalars?: readonly string[];
  /** Set where shapes soon change for good, as those of a key-value cache do, and planning is cheap. */
  readonly shortLived?: boolean;
  /** Validates, or throws. */
  describe(signature: Signature): Description;
}

/** For an operation that has no options to steer the choice of kernel. */
export const ANY_KERNEL: KernelRequest = { accumulation: 'fast', maxWorkspaceBytes: Infinity };

export const FLOAT_DTYPES = ['float64', 'float32', 'float16', 'bfloat16'] as const;
export type FloatDType = (typeof FLOAT_DTYPES)[number];

export function checkSupported(operation: string, dtype: DType, supported: readonly DType[] = FLOAT_DTYPES): DType {
  if (supported.includes(dtype)) return dtype;
  throw new WarpweftError('UNSUPPORTED_DTYPE', `${operation}: ${dtype} is not supported; use ${supported.join(', ')}`);
}

/** Refuses an operand whose dtype is none of those that the other operands allow it. */
export function checkOperandDType(operation: string, name: string, dtype: DType, allowed: readonly DType[]): DType {
  if (allowed.includes(dtype)) return dtype;
  const problem = `${name} is ${dtype}, but must be ${[...new Set(allowed)].join(' or ')}`;
  throw new WarpweftError('DTYPE_MISMATCH', `${operation}: ${problem}`);
}

/** Nothing constant may be written, and no element twice. */
export function checkWritable(operation: string, name: string, layout: Layout): void {
  if (layout.constant)
    throw invalidArgument(operation, `${name} is constant and cannot be written; copy() gives one that can`);
  if (overlapsItself(layout)) {
    const view = `shape ${show(layout.shape)}, strides ${show(layout.strides)}`;
    throw invalidArgument(
      operation,
      `${name} overlaps itself (${view}) and cannot be written; copy() gives one that can`,
    );
  }
}

/** The layout of the result: `out` if it fits, or a new row-major one. */
export function resolveOutput(operation: string, out: Layout | undefined, dtype: DType, shape: Shape): Layout {
  if (!out) return new Layout(dtype, checkShape(operation, shape, 'the result'));
  if (!sameShape(out.shape, shape)) {
    throw shapeMismatch(operation, `out has shape ${show(out.shape)}, but the result has shape ${show(shape)}`);
  }
  if (out.dtype !== dtype) {
    throw new WarpweftError('DTYPE_MISMATCH', `${operation}: out is ${out.dtype}, but the result is ${dtype}`);
  }
  checkWritable(operation, 'out', out);
  return out;
}

/** The operands' one dtype. */
export function commonDType(operation: string, operands: Readonly<Record<string, Layout>>): DType {
  const [[firstName, { dtype }], ...others] = Object.entries(operands);
  for (const [name, other] of others) {
    if (other.dtype === dtype) continue;
    const problem = `${firstName} is ${dtype} but ${name} is ${other.dtype}; nothing is promoted, so cast() one of them`;
    throw new WarpweftError('DTYPE_MISMATCH', `${operation}: ${problem}`);
  }
  return dtype;
}
