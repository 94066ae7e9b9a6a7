// The NEON kernels, cross-compiled as they are shipped, and emulated by qemu.
import { planMatmul } from '@warpweft/gemm';
import { isFull } from '@warpweft/tooling/conformance';
import { lacks } from '@warpweft/tooling/testing';
import { beforeAll, describe, expect, test } from 'vitest';

import { testQuantizedKernels } from '../support/quantized.js';
import { testSameBits } from '../support/same-bits.js';
import { BYTE_PRODUCTS, testConformance } from '../support/suites.js';
import { buildForArm, tools } from './pipe/builds.js';
import { BUILD_TIMEOUT_MS, usePipeDevice } from './pipe/device.js';

describe.skipIf(lacks('the Arm cross-compiler', tools.armCompiler) || lacks('qemu-aarch64', tools.qemu))('NEON', () => {
  let commandFor: (processor: string) => string[];
  beforeAll(async () => void (commandFor = await buildForArm()), BUILD_TIMEOUT_MS);

  describe.each([
    { processor: 'neoverse-n1', forBytes: /_neondot$/, patterns: undefined },
    { processor: 'cortex-a53', forBytes: /_neon$/, patterns: BYTE_PRODUCTS },
  ])('on a $processor', ({ processor, forBytes, patterns }) => {
    const device = usePipeDevice(() => commandFor(processor), { threads: 2 });

    test('uses dot products only if the processor has them', () => {
      const operand = { shape: [128, 128], dtype: 'int8' } as const;
      expect(planMatmul(device(), { a: operand, b: operand }).sku.name).toMatch(forBytes);
    });
    testConformance(device, isFull ? 'light' : 'smoke', patterns);
    if (!patterns) testSameBits([device], ['float32', 'float64']);
  });

  describe.each(['neoverse-n1', 'max'])('quantised weights on a %s', (processor) =>
    testQuantizedKernels(usePipeDevice(() => commandFor(processor), { threads: 2 })),
  );
});
