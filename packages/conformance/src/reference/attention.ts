// Attention, and how far a fused kernel may be from it.
import type { DType } from '@warpweft/dtype';

import { ANYTHING, estimate, type Accuracy, type Estimated } from './accuracy.js';
import type { Estimate } from './contraction.js';
import { broadcast, sizeOf, type HostArray } from './host-array.js';

interface Query {
  readonly query: Float64Array;
  /** Row-major, a row for each key. */
  readonly keys: Float64Array;
  readonly values: Float64Array;
  readonly valueWidth: number;
  readonly valueDType: DType;
  readonly scale: number;
  /** For each key, what its score gains; undefined where causality or a bool mask hides it. */
  readonly masks: readonly (number | undefined)[];
}

/** What rounding a probability to a 16-bit dtype costs: relatively, and below its normal range. */
const NARROWING: Partial<Record<DType, readonly [number, number]>> = {
  float16: [2 ** -11, 2 ** -25],
  bfloat16: [2 ** -8, 0],
};

/** So far below the maximum, a weight may have become 0, and an infinite value times it NaN. */
const FAINT = 2 ** -14;

/** A running softmax multiplies a term by further exponentials, as the maximum grows and as parts are merged. */
const RESCALINGS = 2;

/** Of exp(x − maximum), where `gap` is that difference, which is rounded too. */
export function exponentialError(gap: number, accuracy: Accuracy): number {
  return accuracy.exp(gap) + RESCALINGS * accuracy.exp(0) + 2 * accuracy.rounding * Math.abs(gap);
}

/** The score of one key, and its error, as for any sum of products. */
function scoreOf({ query, keys, scale, masks }: Query, key: number, { rounding }: Accuracy): Estimated {
  const mask = masks[key];
  if (mask === undefined) return [-Infinity, 0];
  let [sum, magnitude] = [0, 0];
  for (let index = 0; index < query.length; index++) {
    const product = query[index] * keys[key * query.length + index];
    sum += product;
    magnitude += Math.abs(product);
  }
  return [scale * sum + mask, 2 * rounding * ((query.length + 3) * Math.abs(scale) * magnitude + 2 * Math.abs(mask))];
}

/**
 * A row of the result. A hidden key has no part in it, whatever it holds. A hidden value that is not finite may spoil
 * its column, since a kernel may multiply it by 0.
 */
function attend(problem: Query, accuracy: Accuracy): Estimated[] {
  const { values, valueWidth, valueDType, masks } = problem;
  const scores = masks.map((_, key) => scoreOf(problem, key, accuracy));
  const maximum = scores.reduce((most, [score]) => Math.max(most, score), -Infinity);
  const isBlind = maximum === -Infinity;
  // A mask of −∞ may hide a score of NaN, or be added to it.
  const isOpen = scores.some(([score], key) => masks[key] === -Infinity && Number.isNaN(score));
  const weights = scores.map(([score]) => (isBlind ? 0 : Math.exp(score - maximum)));
  const total = isBlind ? 1 : weights.reduce((sum, weight) => sum + weight, 0);
  const weightErrors = scores.map(([score, error], key) => {
    const gap = score - maximum;
    const relative = error + 2 * accuracy.rounding * Math.abs(maximum) + exponentialError(gap, accuracy);
    return weights[key] > 0 ? weights[key] * Math.expm1(relative) : 0;
  });
  const least = total - weightErrors.reduce((sum, error) => sum + error, 0);
  const [narrowing, narrowFlush] = NARROWING[valueDType] ?? [0, 0];
  const summing = 2 * accuracy.rounding * (masks.length + 4) + accuracy.division + 2 * narrowing;

  return Array.from({ length: valueWidth }, (_, column): Estimated => {
    let [sum, error] = [0, 0];
    for (let key = 0; key < masks.length; key++) {
      const value = values[key * valueWidth + column];
      if (isOpen || (!Number.isFinite(value) && weights[key] < FAINT)) return ANYTHING;
      sum += weights[key] * value;
    }
    const result = sum / total;
    for (let key = 0; key < masks.length; key++) {
      if (scores[key][0] === -Infinity) continue;
      // An error in a weight moves the result toward that key's value, or away from it.
      const value = values[key * valueWidth + column];
      error += (weightErrors[key] + accuracy.flush + narrowFlush) * (Math.abs(value - result) + accuracy.underflow);
      error += (weights[key] * summing + narrowFlush) * Math.abs(value) + accuracy.underflow;
    }
    return [result, error / Math.max(least, 0)];
  });
}

/** The batch axes of q, k and v are the same. */
export function attention(
  { q, k, v, mask: given }: Record<'q' | 'k' | 'v', HostArray> & { mask: HostArray | undefined },
  { scale, causal }: { scale: number; causal: boolean },
  accuracy: Accuracy,
): Estimate {
  const [[heads, queries, width], [keyHeads, keys, valueWidth]] = [q.shape.slice(-3), v.shape.slice(-3)];
  const mask = given && broadcast(given, [...q.shape.slice(0, -1), keys]);
  const part = ({ values }: HostArray, index: number, length: number): Float64Array =>
    (values as Float64Array).subarray(index * length, (index + 1) * length);
  const rows = Array.from({ length: sizeOf(q.shape.slice(0, -1)) }, (_, row) => {
    const keyHead = Math.floor(Math.floor(row / queries) / (heads / keyHeads));
    const last = causal ? keys - queries + (row % queries) : keys;
    const masks = Array.from({ length: keys }, (_, key) => {
      const own = mask?.values[row * keys + key] as number | undefined;
      if (key > last) return undefined;
      return mask?.dtype === 'bool' ? (own ? 0 : undefined) : (own ?? 0);
    });
    const [query, seen] = [
      part(q, row, width),
      { keys: part(k, keyHead, keys * width), values: part(v, keyHead, keys * valueWidth) },
    ];
    return attend({ query, ...seen, valueWidth, valueDType: v.dtype, scale, masks }, accuracy);
  }).flat();
  return estimate(rows.length, (index) => rows[index]);
}
