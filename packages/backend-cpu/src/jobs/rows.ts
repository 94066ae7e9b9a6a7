// A row program as the engines get it: code for a machine with one accumulator, in phases.
import type { DType } from '@warpweft/dtype';
import type { ActivationName, BinaryOp, UnaryOp } from '@warpweft/tensor/internal';

import type { Grid, Scalar } from './jobs.js';
import type { Matrix } from './matrix.js';

/** What `locate` gives for an element that is not the one sought. */
export const NOWHERE = 2 ** 31 - 1;

/**
 * An instruction changes the accumulator, with its slot as the second operand. Slots beyond the phase's list are locals.
 *
 * - `locate` gives an element's position along its row if it is NaN, or as large as the slot's value.
 * - A reduction joins each row of the block to the slot's value for that row, and leaves the accumulator as it is.
 */
export type RowInstruction =
  | { readonly op: 'load' | 'store' | BinaryOp | 'locate' | RowReduction; readonly slot: number }
  | { readonly op: UnaryOp | 'square' }
  | { readonly op: 'activate'; readonly activation: ActivationName; readonly slope: number };

export type RowReduction = 'reduceAdd' | 'reduceMax' | 'reduceMin';

/** Rows in a thread's scratch memory, in elements. With a pitch of 0, one row stands for all. */
export interface RowBuffer {
  readonly offset: number;
  readonly pitch: number;
}

/**
 * An operand of a phase's code. A buffer is filled from `load` or `scalar` before the code runs, and is copied to `store`
 * afterwards. Without a buffer, the code uses the matrix where it lies.
 */
export interface RowSlot {
  /** Whether it has one value for each row of the block. Otherwise its rows are contiguous. */
  readonly isSplat: boolean;
  readonly buffer?: RowBuffer;
  readonly load?: Matrix;
  readonly scalar?: Scalar;
  readonly store?: Matrix;
}

/**
 * A walk runs on every element of a block, and its matrices have the grid's shape. Any other phase runs once for each of
 * the program's rows. Its matrices have a column for each such row, and a row for each block along it.
 */
export interface RowPhase {
  readonly isWalk: boolean;
  readonly slots: readonly RowSlot[];
  readonly locals: number;
  readonly code: readonly RowInstruction[];
}

/** Each block goes through all the phases in turn. Vectors always run along the rows of the grid. */
export interface RowsJob {
  readonly kind: 'rows';
  readonly threads: number;
  readonly grid: Grid;
  readonly dtype: DType;
  /** Whether the program's rows are the grid's columns, so that each lane of a vector has a row of its own. */
  readonly isAcross: boolean;
  /** A walk takes this much of the program's rows at a time. */
  readonly chunk: number;
  readonly phases: readonly RowPhase[];
  /** How many elements hold all the buffers. */
  readonly scratch: number;
}
