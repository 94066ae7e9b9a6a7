// Convolution on a staged image, where a table of offsets stands in for the patches.
import { byteWidth } from '@warpweft/dtype';
import { isIntegral } from '@warpweft/dtype/internal';
import { roundUp } from '@warpweft/tensor/internal';

import type { GemmJob } from '../../jobs/jobs.js';
import { axis, type Axis, type Matrix } from '../../jobs/matrix.js';
import { gemmJob, MAX_CHAIN, type GemmContext } from '../gemm.js';
import { ceilDiv, evenParts } from '../grid.js';
import { FIRST, productOf, type Product } from '../product.js';
import { moving } from './axes.js';
import {
  APART,
  outerAxes,
  outputByFeature,
  patchesOf,
  productByFeature,
  tapsOf,
  weightsOf,
  type Correlation,
} from './correlation.js';
import { cheapest, layoutsOf, MAX_HALO, withGaps } from './staging.js';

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

/** Of a piece of a long filter. Shorter ones stage the same cells more often. */
const [MIN_PIECE_TAPS, MAX_PIECE_TAPS] = [8, 512];

/** The outermost axis with several taps. Cutting that one keeps their order. */
function cutAxisOf({ sweeps }: Correlation): number {
  return sweeps.findIndex(({ taps }) => taps > 1);
}

/**
 * A filter that is too long to stage, or to sum in one chain, is cut into pieces, which are then taken as channels are.
 * This is the convolution with the first of them.
 */
export function pieceOf(correlation: Correlation): Correlation {
  const cut = cutAxisOf(correlation);
  if (cut < 0) return correlation;
  const { taps, stride, dilation } = correlation.sweeps[cut];
  const near = (MAX_HALO * stride) / Math.abs(dilation);
  if (tapsOf(correlation) <= MAX_CHAIN && (taps <= near || near < MIN_PIECE_TAPS)) return correlation;
  const most = Math.min((MAX_PIECE_TAPS * taps) / tapsOf(correlation), Math.max(near, MIN_PIECE_TAPS));
  const sweeps = correlation.sweeps.map((one, i) => (i === cut ? { ...one, taps: evenParts(taps, most) } : one));
  return { ...correlation, sweeps };
}

/** The pieces, as an axis of the image. */
function piecesOf(whole: Correlation, piece: Correlation): Axis {
  const cut = cutAxisOf(whole);
  const { taps, dilation } = piece.sweeps[cut];
  return moving(ceilDiv(whole.sweeps[cut].taps, taps), cut, taps * dilation);
}

/** With k over (channel, piece, tap). Absent weights fill the last piece. */
function productInPieces(whole: Correlation, piece: Correlation, pieces: Axis): Product {
  const cut = cutAxisOf(whole);
  const [a, b] = [weightsOf(piece, APART), patchesOf(piece, APART)];
  const [{ taps }, [channel, ...ownTaps]] = [piece.sweeps[cut], a.columns];
  const weights = {
    ...a,
    windows: [{ origin: 0, extent: whole.sweeps[cut].taps, stride: ownTaps[cut].stride }],
    columns: [channel, moving(pieces.size, 0, taps), ...ownTaps.with(cut, moving(taps, 0, 1))],
  };
  const patches = { ...b, rows: b.rows.toSpliced(1, 0, pieces) };
  return productOf(weights, patches, outputByFeature(piece, APART), whole.skipsAbsent);
}

/** Vectors run along the pixels. With one channel and one feature per group, this is depthwise convolution. */
export function directJob(problem: GemmContext, whole: Correlation): GemmJob {
  const { machine, kernel, isCompact } = problem;
  const correlation = kernel.kr === 1 ? pieceOf(whole) : whole;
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

  const laidOut = { ...correlation, sweeps: layout.sweeps };
  const pieces = correlation === whole ? undefined : piecesOf(whole, correlation);
  const product = pieces ? productInPieces(whole, laidOut, pieces) : productByFeature(laidOut, { ...APART, kr });
  const image: Matrix = {
    operand: FIRST,
    dtype: input.dtype,
    windows: [...layout.windows, { origin: 0, extent: channels, stride: channelStride }],
    batch: outerAxes(correlation, APART, imageStride, channels * channelStride).batch,
    rows: [moving(roundUp(channels, kr), sweeps.length, 1), pieces ?? axis(1, 0), ...layout.lineAxes],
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
  const job = gemmJob({ ...problem, product }, { kind: 'shifted', staging: { image, lines, taps }, gaps }, blocking);
  if (product.depth <= channels * tapsOf(whole) || isIntegral(kernel.sum) || kr > 1) return job;
  const defined = { ...whole, sweeps: layout.sweeps.map((sweep, i) => ({ ...sweep, taps: whole.sweeps[i].taps })) };
  const { a, b, skipsAbsent } = productByFeature(defined, APART);
  return { ...job, terms: { a, b, skipsAbsent } };
}
