// The one problem that the product kernels solve:
//
//     out[batch, row, column] = epilogue(Σ over depth of lhs[batch, row, depth] · rhs[batch, column, depth])
//
// A matmul and each convolution differ only in how those four indices reach their tensors.
import { accumulatorDType, byteWidth, type DType } from '@warpweft/dtype';
import { isIntegral } from '@warpweft/dtype/internal';
import type { Epilogue } from '@warpweft/gemm';

import { accessOf, innermostStride, type Access } from '../addressing/access.js';
import type { Affine, Counter } from '../addressing/affine.js';
import type { Operands } from '../planning/candidate.js';

/** The flat indices of `lhs` and `rhs`. A line is a row of the one, and a column of the other. */
export const [BATCH, LINE, DEPTH] = [0, 1, 2];
/** After BATCH, the flat indices of the result, the addend, the bias and the scale. */
export const [ROW, COLUMN] = [1, 2];

/** A product's list of operands. */
export const SLOTS = { lhs: 0, rhs: 1, addend: 2, bias: 3, scale: 4, out: 5, partialSums: 6 };

/** Where sums go, and what happens to them on the way. */
export interface Destination {
  readonly batch: number;
  readonly m: number;
  readonly n: number;
  /** Of the first factor. It decides the accumulator. */
  readonly dtype: DType;
  readonly out: Access;
  readonly addend?: Access;
  readonly bias?: Access;
  readonly scale?: Access;
  readonly epilogue: Omit<Epilogue, 'bias' | 'scale'>;
  /** Set where `alpha` and `beta` are the kernel's own, so that a call's scalars do not replace them. */
  readonly ignoresScalars?: boolean;
}

export interface Contraction extends Destination {
  readonly k: number;
  readonly lhs: Access;
  readonly rhs: Access;
  /** Whether a term with an absent factor is left out. Otherwise that factor is 0, and 0 · ∞ is NaN. */
  readonly skipsAbsent: boolean;
  /** Whether depth runs in the contract's order. */
  readonly order: 'sequential' | 'reordered';
}

export const NO_EPILOGUE: Destination['epilogue'] = { alpha: 1, beta: 0, activation: 'none', slope: 0 };

/** Of a problem that is not yet `transposed`. */
export function operandsOf({ lhs, rhs, addend, bias, scale, out }: Contraction): Operands {
  const inputs = [lhs, rhs, addend, bias, scale].map((access) => (access?.quantized ? 'uint8' : access?.dtype));
  return { inputs, outputs: [out.dtype] };
}

/** The bias and the scale, which have one value for each of `count` channels. */
export function perChannel(
  { bias, scale }: Epilogue,
  count: number,
  channel: Affine,
  groups: readonly (readonly Counter[])[],
): Pick<Destination, 'bias' | 'scale'> {
  const vector = (slot: number, dtype: DType, stride: number): Access =>
    accessOf({ slot, dtype, shape: [count], strides: [stride] }, [channel], groups);
  return {
    bias: bias && vector(SLOTS.bias, bias.dtype, bias.stride),
    scale: scale && vector(SLOTS.scale, 'float32', scale.stride),
  };
}

/** The dtype of the running sums. Integers wrap, so they need 64 bits only if the high ones or the sign are used. */
export function sumDTypeOf({ dtype, out, epilogue }: Destination): DType {
  const accumulator = accumulatorDType(dtype);
  if (!isIntegral(dtype) || byteWidth(dtype) !== 4) return accumulator;
  const needsSign = dtype === 'int32' && epilogue.activation === 'relu';
  return needsSign || out.dtype === accumulator ? accumulator : dtype;
}

/** The same sums, with rows and columns exchanged. */
export function transposed(problem: Contraction): Contraction {
  const flip = (access: Access): Access => {
    const [batch, rows, columns] = access.groups;
    return { ...access, groups: [batch, columns, rows] };
  };
  const { m, n, lhs, rhs, out, addend, bias, scale } = problem;
  return {
    ...problem,
    m: n,
    n: m,
    lhs: rhs,
    rhs: lhs,
    out: flip(out),
    addend: addend && flip(addend),
    bias: bias && flip(bias),
    scale: scale && flip(scale),
  };
}

/** Arranged so that neighbouring columns of the result, which neighbouring threads store, are close in memory. */
export function alongColumns(problem: Contraction): Contraction {
  const [rows, columns] = [innermostStride(problem.out, ROW), innermostStride(problem.out, COLUMN)];
  return rows < columns && problem.n > 1 ? transposed(problem) : problem;
}

/** The index of `lhs` or `rhs` along which neighbouring threads should read. */
export function directionOf(access: Access): number {
  const [line, depth] = [innermostStride(access, LINE), innermostStride(access, DEPTH)];
  const run = Math.min(access.groups[DEPTH].at(-1)?.size ?? 1, 4); // a short run, such as 3 taps, fills no cache line
  return depth < line && line >= run ? DEPTH : LINE;
}

/** Whether a tiled product, which takes absent factors as 0, could give NaN where the contract does not. */
export function hasSkippedTerms({ skipsAbsent, lhs, rhs }: Contraction): boolean {
  return skipsAbsent && lhs.bounds.length + rhs.bounds.length > 0;
}
