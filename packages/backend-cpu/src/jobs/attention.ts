// Fused attention as a job. native/jobs/attention.cpp draws the loop nest.
import type { Grid, Microkernel, Scalar } from './jobs.js';
import type { Matrix } from './matrix.js';

/**
 * An operand that has an axis of keys, as it would be with the most keys that a run may have. Each matrix of the batch
 * starts further on by the offset of its one element in `growth`, for each key. So a job serves a cache that grows in
 * place, and one that is made anew for each token.
 */
export interface Cache {
  readonly matrix: Matrix;
  readonly growth: Matrix;
}

/** One of attention's two products. `kind` is how a block of the cache reaches the kernel, as in an `RhsSource`. */
export interface AttentionProduct {
  readonly kernel: Microkernel;
  readonly kind: 'packed' | 'unpacked';
  /** A row for each key. */
  readonly cache: Cache;
}

/**
 * `out = softmax(scale · q · scores.cacheᵀ + mask) · sums.cache`
 *
 * Its grid is of key heads, rows, and parts of the keys. The rows run over the queries and, within each, over the
 * `group` heads that share the key head. Several parts leave their softmaxes in shared memory, to be merged in order.
 */
export interface AttentionJob {
  readonly kind: 'attention';
  readonly threads: number;
  readonly grid: Grid;
  /** A part is cut into spans, and a span into blocks. Merging the spans' softmaxes keeps each sum short. */
  readonly spanKeys: number;
  readonly blockKeys: number;
  /** The rows whose scores are held at once. */
  readonly mc: number;
  readonly group: number;
  readonly causal: boolean;
  /** 0, or an argument from 1 to the size of the caches. */
  readonly keys: Scalar;
  readonly scale: Scalar;
  /** rows × width */
  readonly q: Matrix;
  readonly scores: AttentionProduct;
  readonly sums: AttentionProduct;
  /** rows × keys */
  readonly mask?: Cache;
  /** rows × valueWidth */
  readonly out: Matrix;
}
