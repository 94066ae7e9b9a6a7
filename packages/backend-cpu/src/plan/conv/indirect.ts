// Convolution with vectors along the features, whose kernel reads each patch where it lies in the image.
import { byteWidth } from '@warpweft/dtype';

import { reachOf } from '../../jobs/depthwise.js';
import { axis, countOf, type Axis, type Matrix } from '../../jobs/matrix.js';
import { mapJob } from '../elementwise.js';
import { planOf, type GemmContext } from '../gemm.js';
import { packedJob, prepackedPlan } from '../packed.js';
import type { CpuPlan } from '../plan.js';
import { DERIVED, FIRST, productOf } from '../product.js';
import { inputWindows, moving } from './axes.js';
import { isChannelsLast, productByPixel, type Correlation } from './correlation.js';
import type { Sweep } from './sweeps.js';

/** Fewer channels are not worth moving to the innermost axis. */
const MIN_CHANNELS_LAST = 8;
/** In elements. The offsets within a patch have 32 bits. */
const MAX_PATCH_SPAN = 2 ** 28;

/** The cells that an axis needs, padding included. One tap needs no cell that its stride steps over. */
function cellsOf(sweep: Sweep, window: number): Axis {
  return sweep.taps === 1
    ? moving(sweep.pixels, window, sweep.stride)
    : moving(reachOf(sweep, sweep.pixels), window, 1);
}

export function paddedBytes({ images, groups, channels, sweeps }: Correlation): number {
  return images * groups * channels * countOf(sweeps.map(cellsOf)) * byteWidth('float32');
}

export function hasChannelsInside(correlation: Correlation): boolean {
  return isChannelsLast(correlation) || correlation.channels >= MIN_CHANNELS_LAST;
}

/** Whether the kernel can read the input itself: it has no padding, and is laid out as a copy would be. */
export function needsNoCopy(correlation: Correlation): boolean {
  const { channels, sweeps, input } = correlation;
  const [, channelStride, ...spatial] = input.strides;
  const span = sweeps.reduce((sum, sweep, i) => sum + reachOf(sweep, 1) * spatial[i], channels * channelStride);
  if (span > MAX_PATCH_SPAN) return false;
  const isInside = sweeps.every((sweep) => sweep.origin === 0 && reachOf(sweep, sweep.pixels) <= sweep.inputSize);
  return isInside && input.dtype === 'float32' && hasChannelsInside(correlation) === isChannelsLast(correlation);
}

/** The padded float32 copy of the input, and the same convolution of that. */
function padded(correlation: Correlation, operand: number): { from: Matrix; to: Matrix; reading: Correlation } {
  const { images, groups, channels, sweeps, input } = correlation;
  const [imageStride, channelStride, ...spatial] = input.strides;
  const [cells, count] = [sweeps.map(cellsOf), groups * channels];
  const [cellStep, channelStep] = hasChannelsInside(correlation) ? [count, 1] : [1, countOf(cells)];
  const steps = cells.map((_, i) => countOf(cells.slice(i + 1)) * cellStep);
  const strides = [count * countOf(cells), channelStep, ...steps];
  const arranged = (cells: readonly Axis[], channel: Axis): Pick<Matrix, 'rows' | 'columns'> =>
    channelStep === 1
      ? { rows: cells, columns: [channel] }
      : { rows: [channel, ...cells.slice(0, -1)], columns: cells.slice(-1) };
  return {
    from: {
      operand: FIRST,
      dtype: input.dtype,
      windows: inputWindows(sweeps, spatial),
      batch: [axis(images, imageStride)],
      ...arranged(cells, axis(count, channelStride)),
    },
    to: {
      operand,
      dtype: 'float32',
      batch: [axis(images, strides[0])],
      ...arranged(
        cells.map(({ size }, i) => axis(size, steps[i])),
        axis(count, channelStep),
      ),
    },
    reading: {
      ...correlation,
      input: { ...input, dtype: 'float32', strides },
      sweeps: sweeps.map((one, i) => ({
        ...one,
        inputSize: cells[i].size,
        origin: 0,
        stride: one.taps === 1 ? 1 : one.stride,
      })),
    },
  };
}

export function indirectPlan(context: GemmContext, correlation: Correlation, tapsFirst: boolean): CpuPlan {
  const isConstant = correlation.weight.constant;
  const copy = needsNoCopy(correlation) ? undefined : padded(correlation, isConstant ? DERIVED + 1 : DERIVED);
  const { a, b, output } = productByPixel(copy?.reading ?? correlation, { tapsFirst });
  const problem = { ...context, product: productOf({ ...a, operand: copy?.to.operand ?? FIRST }, b, output) };
  const plan = isConstant ? prepackedPlan(problem) : planOf(packedJob(problem));
  if (!copy) return plan;
  const jobs = [mapJob(copy.from, copy.to, 'float32', context.machine), ...plan.jobs];
  return { ...plan, jobs, temporaries: [paddedBytes(correlation)] };
}
