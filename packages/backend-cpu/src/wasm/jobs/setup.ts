// What a job is prepared with, and what it is once prepared.
import { WarpweftError } from '@warpweft/dtype';

import { CACHE_LINE_BYTES } from '../../engine.js';
import type { Grid, Scalar } from '../../jobs/jobs.js';
import { ceilDiv } from '../../plan/grid.js';
import type { Library } from '../kernels/library.js';

const MAX_SCRATCH_BYTES = 1 << 30;

/** The addresses and the scalars of one run, as one thread sees them. */
export interface Frame {
  readonly operands: readonly number[];
  readonly scalars: readonly number[];
  readonly scratch: number;
  /** Scratch memory that all threads share. */
  readonly shared: number;
}

export function valueOf(scalar: Scalar, frame: Frame): number {
  return typeof scalar === 'number' ? scalar : frame.scalars[scalar.argument];
}

/** Tasks that may run at once. */
export interface Stage {
  readonly tasks: number;
  run(task: number, frame: Frame): void;
}

/** Contiguous rows, `pitch` bytes apart. */
export interface Rows {
  readonly address: number;
  readonly pitch: number;
}

/** Some rows and columns of one matrix of a batch. */
export interface Block {
  readonly batch: number;
  readonly row: number;
  readonly rows: number;
  readonly column: number;
  readonly columns: number;
}

export function blockOf(batch: number, row: number, rows: number, column: number, columns: number): Block {
  return { batch, row, rows, column, columns };
}

/** Each row holds whole cache lines, and long ones an odd number, to spread over the cache's sets. */
export function pitchFor(rowBytes: number): number {
  const lines = ceilDiv(rowBytes, CACHE_LINE_BYTES);
  return (lines > 2 && lines % 2 === 0 ? lines + 1 : lines) * CACHE_LINE_BYTES;
}

/** Rows in a thread's scratch memory. */
export class Region {
  readonly offset: number;
  readonly pitch: number;

  constructor(offset: number, pitch: number) {
    this.offset = offset;
    this.pitch = pitch;
  }

  in(frame: Frame, row = 0): Rows {
    return { address: frame.scratch + this.offset + row * this.pitch, pitch: this.pitch };
  }
}

export class Setup {
  readonly library: Library;
  scratchBytes = 0;
  sharedBytes = 0;

  constructor(library: Library) {
    this.library = library;
  }

  reserve(rows: number, rowBytes: number): Region {
    const region = new Region(this.scratchBytes, pitchFor(rowBytes));
    this.scratchBytes += rows * region.pitch;
    if (this.scratchBytes <= MAX_SCRATCH_BYTES) return region;
    throw new WarpweftError('LIMIT_EXCEEDED', 'cpu: the blocks need more than 1 GiB of scratch memory per thread');
  }

  /** Gives a function that writes the table into a thread's scratch memory, and returns its address. */
  table(values: readonly number[]): (frame: Frame) => number {
    const words = Int32Array.from(values);
    const { offset } = this.reserve(1, words.byteLength);
    return ({ scratch }) => {
      new Int32Array(this.library.memory.buffer, scratch + offset, words.length).set(words);
      return scratch + offset;
    };
  }
}

/** A task is one block, of each of a run of matrices. Neighbouring tasks lie side by side. */
export function stageOf(grid: Grid, visit: (block: Block, frame: Frame) => void): Stage {
  const { batch, rows, columns, blockBatch, blockRows, blockColumns } = grid;
  const [down, across] = [ceilDiv(rows, blockRows), ceilDiv(columns, blockColumns)];
  return {
    tasks: ceilDiv(batch, blockBatch) * down * across,
    run(task, frame) {
      const column = (task % across) * blockColumns;
      const row = (Math.floor(task / across) % down) * blockRows;
      const first = Math.floor(task / (across * down)) * blockBatch;
      const height = Math.min(blockRows, rows - row);
      const width = Math.min(blockColumns, columns - column);
      const end = Math.min(first + blockBatch, batch);
      for (let matrix = first; matrix < end; matrix++) visit(blockOf(matrix, row, height, column, width), frame);
    },
  };
}
