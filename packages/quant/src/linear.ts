// x · weightᵀ, where the weights may be narrower than x, or quantised.
import type { DType } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';
import type { MatmulDescriptor, MatmulOptions } from '@warpweft/gemm';
import { describeMatrixProduct, EPILOGUE_INPUTS, EPILOGUE_OPTIONS, EPILOGUE_SCALARS } from '@warpweft/gemm/internal';
import { productOperands, REQUEST_OPTIONS, type EpilogueOptions, type KernelOptions } from '@warpweft/gemm/internal';
import type { Device, Operand, Plan, Tensor } from '@warpweft/tensor';
import { call, checkFlag, checkOperandDType, checkSupported, createPlan, Layout } from '@warpweft/tensor/internal';
import { Operation, shapeMismatch, type Description, type Signature } from '@warpweft/tensor/internal';

import { INPUT_ROUNDING, NARROW_FLOATS } from './descriptors.js';
import type { MixedMatmulDescriptor, QuantizedMatmulDescriptor } from './descriptors.js';
import type { QuantizedMatrix, QuantizedSpec } from './matrix.js';
import { packedInput } from './packed-input.js';
import { matrixFormatOf } from './panels.js';

const INPUT_DTYPES = ['float32', 'float16', 'bfloat16'] as const;
type InputDType = (typeof INPUT_DTYPES)[number];
type WeightDType<D extends DType> = D | (D extends 'float32' ? (typeof NARROW_FLOATS)[number] : never);

interface LinearSettings {
  /** Allows a device to round `x` to 8 bits in blocks, as llama.cpp does. Only for quantised weights, and not with `'sequential'`. */
  quantizeInput?: boolean;
}

export type LinearOptions<Out extends DType = DType> = MatmulOptions<Out> & LinearSettings;

/** What `planLinear` takes: the operands, as they are or as descriptions, and the options. */
export interface LinearProblem<D extends DType = InputDType, Out extends DType = D>
  extends EpilogueOptions<Out, Operand, Operand<Out>, Operand<'float32'>>, KernelOptions, LinearSettings {
  x: Operand<D>;
  weight: Operand<WeightDType<NoInfer<D>>> | QuantizedMatrix | QuantizedSpec;
}

/** What a linear plan runs on. */
export interface LinearOperands<D extends DType = InputDType, Out extends DType = D> extends Pick<
  EpilogueOptions<Out>,
  'bias' | 'scale' | 'addend' | 'out'
> {
  x: Tensor<D>;
  weight: Tensor<WeightDType<D>> | QuantizedMatrix;
}

function describeLinear(signature: Signature): Description {
  const [x, weight, ...others] = signature.inputs as readonly Layout[];
  const dtype = checkSupported('linear', x.dtype, INPUT_DTYPES);
  const mayRound = checkFlag('linear', 'quantizeInput', signature.options.quantizeInput);
  const matrix = matrixFormatOf(weight);
  if (!matrix)
    checkOperandDType('linear', 'weight', weight.dtype, [dtype, ...(dtype === 'float32' ? NARROW_FLOATS : [])]);
  const { shape } = weight.packing ?? weight;
  if (shape.length !== 2 || x.shape.at(-1) !== shape[1])
    throw shapeMismatch('linear', `x ${show(x.shape)} and weight ${show(shape)} must be [..., in] and [out, in]`);

  // A quantised matrix has no strides, so a tensor of its shape stands in for it.
  const transposed = matrix
    ? new Layout(dtype, shape.toReversed())
    : weight.arranged(shape.toReversed(), weight.strides.toReversed());
  const description = describeMatrixProduct('linear', { ...signature, inputs: [x, transposed, ...others] });
  const { b, ...product } = description.descriptor as MatmulDescriptor;
  if (matrix) {
    const quantizeInput = mayRound && product.request.accumulation === 'fast';
    const descriptor: QuantizedMatmulDescriptor = {
      ...product,
      op: 'quantizedMatmul',
      format: matrix.format,
      quantizeInput,
    };
    return { ...description, descriptor, tolerance: quantizeInput ? 8 * INPUT_ROUNDING : 0 };
  }
  if (weight.dtype === dtype) return description;
  const descriptor: MixedMatmulDescriptor = { ...product, op: 'mixedMatmul', b };
  return { ...description, descriptor };
}

const operation = /* @__PURE__ */ new Operation({
  name: 'linear',
  required: ['x', 'weight'],
  optional: EPILOGUE_INPUTS,
  inPlace: ['addend'],
  packed: /* @__PURE__ */ packedInput('weight'),
  options: [...EPILOGUE_OPTIONS, ...REQUEST_OPTIONS, 'quantizeInput'],
  scalars: EPILOGUE_SCALARS,
  describe: describeLinear,
});

/** `activation(alpha · scale · x·weightᵀ + bias + beta · addend)`, for `x` `[..., in]` and `weight` `[out, in]`. */
export function linear<D extends InputDType, Out extends DType = D>(
  x: Tensor<D>,
  weight: Tensor<WeightDType<NoInfer<D>>> | QuantizedMatrix,
  options?: LinearOptions<Out>,
): Tensor<NoInfer<Out>> {
  return call(operation, productOperands(x, weight, options), options);
}

/** Chooses a kernel for a linear layer, to ask about it, tune it or run it again and again. */
export function planLinear<D extends InputDType, Out extends DType = D>(
  device: Device,
  problem: LinearProblem<D, Out>,
): Plan<LinearOperands<NoInfer<D>, NoInfer<Out>>, NoInfer<Out>> {
  return createPlan(operation, device, problem);
}
