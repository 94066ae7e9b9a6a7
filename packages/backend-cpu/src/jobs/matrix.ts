// The one kind of operand that an engine's jobs have.
import { byteWidth, type DType } from '@warpweft/dtype';
import { isIntegral } from '@warpweft/dtype/internal';

/** One digit of an index. Each step along it adds `stride` elements, and moves the coordinate `window` by `step`. */
export interface Axis {
  readonly size: number;
  readonly stride: number;
  readonly window?: number;
  readonly step?: number;
}

/** A coordinate that starts at `origin`, adds `stride` elements per unit, and must be within [0, extent). */
export interface Window {
  readonly origin: number;
  readonly extent: number;
  readonly stride: number;
}

/**
 * A batch of matrices over a tensor. The batch, row and column indices each run over any number of axes, outermost
 * first. An element with a coordinate outside its window is absent: it reads as zero, and is not written.
 *
 * That makes an image's patches a matrix: each spatial axis is a window, which the taps (among the rows) move by the
 * dilation and the pixels (among the columns) by the stride. Engines so need to know nothing of convolution.
 */
export interface Matrix {
  /** A place in the operation's list: its inputs in the descriptor's order, then its outputs, then the temporaries. */
  readonly operand: number;
  readonly dtype: DType;
  readonly conjugate?: boolean;
  readonly offset?: number;
  readonly windows?: readonly Window[];
  readonly batch: readonly Axis[];
  readonly rows: readonly Axis[];
  readonly columns: readonly Axis[];
}

export function axis(size: number, stride: number): Axis {
  return { size, stride };
}

export function axesOf(sizes: readonly number[], strides: readonly number[]): Axis[] {
  return sizes.map((size, index) => axis(size, strides[index]));
}

export function countOf(axes: readonly Axis[]): number {
  return axes.reduce((count, { size }) => count * size, 1);
}

/** How many elements apart the neighbours along the innermost of a matrix's row or column axes are. */
export function innerStride({ windows = [] }: Matrix, axes: readonly Axis[]): number {
  const { stride, window, step = 0 } = axes[axes.length - 1];
  return stride + (window === undefined ? 0 : step * windows[window].stride);
}

export function transposed(matrix: Matrix): Matrix {
  return { ...matrix, rows: matrix.columns, columns: matrix.rows };
}

/** The batch axes of a copy whose matrices follow each other, `elements` apart. One that is repeated is stored once. */
export function denseBatch({ batch }: Matrix, elements: number): Axis[] {
  const distinctAfter = (index: number): number => countOf(batch.slice(index + 1).filter(({ stride }) => stride !== 0));
  return batch.map(({ size, stride }, index) => axis(size, stride === 0 ? 0 : elements * distinctAfter(index)));
}

/** Without the batch axes along which it only repeats. */
export function distinct(matrix: Matrix): Matrix {
  return { ...matrix, batch: matrix.batch.filter(({ stride }) => stride !== 0) };
}

/** The same index over the fewest axes, and at least one. */
export function mergeAxes(axes: readonly Axis[]): Axis[] {
  const merged: Axis[] = [];
  for (const next of axes) {
    if (next.size === 0) return [axis(0, 0)];
    if (next.size === 1) continue;
    const last = merged.length > 0 ? merged[merged.length - 1] : undefined;
    const continues =
      last && last.window === undefined && next.window === undefined && last.stride === next.stride * next.size;
    if (continues) merged[merged.length - 1] = axis(last.size * next.size, next.stride);
    else merged.push(next);
  }
  return merged.length > 0 ? merged : [axis(1, 0)];
}

/** The same matrix, without the windows that it never leaves. */
function withoutIdleWindows(matrix: Matrix): Matrix {
  const { windows = [], rows, columns } = matrix;
  let { offset = 0 } = matrix;
  const kept: Window[] = [];
  const renumbered = windows.map((window, index) => {
    let [low, high] = [window.origin, window.origin];
    for (const { size, step = 0, window: moved } of [...rows, ...columns]) {
      const move = moved === index ? (size - 1) * step : 0;
      if (move < 0) low += move;
      else high += move;
    }
    if (low < 0 || high >= window.extent) return kept.push(window) - 1;
    offset += window.origin * window.stride;
    return undefined;
  });
  const resolve = (one: Axis): Axis => {
    const { size, stride, window, step = 0 } = one;
    if (window === undefined) return one;
    return renumbered[window] === undefined
      ? axis(size, stride + step * windows[window].stride)
      : { size, stride, window: renumbered[window], step };
  };
  return { ...matrix, offset, windows: kept, rows: rows.map(resolve), columns: columns.map(resolve) };
}

/** The same matrix with every field and no other, without the windows that it never leaves, over the fewest axes. */
export function simplify(matrix: Matrix): Required<Matrix> {
  const clipped = matrix.windows?.length ? withoutIdleWindows(matrix) : matrix;
  const { operand, dtype, conjugate = false, offset = 0, windows = [], batch, rows, columns } = clipped;
  return {
    operand,
    dtype,
    conjugate,
    offset,
    windows,
    batch: mergeAxes(batch),
    rows: mergeAxes(rows),
    columns: mergeAxes(columns),
  };
}

/** Matrices are the parts of a job that name an operand. */
export function isMatrix(part: object): part is Matrix {
  return 'operand' in part;
}

/** Whether converting keeps the bits. Integer arithmetic wraps, so signedness does not count. */
export function keepsBits(from: DType, to: DType): boolean {
  return from === to || (isIntegral(from) && isIntegral(to) && to !== 'bool' && byteWidth(from) === byteWidth(to));
}

/** Whether a simplified matrix has contiguous rows that a kernel can use where they lie, as `dtype`. */
export function hasRowsOf({ rows, columns, windows = [], conjugate, dtype: stored }: Matrix, dtype: DType): boolean {
  const isStrided = windows.length === 0 && rows.length === 1 && columns.length === 1;
  return isStrided && !conjugate && keepsBits(stored, dtype) && (columns[0].stride === 1 || columns[0].size === 1);
}

const INTEGERS_IN_LANES: readonly DType[] = ['int8', 'uint8', 'int16', 'int32'];

/** Whether it is a cast between float32 and an integer, which engines make in the lanes of one vector. */
export function castsInLanes(from: DType, to: DType): boolean {
  return from === 'float32' ? INTEGERS_IN_LANES.includes(to) : to === 'float32' && INTEGERS_IN_LANES.includes(from);
}
