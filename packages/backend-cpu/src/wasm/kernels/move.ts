// Copying a rectangle between any two layouts, converting it on the way.
import { byteWidth, type DType } from '@warpweft/dtype';

import { range, type Builder, type Variable } from '../emit/builder.js';
import {
  i32,
  load,
  loadLane,
  rowAt,
  shuffle,
  store,
  v128,
  VECTOR_BYTES,
  zip,
  type Value,
} from '../emit/instructions.js';
import { complexConstant } from './arithmetic.js';
import { convert, lanesToConvert } from './convert.js';
import { HALVES, widenHalves } from './halves.js';
import type { Emitter } from './library.js';

export interface MoveSpec {
  readonly from: DType;
  readonly to: DType;
  readonly conjugate: boolean;
}

// prettier-ignore
export type Move = (
  from: number, fromRow: number, fromColumn: number,
  to: number, toRow: number, toColumn: number,
  rows: number, columns: number,
) => void;

/** One end of a move. */
interface Side {
  readonly address: Variable;
  readonly row: Variable;
  readonly column: Variable;
  readonly width: number;
}

function swap(k: Builder, one: Variable, other: Variable): void {
  const held = k.let(one);
  k.set(one, other);
  k.set(other, held);
}

/** Rounds of zips, each of which moves one bit of the index from the rows to the columns. */
function transposed(k: Builder, square: Value[], width: number): Value[] {
  const half = square.length / 2;
  return range(Math.log2(square.length)).reduce(
    (rows) => rows.map((_, i) => k.let(zip(rows[i >> 1], rows[(i >> 1) + half], width, (i & 1) * half))),
    square,
  );
}

export const emitMove: Emitter<MoveSpec, Move> = (k, spec) => {
  const [from, to] = [spec.from, spec.to].map((dtype): Side => {
    const [address, row, column] = k.parameters(3);
    return { address, row, column, width: byteWidth(dtype) };
  });
  const [rows, columns] = k.parameters(2);
  const lanes = lanesToConvert(spec.from, spec.to);
  const side = Math.min(lanes, 4);
  const [source, target, remaining] = [k.let(0), k.let(0), k.let(0)];

  function converted(vector: Value): Value {
    const value = k.let(convert(k, vector, spec.from, spec.to));
    return spec.conjugate ? k.let(v128.xor(value, complexConstant(spec.to, 0, -0))) : value;
  }

  /** Runs `visit` on each `height` rows. */
  function down(height: number, visit: () => void): void {
    k.take(rows, height, () => {
      k.set(source, from.address);
      k.set(target, to.address);
      k.set(remaining, columns);
      visit();
      for (const { address, row } of [from, to]) k.advance(address, i32.mul(row, height));
    });
  }

  /** Runs `visit` on each whole run of `count` columns that is left of those rows. */
  function along(count: number, visit: () => void): void {
    k.take(remaining, count, () => {
      visit();
      k.advance(source, i32.mul(from.column, count));
      k.advance(target, i32.mul(to.column, count));
    });
  }

  function runs(count: number, read = (): Value => load(count * from.width, source), repeats = 1): void {
    along(count * repeats, () => {
      k.do(store(count * to.width, target, converted(read())));
      for (let at = count; at < count * repeats; at += count) {
        k.do(
          store(count * to.width, target, converted(load(count * from.width, source, at * from.width)), at * to.width),
        );
      }
    });
  }

  const isDense = (stride: Value, { width }: Side): Value => i32.eq(stride, width);

  function turn(): void {
    swap(k, rows, columns);
    for (const { row, column } of [from, to]) swap(k, row, column);
  }

  /** Stores the first `count` elements of a vector, in pieces that are powers of two. */
  function storeFirst(count: number, address: Value, vector: Value): void {
    k.do(store((count === 3 ? 2 : count) * to.width, address, vector));
    if (count === 3) k.do(store(to.width, address, vector, 2 * to.width, 2));
  }

  /** In squares, and in parts of squares, as the few channels of a picture are. */
  function transposeSquares(): void {
    const sizes = range(side).map((i) => side - i);
    for (const height of sizes.slice(0, -1)) {
      down(height, () => {
        for (const width of height === side ? sizes : [side, 1]) {
          along(width, () => {
            const loaded = range(width).map((j) => converted(load(side * from.width, rowAt(source, from.column, j))));
            const square = range(side).map((j) => loaded[j % width]);
            const rows = transposed(k, square, to.width).slice(0, height);
            rows.forEach((row, i) => storeFirst(width, rowAt(target, to.row, i), row));
          });
        }
      });
    }
  }

  function runOfHalves(): void {
    widenHalves(k, load(VECTOR_BYTES, source), (singles) =>
      singles.forEach((vector, i) => k.do(store(VECTOR_BYTES, target, vector, i * VECTOR_BYTES))),
    );
  }

  function everyOther(): Value {
    return shuffle(load(VECTOR_BYTES, source), load(VECTOR_BYTES, source, VECTOR_BYTES), from.width, (i) => 2 * i);
  }

  function gathered(): Value {
    return range(side - 1).reduce(
      (vector, i) => loadLane(from.width, rowAt(source, from.column, i + 1), vector, i + 1),
      load(from.width, source),
    );
  }

  function rowsBy(vectors: () => void): void {
    down(1, () => {
      vectors();
      runs(1);
    });
  }

  // The target's contiguous side, or else the longer one, becomes the columns.
  k.when(i32.gt(rows, 1), () => {
    k.when(i32.eq(columns, 1), turn, () => k.when(i32.and(isDense(to.row, to), i32.ne(to.column, to.width)), turn));
  });
  if (lanes > 1) {
    k.when(isDense(to.column, to), () => {
      k.when(isDense(from.column, from), () => {
        rowsBy(() => {
          if (spec.from === 'float16' && spec.to === 'float32') along(HALVES, runOfHalves);
          runs(lanes, undefined, 2);
          runs(lanes);
        });
      });
      k.when(isDense(from.row, from), transposeSquares);
      k.when(i32.eq(from.column, 2 * from.width), () => rowsBy(() => runs(lanes, everyOther)));
      rowsBy(() => runs(side, gathered));
    });
  }
  rowsBy(() => undefined);
};
