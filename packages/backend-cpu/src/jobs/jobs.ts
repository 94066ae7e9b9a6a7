// What the planner asks of an engine. A job is one parallel computation with every choice already made.
//
// It is plain data, which reaches C++ field by field, by name. A microkernel called `kernel` crosses as its index.
import type { DType } from '@warpweft/dtype';
import { isIntegral } from '@warpweft/dtype/internal';
import type { Epilogue } from '@warpweft/gemm';

import type { AttentionJob } from './attention.js';
import type { DepthwiseJob } from './depthwise.js';
import type { Matrix } from './matrix.js';
import type { PoolJob } from './pool.js';
import type { DequantizeJob, QuantizedGemmJob, QuantizeJob, RepackJob, Weights } from './quantized.js';
import type { GatherJob, TopKJob } from './selection.js';
import type { RowsJob } from './rows.js';

/**
 * A register kernel of an engine: up to `mr` rows of a against micro-panels of `nr` columns of b.
 *
 * - `broadcast` multiplies each element of a by vectors along the rows of b.
 * - `indirect` is the same, but finds each row and each column of a through a table. No element of a may be absent.
 * - `shifted` finds each row of b through a table of offsets.
 * - `dot` runs its vectors along k, and so reorders the sum.
 * - `stencil` slides a, as a filter, over a plane. An engine that lists none is given no StencilJob.
 * - `quantized` decodes quantised weights in registers, and `expanded` reads them decoded to bytes. Both are optional.
 */
export interface Microkernel {
  /** Its place in the engine's list, where later is better. */
  readonly index: number;
  readonly arithmetic: string;
  readonly isa: string;
  readonly form: 'broadcast' | 'indirect' | 'shifted' | 'dot' | 'stencil' | 'quantized' | 'expanded';
  /** What a is read as. */
  readonly lhs: DType;
  /** What b is read as: the same, or a narrower type that widens as it is loaded. */
  readonly rhs: DType;
  readonly sum: DType;
  readonly mr: number;
  readonly nr: number;
  /** Packing pads k to a multiple of this. Above 1, the kernel reads only the micro-panels or the cells that it has packed. */
  readonly kr: number;
  /** About how long one multiply-add takes. */
  readonly cyclesPerTerm: number;
  /** Whether each step is a fused multiply-add, or in integers. */
  readonly exact: boolean;
}

/** A task is one block of rows and columns, of each of `blockBatch` matrices. */
export interface Grid {
  readonly batch: number;
  readonly rows: number;
  readonly columns: number;
  readonly blockBatch: number;
  readonly blockRows: number;
  readonly blockColumns: number;
}

/** A constant, or one of the scalars that each run is given. */
export type Scalar = number | { readonly argument: number };

/** One row of values, which runs down the result's rows or along its columns. */
export interface ChannelValues {
  readonly along: 'rows' | 'columns';
  readonly values: Matrix;
}

/** `matrix = activation(alpha · scale · sums + bias + beta · addend)` */
export interface Output extends Pick<Epilogue, 'activation' | 'slope'> {
  readonly matrix: Matrix;
  readonly alpha: Scalar;
  readonly beta: Scalar;
  readonly bias?: ChannelValues;
  /** `sum` tells whether integer sums are signed, which no kernel knows. */
  readonly scale?: ChannelValues & { readonly sum: DType };
  readonly addend?: Matrix;
}

/** What the epilogue computes in. A scale turns 32-bit integers into floats, where they lie. */
export function epilogueDTypeOf({ scale }: Output, sum: DType): DType {
  return scale && isIntegral(sum) ? 'float32' : sum;
}

/**
 * An image, laid out so that every tap is a plain shift. Each channel becomes `lines` lines of cells, padding included,
 * and tap t of pixel p is cell `p + taps[t].shift` of line `taps[t].line`. A stride of s makes s lines, one per phase.
 */
export interface Staging {
  readonly image: Matrix;
  readonly lines: number;
  readonly taps: readonly { readonly line: number; readonly shift: number }[];
}

/**
 * After every `pixels` columns of b, the staged lines have `cells` more, which are only a halo and start no pixel.
 * Blocks are whole rows of that many pixels. Only for a machine that `skipsGaps`.
 */
export interface Gaps {
  readonly pixels: number;
  readonly cells: number;
}

/** The largest shift. */
export function haloOf({ taps }: Pick<Staging, 'taps'>): number {
  return taps.reduce((most, { shift }) => Math.max(most, shift), 0);
}

/** How a block of b reaches the kernel. */
export type RhsSource =
  /** As contiguous rows (columns, for a dot kernel), in place if b has them. For a b that is small or used by few rows. */
  | { readonly kind: 'unpacked' }
  /** Packed into panels, block by block. */
  | { readonly kind: 'packed' }
  /** From a PackJob's panels, which it streams and prefetches. */
  | { readonly kind: 'prepacked'; readonly panels: Matrix }
  /** Widened to float32 panels, in blocks of whole steps and whole panels of the weights. `b` gives only the shape. */
  | { readonly kind: 'quantized'; readonly weights: Weights }
  /**
   * Staged, with (channel, line) as its rows: patches, without one copy per tap.
   * k runs over (channel / kr, tap, channel % kr).
   */
  | { readonly kind: 'shifted'; readonly staging: Staging; readonly gaps?: Gaps };

interface Parallel {
  readonly threads: number;
  readonly grid: Grid;
}

/** `target = source`, by way of the dtype `via`. */
export interface MapJob extends Parallel {
  readonly kind: 'map';
  readonly via: DType;
  readonly source: Matrix;
  readonly target: Matrix;
}

/**
 * A product of real floats as it is defined, for a job that multiplies further terms as zeros. Those make NaN of an
 * infinity, so each sum that comes out NaN is done again from here. The two have the same sums in row-major order,
 * though perhaps in another shape.
 */
export interface Terms {
  readonly a: Matrix;
  readonly b: Matrix;
  /** Whether a term with an absent factor is left out. Otherwise it multiplies as zero. */
  readonly skipsAbsent: boolean;
}

/** `output = epilogue(a · b)`. native/jobs/gemm.h has the loop nest. */
export interface GemmJob extends Parallel {
  readonly kind: 'gemm';
  readonly kernel: Microkernel;
  readonly depth: number;
  /** The blocks of the loop nest. Its nc is the grid's `blockColumns`, and mr is at most the kernel's. */
  readonly kc: number;
  readonly mc: number;
  readonly mr: number;
  /** Where it is less than `depth`, each task sums that much of k, and the parts are then added in order. */
  readonly splitDepth: number;
  /** Whether each block of k is summed from zero and then added. Otherwise it resumes from the sums so far. */
  readonly reorders: boolean;
  /** A task sums so much of its k, a multiple of kc, in a buffer of its own before it adds that to the rest. */
  readonly chainDepth: number;
  readonly terms?: Terms;
  /** Without it, every element of a is 1, and the job adds up the rows of b. */
  readonly a?: Matrix;
  readonly b: Matrix;
  readonly rhs: RhsSource;
  readonly output: Output;
  /** Whether the kernel runs straight on the operands, over all of k. They must all have contiguous rows. */
  readonly isSmall: boolean;
}

/** Packs all of `b` for a GemmJob whose kc is this grid's `blockRows`. `panels` has one row per matrix. */
export interface PackJob extends Parallel {
  readonly kind: 'pack';
  readonly kernel: Microkernel;
  readonly panels: Matrix;
  readonly b: Matrix;
}

/** What the two Winograd jobs agree on. native/jobs/winograd.cpp has the layouts. */
export interface WinogradVariant {
  readonly tile: '4x4' | '2x2' | '1x4';
  readonly kernel: Microkernel;
  readonly groups: number;
  readonly channels: number;
  readonly features: number;
  /** How many features are multiplied at once. */
  readonly chunk: number;
  /** The transformed weights, as one row per group. */
  readonly transformed: Matrix;
}

export interface WinogradWeightsJob {
  readonly kind: 'winogradWeights';
  readonly threads: number;
  readonly variant: WinogradVariant;
  /** (channel, tap) × features */
  readonly weights: Matrix;
}

/** Its grid is of groups, tiles and features. */
export interface WinogradJob extends Parallel {
  readonly kind: 'winograd';
  readonly variant: WinogradVariant;
  /** Of the result. */
  readonly height: number;
  readonly width: number;
  /** (image, row, column) × channels, padded to whole tiles */
  readonly image: Matrix;
  /** (image, row, column) × features */
  readonly output: Output;
  /** The same convolution as a GEMM, for the tiles that an outlier, an infinity or a NaN would spoil. */
  readonly direct: GemmJob;
  /** A tile is spoiled where the peaks of two parts of its input, or of its result, are more doublings apart. */
  readonly maxOctaves: number;
}

/**
 * Depthwise convolution with vectors along the rows. Its grid is of planes, and of the result's rows and columns.
 * Sum (i, j) is that of `filter[y][x] · image[i + y][j + x · dilation]`.
 */
export interface StencilJob extends Parallel {
  readonly kind: 'stencil';
  readonly kernel: Microkernel;
  readonly dilation: number;
  readonly filter: Matrix;
  /** With its padding. */
  readonly image: Matrix;
  readonly output: Output;
}

// prettier-ignore
export type Job =
  | AttentionJob
  | MapJob
  | PoolJob
  | GatherJob
  | TopKJob
  | RowsJob
  | GemmJob
  | PackJob
  | RepackJob
  | QuantizeJob
  | DequantizeJob
  | QuantizedGemmJob
  | WinogradWeightsJob
  | WinogradJob
  | DepthwiseJob
  | StencilJob;
