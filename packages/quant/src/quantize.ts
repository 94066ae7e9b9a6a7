// Quantising on the device: a kernel makes GGUF blocks, which are then repacked like those of a file.
import type { Tensor } from '@warpweft/tensor';
import { ANY_KERNEL, checkSupported, Layout, Operation, viewOf, type FloatDType } from '@warpweft/tensor/internal';

import type { QuantizeDescriptor } from './descriptors.js';
import { checkFormat, rowBytesOf } from './formats.js';
import { QuantizedMatrix } from './matrix.js';
import { checkMatrixFormat, panelLayout, repack } from './panels.js';

const quantizeOperation = /* @__PURE__ */ new Operation({
  name: 'quantize',
  required: ['the tensor'],
  argument: 'format',
  describe({ inputs, options }) {
    const [{ dtype, shape, strides }] = inputs as readonly Layout[];
    const format = checkFormat('quantize', options.format, ['q8_0', 'q4_0']);
    const source = { dtype: checkSupported('quantize', dtype), strides, conjugate: false };
    const { rows, columns } = checkMatrixFormat('quantize', { shape, format });
    const descriptor: QuantizeDescriptor = { op: 'quantize', request: ANY_KERNEL, format, rows, columns, source };
    const out = new Layout('uint8', [rows, rowBytesOf(format, columns)]);
    return { descriptor, out, accumulator: 'float32', portable: true };
  },
});

/** Rounds a matrix, whose rows are a multiple of 32 long, to the blocks that ggml's reference makes of it. */
export function quantize(tensor: Tensor<FloatDType>, format: 'q8_0' | 'q4_0'): QuantizedMatrix {
  const source = viewOf('quantize', 'the tensor', tensor);
  const { runtime } = source;
  const blocks = quantizeOperation.apply([source], undefined, [format]);
  try {
    const [rows, columns] = source.layout.shape;
    const layout = panelLayout('quantize', runtime, { format, rows, columns });
    return new QuantizedMatrix(
      runtime.create(layout, (panels) => {
        if (layout.size > 0) repack(blocks, panels, 0, rows);
      }),
    );
  } finally {
    blocks.dispose();
  }
}
