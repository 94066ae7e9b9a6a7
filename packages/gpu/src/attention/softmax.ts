// The running softmax of Milakov and Gimelshein (arXiv:1805.02867). A row keeps its largest score so far, and sums that
// are weighted relative to it. When the largest score rises, the sums shrink to match.
import { constant, exp, type FloatType, type KernelBuilder, type Value } from '@warpweft/kernel-ir';

/** The largest score starts finite, so that a score of −∞ always weighs 0, and never NaN. */
export function lowest(type: FloatType): Value {
  return constant(type, type === 'f32' ? -3.4028234663852886e38 : -Number.MAX_VALUE);
}

/** Passes over a NaN in `score`, which reaches the result through its own weight. */
export function higher(largest: Value, score: Value): Value {
  return score.gt(largest).select(score, largest);
}

/** The GPU's own exponential will do: its error grows with the argument only as the weight vanishes. */
export function weightOf(k: KernelBuilder, score: Value, largest: Value): Value {
  const below = k.let('below', score.sub(largest));
  if (below.type === 'f64') return exp(k, below);
  return k.let('weight', below.isNaN().select(below, below.mul(Math.LOG2E).exp2()));
}

/** A row that saw no key gives 0. */
export function normalized(sum: Value, total: Value): Value {
  return total.eq(0).select(0, sum.div(total));
}

export function sumOf(values: readonly Value[]): Value {
  return values.reduce((sum, value) => sum.add(value));
}
