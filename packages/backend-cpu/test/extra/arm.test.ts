// The NEON kernels, cross-compiled, and emulated by qemu.
import { planMatmul } from '@warpweft/gemm';
import { isFull } from '@warpweft/tooling/conformance';
import { lacks } from '@warpweft/tooling/testing';
import { beforeAll, describe, expect, test } from 'vitest';

import { testGroupedKernels } from '../support/grouped.js';
import { testQuantizedKernels } from '../support/quantized.js';
import { testSameBits } from '../support/same-bits.js';
import { BYTE_PRODUCTS, testConformance } from '../support/suites.js';
import { testHotLoops } from './hot-loops.js';
import { buildForArm, tools } from './pipe/builds.js';
import { BUILD_TIMEOUT_MS, usePipeDevice } from './pipe/device.js';

describe.skipIf(lacks('the Arm cross-compiler', tools.armCompiler) || lacks('qemu-aarch64', tools.qemu))('NEON', () => {
  let commandFor: (processor: string) => string[];
  beforeAll(async () => void (commandFor = await buildForArm()), BUILD_TIMEOUT_MS);

  describe.skipIf(!isFull)('optimised', () => testHotLoops("GCC's kernels", 'arm64', () => commandFor('max').at(-1)!));

  describe.each([
    {
      processor: 'max',
      forBytes: /_neoni8mm$/,
      forBFloats: /_neonbf16$/,
      patterns: [...BYTE_PRODUCTS, '{matmul,conv}/*/bfloat16'],
    },
    { processor: 'neoverse-n1', forBytes: /_neondot$/, forBFloats: /_neon$/, patterns: undefined },
    { processor: 'cortex-a53', forBytes: /_neon$/, forBFloats: /_neon$/, patterns: BYTE_PRODUCTS },
  ])('on a $processor', ({ processor, forBytes, forBFloats, patterns }) => {
    const device = usePipeDevice(() => commandFor(processor), { threads: 2 });

    test('uses dot and matrix instructions only if the processor has them', () => {
      const nameFor = (dtype: 'int8' | 'bfloat16') => {
        const operand = { shape: [128, 128], dtype };
        return planMatmul(device(), { a: operand, b: operand }).sku.name;
      };
      expect(nameFor('int8')).toMatch(forBytes);
      expect(nameFor('bfloat16')).toMatch(forBFloats);
    });
    testGroupedKernels(device);
    testConformance(device, isFull ? 'light' : 'smoke', patterns);
    if (!patterns) testSameBits([device], ['float32', 'float64']);
  });

  describe.each(['neoverse-n1', 'max'])('quantised weights on a %s', (processor) =>
    testQuantizedKernels(usePipeDevice(() => commandFor(processor), { threads: 2 })),
  );
});
