// From a call's layouts and options to the problem that a backend sees. A cache that grows comes through here for every
// token, so it is kept to a few microseconds.
import { accumulatorDType, type DType } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';
import { resolveRequest } from '@warpweft/gemm/internal';
import type { Descriptor } from '@warpweft/tensor/backend';
import { broadcastShapes, broadcastStrides, checkFlag, checkOperandDType } from '@warpweft/tensor/internal';
import { checkSupported, invalidArgument, resolveOutput, shapeMismatch } from '@warpweft/tensor/internal';
import type { Description, Layout, Shape, Signature } from '@warpweft/tensor/internal';

/** One matrix for each head of each batch. Strides are in elements, and 0 where the operand broadcasts. */
export interface HeadsOperand {
  readonly dtype: DType;
  readonly batchStrides: Shape;
  readonly headStride: number;
  readonly rowStride: number;
  readonly columnStride: number;
}

/**
 * `out = softmax(scale · q·kᵀ + mask) · v` for each head; inputs `[q, k, v, mask?]`, scalars `[scale]`. Head h uses
 * key head floor(h / (heads / kvHeads)). A query whose scores are all −∞, or that has none, gives zeros.
 */
export interface AttentionDescriptor extends Descriptor {
  readonly op: 'attention';
  readonly batch: Shape;
  readonly heads: number;
  readonly kvHeads: number;
  readonly queries: number;
  readonly keys: number;
  readonly width: number;
  readonly valueWidth: number;
  readonly scale: number;
  /** Query i sees key j only if j ≤ keys − queries + i. */
  readonly causal: boolean;
  /** queries × width */
  readonly q: HeadsOperand;
  /** keys × width. Its dtype may differ from that of `q`, and of `v`. */
  readonly k: HeadsOperand;
  /** keys × valueWidth */
  readonly v: HeadsOperand;
  /** queries × keys. Where a `bool` is false, the score is −∞. */
  readonly mask?: HeadsOperand;
  /** queries × valueWidth */
  readonly out: HeadsOperand;
}

/** The stride of an axis, counted from the end, which is 0 where the operand broadcasts to that extent. */
function strideAt({ shape, strides }: Layout, fromEnd: number, extent: number): number {
  const axis = shape.length - fromEnd;
  return axis >= 0 && shape[axis] === extent ? strides[axis] : 0;
}

function operandOf(layout: Layout, batch: Shape, heads: number, rows: number, columns: number): HeadsOperand {
  return {
    dtype: layout.dtype,
    batchStrides: batch.map((extent, axis) => strideAt(layout, 3 + batch.length - axis, extent)),
    headStride: strideAt(layout, 3, heads),
    rowStride: strideAt(layout, 2, rows),
    columnStride: strideAt(layout, 1, columns),
  };
}

/** The batch axes, and the last three. */
function split(name: string, { shape }: Layout, axes: string): [Shape, number, number, number] {
  const at = shape.length - 3;
  if (at < 0)
    throw shapeMismatch(
      'attention',
      `${name} ${show(shape)} must be [..., ${axes}]; unsqueeze(0) adds an axis of heads`,
    );
  const batch = new Array<number>(at); // A frozen array's `slice` is slow.
  for (let axis = 0; axis < at; axis++) batch[axis] = shape[axis];
  return [batch, shape[at], shape[at + 1], shape[at + 2]];
}

export function describeAttention({ inputs, out: given, options }: Signature): Description {
  const [q, k, v, mask] = inputs as readonly [Layout, Layout, Layout, Layout?];
  const dtype = checkSupported('attention', q.dtype);
  const cacheDTypes: DType[] = dtype === 'float32' ? [dtype, 'float16', 'bfloat16'] : [dtype];
  checkOperandDType('attention', 'k', k.dtype, cacheDTypes);
  checkOperandDType('attention', 'v', v.dtype, cacheDTypes);
  if (mask) checkOperandDType('attention', 'mask', mask.dtype, ['bool', 'float32', ...cacheDTypes]);

  const [qBatch, heads, queries, width] = split('q', q, 'heads, queries, width');
  const [kBatch, kvHeads, keys, keyWidth] = split('k', k, 'kvHeads, keys, width');
  const [vBatch, valueHeads, values, valueWidth] = split('v', v, 'kvHeads, keys, valueWidth');
  const refuse = (problem: string): Error =>
    shapeMismatch('attention', `${problem}: q is ${show(q.shape)}, k ${show(k.shape)} and v ${show(v.shape)}`);
  if (keyWidth !== width) throw refuse('q and k must have the same width');
  if (valueHeads !== kvHeads || values !== keys) throw refuse('k and v must have the same heads and keys');
  if (heads !== kvHeads && heads % kvHeads !== 0) throw refuse('the heads of k and v must divide those of q');
  const shared = broadcastShapes(kBatch, vBatch);
  const batch = shared && broadcastShapes(qBatch, shared);
  if (!batch) throw refuse('the batch axes do not broadcast');

  const out = resolveOutput('attention', given, dtype, [...batch, heads, queries, valueWidth]);
  const scores = [...batch, heads, queries, keys];
  if (mask && !broadcastStrides(mask.shape, mask.strides, scores))
    throw shapeMismatch('attention', `mask ${show(mask.shape)} does not broadcast to the scores ${show(scores)}`);
  const { scale = 1 / Math.sqrt(width || 1) } = options;
  if (typeof scale !== 'number' || !Number.isFinite(scale))
    throw invalidArgument('attention', `scale must be a finite number, got ${show(scale)}`);

  const descriptor: AttentionDescriptor = {
    op: 'attention',
    request: resolveRequest('attention', options),
    batch,
    heads,
    kvHeads,
    queries,
    keys,
    width,
    valueWidth,
    scale,
    causal: checkFlag('attention', 'causal', options.causal),
    q: operandOf(q, batch, heads, queries, width),
    k: operandOf(k, batch, kvHeads, keys, width),
    v: operandOf(v, batch, kvHeads, keys, valueWidth),
    mask: mask && operandOf(mask, batch, heads, queries, keys),
    out: operandOf(out, batch, heads, queries, valueWidth),
  };
  return { descriptor, out, accumulator: accumulatorDType(dtype), portable: false, scalars: [scale] };
}
