// Max and average pooling.
import type { WindowAxis } from '@warpweft/conv';

import { estimate, estimateMean, type Accuracy } from './accuracy.js';
import type { Estimate } from './contraction.js';
import type { HostArray } from './host-array.js';
import { cellTable, extentsOf } from './window.js';

export interface Pooling {
  readonly op: 'maxPool' | 'avgPool';
  readonly axes: readonly (WindowAxis & { readonly padAfter: number })[];
  readonly countPadding: boolean;
}

/** The cells of the image under each window of each plane, in row-major order. */
function windowsOf({ shape, values }: HostArray, axes: readonly WindowAxis[]): Float64Array[] {
  const table = cellTable(axes);
  const [[, cells], [, windows], [, taps]] = (['size', 'windows', 'kernel'] as const).map((of) => extentsOf(axes, of));
  const cellsOf = Array.from({ length: windows }, (_, window) =>
    Float64Array.from({ length: taps }, (_, tap) => table[tap * windows + window]).filter((cell) => cell >= 0),
  );
  return Array.from({ length: shape[0] * shape[1] * windows }, (_, index) =>
    cellsOf[index % windows].map((cell) => values[Math.floor(index / windows) * cells + cell] as number),
  );
}

/** For each window, how many of its taps lie on the image or its padding. With `ceilMode` some lie past both. */
function paddedCounts(axes: Pooling['axes']): number[] {
  return axes.reduce(
    (outer, { size, windows, kernel, stride, padBefore, padAfter }) => {
      const end = padBefore + size + padAfter;
      const counts = Array.from({ length: windows }, (_, window) => Math.min(kernel, end - window * stride));
      return outer.flatMap((count) => counts.map((own) => count * own));
    },
    [1],
  );
}

/** The image and the result are channels-first. */
export function pool(image: HostArray, { op, axes, countPadding }: Pooling, accuracy: Accuracy): Estimate {
  const [windows, counts] = [windowsOf(image, axes), paddedCounts(axes)];
  return estimate(windows.length, (index) => {
    const cells = windows[index];
    if (op === 'maxPool') return [cells.reduce((a, b) => Math.max(a, b), -Infinity), 0];
    return estimateMean(cells, countPadding ? counts[index % counts.length] : cells.length, accuracy);
  });
}
