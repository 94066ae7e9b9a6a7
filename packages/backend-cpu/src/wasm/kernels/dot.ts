// The microkernel for a few rows of a against a b whose columns are contiguous: vectors run along k, so b streams from
// where it lies, with no packing.
import { byteWidth } from '@warpweft/dtype';

import { range, type Builder, type Variable } from '../emit/builder.js';
import { i32, i8x16, load, rowAt, shuffle, store, v128, VECTOR_BYTES, vectorOf } from '../emit/instructions.js';
import type { Argument, Lanes, Value } from '../emit/instructions.js';
import { lanesOf, madd } from './arithmetic.js';
import { convert } from './convert.js';
import type { Emitter } from './library.js';
import { stripParameters, type Strip, type StripParameters, type StripSpec } from './strip.js';

/** By the number of rows: as many columns as fit 15 registers. */
const COLUMNS_AT_ONCE = [0, 6, 4, 2, 2];

function sumOfLanes(k: Builder, lanes: Lanes, vector: Variable): Value {
  for (let width = VECTOR_BYTES / 2; width >= lanes.laneBytes; width /= 2) {
    k.set(
      vector,
      lanes.add(
        vector,
        shuffle(vector, vector, width, (i) => i ^ 1),
      ),
    );
  }
  return vector;
}

/** The tile's columns are `apart` columns from each other. */
function tile(k: Builder, { kernel, rows }: StripSpec, strip: StripParameters, columns: number, apart: Value): void {
  const { operand, rhs } = kernel;
  const count = VECTOR_BYTES / byteWidth(operand);
  const sums = range(rows).map(() => range(columns).map(() => k.let(v128.zero)));
  const [a, b, remaining] = [strip.a, strip.b, strip.depth].map((start) => k.let(start));

  const bPitch = k.let(i32.mul(strip.bPitch, apart));

  function step(keep: (vector: Value) => Value): void {
    const left = range(rows).map((i) => k.let(keep(load(VECTOR_BYTES, rowAt(a, strip.aPitch, i)))));
    for (const j of range(columns)) {
      const right = k.let(keep(convert(k, load(count * byteWidth(rhs), rowAt(b, bPitch, j)), rhs, operand)));
      sums.forEach((row, i) => k.set(row[j], madd(k, kernel, left[i], right, row[j])));
    }
  }

  k.take(remaining, count, () => {
    step((vector) => vector);
    k.advance(a, VECTOR_BYTES);
    k.advance(b, count * byteWidth(rhs));
  });
  k.when(remaining, () => {
    const elementOfByte = vectorOf(Int8Array.from(range(VECTOR_BYTES), (byte) => byte / byteWidth(operand)));
    const mask = k.let(i8x16.lt(elementOfByte, i8x16.splat(remaining)));
    step((vector) => v128.and(vector, mask));
  });

  const lanes = lanesOf(kernel.sum);
  const { laneBytes } = lanes;
  sums.forEach((row, i) =>
    row.forEach((sum, j) => {
      const c = k.let(rowAt(rowAt(strip.c, strip.cPitch, i), apart, j * laneBytes));
      sumOfLanes(k, lanes, sum);
      k.when(strip.update, () => k.set(sum, lanes.add(load(laneBytes, c), sum)));
      k.do(store(laneBytes, c, sum));
    }),
  );
}

export const emitDot: Emitter<StripSpec, Strip> = (k, spec) => {
  const strip = stripParameters(k);
  const skip = (columns: Argument): void => {
    k.advance(strip.b, i32.mul(strip.bPitch, columns));
    k.advance(strip.c, i32.mul(byteWidth(spec.kernel.sum), columns));
  };
  // The next tile is one column on, so that each of its streams through b runs on unbroken.
  for (const count of [COLUMNS_AT_ONCE[spec.rows], 1]) {
    const tiles = k.let(i32.div(strip.columns, count));
    k.take(strip.columns, count, () => {
      tile(k, spec, strip, count, tiles);
      skip(1);
    });
    skip(i32.mul(tiles, count - 1));
  }
};
