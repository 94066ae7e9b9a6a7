// What attention does between its two products. native/core/kernel_set.h has the contracts, and
// native/kernels/softmax.h explains the steps.
import { byteWidth, type DType } from '@warpweft/dtype';

import { range, type Builder, type Variable } from '../emit/builder.js';
import { F64 } from '../emit/binary.js';
import { f32x4, f64x2, i16x8, i32, i32x4, i64x2, load, shuffle, store, v128 } from '../emit/instructions.js';
import { VECTOR_BYTES, type Value } from '../emit/instructions.js';
import { floatLanesOf, madd } from './arithmetic.js';
import type { Emitter } from './library.js';

export interface SoftmaxSpec {
  readonly isa: string;
  readonly sum: DType;
}

/** A row's state is its maximum, its total and then its sums. The first two fill a vector each. */
const [MAXIMUM, TOTAL] = [0, VECTOR_BYTES];
export const HEADER_BYTES = 2 * VECTOR_BYTES;

/** `series` is 2^r on [-1/2, 1/2], lowest power first. */
const SINGLE = {
  series: [1, 0.693147004, 0.240222424, 0.0555073358, 0.00967151299, 0.00132647273],
  bias: 127,
  mantissaBits: 23,
  lowest: -3.4028234663852886e38,
};
const DOUBLE = {
  series: range(14).map((power) => range(power).reduce((term, i) => (term * Math.LN2) / (i + 1), 1)),
  bias: 1023,
  mantissaBits: 52,
  lowest: -Number.MAX_VALUE,
};

function formatOf(sum: DType): typeof SINGLE {
  return sum === 'float32' ? SINGLE : DOUBLE;
}

/** e^x for x ≤ 0. */
function exp(k: Builder, { isa, sum }: SoftmaxSpec, argument: Value): Variable {
  const [lanes, { series, bias, mantissaBits }] = [floatLanesOf(sum), formatOf(sum)];
  const fused = (a: Value, b: Value, c: Value): Value => madd(k, { isa, lhs: sum, sum }, a, b, c);
  const [log2e, rounder] = [Math.LOG2E, 1.5 * 2 ** mantissaBits + bias].map(lanes.constant);
  const x = k.let(lanes.max(argument, -bias * Math.LN2));
  const rounded = k.let(fused(x, log2e, rounder));
  const r = k.let(fused(x, log2e, lanes.sub(rounder, rounded)));
  const power = series.map(lanes.constant).reduceRight((value, term) => fused(value, r, term));
  return k.let(lanes.mul(power, (lanes === f32x4 ? i32x4 : i64x2).shiftLeft(rounded, mantissaBits)));
}

/** Joins all the lanes, into every lane. */
function acrossLanes(k: Builder, sum: DType, vector: Variable, join: (one: Value, other: Value) => Value): Variable {
  for (let width = VECTOR_BYTES / 2; width >= byteWidth(sum); width /= 2) {
    const swapped = shuffle(vector, vector, width, (i) => i ^ 1);
    k.set(vector, join(vector, swapped));
  }
  return vector;
}

/** Visits the addresses from `start` that are less than `bytes` on. */
function forEachVector(k: Builder, start: Value, bytes: Value, visit: (at: Value) => void, step = VECTOR_BYTES): void {
  const at = k.let(start);
  const end = k.let(i32.add(at, bytes));
  // Addresses may be negative as integers, but their distance is not.
  k.while(i32.gt(i32.sub(end, at), 0), () => {
    visit(at);
    k.advance(at, step);
  });
}

/** `cursors` are pairs of an address and its pitch. */
function forEachRow(k: Builder, rows: Variable, cursors: readonly [Variable, Value][], visit: () => void): void {
  k.take(rows, 1, () => {
    visit();
    for (const [address, pitch] of cursors) k.advance(address, pitch);
  });
}

function updateRow(k: Builder, start: Value, bytes: Value, update: (old: Value, at: Value) => Value): void {
  forEachVector(k, start, bytes, (at) => k.do(store(VECTOR_BYTES, at, update(load(VECTOR_BYTES, at), at))));
}

type Scale = (block: number, pitch: number, rows: number, rowBytes: number, factor: number) => void;

export const emitScale: Emitter<SoftmaxSpec, Scale> = (k, { sum }) => {
  const [block, pitch, rows, rowBytes] = k.parameters(4);
  const doubles = f64x2.splat(k.parameters(1, F64)[0]);
  const lanes = floatLanesOf(sum);
  const factor = k.let(lanes === f32x4 ? f32x4.splat(f32x4.extract(f32x4.demote(doubles), 0)) : doubles);
  forEachRow(k, rows, [[block, pitch]], () => updateRow(k, block, rowBytes, (old) => lanes.mul(old, factor)));
};

export interface MaskSpec {
  readonly sum: DType;
  /** `bool`, or `sum`. */
  readonly mask: DType;
}

/** All ones in each lane that the mask hides, for a vector of scores. */
function hiddenAt({ sum, mask }: MaskSpec, address: Value): Value {
  if (mask !== 'bool') return floatLanesOf(sum).lt(load(VECTOR_BYTES, address), formatOf(sum).lowest);
  const words = i32x4.extendUnsigned(i16x8.extendUnsigned(load(4, address)));
  return sum === 'float32' ? i32x4.lt(words, 1) : i64x2.lt(i64x2.extendUnsigned(words), 1);
}

type Reach = (mask: number, pitch: number, rows: number, columns: number) => number;

export const emitReach: Emitter<MaskSpec, Reach> = (k, spec) => {
  const [mask, pitch, rows, columns] = k.parameters(4);
  const [reach, width] = [k.let(0), byteWidth(spec.mask)];
  k.when(i32.eq(pitch, 0), () => k.set(rows, 1));
  forEachRow(k, rows, [[mask, pitch]], () => {
    const end = k.let(columns);
    k.while(i32.gt(end, reach), () => {
      const isHidden = i32x4.extract(hiddenAt(spec, i32.add(mask, i32.mul(i32.add(end, -1), width))), 0);
      k.when(
        isHidden,
        () => k.advance(end, -1),
        () => k.set(reach, end),
      );
    });
  });
  return reach;
};

type ApplyMask = (scores: number, pitch: number, mask: number, maskPitch: number, rows: number, bytes: number) => void;

export const emitMask: Emitter<MaskSpec, ApplyMask> = (k, spec) => {
  const [scores, pitch, mask, maskPitch, rows, rowBytes] = k.parameters(6);
  const lanes = floatLanesOf(spec.sum);
  // prettier-ignore
  forEachRow(k, rows, [[scores, pitch], [mask, maskPitch]], () => {
    const from = k.let(mask);
    forEachVector(k, scores, rowBytes, (at) => {
      const score = load(VECTOR_BYTES, at);
      const shown = spec.mask === 'bool' ? score : lanes.add(score, load(VECTOR_BYTES, from));
      k.do(store(VECTOR_BYTES, at, v128.select(lanes.constant(-Infinity), shown, hiddenAt(spec, from))));
      k.advance(from, (VECTOR_BYTES * byteWidth(spec.mask)) / lanes.laneBytes);
    });
  });
};

/** Row i sees `visible + floor((member + i) / group)` of the columns. Rows of scores have room for 3 vectors more. */
// prettier-ignore
type Advance = (
  scores: number, pitch: number, states: number, statePitch: number, rows: number, columns: number, sumBytes: number,
  visible: number, member: number, group: number, isFirst: number,
) => void;

export const emitAdvance: Emitter<SoftmaxSpec, Advance> = (k, spec) => {
  const [scores, pitch, state, statePitch, rows, columns, sumBytes, visible, member, group, isFirst] = k.parameters(11);
  const lanes = floatLanesOf(spec.sum);
  const rowBytes = k.let(i32.mul(columns, lanes.laneBytes));
  const forEachPair = (visit: (at: Value, offset: number, place: number) => void): void =>
    forEachVector(
      k,
      scores,
      rowBytes,
      (at) => range(2).forEach((i) => visit(at, i * VECTOR_BYTES, i)),
      2 * VECTOR_BYTES,
    );

  // prettier-ignore
  forEachRow(k, rows, [[scores, pitch], [state, statePitch]], () => {
    const seen = k.let(i32.add(visible, i32.div(member, group)));
    k.advance(member, 1);
    k.when(i32.gt(seen, columns), () => k.set(seen, columns));
    k.when(i32.gt(0, seen), () => k.set(seen, 0));
    const seenBytes = k.let(i32.mul(seen, lanes.laneBytes));
    const hiddenBytes = i32.sub(i32.and(i32.add(rowBytes, 2 * VECTOR_BYTES - 1), -2 * VECTOR_BYTES), seenBytes);
    updateRow(k, i32.add(scores, seenBytes), hiddenBytes, () => lanes.constant(-Infinity));

    const [before, total] = [k.let(lanes.constant(formatOf(spec.sum).lowest)), k.let(v128.zero)];
    const isLater = i32.eq(isFirst, 0);
    k.when(isLater, () => k.set(before, load(VECTOR_BYTES, state, MAXIMUM)));
    const peaks = range(2).map(() => k.let(before));
    forEachPair((at, offset, i) => k.set(peaks[i], lanes.max(peaks[i], load(VECTOR_BYTES, at, offset))));
    const maximum = acrossLanes(k, spec.sum, k.let(lanes.max(peaks[0], peaks[1])), lanes.max);
    k.do(store(VECTOR_BYTES, state, maximum, MAXIMUM));

    forEachPair((at, offset) => {
      const weight = exp(k, spec, lanes.sub(load(VECTOR_BYTES, at, offset), maximum));
      k.do(store(VECTOR_BYTES, at, weight, offset));
      k.set(total, lanes.add(total, weight));
    });
    acrossLanes(k, spec.sum, total, lanes.add);
    k.when(isLater, () => {
      const fading = exp(k, spec, lanes.sub(before, maximum));
      k.set(total, lanes.add(total, lanes.mul(load(VECTOR_BYTES, state, TOTAL), fading)));
      updateRow(k, i32.add(state, HEADER_BYTES), sumBytes, (old) => lanes.mul(old, fading));
    });
    k.do(store(VECTOR_BYTES, state, total, TOTAL));
  });
};

type Merge = (states: number, others: number, pitch: number, rows: number, sumBytes: number) => void;

export const emitMerge: Emitter<SoftmaxSpec, Merge> = (k, spec) => {
  const [state, other, pitch, rows, sumBytes] = k.parameters(5);
  const { add, sub, mul, max } = floatLanesOf(spec.sum);
  const distance = k.let(i32.sub(other, state));
  forEachRow(k, rows, [[state, pitch]], () => {
    const maxima = [state, i32.add(state, distance)].map((at) => k.let(load(VECTOR_BYTES, at, MAXIMUM)));
    const maximum = k.let(max(maxima[0], maxima[1]));
    const [own, added] = maxima.map((one) => exp(k, spec, sub(one, maximum)));
    k.do(store(VECTOR_BYTES, state, maximum, MAXIMUM));
    // The total is next to the sums, and merges as they do.
    updateRow(k, i32.add(state, TOTAL), i32.add(sumBytes, VECTOR_BYTES), (old, at) =>
      add(mul(old, own), mul(load(VECTOR_BYTES, i32.add(at, distance)), added)),
    );
  });
};

type Normalize = (states: number, pitch: number, rows: number, sumBytes: number) => void;

export const emitNormalize: Emitter<SoftmaxSpec, Normalize> = (k, { sum }) => {
  const [state, pitch, rows, sumBytes] = k.parameters(4);
  const { mul, div, ne } = floatLanesOf(sum);
  forEachRow(k, rows, [[state, pitch]], () => {
    const total = k.let(load(VECTOR_BYTES, state, TOTAL));
    const [factor, hasSeen] = [k.let(div(1, total)), k.let(ne(total, 0))];
    updateRow(k, i32.add(state, HEADER_BYTES), sumBytes, (old) => v128.and(mul(old, factor), hasSeen));
  });
};
