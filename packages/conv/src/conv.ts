// Convolution and transposed convolution.
import type { DType } from '@warpweft/dtype';
import { EPILOGUE_INPUTS, EPILOGUE_OPTIONS, EPILOGUE_SCALARS, productOperands } from '@warpweft/gemm/internal';
import { REQUEST_OPTIONS } from '@warpweft/gemm/internal';
import type { EpilogueOptions, KernelOptions, Scaled, WithScale } from '@warpweft/gemm/internal';
import type { Device, Operand, Plan, Tensor } from '@warpweft/tensor';
import { call, createPlan, Operation } from '@warpweft/tensor/internal';

import { describeConv, describeConvTranspose } from './describe-conv.js';
import type { ChannelLayout } from './operands.js';
import { WINDOW_OPTIONS, type PerAxis, type WindowOptions } from './window.js';

/** The options of a convolution that are neither tensors nor part of the epilogue. */
export interface ConvSettings extends WindowOptions, KernelOptions {
  /** Divides both channel counts. */
  groups?: number;
  /** Of the input; `'channels-first'` by default. */
  layout?: ChannelLayout;
  /** Of the result; as `layout` by default. */
  outputLayout?: ChannelLayout;
}

export interface ConvOptions<Out extends DType = DType> extends ConvSettings, EpilogueOptions<Out> {}

export interface ConvTransposeOptions<Out extends DType = DType> extends ConvOptions<Out> {
  /** Cells added at the end of each spatial axis of the result. */
  outputPadding?: PerAxis;
}

/** What `planConv` takes: the operands, as tensors or descriptions, and the options. */
export interface ConvProblem<D extends DType = DType, Out extends DType = D>
  extends ConvSettings, EpilogueOptions<Out, Operand, Operand<Out>, Operand<'float32'>> {
  input: Operand<D>;
  weight: Operand<D>;
}

/** What the plan of a convolution runs on. */
export interface ConvOperands<D extends DType = DType, Out extends DType = D> {
  input: Tensor<D>;
  weight: Tensor<D>;
  bias?: Tensor;
  scale?: Tensor<'float32'>;
  addend?: Tensor<Out>;
  out?: Tensor<Out>;
}

export const CONV_OPTIONS = [
  ...WINDOW_OPTIONS,
  'groups',
  'layout',
  'outputLayout',
  ...EPILOGUE_OPTIONS,
  ...REQUEST_OPTIONS,
];

function define(kind: 'conv' | 'convTranspose', rank?: number): Operation {
  const name = rank ? `${kind}${rank}d` : kind;
  return new Operation({
    name,
    required: ['input', 'weight'],
    optional: EPILOGUE_INPUTS,
    inPlace: ['addend'],
    options: kind === 'conv' ? CONV_OPTIONS : [...CONV_OPTIONS, 'outputPadding'],
    scalars: EPILOGUE_SCALARS,
    describe: (signature) => (kind === 'conv' ? describeConv : describeConvTranspose)(name, signature, rank),
  });
}

type Conv = <D extends DType, Out extends DType = D, S = undefined>(
  input: Tensor<D>,
  weight: Tensor<D>,
  options?: ConvOptions<Out> & WithScale<S>,
) => Tensor<Scaled<Out, S>>;
type ConvTranspose = <D extends DType, Out extends DType = D, S = undefined>(
  input: Tensor<D>,
  weight: Tensor<D>,
  options?: ConvTransposeOptions<Out> & WithScale<S>,
) => Tensor<Scaled<Out, S>>;

function convolution(kind: 'conv' | 'convTranspose', rank: number): Conv & ConvTranspose {
  const operation = define(kind, rank);
  return <D extends DType>(input: Tensor, weight: Tensor, options?: ConvOptions) =>
    call<D>(operation, productOperands(input, weight, options), options);
}

/** Input `[batch, in, length]`, weight `[out, in / groups, kernel]`. */
export const conv1d: Conv = /* @__PURE__ */ convolution('conv', 1);
/** Input `[batch, in, height, width]`, weight `[out, in / groups, ...kernel]`. */
export const conv2d: Conv = /* @__PURE__ */ convolution('conv', 2);
/** Input `[batch, in, depth, height, width]`, weight `[out, in / groups, ...kernel]`. */
export const conv3d: Conv = /* @__PURE__ */ convolution('conv', 3);

/** Input `[batch, in, length]`, weight `[in, out / groups, kernel]`. */
export const convTranspose1d: ConvTranspose = /* @__PURE__ */ convolution('convTranspose', 1);
/** Input `[batch, in, height, width]`, weight `[in, out / groups, ...kernel]`. */
export const convTranspose2d: ConvTranspose = /* @__PURE__ */ convolution('convTranspose', 2);
/** Input `[batch, in, depth, height, width]`, weight `[in, out / groups, ...kernel]`. */
export const convTranspose3d: ConvTranspose = /* @__PURE__ */ convolution('convTranspose', 3);

const conv = /* @__PURE__ */ define('conv');
const convTranspose = /* @__PURE__ */ define('convTranspose');

/** Chooses a kernel for a convolution of any rank. */
export function planConv<D extends DType, Out extends DType = D, S = undefined>(
  device: Device,
  problem: ConvProblem<D, Out> & WithScale<S>,
): Plan<ConvOperands<D, Scaled<Out, S>>, Scaled<Out, S>> {
  return createPlan(conv, device, problem);
}

/** Chooses a kernel for a transposed convolution of any rank. */
export function planConvTranspose<D extends DType, Out extends DType = D, S = undefined>(
  device: Device,
  problem: ConvProblem<D, Out> & { outputPadding?: PerAxis } & WithScale<S>,
): Plan<ConvOperands<D, Scaled<Out, S>>, Scaled<Out, S>> {
  return createPlan(convTranspose, device, problem);
}
