import { planMatmul } from '@warpweft/gemm';
import { planLinear, QuantizedMatrix } from '@warpweft/quant';
import type { Tensor } from '@warpweft/tensor';

import { defineCommand } from '../command.js';
import { FILES_HELP, outputOption, productOptions, runProduct } from '../product.js';
import { checkPlain } from '../tensor-input.js';

export const command = defineCommand({
  description: [
    "Multiplies [..., M, K] by [..., K, N], with NumPy's rules for batches and vectors.",
    'The result is activation(alpha * A B + bias + beta * addend).',
    FILES_HELP,
  ].join('\n'),
  operands: ['A', 'B'],
  options: {
    ...outputOption,
    'transpose-a': { help: 'swap the last two axes of A' },
    'transpose-b': { help: "swap the last two axes of B, as the weight of PyTorch's Linear and a quantised B need" },
    ...productOptions,
  },
  examples: [
    'matmul a.npy b.npy -o c.npy',
    'matmul x.npy model.safetensors:fc.weight --transpose-b --bias model.safetensors:fc.bias -o y.npy',
    'matmul x.npy model.gguf:blk.0.attn_q.weight --transpose-b -o y.npy',
  ],
  run: (references, options) =>
    runProduct(references, options, (device, [first, second], settings) => {
      const a = options['transpose-a'] ? transpose(first) : first;
      if (second instanceof QuantizedMatrix && options['transpose-b']) {
        const operands = { x: a as Tensor<'float32'>, weight: second }; // The plan checks the dtype.
        return { plan: planLinear(device, { ...operands, ...settings }), operands };
      }
      const b = checkPlain(references[1], second);
      const operands = { a, b: options['transpose-b'] ? transpose(b) : b };
      return { plan: planMatmul(device, { ...operands, ...settings }), operands };
    }),
});

/** As in NumPy, a vector is its own transpose. */
function transpose(tensor: Tensor): Tensor {
  return tensor.shape.length < 2 ? tensor : tensor.transpose();
}
