// A matrix product with its epilogue: what matmul and most convolutions come down to.
import { accumulatorDType, byteWidth, type DType } from '@warpweft/dtype';
import { kindOf } from '@warpweft/dtype/internal';
import type { Epilogue } from '@warpweft/gemm';

import type { ChannelValues, Output } from '../jobs/jobs.js';
import { countOf, simplify, transposed, type Matrix } from '../jobs/matrix.js';
import type { Extent } from './grid.js';

/** The operands of a matmul or a convolution: five inputs, the result, and a copy derived from one of the first two. */
export const [FIRST, SECOND, ADDEND, BIAS, SCALE, OUT, DERIVED] = [0, 1, 2, 3, 4, 5, 6];

export interface Factor extends Matrix {
  readonly constant: boolean;
}

export interface Product extends Extent {
  readonly a: Factor;
  readonly b: Factor;
  readonly output: Output;
  readonly depth: number;
  readonly skipsAbsent: boolean;
}

export function productOf(a: Factor, b: Factor, output: Output, skipsAbsent = false): Product {
  return {
    a: Object.assign(simplify(a), { constant: a.constant }),
    b: Object.assign(simplify(b), { constant: b.constant }),
    output: { ...output, matrix: simplify(output.matrix) },
    batch: countOf(a.batch),
    rows: countOf(a.rows),
    columns: countOf(b.columns),
    depth: countOf(a.columns),
    skipsAbsent,
  };
}

/** The same result, computed as its own transpose. Each sum has the same terms in the same order. */
export function mirrored({ a, b, output, skipsAbsent }: Product): Product {
  const { matrix, bias, scale, addend } = output;
  const along = (bias ?? scale)?.along === 'rows' ? 'columns' : 'rows';
  const flipped: Output = {
    ...output,
    matrix: transposed(matrix),
    bias: bias && { ...bias, along },
    scale: scale && { ...scale, along },
    addend: addend && transposed(addend),
  };
  return productOf(transposed(b) as Factor, transposed(a) as Factor, flipped, skipsAbsent);
}

/** The bias and the scale of a product of `dtype` operands. `axesOf` lays out values that are `stride` elements apart. */
export function channelValuesOf(
  { bias, scale }: Epilogue,
  dtype: DType,
  along: ChannelValues['along'],
  axesOf: (stride: number) => Pick<Matrix, 'batch' | 'columns'>,
): Pick<Output, 'bias' | 'scale'> {
  return {
    bias: bias && {
      along,
      values: { operand: BIAS, dtype: bias.dtype, conjugate: bias.conjugate, rows: [], ...axesOf(bias.stride) },
    },
    scale: scale && {
      along,
      values: { operand: SCALE, dtype: 'float32', rows: [], ...axesOf(scale.stride) },
      sum: accumulatorDType(dtype),
    },
  };
}

/** The scalars of a run are `[alpha, beta]`. An alpha of 1 stays so. */
export function outputOf(epilogue: Epilogue, parts: Pick<Output, 'matrix' | 'bias' | 'scale' | 'addend'>): Output {
  const [alpha, beta] = [epilogue.alpha === 1 ? 1 : { argument: 0 }, parts.addend ? { argument: 1 } : 0];
  // Engines take the top bit of an integer sum for its sign.
  const activation = kindOf(parts.matrix.dtype) === 'unsigned' ? 'none' : epilogue.activation;
  return {
    matrix: parts.matrix,
    bias: parts.bias,
    scale: parts.scale,
    addend: parts.addend,
    alpha,
    beta,
    slope: epilogue.slope,
    activation,
  };
}

/**
 * The kinds of microkernel that can multiply a dtype, best first:
 * `i8`, `u8` and `i16` take several small integers per lane, `bf16` two bfloat16, and `i32w` and `u32w` widen 32 bits to 64.
 */
const ARITHMETIC: Readonly<Record<DType, readonly string[]>> = {
  float64: ['f64'],
  float32: ['f32'],
  float16: ['f32'],
  bfloat16: ['bf16', 'f32'],
  float8_e4m3fn: ['f32'],
  float8_e5m2: ['f32'],
  complex64: ['c64'],
  complex128: ['c128'],
  int8: ['i8', 'i16', 'i32'],
  uint8: ['u8', 'i16', 'i32'],
  bool: ['u8', 'i16', 'i32'],
  int16: ['i16', 'i32'],
  uint16: ['i32'],
  int32: ['i32w', 'i64'],
  uint32: ['u32w', 'i64'],
  int64: ['i64'],
  uint64: ['i64'],
};

export function arithmeticOf({ a: { dtype }, b, output }: Pick<Product, 'a' | 'b' | 'output'>): readonly string[] {
  if (dtype === 'bfloat16' && b.dtype !== dtype) return ['f32'];
  // Unless relu looks at the sign, the high half of a sum that is narrowed to 32 bits never shows.
  const keepsLowHalf =
    (dtype === 'int32' || dtype === 'uint32') && byteWidth(output.matrix.dtype) === 4 && output.activation === 'none';
  return keepsLowHalf ? ['i32'] : ARITHMETIC[dtype];
}
