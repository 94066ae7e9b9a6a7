// The suites, and the speed that each is meant to reach.
import { attention } from './kinds/attention.js';
import { convolution } from './kinds/convolution.js';
import { fold } from './kinds/fold.js';
import { gradient } from './kinds/gradient.js';
import { decoding } from './kinds/llama.js';
import { adding, casting, permuting } from './kinds/moves.js';
import { network } from './kinds/network.js';
import { maxPool } from './kinds/pool.js';
import { product } from './kinds/product.js';
import { quantized } from './kinds/quantized.js';
import { rows } from './kinds/rows.js';
import type { Workload } from './workload.js';

export interface Target {
  /** The least geometric mean of (fastest peer's time / ours). */
  readonly score?: number;
  /** The least such ratio of any one case. */
  readonly worst?: number;
  /** The least share of the memory bandwidth, in the cases whose weights exceed the cache. */
  readonly bandwidth?: number;
  /** The least share of the FMA peak, in the cases that have much arithmetic for each byte. */
  readonly compute?: number;
  /** The least geometric mean of (our time on one thread / ours). */
  readonly speedup?: number;
}

export interface Suite {
  readonly name: string;
  /** For readers, where `name` is for the command line. */
  readonly title: string;
  readonly summary: string;
  /** By the name of a device, or by `device:threads` where a target holds for that many threads alone. */
  readonly targets: Readonly<Record<string, Target | undefined>>;
  /** The one device that the suite is for. Without it, any device runs it. */
  readonly device?: string;
  readonly workloads: readonly Workload[];
}

export function targetOf({ targets }: Suite, device: string, threads?: number): Target {
  return targets[`${device}:${threads}`] ?? targets[device] ?? {};
}

function onWasm(score: number): Suite['targets'] {
  return { 'wasm:1': { score }, 'wasm:2': { speedup: 1.7 } };
}

const worst = 0.9;

const square = [
  product('matmul', 'f32 256', [256, 256, 256]),
  product('matmul', 'f32 1024', [1024, 1024, 1024]),
  product('matmul', 'f32 2048', [2048, 2048, 2048]),
  product('matmul', 'f64 1024', [1024, 1024, 1024], { dtype: 'float64' }),
  product('matmul', 'c64 512', [512, 512, 512], { dtype: 'complex64' }),
];

const transformer = [
  product('linear', 'BERT-base attention out', [128, 768, 768]),
  product('linear', 'BERT-base FFN up', [128, 768, 3072]),
  product('linear', 'BERT-base FFN down', [128, 3072, 768]),
  product('linear', 'ViT-B qkv', [197, 768, 2304]),
  product('matmul', 'ViT-B scores', [197, 64, 197], { batch: 12 }),
];

const decode = [
  product('linear', 'Llama-1B up, 1 token', [1, 2048, 8192]),
  product('linear', 'Llama-1B out, 8 tokens', [8, 2048, 2048]),
  product('linear', 'Llama-1B up, 1 token, f16', [1, 2048, 8192], { dtype: 'float16' }),
  product('linear', 'Llama-1B up, 1 token, bf16', [1, 2048, 8192], { dtype: 'bfloat16' }),
];

/** Weights of 112 and 224 MiB, of which a cache keeps next to nothing. */
const stream = [
  product('linear', 'Llama-8B up, 1 token', [1, 4096, 14336]),
  product('matmul', 'Llama-8B up, 1 token, [k, n]', [1, 4096, 14336]),
  product('linear', 'Llama-8B up, 4 tokens', [4, 4096, 14336]),
  product('linear', 'Llama-8B up, 1 token, bf16', [1, 4096, 14336], { dtype: 'bfloat16' }),
];

const small = [
  product('matmul', '4', [4, 4, 4]),
  product('matmul', '16', [16, 16, 16]),
  product('matmul', '64', [64, 64, 64]),
  product('matmul', '4096 x 8', [8, 8, 8], { batch: 4096 }),
];

const narrow = [
  product('linear', 'f16 FFN', [128, 768, 3072], { dtype: 'float16' }),
  product('linear', 'bf16 FFN', [128, 768, 3072], { dtype: 'bfloat16' }),
  product('linear', 'int8 FFN', [128, 768, 3072], { dtype: 'int8' }),
];

const quantizedLayers = [
  quantized('q4_0, 1 token', [1, 4096, 14336], 'q4_0'),
  quantized('q4_K, 1 token', [1, 4096, 14336], 'q4_K'),
  quantized('q6_K, 1 token', [1, 2048, 32000], 'q6_K'),
  quantized('q8_0, 1 token', [1, 2048, 8192], 'q8_0'),
  quantized('q4_K, 8 tokens', [8, 2048, 8192], 'q4_K'),
  quantized('q4_0, 256 tokens', [256, 2048, 2048], 'q4_0'),
  quantized('q4_K, 256 tokens', [256, 2048, 2048], 'q4_K'),
  quantized('q8_0, 256 tokens', [256, 2048, 2048], 'q8_0'),
];

const conv = [
  convolution('conv', 'ResNet stem', [1, 3, 224, 224], [64, 3, 7, 7], { stride: 2, padding: 3 }),
  convolution('conv', 'ResNet 3x3 at 56', [1, 64, 56, 56], [64, 64, 3, 3], { padding: 1 }),
  convolution('conv', 'ResNet 3x3 at 28', [1, 128, 28, 28], [128, 128, 3, 3], { padding: 1 }),
  convolution('conv', 'ResNet 3x3 at 14, batch 8', [8, 256, 14, 14], [256, 256, 3, 3], { padding: 1 }),
  convolution('conv', 'ResNet 3x3 stride 2', [1, 128, 56, 56], [128, 128, 3, 3], { stride: 2, padding: 1 }),
  convolution('conv', 'ResNet 1x1', [1, 256, 56, 56], [64, 256, 1, 1]),
  convolution('conv', 'ViT-L patch 14', [1, 3, 224, 224], [1024, 3, 14, 14], { stride: 14 }),
  convolution('conv', 'MobileNetV2 depthwise', [1, 144, 56, 56], [144, 1, 3, 3], { padding: 1, groups: 144 }),
  convolution('conv', 'Whisper conv1', [1, 80, 3000], [384, 80, 3], { padding: 1 }),
  convolution('convTranspose', 'U-Net up', [1, 128, 32, 32], [128, 64, 4, 4], { stride: 2, padding: 1 }),
];

const folds = [
  fold('im2col', 'im2col 1-D', [8, 64, 4096], 5, { padding: 2 }),
  fold('col2im', 'col2im 1-D', [8, 64, 4096], 5, { padding: 2 }),
  fold('col2im', 'col2im 2-D', [4, 64, 56, 56], 3, { padding: 1 }),
];

const attentions = [
  attention('BERT-base', [12, 512, 512, 64]),
  attention('Llama-1B prompt', [32, 1024, 1024, 64], { kvHeads: 8, causal: true }),
  attention('Llama-1B token', [32, 1, 4096, 64], { kvHeads: 8, causal: true }),
  attention('Whisper-base', [8, 1500, 1500, 64]),
];

const between = [
  rows('softmax', 'softmax', [1536, 512]),
  rows('layerNorm', 'layer norm', [512, 768]),
  maxPool('max pool', [1, 64, 112, 112], 3, { stride: 2, padding: 1 }),
];

const awkward = [
  product('matmul', 'odd sizes', [515, 517, 519]),
  product('matmul', 'few columns', [4096, 1024, 4]),
  product('matmul', 'long K', [16, 65536, 16]),
  product('matmul', 'short K', [1024, 16, 1024]),
  convolution('conv', 'odd 3x3', [1, 37, 45, 51], [53, 37, 3, 3], { padding: 1 }),
  convolution('conv', 'DeepLab dilated', [1, 256, 33, 33], [256, 256, 3, 3], { padding: 6, dilation: 6 }),
  convolution('conv', 'ResNeXt grouped', [1, 256, 28, 28], [256, 8, 3, 3], { padding: 1, groups: 32 }),
  convolution('conv', 'ConvNeXt depthwise 7x7', [1, 96, 56, 56], [96, 1, 7, 7], { padding: 3, groups: 96 }),
  convolution('conv', 'HiFi-GAN long 1-D', [1, 32, 32768], [32, 32, 7], { padding: 9, dilation: 3 }),
  convolution('conv', '3-D U-Net', [1, 32, 16, 32, 32], [32, 32, 3, 3, 3], { padding: 1 }),
];

const CUBE = [4096, 4096, 4096];

const layout = 'channels-last';

const layouts = [
  product('matmul', 'Gram matrix', [512, 20000, 512], { transposed: 'a' }),
  product('matmul', 'similarity search', [16, 384, 100000], { transposed: 'b' }),
  product('matmul', 'both transposed', [1000, 1000, 1000], { transposed: 'ab' }),
  product('matmul', 'f32 4096', CUBE),
  product('matmul', 'f64 tall', [100000, 32, 32], { dtype: 'float64' }),
  product('linear', 'FFN with gelu', [128, 768, 3072], { activation: 'gelu' }),
  convolution('conv', '3x3 channels-last', [1, 64, 56, 56], [64, 64, 3, 3], { padding: 1, layout }),
  convolution('conv', 'depthwise channels-last', [1, 144, 56, 56], [144, 1, 3, 3], { padding: 1, groups: 144, layout }),
  convolution('conv', 'depthwise stride 2', [1, 96, 112, 112], [96, 1, 3, 3], { stride: 2, padding: 1, groups: 96 }),
  convolution('conv', '3x3 at 7', [1, 512, 7, 7], [512, 512, 3, 3], { padding: 1 }),
  convolution('conv', '1x1 at 7', [1, 2048, 7, 7], [512, 2048, 1, 1]),
  convolution('conv', '1x1 stride 2', [1, 512, 28, 28], [1024, 512, 1, 1], { stride: 2 }),
];

const gradients = [
  gradient('input', 'input, 3x3', [8, 64, 28, 28], [64, 64, 3, 3], { padding: 1 }),
  gradient('weight', 'weight, 3x3', [8, 64, 28, 28], [64, 64, 3, 3], { padding: 1 }),
  gradient('input', 'input, stride 2', [8, 64, 28, 28], [128, 64, 3, 3], { stride: 2, padding: 1 }),
  gradient('weight', 'weight, stem', [4, 3, 112, 112], [64, 3, 7, 7], { stride: 2, padding: 3 }),
  gradient('weight', 'weight, depthwise', [8, 96, 28, 28], [96, 1, 3, 3], { padding: 1, groups: 96 }),
];

const narrowConv = [
  convolution('conv', 'bf16 3x3', [1, 128, 28, 28], [128, 128, 3, 3], { padding: 1, dtype: 'bfloat16' }),
  convolution('conv', 'bf16 1x1', [1, 256, 28, 28], [512, 256, 1, 1], { dtype: 'bfloat16' }),
  convolution('conv', 'int8 3x3', [1, 128, 28, 28], [128, 128, 3, 3], { padding: 1, dtype: 'int8' }),
  convolution('conv', 'int8 depthwise', [1, 144, 56, 56], [144, 1, 3, 3], { padding: 1, groups: 144, dtype: 'int8' }),
];

const moves = [
  permuting('transpose', [4096, 4096], [1, 0]),
  permuting('to channels-last', [1, 64, 112, 112], [0, 2, 3, 1]),
  permuting('split heads', [512, 12, 64], [1, 0, 2]),
  casting('cast to bf16', [1024, 1024], 'bfloat16'),
  adding('residual', [512, 768], [512, 768]),
  adding('channel bias', [1, 64, 56, 56], [64, 1, 1]),
];

const large = [
  product('matmul', 'f16 4096', CUBE, { dtype: 'float16' }),
  product('linear', 'int8 4096', CUBE, { dtype: 'int8' }),
  product('matmul', 'f64 2048', [2048, 2048, 2048], { dtype: 'float64' }),
  product('linear', 'Llama-8B up, 2048 tokens, bf16', [2048, 4096, 14336], { dtype: 'bfloat16' }),
  convolution('conv', 'ResNet 3x3, batch 64', [64, 128, 28, 28], [128, 128, 3, 3], { padding: 1 }),
  convolution('conv', 'ResNet 3x3, batch 64, f16', [64, 128, 28, 28], [128, 128, 3, 3], {
    padding: 1,
    dtype: 'float16',
  }),
];

export const suites: readonly Suite[] = [
  {
    name: 'square',
    title: 'Square matrices',
    summary: 'Products of matrices of 256 to 2,048 rows',
    targets: { cpu: { score: 1, worst }, ...onWasm(1.2) },
    workloads: square,
  },
  {
    name: 'transformer',
    title: 'Transformer layers',
    summary: 'The products inside BERT and ViT',
    targets: { cpu: { score: 1.05, worst }, ...onWasm(1.2) },
    workloads: transformer,
  },
  {
    name: 'decode',
    title: 'One token at a time',
    summary: 'One to eight rows against one layer of Llama-1B, which partly stays in the cache',
    targets: { cpu: { score: 1.1, worst, bandwidth: 0.9 } },
    workloads: decode,
  },
  {
    name: 'stream',
    title: 'Large weights',
    summary: 'One to four rows against weights far larger than the cache',
    targets: { cpu: { worst, bandwidth: 0.9 } },
    workloads: stream,
  },
  {
    name: 'small',
    title: 'Tiny matrices',
    summary: 'Products of 4×4 to 64×64, where the cost of a call counts',
    targets: { cpu: { score: 2, worst } },
    workloads: small,
  },
  {
    name: 'narrow',
    title: 'Small number formats',
    summary: 'One layer in float16, bfloat16 and int8',
    targets: { cpu: { score: 1.3, worst } },
    workloads: narrow,
  },
  {
    name: 'conv',
    title: 'Convolutions',
    summary: 'Layers of ResNet, ViT, MobileNet, Whisper and U-Net',
    targets: { cpu: { score: 1.3, worst }, ...onWasm(1.3) },
    workloads: conv,
  },
  {
    name: 'fold',
    title: 'Image patches',
    summary: 'Cutting images into patches and adding them back: im2col and col2im',
    targets: { cpu: { score: 2, worst } },
    workloads: folds,
  },
  {
    name: 'attention',
    title: 'Attention',
    summary: 'How BERT, Llama-1B and Whisper relate each token to the others',
    targets: { cpu: { score: 1.3, worst, compute: 0.7 } },
    workloads: attentions,
  },
  {
    name: 'between',
    title: 'Between layers',
    summary: 'Softmax, layer norm and max pooling',
    targets: { cpu: { score: 1.2, worst } },
    workloads: between,
  },
  {
    name: 'networks',
    title: 'Whole networks',
    summary: 'ResNet-18 and MobileNetV2 classify a picture, and MiniLM encodes a sentence',
    targets: { cpu: { score: 1.25, worst: 1 }, 'wasm:1': { score: 1.6 } },
    workloads: [network('ResNet-18'), network('MobileNetV2'), network('MiniLM-L6')],
  },
  {
    name: 'quantized',
    title: 'Quantised weights',
    summary: 'One to 256 rows against the 4- to 8-bit weights of language models',
    targets: { cpu: { score: 1.25, worst } },
    workloads: quantizedLayers,
  },
  {
    name: 'prompt',
    title: 'Reading a prompt',
    summary: 'A Llama of half a billion Q4_K_M weights takes in 256 tokens',
    device: 'cpu',
    targets: { cpu: { score: 1.5 } },
    workloads: [decoding('256 tokens in', 'prompt')],
  },
  {
    name: 'generate',
    title: 'Generating text',
    summary: 'That Llama puts out tokens, one at a time',
    device: 'cpu',
    targets: { cpu: { score: 1.1 } },
    workloads: [decoding('32 tokens out', 'generate')],
  },
  {
    name: 'awkward',
    title: 'Awkward shapes',
    summary: 'Odd sizes, very thin matrices and unusual convolutions',
    targets: { cpu: { worst } },
    workloads: awkward,
  },
  {
    name: 'layouts',
    title: 'Other layouts',
    summary: 'Transposed operands, channels-last images, strides and small images',
    targets: { cpu: { score: 1.4, worst } },
    workloads: layouts,
  },
  {
    name: 'gradients',
    title: 'Gradients',
    summary: 'The two gradients of convolutions, for training',
    targets: { cpu: { score: 1.3, worst } },
    workloads: gradients,
  },
  {
    name: 'narrow-conv',
    title: 'Convolutions in small number formats',
    summary: 'Layers in bfloat16 and int8',
    targets: { cpu: { score: 1.3, worst } },
    workloads: narrowConv,
  },
  {
    name: 'moves',
    title: 'Moving data',
    summary: 'Permuting, casting and adding',
    targets: { cpu: { score: 1.2, worst } },
    workloads: moves,
  },
  {
    name: 'cuda-f32',
    title: 'A large float32 product',
    summary: 'Two matrices of 4,096 rows',
    device: 'cuda',
    targets: { cuda: { score: 0.9 } },
    workloads: [product('matmul', 'f32 4096', CUBE)],
  },
  {
    name: 'cuda-bf16',
    title: 'A large bfloat16 product',
    summary: 'Two matrices of 4,096 rows',
    device: 'cuda',
    targets: { cuda: { score: 0.75 } },
    workloads: [product('matmul', 'bf16 4096', CUBE, { dtype: 'bfloat16' })],
  },
  {
    name: 'cuda-large',
    title: 'Large layers',
    summary: 'Enough work to fill a large GPU',
    device: 'cuda',
    targets: {},
    workloads: large,
  },
];

export function suiteOfShapes(workloads: readonly Workload[]): Suite {
  return { name: 'shapes', title: 'Your own shape', summary: 'As typed', targets: {}, workloads };
}

const TOUR = [
  'BERT-base FFN up',
  'ViT-B qkv',
  'ViT-B scores',
  'Llama-1B up, 1 token',
  'Llama-1B up, 1 token, bf16',
  'int8 FFN',
  'ResNet stem',
  'ResNet 3x3 at 56',
  'ResNet 1x1',
  'MobileNetV2 depthwise',
  'Whisper conv1',
  'U-Net up',
];

/** What `npm start` runs: a few layers of real models. */
export const tour: readonly Workload[] = suites
  .flatMap((suite) => suite.workloads)
  .filter(({ name }) => TOUR.includes(name));
