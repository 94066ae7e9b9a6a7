// From a panel to float32.
import type { QuantizedFormat } from '@warpweft/quant';
import { blockFormats } from '@warpweft/quant/internal';

import { panelLayoutOf, STEP_DEPTH } from '../../../jobs/quantized.js';
import { range } from '../../emit/builder.js';
import { i32, store, VECTOR_BYTES } from '../../emit/instructions.js';
import type { Emitter } from '../library.js';
import { blockReader, weightsOf } from './step-reader.js';

/** Writes `steps` steps of the four rows from `row` on, as one vector for each k. */
export type Widen = (panel: number, row: number, step: number, steps: number, to: number) => void;

/** The vectors are `pitch` bytes apart. */
export const emitWiden: Emitter<{ format: QuantizedFormat; pitch: number }, Widen> = (k, { format, pitch }) => {
  const [panel, row, step, steps, to] = k.parameters(5);
  const { blockLength, groupLength } = blockFormats[format];
  const blockSteps = blockLength / STEP_DEPTH;
  k.take(steps, 1, () => {
    const block = k.let(i32.add(panel, i32.mul(i32.div(step, blockSteps), panelLayoutOf(format).blockBytes)));
    const reader = blockReader(k, format, block, row)(i32.and(step, blockSteps - 1));
    for (const group of range(STEP_DEPTH / groupLength)) {
      const factors = reader.factors(group);
      for (let first = group * groupLength; first < (group + 1) * groupLength; first += 4) {
        const weight = weightsOf(k, format, reader.bytes(first / 4), factors);
        for (const index of range(4)) k.do(store(VECTOR_BYTES, to, weight(index), (first + index) * pitch));
      }
    }
    k.advance(step, 1);
    k.advance(to, STEP_DEPTH * pitch);
  });
};
