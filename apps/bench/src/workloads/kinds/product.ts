// Matrix products.
import { isIntegral, partsOf } from '@warpweft/dtype/internal';
import { matmul, planMatmul } from '@warpweft/gemm';

import type { Shape } from '../geometry.js';
import { given, typesOfSum, type Definition, type Kind, type Named, type Types } from '../kind.js';
import { integerGraphs, isEightBit, node } from '../onnx.js';
import { sums } from '../sums.js';

/**
 * `matmul` is `[batch?, m, k] × [batch?, k, n]`, neither constant.
 * `linear` is `[m, k]` times the transposed view of a constant `[n, k]` weight, plus a bias.
 */
export interface Product extends Named<'matmul' | 'linear'> {
  readonly m: number;
  readonly k: number;
  readonly n: number;
  readonly batch?: number;
}

export function product(
  op: Product['op'],
  name: string,
  [m, k, n]: Shape,
  { batch, ...types }: Types & { batch?: number } = {},
): Product {
  return { op, name, ...typesOfSum(types), m, k, n, batch };
}

function define(workload: Product): Definition {
  const { op, dtype, m, k, n, batch } = workload;
  const isLinear = op === 'linear';
  const hasBias = isLinear && !isIntegral(dtype);
  const stacked = (...matrix: number[]): Shape => (batch === undefined ? matrix : [batch, ...matrix]);
  return {
    inputs: { input: stacked(m, k), ...(!isLinear && { weight: stacked(k, n) }) },
    constants: { ...(isLinear && { weight: [n, k] }), ...(hasBias && { bias: [n] }) },
    out: stacked(m, n),
    flops: 2 * partsOf(dtype) ** 2 * (batch ?? 1) * m * n * k,

    reference: (operands) =>
      sums(operands, k, (element, term) => {
        const [matrix, row, column] = element.length === 3 ? element : [0, ...element];
        for (let step = 0; step < k; step++) {
          term((matrix * m + row) * k + step, isLinear ? column * k + step : (matrix * k + step) * n + column);
        }
      }),

    invoke({ input: a, weight, bias, out }, choice) {
      const b = isLinear ? weight.transpose() : weight;
      const options = given({ bias, out, ...choice });
      return { plan: planMatmul(a.device, { a, b, ...options }), call: () => matmul(a, b, options) };
    },

    graphs() {
      const multiply = (type: string, [input, weight, ...rest]: string[]): object[] =>
        isLinear
          ? [node('Transpose', [weight], 'transposed'), node(type, [input, 'transposed', ...rest], 'out')]
          : [node(type, [input, weight, ...rest], 'out')];
      if (isEightBit(workload))
        return integerGraphs(workload, 'MatMulInteger', (names) => multiply('MatMulInteger', names));
      if (hasBias) return [{ name: 'Gemm', nodes: [node('Gemm', ['input', 'weight', 'bias'], 'out', { transB: 1 })] }];
      return [{ name: 'MatMul', nodes: multiply('MatMul', ['input', 'weight']) }];
    },
  };
}

export const productKind: Kind<Product> = {
  keys: ['dtype', 'outDType'],
  parse(op, shape, fields) {
    const [name, ranks] = op === 'matmul' ? ['[BATCHx]MxKxN', [3, 4]] : ['MxKxN', [3]];
    const sizes = fields.sizes(name, shape, ranks);
    return product(op, fields.text, sizes.slice(-3), { ...fields.types(), batch: sizes.at(-4) });
  },
  define,
};
