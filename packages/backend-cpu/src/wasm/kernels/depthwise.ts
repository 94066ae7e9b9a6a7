// Depthwise convolution with vectors along the channels.
import { range } from '../emit/builder.js';
import { i32, load, rowAt, store, v128, VECTOR_BYTES } from '../emit/instructions.js';
import { madd, type Arithmetic } from './arithmetic.js';
import type { Emitter } from './library.js';

/** Their sums stay in the first-level cache until the epilogue. */
export const MAX_DEPTHWISE_ROWS = 24;

/**
 * `sums[i][j] = Σ weights[t][j] · cell[j]`, in ascending t, on whole vectors. The cell is at the address in entry
 * `t · MAX_DEPTHWISE_ROWS + i` of the table.
 */
// prettier-ignore
export type Depthwise = (
  table: number, weights: number, weightPitch: number, taps: number, sums: number, sumPitch: number,
  rows: number, vectors: number,
) => void;

/** Pixels that share each weight, and vectors that share each address. V8 loads a tap's operands all at once, and would spill more. */
const [PIXELS_AT_ONCE, VECTORS_AT_ONCE] = [3, 2];

export const emitDepthwise: Emitter<Arithmetic, Depthwise> = (k, spec) => {
  const [table, weights, weightPitch, taps, sums, sumPitch, rows, vectors] = k.parameters(8);
  const downToOne = (most: number): number[] => (spec.isa === 'emulated_fma' ? [1] : [most, 1]);
  for (const pixels of downToOne(PIXELS_AT_ONCE)) {
    k.take(rows, pixels, () => {
      const [vectorsLeft, column] = [k.let(vectors), k.let(0)];
      for (const count of downToOne(VECTORS_AT_ONCE)) {
        k.take(vectorsLeft, count, () => {
          const totals = range(pixels).map(() => range(count).map(() => k.let(v128.zero)));
          const [tapsLeft, entry, weight] = [taps, table, i32.add(weights, column)].map((start) => k.let(start));
          k.take(tapsLeft, 1, () => {
            const cells = range(pixels).map((i) => k.let(i32.add(i32.load(entry, 4 * i), column)));
            for (const v of range(count)) {
              const factor = k.let(load(VECTOR_BYTES, weight, v * VECTOR_BYTES));
              totals.forEach((row, i) =>
                k.set(row[v], madd(k, spec, factor, load(VECTOR_BYTES, cells[i], v * VECTOR_BYTES), row[v])),
              );
            }
            k.advance(entry, 4 * MAX_DEPTHWISE_ROWS);
            k.advance(weight, weightPitch);
          });
          const target = k.let(i32.add(sums, column));
          totals.forEach((row, i) =>
            row.forEach((one, v) => k.do(store(VECTOR_BYTES, rowAt(target, sumPitch, i), one, v * VECTOR_BYTES))),
          );
          k.advance(column, count * VECTOR_BYTES);
        });
      }
      k.advance(table, 4 * pixels);
      k.advance(sums, i32.mul(sumPitch, pixels));
    });
  }
};
