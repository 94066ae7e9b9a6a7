// Softmax and layer norm, along the last axis.
import { layerNorm, softmax } from '@warpweft/ops';

import { indexOf, type Shape } from '../geometry.js';
import { oneType, type Definition, type Kind, type Named, type Tensors, type Types } from '../kind.js';
import { node } from '../onnx.js';
import type { Operand } from '../operands.js';

/** Layer norm has a constant weight and bias. */
export interface Rows extends Named<'softmax' | 'layerNorm'> {
  readonly input: Shape;
}

export function rows(op: Rows['op'], name: string, input: Shape, types: Types = {}): Rows {
  return { op, name, ...oneType(types), input };
}

/** The default in Warpweft, PyTorch and ONNX. */
const EPSILON = 1e-5;
/** Below its least normal number, float16's roundoff shrinks no further. */
const LEAST_NORMAL_FLOAT16 = 2 ** -14;

function define({ op, dtype, input: shape }: Rows): Definition {
  const width = shape[shape.length - 1];
  // The errors of a sum over the row grow as a random walk.
  const accuracy = { terms: width, roundoffs: 64 + 4 * Math.sqrt(width) };
  const totalOf = (row: Float64Array): number => row.reduce((total, value) => total + value, 0);
  const rowOf = (input: Operand, element: Shape): [row: Float64Array, column: number] => {
    const index = indexOf(element, shape) as number;
    const column = index % width;
    return [new Float64Array(width).map((_, at) => input.valueAt(index - column + at, 0)), column];
  };
  const common = { inputs: { input: shape }, out: shape, flops: 0 };

  if (op === 'softmax') {
    return {
      ...common,
      reference: ({ input }) => ({
        ...accuracy,
        magnitude: Math.max(1 / width, dtype === 'float16' ? LEAST_NORMAL_FLOAT16 : 0),
        valueAt(element) {
          const [row, column] = rowOf(input, element);
          return [Math.exp(row[column]) / totalOf(row.map(Math.exp))];
        },
      }),
      invoke: ({ input, out }: Tensors<'float32'>) => ({ call: () => softmax(input, { out }) }),
      graphs: () => [{ name: 'Softmax', nodes: [node('Softmax', ['input'], 'out')] }],
    };
  }
  return {
    ...common,
    constants: { weight: [width], bias: [width] },
    reference: ({ input, weight, bias }) => ({
      ...accuracy,
      valueAt(element) {
        const [row, column] = rowOf(input, element);
        const mean = totalOf(row) / width;
        const deviation = Math.sqrt(totalOf(row.map((value) => (value - mean) ** 2)) / width + EPSILON);
        return [((row[column] - mean) / deviation) * weight.valueAt(column, 0) + bias.valueAt(column, 0)];
      },
    }),
    invoke: ({ input, ...options }: Tensors<'float32'>) => ({ call: () => layerNorm(input, options) }),
    graphs: () => [
      { name: 'LayerNormalization', nodes: [node('LayerNormalization', ['input', 'weight', 'bias'], 'out')] },
    ],
  };
}

export const rowsKind: Kind<Rows> = {
  keys: ['dtype'],
  parse: (op, shape, fields) => rows(op, fields.text, fields.sizes('the input', shape, [1, 2, 3, 4]), fields.types()),
  define,
};
