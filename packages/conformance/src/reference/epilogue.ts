// activation(alpha · scale · sum + bias + beta · addend): exactly, and as an estimate that every right kernel falls within.
import { accumulatorDType, type DType } from '@warpweft/dtype';
import { isIntegral } from '@warpweft/dtype/internal';
import type { Activation } from '@warpweft/gemm';

import { activationFunction } from './activation.js';
import { epsilonOf, sequentialSums, type Contraction, type Estimate } from './contraction.js';
import { floatArray, integerArray, rounderOf, wrapperOf } from './elementwise.js';
import { broadcast, type HostArray, type HostValues } from './host-array.js';

export interface HostEpilogue {
  readonly bias?: HostArray;
  readonly scale?: HostArray;
  readonly addend?: HostArray;
  readonly alpha?: number;
  readonly beta?: number;
  readonly activation?: Activation;
  readonly outDType: DType;
}

/** The bias, the addend and the scale, with a value for every element of the result. */
function spread(
  { shape, biasAxis }: Contraction,
  { bias, addend, scale, beta }: HostEpilogue,
): (HostValues | undefined)[] {
  const along = shape.map((extent, axis) => (axis === biasAxis ? extent : 1));
  return [
    bias && broadcast({ ...bias, shape: along }, shape).values,
    addend && beta !== 0 ? broadcast(addend, shape).values : undefined,
    scale && broadcast({ ...scale, shape: along }, shape).values,
  ];
}

/** The result of sequential accumulation, with each step of the epilogue rounded to the accumulator dtype. */
export function sequentialResult(contraction: Contraction, epilogue: HostEpilogue): HostArray {
  const { dtype: accumulator, shape, values: sums } = sequentialSums(contraction);
  const [bias, addend, scale] = spread(contraction, epilogue);
  const { alpha = 1, beta = 1, activation, outDType } = epilogue;
  if (isIntegral(accumulator) && !scale) {
    const wrap = wrapperOf(accumulator);
    const [sumFactor, addendFactor] = [BigInt(alpha), BigInt(beta)];
    return integerArray(outDType, shape, (index) => {
      let value = sumFactor * BigInt(sums[index]);
      if (bias) value += BigInt(bias[index]);
      if (addend) value += addendFactor * BigInt(addend[index]);
      value = wrap(value);
      return activation === 'relu' && value < 0n ? 0n : value;
    });
  }
  const round = rounderOf(isIntegral(accumulator) ? 'float32' : accumulator);
  const activate = activationFunction(activation);
  return floatArray(outDType, shape, (index) => {
    const factor = scale ? round(round(alpha) * (scale[index] as number)) : round(alpha);
    let value = round(factor * round(sums[index] as number));
    if (bias) value = round(value + (bias[index] as number));
    if (addend) value = round(value + round(round(beta) * (addend[index] as number)));
    return round(activate(value));
  });
}

function finiteMagnitude(value: number): number {
  return Number.isFinite(value) ? Math.abs(value) : 0;
}

/** The result before its one rounding to `outDType`. An infinite error stands where the contract allows anything. */
export function estimateResult(
  contraction: Contraction,
  sums: Estimate,
  epilogue: HostEpilogue,
  strictIeee: boolean,
): Estimate {
  const accumulator = accumulatorDType(contraction.left.dtype);
  const epsilon = epsilonOf(accumulator);
  const [bias, addend, scale] = spread(contraction, epilogue) as (Float64Array | undefined)[];
  const { alpha = 1, beta = 1, activation } = epilogue;
  const activate = activationFunction(activation);
  const activationError = activationErrorOf(activation, epsilon, strictIeee);
  // Up to two factors, two products and two sums are rounded, and no term meets more than four of those roundings.
  // A scale brings one more product, and the rounding of an integer sum.
  const relativeError = scale ? 3.5 * epsilon : alpha === 1 && !bias && !addend ? 0 : 2.5 * epsilon;

  const values = new Float64Array(sums.values.length);
  const errors = new Float64Array(values.length);
  for (let index = 0; index < values.length; index++) {
    const factor = scale ? alpha * scale[index] : alpha;
    const scaled = factor * sums.values[index];
    const shift = bias ? bias[index] : 0;
    const added = addend ? beta * addend[index] : 0;
    const magnitude = finiteMagnitude(scaled) + finiteMagnitude(shift) + finiteMagnitude(added);
    const value = scaled + shift + added;
    const sumError = isIntegral(accumulator) ? 0 : Math.abs(factor) * sums.errors[index];
    values[index] = activate(value);
    errors[index] = activationError(value, sumError + relativeError * magnitude);
  }
  return { values, errors };
}

/** Of gelu, the steepest of the smooth activations. */
const STEEPEST_SLOPE = 1.13;

/** From an argument and its error to the error of the activation. */
export function activationErrorOf(
  activation: Activation | undefined,
  epsilon: number,
  strictIeee: boolean,
): (x: number, error: number) => number {
  // Shading languages promise their exp and tanh only to about 2⁻¹⁶, and as an absolute error.
  const accuracy = strictIeee ? 16 * epsilon : 2 ** -15;
  const floor = strictIeee ? 0 : 1;
  switch (activation) {
    case undefined:
    case 'relu':
    case 'relu6':
      return (_, error) => error;
    case 'sigmoid':
      return (_, error) => error + accuracy;
    case 'tanh':
      return (x, error) => error + accuracy * Math.max(Math.min(Math.abs(x), 1), floor);
    case 'gelu':
    case 'gelu_tanh':
    case 'silu':
      // At −∞ the formula gives NaN and the limit is 0. Either will do.
      return (x, error) => (x === -Infinity ? Infinity : STEEPEST_SLOPE * error + accuracy * finiteMagnitude(x));
    case 'hardsigmoid':
      return (_, error) => error / 6 + 3 * epsilon;
    case 'hardswish':
      return (x, error) => (x === -Infinity ? Infinity : 1.5 * error + 4 * epsilon * finiteMagnitude(x));
    default: {
      const slope = Math.abs(activation.leakyRelu);
      return (x, error) => Math.max(slope, 1) * error + (x < 0 ? 2 * epsilon * slope * finiteMagnitude(x) : 0);
    }
  }
}
