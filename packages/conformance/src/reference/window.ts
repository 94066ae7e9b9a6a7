// Window geometry from a call's options, by counting rather than by the formulas that it checks.
import type { Padding, PerAxis, WindowAxis } from '@warpweft/conv';

import { sizeOf, type Shape } from './host-array.js';

export interface WindowSettings {
  readonly stride?: PerAxis;
  readonly dilation?: PerAxis;
  readonly padding?: Padding;
  readonly outputPadding?: PerAxis;
}

export function onAxis(value: PerAxis, axis: number): number {
  return typeof value === 'number' ? value : value[axis];
}

export function explicitPadding(
  padding: Exclude<Padding, 'same'> | undefined,
  axis: number,
): readonly [number, number] {
  if (padding === undefined || padding === 'valid') return [0, 0];
  const entry = typeof padding === 'number' ? padding : padding[axis];
  return typeof entry === 'number' ? [entry, entry] : entry;
}

/** Of a forward convolution. Where no window fits, `windows` is 0. */
export function forwardAxes(sizes: Shape, kernels: Shape, settings: WindowSettings): WindowAxis[] {
  return sizes.map((size, axis) => {
    const kernel = kernels[axis];
    const [stride, dilation] = [onAxis(settings.stride ?? 1, axis), onAxis(settings.dilation ?? 1, axis)];
    const lastTapOf = (window: number): number => window * stride + (kernel - 1) * dilation;
    let windows = 0;
    if (settings.padding === 'same') {
      while (windows * stride < size) windows++;
      const missing = Math.max(lastTapOf(windows - 1) + 1 - size, 0);
      return { size, windows, kernel, stride, dilation, padBefore: missing >> 1 };
    }
    const [padBefore, padAfter] = explicitPadding(settings.padding, axis);
    while (lastTapOf(windows) < padBefore + size + padAfter) windows++;
    return { size, windows, kernel, stride, dilation, padBefore };
  });
}

/** Of a transposed convolution, whose input holds the windows. Where padding leaves nothing, `size` is not positive. */
export function transposedAxes(windowCounts: Shape, kernels: Shape, settings: WindowSettings): WindowAxis[] {
  return windowCounts.map((windows, axis) => {
    const kernel = kernels[axis];
    const [stride, dilation] = [onAxis(settings.stride ?? 1, axis), onAxis(settings.dilation ?? 1, axis)];
    // With 'same' it is the adjoint of the forward convolution of an image of windows · stride cells.
    if (settings.padding === 'same')
      return forwardAxes([windows * stride], [kernel], { stride, dilation, padding: 'same' })[0];
    const [padBefore, padAfter] = explicitPadding(settings.padding, axis);
    const covered = (windows - 1) * stride + (kernel - 1) * dilation + 1;
    const size = covered + onAxis(settings.outputPadding ?? 0, axis) - padBefore - padAfter;
    return { size, windows, kernel, stride, dilation, padBefore };
  });
}

/** The spatial shapes of the image, the windows and the kernel, and how many elements each has. */
export function extentsOf(axes: readonly WindowAxis[], of: 'size' | 'windows' | 'kernel'): [Shape, number] {
  const shape = axes.map((axis) => axis[of]);
  return [shape, sizeOf(shape)];
}

/** `table[tap · windows + window]` is the cell that the tap lies on, or −1 in the padding. All three count row-major. */
export function cellTable(axes: readonly WindowAxis[]): Int32Array {
  let [table, outerTaps, outerWindows] = [Int32Array.of(0), 1, 1];
  for (const { size, windows, kernel, stride, dilation, padBefore } of axes) {
    const outer = table;
    table = new Int32Array(outer.length * kernel * windows);
    for (let tap = 0, index = 0; tap < outerTaps * kernel; tap++) {
      for (let window = 0; window < outerWindows * windows; window++) {
        const outerCell = outer[Math.floor(tap / kernel) * outerWindows + Math.floor(window / windows)];
        const cell = (window % windows) * stride + (tap % kernel) * dilation - padBefore;
        table[index++] = outerCell < 0 || cell < 0 || cell >= size ? -1 : outerCell * size + cell;
      }
    }
    outerTaps *= kernel;
    outerWindows *= windows;
  }
  return table;
}
