// The geometry of sliding windows, written once for every operation and backend.
import { WarpweftError } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';
import {
  checkInteger,
  invalidArgument,
  MAX_ELEMENTS,
  shapeMismatch,
  type Options,
  type Shape,
} from '@warpweft/tensor/internal';

/** A number for every spatial axis, or one for each. */
export type PerAxis = number | readonly number[];

/** `'same'` gives ceil(input / stride) windows, and puts an odd cell after. */
export type Padding = number | 'valid' | 'same' | readonly (number | readonly [before: number, after: number])[];

export interface WindowOptions {
  stride?: PerAxis;
  padding?: Padding;
  dilation?: PerAxis;
}

/**
 * One spatial axis. Tap t of window w lies on cell `w · stride + t · dilation − padBefore` of the image, and is padding
 * where that is outside [0, size).
 */
export interface WindowAxis {
  readonly size: number;
  readonly windows: number;
  readonly kernel: number;
  readonly stride: number;
  readonly dilation: number;
  readonly padBefore: number;
}

export interface PaddedAxis extends WindowAxis {
  readonly padAfter: number;
}

export const WINDOW_OPTIONS = ['stride', 'padding', 'dilation'] as const;

export function checkPerAxis(operation: string, name: string, value: unknown, rank: number, minimum: number): number[] {
  if (Array.isArray(value) && value.length !== rank) {
    throw invalidArgument(
      operation,
      `${name} ${show(value)} must be a number, or have one entry for each of the ${rank} spatial axes`,
    );
  }
  return Array.from({ length: rank }, (_, axis) =>
    checkInteger(operation, name, Array.isArray(value) ? value[axis] : value, minimum),
  );
}

type AxisPadding = 'same' | readonly [before: number, after: number];

function checkPadding(operation: string, padding: unknown, rank: number): AxisPadding[] {
  if (padding === 'same') return new Array<AxisPadding>(rank).fill('same');
  const uniform = padding === undefined || padding === 'valid' ? 0 : padding;
  const entries: unknown = typeof uniform === 'number' ? new Array<number>(rank).fill(uniform) : uniform;
  const refuse = (): Error => {
    const forms = `a number, 'valid', 'same', or for each of the ${rank} spatial axes a number or [before, after]`;
    return invalidArgument(operation, `padding ${show(padding)} must be ${forms}`);
  };
  if (!Array.isArray(entries) || entries.length !== rank) throw refuse();
  return Array.from(entries, (entry: unknown): AxisPadding => {
    const sides: unknown[] = Array.isArray(entry) ? entry : [entry, entry];
    if (sides.length !== 2) throw refuse();
    return [checkInteger(operation, 'padding', sides[0], 0), checkInteger(operation, 'padding', sides[1], 0)];
  });
}

interface Sliding {
  readonly kernel: number;
  readonly stride: number;
  readonly dilation: number;
  /** Cells from a window's first tap to its last. */
  readonly reach: number;
  readonly padding: AxisPadding;
}

/** Every term is bounded here before it is added to another, so all the arithmetic is exact. */
function checkExtent(operation: string, what: string, cells: number): number {
  if (cells <= MAX_ELEMENTS) return cells;
  throw new WarpweftError('LIMIT_EXCEEDED', `${operation}: ${what} spans ${cells} cells; the limit is 2^48`);
}

function resolveSliding(operation: string, kernels: Shape, { stride = 1, dilation = 1, padding }: Options): Sliding[] {
  const rank = kernels.length;
  const strides = checkPerAxis(operation, 'stride', stride, rank, 1);
  const dilations = checkPerAxis(operation, 'dilation', dilation, rank, 1);
  return checkPadding(operation, padding, rank).map((sides, axis) => {
    const kernel = checkInteger(operation, 'kernel size', kernels[axis], 1);
    if (sides !== 'same') checkExtent(operation, 'padding', sides[0] + sides[1]);
    return {
      kernel,
      stride: checkExtent(operation, 'stride', strides[axis]),
      dilation: checkExtent(operation, 'dilation', dilations[axis]),
      reach: checkExtent(operation, 'the kernel with its dilation', dilations[axis] * (kernel - 1) + 1),
      padding: sides,
    };
  });
}

function splitPadding(total: number): [number, number] {
  const before = Math.floor(total / 2);
  return [before, total - before];
}

/**
 * The windows that fit an image of `sizes`. With `ceilMode`, so does a last one that passes the end of the padding,
 * unless it would start beyond the image.
 */
export function windowsOver(
  operation: string,
  sizes: Shape,
  kernels: Shape,
  options: Options,
  ceilMode = false,
): PaddedAxis[] {
  return resolveSliding(operation, kernels, options).map(({ kernel, stride, dilation, reach, padding }, axis) => {
    const size = sizes[axis];
    const [padBefore, padAfter] =
      padding === 'same' ? splitPadding(Math.max((Math.ceil(size / stride) - 1) * stride + reach - size, 0)) : padding;
    const steps = (size + padBefore + padAfter - reach) / stride;
    const roundsUp = ceilMode && Math.ceil(steps) * stride < size + padBefore;
    const windows = (roundsUp ? Math.ceil(steps) : Math.floor(steps)) + 1;
    if (windows < 1) {
      const problem = `kernel ${kernel} with dilation ${dilation} spans ${reach} cells, but size ${size} with padding has ${size + padBefore + padAfter}`;
      throw shapeMismatch(operation, `no window fits spatial axis ${axis}: ${problem}`);
    }
    return { size, windows, kernel, stride, dilation, padBefore, padAfter };
  });
}

/** The image that a transposed convolution spreads `windowCounts` windows over. */
export function imageUnder(operation: string, windowCounts: Shape, kernels: Shape, options: Options): WindowAxis[] {
  const { outputPadding = 0 } = options;
  const extras = checkPerAxis(operation, 'outputPadding', outputPadding, kernels.length, 0);
  return resolveSliding(operation, kernels, options).map(({ kernel, stride, dilation, reach, padding }, axis) => {
    const [windows, extra] = [windowCounts[axis], extras[axis]];
    if (padding === 'same' && extra > 0)
      throw invalidArgument(operation, `outputPadding ${extra} cannot be combined with padding 'same'`);
    if (extra >= Math.max(stride, dilation)) {
      throw invalidArgument(
        operation,
        `outputPadding ${extra} must be less than stride ${stride} or dilation ${dilation}`,
      );
    }
    if (windows < 1) throw shapeMismatch(operation, `spatial axis ${axis} of input is empty, so there is no window`);
    const covered = checkExtent(operation, 'the result', (windows - 1) * stride) + reach;
    // Where the kernel is shorter than the stride, 'same' has cells to add and none to trim. They all go after.
    const [padBefore, padAfter] =
      padding !== 'same' ? padding : reach < stride ? [0, reach - stride] : splitPadding(reach - stride);
    const size = covered - padBefore - padAfter + extra;
    if (size < 1) {
      throw shapeMismatch(
        operation,
        `padding ${padBefore} + ${padAfter} leaves nothing of the ${covered + extra} cells of spatial axis ${axis}`,
      );
    }
    return { size, windows, kernel, stride, dilation, padBefore };
  });
}
