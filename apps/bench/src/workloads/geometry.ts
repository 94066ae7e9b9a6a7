// Shapes, coordinates, and windows that slide over an image.

export type Shape = readonly number[];
export type PerAxis = number | Shape;

/** Each has one entry per spatial axis. Padding is the same at both ends. */
export interface Window {
  readonly kernel: Shape;
  readonly stride: Shape;
  readonly padding: Shape;
  readonly dilation: Shape;
}

export type WindowSettings = Partial<Record<'stride' | 'padding' | 'dilation', PerAxis>>;

export function sizeOf(shape: Shape): number {
  return shape.reduce((size, length) => size * length, 1);
}

export function coordinatesOf(index: number, shape: Shape): Shape {
  return shape.map((size, axis) => Math.floor(index / sizeOf(shape.slice(axis + 1))) % size);
}

/** The row-major index, or undefined where the coordinates name no cell. */
export function indexOf(coordinates: Shape, shape: Shape): number | undefined {
  const isInside = coordinates.every((at, axis) => Number.isInteger(at) && at >= 0 && at < shape[axis]);
  return isInside ? coordinates.reduce((index, at, axis) => index * shape[axis] + at, 0) : undefined;
}

/** For a channels-first `image`. */
export function resolveWindow(image: Shape, kernel: PerAxis, settings: WindowSettings): Window {
  const { stride = 1, padding = 0, dilation = 1 } = settings;
  const perAxis = (value: PerAxis): Shape => (typeof value === 'number' ? image.slice(2).map(() => value) : value);
  return { kernel: perAxis(kernel), stride: perAxis(stride), padding: perAxis(padding), dilation: perAxis(dilation) };
}

export function windowsOver(sizes: Shape, { kernel, stride, padding, dilation }: Window): Shape {
  return sizes.map(
    (size, axis) => Math.floor((size + 2 * padding[axis] - dilation[axis] * (kernel[axis] - 1) - 1) / stride[axis]) + 1,
  );
}

export function imageUnder(windows: Shape, { kernel, stride, padding, dilation }: Window): Shape {
  return windows.map(
    (count, axis) => (count - 1) * stride[axis] - 2 * padding[axis] + dilation[axis] * (kernel[axis] - 1) + 1,
  );
}

export function tapsOf({ kernel }: Window): Shape[] {
  return Array.from({ length: sizeOf(kernel) }, (_, tap) => coordinatesOf(tap, kernel));
}

/** The cell of the image under one tap of a window. */
export function cellUnder(window: Shape, tap: Shape, { stride, padding, dilation }: Window): Shape {
  return window.map((at, axis) => at * stride[axis] + tap[axis] * dilation[axis] - padding[axis]);
}

/** The window that has this tap on a cell of the image; fractional where the stride steps over it. */
export function windowOver(cell: Shape, tap: Shape, { stride, padding, dilation }: Window): Shape {
  return cell.map((at, axis) => (at + padding[axis] - tap[axis] * dilation[axis]) / stride[axis]);
}
