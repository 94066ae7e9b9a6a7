import type { DType } from '@warpweft/dtype';
import type { Device, Operand, Plan, Tensor } from '@warpweft/tensor';
import { call, createPlan, Operation, type FloatDType } from '@warpweft/tensor/internal';

import { describeAttention } from './descriptor.js';

/** Keys and values have the queries' dtype or, with `float32` queries, a 16-bit one. */
type CacheDType<D extends DType> = D | (D extends 'float32' ? 'float16' | 'bfloat16' : never);
type MaskDType<D extends DType> = CacheDType<D> | 'float32' | 'bool';

interface AttentionSettings {
  /** Multiplies the scores; 1 / sqrt(width) by default. */
  scale?: number;
  /** Query i sees the keys up to keys − queries + i, so the last query sees them all. */
  causal?: boolean;
  /** Forces a kernel, by a name from `plan.candidates`. */
  sku?: string;
  /** Caps scratch memory. */
  maxWorkspaceBytes?: number;
}

export interface AttentionOptions<D extends DType = FloatDType> extends AttentionSettings {
  /** Broadcasts to `[..., heads, queries, keys]`. A `bool` attends where it is true, and a float is added to the scores. */
  mask?: Tensor<MaskDType<D>>;
  out?: Tensor<D>;
}

/** What `planAttention` takes: the operands, as tensors or descriptions, and the options. */
export interface AttentionProblem<D extends DType = FloatDType> extends AttentionSettings {
  q: Operand<D>;
  k: Operand<CacheDType<NoInfer<D>>>;
  v: Operand<CacheDType<NoInfer<D>>>;
  mask?: Operand<MaskDType<NoInfer<D>>>;
  out?: Operand<D>;
}

/** What an attention plan runs on. */
export interface AttentionOperands<D extends DType = FloatDType> extends Pick<AttentionOptions<D>, 'mask' | 'out'> {
  q: Tensor<D>;
  k: Tensor<CacheDType<D>>;
  v: Tensor<CacheDType<D>>;
}

const operation = /* @__PURE__ */ new Operation({
  name: 'attention',
  required: ['q', 'k', 'v'],
  optional: ['mask'],
  options: ['scale', 'causal', 'sku', 'maxWorkspaceBytes'],
  scalars: ['scale'],
  shortLived: true,
  describe: describeAttention,
});

/**
 * `softmax(scale · q·kᵀ + mask) · v`, for `q` `[..., heads, queries, width]`, `k` `[..., kvHeads, keys, width]` and `v`
 * `[..., kvHeads, keys, valueWidth]`. A query that sees no key gives zeros.
 */
export function attention<D extends FloatDType>(
  q: Tensor<D>,
  k: Tensor<CacheDType<NoInfer<D>>>,
  v: Tensor<CacheDType<NoInfer<D>>>,
  options?: AttentionOptions<NoInfer<D>>,
): Tensor<D> {
  return call(operation, [q, k, v, options?.mask], options);
}

/** Chooses a kernel for attention, to ask about it, tune it or run it again and again. */
export function planAttention<D extends FloatDType>(
  device: Device,
  problem: AttentionProblem<D>,
): Plan<AttentionOperands<NoInfer<D>>, NoInfer<D>> {
  return createPlan(operation, device, problem);
}
