// Depthwise convolution with vectors along the channels, through a table of addresses as in native/jobs/depthwise.cpp.
import { byteWidth } from '@warpweft/dtype';

import { reachOf, sliceOf, type DepthwiseJob, type DepthwiseSweep } from '../../jobs/depthwise.js';
import { countOf } from '../../jobs/matrix.js';
import { ceilDiv } from '../../plan/grid.js';
import { range } from '../emit/builder.js';
import { VECTOR_BYTES } from '../emit/instructions.js';
import { emitDepthwise, MAX_DEPTHWISE_ROWS } from '../kernels/depthwise.js';
import { emitAnyNonFinite } from '../kernels/finish.js';
import { Writer } from './output.js';
import { blockOf, stageOf, type Rows, type Setup, type Stage } from './setup.js';
import { Gather } from './transfer.js';

const UNIT: DepthwiseSweep = { inputSize: 1, pixels: 1, taps: 1, origin: 0, stride: 1, dilation: 1, spacing: 1 };

/** Cell i of the image is at `base + i · pitch`. */
interface Source {
  readonly base: number;
  readonly pitch: number;
  readonly zeros: number;
}

type FillTable = (table: Int32Array, source: Source, first: number, count: number) => void;

/** The first pixel whose tap is at this place or after it. */
function firstFrom({ origin, stride, dilation, pixels }: DepthwiseSweep, tap: number, place: number): number {
  return Math.min(Math.max(ceilDiv(place - origin - tap * dilation, stride), 0), pixels);
}

function holds({ inputSize, spacing }: DepthwiseSweep, place: number): boolean {
  return place >= 0 && place < inputSize * spacing && (spacing === 1 || place % spacing === 0);
}

function tableFillerOf(sweeps: readonly DepthwiseSweep[]): FillTable {
  const [deep, down, across] = [UNIT, UNIT, ...sweeps].slice(-3);
  const { spacing } = across;
  const [begins, ends] = [0, across.inputSize * spacing].map((place) =>
    Int32Array.from(range(across.taps), (tap) => firstFrom(across, tap, place)),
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
          const isInside = holds(deep, z) && holds(down, y);
          const corner = isInside ? ((z / deep.spacing) * down.inputSize + y / down.spacing) * across.inputSize : 0;
          for (let tap = 0; tap < across.taps; tap++, entry += MAX_DEPTHWISE_ROWS) {
            const begin = Math.max(begins[tap] - column, 0);
            const end = isInside ? Math.min(ends[tap] - column, run) : 0;
            const place = across.origin + (column + begin) * across.stride + tap * across.dilation;
            const cell = spacing === 1 ? place : ceilDiv(place, spacing);
            let [next, address] = [begin + cell * spacing - place, (base + (corner + cell) * pitch) | 0];
            for (let at = 0; at < run; at++) {
              const isCell = at === next && at < end;
              table[entry + at] = isCell ? address : zeros;
              if (!isCell) continue;
              next += spacing;
              address = (address + step) | 0;
            }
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
  const slices = Math.min(ceilDiv(reachOf(outer, grid.blockRows / slice.pixels), outer.spacing), outer.inputSize);
  const cells = image.reserve(setup, slices * slice.cells, grid.blockColumns);
  const factors = weights.reserve(setup, taps, grid.blockColumns);
  const [sums, zeros] = [MAX_DEPTHWISE_ROWS, 1].map((rows) => setup.reserve(rows, grid.blockColumns * width));
  const addresses = setup.reserve(1, 4 * taps * MAX_DEPTHWISE_ROWS);
  const writer = new Writer(setup, job.output, sum, MAX_DEPTHWISE_ROWS, grid.blockColumns);
  const fillTable = tableFillerOf(sweeps);
  const convolve = setup.library.get(emitDepthwise, { isa, lhs: sum, sum });
  const startOf = (place: number): number =>
    Math.min(Math.max(ceilDiv(place, outer.spacing), 0), outer.inputSize) * slice.cells;
  const anyNonFinite = job.skipsAbsent ? setup.library.get(emitAnyNonFinite, sum) : undefined;
  const filterBuffer = job.skipsAbsent ? setup.reserve(taps, grid.blockColumns * width) : undefined;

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
    // Zeros would make NaN of a weight that is not finite. Each pixel then gets a filter with only its own taps.
    const own = anyNonFinite?.(filter.address, filter.pitch, taps, columns) ? filterBuffer?.in(frame) : undefined;
    const convolvePixel = (pixel: number, { address, pitch }: Rows): void => {
      for (let tap = 0; tap < taps; tap++) {
        const isAbsent = table[tap * MAX_DEPTHWISE_ROWS + pixel] === (source.zeros | 0);
        const from = isAbsent ? source.zeros : filter.address + tap * filter.pitch;
        new Uint8Array(buffer).copyWithin(address + tap * pitch, from, from + columns * width);
      }
      convolve(
        table.byteOffset + 4 * pixel,
        address,
        pitch,
        taps,
        totals.address + pixel * totals.pitch,
        0,
        1,
        vectors,
      );
    };
    for (let i = 0; i < rows; i += MAX_DEPTHWISE_ROWS) {
      const part = blockOf(batch, row + i, Math.min(MAX_DEPTHWISE_ROWS, rows - i), column, columns);
      fillTable(table, source, part.row, part.rows);
      if (own) range(part.rows).forEach((pixel) => convolvePixel(pixel, own));
      else
        convolve(
          table.byteOffset,
          filter.address,
          filter.pitch,
          taps,
          totals.address,
          totals.pitch,
          part.rows,
          vectors,
        );
      writer.write(frame, part, totals);
    }
  });
}
