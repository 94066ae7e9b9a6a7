// Max and average pooling as a job. native/jobs/pool.cpp has the loop nest.
import type { PaddedAxis } from '@warpweft/conv/internal';
import type { DType } from '@warpweft/dtype';

import type { Grid } from './jobs.js';
import type { Matrix } from './matrix.js';

/** An axis of the image, whose cells are `pitch` elements apart. The batch and the channels have windows of one cell. */
export interface PoolAxis extends PaddedAxis {
  readonly pitch: number;
  /** Which of a window's three loops runs over this axis's taps, if it has several. The last is the innermost. */
  readonly loop?: number;
}

/** Its grid is of windows: the last two axes are the rows and the columns, and the others the batch. */
export interface PoolJob {
  readonly kind: 'pool';
  readonly threads: number;
  readonly grid: Grid;
  readonly op: 'maxPool' | 'avgPool';
  readonly countPadding: boolean;
  readonly sum: DType;
  readonly axes: readonly PoolAxis[];
  /**
   * Vectors need windows that start one element apart. Where the columns' windows start a few apart, this is that
   * number: the windows in between are computed too, and dropped. Otherwise it is 1.
   */
  readonly spread: number;
  /** A window of more taps is halved, at most `levels` times over, and the halves' results are joined. */
  readonly maxTaps: number;
  readonly levels: number;
  /** One row, from the first cell to the last. */
  readonly image: Matrix;
  readonly out: Matrix;
}
