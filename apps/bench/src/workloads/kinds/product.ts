// Matrix products.
import { isIntegral, partsOf } from '@warpweft/dtype/internal';
import { matmul, planMatmul } from '@warpweft/gemm';

import type { Shape } from '../geometry.js';
import { given, typesOfSum, type Definition, type Kind, type Named, type Types } from '../kind.js';
import { integerGraphs, isEightBit, MICROSOFT, node } from '../onnx.js';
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
  /** The operands of a `matmul` that are stored the other way round. */
  readonly transposed?: 'a' | 'b' | 'ab';
  /** Of a `linear`. */
  readonly activation?: 'gelu';
}

export function product(
  op: Product['op'],
  name: string,
  [m, k, n]: Shape,
  { batch, transposed, activation, ...types }: Types & Pick<Product, 'batch' | 'transposed' | 'activation'> = {},
): Product {
  return { op, name, ...typesOfSum(types), m, k, n, batch, transposed, activation };
}

/** By the series of the normal distribution, 1/2 + φ(x) · Σ x^(2i + 1) / (2i + 1)!!, whose terms do not cancel. */
function gelu(x: number): number {
  if (Math.abs(x) > 9) return Math.max(x, 0);
  let sum = 0;
  for (let [term, odd] = [x, 3]; sum + term !== sum; term *= (x * x) / odd, odd += 2) sum += term;
  return x * (0.5 + (sum * Math.exp((-x * x) / 2)) / Math.sqrt(2 * Math.PI));
}

function define(workload: Product): Definition {
  const { op, dtype, m, k, n, batch, transposed = '', activation } = workload;
  const isLinear = op === 'linear';
  const [flipsA, flipsB] = [transposed.includes('a'), isLinear || transposed.includes('b')];
  const hasBias = isLinear && !isIntegral(dtype);
  const stacked = (...matrix: number[]): Shape => (batch === undefined ? matrix : [batch, ...matrix]);
  return {
    inputs: {
      input: flipsA ? stacked(k, m) : stacked(m, k),
      ...(!isLinear && { weight: flipsB ? stacked(n, k) : stacked(k, n) }),
    },
    constants: { ...(isLinear && { weight: [n, k] }), ...(hasBias && { bias: [n] }) },
    out: stacked(m, n),
    flops: 2 * partsOf(dtype) ** 2 * (batch ?? 1) * m * n * k,

    reference(operands) {
      const plain = sums(operands, k, (element, term) => {
        const [matrix, row, column] = element.length === 3 ? element : [0, ...element];
        for (let step = 0; step < k; step++) {
          const [left, right] = [
            flipsA ? step * m + row : row * k + step,
            flipsB ? column * k + step : step * n + column,
          ];
          term(matrix * m * k + left, matrix * k * n + right);
        }
      });
      return activation ? { ...plain, valueAt: (element) => plain.valueAt(element).map(gelu) } : plain;
    },

    invoke({ input, weight, bias, out }, choice) {
      const [a, b] = [flipsA ? input.transpose() : input, flipsB ? weight.transpose() : weight];
      const options = given({ bias, activation, out, ...choice });
      return { plan: planMatmul(a.device, { a, b, ...options }), call: () => matmul(a, b, options) };
    },

    graphs() {
      // ONNX Runtime folds the transpose of a constant, and fuses any other into the product.
      const multiply = (type: string, names: string[]): object[] => {
        const flipped = names.filter((_, at) => [flipsA, flipsB][at]);
        const perm = batch === undefined ? [1, 0] : [0, 2, 1];
        return [
          ...flipped.map((name) => node('Transpose', [name], `${name}Flipped`, { perm })),
          node(
            type,
            names.map((name) => (flipped.includes(name) ? `${name}Flipped` : name)),
            'out',
          ),
        ];
      };
      if (isEightBit(workload))
        return integerGraphs(workload, 'MatMulInteger', (names) => multiply('MatMulInteger', names));
      if (!hasBias) return [{ name: 'MatMul', nodes: multiply('MatMul', ['input', 'weight']) }];
      const gemm = (output: string): object => node('Gemm', ['input', 'weight', 'bias'], output, { transB: 1 });
      if (!activation) return [{ name: 'Gemm', nodes: [gemm('out')] }];
      return [{ name: 'Gemm and Gelu', nodes: [gemm('sums'), node(`${MICROSOFT}:Gelu`, ['sums'], 'out')] }];
    },
  };
}

export const matmulKind: Kind<Product> = {
  keys: ['dtype', 'outDType', 'transposed'],
  parse(op, shape, fields) {
    const sizes = fields.sizes('[BATCHx]MxKxN', shape, [3, 4]);
    const transposed = fields.choice('transposed', ['a', 'b', 'ab']);
    return product(op, fields.text, sizes.slice(-3), { ...fields.types(), batch: sizes.at(-4), transposed });
  },
  define,
};

export const linearKind: Kind<Product> = {
  keys: ['dtype', 'outDType', 'activation'],
  parse(op, shape, fields) {
    const activation = fields.choice('activation', ['gelu']);
    return product(op, fields.text, fields.sizes('MxKxN', shape, [3]), { ...fields.types(), activation });
  },
  define,
};
