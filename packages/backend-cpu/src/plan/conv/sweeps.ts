// One spatial axis of a sliding window, in the direction that the result is computed.
import type { WindowAxis } from '@warpweft/conv';
import { WarpweftError } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';
import { greatestCommonDivisor, sizeOf } from '@warpweft/tensor/internal';

import type { DepthwiseSweep } from '../../jobs/depthwise.js';

/** Result cells that have the same input cells under their taps, but other weights. */
export interface Phase {
  readonly size: number;
  readonly cellStep: number;
  readonly tapStep: number;
}

/**
 * Tap j of pixel q reads input cell `origin + q · stride + j · dilation`, with kernel position `firstTap + j · tapStep`,
 * and adds to result cell `firstCell + q · cellStep`. Each phase moves the last two further. Cells outside are absent.
 * Only a depthwise job takes a `spacing` above 1.
 */
export interface Sweep extends DepthwiseSweep {
  readonly resultSize: number;
  readonly firstTap: number;
  readonly tapStep: number;
  readonly firstCell: number;
  readonly cellStep: number;
  readonly phases: readonly Phase[];
}

/** Transposed sweeps also visit cells that are not in the result: at most so many per cell, or so many in all. */
const MAX_VISITS_PER_CELL = 4096;
const MAX_IDLE_VISITS = 2 ** 20;

export function forwardSweep({ size, windows, kernel, stride, dilation, padBefore }: WindowAxis): Sweep {
  const steps = { stride: windows > 1 ? stride : 1, dilation: kernel > 1 ? dilation : 1 };
  return {
    inputSize: size,
    resultSize: windows,
    pixels: windows,
    taps: kernel,
    origin: -padBefore,
    ...steps,
    spacing: 1,
    firstTap: 0,
    tapStep: 1,
    firstCell: 0,
    cellStep: 1,
    phases: [],
  };
}

/** A transposed convolution as a forward one: the flipped kernel slides over windows that are spread a stride apart. */
export function spreadSweep(axis: WindowAxis): Sweep {
  const { size, windows, kernel, stride, padBefore } = axis;
  const forward = forwardSweep(axis);
  const steps = { stride: 1, spacing: windows > 1 ? stride : 1, firstTap: kernel - 1, tapStep: -1 };
  const origin = padBefore - (kernel - 1) * forward.dilation;
  return { ...forward, ...steps, inputSize: windows, resultSize: size, pixels: size, origin };
}

/**
 * The image's cells in at most three classes, each of them an ordinary sweep over the windows with stride 1. So no zero
 * is inserted between the windows, and none multiplied.
 *
 * Kernel positions that are a period apart reach cells that are whole strides apart. So position `p + j · period` of
 * window `q − j · lag` lands on the same cell for every j: `q · stride + p · dilation − padBefore`. The first few p have
 * one more such j than the others. Where stride and dilation share a factor, there are also cells that no p reaches.
 */
function transposedSweeps(axis: WindowAxis): Sweep[] {
  const { size, windows, kernel, padBefore } = axis;
  const dilation = kernel > 1 ? axis.dilation : 1;
  const stride =
    windows > 1 ? axis.stride : Math.min(axis.stride, Math.max(size + padBefore, (kernel - 1) * dilation + 1));
  const common = greatestCommonDivisor(stride, dilation);
  const [period, lag] = [stride / common, dilation / common];

  const sweep = (firstTap: number, taps: number, offset: number, phases: Phase[]): Sweep[] => {
    if (phases.some((phase) => phase.size === 0)) return [];
    const farthest = phases.reduce((cell, phase) => cell + (phase.size - 1) * phase.cellStep, offset);
    const origin = Math.ceil((padBefore - farthest) / stride);
    const pixels = Math.floor((size - 1 + padBefore - offset) / stride) + 1 - origin;
    if (pixels <= 0) return [];
    const firstCell = origin * stride + offset - padBefore;
    const steps = { stride: 1, spacing: 1, dilation: taps > 1 ? -lag : 1, tapStep: period, cellStep: stride };
    return [
      {
        inputSize: windows,
        resultSize: size,
        pixels,
        taps,
        origin,
        ...steps,
        firstTap: taps > 0 ? firstTap : 0,
        firstCell,
        phases,
      },
    ];
  };
  const [taps, longer] = [Math.floor(kernel / period), kernel % period];
  const positions = (count: number): Phase[] => [{ size: count, cellStep: dilation, tapStep: 1 }];
  const unreached = [
    { size: period, cellStep: common, tapStep: 0 },
    { size: common - 1, cellStep: 1, tapStep: 0 },
  ];
  return [
    ...sweep(0, taps + 1, 0, positions(longer)),
    ...sweep(longer, taps, longer * dilation, positions(period - longer)),
    ...sweep(0, 0, 1, unreached),
  ];
}

/** Sweeps visit whole periods, even where padding has trimmed nearly all of them. A few cells could so take hours. */
function checkVisits(axes: readonly WindowAxis[], classes: readonly Sweep[][]): void {
  const visitsOf = ({ pixels, phases }: Sweep): number => phases.reduce((count, { size }) => count * size, pixels);
  const visits = sizeOf(classes.map((sweeps) => sweeps.reduce((sum, sweep) => sum + visitsOf(sweep), 0)));
  const sizes = axes.map(({ size }) => size);
  if (visits <= Math.max(sizeOf(sizes) * MAX_VISITS_PER_CELL, MAX_IDLE_VISITS)) return;
  const steps = `stride ${show(axes.map(({ stride }) => stride))} and dilation ${show(axes.map(({ dilation }) => dilation))}`;
  const problem = `${steps} are too long for a result of size ${show(sizes)}; take shorter steps, or less padding`;
  throw new WarpweftError('LIMIT_EXCEEDED', `cpu: ${problem}`);
}

/** Every combination of the axes' classes. Together they reach each cell of the image once. */
export function transposedParts(axes: readonly WindowAxis[]): Sweep[][] {
  const classes = axes.map(transposedSweeps);
  checkVisits(axes, classes);
  return classes.reduce<Sweep[][]>(
    (parts, sweeps) => sweeps.flatMap((sweep) => parts.map((part) => [...part, sweep])),
    [[]],
  );
}
