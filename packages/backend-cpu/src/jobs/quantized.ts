// Quantised weights as both engines keep them, and the jobs that write and read them.
//
// A panel has 16 rows of the matrix, interleaved so that the lanes of a vector are rows. It is a run of blocks, one for
// each GGUF block of a row, and each block is:
//
//   d       float16[row]
//   dmin    float16[row]            where the format has offsets
//   scales  int8[group][row]        K formats only, above `scaleZero`; in q2_K, the low nibble
//   mins    uint8[group][row]       q4_K and q5_K only; q2_K has them in the high nibble of the scales
//   codes   uint8[step][line][row][4]
//
// A step is 32 codes of each row, in eight quads, and has a line for each bit of a code. The first `lowBits` lines hold
// the codes' low bits, and the others the rest. In such a plane of b bits, code c of quad q lies in byte c of line
// floor(q · b / 8), from bit q · b % 8 up. So one shift and one mask give each lane four consecutive codes of its row.
// Codes keep the values that GGUF gives them: signed in q8_0, and otherwise above the format's zero. Padding rows are 0.
import type { QuantizedFormat } from '@warpweft/quant';
import { blockFormats, PANEL_ROWS, type MatrixFormat } from '@warpweft/quant/internal';

import type { Grid, Microkernel, Output } from './jobs.js';
import type { Matrix } from './matrix.js';

export const STEP_DEPTH = 32;
export const LINE_BYTES = 4 * PANEL_ROWS;

/** native/core/quantized.h has the same numbers. Places are in bytes from the start of a block. */
export interface PanelLayout {
  readonly lowBits: number;
  readonly highBits: number;
  readonly scaleZero: number;
  readonly scalesAt: number;
  /** Equal to `scalesAt` where the two share their bytes. */
  readonly minsAt: number;
  readonly codesAt: number;
  readonly blockBytes: number;
}

export function panelLayoutOf(format: QuantizedFormat): PanelLayout {
  const { blockLength, groupLength, code, scale, offset } = blockFormats[format];
  const groupBytes = scale.groups ? (blockLength / groupLength) * PANEL_ROWS : 0;
  const scalesAt = (offset ? 4 : 2) * PANEL_ROWS;
  const minsAt = scalesAt + (offset?.groups && offset.groups.bits > 4 ? groupBytes : 0);
  const [lowBits, codesAt] = [code.planes[0].bits, minsAt + groupBytes];
  const blockBytes = codesAt + (blockLength / STEP_DEPTH) * code.bits * LINE_BYTES;
  const scaleZero = scale.groups?.zero ?? 0;
  return { lowBits, highBits: code.bits - lowBits, scaleZero, scalesAt, minsAt, codesAt, blockBytes };
}

export function panelBytesOf({ format, columns }: Omit<MatrixFormat, 'rows'>): number {
  return (columns / blockFormats[format].blockLength) * panelLayoutOf(format).blockBytes;
}

export interface Weights {
  readonly format: QuantizedFormat;
  /** Of uint8, with a contiguous row for each panel. */
  readonly panels: Matrix;
}

/** The little-endian 32 bits at byte `from` of a GGUF block, rotated left and then masked. They lie within the block. */
export interface BitMove {
  readonly from: number;
  readonly rotation: number;
  readonly mask: number;
}

/** Row j's `bytes` at `at + j · bytes` of a panel's block are the OR of the moves. */
export interface PanelField {
  readonly at: number;
  readonly bytes: 1 | 2 | 4;
  readonly moves: readonly BitMove[];
}

/** Makes panels of GGUF blocks, with no knowledge of formats. Its grid is of panels and of a row's blocks. */
export interface RepackJob {
  readonly kind: 'repack';
  readonly threads: number;
  readonly grid: Grid;
  /** They cover a panel's block. */
  readonly fields: readonly PanelField[];
  /** Of uint8, with contiguous rows. There may be fewer than fill the last panel. */
  readonly blocks: Matrix;
  readonly panels: Matrix;
}

/** Rounds `source`, read as float32, to GGUF blocks. Its grid is that of the source, cut at whole blocks. */
export interface QuantizeJob {
  readonly kind: 'quantize';
  readonly threads: number;
  readonly grid: Grid;
  readonly format: 'q8_0' | 'q4_0';
  readonly source: Matrix;
  /** Of uint8, with contiguous rows. */
  readonly blocks: Matrix;
}

/**
 * Row i of `out` is row `indices[i]` of the weights, or NaN if they have no such row. Its grid is that of `out`, cut at
 * whole steps. Without indices it is row i, there is one matrix, and the grid is cut at whole panels too.
 */
export interface DequantizeJob {
  readonly kind: 'dequantize';
  readonly threads: number;
  readonly grid: Grid;
  readonly weights: Weights;
  /** Of the weights. */
  readonly rows: number;
  /** Of int32, with one axis of rows, and one column. */
  readonly indices?: Matrix;
  readonly out: Matrix;
}

/**
 * `output = epilogue(a · weightsᵀ)`, in float32 sums of any order. All of `a` is first rounded to 8 bits, if the kernel
 * reads int8. The grid has one matrix, and is cut at whole tiles of the kernel. `depth` is not 0.
 */
export interface QuantizedGemmJob {
  readonly kind: 'quantizedGemm';
  readonly threads: number;
  readonly grid: Grid;
  /** Of the form `quantized` or `expanded`. */
  readonly kernel: Microkernel;
  readonly depth: number;
  /** How much of k an `expanded` kernel is given at once: whole blocks of the format. */
  readonly kc: number;
  readonly a: Matrix;
  readonly weights: Weights;
  readonly output: Output;
}
