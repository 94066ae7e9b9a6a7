// From floats to GGUF blocks, from those to panels, and from panels to floats.
import { blockFormats, PANEL_ROWS } from '@warpweft/quant/internal';

import { countOf } from '../../jobs/matrix.js';
import {
  STEP_DEPTH,
  type DequantizeJob,
  type QuantizeJob,
  type RepackJob,
  type Weights,
} from '../../jobs/quantized.js';
import { emitRepack } from '../kernels/quantized/repack.js';
import { emitQuantize } from '../kernels/quantized/round.js';
import { LANES } from '../kernels/quantized/step-reader.js';
import { emitWiden } from '../kernels/quantized/widen.js';
import { Addressing } from './addressing.js';
import { blockOf, stageOf, type Frame, type Setup, type Stage } from './setup.js';
import { Gather, Scatter } from './transfer.js';

const QUIET_NAN = 0x7fc00000;

export function prepareQuantize(setup: Setup, { grid, format, ...job }: QuantizeJob): Stage {
  const [source, blocks] = [new Gather(setup, job.source, 'float32'), new Addressing(job.blocks)];
  const buffer = source.reserve(setup, grid.blockRows, grid.blockColumns);
  const quantize = setup.library.get(emitQuantize, format);
  const { blockLength, blockBytes } = blockFormats[format];
  return stageOf(grid, (block, frame) => {
    const from = source.view(frame, block, buffer);
    const to = blocks.rowsAt(frame, 0, block.row, (block.column / blockLength) * blockBytes);
    for (let i = 0; i < block.rows; i++)
      quantize(from.address + i * from.pitch, to.address + i * to.pitch, block.columns / blockLength);
  });
}

export function prepareRepack({ library }: Setup, { grid, fields, ...job }: RepackJob): Stage {
  const [blocks, panels] = [job.blocks, job.panels].map((matrix) => new Addressing(matrix));
  const [fromBytes, toBytes] = [job.blocks, job.panels].map(({ columns }) => countOf(columns) / grid.columns);
  const repack = library.get(emitRepack, fields);
  return stageOf(grid, ({ row, rows, column, columns }, frame) => {
    for (let panel = row; panel < row + rows; panel++) {
      const from = blocks.rowsAt(frame, 0, panel * PANEL_ROWS, column * fromBytes);
      const to = panels.rowsAt(frame, 0, panel, column * toBytes).address;
      const count = Math.min(countOf(job.blocks.rows) - panel * PANEL_ROWS, PANEL_ROWS);
      if (count < PANEL_ROWS) new Uint8Array(library.memory.buffer, to, columns * toBytes).fill(0);
      for (let j = 0; j < columns; j++) repack(from.address + j * fromBytes, from.pitch, count, to + j * toBytes);
    }
  });
}

/** Writes a vector for each of `depth` columns from `column` on. Its lanes are the rows from `row`, a multiple of 4. */
export type WidenRows = (frame: Frame, row: number, column: number, depth: number, to: number) => void;

/** The vectors are `pitch` bytes apart. */
export function widenerOf({ library }: Setup, { format, panels }: Weights, pitch: number): WidenRows {
  const [widen, matrix] = [library.get(emitWiden, { format, pitch }), new Addressing(panels)];
  return (frame, row, column, depth, to) => {
    const { address } = matrix.rowsAt(frame, 0, Math.floor(row / PANEL_ROWS), 0);
    widen(address, row % PANEL_ROWS, column / STEP_DEPTH, depth / STEP_DEPTH, to);
  };
}

export function prepareDequantize(setup: Setup, job: DequantizeJob): Stage {
  const pitch = 4 * LANES;
  const [widen, out] = [widenerOf(setup, job.weights, pitch), new Scatter(setup, job.out, 'float32')];
  const buffer = setup.reserve(1, job.grid.blockColumns * pitch);
  if (!job.indices) {
    return stageOf(job.grid, ({ row, rows, column, columns }, frame) => {
      const { address } = buffer.in(frame);
      for (let i = 0; i < rows; i += LANES) {
        widen(frame, row + i, column, columns, address);
        out.copy(frame, blockOf(0, row + i, Math.min(rows - i, LANES), column, columns), { address, pitch: 4 }, pitch);
      }
    });
  }
  const [indices, missing] = [new Addressing(job.indices), setup.table([QUIET_NAN])];
  return stageOf(job.grid, ({ batch, row, rows, column, columns }, frame) => {
    const [words, { address }] = [new Int32Array(setup.library.memory.buffer), buffer.in(frame)];
    for (let i = row; i < row + rows; i++) {
      const index = words[indices.rowsAt(frame, batch, i, 0).address >>> 2];
      const [target, lane] = [blockOf(batch, i, 1, column, columns), index % LANES];
      if (index >= 0 && index < job.rows) {
        widen(frame, index - lane, column, columns, address);
        out.copy(frame, target, { address: address + 4 * lane, pitch: 0 }, pitch);
      } else {
        out.copy(frame, target, { address: missing(frame), pitch: 0 }, 0);
      }
    }
  });
}
