// What Metal's compiler insists on and no compiler here checks, and the shape of the simdgroup convolution.
import { planConv } from '@warpweft/conv';
import { planMatmul } from '@warpweft/gemm';
import { constant } from '@warpweft/kernel-ir';
import { beforeAll, describe, expect, test } from 'vitest';

import type { KernelSource } from '../src/driver.js';
import { printExpression } from '../src/msl/expressions.js';
import { failure, hasSimulator, recording } from './drivers.js';
import { kernelsOfEveryFamily } from './families.js';

const matches = (source: string, pattern: RegExp) => [...source.matchAll(pattern)].map((match) => match[1] ?? match[0]);

describe.runIf(hasSimulator)('every family of kernel', () => {
  let kernels: KernelSource[];
  beforeAll(async () => void (kernels = await kernelsOfEveryFamily()));

  test('is here', () => {
    const names = kernels.map(({ functionName }) => functionName).join();
    const products = ['simdgroup_32x32x32', 'simdgroup_64x64x16', 'tiled', 'direct', 'subgroup32', 'add_slices'];
    for (const family of [
      ...products,
      'linear',
      'repack',
      'depthwise',
      'im2col',
      'col2im',
      'copy',
      'cast',
      'warpweft_add',
    ]) {
      expect(names).toContain(family);
    }
    expect(kernels.some(({ source }) => source.includes('ulong blockCount'))).toBe(true);
  });

  test('has only attributes that Metal knows, with their types', () => {
    const attributes = kernels.flatMap(({ source }) => matches(source, /^.*\[\[.*$/gm));
    const kinds = attributes.map((line) =>
      line
        .trim()
        .replace(/\d+\)/, 'N)')
        .replace(/^(const )?device \w+\* \w+/, 'device T*'),
    );
    expect([...new Set(kinds)].sort()).toEqual([
      '[[max_total_threads_per_threadgroup(N)]]',
      'constant Arguments& args [[buffer(N)]],',
      'device T* [[buffer(N)]],',
      'uint simdgroup_index [[simdgroup_index_in_threadgroup]],',
      'uint thread_index [[thread_index_in_threadgroup]],',
      'uint3 threadgroup_position [[threadgroup_position_in_grid]],',
      'uint3 threadgroups [[threadgroups_per_grid]]',
    ]);
  });

  test('numbers its buffers from 0, and declares the threads that it is launched with', () => {
    for (const { source, threads } of kernels) {
      const indices = matches(source, /\[\[buffer\((\d+)\)/g).map(Number);
      expect(indices).toEqual([...indices.keys()]);
      expect(matches(source, /max_total_threads_per_threadgroup\((\d+)/g)).toEqual([`${threads}`]);
    }
  });

  test('orders threadgroup memory at every barrier', () => {
    const flags = kernels.flatMap(({ source }) => matches(source, /barrier\((.*)\)/g));
    expect(new Set(flags)).toEqual(new Set(['mem_flags::mem_threadgroup']));
  });

  test('keeps within 32 KB of threadgroup memory, and to what every Mac has', () => {
    for (const { source } of kernels) {
      const arrays = [...source.matchAll(/threadgroup (\w+) \w+\[(\d+)\];/g)];
      expect(matches(source, /\bthreadgroup\b/g)).toHaveLength(arrays.length);
      const bytes = arrays.map(([, type, length]) => (type.endsWith('long') ? 8 : 4) * Number(length));
      expect(bytes.reduce((sum, part) => sum + part, 0)).toBeLessThanOrEqual(32768);
      expect(source).not.toMatch(/\b(double|bfloat|long long)\b/);
    }
  });
});

describe.runIf(hasSimulator)('planning', () => {
  const operand = (...shape: number[]) => ({ shape, dtype: 'float32' as const });
  const patches = { input: operand(1, 3, 224, 224), weight: operand(1024, 3, 14, 14), stride: 14 };

  test('the convolution takes 32 × 32 × 32 tiles with 128 threads, at a pitch of 36', async () => {
    const { device } = await recording();
    const { source } = planConv(device, { ...patches, sku: 'conv_float32_simdgroup_32x32x32' });
    expect(source).toContain('max_total_threads_per_threadgroup(128)');
    expect(matches(source!, /threadgroup float \w+\[(\d+)\]/g)).toEqual([`${32 * 36}`, `${32 * 36}`]);
    expect(matches(source!, /simdgroup_float8x8 sums/g)).toHaveLength(4);
    expect(matches(source!, /simdgroup_load\(.*\], (\d+)/g)).toEqual(['36', '36', '36', '36']);
    for (const tile of ['lhsTile', 'rhsTile']) {
      expect(matches(source!, new RegExp(`^ *${tile}_0\\[.* = `, 'gm'))).toHaveLength(8);
    }
    // Of a thread's 8 taps, only the first is found by dividing.
    expect(matches(source!, /\/ args.\w+_groups2/g)).toHaveLength(2);
  });

  test('simdgroup kernels come first, and one thread for each output last', async () => {
    const { device } = await recording();
    const { sku, candidates } = planConv(device, patches);
    expect(sku.name).toContain('simdgroup');
    expect(candidates.at(-1)).toBe('conv_float32_direct');
    expect(planMatmul(device, { a: operand(2048, 2048), b: operand(2048, 2048) }).sku.name).toContain('simdgroup_64');
    expect(planConv(device, { ...patches, accumulation: 'sequential' }).sku.name).toContain('tiled');
  });

  test('a GPU without simdgroup matrices gets the portable kernels', async () => {
    const { device } = await recording({ simdgroupMatrices: false });
    expect(planConv(device, patches).candidates.join()).not.toMatch(/simdgroup|subgroup/);
  });

  test('float64, and a tile past 32 KB, are refused', async () => {
    const { device } = await recording();
    const double = { shape: [2, 2], dtype: 'float64' } as const;
    expect(() => planMatmul(device, { a: double, b: double })).toThrow(failure('UNSUPPORTED_DTYPE', 'float64'));
    const tile = { blockM: 128, blockN: 128, blockK: 32, threadM: 8, threadN: 8 };
    expect(() => planMatmul(device, { a: operand(9, 9), b: operand(9, 9), tile })).toThrow(
      failure('LIMIT_EXCEEDED', 'this device allows 32768'),
    );
  });
});

test.each([
  [constant('f32', 3), '3.0f'],
  [constant('f32', -0), '-0.0f'],
  [constant('f32', 2 ** 100), '1.2676506002282294e+30f'],
  [constant('i32', -(2 ** 31)), 'int(0x80000000u)'],
  [constant('i64', -5), '-5l'],
  [constant('u64', -1), '0xfffffffffffffffful'],
  [constant('f32', -1).neg().neg(), '-(-(-1.0f))'],
])('expression %# prints with its own type', ({ node }, text) => expect(printExpression(node)).toBe(text));
