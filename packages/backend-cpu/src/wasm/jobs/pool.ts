// Max and average pooling, as in native/jobs/pool.cpp.
import { byteWidth } from '@warpweft/dtype';

import type { PoolAxis, PoolJob } from '../../jobs/pool.js';
import { ceilDiv } from '../../plan/grid.js';
import { emitPool } from '../kernels/pool.js';
import { Addressing } from './addressing.js';
import { stageOf, type Frame, type Setup, type Stage } from './setup.js';
import { Scatter } from './transfer.js';

/** Windows with the same taps. `offset` is that of the first one's first cell, and a mean divides by `count`. */
interface Run {
  readonly end: number;
  readonly offset: number;
  readonly taps: number;
  readonly count: number;
}

function runAt(axis: PoolAxis, window: number, end: number, countPadding: boolean): Run {
  const { size, kernel, stride, dilation, padBefore, padAfter, pitch } = axis;
  const start = window * stride - padBefore;
  const skipped = start < 0 ? ceilDiv(-start, dilation) : 0;
  const room = size - 1 - start - (kernel - 1) * dilation;
  const taps = room >= 0 ? kernel - skipped : ceilDiv(size - start, dilation) - skipped;
  return {
    end: taps === kernel ? Math.min(end, window + 1 + Math.floor(room / stride)) : window + 1,
    offset: (start + skipped * dilation) * pitch,
    taps,
    count: countPadding ? Math.min(kernel, size + padAfter - start) : taps,
  };
}

export function preparePool(setup: Setup, job: PoolJob): Stage {
  const { grid, sum, spread, maxTaps, levels, countPadding } = job;
  const [image, scatter] = [new Addressing(job.image), new Scatter(setup, job.out, sum)];
  const [kernel, joinHalves] = [image.dtype, sum].map((dtype) =>
    setup.library.get(emitPool, { dtype, isMax: job.op === 'maxPool' }),
  );
  const width = byteWidth(sum);
  const isDirect = spread === 1 && scatter.matrix.hasRowsOf(sum);
  // Room for a block's results, and then for those of two halves at each level.
  const buffer = setup.reserve((1 + 2 * levels) * grid.blockRows, grid.blockColumns * spread * width);
  // With pitches in bytes, and a spare fourth loop for the axes that have none.
  const axes = job.axes.map((axis) => ({ ...axis, pitch: axis.pitch * image.width, loop: axis.loop ?? 3 }));
  const [down, across] = axes.slice(-2);
  const [rowStep, columnStep] = [down.stride * down.pitch, (across.stride * across.pitch) / spread];
  const [taps, strides] = [
    [1, 1, 1, 1],
    [0, 0, 0, 0],
  ];
  for (const { loop, dilation, pitch } of axes) strides[loop] = dilation * pitch;

  /** Long windows go by halves, which keeps a sum accurate. */
  // prettier-ignore
  function reduce(
    frame: Frame, level: number, from: number, to: number, pitch: number, rows: number, columns: number, divisor: number,
  ): void {
    if (level === levels || taps[0] * taps[1] * taps[2] <= maxTaps) {
      return kernel(from, rowStep, columnStep, to, pitch, rows, columns,
        taps[0], strides[0], taps[1], strides[1], taps[2], strides[2], divisor);
    }
    const loop = taps.findIndex((count) => count > 1);
    const [count, firstCount] = [taps[loop], Math.floor(taps[loop] / 2)];
    const [halves, distance] = [buffer.in(frame, (1 + 2 * level) * grid.blockRows).address, grid.blockRows * buffer.pitch];
    taps[loop] = firstCount;
    reduce(frame, level + 1, from, halves, buffer.pitch, rows, columns, 1);
    taps[loop] = count - firstCount;
    reduce(frame, level + 1, from + firstCount * strides[loop], halves + distance, buffer.pitch, rows, columns, 1);
    taps[loop] = count;
    joinHalves(halves, buffer.pitch, width, to, pitch, rows, columns, 1, 0, 1, 0, 2, distance, divisor);
  }

  return stageOf(grid, (block, frame) => {
    const { batch, row, column } = block;
    const results = isDirect ? scatter.matrix.rowsAt(frame, batch, row, column) : buffer.in(frame);
    let plane = image.start(frame, 0);
    let divisor = 1;
    for (let i = axes.length - 3, rest = batch; i >= 0; rest = Math.floor(rest / axes[i--].windows)) {
      const run = runAt(axes[i], rest % axes[i].windows, 0, countPadding);
      plane += run.offset;
      divisor *= run.count;
      taps[axes[i].loop] = run.taps;
    }
    for (let i = row; i < row + block.rows;) {
      const rows = runAt(down, i, row + block.rows, countPadding);
      taps[down.loop] = rows.taps;
      for (let j = column; j < column + block.columns;) {
        const columns = runAt(across, j, column + block.columns, countPadding);
        taps[across.loop] = columns.taps;
        const from = plane + rows.offset + columns.offset;
        const to = results.address + (i - row) * results.pitch + (j - column) * spread * width;
        const windows = (columns.end - j - 1) * spread + 1;
        reduce(frame, 0, from, to, results.pitch, rows.end - i, windows, divisor * rows.count * columns.count);
        j = columns.end;
      }
      i = rows.end;
    }
    if (!isDirect) scatter.copy(frame, block, results, spread * width);
  });
}
