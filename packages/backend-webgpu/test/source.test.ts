// What each kind of adapter is given, and what WGSL's rules ask of the text.
import { planMatmul } from '@warpweft/gemm';
import { buffer, createLaunch } from '@warpweft/kernel-ir';
import { expect, test } from 'vitest';

import { targetOf, type Capabilities } from '../src/target.js';
import { printShader } from '../src/wgsl/print.js';
import { interpretedDevice, leastAdapter } from './targets.js';

function planOn(adapter: Partial<Capabilities>, size: number, dtype: 'float32' | 'int8' = 'float32') {
  const a = { shape: [size, size], dtype };
  return planMatmul(interpretedDevice(targetOf({ ...leastAdapter, ...adapter })), { a, b: a });
}

test.each([
  ['nvidia', 'lovelace', 32768],
  ['amd', 'rdna-3', 32768],
  ['intel', 'gen-12hp', 32768],
  ['intel', 'xe-2hpg', 32768],
  ['', '', 32768],
  ['apple', 'metal-3', 16384],
  ['intel', 'xe-2lpg', 8192],
  ['qualcomm', 'adreno-7xx', 4096],
  ['google', 'swiftshader', 256],
])('"%s %s" is filled by %i threads', (vendor, architecture, threads) => {
  expect(targetOf({ ...leastAdapter, info: { vendor, architecture } }).threadsToFill).toBe(threads);
});

test('512³ gives a large GPU at least 64 workgroups, and only a software adapter gets unstaged kernels', () => {
  const { sku, candidates } = planOn({ info: { vendor: 'nvidia' } }, 512);
  const slices = sku.name.endsWith('splitk') ? 2 : 1;
  expect((slices * 512 ** 2) / (sku.tile!.blockM * sku.tile!.blockN)).toBeGreaterThanOrEqual(64);
  expect(candidates.join()).not.toContain('unstaged');
  expect(planOn({ info: { isFallbackAdapter: true } }, 512).sku.name).toContain('unstaged');
});

test("a tile's inner loop takes four steps a turn", () => {
  expect(planOn({}, 2048).source).toMatch(/for \(var depthInTile.* \+= 4u\)/);
});

test('bytes are multiplied four at a time only where WGSL can', () => {
  expect(planOn({ hasPackedDot: true }, 2048, 'int8').sku.name).toBe('matmul_int8_dot_64x64x32');
  expect(planOn({}, 2048, 'int8').candidates.join()).not.toContain('dot');
});

test('a load whose guard is false stays in bounds, and off what other threads write', () => {
  const [input, out] = [false, true].map((writable, slot) => buffer({ element: 'u32', writable, span: 1, slot }));
  const launch = createLaunch({
    name: 'guarded',
    threads: 8,
    blocks: 1,
    spec: { input, out },
    emit(k, spec) {
      for (const memory of [spec.input, spec.out, k.shared('tile', 'u32', 1)])
        k.load(memory, k.thread, 1, k.thread.lt(1));
    },
  });
  const { source } = printShader(launch.define());
  expect(source).toContain('input[select(0u, args.input_start + thread, thread < 1u)]');
  expect(source).toMatch(/if thread < 1u \{\s+\w+ = out\[/);
  expect(source).toMatch(/if thread < 1u \{\s+\w+ = tile_0\[/);
});
