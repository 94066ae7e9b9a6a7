// Sparse attention, as two of Warpweft's matmuls with the application's sparsemax between them. Nothing is copied.
import type { WebGpuDevice } from '@warpweft/backend-webgpu';
import { matmul } from '@warpweft/gemm';
import type { Tensor } from '@warpweft/tensor';

import { sparsemax } from './sparsemax.js';

type Heads = Tensor<'float32'>;

/** sparsemax(queries · keysᵀ / √width) · values, each [heads, tokens, width]. */
export function attention(device: WebGpuDevice, queries: Heads, keys: Heads, values: Heads): Heads {
  return device.scope(() => {
    const scores = matmul(queries, keys.transpose(), { alpha: queries.shape[2] ** -0.5 });
    const [heads, tokens, context] = scores.shape;
    device.flush(); // so that the matmul is in the GPU's queue before the sparsemax is
    sparsemax(device.gpuDevice, device.bufferOf(scores), heads * tokens, context);
    return matmul(scores, values);
  });
}
