// How a kernel's flat indices reach the elements of one tensor.
//
// A kernel has a few flat indices, such as batch, row and depth. Each stands for a group of counters, in row-major
// order, and each coordinate of the tensor is an affine function of the counters. A coordinate that can leave its axis,
// as a convolution's does over padding, becomes a bound, and the element is absent where a bound fails. Counters that
// step like one are merged, so that a dense matrix, or a 1 × 1 convolution, costs no division and no bound.
import { byteWidth, type DType } from '@warpweft/dtype';
import { buffer, fixed, index, MAX_VECTOR_BYTES, type Argument, type BufferArgument } from '@warpweft/kernel-ir';
import type { MatrixFormat } from '@warpweft/quant/internal';

import { elementOf } from '../numerics/elements.js';
import type { Affine, Counter } from './affine.js';

/** Whether the operand in a slot starts at a multiple of 16 bytes. It is known only at launch. */
export type Alignment = (slot: number) => boolean;

export interface StridedTensor {
  /** Its position among the candidate's operands. */
  readonly slot: number;
  readonly dtype: DType;
  readonly shape: readonly number[];
  readonly strides: readonly number[];
}

export interface Axis<Index = number> {
  readonly size: Index;
  readonly stride: Index;
  /** How far each bounded coordinate moves with one step. */
  readonly steps: readonly Index[];
}

export interface Limit<Index = number> {
  /** The coordinate where all counters are 0. */
  readonly origin: Index;
  readonly size: Index;
  /** The coordinate's largest magnitude, which the index type has to hold. */
  readonly reach: Index;
}

/** Marks the words of quantised panels. The access's dtype is then that of the decoded weights. */
export interface Quantized<Index = number> {
  readonly format: MatrixFormat['format'];
  /** The word of a row at which each plane starts. */
  readonly starts: readonly Index[];
}

export interface Access {
  readonly slot: number;
  readonly dtype: DType;
  readonly span: number;
  /** The offset where all counters are 0. It is negative if that element is padding. */
  readonly origin: number;
  readonly bounds: readonly Limit[];
  /** For each flat index, its axes from the outermost. There are none where the tensor does not depend on it. */
  readonly groups: readonly (readonly Axis[])[];
  readonly quantized?: Quantized;
}

export function accessOf(
  { slot, dtype, shape, strides }: StridedTensor,
  coordinates: readonly Affine[],
  groups: readonly (readonly Counter[])[],
): Access {
  const offsetOf = (part: (coordinate: Affine) => number): number =>
    coordinates.reduce((sum, coordinate, axis) => sum + (shape[axis] > 1 ? part(coordinate) * strides[axis] : 0), 0);
  const bounded = coordinates
    .map((coordinate, axis) => ({ coordinate, size: shape[axis], ...rangeOf(coordinate, groups.flat()) }))
    .filter(({ lowest, highest, size }) => lowest < 0 || highest >= size);
  const axisOf = (counter: Counter): Axis => ({
    size: counter.size,
    stride: offsetOf((coordinate) => coordinate.along(counter)),
    steps: bounded.map(({ coordinate }) => coordinate.along(counter)),
  });
  return {
    slot,
    dtype,
    span: shape.includes(0) ? 0 : shape.reduce((span, size, axis) => span + (size - 1) * strides[axis], 1),
    origin: offsetOf(({ constant }) => constant),
    bounds: bounded.map(({ coordinate, size, lowest, highest }) => ({
      origin: coordinate.constant,
      size,
      reach: Math.max(-lowest, highest),
    })),
    groups: groups.map((counters) => merge(counters.map(axisOf))),
  };
}

function rangeOf(coordinate: Affine, counters: readonly Counter[]): { lowest: number; highest: number } {
  const moves = counters.map((counter) => coordinate.along(counter) * Math.max(counter.size - 1, 0));
  return {
    lowest: moves.reduce((sum, move) => sum + Math.min(move, 0), coordinate.constant),
    highest: moves.reduce((sum, move) => sum + Math.max(move, 0), coordinate.constant),
  };
}

function merge(axes: readonly Axis[]): Axis[] {
  if (axes.some(({ size }) => size === 0)) return [];
  const merged: Axis[] = [];
  for (const axis of axes.filter(({ size }) => size > 1)) {
    const outer = merged.at(-1);
    const continues =
      outer?.stride === axis.stride * axis.size &&
      outer.steps.every((step, bound) => step === axis.steps[bound] * axis.size);
    if (continues) merged[merged.length - 1] = { ...axis, size: outer.size * axis.size };
    else merged.push(axis);
  }
  return merged.every(({ stride, steps }) => stride === 0 && steps.every((step) => step === 0)) ? [] : merged;
}

/** Elements from one value of a flat index to the next; infinite where the tensor does not depend on it. */
export function innermostStride({ groups }: Access, group: number): number {
  return Math.abs(groups[group].at(-1)?.stride ?? 0) || Infinity;
}

/** How many values of a flat index one aligned load covers, all of them present or all absent. */
export function vectorOf({ dtype, origin, groups }: Access, group: number): number {
  const inner = groups[group].at(-1);
  if (inner?.stride !== 1 || inner.steps.some((step) => step !== 0)) return 1;
  const multiples = [origin, inner.size, ...groups.flat().map((axis) => (axis === inner ? 0 : axis.stride))];
  const widest = MAX_VECTOR_BYTES / byteWidth(dtype);
  return [widest, Math.min(widest, 4)].find((count) => multiples.every((value) => value % count === 0)) ?? 1;
}

/** Whether, from an aligned start, it can be read 16 bytes at a time along a flat index. */
export function allowsWideLoads(access: Access, group: number): boolean {
  return vectorOf(access, group) * byteWidth(access.dtype) === MAX_VECTOR_BYTES;
}

/** An access, as part of a launch's spec. */
export interface AccessSpec {
  readonly data: BufferArgument;
  readonly dtype: DType;
  readonly origin: Argument;
  readonly bounds: readonly Limit<Argument>[];
  readonly groups: readonly (readonly Axis<Argument>[])[];
  /** Along the flat index `along`, any aligned run of `vector` values is one load. */
  readonly along: number;
  readonly vector: number;
  readonly quantized?: Quantized<Argument>;
}

export interface AccessOptions {
  readonly writable?: boolean;
  /** The flat index along which to use vectors, where alignment allows. */
  readonly vectors?: { readonly along: number; readonly isAligned: Alignment };
  /** Compiles in which indices the tensor does not depend on. Otherwise one kernel serves sizes of 1 as well. */
  readonly fixesBroadcasts?: boolean;
}

export function specOf(access: Access, { writable = false, vectors, fixesBroadcasts }: AccessOptions = {}): AccessSpec {
  const { slot, dtype, span, origin, bounds, quantized } = access;
  const along = vectors?.along ?? 0;
  const vector = vectors?.isAligned(slot) ? vectorOf(access, along) : 1;
  const standingStill: Axis[] = fixesBroadcasts ? [] : [{ size: 1, stride: 0, steps: bounds.map(() => 0) }];
  const groups = access.groups.map((axes, group) =>
    (axes.length > 0 ? axes : standingStill).map(({ size, stride, steps }, position) => ({
      size: index(size),
      stride: vector > 1 && group === along && position === axes.length - 1 ? fixed(1) : index(stride),
      steps: steps.map((step) => (step === 0 ? fixed(0) : index(step))),
    })),
  );
  return {
    data: buffer({ element: quantized ? 'u32' : elementOf(dtype), writable, span, slot }),
    dtype,
    origin: origin === 0 && bounds.length === 0 ? fixed(0) : index(origin),
    bounds: bounds.map((bound) => ({
      origin: index(bound.origin),
      size: index(bound.size),
      reach: index(bound.reach),
    })),
    groups,
    along,
    vector,
    quantized: quantized && { format: quantized.format, starts: quantized.starts.map(index) },
  };
}
