// Where the elements of a Matrix are, in bytes.
import { byteWidth, type DType } from '@warpweft/dtype';

import { countOf, hasRowsOf, simplify, type Axis, type Matrix } from '../../jobs/matrix.js';
import type { Frame, Rows } from './setup.js';

/** A matrix has up to three windows. The axes that are in none share a fourth, and never move it. */
export const NO_WINDOW = 3;

/** An Axis whose stride is in bytes, and has what `step` adds. */
export type Digit = Required<Axis>;

export class Addressing {
  readonly dtype: DType;
  readonly width: number;
  readonly rows: readonly Digit[];
  readonly columns: readonly Digit[];
  /** An element is absent unless every coordinate, from `origin` on, is within [0, extent). */
  readonly origin = [0, 0, 0, 0];
  readonly extent = [1, 1, 1, 1];
  /** Whether this is a plain strided matrix: one axis each way, and nothing absent. */
  readonly isStrided: boolean;
  readonly #matrix: Matrix;
  readonly #operand: number;
  readonly #offset: number;
  readonly #batch: readonly Digit[];

  constructor(given: Matrix) {
    const matrix = simplify(given);
    const { dtype, offset, windows, rows, columns } = matrix;
    const width = byteWidth(dtype);
    const digitsOf = (axes: readonly Axis[]): Digit[] =>
      axes.map(({ size, stride, window = NO_WINDOW, step = 0 }) => {
        return { size, stride: (stride + step * (windows.at(window)?.stride ?? 0)) * width, window, step };
      });
    windows.forEach(({ origin, extent }, window) => ([this.origin[window], this.extent[window]] = [origin, extent]));
    this.dtype = dtype;
    this.width = width;
    this.rows = digitsOf(rows);
    this.columns = digitsOf(columns);
    this.isStrided = windows.length === 0 && rows.length === 1 && columns.length === 1;
    this.#matrix = matrix;
    this.#operand = matrix.operand;
    this.#offset = windows.reduce((sum, { origin, stride }) => sum + origin * stride, offset) * width;
    this.#batch = digitsOf(matrix.batch);
  }

  hasRowsOf(dtype: DType): boolean {
    return hasRowsOf(this.#matrix, dtype);
  }

  /** Whether it is its rows, rather than its columns, that lie closest together. */
  runsDown(): boolean {
    const gap = (axes: readonly Digit[]): number => (countOf(axes) === 1 ? Infinity : axes[axes.length - 1].stride);
    return gap(this.rows) < gap(this.columns);
  }

  /** Of element (0, 0), even if that is absent. */
  start(frame: Frame, batch: number): number {
    const axes = this.#batch;
    let address = frame.operands[this.#operand] + this.#offset;
    for (let i = axes.length - 1; i > 0; batch = Math.floor(batch / axes[i--].size)) {
      address += (batch % axes[i].size) * axes[i].stride;
    }
    return address + batch * axes[0].stride;
  }

  /** Only where `isStrided`. */
  rowsAt(frame: Frame, batch: number, row: number, column: number): Rows {
    const pitch = this.rows[0].stride;
    return { address: this.start(frame, batch) + row * pitch + column * this.columns[0].stride, pitch };
  }

  /** The address of an element, unless it is absent. */
  find(frame: Frame, batch: number, row: number, column: number): number | undefined {
    const at = [...this.origin];
    const address = this.start(frame, batch) + locate(this.rows, row, at) + locate(this.columns, column, at);
    return at.every((coordinate, window) => coordinate >= 0 && coordinate < this.extent[window]) ? address : undefined;
  }
}

/** The offset of an index. It also moves the coordinates `at`. */
export function locate(axes: readonly Digit[], index: number, at: number[]): number {
  let offset = 0;
  for (let i = axes.length - 1; i >= 0; i--) {
    const { size, stride, window, step } = axes[i];
    const rest = Math.floor(index / size);
    offset += (index - rest * size) * stride;
    at[window] += (index - rest * size) * step;
    index = rest;
  }
  return offset;
}
