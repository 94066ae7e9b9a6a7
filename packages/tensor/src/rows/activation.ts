// The activations of a product's epilogue, and of `activate`.
import { WarpweftError, type DType } from '@warpweft/dtype';
import { isIntegral, partsOf, show } from '@warpweft/dtype/internal';

import { invalidArgument } from '../options.js';

/** Backends older than these would not notice them in a descriptor, so a kernel has to list them. */
export const OPTIONAL_ACTIVATIONS = ['hardswish', 'hardsigmoid'] as const;

const NAMED = ['relu', 'relu6', 'gelu', 'gelu_tanh', 'silu', 'sigmoid', 'tanh', ...OPTIONAL_ACTIVATIONS] as const;

export type Activation = (typeof NAMED)[number] | { readonly leakyRelu: number };

/** As a backend gets it. */
export type ActivationName = (typeof NAMED)[number] | 'leaky_relu';

export function checkActivation(
  operation: string,
  given: unknown,
  dtype: DType,
): { activation: ActivationName; slope: number } {
  const isLeaky = typeof given === 'object' && given !== null && Object.keys(given).join() === 'leakyRelu';
  const slope = isLeaky ? (given as { leakyRelu: number }).leakyRelu : 0;
  const activation = isLeaky ? 'leaky_relu' : NAMED.find((name) => name === given);
  if (!activation) {
    throw invalidArgument(
      operation,
      `activation ${show(given)} is not one of ${NAMED.join(', ')} or { leakyRelu: slope }`,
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
