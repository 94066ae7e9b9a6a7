// The activations, in float64.
import type { Activation } from '@warpweft/gemm';

/** erf(x) = 2 / √π · exp(−x²) · Σ (2x²)ⁿ · x / (1 · 3 ⋯ (2n + 1)). The terms have one sign, so nothing cancels. */
export function erf(x: number): number {
  if (!(Math.abs(x) < 6)) return Math.sign(x);
  const square = x * x;
  let sum = 0;
  for (let term = x, odd = 3; sum + term !== sum; odd += 2) {
    sum += term;
    term *= (2 * square) / odd;
  }
  return (2 / Math.sqrt(Math.PI)) * Math.exp(-square) * sum;
}

function sigmoid(x: number): number {
  return 1 / (1 + Math.exp(-x));
}

function hardsigmoid(x: number): number {
  return Math.min(Math.max(x + 3, 0), 6) / 6;
}

const named = {
  relu: (x: number): number => (x < 0 ? 0 : x),
  relu6: (x: number): number => (x < 0 ? 0 : x > 6 ? 6 : x),
  gelu: (x: number): number => 0.5 * x * (1 + erf(x / Math.SQRT2)),
  gelu_tanh: (x: number): number => 0.5 * x * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (x + 0.044715 * x * x * x))),
  silu: (x: number): number => x * sigmoid(x),
  sigmoid,
  tanh: Math.tanh,
  hardsigmoid,
  hardswish: (x: number): number => x * hardsigmoid(x),
};

export const namedActivations = /* @__PURE__ */ Object.keys(named) as (keyof typeof named)[];

export function activationFunction(activation: Activation | undefined): (x: number) => number {
  if (activation === undefined) return (x) => x;
  return typeof activation === 'string' ? named[activation] : (x) => (x < 0 ? activation.leakyRelu * x : x);
}
