// Rounding 32 floats at a time: weights to GGUF blocks, and x to what an integer kernel reads.
import { blockFormats } from '@warpweft/quant/internal';

import { STEP_DEPTH, type QuantizeJob } from '../../../jobs/quantized.js';
import { range, type Builder } from '../../emit/builder.js';
import { f32x4, i32x4, load, shuffle, store, v128, VECTOR_BYTES, vectorOf } from '../../emit/instructions.js';
import type { Instruction, Value } from '../../emit/instructions.js';
import { convert } from '../convert.js';
import type { Emitter } from '../library.js';
import { LANES, STEP_QUADS } from './step-reader.js';

const SIGN = 0x80000000;
/** The float32 just below ½. Adding it and then truncating rounds to nearest, with ties away from zero. */
const NEARLY_HALF = 0.5 - 2 ** -25;

export function loadQuads(k: Builder, address: Value): Value[] {
  return range(STEP_QUADS).map((quad) => k.let(load(VECTOR_BYTES, address, quad * VECTOR_BYTES)));
}

/** Joins all lanes of all the vectors, into each lane. */
export function reduce(k: Builder, join: Instruction, vectors: readonly Value[]): Value {
  const all = k.let(vectors.reduce((joined, vector) => join(joined, vector)));
  for (const width of [8, 4]) {
    const swapped = shuffle(all, all, width, (i) => i ^ 1);
    k.set(all, join(all, swapped));
  }
  return all;
}

/** The largest magnitude. As integers, magnitudes are in order, with NaN above infinity. */
export function peakOf(k: Builder, quads: readonly Value[]): Value {
  const magnitudes = quads.map((quad) => f32x4.abs(quad));
  return reduce(k, i32x4.max, magnitudes);
}

/** The sign bit of the first value that reaches the peak, or 0 if all are zeros. */
function signAt(k: Builder, peak: Value, quads: readonly Value[]): Value {
  const keys = quads.map((quad, index) => {
    const places = vectorOf(Int32Array.from(range(LANES), (lane) => 2 * (LANES * index + lane)));
    return v128.or(v128.or(places, i32x4.shiftRight(quad, 31)), i32x4.ne(f32x4.abs(quad), peak));
  });
  return v128.and(i32x4.shiftLeft(reduce(k, i32x4.minUnsigned, keys), 31), i32x4.ne(peak, 0));
}

/** Writes a run of the blocks that `quantizeBlock` gives. */
export type Quantize = (values: number, blocks: number, count: number) => void;

export const emitQuantize: Emitter<QuantizeJob['format'], Quantize> = (k, format) => {
  const [values, blocks, count] = k.parameters(3);
  const { code, blockBytes } = blockFormats[format];
  k.take(count, 1, () => {
    const quads = loadQuads(k, values);
    const peak = peakOf(k, quads);
    const finitePeak = f32x4.add(peak, f32x4.sub(peak, peak)); // or NaN
    const scale = k.let(
      code.signed ? f32x4.div(finitePeak, 127) : f32x4.div(v128.or(finitePeak, signAt(k, peak, quads)), -8),
    );
    k.do(store(2, blocks, convert(k, scale, 'float32', 'float16')));

    const inverse = k.let(v128.and(f32x4.div(1, scale), f32x4.ne(scale, 0)));
    const codes = quads.map((quad) => {
      const scaled = k.let(f32x4.mul(quad, inverse));
      if (!code.signed) return i32x4.minUnsigned(i32x4.fromF32(f32x4.add(scaled, 8.5)), 15);
      return i32x4.fromF32(f32x4.add(scaled, v128.or(v128.and(scaled, SIGN), f32x4.constant(NEARLY_HALF))));
    });
    const bytes = code.signed ? codes : range(4).map((i) => v128.or(codes[i], i32x4.shiftLeft(codes[i + 4], 4)));
    bytes.forEach((four, i) => k.do(store(LANES, blocks, convert(k, four, 'int32', 'int8'), 2 + LANES * i)));
    k.advance(values, 4 * STEP_DEPTH);
    k.advance(blocks, blockBytes);
  });
};
