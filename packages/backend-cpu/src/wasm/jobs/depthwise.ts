// Depthwise convolution of a channels-last image: a row is a pixel, and vectors run along the channels.
import { byteWidth } from '@warpweft/dtype';

import { haloOf, type DepthwiseJob } from '../../jobs/jobs.js';
import { countOf } from '../../jobs/matrix.js';
import { ceilDiv } from '../../plan/grid.js';
import { VECTOR_BYTES } from '../emit/instructions.js';
import { emitDepthwise } from '../kernels/depthwise.js';
import { Writer } from './output.js';
import { blockOf, stageOf, type Setup, type Stage } from './setup.js';
import { Gather } from './transfer.js';

/** Pixels that go through the kernel and the epilogue together. */
const PIXELS_AT_ONCE = 48;

export function prepareDepthwise(setup: Setup, job: DepthwiseJob): Stage {
  const { grid, sum, isa, staging } = job;
  const { lines, taps } = staging;
  const [width, halo] = [byteWidth(sum), haloOf(staging)];
  const [lineRows, lineLength] = [grid.blockRows + halo, countOf(staging.image.rows) / lines];
  const [image, weights] = [staging.image, job.weights].map((matrix) => new Gather(setup, matrix, sum));
  const writer = new Writer(setup, job.output, sum, PIXELS_AT_ONCE, grid.blockColumns);
  const [cells, factors, sums] = [lines * lineRows, taps.length, PIXELS_AT_ONCE].map((rows) =>
    setup.reserve(rows, grid.blockColumns * width),
  );
  const writeOffsets = setup.table(taps.map(({ line, shift }) => (line * lineRows + shift) * cells.pitch));
  const convolve = setup.library.get(emitDepthwise, { isa, lhs: sum, sum, pitch: cells.pitch });

  return stageOf(grid, ({ batch, row, rows, column, columns }, frame) => {
    const [offsets, vectors, totals] = [writeOffsets(frame), ceilDiv(columns * width, VECTOR_BYTES), sums.in(frame)];
    const { address } = weights.copy(frame, blockOf(0, 0, taps.length, column, columns), factors.in(frame));
    for (let line = 0; line < lines; line++) {
      const wanted = blockOf(batch, line * lineLength + row, rows + halo, column, columns);
      image.copy(frame, wanted, cells.in(frame, line * lineRows));
    }
    for (let i = 0; i < rows; i += PIXELS_AT_ONCE) {
      const pixels = blockOf(batch, row + i, Math.min(PIXELS_AT_ONCE, rows - i), column, columns);
      convolve(cells.in(frame, i).address, offsets, address, taps.length, totals.address, pixels.rows, vectors);
      writer.write(frame, pixels, totals);
    }
  });
}
