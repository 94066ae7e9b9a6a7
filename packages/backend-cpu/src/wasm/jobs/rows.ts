// A row program: phase after phase on each block. src/jobs/rows.ts says what they are.
import { byteWidth } from '@warpweft/dtype';

import type { Matrix } from '../../jobs/matrix.js';
import type { RowPhase, RowsJob, RowSlot } from '../../jobs/rows.js';
import { emitFill, emitPhase } from '../kernels/rows.js';
import { Addressing } from './addressing.js';
import {
  blockOf,
  Region,
  stageOf,
  valueOf,
  type Block,
  type Frame,
  type Rows,
  type Setup,
  type Stage,
} from './setup.js';
import { Gather, Scatter } from './transfer.js';

/** Readies a slot for a block, and says where it is. */
function openerOf(
  setup: Setup,
  { dtype }: RowsJob,
  slot: RowSlot,
  region: Region | undefined,
): (frame: Frame, block: Block) => Rows {
  const { isSplat, load, scalar, store } = slot;
  if (!region) {
    const matrix = new Addressing(load ?? (store as Matrix));
    return (frame, { batch, row, column }) => matrix.rowsAt(frame, batch, row, column);
  }
  if (load) {
    const gather = new Gather(setup, load, dtype);
    return (frame, { batch, row, rows, column, columns }) =>
      gather.copy(
        frame,
        blockOf(batch, row, region.pitch === 0 ? 1 : rows, column, isSplat ? 1 : columns),
        region.in(frame),
      );
  }
  if (scalar === undefined) return (frame) => region.in(frame);
  const fill = setup.library.get(emitFill, dtype);
  return (frame, { columns }) => {
    fill(frame.scratch + region.offset, isSplat ? 1 : columns, valueOf(scalar, frame));
    return region.in(frame);
  };
}

function preparePhase(
  setup: Setup,
  job: RowsJob,
  { slots, code }: RowPhase,
): (frame: Frame, block: Block, position: number) => void {
  const { dtype, isAcross } = job;
  const width = byteWidth(dtype);
  const kernel = setup.library.get(emitPhase, { dtype, isAcross, splats: slots.map(({ isSplat }) => isSplat), code });
  const regions = slots.map(({ buffer }) => buffer && new Region(buffer.offset * width, buffer.pitch * width));
  const openers = slots.map((slot, i) => openerOf(setup, job, slot, regions[i]));
  const scatters = slots.flatMap(({ store }, i) =>
    store && regions[i] ? [{ scatter: new Scatter(setup, store, dtype), region: regions[i] }] : [],
  );
  const values = new Array<number>(3 + 2 * slots.length).fill(0);
  return (frame, block, position) => {
    values[0] = position;
    values[1] = block.rows;
    values[2] = block.columns;
    for (let i = 0; i < openers.length; i++) {
      const { address, pitch } = openers[i](frame, block);
      values[3 + 2 * i] = address;
      values[4 + 2 * i] = pitch;
    }
    kernel(...values);
    for (const { scatter, region } of scatters) scatter.copy(frame, block, region.in(frame));
  };
}

export function prepareRows(setup: Setup, job: RowsJob): Stage {
  const { grid, isAcross, chunk, phases, scratch } = job;
  setup.reserve(1, scratch * byteWidth(job.dtype));
  const runs = phases.map((phase) => preparePhase(setup, job, phase));
  return stageOf(grid, ({ batch, row, rows, column, columns }, frame) => {
    const start = isAcross ? row : column;
    const end = start + (isAcross ? rows : columns);
    const perRow = isAcross
      ? blockOf(batch, row / grid.blockRows, 1, column, columns)
      : blockOf(batch, column / grid.blockColumns, 1, row, rows);
    for (let i = 0; i < runs.length; i++) {
      if (!phases[i].isWalk) runs[i](frame, perRow, 0);
      for (let first = start; phases[i].isWalk && first < end; first += chunk) {
        const length = Math.min(chunk, end - first);
        runs[i](
          frame,
          isAcross ? blockOf(batch, first, length, column, columns) : blockOf(batch, row, rows, first, length),
          first,
        );
      }
    }
  });
}
