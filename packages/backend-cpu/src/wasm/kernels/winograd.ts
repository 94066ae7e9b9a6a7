// The transforms of Winograd's minimal filtering, with vectors along the channels. They interpolate at the points of
// native/kernels/winograd.h. A 2-D transform is the 1-D one down the columns and then along the rows.
import { byteWidth } from '@warpweft/dtype';

import { range, type Builder } from '../emit/builder.js';
import {
  i32,
  i32x4,
  load,
  loadSplat,
  rowAt,
  shuffle,
  store,
  v128,
  VECTOR_BYTES,
  type Value,
} from '../emit/instructions.js';
import { floatLanesOf, madd, type Arithmetic } from './arithmetic.js';
import type { Emitter } from './library.js';

export interface TransformSpec extends Arithmetic {
  readonly step: 'input' | 'weight' | 'output';
  /** Of a tile of the result. */
  readonly height: number;
  readonly width: number;
}

/** Transforms `count` grids of cells, which are a step apart. Each cell is `channels`, rounded up to whole vectors. */
// prettier-ignore
export type Transform = (
  from: number, fromRow: number, fromColumn: number, fromStep: number,
  to: number, toRow: number, toColumn: number, toStep: number,
  count: number, channels: number,
) => void;

/** F(outputs, 3) in one dimension is `output(input(cells) ∘ weight(taps))`. */
type Filter = Record<TransformSpec['step'], (cells: Value[]) => Value[]>;

function filterOf(k: Builder, arithmetic: Arithmetic, outputs: number): Filter {
  const { add, sub, mul, constant } = floatLanesOf(arithmetic.sum);
  const scaleAdd = (factor: number, x: Value, y: Value): Value => madd(k, arithmetic, constant(factor), x, y);
  const held = (...values: Value[]): Value[] => values.map((value) => k.let(value));
  if (outputs === 1) return { input: (d) => d, weight: (g) => g, output: (m) => m };
  if (outputs === 2) {
    return {
      input: (d) => [sub(d[0], d[2]), add(d[1], d[2]), sub(d[2], d[1]), sub(d[3], d[1])],
      weight: (g) => [g[0], ...[add, sub].map((join) => mul(join(add(g[0], g[2]), g[1]), 0.5)), g[2]],
      output: (m) => [add(add(m[1], m[2]), m[0]), add(sub(m[1], m[2]), m[3])],
    };
  }
  const [a, b] = [0.75, 1.5];
  const [aa, bb] = [a * a, b * b];
  const plusAndMinus = (factor: number, odd: Value, even: Value): Value[] => {
    if (arithmetic.isa === 'relaxed_simd') return [scaleAdd(factor, odd, even), scaleAdd(-factor, odd, even)];
    const scaled = k.let(mul(factor, odd));
    return [add(even, scaled), sub(even, scaled)];
  };
  return {
    input(d) {
      const [evenA, oddA] = held(scaleAdd(-bb, d[2], d[4]), scaleAdd(-bb, d[1], d[3]));
      const [evenB, oddB] = held(scaleAdd(-aa, d[2], d[4]), scaleAdd(-aa, d[1], d[3]));
      const first = scaleAdd(-aa, scaleAdd(-bb, d[0], d[2]), evenA);
      const last = scaleAdd(-aa, oddA, scaleAdd(-bb, d[3], d[5]));
      return [first, ...plusAndMinus(a, oddA, evenA), ...plusAndMinus(b, oddB, evenB), last];
    },
    weight(g) {
      const at = (point: number, other: number): Value[] => {
        const scale = 1 / (2 * point ** 2 * (point ** 2 - other ** 2));
        return plusAndMinus(point, g[1], k.let(scaleAdd(point ** 2, g[2], g[0]))).map((value) => mul(scale, value));
      };
      return [mul(1 / (aa * bb), g[0]), ...at(a, b), ...at(b, a), g[2]];
    },
    output(m) {
      const [evenA, oddA, evenB, oddB] = held(add(m[1], m[2]), sub(m[1], m[2]), add(m[3], m[4]), sub(m[3], m[4]));
      return [
        add(add(evenA, evenB), m[0]),
        scaleAdd(a, oddA, mul(b, oddB)),
        scaleAdd(aa, evenA, mul(bb, evenB)),
        scaleAdd(a * aa, oddA, scaleAdd(b * bb, oddB, m[5])),
      ];
    },
  };
}

export function pointsOf(outputs: number): number {
  return outputs === 1 ? 1 : outputs + 2;
}

export const emitTransform: Emitter<TransformSpec, Transform> = (k, spec) => {
  const [from, fromRow, fromColumn, fromStep, to, toRow, toColumn, toStep, count, channels] = k.parameters(10);
  const [down, along] = [spec.height, spec.width].map((outputs) => filterOf(k, spec, outputs)[spec.step]);
  const [rows, columns] = [spec.height, spec.width].map((outputs) =>
    spec.step === 'weight' ? Math.min(pointsOf(outputs), 3) : pointsOf(outputs),
  );
  k.take(count, 1, () => {
    const [source, target, remaining] = [from, to, channels].map((start) => k.let(start));
    k.while(i32.gt(remaining, 0), () => {
      const halfway = range(columns).map((j) => {
        const top = k.let(rowAt(source, fromColumn, j));
        return down(range(rows).map((i) => k.let(load(VECTOR_BYTES, rowAt(top, fromRow, i))))).map((one) => k.let(one));
      });
      for (const i of halfway[0].keys()) {
        const left = k.let(rowAt(target, toRow, i));
        const row = along(halfway.map((column) => column[i]));
        row.forEach((value, j) => k.do(store(VECTOR_BYTES, rowAt(left, toColumn, j), value)));
      }
      for (const cursor of [source, target]) k.advance(cursor, VECTOR_BYTES);
      k.advance(remaining, -VECTOR_BYTES / byteWidth(spec.sum));
    });
    k.advance(from, fromStep);
    k.advance(to, toStep);
  });
};

export interface MeasureSpec {
  /** Of an element, in bytes. */
  readonly width: number;
  /** Of a patch, in cells. */
  readonly rows: number;
  readonly columns: number;
}

/**
 * Raises each of `count` peaks to the largest magnitude in one of as many patches side by side. A peak is the top 32
 * bits of a float, which leave magnitudes in order, with NaN above infinity.
 */
// prettier-ignore
export type Measure = (
  from: number, fromRow: number, fromColumn: number, count: number, channels: number, peaks: number,
) => void;

export const emitMeasure: Emitter<MeasureSpec, Measure> = (k, { width, rows, columns }) => {
  const [from, fromRow, fromColumn, count, channels, peaks] = k.parameters(6);
  k.take(count, 1, () => {
    const [most, remaining] = [k.let(loadSplat(4, peaks)), k.let(channels)];
    const cells = range(rows).flatMap((i) =>
      range(columns).map((j) => k.let(rowAt(rowAt(from, fromRow, i), fromColumn, j))),
    );
    for (const bytes of [4 * VECTOR_BYTES, VECTOR_BYTES, width]) {
      k.take(remaining, bytes / width, () => {
        for (const cell of cells) {
          const vectors = range(Math.ceil(bytes / VECTOR_BYTES)).map((v) =>
            v128.and(load(Math.min(bytes, VECTOR_BYTES), cell, v * VECTOR_BYTES), 0x7fffffff),
          );
          k.set(
            most,
            [...vectors, most].reduce((one, other) => i32x4.max(one, other)),
          );
          k.advance(cell, bytes);
        }
      });
    }
    for (let half = 8; half >= width; half /= 2)
      k.set(
        most,
        i32x4.max(
          most,
          shuffle(most, most, half, (i) => i ^ 1),
        ),
      );
    k.do(store(4, peaks, most, 0, width / 4 - 1));
    k.advance(peaks, 4);
    k.advance(from, i32.mul(fromColumn, columns));
  });
};
