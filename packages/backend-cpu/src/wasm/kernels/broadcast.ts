// The register microkernel: a few rows of a, each element broadcast, times a few vectors of b.
import { byteWidth } from '@warpweft/dtype';
import { isIntegral, partsOf } from '@warpweft/dtype/internal';

import type { Microkernel } from '../../jobs/jobs.js';
import { range, type Builder, type Variable } from '../emit/builder.js';
import { i32, load, loadSplat, rowAt, shuffle, store, v128, VECTOR_BYTES, type Value } from '../emit/instructions.js';
import { complexConstant, lanesOf, madd } from './arithmetic.js';
import { convert } from './convert.js';
import { widenHalves } from './halves.js';
import type { Emitter } from './library.js';

export interface MicrokernelSpec {
  readonly kernel: Microkernel;
  readonly rows: number;
}

/** What a kernel does with the sums in c: ignores them, starts from them, or (for floats) adds them last. */
export const [OVERWRITE, RESUME, ADD] = [0, 1, 2];

/**
 * `c = a · b` or `c += a · b`, for the kernel's rows and any number of columns. `depth` counts groups.
 *
 * Row k of panel p of b is at `b + k · bPitch + p · bPanel`. For a shifted kernel, `bPitch` is the address of a table
 * that has each row's offset. For a dot kernel, column j is at `b + j · bPitch`. Loads may run up to two vectors past
 * the last column or k. Stores never do.
 */
// prettier-ignore
export type MicrokernelCall = (
  a: number, aPitch: number, b: number, bPitch: number, bPanel: number, c: number, cPitch: number,
  depth: number, columns: number, update: number,
) => void;

export type MicrokernelParameters = Record<
  'a' | 'aPitch' | 'b' | 'bPitch' | 'bPanel' | 'c' | 'cPitch' | 'depth' | 'columns' | 'update',
  Variable
>;

export function microkernelParameters(k: Builder): MicrokernelParameters {
  const [a, aPitch, b, bPitch, bPanel, c, cPitch, depth, columns, update] = k.parameters(10);
  return { a, aPitch, b, bPitch, bPanel, c, cPitch, depth, columns, update };
}

/** Steps of k that share one update of the pointers. */
const ROUND = 8;
/** By the number of rows: few take several panels at once, to have enough sums to hide the multiply-add's latency. */
const PANELS_AT_ONCE = [1, 3, 2];

/** Stores the first `bytes` of a vector, which are whole lanes. */
function storeFirst(k: Builder, address: Value, vector: Value, bytes: Value, offset: number): void {
  const reaches = (end: number): Value => i32.ge(bytes, offset + end);
  k.when(
    reaches(VECTOR_BYTES),
    () => k.do(store(VECTOR_BYTES, address, vector, offset)),
    () => range(3).forEach((i) => k.when(reaches(4 * i + 4), () => k.do(store(4, address, vector, offset + 4 * i, i)))),
  );
}

/** i · b, where real and imaginary parts are in neighbouring lanes. */
function timesI(k: Builder, { sum }: Microkernel, b: Value): Value {
  const swapped = shuffle(b, b, lanesOf(sum).laneBytes, (lane) => lane ^ 1);
  return k.let(v128.xor(swapped, complexConstant(sum, -0, 0)));
}

/** Computes the tile of so many vectors at b and c, and returns its sums. */
function tile(
  k: Builder,
  { kernel, rows }: MicrokernelSpec,
  call: MicrokernelParameters,
  vectors: number,
): Variable[][] {
  const { form, nr, lhs, rhs, sum } = kernel;
  const perPanel = (nr * byteWidth(sum)) / VECTOR_BYTES;
  const storedBytes = (VECTOR_BYTES * byteWidth(rhs)) / byteWidth(lhs);
  const sums = range(rows).map(() => range(vectors).map(() => k.let(v128.zero)));
  const withOldSums = (condition: Value, join: (own: Value, old: Value) => Value): void =>
    k.when(condition, () => {
      sums.forEach((row, i) =>
        row.forEach((one, v) =>
          k.set(one, join(one, load(VECTOR_BYTES, rowAt(call.c, call.cPitch, i), v * VECTOR_BYTES))),
        ),
      );
    });
  const canAdd = !isIntegral(sum);
  withOldSums(canAdd ? i32.eq(call.update, RESUME) : call.update, (_, old) => old);

  const a = range(rows).map((i) => k.let(rowAt(call.a, call.aPitch, i)));
  const cursor = k.let(form === 'shifted' ? call.bPitch : call.b);
  const vectorAt = (line: Value, v: number): Value => {
    const panel = form === 'shifted' ? 0 : Math.floor(v / perPanel);
    const stored = load(storedBytes, rowAt(line, call.bPanel, panel), (v - panel * perPanel) * storedBytes);
    return k.let(convert(k, stored, rhs, lhs));
  };
  // A step is the outer product of a column of a and a row of b. A complex k takes two: a.re · b, then a.im · (i · b).
  const [{ laneBytes }, parts] = [lanesOf(sum), partsOf(sum)];
  const round = kernel.isa === 'emulated_fma' || rhs !== lhs ? parts : ROUND;
  k.unrolled(
    i32.mul(call.depth, parts),
    round,
    (place) => {
      const line = form === 'shifted' ? k.let(i32.add(call.b, i32.load(cursor, 4 * place))) : cursor;
      const multiply = (row: readonly Value[], first = 0): void =>
        sums.forEach((sumRow, i) => {
          const factor = k.let(loadSplat(laneBytes, a[i], place * laneBytes));
          row.forEach((vector, v) => k.set(sumRow[first + v], madd(k, kernel, factor, vector, sumRow[first + v])));
        });
      if (rhs === 'float16' && vectors >= perPanel) {
        for (const panel of range(vectors / perPanel)) {
          const halves = load(VECTOR_BYTES, rowAt(line, call.bPanel, panel));
          widenHalves(k, halves, (row) => multiply(row, panel * perPanel));
        }
      } else {
        const stored = range(vectors).map((v) => vectorAt(line, v));
        multiply(place % parts === 0 ? stored : stored.map((vector) => timesI(k, kernel, vector)));
      }
      if (form !== 'shifted' && place % parts === parts - 1) k.advance(cursor, call.bPitch);
    },
    () => {
      for (const row of a) k.advance(row, round * laneBytes);
      if (form === 'shifted') k.advance(cursor, 4 * round);
    },
  );
  if (canAdd) withOldSums(i32.eq(call.update, ADD), lanesOf(sum).add);
  return sums;
}

export const emitBroadcast: Emitter<MicrokernelSpec, MicrokernelCall> = (k, spec) => {
  const call = microkernelParameters(k);
  const { b, bPanel, c, cPitch, columns } = call;
  const { nr, sum, mr } = spec.kernel;
  const panelBytes = nr * byteWidth(sum);
  const perPanel = panelBytes / VECTOR_BYTES;

  function wholePanels(count: number): void {
    k.take(columns, count * nr, () => {
      tile(k, spec, call, count * perPanel).forEach((row, i) =>
        row.forEach((one, v) => k.do(store(VECTOR_BYTES, rowAt(c, cPitch, i), one, v * VECTOR_BYTES))),
      );
      k.advance(b, i32.mul(bPanel, count));
      k.advance(c, count * panelBytes);
    });
  }

  function partialPanel(vectors: number, bytes: Value): void {
    tile(k, spec, call, vectors).forEach((row, i) =>
      row.forEach((one, v) => storeFirst(k, rowAt(c, cPitch, i), one, bytes, v * VECTOR_BYTES)),
    );
  }

  const atOnce = spec.rows < mr ? (PANELS_AT_ONCE.at(spec.rows) ?? 1) : 1;
  if (atOnce > 1) wholePanels(atOnce);
  wholePanels(1);
  const bytes = k.let(i32.mul(columns, byteWidth(sum)));
  k.when(
    i32.gt(bytes, VECTOR_BYTES),
    () => partialPanel(perPanel, bytes),
    () => k.when(bytes, () => partialPanel(1, bytes)),
  );
};
