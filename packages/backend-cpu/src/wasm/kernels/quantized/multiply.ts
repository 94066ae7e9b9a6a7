// The microkernel for quantised weights: a few rows of x, broadcast, times vectors along the rows of a panel, which are
// decoded in registers. The sums stay in c, in the first-level cache, which leaves all the registers to a step.
import { blockFormats, PANEL_ROWS } from '@warpweft/quant/internal';

import { panelLayoutOf, STEP_DEPTH } from '../../../jobs/quantized.js';
import { range } from '../../emit/builder.js';
import { i32, load, loadSplat, store, v128, VECTOR_BYTES, type Value } from '../../emit/instructions.js';
import type { Emitter } from '../library.js';
import { loadQuads } from './round.js';
import { blockReader, LANES, type StepReader } from './step-reader.js';
import { stepsOf, type StepsSpec } from './steps.js';

/** Turns `steps` steps of one row of float32 x into records that are `pitch` bytes apart. */
export type WriteRecords = (x: number, steps: number, records: number, pitch: number) => void;

export const emitRecords: Emitter<StepsSpec, WriteRecords> = (k, spec) => {
  const [x, steps, records, pitch] = k.parameters(4);
  k.take(steps, 1, () => {
    stepsOf(spec).record(k, loadQuads(k, x), records);
    k.advance(x, 4 * STEP_DEPTH);
    k.advance(records, pitch);
  });
};

/** `c = x · weightsᵀ`, for whole panels that are `blocks` blocks long. For each step, x has the record of each row. */
export type MultiplyPanels = (x: number, b: number, panels: number, blocks: number, c: number, cPitch: number) => void;

/** By the number of rows: as many vectors as give 15 registers enough sums to work on. */
const VECTORS_AT_ONCE: Readonly<Record<string, readonly number[]>> = { i8: [0, 4, 2, 2], f32: [0, 2, 2] };

export const emitMultiplyPanels: Emitter<StepsSpec & { rows: number }, MultiplyPanels> = (k, spec) => {
  const [x, b, panels, blocks, c, cPitch] = k.parameters(6);
  const { kernel, format, rows } = spec;
  const { blockLength, groupLength } = blockFormats[format];
  const [steps, blockSteps] = [stepsOf(spec), blockLength / STEP_DEPTH];
  const vectors = VECTORS_AT_ONCE[kernel.arithmetic].at(rows) ?? 1;
  const stepBytes = rows * steps.recordBytes;

  function addStep(readers: readonly StepReader[], records: Value, tile: Value): void {
    const splat = (i: number, offset: number): Value => loadSplat(4, records, i * steps.recordBytes + offset);
    for (const group of range(STEP_DEPTH / groupLength)) {
      const added = steps.multiply(k, { rows, readers, group, x: splat });
      const sums = k.let(tile);
      for (const i of range(rows)) {
        for (const v of range(vectors)) {
          const sum = added(i, v, load(VECTOR_BYTES, sums, v * VECTOR_BYTES));
          k.do(store(VECTOR_BYTES, sums, sum, v * VECTOR_BYTES));
        }
        k.advance(sums, cPitch);
      }
    }
  }

  k.take(panels, 1, () => {
    const line = k.let(c);
    k.count(rows, 1, () => {
      for (const v of range(PANEL_ROWS / LANES)) k.do(store(VECTOR_BYTES, line, v128.zero, v * VECTOR_BYTES));
      k.advance(line, cPitch);
    });
    const blockRecords = k.let(x);
    k.take(k.let(blocks), 1, () => {
      k.count(PANEL_ROWS, vectors * LANES, (row) => {
        const readersAt = range(vectors).map((v) => blockReader(k, format, b, row, v * LANES));
        k.count(blockSteps, 1, (step) => {
          const readers = readersAt.map((readerAt) => readerAt(step));
          const records = k.let(i32.add(blockRecords, i32.mul(step, stepBytes)));
          addStep(readers, records, i32.add(c, i32.mul(row, 4)));
        });
      });
      k.advance(b, panelLayoutOf(format).blockBytes);
      k.advance(blockRecords, blockSteps * stepBytes);
    });
    k.advance(c, 4 * PANEL_ROWS);
  });
};
