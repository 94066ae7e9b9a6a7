// Finds the few elements that pass a threshold.
import type { DType } from '@warpweft/dtype';

import { F64 } from '../emit/binary.js';
import { range } from '../emit/builder.js';
import { f32, i32, i32x4, i64, load, store, v128, VECTOR_BYTES, type Value } from '../emit/instructions.js';
import { lanesOf } from './arithmetic.js';
import type { Emitter } from './library.js';

/** Lists the places of the elements that exceed the threshold or are NaN, as int32, and gives the end of that list. */
export type Sift = (block: number, count: number, places: number, threshold: number) => number;

const VECTORS_AT_ONCE = 4;

export const emitSift: Emitter<{ dtype: DType }, Sift> = (k, { dtype }) => {
  const [block, count, places] = k.parameters(3);
  const [threshold] = k.parameters(1, F64);
  const lanes = lanesOf(dtype);
  const isInteger = dtype === 'int32';
  const scalar = isInteger
    ? i32.fromI64(i64.fromF64(threshold))
    : dtype === 'float32'
      ? f32.fromF64(threshold)
      : threshold;
  const [bound, place] = [k.let(lanes.splat(scalar)), k.let(0)];
  const run = (VECTORS_AT_ONCE * VECTOR_BYTES) / lanes.laneBytes;

  function passes(bytes: number, offset: number): Value {
    const values = k.let(load(bytes, block, offset));
    return isInteger ? lanes.lt(bound, values) : v128.or(lanes.lt(bound, values), lanes.ne(values, values));
  }

  /** Writes the next place, and keeps it only if its element passes. */
  function list(i: number): void {
    k.do(store(4, places, i32x4.splat(i32.add(place, i))));
    k.advance(places, i32.and(i32x4.extract(passes(lanes.laneBytes, i * lanes.laneBytes), 0), 4));
  }

  function steps(length: number, visit: () => void): void {
    k.take(count, length, () => {
      visit();
      k.advance(block, length * lanes.laneBytes);
      k.advance(place, length);
    });
  }

  steps(run, () => {
    const masks = range(VECTORS_AT_ONCE).map((i) => passes(VECTOR_BYTES, i * VECTOR_BYTES));
    k.when(v128.anyTrue(masks.reduce((a, b) => v128.or(a, b))), () => range(run).forEach(list));
  });
  steps(1, () => list(0));
  return places;
};
