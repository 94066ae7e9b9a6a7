// One kernel or more of every family, in every way that changes how it is printed.
import { planAttention } from '@warpweft/attention';
import { avgPool2d, col2im, conv2d, im2col, planConv, planConvTranspose, planConvWeightGrad } from '@warpweft/conv';
import { matmul, planMatmul, tileConfigs } from '@warpweft/gemm';
import { argmax, gather, layerNorm, log, maximum, softmax, sqrt, topK } from '@warpweft/ops';
import { dequantize, planLinear, quantize } from '@warpweft/quant';
import { add } from '@warpweft/tensor';

import { recording } from './drivers.js';

export async function kernelsOfEveryFamily() {
  const { device, kernels } = await recording();
  const tensor = (shape: number[], dtype = 'float32') => device.zeros(shape, { dtype: dtype as 'float32' });

  function runCandidates(plan: (device: never, problem: never) => Planned, operands: object, options: object = {}) {
    const planWith = (choice: object) => plan(device as never, { ...operands, ...options, ...choice } as never);
    for (const sku of planWith({}).candidates) planWith({ sku }).run(operands as never);
  }
  const [input, weight, bias] = [tensor([2, 4, 9, 9]), tensor([20, 4, 3, 3]), tensor([20])];
  runCandidates(planMatmul, { a: tensor([2, 1024], 'float16'), b: tensor([20, 1024], 'float16').transpose() });
  runCandidates(planMatmul, { a: tensor([20, 4], 'int32'), b: tensor([4, 20], 'int32') }, { outDType: 'int64' });
  runCandidates(planConv, { input, weight, bias }, { padding: 1, activation: 'gelu' });
  conv2d(input, tensor([4, 1, 3, 3]), { groups: 4, sku: 'conv_float32_depthwise' });
  runCandidates(planConv, { input, weight }, { padding: 2 ** 31, stride: 2 ** 31 });
  const half = (shape: number[]) => tensor(shape, 'bfloat16');
  runCandidates(planConvTranspose, { input: half([1, 4, 20]), weight: half([4, 20, 3]) }, { stride: 2 });
  runCandidates(planConvWeightGrad, { input, outputGrad: tensor([2, 20, 7, 7]) }, { weightShape: weight.shape });
  matmul(tensor([4, 4]), tensor([4, 4]), { tile: tileConfigs.cuda, activation: 'tanh' });
  col2im(im2col(input, { kernel: 3 }), { size: [9, 9], kernel: 3 });
  for (const dtype of ['int8', 'uint16', 'int32', 'uint32', 'int64', 'uint64', 'float8_e4m3fn', 'bool'] as const) {
    tensor([16]).cast(dtype).cast('float16');
  }
  add(input, input.transpose().copy());
  argmax(softmax(log(sqrt(tensor([2, 70000], 'float16')))));
  layerNorm(maximum(tensor([64, 8]), 1).transpose());
  const cache = tensor([1, 9, 8], 'float16');
  runCandidates(planAttention, { q: tensor([2, 9, 8]), k: cache, v: cache, mask: tensor([9], 'bool') });
  avgPool2d(input, { kernel: 8 });
  topK(gather(tensor([2, 3000], 'bfloat16'), [1]), 200);
  const matrix = quantize(tensor([20, 64]), 'q4_0');
  runCandidates(planLinear, { x: tensor([2, 64]), weight: matrix, scale: bias });
  dequantize(matrix, { dtype: 'float16' });
  await device.close();
  return kernels;
}

interface Planned {
  readonly candidates: readonly string[];
  run(operands: never): unknown;
}
