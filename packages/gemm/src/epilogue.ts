// What happens to a finished sum: activation(alpha · sum + bias + beta · addend), rounded once to the result's dtype.
import { accumulatorDType, WarpweftError, type DType } from '@warpweft/dtype';
import { checkDType, isIntegral, partsOf, show } from '@warpweft/dtype/internal';
import type { Tensor } from '@warpweft/tensor';
import { broadcastStrides, invalidArgument, shapeMismatch } from '@warpweft/tensor/internal';
import type { Layout, Options, Shape } from '@warpweft/tensor/internal';

const NAMED_ACTIVATIONS = ['relu', 'relu6', 'gelu', 'gelu_tanh', 'silu', 'sigmoid', 'tanh'] as const;

export type Activation = (typeof NAMED_ACTIVATIONS)[number] | { readonly leakyRelu: number };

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
  readonly activation: (typeof NAMED_ACTIVATIONS)[number] | 'leaky_relu' | 'none';
  /** Of `leaky_relu`. */
  readonly slope: number;
}

export const EPILOGUE_OPTIONS = ['alpha', 'beta', 'activation', 'outDType'] as const;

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
    ...checkActivation(operation, options.activation, dtype),
  };
  return { epilogue, addendStrides: epilogue.beta === 0 ? undefined : addendStrides };
}

/** Whether the contract promises the same bits on every device for this epilogue. */
export function hasPortableBits(dtype: DType, { alpha, beta, activation }: Epilogue): boolean {
  if (isIntegral(dtype)) return true;
  return partsOf(dtype) === 1 && alpha === 1 && beta === 0 && (activation === 'none' || activation === 'relu');
}

function checkFactor(operation: string, name: string, factor: unknown, dtype: DType): number {
  if (factor === undefined) return 1;
  if (isIntegral(dtype) ? Number.isSafeInteger(factor) : Number.isFinite(factor)) return factor as number;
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
  const allowed = new Set([dtype, out.dtype, accumulatorDType(dtype)]);
  if (!allowed.has(bias.dtype)) {
    throw new WarpweftError(
      'DTYPE_MISMATCH',
      `${operation}: bias is ${bias.dtype}, but must be ${[...allowed].join(' or ')}`,
    );
  }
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

function checkActivation(operation: string, given: unknown, dtype: DType): Pick<Epilogue, 'activation' | 'slope'> {
  if (given === undefined) return { activation: 'none', slope: 0 };
  const isLeaky = typeof given === 'object' && given !== null && Object.keys(given).join() === 'leakyRelu';
  const slope = isLeaky ? (given as { leakyRelu: number }).leakyRelu : 0;
  const activation = isLeaky ? 'leaky_relu' : NAMED_ACTIVATIONS.find((name) => name === given);
  if (!activation) {
    throw invalidArgument(
      operation,
      `activation ${show(given)} is not one of ${NAMED_ACTIVATIONS.join(', ')} or { leakyRelu: slope }`,
    );
  }
  if (!Number.isFinite(slope))
    throw invalidArgument(operation, `the slope of leakyRelu must be a finite number, got ${show(slope)}`);
  if (partsOf(dtype) === 2 || (isIntegral(dtype) && activation !== 'relu')) {
    const allowed = isIntegral(dtype) ? 'only relu' : 'none';
    throw new WarpweftError(
      'UNSUPPORTED_DTYPE',
      `${operation}: activation ${activation} is not defined for ${dtype}, which takes ${allowed}`,
    );
  }
  return { activation, slope };
}
