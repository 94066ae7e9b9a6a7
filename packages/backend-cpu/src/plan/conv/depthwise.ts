// Depthwise convolution with vectors along the channels. The constants were chosen with apps/bench on AMD Zen 3.
import { byteWidth } from '@warpweft/dtype';

import { reachOf, sliceOf, type DepthwiseJob } from '../../jobs/depthwise.js';
import { axis, hasRowsOf, simplify, type Matrix } from '../../jobs/matrix.js';
import { mapJob, sumDType } from '../elementwise.js';
import type { GemmContext } from '../gemm.js';
import { balancedGrid, evenParts, threadsFor, type BlockModel } from '../grid.js';
import type { CpuPlan } from '../plan.js';
import { DERIVED, FIRST, mirrored, SECOND } from '../product.js';
import { cellsByChannels, inputShapeOf } from './channels-last.js';
import { APART, pixelsOf, productByFeature, tapsOf, type Correlation } from './correlation.js';

/** Channels that fill a cache line, and the widest vector. */
const COLUMN_STEP = 16;
/** Of the channels of a block that is copied, and of one that is read where it lies. */
const STAGED_LINE_BYTES = 256;
const MAX_LINE_BYTES = 2048;
/** Of the slices under one window. A block may take about twice that on each thread. */
const MAX_STAGED_BYTES = 4 << 20;

function imageOf(correlation: Correlation): Matrix {
  return simplify(cellsByChannels(FIRST, correlation.input, inputShapeOf(correlation)));
}

/** Whether each channel has one filter of its own, and the least that a task would copy is not too much. */
export function isDepthwise(correlation: Correlation): boolean {
  const { channels, features, sweeps, input } = correlation;
  if (channels !== 1 || features !== 1) return false;
  const sum = sumDType(input.dtype);
  const bytes = reachOf(sweeps[0], 1) * sliceOf(sweeps).cells * COLUMN_STEP * byteWidth(sum);
  return bytes <= MAX_STAGED_BYTES || hasRowsOf(imageOf(correlation), sum);
}

/** Blocks of whole slices, which stay in the second-level cache if those that they share with others leave room. */
function stagedBlocks({ machine, isCompact }: GemmContext, { groups, sweeps }: Correlation, width: number): BlockModel {
  const [outer, slice] = [sweeps[0], sliceOf(sweeps)];
  const bytes = isCompact ? 0 : machine.level2Bytes / 2;
  const halo = Math.ceil((reachOf(outer, 1) - 1) / outer.spacing);
  const lineBytes = Math.min(bytes / (Math.min(4 * halo + 1, outer.inputSize) * slice.cells), STAGED_LINE_BYTES);
  const maxColumns = evenParts(groups, lineBytes / width, COLUMN_STEP);
  const fresh = Math.max(bytes / (maxColumns * width * slice.cells) - halo, isCompact ? 0 : halo);
  const slices = (fresh * outer.spacing) / outer.stride;
  return {
    rowStep: slice.pixels,
    columnStep: COLUMN_STEP,
    maxRows: Math.min(slices, outer.pixels) * slice.pixels,
    maxColumns,
    columnOverhead: (halo * slice.pixels) / 2 + 1,
    rowOverhead: 8,
  };
}

export function depthwisePlan(context: GemmContext, correlation: Correlation): CpuPlan {
  const { machine, kernel, isCompact } = context;
  const { images, groups, sweeps, input } = correlation;
  const [image, sum, taps] = [imageOf(correlation), sumDType(input.dtype), tapsOf(correlation)];
  const width = byteWidth(sum);

  // The groups of the general form become the features of a single one.
  const [groupStride, , , ...spatial] = correlation.weight.strides;
  const weight = { ...correlation.weight, strides: [0, groupStride, 0, ...spatial] };
  const product = mirrored(productByFeature({ ...correlation, groups: 1, features: groups, weight }, APART));

  const model = hasRowsOf(image, sum)
    ? {
        rowStep: 1,
        columnStep: COLUMN_STEP,
        maxRows: product.rows,
        maxColumns: isCompact ? COLUMN_STEP : MAX_LINE_BYTES / width,
        columnOverhead: 1 + ((reachOf(sweeps[0], 1) - 1) * sliceOf(sweeps).pixels) / 8,
        rowOverhead: 48,
        sharingOverhead: groups / 8,
      }
    : stagedBlocks(context, correlation, width);
  const threads = threadsFor(machine, (images * pixelsOf(correlation) * groups * taps) / 8);
  const weights = { ...product.b, batch: [] };
  const job: DepthwiseJob = {
    kind: 'depthwise',
    isa: kernel.isa,
    threads,
    grid: balancedGrid(product, model, threads),
    sum,
    sweeps,
    image,
    weights,
    skipsAbsent: correlation.skipsAbsent,
    output: product.output,
  };
  if (!weight.constant || hasRowsOf(weights, sum)) return { jobs: [job] };

  const dense = { operand: DERIVED, dtype: sum, batch: [], rows: [axis(taps, groups)], columns: [axis(groups, 1)] };
  const jobs = [mapJob(weights, dense, sum, machine)];
  return {
    jobs: [{ ...job, weights: dense }],
    derived: { source: SECOND, isConstant: true, byteLength: taps * groups * width, jobs },
  };
}
