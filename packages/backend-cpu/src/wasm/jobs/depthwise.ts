// Depthwise convolution with vectors along the channels, through a table of addresses as in native/jobs/depthwise.cpp.
import { byteWidth } from '@warpweft/dtype';

import { reachOf, sliceOf, type DepthwiseJob, type DepthwiseSweep } from '../../jobs/depthwise.js';
import { countOf } from '../../jobs/matrix.js';
import { ceilDiv } from '../../plan/grid.js';
import { VECTOR_BYTES } from '../emit/instructions.js';
import { emitDepthwise, MAX_DEPTHWISE_ROWS } from '../kernels/depthwise.js';
import { Writer } from './output.js';
import { blockOf, stageOf, type Setup, type Stage } from './setup.js';
import { Gather } from './transfer.js';

const UNIT: DepthwiseSweep = { inputSize: 1, pixels: 1, taps: 1, origin: 0, stride: 1, dilation: 1 };

/** Cell i of the image is at `base + i · pitch`. */
interface Source {
  readonly base: number;
  readonly pitch: number;
  readonly zeros: number;
}

type FillTable = (table: Int32Array, source: Source, first: number, count: number) => void;

function tableFillerOf(sweeps: readonly DepthwiseSweep[]): FillTable {
  const [deep, down, across] = [UNIT, UNIT, ...sweeps].slice(-3);
  const { inputSize: cells, pixels: length, stride } = across;
  return (table, { base, pitch, zeros }, first, count) => {
    for (let done = 0, run; done < count; done += run) {
      const line = Math.floor((first + done) / length);
      const column = first + done - line * length;
      run = Math.min(length - column, count - done);
      let entry = done;
      let z = deep.origin + Math.floor(line / down.pixels) * deep.stride;
      for (let i = 0; i < deep.taps; i++, z += deep.dilation) {
        let y = down.origin + (line % down.pixels) * down.stride;
        for (let j = 0; j < down.taps; j++, y += down.dilation) {
          const end = z >= 0 && z < deep.inputSize && y >= 0 && y < down.inputSize ? cells : 0;
          const start = base + (z * down.inputSize + y) * cells * pitch;
          for (let tap = 0; tap < across.taps; tap++, entry += MAX_DEPTHWISE_ROWS) {
            let x = across.origin + column * stride + tap * across.dilation;
            for (let at = 0; at < run; at++, x += stride)
              table[entry + at] = x >= 0 && x < end ? start + x * pitch : zeros;
          }
        }
      }
    }
  };
}

export function prepareDepthwise(setup: Setup, job: DepthwiseJob): Stage {
  const { grid, sum, isa, sweeps } = job;
  const [width, taps] = [byteWidth(sum), countOf(job.weights.rows)];
  const [outer, slice] = [sweeps[0], sliceOf(sweeps)];
  const [image, weights] = [job.image, job.weights].map((matrix) => new Gather(setup, matrix, sum));
  const slices = Math.min(reachOf(outer, grid.blockRows / slice.pixels), outer.inputSize);
  const cells = image.reserve(setup, slices * slice.cells, grid.blockColumns);
  const factors = weights.reserve(setup, taps, grid.blockColumns);
  const [sums, zeros] = [MAX_DEPTHWISE_ROWS, 1].map((rows) => setup.reserve(rows, grid.blockColumns * width));
  const addresses = setup.reserve(1, 4 * taps * MAX_DEPTHWISE_ROWS);
  const writer = new Writer(setup, job.output, sum, MAX_DEPTHWISE_ROWS, grid.blockColumns);
  const fillTable = tableFillerOf(sweeps);
  const convolve = setup.library.get(emitDepthwise, { isa, lhs: sum, sum });
  const startOf = (cell: number): number => Math.min(Math.max(cell, 0), outer.inputSize) * slice.cells;

  return stageOf(grid, ({ batch, row, rows, column, columns }, frame) => {
    const [top, bottom] = [row, row + rows - 1].map((pixel) => Math.floor(pixel / slice.pixels));
    const [first, end] = [
      startOf(outer.origin + top * outer.stride),
      startOf(outer.origin + reachOf(outer, bottom + 1)),
    ];
    const seen =
      first < end ? image.view(frame, blockOf(batch, first, end - first, column, columns), cells) : undefined;
    const { address = 0, pitch = 0 } = seen ?? {};
    const source = { base: address - first * pitch, pitch, zeros: zeros.in(frame).address };
    const filter = weights.view(frame, blockOf(0, 0, taps, column, columns), factors);
    const [totals, vectors] = [sums.in(frame), ceilDiv(columns * width, VECTOR_BYTES)];
    const { buffer } = setup.library.memory;
    const table = new Int32Array(buffer, addresses.in(frame).address, taps * MAX_DEPTHWISE_ROWS);
    new Uint8Array(buffer, source.zeros, zeros.pitch).fill(0);
    for (let i = 0; i < rows; i += MAX_DEPTHWISE_ROWS) {
      const part = blockOf(batch, row + i, Math.min(MAX_DEPTHWISE_ROWS, rows - i), column, columns);
      fillTable(table, source, part.row, part.rows);
      convolve(table.byteOffset, filter.address, filter.pitch, taps, totals.address, totals.pitch, part.rows, vectors);
      writer.write(frame, part, totals);
    }
  });
}
