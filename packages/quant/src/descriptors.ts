// The problems that a backend sees.
//
// A device keeps a quantised matrix as panels of PANEL_ROWS rows, one after the other, with the last one padded. What
// lies where in a panel is up to the device, but a panel depends on no other, so a matrix loads piece by piece.
// Bindings of panels and of GGUF blocks count in bytes.
import type { DType } from '@warpweft/dtype';
import type { MatmulDescriptor } from '@warpweft/gemm';
import type { Descriptor, ElementwiseOperand } from '@warpweft/tensor/backend';

import type { QuantizedFormat } from './formats.js';

export const PANEL_ROWS = 16;

export interface MatrixFormat {
  readonly format: QuantizedFormat;
  readonly rows: number;
  /** A multiple of the format's block length. */
  readonly columns: number;
}

/**
 * Writes ceil(rows / PANEL_ROWS) whole panels; inputs `[blocks]`, which are row after row as in a GGUF file, from the
 * start of their buffer. The kernel's `panelBytes` is the size of a panel, which may depend on format and columns only.
 * `out` starts a whole number of panels into its buffer. Neither size is 0.
 */
export interface RepackDescriptor extends Descriptor, MatrixFormat {
  readonly op: 'repack';
}

/** Writes the GGUF blocks that `quantizeBlock` gives, row after row from the start of `out`'s buffer; inputs `[source]`. */
export interface QuantizeDescriptor extends Descriptor, MatrixFormat {
  readonly op: 'quantize';
  readonly format: 'q8_0' | 'q4_0';
  /** float32, float16, bfloat16, or float64, which is first rounded to float32. With strides over `[rows, columns]`. */
  readonly source: ElementwiseOperand;
}

/**
 * `out[i, j] = matrix[indices[i], j]`, decoded in float32 and then cast; inputs `[panels, indices?]`. Here i runs over
 * `indexShape`, which may have no axis. An index outside [0, rows) reads nothing and gives NaN.
 */
export interface DequantizeDescriptor extends Descriptor, MatrixFormat {
  readonly op: 'dequantize';
  readonly indexShape: readonly number[];
  /** int32, with strides over `indexShape`. Where it is absent, `indexShape` is `[rows]` and row i is taken. */
  readonly indices?: ElementwiseOperand;
  /** float32, or without indices any float of 16 bits or more. With strides over `[...indexShape, columns]`. */
  readonly out: ElementwiseOperand;
}

/**
 * A matmul whose `a` is float32, and whose `b` is a 16- or 8-bit float that every batch shares. The bias may have b's
 * dtype. All else is as if `b` had been cast.
 */
export interface MixedMatmulDescriptor extends Omit<MatmulDescriptor, 'op'> {
  readonly op: 'mixedMatmul';
}

/**
 * A matmul of float32, float16 or bfloat16 `a` by the transpose of a quantised n × k matrix; inputs
 * `[a, panels, addend?, bias?, scale?]`. All else is as if that had been decoded to float32. k may be 0.
 */
export interface QuantizedMatmulDescriptor extends Omit<MatmulDescriptor, 'op' | 'b'> {
  readonly op: 'quantizedMatmul';
  readonly format: QuantizedFormat;
  /**
   * Permits a kernel to replace each row of `a` by 8-bit codes, in blocks of 32 to 256 that lie within the aligned runs
   * of 256. A block's float32 scale is its largest magnitude over 127, and codes round to nearest. Offsets multiply the
   * rounded values too. A NaN or an infinity in a row leaves no finite sum of that row. Never set with 'sequential'.
   */
  readonly quantizeInput: boolean;
}

/** With `quantizeInput`, a value moves by at most this much of the largest magnitude in its aligned run of 256. */
export const INPUT_ROUNDING = 1 / 250;

/** The dtypes of weights that float32 inputs take besides their own. */
export const NARROW_FLOATS = [
  'float16',
  'bfloat16',
  'float8_e4m3fn',
  'float8_e5m2',
] as const satisfies readonly DType[];
