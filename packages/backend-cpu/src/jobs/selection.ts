// The jobs that pick elements out: gather and topK.
import type { DType } from '@warpweft/dtype';

import type { Grid } from './jobs.js';
import type { Matrix } from './matrix.js';

/** Row i of `out` is row `indices[i]` of `table`. Each matrix has one axis of rows, and one of columns. */
export interface GatherJob {
  readonly kind: 'gather';
  readonly threads: number;
  readonly grid: Grid;
  readonly table: Matrix;
  /** One column. */
  readonly indices: Matrix;
  /** The bytes of the element that an index outside the table gives. */
  readonly missing: readonly number[];
  readonly out: Matrix;
}

/** Each matrix is one row, and the grid is only a batch. native/jobs/top_k.cpp has the method. */
export interface TopKJob {
  readonly kind: 'topK';
  readonly threads: number;
  readonly grid: Grid;
  /** What the elements are compared as. */
  readonly via: DType;
  /** The most elements that are sifted at once. */
  readonly blockLength: number;
  readonly x: Matrix;
  readonly values: Matrix;
  readonly indices: Matrix;
}
