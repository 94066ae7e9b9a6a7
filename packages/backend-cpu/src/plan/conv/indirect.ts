// Convolution with vectors along the features, whose kernel reads each patch where it lies in the image.
import { sizeOf } from '@warpweft/tensor/internal';

import { reachOf } from '../../jobs/depthwise.js';
import type { MapJob } from '../../jobs/jobs.js';
import type { Axis, Matrix } from '../../jobs/matrix.js';
import { mapJob } from '../elementwise.js';
import { planOf, type GemmContext } from '../gemm.js';
import { packedJob, prepackedPlan } from '../packed.js';
import type { CpuPlan } from '../plan.js';
import { DERIVED, FIRST, productOf } from '../product.js';
import { inputWindows, moving } from './axes.js';
import { cellsByChannels, channelsLast, inputShapeOf, MAX_COPY_BYTES, type Copy } from './channels-last.js';
import { isChannelsLast, productByPixel, tapsOf, type Correlation } from './correlation.js';
import type { Sweep } from './sweeps.js';

/** Fewer channels are not worth moving to the innermost axis. */
const MIN_CHANNELS_LAST = 8;
/** In elements. The offsets within a patch have 32 bits. */
const MAX_PATCH_SPAN = 2 ** 28;
const MAX_DEPTH = 1 << 16;

/** The cells that an axis needs, padding included. One tap needs no cell that its stride steps over. */
function cellsOf(sweep: Sweep, window: number): Axis {
  return sweep.taps === 1
    ? moving(sweep.pixels, window, sweep.stride)
    : moving(reachOf(sweep, sweep.pixels), window, 1);
}

export function hasChannelsInside(correlation: Correlation): boolean {
  return isChannelsLast(correlation) || correlation.channels >= MIN_CHANNELS_LAST;
}

/** Whether the kernel can read the input itself: it has no padding, and is laid out as a copy would be. */
function needsNoCopy(correlation: Correlation): boolean {
  const { channels, sweeps, input } = correlation;
  const [, channelStride, ...spatial] = input.strides;
  const span = sweeps.reduce((sum, sweep, i) => sum + reachOf(sweep, 1) * spatial[i], channels * channelStride);
  if (span > MAX_PATCH_SPAN) return false;
  const isInside = sweeps.every((sweep) => sweep.origin === 0 && reachOf(sweep, sweep.pixels) <= sweep.inputSize);
  return isInside && input.dtype === 'float32' && hasChannelsInside(correlation) === isChannelsLast(correlation);
}

/** The same convolution of a float32 copy of the input that has its padding. */
export function ofPadded(
  correlation: Correlation,
  channelsInside = hasChannelsInside(correlation),
): Correlation & { readonly input: Copy } {
  const sweeps = correlation.sweeps.map((one, i) => {
    return { ...one, inputSize: cellsOf(one, i).size, origin: 0, stride: one.taps === 1 ? 1 : one.stride };
  });
  const shape = inputShapeOf({ ...correlation, sweeps });
  const copy = channelsLast({ ...correlation.input, dtype: 'float32' }, shape);
  const planar = [copy.strides[0], ...[0, ...shape.sizes].map((_, i) => sizeOf(shape.sizes.slice(i)))];
  return { ...correlation, sweeps, input: channelsInside ? copy : { ...copy, strides: planar } };
}

export function canReadPatches(correlation: Correlation): boolean {
  const depth = correlation.channels * tapsOf(correlation);
  if (correlation.skipsAbsent || depth === 0 || depth > MAX_DEPTH) return false;
  return needsNoCopy(correlation) || ofPadded(correlation).input.byteLength <= MAX_COPY_BYTES;
}

export function paddingJob(
  { machine }: GemmContext,
  correlation: Correlation,
  padded: Correlation,
  place: number,
): MapJob {
  const { input, sweeps } = correlation;
  const windows = inputWindows(sweeps, input.strides.slice(2));
  const arranged = ({ rows, columns, ...rest }: Matrix): Matrix =>
    isChannelsLast(correlation) || isChannelsLast(padded)
      ? { ...rest, rows, columns }
      : { ...rest, rows: [...columns, ...rows.slice(0, -1)], columns: rows.slice(-1) };
  const [source, target] = [input, padded.input].map((one, i) =>
    cellsByChannels([FIRST, place][i], one, inputShapeOf(padded)),
  );
  // The blocks are chosen for the strides, which windows would hide.
  const job = mapJob(arranged(source), arranged(target), 'float32', machine);
  return { ...job, source: arranged({ ...source, windows, rows: sweeps.map(cellsOf) }) };
}

export function indirectPlan(context: GemmContext, correlation: Correlation, tapsFirst: boolean): CpuPlan {
  const isConstant = correlation.weight.constant;
  const padded = needsNoCopy(correlation) ? undefined : ofPadded(correlation);
  const place = !padded ? FIRST : isConstant ? DERIVED + 1 : DERIVED;
  const { a, b, output } = productByPixel(padded ?? correlation, { tapsFirst });
  const problem = { ...context, product: productOf({ ...a, operand: place }, b, output) };
  const plan = isConstant ? prepackedPlan(problem) : planOf(packedJob(problem));
  if (!padded) return plan;
  const jobs = [paddingJob(context, correlation, padded, place), ...plan.jobs];
  return { ...plan, jobs, temporaries: [padded.input.byteLength] };
}
