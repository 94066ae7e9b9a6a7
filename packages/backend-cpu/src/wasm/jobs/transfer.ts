// Moving a block of a Matrix to or from plain memory, converting it on the way. This is how operands are packed, how a
// convolution's patches are gathered, and how results reach an output of any layout.
import { byteWidth, type DType } from '@warpweft/dtype';
import { partsOf } from '@warpweft/dtype/internal';

import { keepsBits, type Matrix } from '../../jobs/matrix.js';
import { ZEROS } from '../emit/instructions.js';
import { emitMove, type Move } from '../kernels/move.js';
import { Addressing } from './addressing.js';
import { Rectangles, type Plane, type Rectangle } from './rectangles.js';
import type { Block, Frame, Region, Rows, Setup } from './setup.js';

export function moveOf({ library }: Setup, from: DType, to: DType, conjugate = false): Move {
  const conjugates = conjugate && partsOf(from) === 2;
  return library.get(emitMove, { from: keepsBits(from, to) ? to : from, to, conjugate: conjugates });
}

/** What a copy does where an element is absent. */
type Absent = 'zeroed' | 'skipped';

export class Gather {
  readonly matrix: Addressing;
  readonly isInPlace: boolean;
  readonly #width: number;
  readonly #move: Move;
  readonly #rectangles: Rectangles;
  #absent: Absent = 'zeroed';

  constructor(setup: Setup, matrix: Matrix, as: DType) {
    this.matrix = new Addressing(matrix);
    this.isInPlace = this.matrix.hasRowsOf(as);
    this.#width = byteWidth(as);
    this.#move = moveOf(setup, matrix.dtype, as, matrix.conjugate);
    this.#rectangles = new Rectangles(this.matrix, this.#width, (rectangle) => this.#fill(rectangle));
  }

  copyToPlane(frame: Frame, block: Block, to: Plane, absent: Absent = 'zeroed'): void {
    this.#absent = absent;
    const { matrix } = this;
    if (!matrix.isStrided) return this.#rectangles.cover(matrix.start(frame, block.batch), block, to);
    const { address, pitch } = matrix.rowsAt(frame, block.batch, block.row, block.column);
    this.#move(address, pitch, matrix.columns[0].stride, to.address, to.row, to.column, block.rows, block.columns);
  }

  copy(frame: Frame, block: Block, to: Rows, absent?: Absent): Rows {
    this.copyToPlane(frame, block, { address: to.address, row: to.pitch, column: this.#width }, absent);
    return to;
  }

  /** The block with contiguous rows: where it lies, or copied if there is a buffer. */
  view(frame: Frame, block: Block, buffer: Region | undefined): Rows {
    if (buffer) return this.copy(frame, block, buffer.in(frame));
    return this.matrix.rowsAt(frame, block.batch, block.row, block.column);
  }

  /** The buffer that `view` needs, if it needs one. */
  reserve(setup: Setup, rows: number, columns: number): Region | undefined {
    return this.isInPlace ? undefined : setup.reserve(rows, columns * this.#width);
  }

  #fill(rectangle: Rectangle): void {
    const { rows, columns, top, bottom, left, right } = rectangle;
    if (top >= bottom || left >= right) return this.#clear(rectangle, 0, rows.count, 0, columns.count);
    const from = rectangle.address + top * rows.stride + left * columns.stride;
    const to = rectangle.local + top * rows.localStride + left * columns.localStride;
    this.#move(
      from,
      rows.stride,
      columns.stride,
      to,
      rows.localStride,
      columns.localStride,
      bottom - top,
      right - left,
    );
    if (top > 0) this.#clear(rectangle, 0, top, 0, columns.count);
    if (bottom < rows.count) this.#clear(rectangle, bottom, rows.count, 0, columns.count);
    if (left > 0) this.#clear(rectangle, top, bottom, 0, left);
    if (right < columns.count) this.#clear(rectangle, top, bottom, right, columns.count);
  }

  #clear({ rows, columns, local }: Rectangle, top: number, bottom: number, left: number, right: number): void {
    if (this.#absent === 'skipped') return;
    const to = local + top * rows.localStride + left * columns.localStride;
    this.#move(ZEROS, 0, 0, to, rows.localStride, columns.localStride, bottom - top, right - left);
  }
}

export class Scatter {
  readonly matrix: Addressing;
  readonly #width: number;
  readonly #move: Move;
  readonly #rectangles: Rectangles;

  constructor(setup: Setup, matrix: Matrix, from: DType) {
    this.matrix = new Addressing(matrix);
    this.#width = byteWidth(from);
    this.#move = moveOf(setup, from, matrix.dtype);
    this.#rectangles = new Rectangles(this.matrix, this.#width, (rectangle) => this.#empty(rectangle));
  }

  /** Absent elements are dropped. The columns of `from` are `step` bytes apart. */
  copy(frame: Frame, block: Block, from: Rows, step = this.#width): void {
    const { matrix } = this;
    if (!matrix.isStrided) {
      const plane = { address: from.address, row: from.pitch, column: step };
      return this.#rectangles.cover(matrix.start(frame, block.batch), block, plane);
    }
    const { address, pitch } = matrix.rowsAt(frame, block.batch, block.row, block.column);
    this.#move(from.address, from.pitch, step, address, pitch, matrix.columns[0].stride, block.rows, block.columns);
  }

  #empty({ rows, columns, address, local, top, bottom, left, right }: Rectangle): void {
    if (top >= bottom || left >= right) return;
    const from = local + top * rows.localStride + left * columns.localStride;
    const to = address + top * rows.stride + left * columns.stride;
    this.#move(
      from,
      rows.localStride,
      columns.localStride,
      to,
      rows.stride,
      columns.stride,
      bottom - top,
      right - left,
    );
  }
}
