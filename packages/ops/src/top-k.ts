import { accumulatorDType } from '@warpweft/dtype';
import type { Tensor } from '@warpweft/tensor';
import type { Descriptor, ElementwiseOperand } from '@warpweft/tensor/backend';
import { ANY_KERNEL, callForAll, checkInteger, checkSupported, FLOAT_DTYPES } from '@warpweft/tensor/internal';
import { mergeAxes, Operation, resolveOutput, shapeMismatch } from '@warpweft/tensor/internal';
import type { FloatDType, Layout, Shape } from '@warpweft/tensor/internal';

import { checkIndexedAxis } from './indices.js';

/**
 * The `k` largest of each row, largest first; inputs `[x]`. The result is their values, bits unchanged, and the one
 * further output their int32 indices. Both are row-major, `[...batch, k]`. NaN is the largest value, the two zeros are
 * equal, and among equals the lower index comes first.
 */
export interface TopKDescriptor extends Descriptor {
  readonly op: 'topK';
  /** Merged where the strides allow, so there may be no axis. */
  readonly batch: Shape;
  readonly length: number;
  readonly k: number;
  /** With strides over `[...batch, length]`. */
  readonly x: ElementwiseOperand;
}

const operation = /* @__PURE__ */ new Operation({
  name: 'topK',
  required: ['x'],
  argument: 'k',
  describe({ inputs, options }) {
    const [{ dtype, shape, strides }] = inputs as readonly Layout[];
    checkSupported('topK', dtype, [...FLOAT_DTYPES, 'int32']);
    const axis = checkIndexedAxis('topK', -1, shape);
    const [length, k] = [shape[axis], checkInteger('topK', 'k', options.k, 0)];
    if (k > length) throw shapeMismatch('topK', `k is ${k}, but the last axis has only ${length} elements`);
    const batch = mergeAxes(shape.slice(0, axis), [strides]);
    const x = { dtype, strides: [...batch.strides[0], strides[axis]], conjugate: false };
    const descriptor: TopKDescriptor = { op: 'topK', request: ANY_KERNEL, batch: batch.shape, length, k, x };
    const [out, indices] = [dtype, 'int32' as const].map((of) =>
      resolveOutput('topK', undefined, of, shape.with(axis, k)),
    );
    return { descriptor, out, outputs: [indices], accumulator: accumulatorDType(dtype), portable: true };
  },
});

/** The `k` largest values along the last axis and where they are: largest first, and the lower index first among equals. */
export function topK<D extends FloatDType | 'int32'>(
  x: Tensor<D>,
  k: number,
): { values: Tensor<D>; indices: Tensor<'int32'> } {
  const [values, indices] = callForAll(operation, [x], k);
  return { values: values as Tensor<D>, indices: indices as Tensor<'int32'> };
}
