// A product with quantised weights. All of x first becomes the kernel's records, in tiles of mr rows that threads share.
import { blockFormats, PANEL_ROWS } from '@warpweft/quant/internal';
import { roundUp } from '@warpweft/tensor/internal';

import { CACHE_LINE_BYTES } from '../../engine.js';
import { STEP_DEPTH, type QuantizedGemmJob } from '../../jobs/quantized.js';
import { ceilDiv } from '../../plan/grid.js';
import { emitMultiplyPanels, emitRecords, type MultiplyPanels } from '../kernels/quantized/multiply.js';
import { stepsOf } from '../kernels/quantized/steps.js';
import { Addressing } from './addressing.js';
import { Writer } from './output.js';
import { blockOf, stageOf, type Setup, type Stage } from './setup.js';
import { Gather } from './transfer.js';

/** How many columns of a row of x are turned into records at once. */
const RECORDED_COLUMNS = 4096;

export function prepareQuantizedGemm(setup: Setup, job: QuantizedGemmJob): Stage[] {
  const { library } = setup;
  const { grid, kernel, depth, weights } = job;
  const [{ mr }, spec] = [kernel, { kernel, format: weights.format }];
  const { recordBytes } = stepsOf(spec);
  const rowBytes = (depth / STEP_DEPTH) * recordBytes;
  const heightAt = (row: number): number => Math.min(mr, grid.rows - row);
  setup.sharedBytes = roundUp(grid.rows * rowBytes, CACHE_LINE_BYTES);

  const x = new Gather(setup, job.a, 'float32');
  const xBuffer = x.reserve(setup, 1, Math.min(depth, RECORDED_COLUMNS));
  const writeRecords = library.get(emitRecords, spec);
  const tilesOfX = { ...grid, columns: depth, blockRows: mr, blockColumns: RECORDED_COLUMNS };
  const recording = stageOf(tilesOfX, ({ row, rows, column, columns }, frame) => {
    const pitch = rows * recordBytes;
    const records = frame.shared + row * rowBytes + (column / STEP_DEPTH) * pitch;
    for (let i = 0; i < rows; i++) {
      const { address } = x.view(frame, blockOf(0, row + i, 1, column, columns), xBuffer);
      writeRecords(address, columns / STEP_DEPTH, records + i * recordBytes, pitch);
    }
  });

  const panels = new Addressing(weights.panels);
  const blocks = depth / blockFormats[weights.format].blockLength;
  const writer = new Writer(setup, job.output, kernel.sum, heightAt(0), grid.blockColumns);
  const sumsBuffer = setup.reserve(heightAt(0), 4 * roundUp(grid.blockColumns, PANEL_ROWS));
  const byRows: (MultiplyPanels | undefined)[] = [];
  const multiplying = stageOf(grid, ({ row, rows, column, columns }, frame) => {
    const [sums, b] = [sumsBuffer.in(frame), panels.rowsAt(frame, 0, column / PANEL_ROWS, 0).address];
    for (let i = row; i < row + rows; i += mr) {
      const height = heightAt(i);
      const multiply = (byRows[height] ??= library.get(emitMultiplyPanels, { ...spec, rows: height }));
      multiply(frame.shared + i * rowBytes, b, ceilDiv(columns, PANEL_ROWS), blocks, sums.address, sums.pitch);
      writer.write(frame, blockOf(0, i, height, column, columns), sums);
    }
  });
  return [recording, multiplying];
}
