// Depthwise convolution as a filter that slides over each plane. The constants were chosen with apps/bench on AMD Zen 3.
import { byteWidth } from '@warpweft/dtype';

import type { ChannelValues, Microkernel, Output, StencilJob } from '../../jobs/jobs.js';
import { axis, type Matrix } from '../../jobs/matrix.js';
import type { GemmContext } from '../gemm.js';
import { balancedGrid, threadsFor } from '../grid.js';
import {
  APART,
  isChannelsLast,
  outputByFeature,
  patchesOf,
  pixelsOf,
  tapsOf,
  weightsOf,
  type Correlation,
} from './correlation.js';

/** Longer rows would leave a block too few of them, for the lines above and below that it has to stage too. */
const MAX_ROW_BYTES = 1024;
/** In multiply-adds: staging a cell, and finishing a sum. */
const MOVING_COST = 10;
/** A plane with fewer multiply-adds does not pay for setting it up. */
const MIN_PLANE_TERMS = 6000;
/** A filter that reaches further would have a block stage more cells than it has. */
const MAX_HALO = 128;

/** Whether each plane has a filter of its own, which moves cell by cell and covers neighbouring lines. */
export function isStencil({ channels, features, sweeps, skipsAbsent }: Correlation): boolean {
  if (channels !== 1 || features !== 1 || sweeps.length !== 2 || skipsAbsent) return false;
  const [down, across] = sweeps;
  const isNear = sweeps.every(({ taps, dilation }) => (taps - 1) * dilation <= MAX_HALO);
  return isNear && down.taps > 1 && down.dilation === 1 && down.stride === 1 && across.stride === 1;
}

/** Narrow planes waste lanes here, and filters of one column are plain shifts of a whole plane. */
export function suitsStencil(correlation: Correlation, { nr }: Microkernel): boolean {
  const { taps, pixels } = correlation.sweeps[1];
  const isWide = taps > 1 && pixels > (3 / 8) * nr;
  return isWide && !isChannelsLast(correlation) && pixelsOf(correlation) * tapsOf(correlation) >= MIN_PLANE_TERMS;
}

/** A matrix of one row, whose columns run over two spatial axes, as the plane that it is. */
function asPlane(matrix: Matrix): Matrix {
  return { ...matrix, rows: matrix.columns.slice(-2, -1), columns: matrix.columns.slice(-1) };
}

function planesOf({ matrix, addend, bias, scale, ...scaling }: Output, rows: number): Output {
  const repeated = ({ values }: ChannelValues): Matrix => ({ ...values, columns: [axis(rows, 0)] });
  return {
    ...scaling,
    matrix: asPlane(matrix),
    addend: addend && asPlane(addend),
    bias: bias && { ...bias, values: repeated(bias) },
    scale: scale && { ...scale, values: repeated(scale) },
  };
}

export function stencilJob({ machine, kernel, isCompact }: GemmContext, correlation: Correlation): StencilJob {
  const [down, across] = correlation.sweeps;
  const extent = { batch: correlation.images * correlation.groups, rows: down.pixels, columns: across.pixels };
  const [haloRows, haloColumns] = [down.taps - 1, (across.taps - 1) * across.dilation];
  const pixels = asPlane(patchesOf(correlation, APART));
  const image = {
    ...pixels,
    rows: [{ ...pixels.rows[0], size: extent.rows + haloRows }],
    columns: [{ ...pixels.columns[0], size: extent.columns + haloColumns }],
  };

  const width = byteWidth(kernel.sum);
  const maxColumns = Math.min(isCompact ? kernel.nr : MAX_ROW_BYTES / width, extent.columns + kernel.nr);
  const cachedRows = (2 * machine.level1Bytes) / ((maxColumns + haloColumns) * width);
  const model = {
    rowStep: kernel.mr,
    columnStep: kernel.nr,
    maxRows: isCompact ? kernel.mr : Math.max(cachedRows, 2 * haloRows),
    maxColumns,
    columnOverhead: haloRows / 2,
    rowOverhead: haloColumns / 2 + kernel.nr / 2,
  };
  const terms = extent.batch * pixelsOf(correlation) * (tapsOf(correlation) + MOVING_COST);
  const threads = threadsFor(machine, terms * kernel.cyclesPerTerm);
  return {
    kind: 'stencil',
    threads,
    grid: balancedGrid(extent, model, threads),
    kernel,
    dilation: across.dilation,
    filter: asPlane(weightsOf(correlation, APART)),
    image,
    output: planesOf(outputByFeature(correlation, APART), extent.rows),
  };
}
