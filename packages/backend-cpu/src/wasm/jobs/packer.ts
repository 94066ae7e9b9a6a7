// Lays a block of b out as the broadcast kernels read it: micro-panels of nr columns, one after the other, each k by k. An
// element is `kr` consecutive k of one column. What lies past the block's edge may be anything.
import { byteWidth, type DType } from '@warpweft/dtype';
import { roundUp } from '@warpweft/tensor/internal';

import type { Microkernel, PackJob } from '../../jobs/jobs.js';
import { transposed, type Matrix } from '../../jobs/matrix.js';
import { ceilDiv } from '../../plan/grid.js';
import { emitPanels } from '../kernels/panels.js';
import { Addressing } from './addressing.js';
import { blockOf, stageOf, type Block, type Frame, type Setup, type Stage } from './setup.js';
import { Gather, moveOf } from './transfer.js';

/** Rows are packed a few at a time across all panels, so that the reads are that many long streams. */
const ROWS_AT_ONCE = 16;

export type Pack = (frame: Frame, block: Block, panels: number) => void;

/** Blocks of b are at most `depth` × `columns`, and start at multiples of those. */
export interface RhsBlocks {
  readonly b: Matrix;
  readonly kernel: Microkernel;
  readonly depth: number;
  readonly columns: number;
}

export function panelElements({ nr, kr }: Microkernel, depth: number): number {
  return roundUp(depth, kr) * nr;
}

function packByRows(setup: Setup, { b, kernel, depth, columns: maxColumns }: RhsBlocks, as: DType): Pack {
  const { nr, kr } = kernel;
  const width = byteWidth(as);
  const source = new Gather(setup, b, as);
  const cut = setup.library.get(emitPanels, { width, nr, kr });
  // Patches are cheapest to gather in large blocks.
  const atOnce = source.matrix.isStrided ? Math.min(ROWS_AT_ONCE, depth) : depth;
  const buffer = source.isInPlace && kr === 1 ? undefined : setup.reserve(atOnce, maxColumns * width);
  return (frame, { batch, row, rows, column, columns }, panels) => {
    const panelBytes = panelElements(kernel, rows) * width;
    for (let k = 0; k < rows; k += atOnce) {
      const count = Math.min(atOnce, rows - k);
      const { address, pitch } = source.view(frame, blockOf(batch, row + k, count, column, columns), buffer);
      cut(address, pitch, panels + k * nr * width, panelBytes, ceilDiv(count, kr), ceilDiv(columns, nr));
    }
  };
}

function packByColumns(setup: Setup, { b, kernel, depth }: RhsBlocks, as: DType): Pack {
  const { nr, kr } = kernel;
  const width = byteWidth(as);
  const lane = width * kr;
  const source = new Gather(setup, transposed(b), as);
  const asLane = lane === 2 ? 'uint16' : 'uint32';
  const grouped = kr > 1 && { buffer: setup.reserve(nr, depth * width), move: moveOf(setup, asLane, asLane) };
  return (frame, { batch, row, rows, column, columns }, panel) => {
    for (let j = 0; j < columns; j += nr, panel += panelElements(kernel, rows) * width) {
      const lines = blockOf(batch, column + j, Math.min(nr, columns - j), row, rows);
      if (grouped) {
        const { address, pitch } = source.copy(frame, lines, grouped.buffer.in(frame));
        grouped.move(address, pitch, lane, panel, lane, nr * lane, lines.rows, ceilDiv(rows, kr));
      } else {
        source.copyToPlane(frame, lines, { address: panel, row: lane, column: nr * lane });
      }
    }
  };
}

export function packerOf(setup: Setup, blocks: RhsBlocks, as: DType): Pack {
  return (new Addressing(blocks.b).runsDown() ? packByColumns : packByRows)(setup, blocks, as);
}

/** A whole b, packed ahead of time kc rows at a time, so that any kc × nc block is contiguous. Gives its address. */
export function packedLayout(
  panels: Matrix,
  kernel: Microkernel,
  columns: number,
): (frame: Frame, block: Block) => number {
  const matrices = new Addressing(panels);
  const paddedColumns = roundUp(columns, kernel.nr);
  return (frame, { batch, row, rows, column }) =>
    matrices.start(frame, batch) + (row * paddedColumns + column * roundUp(rows, kernel.kr)) * matrices.width;
}

export function preparePack(setup: Setup, { grid, kernel, panels, b }: PackJob): Stage {
  const find = packedLayout(panels, kernel, grid.columns);
  const pack = packerOf(setup, { b, kernel, depth: grid.blockRows, columns: grid.blockColumns }, panels.dtype);
  return stageOf(grid, (block, frame) => pack(frame, block, find(frame, block)));
}
