// Test suites that run on whatever device they are given: the addon's, or one behind a pipe.
import { conformanceCases, type Effort } from '@warpweft/conformance';
import { tileConfigs } from '@warpweft/gemm';
import { only } from '@warpweft/tooling/conformance';
import { afterAll, beforeAll, test } from 'vitest';

import { cpu, type CpuDevice, type CpuOptions } from '../../dist/index.js';

export const BYTE_PRODUCTS = ['{matmul,conv}/*/{int8,uint8}', 'matmul/*/bool'];

/** Opens a device for the tests of one `describe`. */
export function useDevice(options?: CpuOptions): () => CpuDevice {
  let device: CpuDevice;
  beforeAll(async () => void (device = await cpu(options)));
  afterAll(() => device.close());
  return () => device;
}

/** `patterns` are those of `only`. */
export function testConformance(device: () => CpuDevice, effort: Effort, patterns: string[] = []) {
  const cases = conformanceCases({ revision: 'latest', effort, tiles: [tileConfigs.cpuAvx, tileConfigs.cpuNeon] });
  for (const { name, run } of only(cases, patterns)) test(name, () => run(device()));
}
