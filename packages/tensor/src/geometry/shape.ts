// Shapes and axes: validation, broadcasting, and merging axes that memory does not tell apart.
import { WarpweftError } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';

import { invalidArgument } from '../options.js';

export type Shape = readonly number[];

export const MAX_RANK = 8;
/** Small enough that every byte offset is exact in a float64. */
export const MAX_ELEMENTS = 2 ** 48;

export function sizeOf(shape: Shape): number {
  let size = 1;
  for (let axis = 0; axis < shape.length; axis++) size *= shape[axis];
  return size;
}

export function sameShape(left: Shape, right: Shape): boolean {
  if (left.length !== right.length) return false;
  for (let axis = 0; axis < left.length; axis++) if (left[axis] !== right[axis]) return false;
  return true;
}

export function isCountList(value: unknown): value is number[] {
  return Array.isArray(value) && value.every((count) => Number.isInteger(count) && count >= 0);
}

function checkCounts(operation: string, name: string, value: unknown): number[] {
  if (Array.isArray(value) && value.length > MAX_RANK) {
    throw new WarpweftError(
      'LIMIT_EXCEEDED',
      `${operation}: ${name} has ${value.length} axes; the limit is ${MAX_RANK}`,
    );
  }
  const counts = Array.isArray(value) && Array.from<unknown>(value); // A hole becomes undefined.
  if (!isCountList(counts)) {
    throw invalidArgument(operation, `${name} must be an array of integers that are not negative, got ${show(value)}`);
  }
  return counts.map(Math.abs); // -0 becomes 0
}

/** A private copy of a valid shape. */
export function checkShape(operation: string, value: unknown, name = 'shape'): number[] {
  const shape = checkCounts(operation, name, value);
  if (sizeOf(shape.map((extent) => extent || 1)) > MAX_ELEMENTS) {
    throw new WarpweftError('LIMIT_EXCEEDED', `${operation}: ${name} ${show(shape)} passes the limit of 2^48 elements`);
  }
  return shape;
}

/** A private copy of valid strides for `shape`; row-major for undefined. */
export function checkStrides(operation: string, value: unknown, shape: Shape): number[] {
  if (value === undefined) return rowMajorStrides(shape);
  const strides = checkCounts(operation, 'strides', value);
  if (strides.length !== shape.length) {
    throw invalidArgument(operation, `strides ${show(strides)} need one entry per axis of shape ${show(shape)}`);
  }
  if (strides.some((stride, axis) => stride * Math.max(shape[axis] - 1, 1) > MAX_ELEMENTS)) {
    throw new WarpweftError('LIMIT_EXCEEDED', `${operation}: strides ${show(strides)} reach past 2^48 elements`);
  }
  return strides;
}

/** The index of an axis among `rank`, where negative ones count from the end. */
export function checkAxis(operation: string, axis: unknown, rank: number): number {
  if (typeof axis === 'number' && Number.isInteger(axis) && axis >= -rank && axis < rank) return (axis + rank) % rank;
  const range = rank === 0 ? 'a scalar has none' : `use an integer from ${-rank} to ${rank - 1}`;
  throw invalidArgument(operation, `there is no axis ${show(axis)}; ${range}`);
}

export function rowMajorStrides(shape: Shape): number[] {
  const strides = [...shape];
  for (let axis = shape.length - 1, stride = 1; axis >= 0; axis--) {
    strides[axis] = stride;
    stride *= shape[axis] || 1;
  }
  return strides;
}

/** NumPy's rule, or undefined where the shapes do not broadcast. */
export function broadcastShapes(left: Shape, right: Shape): number[] | undefined {
  const shape: number[] = [];
  for (let axis = -Math.max(left.length, right.length); axis < 0; axis++) {
    const [one, other] = [left.at(axis) ?? 1, right.at(axis) ?? 1];
    if (one !== other && one !== 1 && other !== 1) return undefined;
    shape.push(one === 1 ? other : one);
  }
  return shape;
}

/** The strides that read an operand as `target`, or undefined where it does not broadcast to that. */
export function broadcastStrides(shape: Shape, strides: Shape, target: Shape): number[] | undefined {
  const added = target.length - shape.length;
  if (added < 0 || shape.some((extent, axis) => extent !== 1 && extent !== target[added + axis])) return undefined;
  return target.map((extent, axis) => (shape[axis - added] === extent ? strides[axis - added] : 0));
}

/** Drops axes of size 1, and merges neighbours that every operand steps through as one axis. Keeps the order. */
export function mergeAxes(shape: Shape, operandStrides: readonly Shape[]): { shape: number[]; strides: number[][] } {
  const merged = { shape: [] as number[], strides: operandStrides.map((): number[] => []) };
  shape.forEach((extent, axis) => {
    if (extent === 1) return;
    const last = merged.shape.length - 1;
    const continues =
      last >= 0 && operandStrides.every((strides, i) => merged.strides[i][last] === strides[axis] * extent);
    const position = continues ? last : last + 1;
    merged.shape[position] = continues ? merged.shape[last] * extent : extent;
    operandStrides.forEach((strides, i) => (merged.strides[i][position] = strides[axis]));
  });
  return merged;
}
