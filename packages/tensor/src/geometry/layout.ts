import { byteWidth, type DType } from '@warpweft/dtype';

import { rowMajorStrides, sameShape, sizeOf, type Shape } from './shape.js';

let layoutCount = 0;

/** The matrix that opaque bytes stand for. */
export interface Packing {
  readonly format: string;
  readonly shape: Shape;
}

/** All that a plan may know about an operand: everything but where it is. Immutable, but for what it remembers. */
export class Layout {
  readonly dtype: DType;
  readonly shape: Shape;
  readonly strides: Shape;
  readonly constant: boolean;
  /** Whether the values are the conjugates of what is stored. */
  readonly conjugate: boolean;
  /** Set where the elements are the bytes of a packed matrix. */
  readonly packing: Packing | undefined;
  /** Bytes per element. */
  readonly width: number;
  readonly size: number;
  /** Elements from the first to the last, gaps included. */
  readonly span: number;
  readonly hash: number;
  /** The view with the last two axes exchanged, once asked for: callers transpose one weight again and again. */
  transposed: Layout | undefined;
  /** Layouts that were found equal share the lower number, so that comparing them again is one step. */
  #identity = layoutCount++;

  /** Takes ownership of both arrays. */
  constructor(
    dtype: DType,
    shape: Shape,
    strides: Shape = rowMajorStrides(shape),
    constant = false,
    conjugate = false,
    packing?: Packing,
  ) {
    let span = 1;
    let hash = dtype.length;
    for (let axis = 0; axis < shape.length; axis++) {
      span += (shape[axis] - 1) * strides[axis];
      hash = mixHash(mixHash(hash, shape[axis]), shape[axis] === 1 ? 0 : strides[axis]);
    }
    this.dtype = dtype;
    this.width = byteWidth(dtype);
    this.size = sizeOf(shape);
    this.shape = Object.freeze(shape);
    this.strides = Object.freeze(strides);
    this.constant = constant;
    this.conjugate = conjugate;
    this.packing = packing;
    this.span = this.size === 0 ? 0 : span;
    this.hash = hash;
  }

  /** The same elements' dtype and flags, arranged otherwise. */
  arranged(shape: Shape, strides: Shape): Layout {
    return new Layout(this.dtype, shape, strides, this.constant, this.conjugate);
  }

  /** Whether the stored bytes are exactly the values in row-major order. */
  isDense(): boolean {
    return !this.conjugate && this.stepsLike(rowMajorStrides(this.shape));
  }

  /** Whether `strides` reach the same elements as this layout's own. */
  stepsLike(strides: Shape): boolean {
    if (this.size === 0) return true;
    for (let axis = 0; axis < strides.length; axis++) {
      if (this.strides[axis] !== strides[axis] && this.shape[axis] !== 1) return false;
    }
    return true;
  }

  equals(other: Layout): boolean {
    if (this.#identity === other.#identity) return true;
    if (!this.#matches(other)) return false;
    this.#identity = other.#identity = Math.min(this.#identity, other.#identity);
    return true;
  }

  #matches(other: Layout): boolean {
    return (
      this.dtype === other.dtype &&
      this.constant === other.constant &&
      this.conjugate === other.conjugate &&
      this.packing?.format === other.packing?.format &&
      sameShape(this.packing?.shape ?? this.shape, other.packing?.shape ?? other.shape) &&
      this.stepsLike(other.strides)
    );
  }
}

/** Stays within 30 bits, so that it is a small integer to every JavaScript engine. */
export function mixHash(hash: number, value: number): number {
  return (Math.imul(hash, 0x01000193) + value) & 0x3fffffff;
}
