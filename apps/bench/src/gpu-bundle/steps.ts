// What the bundle runs after conformance, the most wanted first. Each step has a small form for the simulator.
import type { Gpu } from './open-gpu.js';
import type { Product } from './whole-results.js';

export interface ProductJob {
  readonly kind: 'whole results' | 'timers' | 'fence' | 'sanitizer';
  readonly products: readonly Product[];
}

export type Job = ProductJob | { readonly kind: 'benchmark'; readonly args: readonly string[] };

export interface Step {
  readonly title: string;
  readonly backend: Gpu['backend'];
  readonly job: Job;
  /** Without it, the step is left out on the simulator. */
  readonly small?: Job;
}

const cube = (size: number): Product['sizes'] => [size, size, size];
const [TENSOR_CORES, WGMMA, ALL_BUT_DIRECT] = ['mma_[\\dx]+$', 'wgmma_[\\dx]+$', '^(?!.*direct)'];

/** Deep enough to go round a ring of stages. */
const SMALL: Product = { dtype: 'bfloat16', sizes: [24, 24, 328] };

function onProducts(kind: ProductJob['kind'], products: Product[], small = SMALL): Pick<Step, 'job' | 'small'> {
  return { job: { kind, products }, small: { kind, products: [small] } };
}

function quickly(...cases: string[]): Job {
  return { kind: 'benchmark', args: [...cases, '--quick'] };
}

const SMALL_CASES = quickly(
  'matmul:8x8x8',
  'conv:1x2x4x4,weight=2x2x3x3',
  'softmax:2x8',
  'quantized:1x32x16,weights=q4_0',
);

/** From 140 to 300 MB. An H100's cache holds 50. */
const LARGE_QUANTIZED = [
  'quantized:1x8192x32768,weights=q4_0',
  'quantized:1x4096x128256,weights=q4_K',
  'quantized:1x8192x28672,weights=q6_K',
  'quantized:1x8192x28672,weights=q8_0',
];

export const STEPS: readonly Step[] = [
  {
    title: 'Whole results',
    backend: 'cuda',
    ...onProducts('whole results', [
      { dtype: 'bfloat16', sizes: cube(4096), kernels: TENSOR_CORES },
      { dtype: 'float32', sizes: cube(4096) },
      { dtype: 'int8', sizes: cube(4096) },
      { dtype: 'float16', sizes: [250, 264, 16392] }, // split depth, with every edge partial
    ]),
  },
  {
    title: 'The targets',
    backend: 'cuda',
    job: { kind: 'benchmark', args: ['cuda-f32', 'cuda-bf16'] },
    small: SMALL_CASES,
  },
  {
    title: "Kernels on the GPU's clock",
    backend: 'cuda',
    ...onProducts(
      'timers',
      (['bfloat16', 'float32'] as const).flatMap((dtype) =>
        [4096, 1024, 512].map((size) => ({ dtype, sizes: cube(size), kernels: ALL_BUT_DIRECT })),
      ),
    ),
  },
  {
    title: 'The proxy fence',
    backend: 'cuda',
    ...onProducts('fence', [{ dtype: 'bfloat16', sizes: cube(4096), kernels: WGMMA }], {
      ...SMALL,
      kernels: 'wgmma_128x128x64$',
    }),
  },
  { title: 'Large problems', backend: 'cuda', job: quickly('cuda-large') },
  { title: 'Weights beyond the cache', backend: 'cuda', job: quickly('stream', ...LARGE_QUANTIZED) },
  { title: 'Whole networks', backend: 'cuda', job: quickly('networks') },
  {
    title: 'Attention, rows and quantised weights',
    backend: 'cuda',
    job: quickly('attention', 'between', 'quantized'),
  },
  {
    title: 'WebGPU: whole results',
    backend: 'webgpu',
    ...onProducts('whole results', [
      { dtype: 'float32', sizes: cube(2048) },
      { dtype: 'float16', sizes: cube(2048) },
      { dtype: 'int8', sizes: cube(2048) },
    ]),
  },
  {
    title: 'WebGPU: speed',
    backend: 'webgpu',
    job: quickly(
      'networks',
      'attention',
      ...['512x512x512', '4096x4096x4096', '4096x4096x4096,dtype=float16'].map((shape) => `matmul:${shape}`),
      'linear:1x4096x14336',
      LARGE_QUANTIZED[0],
      'conv:64x128x28x28,weight=128x128x3x3,padding=1',
    ),
    small: SMALL_CASES,
  },
  { title: 'Model layers', backend: 'cuda', job: quickly('transformer', 'decode', 'conv') },
  {
    title: 'compute-sanitizer',
    backend: 'cuda',
    ...onProducts(
      'sanitizer',
      [
        { dtype: 'bfloat16', sizes: [136, 264, 584], kernels: 'mma_128x256x\\d+$' },
        { dtype: 'float32', sizes: [136, 136, 76], kernels: 'tiled_128x128x8_8x8$' },
      ],
      { dtype: 'float32', sizes: [3, 3, 3] },
    ),
  },
];
