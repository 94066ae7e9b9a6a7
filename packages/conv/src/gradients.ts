// The gradients of a convolution. They take the forward call's options, without bias and scale.
import type { DType } from '@warpweft/dtype';
import { EPILOGUE_SCALARS, type EpilogueOptions } from '@warpweft/gemm/internal';
import type { Device, Operand, Plan, Tensor } from '@warpweft/tensor';
import { call, createPlan, Operation, type Description, type Signature } from '@warpweft/tensor/internal';

import { CONV_OPTIONS, type ConvSettings } from './conv.js';
import { describeInputGrad, describeWeightGrad } from './describe-conv.js';

type GradOptions<Out extends DType, Result> = ConvSettings &
  Omit<EpilogueOptions<Out, never, Result>, 'bias' | 'scale'>;

export type ConvInputGradOptions<Out extends DType = DType, Result = Tensor<Out>> = GradOptions<Out, Result> & {
  /** The shape of the forward call's input, in `layout`. */
  inputShape: readonly number[];
};

export type ConvWeightGradOptions<Out extends DType = DType, Result = Tensor<Out>> = GradOptions<Out, Result> & {
  /** `[out, in / groups, ...kernel]` */
  weightShape: readonly number[];
};

type GradPlan<Names extends string, D extends DType, Out extends DType> = Plan<
  Record<Names, Tensor<D>> & { addend?: Tensor<Out>; out?: Tensor<Out> },
  Out
>;

function define(
  name: string,
  required: readonly string[],
  shapeOption: string,
  describe: (name: string, signature: Signature) => Description,
): Operation {
  return new Operation({
    name,
    required,
    optional: ['addend'],
    inPlace: ['addend'],
    options: [shapeOption, ...CONV_OPTIONS],
    scalars: EPILOGUE_SCALARS,
    describe: (signature) => describe(name, signature),
  });
}

const inputGrad = /* @__PURE__ */ define('convInputGrad', ['outputGrad', 'weight'], 'inputShape', describeInputGrad);
const weightGrad = /* @__PURE__ */ define('convWeightGrad', ['input', 'outputGrad'], 'weightShape', describeWeightGrad);

/** The gradient of a convolution of any rank with respect to its input. */
export function convInputGrad<D extends DType, Out extends DType = D>(
  outputGrad: Tensor<D>,
  weight: Tensor<D>,
  options: ConvInputGradOptions<Out>,
): Tensor<NoInfer<Out>> {
  return call(inputGrad, [outputGrad, weight, options?.addend], options);
}

/** The gradient of a convolution of any rank with respect to its weight, summed over the batch. */
export function convWeightGrad<D extends DType, Out extends DType = D>(
  input: Tensor<D>,
  outputGrad: Tensor<D>,
  options: ConvWeightGradOptions<Out>,
): Tensor<NoInfer<Out>> {
  return call(weightGrad, [input, outputGrad, options?.addend], options);
}

export function planConvInputGrad<D extends DType, Out extends DType = D>(
  device: Device,
  problem: ConvInputGradOptions<Out, Operand<Out>> & { outputGrad: Operand<D>; weight: Operand<D> },
): GradPlan<'outputGrad' | 'weight', D, NoInfer<Out>> {
  return createPlan(inputGrad, device, problem);
}

export function planConvWeightGrad<D extends DType, Out extends DType = D>(
  device: Device,
  problem: ConvWeightGradOptions<Out, Operand<Out>> & { input: Operand<D>; outputGrad: Operand<D> },
): GradPlan<'input' | 'outputGrad', D, NoInfer<Out>> {
  return createPlan(weightGrad, device, problem);
}
