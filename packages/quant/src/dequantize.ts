// Decoding a quantised matrix: all of it, or the rows that `gather` asks for.
import type { DType } from '@warpweft/dtype';
import { checkDType, show } from '@warpweft/dtype/internal';
import type { Tensor } from '@warpweft/tensor';
import { ANY_KERNEL, call, checkOperandDType, checkSupported, invalidArgument } from '@warpweft/tensor/internal';
import { mergeAxes, Operation, peekPacked, resolveOutput } from '@warpweft/tensor/internal';
import type { Description, FloatDType, Layout, Signature } from '@warpweft/tensor/internal';

import type { DequantizeDescriptor, MatrixFormat } from './descriptors.js';
import type { QuantizedMatrix } from './matrix.js';
import { packedInput } from './packed-input.js';
import { matrixFormatOf } from './panels.js';

function describe(operation: string, { inputs, out: given }: Signature, dtype: DType): Description {
  const [panels, indices] = inputs as readonly [Layout, Layout?];
  const matrix = matrixFormatOf(panels) as MatrixFormat;
  if (indices) checkOperandDType(operation, 'indices', indices.dtype, ['int32']);
  const out = resolveOutput(operation, given, dtype, [...(indices?.shape ?? [matrix.rows]), matrix.columns]);
  const outer = indices && mergeAxes(indices.shape, [indices.strides, out.strides]);
  const descriptor: DequantizeDescriptor = {
    op: 'dequantize',
    request: ANY_KERNEL,
    ...matrix,
    indexShape: outer?.shape ?? [matrix.rows],
    indices: outer && { dtype: 'int32', strides: outer.strides[0], conjugate: false },
    out: { dtype, strides: outer ? [...outer.strides[1], ...out.strides.slice(-1)] : out.strides, conjugate: false },
  };
  return { descriptor, out, accumulator: 'float32', portable: true };
}

export const gatherOperation = /* @__PURE__ */ new Operation({
  name: 'gather',
  required: ['table', 'indices'],
  packed: /* @__PURE__ */ packedInput('table'),
  describe: (signature) => describe('gather', signature, 'float32'),
});

const operation = /* @__PURE__ */ new Operation({
  name: 'dequantize',
  required: ['matrix'],
  packed: /* @__PURE__ */ packedInput('matrix'),
  options: ['dtype'],
  describe(signature) {
    const { dtype = signature.out?.dtype ?? 'float32' } = signature.options;
    return describe('dequantize', signature, checkSupported('dequantize', checkDType('dequantize', dtype)));
  },
});

/** The values of a quantised matrix. In `float32`, the default, they are exactly ggml's. */
export function dequantize<D extends FloatDType = 'float32'>(
  matrix: QuantizedMatrix,
  options?: { dtype?: D; out?: Tensor<D> },
): Tensor<NoInfer<D>> {
  if (!peekPacked(matrix)) throw invalidArgument('dequantize', `expected a QuantizedMatrix, got ${show(matrix)}`);
  return call(operation, [matrix], options);
}
