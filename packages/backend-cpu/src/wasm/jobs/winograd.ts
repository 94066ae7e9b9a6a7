// Convolution by Winograd's minimal filtering. native/jobs/winograd.cpp has the three steps, and the layouts of the
// transformed inputs V, weights U and products M, and the rule for which tiles are computed directly.
import { byteWidth } from '@warpweft/dtype';
import { roundUp } from '@warpweft/tensor/internal';

import type { WinogradJob, WinogradVariant, WinogradWeightsJob } from '../../jobs/jobs.js';
import { ceilDiv } from '../../plan/grid.js';
import { OVERWRITE } from '../kernels/broadcast.js';
import { emitMeasure, emitTransform, pointsOf, type Transform, type TransformSpec } from '../kernels/winograd.js';
import { Addressing } from './addressing.js';
import { Gemm } from './gemm.js';
import { Writer } from './output.js';
import { panelsAt } from './rhs.js';
import { blockOf, stageOf, type Block, type Frame, type Setup, type Stage } from './setup.js';
import { multiplierOf } from './multiply.js';
import { Gather } from './transfer.js';

const CHANNELS_AT_ONCE = 32;
const TILES_AT_ONCE = 16;
const PEAKS_PER_ROW = 4 * TILES_AT_ONCE;
const MAX_WORD = 0x7fffffff;

/** What both jobs work out from their variant. */
interface Geometry {
  readonly tileHeight: number;
  readonly tileWidth: number;
  readonly pointRows: number;
  readonly pointColumns: number;
  readonly points: number;
  /** Of an element. */
  readonly width: number;
  readonly transform: (step: TransformSpec['step']) => Transform;
  /** The address of the panel of U that starts at `feature`, at the first point, and the step to the next point. */
  readonly findWeights: (frame: Frame, group: number, feature: number) => { address: number; step: number };
}

function geometryOf({ library }: Setup, variant: WinogradVariant): Geometry {
  const { kernel, channels, features, chunk } = variant;
  const { isa, lhs, sum } = kernel;
  const [tileHeight, tileWidth] = variant.tile.split('x').map(Number);
  const [pointRows, pointColumns] = [pointsOf(tileHeight), pointsOf(tileWidth)];
  const points = pointRows * pointColumns;
  const weights = new Addressing(variant.transformed);
  const featureBytes = channels * byteWidth(sum);
  return {
    ...{ tileHeight, tileWidth, pointRows, pointColumns, points, width: byteWidth(sum) },
    transform: (step) => library.get(emitTransform, { isa, lhs, sum, step, height: tileHeight, width: tileWidth }),
    findWeights(frame, group, feature) {
      const first = feature - (feature % chunk);
      const address = weights.start(frame, group) + (first * points + feature - first) * featureBytes;
      return { address, step: Math.min(chunk, roundUp(features, kernel.nr) - first) * featureBytes };
    },
  };
}

export function prepareWinogradWeights(setup: Setup, { variant, weights }: WinogradWeightsJob): Stage {
  const { groups, channels, features, kernel } = variant;
  const { tileHeight, pointColumns, width, transform, findWeights } = geometryOf(setup, variant);
  const [taps, lineBytes] = [tileHeight === 1 ? 3 : 9, kernel.nr * width];
  const source = new Gather(setup, weights, kernel.sum);
  const buffer = setup.reserve(CHANNELS_AT_ONCE * taps, lineBytes);
  const transformTaps = transform('weight');
  const grid = { batch: groups, rows: 1, columns: features, blockBatch: 1, blockRows: 1, blockColumns: kernel.nr };
  return stageOf(grid, ({ batch: group, column, columns }, frame) => {
    const panel = findWeights(frame, group, column);
    for (let first = 0; first < channels; first += CHANNELS_AT_ONCE) {
      const count = Math.min(CHANNELS_AT_ONCE, channels - first);
      const wanted = blockOf(group, first * taps, count * taps, column, columns);
      const { address, pitch } = source.copy(frame, wanted, buffer.in(frame));
      // prettier-ignore
      transformTaps(address, 3 * pitch, pitch, taps * pitch,
        panel.address + first * lineBytes, pointColumns * panel.step, panel.step, lineBytes, count, columns);
    }
  });
}

/** Tiles side by side in one image, from this pixel on. `slot` is the first one's place in its block. */
interface TileRow {
  readonly group: number;
  readonly image: number;
  readonly row: number;
  readonly column: number;
  readonly count: number;
  readonly slot: number;
}

export function prepareWinograd(setup: Setup, job: WinogradJob): Stage {
  const { variant, grid, height, maxOctaves } = job;
  const { kernel, channels, chunk } = variant;
  const geometry = geometryOf(setup, variant);
  const { tileHeight, tileWidth, pointRows, pointColumns, points, width } = geometry;
  const [tilesDown, tilesAcross] = [ceilDiv(height, tileHeight), ceilDiv(job.width, tileWidth)];
  const [paddedHeight, paddedWidth] = [(tilesDown - 1) * tileHeight + pointRows, tilesAcross * tileWidth + 2];
  const [transformCells, transformProducts] = [geometry.transform('input'), geometry.transform('output')];
  const measureInput = setup.library.get(emitMeasure, { width, rows: Math.min(pointRows, 2), columns: 2 });
  const measureOutput = setup.library.get(emitMeasure, { width, rows: 1, columns: 1 });
  const image = new Gather(setup, job.image, kernel.sum);
  const multiply = multiplierOf(setup, kernel, kernel.mr);
  const writer = new Writer(setup, job.output, kernel.sum, TILES_AT_ONCE * tileWidth, chunk);
  const direct = new Gemm(setup, job.direct);

  // An odd number of rows per point keeps the points of one tile out of each other's cache sets.
  const pointTiles = grid.blockRows | 1;
  const cells = setup.reserve(pointRows * (TILES_AT_ONCE * tileWidth + 2), CHANNELS_AT_ONCE * width);
  const inputs = setup.reserve(points * pointTiles, channels * width);
  const products = setup.reserve(points * pointTiles, chunk * width);
  const pixels = setup.reserve(tileHeight * TILES_AT_ONCE * tileWidth, chunk * width);
  // The peaks of a tile row's patches or pixels, row by row, and from `mixed` on, those of M at its first inner point.
  const [mixed, innerPoint] = [tileHeight * PEAKS_PER_ROW, tileHeight === 1 ? 1 : pointColumns + 1];
  const peaksBuffer = setup.reserve(1, (mixed + TILES_AT_ONCE) * 4);
  const hasEvenInput = new Array<boolean>(grid.blockRows).fill(true);

  function tileRowsOf({ batch: group, row: firstTile, rows: tiles }: Block): TileRow[] {
    const tileRows: TileRow[] = [];
    for (let slot = 0, count; slot < tiles; slot += count) {
      const [down, across] = [Math.floor((firstTile + slot) / tilesAcross), (firstTile + slot) % tilesAcross];
      const [row, column] = [(down % tilesDown) * tileHeight, across * tileWidth];
      count = Math.min(TILES_AT_ONCE, tilesAcross - across, tiles - slot);
      tileRows.push({ group, image: Math.floor(down / tilesDown), row, column, count, slot });
    }
    return tileRows;
  }

  /** Whether the peaks in some columns are finite, and not too far below each other or below `most`. */
  function areEven(
    peaks: Int32Array,
    rows: number,
    begin: number,
    end: number,
    most: number,
    skipsZeros: boolean,
  ): boolean {
    const exponentShift = width === 4 ? 23 : 20;
    let least = MAX_WORD;
    for (let row = 0; row < rows * PEAKS_PER_ROW; row += PEAKS_PER_ROW) {
      for (let i = row + begin; i < row + end; i++) {
        least = Math.min(least, skipsZeros && peaks[i] === 0 ? least : peaks[i]);
        most = Math.max(most, peaks[i]);
      }
    }
    return most >> exponentShift < MAX_WORD >> exponentShift && most - least <= maxOctaves << exponentShift;
  }

  function transformInput(frame: Frame, tileRow: TileRow, peaks: Int32Array): void {
    const patchRows = ceilDiv(pointRows, 2);
    peaks.fill(0);
    const length = tileRow.count * tileWidth + 2;
    const corner = (tileRow.image * paddedHeight + tileRow.row) * paddedWidth + tileRow.column;
    const rowsAtOnce = length === paddedWidth ? pointRows : 1;
    const [from, to, pointStep] = [cells.in(frame), inputs.in(frame, tileRow.slot), pointTiles * inputs.pitch];
    for (let first = 0; first < channels; first += CHANNELS_AT_ONCE) {
      const count = Math.min(CHANNELS_AT_ONCE, channels - first);
      for (let row = 0; row < pointRows; row += rowsAtOnce) {
        const wanted = blockOf(tileRow.group, corner + row * paddedWidth, rowsAtOnce * length, first, count);
        image.copy(frame, wanted, cells.in(frame, row * length));
      }
      // prettier-ignore
      transformCells(from.address, length * from.pitch, from.pitch, tileWidth * from.pitch,
        to.address + first * width, pointColumns * pointStep, pointStep, to.pitch, tileRow.count, count);
      for (let row = 0; row < patchRows; row++) {
        const [patches, raised] = [
          from.address + 2 * row * length * from.pitch,
          peaks.byteOffset + row * PEAKS_PER_ROW * 4,
        ];
        measureInput(patches, length * from.pitch, from.pitch, length / 2, count, raised);
      }
    }
    for (let tile = 0, first = 0; tile < tileRow.count; tile++, first += tileWidth / 2) {
      hasEvenInput[tileRow.slot + tile] = areEven(peaks, patchRows, first, first + pointColumns / 2, 0, true);
    }
  }

  function multiplyPoints(frame: Frame, group: number, tiles: number, feature: number, features: number): void {
    const { address, step } = geometry.findWeights(frame, group, feature);
    for (let point = 0; point < points; point++) {
      const [v, m] = [inputs.in(frame, point * pointTiles), products.in(frame, point * pointTiles)];
      multiply(v, panelsAt(address + point * step, kernel, channels), m, tiles, features, channels, OVERWRITE);
    }
  }

  /** Gives a bit for each tile that is uneven. */
  function transformOutput(frame: Frame, tileRow: TileRow, features: number, peaks: Int32Array): number {
    const length = tileRow.count * tileWidth;
    const [rows, kept] = [Math.min(tileHeight, height - tileRow.row), Math.min(length, job.width - tileRow.column)];
    const [from, to, pointStep] = [products.in(frame, tileRow.slot), pixels.in(frame), pointTiles * products.pitch];
    // prettier-ignore
    transformProducts(from.address, pointColumns * pointStep, pointStep, from.pitch,
      to.address, length * to.pitch, to.pitch, tileWidth * to.pitch, tileRow.count, features);
    peaks.fill(0);
    for (let row = 0; row < rows; row++) {
      const raised = peaks.byteOffset + row * PEAKS_PER_ROW * 4;
      measureOutput(to.address + row * length * to.pitch, 0, to.pitch, kept, features, raised);
    }
    measureOutput(
      from.address + innerPoint * pointStep,
      0,
      from.pitch,
      tileRow.count,
      features,
      peaks.byteOffset + 4 * mixed,
    );
    let uneven = 0;
    for (let tile = 0, first = 0; tile < tileRow.count; tile++, first += tileWidth) {
      const last = Math.min(first + tileWidth, kept);
      if (hasEvenInput[tileRow.slot + tile] && areEven(peaks, rows, first, last, peaks[mixed + tile], false)) continue;
      uneven |= 1 << tile;
    }
    return uneven;
  }

  /** The pixels of the uneven tiles join `pending`, which is computed once it can grow no longer. */
  function write(frame: Frame, tileRow: TileRow, uneven: number, pending: Block): Block {
    const { batch, column, columns } = pending;
    const length = tileRow.count * tileWidth;
    const kept = Math.min(length, job.width - tileRow.column);
    for (let row = 0; row < Math.min(tileHeight, height - tileRow.row); row++) {
      const start = (tileRow.image * height + tileRow.row + row) * job.width + tileRow.column;
      for (let tile = 0, end; tile < tileRow.count; tile = end) {
        const [isUneven, first] = [(uneven >> tile) & 1, tile * tileWidth];
        end = uneven === 0 ? tileRow.count : tile + 1;
        while (end < tileRow.count && ((uneven >> end) & 1) === isUneven) end++;
        const block = blockOf(batch, start + first, Math.min(end * tileWidth, kept) - first, column, columns);
        if (!isUneven) {
          writer.write(frame, block, pixels.in(frame, row * length + first));
        } else if (pending.row + pending.rows === block.row) {
          pending = blockOf(batch, pending.row, pending.rows + block.rows, column, columns);
        } else {
          direct.compute(frame, pending);
          pending = block;
        }
      }
    }
    return pending;
  }

  return stageOf(grid, (block, frame) => {
    const tileRows = tileRowsOf(block);
    const peaks = new Int32Array(setup.library.memory.buffer, peaksBuffer.in(frame).address, mixed + TILES_AT_ONCE);
    for (const tileRow of tileRows) transformInput(frame, tileRow, peaks);
    for (let j = 0; j < block.columns; j += chunk) {
      const features = Math.min(chunk, block.columns - j);
      multiplyPoints(frame, block.batch, block.rows, block.column + j, features);
      let pending = blockOf(block.batch, 0, 0, block.column + j, features);
      for (const tileRow of tileRows)
        pending = write(frame, tileRow, transformOutput(frame, tileRow, features, peaks), pending);
      direct.compute(frame, pending);
    }
  });
}
