// What happens to a finished sum: activation(alpha · sum + bias + beta · addend), rounded once to the result's dtype.
import { accumulatorDType, WarpweftError, type DType } from '@warpweft/dtype';
import { checkDType, isIntegral, partsOf, show } from '@warpweft/dtype/internal';
import type { Tensor } from '@warpweft/tensor';
import type { Descriptor } from '@warpweft/tensor/backend';
import { broadcastStrides, checkActivation, checkOperandDType } from '@warpweft/tensor/internal';
import { invalidArgument, shapeMismatch } from '@warpweft/tensor/internal';
import type { Activation, ActivationName, Description, Layout, Options, Shape } from '@warpweft/tensor/internal';

/** `Out` is the dtype of the result. A plan takes a description in place of each tensor. */
export interface EpilogueOptions<Out extends DType = DType, Bias = Tensor, Result = Tensor<Out>> {
  /** One value per output column or channel, in the operands', the result's or the accumulator's dtype. */
  bias?: Bias;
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

/** The epilogue as a backend gets it. Each step is rounded to the accumulator type, and so are the factors. */
export interface Epilogue {
  readonly alpha: number;
  /** 0 where there is no addend to read. */
  readonly beta: number;
  readonly bias?: { readonly dtype: DType; readonly stride: number; readonly conjugate: boolean };
  readonly activation: ActivationName | 'none';
  /** Of `leaky_relu`. */
  readonly slope: number;
}

export const EPILOGUE_OPTIONS = ['alpha', 'beta', 'activation', 'outDType'] as const;
export const EPILOGUE_SCALARS = ['alpha', 'beta'] as const;

const NO_ACTIVATION = { activation: 'none', slope: 0 } as const;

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
  readonly dtype: DType;
  readonly out: Layout;
  /** How many values the bias must have. */
  readonly channels: number;
  readonly bias: Layout | undefined;
  readonly addend: Layout | undefined;
}

/** Also gives the addend's strides over the result's axes, if it is to be read. */
export function resolveEpilogue(
  operation: string,
  operands: EpilogueOperands,
  options: Options,
): { epilogue: Epilogue; addendStrides?: Shape } {
  const { dtype, out, bias, addend } = operands;
  if (!addend && options.beta !== undefined)
    throw invalidArgument(operation, 'beta scales addend, which is missing; pass both or neither');
  const addendStrides = addend && checkAddend(operation, addend, out);
  const epilogue: Epilogue = {
    alpha: checkFactor(operation, 'alpha', options.alpha, dtype),
    beta: addend ? checkFactor(operation, 'beta', options.beta, dtype) : 0,
    bias: bias && checkBias(operation, bias, operands),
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
  const { alpha, beta, activation } = descriptor.epilogue;
  const isPlain = alpha === 1 && beta === 0 && (activation === 'none' || activation === 'relu');
  return {
    descriptor,
    out,
    accumulator: accumulatorDType(dtype),
    portable: isIntegral(dtype) || (partsOf(dtype) === 1 && isPlain),
    activation,
    scalars: [alpha, beta],
    acceptsScalar: factorTest(dtype),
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

function checkBias(operation: string, bias: Layout, { dtype, out, channels }: EpilogueOperands): Epilogue['bias'] {
  if (bias.shape.length !== 1 || bias.shape[0] !== channels) {
    throw shapeMismatch(
      operation,
      `bias has shape ${show(bias.shape)}, but must have shape [${channels}]; addend takes other shapes`,
    );
  }
  checkOperandDType(operation, 'bias', bias.dtype, [dtype, out.dtype, accumulatorDType(dtype)]);
  return { dtype: bias.dtype, stride: bias.strides[0], conjugate: bias.conjugate !== out.conjugate };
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
