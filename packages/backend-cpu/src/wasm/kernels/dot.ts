// The microkernel for a few rows of a against a b whose columns are contiguous: vectors run along k, so b streams from
// where it lies, with no packing.
import { byteWidth } from '@warpweft/dtype';

import { range, type Builder, type Variable } from '../emit/builder.js';
import { i32, i8x16, load, rowAt, shuffle, store, v128, VECTOR_BYTES, vectorOf } from '../emit/instructions.js';
import type { Argument, Lanes, Value } from '../emit/instructions.js';
import { lanesOf, madd } from './arithmetic.js';
import { convert } from './convert.js';
import { HALVES, widenHalves } from './halves.js';
import type { Emitter } from './library.js';
import {
  microkernelParameters,
  type MicrokernelCall,
  type MicrokernelParameters,
  type MicrokernelSpec,
} from './broadcast.js';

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
function tile(
  k: Builder,
  { kernel, rows }: MicrokernelSpec,
  call: MicrokernelParameters,
  columns: number,
  apart: Value,
): void {
  const { lhs, rhs } = kernel;
  const count = VECTOR_BYTES / byteWidth(lhs);
  const sums = range(rows).map(() => range(columns).map(() => k.let(v128.zero)));
  const [a, b, remaining] = [call.a, call.b, call.depth].map((start) => k.let(start));

  const bPitch = k.let(i32.mul(call.bPitch, apart));

  function step(keep: (vector: Value) => Value): void {
    const left = range(rows).map((i) => k.let(keep(load(VECTOR_BYTES, rowAt(a, call.aPitch, i)))));
    for (const j of range(columns)) {
      const right = k.let(keep(convert(k, load(count * byteWidth(rhs), rowAt(b, bPitch, j)), rhs, lhs)));
      sums.forEach((row, i) => k.set(row[j], madd(k, kernel, left[i], right, row[j])));
    }
  }

  function stepOfHalves(): void {
    const left = range(rows).map((i) =>
      range(2).map((v) => k.let(load(VECTOR_BYTES, rowAt(a, call.aPitch, i), v * VECTOR_BYTES))),
    );
    for (const j of range(columns)) {
      widenHalves(k, load(VECTOR_BYTES, rowAt(b, bPitch, j)), (singles) =>
        singles.forEach((right, v) =>
          sums.forEach((row, i) => k.set(row[j], madd(k, kernel, left[i][v], right, row[j]))),
        ),
      );
    }
    k.advance(a, 2 * VECTOR_BYTES);
    k.advance(b, VECTOR_BYTES);
  }

  if (rhs === 'float16') k.take(remaining, HALVES, stepOfHalves);
  k.take(remaining, count, () => {
    step((vector) => vector);
    k.advance(a, VECTOR_BYTES);
    k.advance(b, count * byteWidth(rhs));
  });
  k.when(remaining, () => {
    const elementOfByte = vectorOf(Int8Array.from(range(VECTOR_BYTES), (byte) => byte / byteWidth(lhs)));
    const mask = k.let(i8x16.lt(elementOfByte, i8x16.splat(remaining)));
    step((vector) => v128.and(vector, mask));
  });

  const lanes = lanesOf(kernel.sum);
  const { laneBytes } = lanes;
  sums.forEach((row, i) =>
    row.forEach((sum, j) => {
      const c = k.let(rowAt(rowAt(call.c, call.cPitch, i), apart, j * laneBytes));
      sumOfLanes(k, lanes, sum);
      k.when(call.update, () => k.set(sum, lanes.add(load(laneBytes, c), sum)));
      k.do(store(laneBytes, c, sum));
    }),
  );
}

export const emitDot: Emitter<MicrokernelSpec, MicrokernelCall> = (k, spec) => {
  const call = microkernelParameters(k);
  const skip = (columns: Argument): void => {
    k.advance(call.b, i32.mul(call.bPitch, columns));
    k.advance(call.c, i32.mul(byteWidth(spec.kernel.sum), columns));
  };
  // The next tile is one column on, so that each of its streams through b runs on unbroken.
  for (const count of [COLUMNS_AT_ONCE[spec.rows], 1]) {
    const tiles = k.let(i32.div(call.columns, count));
    k.take(call.columns, count, () => {
      tile(k, spec, call, count, tiles);
      skip(1);
    });
    skip(i32.mul(tiles, count - 1));
  }
};
