// Every x86 kernel under AddressSanitizer and UndefinedBehaviorSanitizer. AVX-512 and its extensions are emulated.
import { isFull } from '@warpweft/tooling/conformance';
import { lacks } from '@warpweft/tooling/testing';
import { beforeAll, describe, test } from 'vitest';

import type { CpuOptions } from '../../dist/index.js';
import { loadAddon } from '../../dist/native/addon.js';
import { fuzzJobs } from '../support/fuzz.js';
import { testGroupedKernels } from '../support/grouped.js';
import { testQuantizedKernels } from '../support/quantized.js';
import { testSameBits } from '../support/same-bits.js';
import { BYTE_PRODUCTS, testConformance } from '../support/suites.js';
import { PipeAddon, type PipeOptions } from './pipe/addon.js';
import { buildSanitized, tools } from './pipe/builds.js';
import { BUILD_TIMEOUT_MS, usePipeDevice } from './pipe/device.js';

const ONE_DTYPE_PER_KERNEL = ['matmul/edges/{float16,complex64,int8,int64}', 'conv/edges/float64'];
const ALL_BUT_LARGE = ['!*/{large,thresholds}', '!pitfalls/*65535'];
const lacksAvx2 = process.arch !== 'x64' || lacks('AVX2', loadAddon().isas.includes('avx2'));

describe.skipIf(lacksAvx2 || lacks('clang++', tools.clang) || lacks('SIMDe', tools.simde))('sanitized', () => {
  let runner: string[];
  beforeAll(async () => void (runner = await buildSanitized()), BUILD_TIMEOUT_MS);

  const use = (options: CpuOptions & PipeOptions) => usePipeDevice(() => runner, { ...options, threads: 2 });

  describe('portable', () => testConformance(use({ isa: 'portable' }), 'smoke', ONE_DTYPE_PER_KERNEL));
  describe('AVX2', () =>
    testConformance(use({ isa: 'avx2', hides: /vnni/ }), isFull ? 'light' : 'smoke', isFull ? ALL_BUT_LARGE : []));
  describe('AVX2 with VNNI', () => testConformance(use({ isa: 'avx2' }), 'smoke', BYTE_PRODUCTS));
  describe('AVX-512', () => testConformance(use({ isa: 'avx512', hides: /vnni/ }), 'smoke', ['matmul/*/int8']));
  describe('AVX-512 with VNNI and BF16', () => {
    const device = use({ isa: 'avx512' });
    testConformance(device, 'smoke');
    testGroupedKernels(device);
    testSameBits([device], ['float32', 'float64']);
  });

  describe.each([{ isa: 'avx2', hides: /vnni/ }, { isa: 'avx2' }, { isa: 'avx512' }] as const)(
    'quantised weights with %o',
    (options) => testQuantizedKernels(use(options)),
  );

  test('a damaged job is refused, or runs within its operands and its scratch memory', async () => {
    const addon = new PipeAddon(runner);
    fuzzJobs(addon, 'avx2', 4000);
    await addon.end();
  });
});
