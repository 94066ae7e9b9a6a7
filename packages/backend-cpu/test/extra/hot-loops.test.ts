// The addon that was built here, and the kernels as clang builds them. arm.test.ts has GCC's for Arm.
import { isFull } from '@warpweft/tooling/conformance';
import { addonFolder } from '@warpweft/tooling/native';
import { findProgram, lacks } from '@warpweft/tooling/testing';
import { describe } from 'vitest';

import { testHotLoops } from './hot-loops.js';
import { buildKernelsWithClang, tools } from './pipe/builds.js';
import { BUILD_TIMEOUT_MS } from './pipe/device.js';

const isLinuxOnX86 = process.platform === 'linux' && process.arch === 'x64';

describe.skipIf(!isLinuxOnX86 || lacks('objdump', findProgram('objdump')))('hot loops', () => {
  testHotLoops("the addon's kernels", 'x64', () => `${addonFolder()}/warpweft_cpu.node`);

  describe.skipIf(!isFull || lacks('clang++', tools.clang) || lacks('the Arm cross-compiler', tools.armCompiler))(
    'under clang',
    () => {
      for (const arch of ['x64', 'arm64'] as const) {
        testHotLoops(`the kernels for ${arch}`, arch, () => buildKernelsWithClang(arch), BUILD_TIMEOUT_MS);
      }
    },
  );
});
