// NVIDIA's assembler takes every family of kernels without a warning, and picks the instructions meant. It spills
// only under a launch bound.
import { planAttention } from '@warpweft/attention';
import {
  avgPool2d,
  maxPool2d,
  planCol2im,
  planConv,
  planConvInputGrad,
  planConvWeightGrad,
  planIm2col,
} from '@warpweft/conv';
import type { DType } from '@warpweft/dtype';
import { planMatmul } from '@warpweft/gemm';
import { argmax, gather, layerNorm, log, softmax, topK } from '@warpweft/ops';
import type { Device } from '@warpweft/tensor';
import { lacks } from '@warpweft/tooling/testing';
import { describe, expect, test } from 'vitest';

import { simulated, type Arch } from '../../kernels/products.js';
import { assemble, nvdisasm, oldestPtxas, ptxas } from './assembler.js';

type Source = (device: Device) => string | undefined;

function product(kernel: string, dtype: DType, [m, n, k] = [4096, 4096, 4096], transposed = false): Source {
  const b = { shape: [k, n], dtype, strides: transposed ? [1, k] : [n, 1] };
  return (device) => planMatmul(device, { a: { shape: [m, k], dtype }, b, sku: `matmul_${dtype}_${kernel}` }).source;
}

function longSum(kernel: string, dtype: DType): Source {
  const [a, b] = [
    [4096, 128256],
    [128256, 4096],
  ].map((shape) => ({ shape, dtype }));
  return (device) => planMatmul(device, { a, b, outDType: 'float32', sku: `matmul_${dtype}_${kernel}` }).source;
}

const layer = (dtype: DType) => ({
  image: { shape: [32, 128, 56, 56], dtype },
  weight: { shape: [128, 128, 3, 3], dtype },
  pixels: { shape: [32, 56, 56, 128], dtype },
  filters: { shape: [256, 128, 3, 3], strides: [1152, 1, 384, 128], dtype },
});

function convolution(kernel: string, dtype: DType, layout: 'channels-first' | 'channels-last'): Source {
  const { image, weight, pixels, filters } = layer(dtype);
  const operands = layout === 'channels-first' ? { input: image, weight } : { input: pixels, weight: filters };
  return (device) => planConv(device, { ...operands, layout, padding: 1, sku: `conv_${dtype}_${kernel}` }).source;
}

function attending(dtype: 'float16' | 'float32' | 'float64', queries: number, keys: number, width: number): Source {
  const [q, k] = [
    [32, queries, width],
    [8, keys, width],
  ].map((shape) => ({ shape, dtype }));
  return (device) => planAttention(device, { q, k, v: k, mask: { shape: [queries, keys], dtype } }).source;
}

const { image, weight } = layer('float16');
const bias = { shape: [4096], dtype: 'float16' } as const;
const square = { shape: [4096, 4096], dtype: 'float16' } as const;
const columns = { shape: [32, 1152, 3136], dtype: 'float16' } as const;
const taps = { shape: [128, 1, 3, 3], dtype: 'float16' } as const;

const ALL: Arch[] = ['sm_75', 'sm_80', 'sm_89', 'sm_90a', 'sm_120'];
const MMA = ALL.slice(1);
const ASYNC_COPY = /LDGSTS\S*\.128/;

/** A name, the targets, the PTX, and what its machine code has to hold. */
const FAMILIES: [string, Arch[], Source, ...RegExp[]][] = [
  ['float32', ALL, product('tiled_128x128x8_8x8', 'float32'), /FFMA/, /LDG\S*\.128/, /LDS\S*\.128/, /STG\S*\.128/],
  ['float64', ALL, product('tiled_128x128x8_8x8', 'float64')],
  ['few rows, split', ALL, product('rows1_subgroup32_splitk', 'float16', [1, 64, 16384], true)],
  [
    'split',
    ['sm_90a'],
    (device) => product('mma_64x64x32_splitk', 'float16', [64, 64, 65536])(device)!.split(/^(?=\.version)/m)[1],
    /LDG\S*\.128/,
    /STG\S*\.64/,
  ],
  ['long sums', ['sm_80'], longSum('tiled_128x128x8_8x8', 'float32')],
  ['long sums on mma', ['sm_80'], longSum('mma_128x128x32', 'float16')],
  ['long sums on wgmma', ['sm_90a'], longSum('wgmma_128x128x64', 'float16')],
  ['direct', ALL, product('direct', 'int32', [64, 64, 64])],
  ['convolution', ALL, convolution('tiled_64x64x8_8x4', 'float32', 'channels-first')],
  ['depthwise', ALL, (device) => planConv(device, { input: image, weight: taps, groups: 128 }).source],
  ['im2col', ALL, (device) => planIm2col(device, { input: image, kernel: 3, padding: 1 }).source],
  ['col2im', ALL, (device) => planCol2im(device, { columns, size: [56, 56], kernel: 3, padding: 1 }).source],
  ['attention', ['sm_75', 'sm_90a'], attending('float32', 1024, 1024, 128), /LDG\S*\.128/, /LDS\S*\.128/, /SHFL/],
  ['attention, one query', ['sm_80'], attending('float16', 1, 4096, 512)],
  ['attention, odd widths', ['sm_80'], attending('float16', 1024, 1024, 127)],
  ['attention, 64-bit offsets', ['sm_80'], attending('float32', 1024, 2 ** 22, 128)],
  ['attention in float64', ['sm_80'], attending('float64', 1024, 1024, 128)],
  ['attention in float64, few queries', ['sm_80'], attending('float64', 4, 1024, 128)],
  ['mma', MMA, product('mma_128x256x32', 'bfloat16'), /HMMA\.16816\.F32\.BF16/, /LDSM\.16\.MT88\.4/, ASYNC_COPY],
  ['mma on int8', MMA, product('mma_128x256x64', 'int8'), /IMMA\.16832\.S8\.S8/, /LDSM/, ASYNC_COPY],
  ['mma on uint8', ['sm_80'], product('mma_128x128x64', 'uint8'), /IMMA\.16832\.U8\.U8 /],
  ['mma on float8', MMA, product('mma_64x64x32', 'float8_e4m3fn'), /HMMA\.16816\.F32 /, /LDSM/],
  ['mma convolution', MMA, convolution('mma_128x128x32', 'float16', 'channels-last'), /HMMA\.16816\.F32 /, ASYNC_COPY],
  ['mma, odd sizes', ['sm_80'], product('mma_128x128x64', 'int8', [4097, 4097, 4097]), /IMMA/],
  ['mma, 64-bit offsets', ['sm_80'], product('mma_128x256x32', 'float16', [65536, 4096, 65536]), /HMMA/, ASYNC_COPY],
  [
    'wgmma',
    ['sm_90a'],
    product('wgmma_128x256x64', 'bfloat16'),
    /HGMMA\.64x256x16\.F32\.BF16/,
    ASYNC_COPY,
    /FENCE\.VIEW\.ASYNC/,
  ],
  ['wgmma convolution', ['sm_90a'], convolution('wgmma_128x256x64', 'float16', 'channels-last'), /HGMMA/, ASYNC_COPY],
  ['wgmma, gathered', ['sm_90a'], convolution('wgmma_128x128x64', 'float16', 'channels-first'), /HGMMA\.64x128x16/],
  [
    'whole epilogue',
    ['sm_90a'],
    (device) => planMatmul(device, { a: square, b: square, bias, addend: square, activation: 'gelu' }).source,
  ],
  [
    'input gradient',
    ['sm_90a'],
    (device) => planConvInputGrad(device, { outputGrad: image, weight, inputShape: image.shape, padding: 1 }).source,
  ],
  [
    'weight gradient',
    ['sm_80'],
    (device) =>
      planConvWeightGrad(device, { input: image, outputGrad: image, weightShape: weight.shape, padding: 1 }).source,
  ],
];

function machineCodeOf(ptx: string, arch: Arch, disassembles: boolean): string {
  const isBounded = ptx.includes('.minnctapersm');
  const { report, code } = assemble(ptx, [`-arch=${arch}`], disassembles || isBounded);
  expect(report).not.toMatch(/performance loss/i); // as where it has to serialise wgmma
  if (isBounded) expect(mainLoopOf(code).filter(isSpill)).toEqual([]);
  else expect(report).toMatch(/ 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads/);
  return code;
}

const instructionsOf = (code: string) => code.match(/(?<=\/\*[\da-f]{4,}\*\/).*;/g)!;
const isSpill = (instruction: string) => /\b(LDL|STL)\b/.test(instruction);

function mainLoopOf(code: string): string[] {
  const loops = [...code.matchAll(/^(\.L_x_\d+):(?=([^]*?BRA[^\n]*\(\1\)))/gm)].map(([, , body]) =>
    instructionsOf(body),
  );
  return loops.find((loop) => loop.filter((instruction) => instruction.includes('FFMA')).length === 8 * 8 * 8)!;
}

describe.skipIf(lacks('ptxas', ptxas) || lacks('nvdisasm', nvdisasm)).each(ALL)('%s', (arch) => {
  for (const [name, targets, source, ...instructions] of FAMILIES) {
    if (!targets.includes(arch)) continue;
    test(
      name,
      async () => {
        const modules = source(await simulated(arch))!.split(/^(?=\.version)/m);
        const code = modules.map((ptx) => machineCodeOf(ptx, arch, instructions.length > 0)).join('\n');
        expect(instructions.filter((pattern) => !pattern.test(code))).toEqual([]);
      },
      120_000,
    );
  }
});

const single = { shape: [4096, 4096], dtype: 'float32' } as const;
const dense = {
  a: single,
  b: { ...single, strides: [1, 4096] },
  bias: { ...bias, dtype: 'float32' },
  sku: 'matmul_float32_tiled_128x128x8_8x8',
} as const;

describe.skipIf(lacks('ptxas', ptxas) || lacks('ptxas 12.0', oldestPtxas) || lacks('nvdisasm', nvdisasm)).each([
  { version: 'the current ptxas', program: ptxas, spilledShare: 0 },
  { version: 'ptxas 12.0', program: oldestPtxas, spilledShare: 0.08 },
])('under $version', ({ program, spilledShare }) => {
  const build = async (arch: Arch, source: Source) =>
    assemble(source(await simulated(arch))!, [`-arch=${arch}`], true, program);
  const registersOf = (report: string) => Number(/Used (\d+) registers/.exec(report)![1]);

  test.each<[string, Arch, Source]>([
    ['with a bias', 'sm_90a', (device) => planMatmul(device, dense).source],
    ['as a convolution', 'sm_80', convolution('tiled_128x128x8_8x8', 'float32', 'channels-first')],
  ])(
    'two blocks of the large tile %s fit a multiprocessor of %s',
    async (_, arch, source) => {
      const { report, code } = await build(arch, source);
      const loop = mainLoopOf(code);
      expect(registersOf(report)).toBeLessThanOrEqual(128);
      expect(loop.filter(isSpill).length).toBeLessThanOrEqual(spilledShare * loop.length);
    },
    120_000,
  );

  test.each<[string, Arch, number]>([
    ['mma_128x128x32', 'sm_80', 128],
    ['wgmma_128x256x64', 'sm_90a', 255],
  ])(
    '%s on %s keeps within %i registers',
    async (kernel, arch, most) => {
      const { report } = await build(arch, product(kernel, 'bfloat16'));
      expect(registersOf(report)).toBeLessThanOrEqual(most);
      expect(report).toMatch(/ 0 bytes spill stores/);
      expect(report).not.toMatch(/performance loss/i);
    },
    120_000,
  );
});

test.skipIf(lacks('ptxas', ptxas) || lacks('nvdisasm', nvdisasm))(
  'an activation adds a few instructions for each sum, and no call',
  async () => {
    const [device, sums] = [await simulated('sm_90a'), 32];
    const codeOf = (activation?: 'gelu' | 'gelu_tanh' | 'silu' | 'tanh') => {
      const { source } = planMatmul(device, { a: square, b: square, activation, sku: 'matmul_float16_mma_64x64x32' });
      return instructionsOf(machineCodeOf(source!, 'sm_90a', true));
    };
    const plain = codeOf().length;
    for (const [activation, most] of [
      ['gelu', 26],
      ['gelu_tanh', 24],
      ['silu', 16],
      ['tanh', 28],
    ] as const) {
      const code = codeOf(activation);
      expect(
        code.filter((instruction) => instruction.includes('CALL')),
        activation,
      ).toEqual([]);
      expect((code.length - plain) / sums, activation).toBeLessThanOrEqual(most);
    }
  },
  120_000,
);

test.skipIf(lacks('ptxas', ptxas) || lacks('nvdisasm', nvdisasm))(
  'row programs move vectors, and join by shuffles',
  async () => {
    const modules: string[] = [];
    const device = await simulated('sm_75', true, (ptx) => (modules.push(ptx), ptx));
    softmax(device.zeros([2, 512], { dtype: 'float16' }));
    layerNorm(device.zeros([2, 512], { dtype: 'float64' }));
    argmax(log(device.zeros([1024, 8])), { axis: 0 });
    const codes = modules.map((ptx) => machineCodeOf(ptx, 'sm_75', true));
    for (const instruction of [/LDG\S*\.128/, /STG\S*\.128/, /SHFL/]) expect(codes[0]).toMatch(instruction);
  },
  120_000,
);

test.skipIf(lacks('ptxas', ptxas))(
  'pooling, gather and topK',
  async () => {
    const modules: string[] = [];
    const device = await simulated('sm_75', true, (ptx) => (modules.push(ptx), ptx));
    maxPool2d(device.zeros([1, 8, 8, 8], { dtype: 'float16' }), { kernel: 3, padding: 1, layout: 'channels-last' });
    avgPool2d(device.zeros([1, 2, 8, 8], { dtype: 'float64' }), { kernel: 7 });
    gather(device.zeros([4, 16], { dtype: 'uint8' }), [1]);
    topK(device.zeros([1100], { dtype: 'float64' }), 2);
    expect(modules).toHaveLength(5);
    for (const ptx of modules) machineCodeOf(ptx, 'sm_75', false);
  },
  120_000,
);
