// Which kernels each GPU gets.
import type { DType } from '@warpweft/dtype';
import { planMatmul, tileConfigs } from '@warpweft/gemm';
import { expect, test } from 'vitest';

import { targetOf } from '../../dist/kernels/target.js';
import { simulated, type Arch } from './products.js';

const architectureOf = (major: number, minor: number) =>
  targetOf({ computeCapability: [major, minor], multiprocessors: 80, maxSharedBytesPerBlock: 65536 }).architecture;

test('an unknown architecture takes the sm_80 kernels, and one before Turing is refused', () => {
  expect([architectureOf(7, 5), architectureOf(9, 0)]).toEqual(['sm_75', 'sm_90a']);
  expect([architectureOf(8, 9), architectureOf(9, 1), architectureOf(14, 0)]).toEqual(Array(3).fill('sm_80'));
  expect(() => architectureOf(7, 0)).toThrow(/compute capability 7\.0.*need 7\.5/);
});

test.each<[Arch, DType, number, number, number, string]>([
  ['sm_75', 'float16', 4096, 4096, 4096, 'tiled_128x128x8_8x8'],
  ['sm_80', 'float32', 4096, 4096, 4096, 'tiled_128x128x8_8x8'],
  ['sm_80', 'float32', 1, 4096, 4096, 'rows1_splitk'],
  ['sm_80', 'bfloat16', 4096, 4096, 4096, 'mma_128x256x32'],
  ['sm_80', 'bfloat16', 4097, 4097, 4097, 'mma_128x128x32'],
  ['sm_80', 'bfloat16', 512, 512, 128, 'mma_64x64x32'],
  ['sm_80', 'bfloat16', 64, 64, 65536, 'mma_64x64x32_splitk'],
  ['sm_80', 'bfloat16', 512, 512, 512, 'mma_64x64x32'],
  ['sm_80', 'bfloat16', 1024, 1024, 1024, 'mma_64x64x32'],
  ['sm_90a', 'bfloat16', 512, 512, 512, 'wgmma_128x128x64'],
  ['sm_90a', 'bfloat16', 1024, 1024, 1024, 'wgmma_128x128x64'],
  ['sm_90a', 'bfloat16', 256, 256, 16384, 'wgmma_128x128x64_splitk'],
  ['sm_90a', 'uint8', 4096, 4096, 4096, 'mma_128x256x64'],
  ['sm_89', 'int8', 4096, 4096, 4096, 'mma_128x256x64'],
  ['sm_90a', 'bfloat16', 4096, 4096, 4096, 'wgmma_128x256x64'],
  ['sm_90a', 'float8_e5m2', 4096, 4096, 4096, 'mma_128x256x32'],
  ['sm_120', 'float16', 4096, 4096, 4096, 'mma_128x256x32'],
])('%s runs %s at %i × %i × %i with %s', async (arch, dtype, m, n, k, kernel) => {
  const plan = planMatmul(await simulated(arch), { a: { shape: [m, k], dtype }, b: { shape: [k, n], dtype } });
  expect(plan.sku.name).toBe(`matmul_${dtype}_${kernel}`);
});

test('a forced tile needs sizes that are powers of two', async () => {
  const [device, operand] = [await simulated('sm_80'), { shape: [64, 64], dtype: 'float32' } as const];
  expect(planMatmul(device, { a: operand, b: operand, tile: tileConfigs.cuda }).sku.tile).toEqual(tileConfigs.cuda);
  expect(() => planMatmul(device, { a: operand, b: operand, tile: tileConfigs.cpuAvx })).toThrow(/powers of two.*48/);
});

test.each<[string, Arch]>([
  ['tiled_32x32x8_4x4', 'sm_75'],
  ['mma_64x64x32', 'sm_80'],
])('%s is the same code on %s as on sm_90a', async (kernel, arch) => {
  const operand = { shape: [64, 64], dtype: 'float16' } as const;
  const codeOn = async (gpu: Arch) =>
    planMatmul(await simulated(gpu), { a: operand, b: operand, sku: `matmul_float16_${kernel}` }).source!.split(
      '.entry',
    )[1];
  expect(await codeOn(arch)).toBe(await codeOn('sm_90a'));
});
