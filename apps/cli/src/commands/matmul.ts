import { planMatmul } from '@warpweft/gemm';
import { planLinear, QuantizedMatrix } from '@warpweft/quant';
import { NARROW_FLOATS } from '@warpweft/quant/internal';
import { WarpweftError, type Tensor } from '@warpweft/tensor';

import { defineCommand } from '../command.js';
import { checkAlike, FILES_HELP, outputOption, productOptions, runProduct } from '../product.js';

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
      if (options['transpose-b'] && isWeightFor(a, second)) {
        if (a.dtype === 'float64')
          throw new WarpweftError(
            'UNSUPPORTED_DTYPE',
            `${references[0]} is float64, and a quantised B needs float32 or narrower; --dtype float32 converts it`,
          );
        const operands = { x: a as Tensor<'float32'>, weight: second as QuantizedMatrix }; // The plan checks the dtypes.
        return { plan: planLinear(device, { ...operands, ...settings }), operands };
      }
      const b = checkAlike(references, [first, second]);
      const operands = { a, b: options['transpose-b'] ? transpose(b) : b };
      return { plan: planMatmul(device, { ...operands, ...settings }), operands };
    }),
});

/** Whether `linear` takes what `matmul` would refuse. */
function isWeightFor(x: Tensor, weight: Tensor | QuantizedMatrix): boolean {
  if (weight instanceof QuantizedMatrix) return true;
  return x.dtype === 'float32' && weight.shape.length === 2 && NARROW_FLOATS.some((dtype) => dtype === weight.dtype);
}

/** As in NumPy, a vector is its own transpose. */
function transpose(tensor: Tensor): Tensor {
  return tensor.shape.length < 2 ? tensor : tensor.transpose();
}
