// Convolution by Winograd's minimal filtering. native/jobs/winograd.cpp has the three steps, and the layouts of the
// transformed inputs V, weights U and products M.
import { byteWidth } from '@warpweft/dtype';
import { roundUp } from '@warpweft/tensor/internal';

import type { WinogradJob, WinogradVariant, WinogradWeightsJob } from '../../jobs/jobs.js';
import { ceilDiv } from '../../plan/grid.js';
import { emitAnyNonFinite } from '../kernels/finish.js';
import { emitTransform, pointsOf, type Transform, type TransformSpec } from '../kernels/winograd.js';
import { Addressing } from './addressing.js';
import { Gemm } from './gemm.js';
import { Writer } from './output.js';
import { panelsAt } from './rhs.js';
import { blockOf, stageOf, type Block, type Frame, type Setup, type Stage } from './setup.js';
import { multiplierOf } from './strips.js';
import { Gather } from './transfer.js';

const CHANNELS_AT_ONCE = 32;
const TILES_AT_ONCE = 16;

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
  const { isa, operand, sum } = kernel;
  const [tileHeight, tileWidth] = variant.tile.split('x').map(Number);
  const [pointRows, pointColumns] = [pointsOf(tileHeight), pointsOf(tileWidth)];
  const points = pointRows * pointColumns;
  const weights = new Addressing(variant.transformed);
  const featureBytes = channels * byteWidth(sum);
  return {
    ...{ tileHeight, tileWidth, pointRows, pointColumns, points, width: byteWidth(sum) },
    transform: (step) => library.get(emitTransform, { isa, operand, sum, step, height: tileHeight, width: tileWidth }),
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
interface Run {
  readonly group: number;
  readonly image: number;
  readonly row: number;
  readonly column: number;
  readonly count: number;
  readonly slot: number;
}

export function prepareWinograd(setup: Setup, job: WinogradJob): Stage {
  const { variant, grid, height } = job;
  const { kernel, channels, chunk } = variant;
  const geometry = geometryOf(setup, variant);
  const { tileHeight, tileWidth, pointRows, pointColumns, points, width } = geometry;
  const [tilesDown, tilesAcross] = [ceilDiv(height, tileHeight), ceilDiv(job.width, tileWidth)];
  const [paddedHeight, paddedWidth] = [(tilesDown - 1) * tileHeight + pointRows, tilesAcross * tileWidth + 2];
  const [transformCells, transformProducts] = [geometry.transform('input'), geometry.transform('output')];
  const anyNonFinite = setup.library.get(emitAnyNonFinite, kernel.sum);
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

  function runsOf({ batch: group, row: firstTile, rows: tiles }: Block): Run[] {
    const runs: Run[] = [];
    for (let slot = 0, count; slot < tiles; slot += count) {
      const [down, across] = [Math.floor((firstTile + slot) / tilesAcross), (firstTile + slot) % tilesAcross];
      const [row, column] = [(down % tilesDown) * tileHeight, across * tileWidth];
      count = Math.min(TILES_AT_ONCE, tilesAcross - across, tiles - slot);
      runs.push({ group, image: Math.floor(down / tilesDown), row, column, count, slot });
    }
    return runs;
  }

  function transformInput(frame: Frame, run: Run): void {
    const length = run.count * tileWidth + 2;
    const corner = (run.image * paddedHeight + run.row) * paddedWidth + run.column;
    const rowsAtOnce = length === paddedWidth ? pointRows : 1;
    const [from, to, pointStep] = [cells.in(frame), inputs.in(frame, run.slot), pointTiles * inputs.pitch];
    for (let first = 0; first < channels; first += CHANNELS_AT_ONCE) {
      const count = Math.min(CHANNELS_AT_ONCE, channels - first);
      for (let row = 0; row < pointRows; row += rowsAtOnce) {
        const wanted = blockOf(run.group, corner + row * paddedWidth, rowsAtOnce * length, first, count);
        image.copy(frame, wanted, cells.in(frame, row * length));
      }
      // prettier-ignore
      transformCells(from.address, length * from.pitch, from.pitch, tileWidth * from.pitch,
        to.address + first * width, pointColumns * pointStep, pointStep, to.pitch, run.count, count);
    }
  }

  function multiplyPoints(frame: Frame, group: number, tiles: number, feature: number, features: number): void {
    const { address, step } = geometry.findWeights(frame, group, feature);
    for (let point = 0; point < points; point++) {
      const [v, m] = [inputs.in(frame, point * pointTiles), products.in(frame, point * pointTiles)];
      multiply(v, panelsAt(address + point * step, kernel, channels), m, tiles, features, channels, false);
    }
  }

  function transformOutput(frame: Frame, run: Run, feature: number, features: number): void {
    const length = run.count * tileWidth;
    const kept = Math.min(length, job.width - run.column);
    const [from, to, pointStep] = [products.in(frame, run.slot), pixels.in(frame), pointTiles * products.pitch];
    // prettier-ignore
    transformProducts(from.address, pointColumns * pointStep, pointStep, from.pitch,
      to.address, length * to.pitch, to.pitch, tileWidth * to.pitch, run.count, features);
    for (let row = 0; row < Math.min(tileHeight, height - run.row); row++) {
      const start = (run.image * height + run.row + row) * job.width + run.column;
      const [block, sums] = [blockOf(run.group, start, kept, feature, features), pixels.in(frame, row * length)];
      if (anyNonFinite(sums.address, sums.pitch, kept, features)) direct.compute(frame, block);
      else writer.write(frame, block, sums);
    }
  }

  return stageOf(grid, (block, frame) => {
    const runs = runsOf(block);
    for (const run of runs) transformInput(frame, run);
    for (let j = 0; j < block.columns; j += chunk) {
      const features = Math.min(chunk, block.columns - j);
      multiplyPoints(frame, block.batch, block.rows, block.column + j, features);
      for (const run of runs) transformOutput(frame, run, block.column + j, features);
    }
  });
}
