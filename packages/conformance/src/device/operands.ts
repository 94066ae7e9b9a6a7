// Between a descriptor's strided operands and the reference's dense arrays.
import { byteWidth, WarpweftError, type DType } from '@warpweft/dtype';
import type { Activation, Epilogue } from '@warpweft/gemm';
import type { Binding } from '@warpweft/tensor/backend';

import { gatherElements, scatterElements } from '../reference/elements.js';
import { conjugate, fromBytes, offsetsOf, toBytes, type HostArray, type Shape } from '../reference/host-array.js';

export type HostBinding = Binding<Uint8Array>;

export interface Launch {
  readonly inputs: readonly (HostBinding | undefined)[];
  readonly out: HostBinding;
  readonly outputs: readonly HostBinding[];
  readonly scalars: readonly number[];
}

export function activationOf({ activation, slope }: Pick<Epilogue, 'activation' | 'slope'>): Activation | undefined {
  return activation === 'leaky_relu' ? { leakyRelu: slope } : activation === 'none' ? undefined : activation;
}

export interface Strided {
  readonly dtype: DType;
  readonly strides: Shape;
  readonly conjugate?: boolean;
}

/** Strides are never negative, so the last element is the furthest. */
function locate({ buffer, offset }: HostBinding, { dtype, strides }: Strided, shape: Shape): Int32Array {
  const offsets = offsetsOf(shape, strides, offset);
  const end = ((offsets.at(-1) ?? -1) + 1) * byteWidth(dtype);
  if (end <= buffer.length) return offsets;
  throw new WarpweftError('KERNEL_FAULT', `reference: an operand reaches byte ${end} of a buffer of ${buffer.length}`);
}

export function loadBytes(binding: HostBinding | undefined, operand: Strided, shape: Shape): Uint8Array {
  if (!binding) throw new WarpweftError('KERNEL_FAULT', 'reference: the descriptor names an operand that is not bound');
  return gatherElements(binding.buffer, locate(binding, operand, shape), byteWidth(operand.dtype));
}

export function storeBytes(binding: HostBinding, operand: Strided, shape: Shape, elements: Uint8Array): void {
  scatterElements(binding.buffer, locate(binding, operand, shape), byteWidth(operand.dtype), elements);
}

export function load(binding: HostBinding | undefined, operand: Strided, shape: Shape): HostArray {
  const array = fromBytes(loadBytes(binding, operand, shape), operand.dtype, shape);
  return operand.conjugate ? conjugate(array) : array;
}

export function store(binding: HostBinding, operand: Strided, array: HostArray): void {
  storeBytes(binding, operand, array.shape, toBytes(array));
}
