// The reference of an operation whose elements are sums of `input` times `weight`, plus `bias`.
import type { Shape } from './geometry.js';
import type { Reference } from './kind.js';
import type { Operand, Operands } from './operands.js';

/** Calls `term` with the row-major indices of each pair of factors. An operation without a weight gives 0 for it. */
type Terms = (element: Shape, term: (input: number, weight: number) => void) => void;

/**
 * A sum of K random terms below 1 is off by less than K roundoffs in any order. This factor leaves room for Winograd,
 * and still catches one missing term in ten thousand, or a narrower accumulator.
 */
const ROUNDOFFS_PER_TERM = 64;

export function sums(operands: Operands, terms: number, visit: Terms): Reference {
  const { input } = operands;
  const { weight, bias }: Partial<Record<string, Operand>> = operands;
  return {
    terms,
    roundoffs: ROUNDOFFS_PER_TERM * terms,
    valueAt(element) {
      const channel = element[1]; // A linear layer's columns and a convolution's channels are both axis 1.
      let real = bias?.valueAt(channel, 0) ?? 0;
      let imaginary = bias?.valueAt(channel, 1) ?? 0;
      visit(element, (i, j) => {
        const weightReal = weight?.valueAt(j, 0) ?? 1;
        const weightImaginary = weight?.valueAt(j, 1) ?? 0;
        real += input.valueAt(i, 0) * weightReal - input.valueAt(i, 1) * weightImaginary;
        imaginary += input.valueAt(i, 0) * weightImaginary + input.valueAt(i, 1) * weightReal;
      });
      return [real, imaginary];
    },
  };
}
