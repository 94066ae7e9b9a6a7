// NumPy's shape rules for a matrix product.
import { show } from '@warpweft/dtype/internal';
import { broadcastShapes, checkShape, shapeMismatch, type Shape } from '@warpweft/tensor/internal';

export interface MatmulShapes {
  readonly batch: Shape;
  readonly m: number;
  readonly n: number;
  readonly k: number;
  /** Without the axis of an operand that is 1-D. */
  readonly result: number[];
}

export function resolveShapes(a: Shape, b: Shape): MatmulShapes {
  const refuse = (reason: string): Error =>
    shapeMismatch('matmul', `cannot multiply ${show(a)} by ${show(b)}: ${reason}`);
  if (a.length === 0 || b.length === 0) throw refuse('each operand needs at least one axis');
  const [m, k] = a.length === 1 ? [1, a[0]] : a.slice(-2);
  const [depth, n] = b.length === 1 ? [b[0], 1] : b.slice(-2);
  if (k !== depth) throw refuse(`the inner sizes ${k} and ${depth} differ, and [..., M, K] needs [..., K, N]`);
  const batch = broadcastShapes(a.slice(0, -2), b.slice(0, -2));
  if (!batch) throw refuse('the batch axes do not broadcast; from the end, sizes must be equal or 1');
  return { batch, m, n, k, result: [...batch, ...(a.length > 1 ? [m] : []), ...(b.length > 1 ? [n] : [])] };
}

/** The shape of the product of operands with these shapes. Throws SHAPE_MISMATCH if there is none. */
export function validateMatmulShapes(aShape: readonly number[], bShape: readonly number[]): number[] {
  return resolveShapes(checkShape('matmul', aShape), checkShape('matmul', bShape)).result;
}
