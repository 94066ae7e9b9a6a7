// Quantised matrices. Decoding and rounding are package quant's own, which ../cases/ggml.ts holds to ggml's results.
import type { QuantizedFormat } from '@warpweft/quant';
import { blockFormats, decodeBlocks, INPUT_ROUNDING, quantizeBlock } from '@warpweft/quant/internal';

import type { Estimate } from './contraction.js';
import type { HostArray, Shape } from './host-array.js';

/** Values in float32, and the GGUF blocks that stand for them. */
export interface HostMatrix extends HostArray {
  readonly blocks: Uint8Array;
}

export function fromBlocks(blocks: Uint8Array, format: QuantizedFormat, shape: Shape): HostMatrix {
  return { dtype: 'float32', shape, values: new Float64Array(decodeBlocks(format, blocks)), blocks };
}

export function quantized({ shape, values }: HostArray, format: 'q8_0' | 'q4_0'): HostMatrix {
  const { blockBytes } = blockFormats[format];
  const rounded = new Float32Array(values as Float64Array);
  const blocks = new Uint8Array((rounded.length / 32) * blockBytes);
  for (let block = 0; 32 * block < rounded.length; block++)
    quantizeBlock(format, rounded.subarray(32 * block), blocks.subarray(block * blockBytes));
  return fromBlocks(blocks, format, shape);
}

const RUN = 256;
const largestOf = (values: Float64Array): number => Math.max(...values.map(Math.abs));

/** How far `quantizeInput` may move the values of one run. Where every block has the same exact codes, only float32 rounds. */
function roundingOf(run: Float64Array): number {
  const largest = largestOf(run);
  let isExact = run.every((value) => Number.isInteger((127 * value) / largest));
  for (let start = 0; start < run.length; start += 32)
    isExact &&= largestOf(run.subarray(start, start + 32)) === largest;
  return largest * (isExact ? 2 ** -21 : INPUT_ROUNDING);
}

/** Adds what rounding `x` may do to `x · weightᵀ`. A NaN stays one, and an infinity allows anything. */
export function withRoundedInput({ values, errors }: Estimate, x: HostArray, weight: HostArray): Estimate {
  const [n, k] = weight.shape;
  const runs = Math.ceil(k / RUN);
  const perRun = (array: HostArray, measure: (run: Float64Array) => number): Float64Array =>
    Float64Array.from({ length: k && (array.values.length / k) * runs }, (_, index) => {
      const [row, start] = [Math.floor(index / runs), (index % runs) * RUN];
      return measure((array.values as Float64Array).subarray(row * k + start, row * k + Math.min(start + RUN, k)));
    });
  const moves = perRun(x, roundingOf);
  const weights = perRun(weight, (run) => run.reduce((sum, value) => sum + Math.abs(value), 0));
  const widened = errors.map((error, index) => {
    const [i, j] = [Math.floor(index / n), index % n];
    for (let run = 0; run < runs; run++) error += moves[i * runs + run] * weights[j * runs + run];
    return error;
  });
  return { values, errors: widened };
}
