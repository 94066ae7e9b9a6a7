// Choosing how to lay an image out so that taps become shifts. See `Staging`.
//
// Along each axis, the taps either are shifts within a line, or get a line each. Shifts save copying. But they make the
// rows of the staged image longer than those of the result, and the kernel then computes the difference for nothing,
// unless it goes row by row and skips the gaps.
import { greatestCommonDivisor, roundUp } from '@warpweft/tensor/internal';

import { haloOf, type Gaps, type Staging } from '../../jobs/jobs.js';
import type { Axis, Window } from '../../jobs/matrix.js';
import { inputWindows, moving } from './axes.js';
import type { Sweep } from './sweeps.js';

interface AxisStaging {
  readonly lines: number;
  readonly lineStep: number;
  readonly origin: number;
  readonly halo: number;
  readonly taps: Staging['taps'];
}

export interface ImageLayout extends Omit<Staging, 'image'> {
  /** The sweeps with the idle pixels that the halos add. The result's windows drop those. */
  readonly sweeps: readonly Sweep[];
  readonly windows: readonly Window[];
  readonly lineAxes: readonly Axis[];
  /** The outermost has a step to spare, for the taps of the idle pixels at the very end. */
  readonly cellAxes: readonly Axis[];
  /** The largest shift. */
  readonly halo: number;
  /** Pixels computed per pixel kept. */
  readonly waste: number;
  readonly gaps?: Gaps;
}

/** Longer shifts stage more cells than they save. */
export const MAX_HALO = 2048;

function stageAxis({ taps, origin, stride, dilation }: Sweep, shifts: boolean): AxisStaging {
  const each = <T>(make: (tap: number) => T): T[] => Array.from({ length: taps }, (_, tap) => make(tap));
  const lineStep = greatestCommonDivisor(stride, Math.abs(dilation));
  if (!shifts || taps <= stride / lineStep) {
    return { lines: taps, lineStep: dilation, origin, halo: 0, taps: each((line) => ({ line, shift: 0 })) };
  }
  const first = Math.min((taps - 1) * dilation, 0);
  const placed = each((tap) => tap * dilation - first).map((cell) => ({
    line: (cell % stride) / lineStep,
    shift: Math.floor(cell / stride),
  }));
  return {
    lines: stride / lineStep,
    lineStep,
    origin: origin + first,
    halo: Math.floor(((taps - 1) * Math.abs(dilation)) / stride),
    taps: placed,
  };
}

function layOut(sweeps: readonly Sweep[], axes: readonly AxisStaging[], strides: readonly number[]): ImageLayout {
  const padded = sweeps.map((sweep, i) => (i > 0 ? { ...sweep, pixels: sweep.pixels + axes[i].halo } : sweep));
  const taps = axes.reduce<Staging['taps']>(
    (outer, { lines, taps: own }, i) =>
      outer.flatMap((tap) =>
        own.map(({ line, shift }) => ({ line: tap.line * lines + line, shift: tap.shift * padded[i].pixels + shift })),
      ),
    [{ line: 0, shift: 0 }],
  );
  return {
    sweeps: padded,
    windows: inputWindows(sweeps, strides).map((window, i) => ({ ...window, origin: axes[i].origin })),
    lineAxes: axes.map(({ lines, lineStep }, i) => moving(lines, i, lineStep)),
    cellAxes: sweeps.map(({ pixels, stride }, i) => moving(pixels + axes[i].halo + (i === 0 ? 1 : 0), i, stride)),
    lines: axes.reduce((count, { lines }) => count * lines, 1),
    taps,
    halo: haloOf({ taps }),
    waste: padded.reduce((ratio, { pixels }, i) => (ratio * pixels) / sweeps[i].pixels, 1),
  };
}

/** The same cells with no idle pixel, if only the innermost axis has any. A row's last panel is then partly empty. */
export function withGaps(layout: ImageLayout, sweeps: readonly Sweep[], nr: number): ImageLayout[] {
  const idle = sweeps.map(({ pixels }, i) => layout.sweeps[i].pixels - pixels);
  const last = sweeps.length - 1;
  if (idle.findIndex((count) => count > 0) !== last) return [];
  const { pixels } = sweeps[last];
  // Half a panel takes more than half the time.
  const computed = roundUp(pixels, nr / 2) + (pixels % nr > 0 ? nr / 4 : 0);
  return [{ ...layout, sweeps, waste: computed / pixels, gaps: { pixels, cells: idle[last] } }];
}

/** `strides` are the image's spatial ones. */
export function layoutsOf(sweeps: readonly Sweep[], strides: readonly number[]): ImageLayout[] {
  const layouts = Array.from({ length: 2 ** sweeps.length }, (_, choice) =>
    layOut(
      sweeps,
      sweeps.map((sweep, i) => stageAxis(sweep, ((choice >> i) & 1) === 1)),
      strides,
    ),
  );
  return layouts.filter(({ halo }) => halo <= MAX_HALO);
}

export function cheapest(layouts: readonly ImageLayout[], costOf: (layout: ImageLayout) => number): ImageLayout {
  return layouts.reduce((best, layout) => (costOf(layout) < costOf(best) ? layout : best));
}
