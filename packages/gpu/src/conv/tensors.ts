// A convolution's operands, with their shapes and their slots.

import type { ConvDescriptor, ConvOperand } from '@warpweft/conv';
import { ROLES, shapeOf, type Role } from '@warpweft/conv/internal';

import { accessOf, type Access, type StridedTensor } from '../addressing/access.js';
import type { Affine, Counter } from '../addressing/affine.js';
import { perChannel, SLOTS, type Destination } from '../product/contraction.js';

type Groups = readonly (readonly Counter[])[];

export function tensorOf(descriptor: ConvDescriptor, role: Role): StridedTensor {
  const slot = [SLOTS.lhs, SLOTS.rhs, SLOTS.out][ROLES[descriptor.op].indexOf(role)];
  return strided(slot, descriptor[role], shapeOf(role, descriptor));
}

export function strided(slot: number, { dtype, strides }: ConvOperand, shape: readonly number[]): StridedTensor {
  return { slot, dtype, shape, strides };
}

/** An access whose elements are absent unless every gap is 0. A gap is a coordinate on an axis of size 1. */
export function accessWithoutGaps(
  tensor: StridedTensor,
  coordinates: readonly Affine[],
  gaps: readonly Counter[],
  groups: Groups,
): Access {
  const shape = [...tensor.shape, ...gaps.map(() => 1)];
  return accessOf(
    { ...tensor, shape, strides: [...tensor.strides, ...gaps.map(() => 0)] },
    [...coordinates, ...gaps],
    groups,
  );
}

/** The result and the epilogue's operands, given the result's coordinates over batch, row and column. */
export function resultOf(
  descriptor: ConvDescriptor,
  coordinates: readonly Affine[],
  groups: Groups,
): Omit<Destination, 'batch' | 'm' | 'n'> {
  const { op, addend, epilogue } = descriptor;
  const out = tensorOf(descriptor, ROLES[op][2]);
  return {
    dtype: descriptor[ROLES[op][0]].dtype,
    out: accessOf(out, coordinates, groups),
    addend: addend && accessOf(strided(SLOTS.addend, addend, out.shape), coordinates, groups),
    ...perChannel(epilogue, out.shape[1], coordinates[1], groups),
    epilogue,
  };
}
