// Fused attention as a job. native/jobs/attention.cpp draws the loop nest.
import type { Grid, Microkernel, Scalar } from './jobs.js';
import type { Matrix } from './matrix.js';

/** One of attention's two products. `kind` is how a block of b reaches the kernel, as in an `RhsSource`. */
export interface AttentionProduct {
  readonly kernel: Microkernel;
  readonly kind: 'packed' | 'unpacked';
  readonly b: Matrix;
}

/**
 * `out = softmax(scale · q · scores.b + mask) · sums.b`
 *
 * Its grid is of key heads, rows, and parts of the keys. The rows run over the queries and, within each, over the
 * `group` heads that share the key head. Several parts leave their softmaxes in shared memory, to be merged in order.
 */
export interface AttentionJob {
  readonly kind: 'attention';
  readonly threads: number;
  readonly grid: Grid;
  /** A part is spans, whose softmaxes are merged in turn so that no sum is long. A span is blocks. */
  readonly partKeys: number;
  readonly spanKeys: number;
  readonly blockKeys: number;
  /** The rows whose scores are held at once. */
  readonly mc: number;
  readonly group: number;
  /** How many keys the first query sees, which may be negative. Each later one sees one more, if there is one. */
  readonly firstVisible: number;
  readonly scale: Scalar;
  /** rows × width */
  readonly q: Matrix;
  /** Its b is width × keys. */
  readonly scores: AttentionProduct;
  /** Its b is keys × valueWidth. */
  readonly sums: AttentionProduct;
  /** rows × keys */
  readonly mask?: Matrix;
  /** rows × valueWidth */
  readonly out: Matrix;
}
