// What happens to a finished sum: activation(alpha · scale · sum + bias + beta · addend), rounded once.
import { accumulatorDType, WarpweftError, type DType } from '@warpweft/dtype';
import { checkDType, isIntegral, partsOf, show } from '@warpweft/dtype/internal';
import type { Tensor } from '@warpweft/tensor';
import type { Descriptor } from '@warpweft/tensor/backend';
import { broadcastStrides, checkActivation, checkOperandDType, OPTIONAL_ACTIVATIONS } from '@warpweft/tensor/internal';
import { invalidArgument, shapeMismatch } from '@warpweft/tensor/internal';
import type { Activation, ActivationName, Description, Layout, Options, Shape } from '@warpweft/tensor/internal';

/** `Out` is the dtype of the result. A plan takes a description in place of each tensor. */
export interface EpilogueOptions<
  Out extends DType = DType,
  Bias = Tensor,
  Result = Tensor<Out>,
  Scale = Tensor<'float32'>,
> {
  /** One value per output column or channel, in the operands', the result's or the accumulator's dtype. */
  bias?: Bias;
  /** One factor per output column or channel. With 8-bit integers, the epilogue and the default result are `float32`. */
  scale?: Scale | undefined;
  /** Broadcasts to the result, and may be exactly `out`. */
  addend?: Result;
  /** Scales the sum; 1 by default. */
  alpha?: number;
  /** Scales the addend; 1 by default. With 0, the addend is never read. */
  beta?: number;
  activation?: Activation;
  outDType?: Out;
  /** Written and returned. */
  out?: Result;
}

/**
 * Adds nothing to the options, but lets the compiler infer `S` from their `scale`. Overloads would do as much, but a
 * choice between two overloaded functions cannot be called.
 */
export type WithScale<S> = S extends unknown ? unknown : { scale: S };

/** The dtype of a result: `Out`, unless a scale is sure to turn 8-bit integers into floats. */
export type Scaled<Out extends DType, S> = NoInfer<
  undefined extends S ? Out : Out extends 'int8' | 'uint8' ? 'float32' : Out
>;

/**
 * The epilogue as a backend gets it. Each step is rounded to the accumulator type, and so are the factors. With `scale`,
 * an integer sum is first rounded to float32, which then takes the accumulator's place.
 */
export interface Epilogue {
  readonly alpha: number;
  /** 0 where there is no addend to read. */
  readonly beta: number;
  readonly bias?: { readonly dtype: DType; readonly stride: number; readonly conjugate: boolean };
  /** float32, along the same axis as the bias. A kernel that applies it lists 'scale' in its `features`. */
  readonly scale?: { readonly stride: number };
  readonly activation: ActivationName | 'none';
  /** Of `leaky_relu`. */
  readonly slope: number;
}

export const EPILOGUE_OPTIONS = ['alpha', 'beta', 'activation', 'outDType'] as const;
export const EPILOGUE_SCALARS = ['alpha', 'beta'] as const;

/** The inputs that follow the two factors. */
export const EPILOGUE_INPUTS = ['addend', 'bias', 'scale'] as const;

/** The operands of a call. An absent scale is left off, since one more input would slow the smallest calls. */
export function productOperands(
  a: unknown,
  b: unknown,
  options: EpilogueOptions | undefined,
  bias = options?.bias,
): unknown[] {
  const scale = options?.scale;
  return scale === undefined ? [a, b, options?.addend, bias] : [a, b, options?.addend, bias, scale];
}

const NO_ACTIVATION = { activation: 'none', slope: 0 } as const;

/** The dtype whose rules the epilogue and the result follow, for operands of `dtype`. */
export function epilogueDType(operation: string, dtype: DType, scale: object | undefined): DType {
  if (!scale || (!isIntegral(dtype) && partsOf(dtype) === 1)) return dtype;
  if (dtype === 'int8' || dtype === 'uint8') return 'float32';
  throw new WarpweftError('UNSUPPORTED_DTYPE', `${operation}: scale takes real floats, int8 or uint8, not ${dtype}`);
}

export function resolveOutDType(operation: string, dtype: DType, requested: unknown, out: Layout | undefined): DType {
  const outDType = requested === undefined ? (out?.dtype ?? dtype) : checkDType(operation, requested);
  const accumulator = accumulatorDType(dtype);
  const allowed = new Set<DType>([
    dtype,
    accumulator,
    ...(accumulator === 'float32' ? (['float16', 'bfloat16'] as const) : []),
  ]);
  if (allowed.has(outDType)) return outDType;
  const problem = `${dtype} operands cannot give a ${outDType} result; outDType and out may be ${[...allowed].join(' or ')}`;
  throw new WarpweftError('UNSUPPORTED_DTYPE', `${operation}: ${problem}`);
}

export interface EpilogueOperands {
  /** From `epilogueDType`. */
  readonly dtype: DType;
  /** Of weights that are narrower than the other operand. The bias may have it too. */
  readonly weightDType?: DType;
  readonly out: Layout;
  /** How many values the bias and the scale must have. */
  readonly channels: number;
  readonly bias: Layout | undefined;
  readonly scale: Layout | undefined;
  readonly addend: Layout | undefined;
}

/** Also gives the addend's strides over the result's axes, if it is to be read. */
export function resolveEpilogue(
  operation: string,
  operands: EpilogueOperands,
  options: Options,
): { epilogue: Epilogue; addendStrides?: Shape } {
  const { dtype, out, bias, scale, addend } = operands;
  if (!addend && options.beta !== undefined)
    throw invalidArgument(operation, 'beta scales addend, which is missing; pass both or neither');
  const addendStrides = addend && checkAddend(operation, addend, out);
  const epilogue: Epilogue = {
    alpha: checkFactor(operation, 'alpha', options.alpha, dtype),
    beta: addend ? checkFactor(operation, 'beta', options.beta, dtype) : 0,
    bias: bias && checkBias(operation, bias, operands),
    ...(scale && { scale: checkScale(operation, scale, operands) }),
    ...(options.activation === undefined ? NO_ACTIVATION : checkActivation(operation, options.activation, dtype)),
  };
  return { epilogue, addendStrides: epilogue.beta === 0 ? undefined : addendStrides };
}

/** The description of a product of `dtype` operands. */
export function describeProduct(
  descriptor: Descriptor & { readonly epilogue: Epilogue },
  dtype: DType,
  out: Layout,
): Description {
  const { alpha, beta, scale, activation } = descriptor.epilogue;
  const isInteger = isIntegral(dtype) && !scale;
  const isPlain = alpha === 1 && beta === 0 && !scale && (activation === 'none' || activation === 'relu');
  return {
    descriptor,
    out,
    accumulator: accumulatorDType(dtype),
    portable: isInteger || (partsOf(dtype) === 1 && isPlain),
    features: [...OPTIONAL_ACTIVATIONS.filter((name) => name === activation), ...(scale ? ['scale'] : [])],
    scalars: [alpha, beta],
    acceptsScalar: factorTest(out.dtype),
  };
}

function factorTest(dtype: DType): (factor: unknown) => boolean {
  return isIntegral(dtype) ? Number.isSafeInteger : Number.isFinite;
}

function checkFactor(operation: string, name: string, factor: unknown, dtype: DType): number {
  if (factor === undefined) return 1;
  if (factorTest(dtype)(factor)) return factor as number;
  throw invalidArgument(
    operation,
    `${name} must be a ${isIntegral(dtype) ? 'whole' : 'finite'} number for ${dtype}, got ${show(factor)}`,
  );
}

function checkBias(
  operation: string,
  bias: Layout,
  { dtype, weightDType = dtype, out, channels }: EpilogueOperands,
): Epilogue['bias'] {
  if (bias.shape.length !== 1 || bias.shape[0] !== channels) {
    throw shapeMismatch(
      operation,
      `bias has shape ${show(bias.shape)}, but must have shape [${channels}]; addend takes other shapes`,
    );
  }
  checkOperandDType(operation, 'bias', bias.dtype, [dtype, weightDType, out.dtype, accumulatorDType(dtype)]);
  return { dtype: bias.dtype, stride: bias.strides[0], conjugate: bias.conjugate !== out.conjugate };
}

function checkScale(operation: string, scale: Layout, { channels }: EpilogueOperands): Epilogue['scale'] {
  if (scale.shape.length !== 1 || scale.shape[0] !== channels) {
    const problem = `scale has shape ${show(scale.shape)}, but must have shape [${channels}]`;
    throw shapeMismatch(operation, `${problem}; alpha is one factor for all`);
  }
  checkOperandDType(operation, 'scale', scale.dtype, ['float32']);
  return { stride: scale.strides[0] };
}

function checkAddend(operation: string, addend: Layout, out: Layout): Shape {
  if (addend.dtype !== out.dtype) {
    throw new WarpweftError(
      'DTYPE_MISMATCH',
      `${operation}: addend is ${addend.dtype}, but must be ${out.dtype} like the result`,
    );
  }
  const strides = broadcastStrides(addend.shape, addend.strides, out.shape);
  if (strides) return strides;
  throw shapeMismatch(operation, `addend ${show(addend.shape)} does not broadcast to the result ${show(out.shape)}`);
}
