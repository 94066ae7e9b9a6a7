// Depthwise convolution plane by plane. A block's rows, with their halos, follow each other as one long line, along
// which every tap is a plain shift. The sums that fall in the halos are dropped.
import { byteWidth } from '@warpweft/dtype';

import type { StencilJob } from '../../jobs/jobs.js';
import { countOf } from '../../jobs/matrix.js';
import { range } from '../emit/builder.js';
import { emitBroadcast, OVERWRITE } from '../kernels/broadcast.js';
import { Writer } from './output.js';
import { blockOf, stageOf, type Frame, type Rows, type Setup, type Stage } from './setup.js';
import { Gather } from './transfer.js';

export function prepareStencil(setup: Setup, job: StencilJob): Stage {
  const { grid, kernel, dilation } = job;
  const [tapRows, tapColumns, width] = [countOf(job.filter.rows), countOf(job.filter.columns), byteWidth(kernel.sum)];
  const [haloRows, haloColumns] = [tapRows - 1, (tapColumns - 1) * dilation];
  const length = Math.min(grid.blockColumns, grid.columns) + haloColumns;
  const reserve = (rows: number, columns: number): ((frame: Frame) => Rows) => {
    const region = setup.reserve(1, rows * columns * width);
    return (frame) => ({ address: region.in(frame).address, pitch: columns * width });
  };
  const [taps, cells, sums] = [
    reserve(tapRows, tapColumns),
    reserve(grid.blockRows + haloRows, length),
    reserve(grid.blockRows, length),
  ];
  const [filter, image] = [job.filter, job.image].map((matrix) => new Gather(setup, matrix, kernel.sum));
  const writer = new Writer(setup, job.output, kernel.sum, grid.blockRows, grid.blockColumns);
  const writeOffsets = setup.table(
    range(tapRows).flatMap((y) => range(tapColumns).map((x) => (y * length + x * dilation) * width)),
  );
  const multiply = setup.library.get(emitBroadcast, { kernel: { ...kernel, form: 'shifted' }, rows: 1 });
  let offsets = 0;

  return stageOf(grid, (block, frame) => {
    const { batch, row, rows, column, columns } = block;
    // A task's blocks are the same part of each plane, so the table and the padding of the first serve them all.
    const isFirst = batch % grid.blockBatch === 0;
    if (isFirst) offsets = writeOffsets(frame);
    const a = filter.copy(frame, blockOf(batch, 0, tapRows, 0, tapColumns), taps(frame));
    const under = blockOf(batch, row, rows + haloRows, column, columns + haloColumns);
    const [b, c] = [image.copy(frame, under, cells(frame), isFirst ? 'zeroed' : 'skipped'), sums(frame)];
    // prettier-ignore
    multiply(a.address, 0, b.address, offsets, kernel.nr * width, c.address, 0,
      tapRows * tapColumns, (rows - 1) * length + columns, OVERWRITE);
    writer.write(frame, block, c);
  });
}
