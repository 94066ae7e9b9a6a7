// The relation cell = window · stride + tap · dilation − padBefore, solved for the counters that a kernel has.
import type { WindowAxis } from '@warpweft/conv';
import { WarpweftError } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';
import { greatestCommonDivisor, sizeOf } from '@warpweft/tensor/internal';

import { Counter, countOf, type Affine } from '../addressing/affine.js';

/** One spatial axis, counted by window and tap. */
export interface Sliding {
  readonly window: Counter;
  readonly tap: Counter;
  readonly cell: Affine;
}

export function slide({ windows, kernel, stride, dilation, padBefore }: WindowAxis): Sliding {
  const [window, tap] = [new Counter(windows), new Counter(kernel)];
  return { window, tap, cell: window.times(stride).plus(tap.times(dilation)).plus(-padBefore) };
}

/**
 * One spatial axis, counted by cell and by the taps that can reach it, so that a stride wastes no work.
 *
 * With g = gcd(stride, dilation), the taps fall into stride / g phases, and those of one phase reach the same cells:
 *
 *     cell   = period · stride + phase · dilation + gap − padBefore
 *     tap    = phase + term · stride / g
 *     window = period − term · dilation / g
 *
 * Each cell has exactly one period, phase and gap < g. No tap reaches a cell whose gap is not 0.
 */
export interface Gathering {
  readonly period: Counter;
  readonly phase: Counter;
  readonly gap: Counter;
  readonly term: Counter;
  readonly cell: Affine;
  readonly tap: Affine;
  readonly window: Affine;
}

export function gather(axis: WindowAxis): Gathering {
  const { size, windows, kernel, padBefore } = axis;
  // A step that is never taken may be of any size, and would only multiply the phases.
  const [stride, dilation] = [windows > 1 ? axis.stride : 1, kernel > 1 ? axis.dilation : 1];
  const common = greatestCommonDivisor(stride, dilation);
  const phases = stride / common;
  const firstPeriod = Math.ceil((padBefore - (phases - 1) * dilation - (common - 1)) / stride);
  const periods = size === 0 ? 0 : Math.floor((padBefore + size - 1) / stride) - firstPeriod + 1;
  const [period, phase, gap, term] = [periods, phases, common, Math.ceil(kernel / phases)].map(
    (count) => new Counter(count),
  );
  const shifted = period.plus(firstPeriod);
  return {
    period,
    phase,
    gap,
    term,
    cell: shifted.times(stride).plus(phase.times(dilation)).plus(gap).plus(-padBefore),
    tap: phase.plus(term.times(phases)),
    window: shifted.plus(term.times(-dilation / common)),
  };
}

/** Gathering may visit this many places for each cell of the image, or this many in all. */
const [MAX_PLACES_PER_CELL, MAX_IDLE_PLACES] = [2 ** 12, 2 ** 20];

/**
 * Gathering visits whole periods, even where padding has trimmed nearly all of them. With steps that dwarf the image,
 * a few cells would keep a GPU busy for hours.
 */
export function checkGatherable(operation: string, axes: readonly WindowAxis[]): void {
  const places = countOf(axes.map(gather).flatMap(({ period, phase, gap }) => [period, phase, gap]));
  const sizes = each(axes, 'size');
  if (places <= Math.max(sizeOf(sizes) * MAX_PLACES_PER_CELL, MAX_IDLE_PLACES)) return;
  const steps = `stride ${show(each(axes, 'stride'))} and dilation ${show(each(axes, 'dilation'))}`;
  const problem = `${steps} are too long for a result of size ${show(sizes)}; take shorter steps, or less padding`;
  throw new WarpweftError('LIMIT_EXCEEDED', `${operation}: ${problem}`);
}

/** One member of each axis. */
export function each<Item, Key extends keyof Item>(axes: readonly Item[], key: Key): Item[Key][] {
  return axes.map((axis) => axis[key]);
}
