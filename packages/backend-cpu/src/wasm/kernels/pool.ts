// The maximum or the mean of windows that all have the same taps.
import { accumulatorDType, byteWidth, type DType } from '@warpweft/dtype';

import { F64 } from '../emit/binary.js';
import { range, type Variable } from '../emit/builder.js';
import { f32, i32, load, shuffle, store, v128, VECTOR_BYTES, type Value } from '../emit/instructions.js';
import { floatLanesOf } from './arithmetic.js';
import { convert } from './convert.js';
import type { Emitter } from './library.js';

export interface PoolSpec {
  readonly dtype: DType;
  readonly isMax: boolean;
}

/** Window (i, j) starts at `from + i · fromRow + j · fromColumn`. Its taps are three loops, each a count and a stride. */
// prettier-ignore
export type Pool = (
  from: number, fromRow: number, fromColumn: number, to: number, toRow: number, rows: number, columns: number,
  depth: number, depthStride: number, height: number, heightStride: number, width: number, widthStride: number,
  divisor: number,
) => void;

/** Independent chains, which hide each other's latency and share the loops over the taps. */
const CHAINS = 4;

/** A maximum so far is all ones in `invalid` once it has met a NaN, which is cheaper than a true maximum at each step. */
interface Chain {
  readonly total: Variable;
  readonly invalid: Variable;
}

export const emitPool: Emitter<PoolSpec, Pool> = (k, { dtype, isMax }) => {
  const [from, fromRow, fromColumn, to, toRow, rows, columns] = k.parameters(7);
  const loops = range(3).map(() => k.parameters(2));
  const [given] = k.parameters(1, F64);
  const sum = accumulatorDType(dtype);
  const [floats, cellBytes] = [floatLanesOf(sum), byteWidth(dtype)];
  const lanes = VECTOR_BYTES / floats.laneBytes;
  const divisor = k.let(floats.splat(sum === 'float32' ? f32.fromF64(given) : given));
  const [source, target, remaining] = [k.let(0), k.let(0), k.let(0)];

  const newChain = (): Chain => ({ total: k.let(floats.constant(isMax ? -Infinity : 0)), invalid: k.let(v128.zero) });
  const resultOf = ({ total, invalid }: Chain): Value => (isMax ? v128.or(total, invalid) : total);
  const read = (count: number, address: Value, offset = 0): Value =>
    convert(k, load(count * cellBytes, address, offset), dtype, sum);

  function include({ total, invalid }: Chain, vector: Value): void {
    const cells = k.let(vector);
    k.set(total, isMax ? floats.max(total, cells) : floats.add(total, cells));
    if (isMax) k.set(invalid, v128.or(invalid, floats.ne(cells, cells)));
  }

  function write(count: number, chain: Chain, offset = 0): void {
    k.do(store(count * floats.laneBytes, target, isMax ? resultOf(chain) : floats.div(chain.total, divisor), offset));
  }

  function forEachTap([loop, ...inner]: Variable[][], start: Value, visit: (cell: Variable) => void): void {
    const [left, cell] = [k.let(loop[0]), k.let(start)];
    k.take(left, 1, () => {
      if (inner.length > 0) forEachTap(inner, cell, visit);
      else visit(cell);
      k.advance(cell, loop[1]);
    });
  }

  /** Runs `visit` on each whole run of `count` windows that is left of the row. */
  function along(count: number, visit: () => void): void {
    k.take(remaining, count, () => {
      visit();
      k.advance(source, i32.mul(fromColumn, count));
      k.advance(target, count * floats.laneBytes);
    });
  }

  function acrossWindows(vectors: number, count: number): void {
    along(vectors * count, () => {
      const chains = range(vectors).map(newChain);
      forEachTap(loops, source, (cell) =>
        chains.forEach((chain, i) => include(chain, read(count, cell, i * count * cellBytes))),
      );
      chains.forEach((chain, i) => write(count, chain, i * VECTOR_BYTES));
    });
  }

  function alongTaps(): void {
    along(1, () => {
      const [leftovers, ...chains] = range(1 + CHAINS).map(newChain);
      forEachTap(loops.slice(0, 2), source, (line) => {
        const [left, cell] = [k.let(loops[2][0]), k.let(line)];
        for (const [count, used] of [
          [lanes, chains],
          [lanes, chains.slice(0, 1)],
          [1, [leftovers]],
        ] as const) {
          k.take(left, count * used.length, () => {
            used.forEach((chain, i) => include(chain, read(count, cell, i * count * cellBytes)));
            k.advance(cell, count * used.length * cellBytes);
          });
        }
      });
      const [all, ...others] = chains;
      for (const other of others) include(all, resultOf(other));
      for (let distance = lanes / 2; distance >= 1; distance /= 2) {
        include(
          all,
          shuffle(resultOf(all), v128.zero, floats.laneBytes, (i) => i ^ distance),
        );
      }
      include(all, resultOf(leftovers));
      write(1, all);
    });
  }

  k.take(rows, 1, () => {
    k.set(source, from);
    k.set(target, to);
    k.set(remaining, columns);
    k.when(i32.eq(fromColumn, cellBytes), () => [CHAINS, 1].forEach((vectors) => acrossWindows(vectors, lanes)));
    k.when(i32.and(i32.eq(loops[2][1], cellBytes), i32.ge(loops[2][0], lanes)), alongTaps);
    acrossWindows(1, 1);
    k.advance(from, fromRow);
    k.advance(to, toRow);
  });
};
