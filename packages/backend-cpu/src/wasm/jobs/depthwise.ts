// Depthwise convolution with vectors along the channels, through a table of addresses as in native/jobs/depthwise.cpp.
import { byteWidth } from '@warpweft/dtype';

import { reachOf, sliceOf, type DepthwiseJob, type DepthwiseSweep } from '../../jobs/depthwise.js';
import { countOf } from '../../jobs/matrix.js';
import { ceilDiv } from '../../plan/grid.js';
import { range } from '../emit/builder.js';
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

/** The first pixel whose tap is on this cell or after it. */
function firstFrom({ origin, stride, dilation, pixels }: DepthwiseSweep, tap: number, cell: number): number {
  return Math.min(Math.max(ceilDiv(cell - origin - tap * dilation, stride), 0), pixels);
}

function tableFillerOf(sweeps: readonly DepthwiseSweep[]): FillTable {
  const [deep, down, across] = [UNIT, UNIT, ...sweeps].slice(-3);
  const [begins, ends] = [0, across.inputSize].map((cell) =>
    Int32Array.from(range(across.taps), (tap) => firstFrom(across, tap, cell)),
  );
  return (table, { base, pitch, zeros }, first, count) => {
    const step = (across.stride * pitch) | 0;
    for (let done = 0, run = 0; done < count; done += run) {
      const line = Math.floor((first + done) / across.pixels);
      const column = ((first + done) % across.pixels) | 0;
      run = Math.min(across.pixels - column, count - done) | 0;
      let entry = done;
      let z = deep.origin + Math.floor(line / down.pixels) * deep.stride;
      for (let i = 0; i < deep.taps; i++, z += deep.dilation) {
        let y = down.origin + (line % down.pixels) * down.stride;
        for (let j = 0; j < down.taps; j++, y += down.dilation) {
          const isInside = z >= 0 && z < deep.inputSize && y >= 0 && y < down.inputSize;
          const corner = (z * down.inputSize + y) * across.inputSize + across.origin + column * across.stride;
          for (let tap = 0; tap < across.taps; tap++, entry += MAX_DEPTHWISE_ROWS) {
            const begin = begins[tap] - column;
            const end = isInside ? ends[tap] - column : 0;
            let address = (base + (corner + tap * across.dilation) * pitch) | 0;
            for (let at = 0; at < run; at++, address = (address + step) | 0)
              table[entry + at] = at >= begin && at < end ? address : zeros;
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
