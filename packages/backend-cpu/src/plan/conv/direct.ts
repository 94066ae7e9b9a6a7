// Convolution on a staged image, where a table of offsets stands in for the patches.
import { byteWidth } from '@warpweft/dtype';
import { roundUp } from '@warpweft/tensor/internal';

import type { GemmJob } from '../../jobs/jobs.js';
import type { Matrix } from '../../jobs/matrix.js';
import { gemmJob, type GemmContext } from '../gemm.js';
import { evenParts } from '../grid.js';
import { FIRST } from '../product.js';
import { moving } from './axes.js';
import { APART, outerAxes, productByFeature, type Correlation } from './correlation.js';
import { cheapest, layoutsOf, withGaps } from './staging.js';

/** In multiply-adds: staging a cell, and moving a sum to a result that it could not be computed in. */
const STAGING_COST = 5;
const SCATTER_COST = 5;
/** In multiply-adds per feature: calling the kernel for one more row of pixels. */
const ROW_COST = 128;
/** Fewer features take several panels at once, which a row of pixels seldom has. */
const MIN_ROWS_WITH_GAPS = 4;
/** A block holds at least one such row. */
const MAX_PIXELS_BETWEEN_GAPS = 1024;
/** Of the first-level cache: an unaligned row of b takes two lines, and a takes the rest. */
const BYTES_PER_TAP = 192;

/** Vectors run along the pixels. With one channel and one feature per group, this is depthwise convolution. */
export function directJob(problem: GemmContext, correlation: Correlation): GemmJob {
  const { machine, kernel, isCompact } = problem;
  const { channels, features, sweeps, input } = correlation;
  const { kr } = kernel;
  const [imageStride, channelStride, ...spatial] = input.strides;
  const rows = sweeps.flatMap(({ phases }) => phases).reduce((count, { size }) => count * size, features);
  const typicalColumns = rows < kernel.mr ? 2048 : 256;
  const rowPixels = sweeps[sweeps.length - 1].pixels;
  const skipsGaps =
    machine.skipsGaps && !isCompact && rows >= MIN_ROWS_WITH_GAPS && rowPixels <= MAX_PIXELS_BETWEEN_GAPS;
  const layouts = layoutsOf(sweeps, spatial).flatMap((one) => [
    one,
    ...(skipsGaps ? withGaps(one, sweeps, kernel.nr) : []),
  ]);
  const layout = cheapest(layouts, ({ lines, taps, halo, waste, gaps }) => {
    const staging = STAGING_COST * lines * (1 + halo / typicalColumns);
    const writing = gaps ? ROW_COST / rowPixels : waste > 1 ? SCATTER_COST : 0;
    return channels * (staging + (taps.length * Math.max(rows, 2)) / kr) * waste + writing * rows;
  });

  const product = productByFeature({ ...correlation, sweeps: layout.sweeps }, { ...APART, kr });
  const image: Matrix = {
    operand: FIRST,
    dtype: input.dtype,
    windows: [...layout.windows, { origin: 0, extent: channels, stride: channelStride }],
    batch: outerAxes(correlation, APART, imageStride, channels * channelStride).batch,
    rows: [moving(roundUp(channels, kr), sweeps.length, 1), ...layout.lineAxes],
    columns: layout.cellAxes,
  };
  const { lines, taps, halo, gaps } = layout;
  // The kernel jumps from line to line, which only works well while a tile's lines are in the first-level cache.
  const kc = evenParts(product.depth, isCompact ? 1 : (machine.level1Bytes / BYTES_PER_TAP) * kr, taps.length * kr);
  // Few rows do little with each cell, so their block had better stay in the first-level cache.
  const blockBytes = isCompact ? 0 : rows < kernel.mr ? machine.level1Bytes : machine.level2Bytes / 4;
  const cells = blockBytes / (((kc / taps.length) * lines + Math.min(rows, 24)) * byteWidth(kernel.rhs));
  const blocking = {
    kc,
    columnStep: gaps?.pixels ?? kernel.nr,
    maxColumns: Math.max(cells - halo, halo, 4 * kernel.nr),
    columnOverhead: (STAGING_COST * lines * kr) / taps.length,
    rowOverhead: 2 + (halo * lines * STAGING_COST) / (taps.length * rows),
  };
  return gemmJob({ ...problem, product }, { kind: 'shifted', staging: { image, lines, taps }, gaps }, blocking);
}
