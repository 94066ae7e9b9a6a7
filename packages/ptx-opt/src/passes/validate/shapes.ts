// The shapes that tiles and WMMA fragments may have.
import { WarpweftError } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';

import { WMMA_FORMS } from './matrix-forms.js';

const MAX_TILE_DIMENSION = 4096;
const MAX_TILE_ELEMENTS = 16_777_216;

export interface WmmaShape {
  readonly m: number;
  readonly n: number;
  readonly k: number;
}

/** Throws INVALID_ARGUMENT unless each dimension is a power of two up to 4096, with at most 2^24 elements in all. */
export function validateTileShape(dims: readonly number[]): void {
  const refuse = (problem: string): WarpweftError =>
    new WarpweftError('INVALID_ARGUMENT', `validateTileShape: ${problem}`);
  if (!Array.isArray(dims)) throw refuse(`expected an array of dimensions, got ${show(dims)}`);
  let elements = 1;
  for (const [axis, size] of (dims as readonly number[]).entries()) {
    if (!Number.isInteger(size) || size < 1 || size > MAX_TILE_DIMENSION || (size & (size - 1)) !== 0) {
      throw refuse(
        `dimension ${axis} of ${show(dims)} is ${show(size)}, not a power of two from 1 to ${MAX_TILE_DIMENSION}`,
      );
    }
    elements *= size;
  }
  if (elements > MAX_TILE_ELEMENTS)
    throw refuse(`${show(dims)} has ${elements} elements, over the limit of ${MAX_TILE_ELEMENTS}`);
}

/** Throws INVALID_ARGUMENT unless WMMA multiplies matrices of this shape and PTX element type. */
export function validateWmmaShape(shape: WmmaShape, type = 'f16'): void {
  const refuse = (problem: string): WarpweftError =>
    new WarpweftError('INVALID_ARGUMENT', `validateWmmaShape: ${problem}`);
  const sizes = typeof shape === 'object' && shape !== null ? [shape.m, shape.n, shape.k] : [shape];
  if (sizes.length !== 3 || !sizes.every(Number.isInteger))
    throw refuse(`expected whole numbers { m, n, k }, got ${sizes.map((size) => show(size)).join(', ')}`);
  const shapes = WMMA_FORMS.filter(({ types }) => types.includes(type)).flatMap((form) => form.shapes);
  if (shapes.length === 0) {
    throw refuse(`${show(type)} is not one of the types ${WMMA_FORMS.flatMap(({ types }) => types).join(', ')}`);
  }
  if (!shapes.includes(`m${shape.m}n${shape.n}k${shape.k}`)) {
    const choices = shapes.map((name) => name.slice(1).replace(/[nk]/g, '×')).join(', ');
    throw refuse(`${sizes.join('×')} is not a shape for ${type}, which has ${choices}`);
  }
}
