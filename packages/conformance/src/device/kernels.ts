// Each descriptor, run by the reference.
import type { ConvDescriptor, FoldDescriptor } from '@warpweft/conv';
import type { Epilogue, MatmulDescriptor, MatrixOperand } from '@warpweft/gemm';
import type { MixedMatmulDescriptor, QuantizedMatmulDescriptor } from '@warpweft/quant/internal';
import type { CopyDescriptor } from '@warpweft/tensor/backend';

import type { Contraction } from '../reference/contraction.js';
import { conv, convTranspose, convWeightGrad } from '../reference/conv.js';
import { cast } from '../reference/elementwise.js';
import { sequentialResult } from '../reference/epilogue.js';
import { col2im, im2col } from '../reference/fold.js';
import { permute } from '../reference/host-array.js';
import { matmul } from '../reference/matmul.js';
import { extentsOf } from '../reference/window.js';
import { runAttention, runGather, runPool, runTopK } from './between.js';
import { activationOf, load, loadBytes, store, storeBytes, type Launch, type Strided } from './operands.js';
import { loadMatrix, runDequantize, runQuantize, runRepack } from './quantized.js';
import { runRows } from './rows.js';

function runCopy({ shape, source, out: result }: CopyDescriptor, { inputs, out }: Launch): void {
  const keepsBits = source.dtype === result.dtype && !source.conjugate;
  if (keepsBits) storeBytes(out, result, shape, loadBytes(inputs[0], source, shape));
  else store(out, result, cast(load(inputs[0], source, shape), result.dtype));
}

function finish(
  contraction: Contraction,
  { epilogue, addend, result }: { epilogue: Epilogue; addend?: Strided; result: Strided },
  { inputs, out, scalars: [alpha, beta] }: Launch,
): void {
  const { shape, biasAxis } = contraction;
  const { bias, scale } = epilogue;
  const values = sequentialResult(contraction, {
    alpha,
    beta,
    addend: addend && load(inputs[2], addend, shape),
    bias: bias && load(inputs[3], { ...bias, strides: [bias.stride] }, [shape[biasAxis]]),
    scale: scale && load(inputs[4], { dtype: 'float32', strides: [scale.stride] }, [shape[biasAxis]]),
    activation: activationOf(epilogue),
    outDType: result.dtype,
  });
  store(out, result, values);
}

function runMatmul(
  descriptor: MatmulDescriptor | MixedMatmulDescriptor | QuantizedMatmulDescriptor,
  launch: Launch,
): void {
  const { batch, m, n, k, a, out, addend, epilogue } = descriptor;
  const strided = (operand: MatrixOperand): Strided => ({
    ...operand,
    strides: [...operand.batchStrides, operand.rowStride, operand.columnStride],
  });
  const left = load(launch.inputs[0], strided(a), [...batch, m, k]);
  const right =
    descriptor.op === 'quantizedMatmul'
      ? permute(loadMatrix(launch.inputs[1], { ...descriptor, rows: n, columns: k }), [1, 0])
      : load(launch.inputs[1], strided(descriptor.b), [...batch, k, n]);
  finish(matmul(left, right), { epilogue, addend: addend && strided(addend), result: strided(out) }, launch);
}

function runConv(descriptor: ConvDescriptor, launch: Launch): void {
  const { op, batch, groups, groupChannels, groupFeatures, axes, epilogue, addend } = descriptor;
  const shapes = {
    image: [batch, groups * groupChannels, ...extentsOf(axes, 'size')[0]],
    weight: [groups * groupFeatures, groupChannels, ...extentsOf(axes, 'kernel')[0]],
    features: [batch, groups * groupFeatures, ...extentsOf(axes, 'windows')[0]],
  };
  const { contract, roles } = convolutions[op];
  const [left, right] = [0, 1].map((i) => load(launch.inputs[i], descriptor[roles[i]], shapes[roles[i]]));
  finish(
    contract(left, right, descriptor, 'channels-first'),
    { epilogue, addend, result: descriptor[roles[2]] },
    launch,
  );
}

/** The roles are those of the two inputs, and of the result. */
const convolutions = {
  conv: { contract: conv, roles: ['image', 'weight', 'features'] },
  convTranspose: { contract: convTranspose, roles: ['features', 'weight', 'image'] },
  convWeightGrad: { contract: convWeightGrad, roles: ['image', 'features', 'weight'] },
} as const;

function runFold(
  { op, batch, channels, axes, image, columns, accumulate }: FoldDescriptor,
  { inputs, out }: Launch,
): void {
  const imageShape = [batch, channels, ...extentsOf(axes, 'size')[0]];
  if (op === 'im2col') return store(out, columns, im2col(load(inputs[0], image, imageShape), axes));
  const columnsShape = [batch, channels * extentsOf(axes, 'kernel')[1], extentsOf(axes, 'windows')[1]];
  const old = accumulate ? load(out, image, imageShape) : undefined;
  store(out, image, col2im(load(inputs[0], columns, columnsShape), axes, old));
}

export const runners: Readonly<Partial<Record<string, (descriptor: never, launch: Launch) => void>>> = {
  copy: runCopy,
  add: runRows,
  rows: runRows,
  matmul: runMatmul,
  mixedMatmul: runMatmul,
  quantizedMatmul: runMatmul,
  repack: runRepack,
  quantize: runQuantize,
  dequantize: runDequantize,
  conv: runConv,
  convTranspose: runConv,
  convWeightGrad: runConv,
  im2col: runFold,
  col2im: runFold,
  gather: runGather,
  topK: runTopK,
  maxPool: runPool,
  avgPool: runPool,
  attention: runAttention,
};
