// The conformance suite as WGSL, in Node, through Dawn, on lavapipe.
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

import { conformanceCases, type Effort } from '@warpweft/conformance';
import { planMatmul } from '@warpweft/gemm';
import { gpuCases, only, unlessFull } from '@warpweft/tooling/conformance';
import { findInstalledTool, lacks, lacksLavapipe } from '@warpweft/tooling/testing';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { create } from 'webgpu';

import { WebGpuBackend } from '../../src/backend.js';
import { webgpu, type WebGpuDevice } from '../../src/index.js';
import { profile } from '../profile.js';

/** An adapter takes seconds to compile a tiled kernel, so the default tier runs few cases beyond those that force each. */
const SHARE = [
  '*/{edges,views}/float32',
  '{matmul,conv}/edges/float16',
  'matmul/edges/int8',
  'linear/weights/q6_K',
  'topK',
];
const casesAt = (effort: Effort) => only(conformanceCases({ ...profile, effort }), unlessFull(SHARE));
const cases = gpuCases(WebGpuBackend, casesAt);

const deno = findInstalledTool('runtimes/node_modules/@deno/linux-x64-glibc/deno');
const shaders = new Set<string>();

/** Notes every shader that a device compiles. */
function watch({ gpuDevice }: WebGpuDevice) {
  const create = gpuDevice.createShaderModule.bind(gpuDevice);
  gpuDevice.createShaderModule = (descriptor) => (shaders.add(descriptor.code), create(descriptor));
}

describe.skipIf(lacksLavapipe())('on lavapipe', () => {
  let [usual, unsafe]: GPU[] = []; // Dawn crashes if it is collected before its devices.
  let [device, withMatrices]: WebGpuDevice[] = [];
  beforeAll(async () => {
    [usual, unsafe] = [create([]), create(['enable-dawn-features=allow_unsafe_apis,vulkan_enable_f16_on_nvidia'])];
    // A software adapter chooses kernels of its own, so this one passes for a small GPU.
    const adapter = (await usual.requestAdapter())!;
    const { subgroupMinSize, subgroupMaxSize } = adapter.info;
    const value = { vendor: 'arm', subgroupMinSize, subgroupMaxSize };
    device = await webgpu({ adapter: Object.defineProperty(adapter, 'info', { value }) });
    withMatrices = await webgpu({ adapter: (await unsafe.requestAdapter())! });
    [device, withMatrices].forEach(watch);
  });
  afterAll(() => Promise.all([device.close(), withMatrices.close()]));

  test('a flag gives it subgroup matrices, for float16', () => {
    const a = { shape: [64, 64], dtype: 'float16' } as const;
    expect(planMatmul(withMatrices, { a, b: a }).candidates.join()).toContain('_matrix_');
  });

  test("attention and topK keep within WebGPU's default limits, and need no subgroups", async () => {
    await using plain = await webgpu({ device: await (await unsafe.requestAdapter())!.requestDevice() });
    for (const { run } of only(conformanceCases(profile), ['{attention,topK}/edges/float32'])) await run(plain);
  }, 0);

  // With that flag, and known to be software, a device has all the kernels of the other.
  const onMatrices = only(cases, ['*/edges/float16', 'linear/weights/q6_K']);
  for (const one of cases) test(one.name, () => one.run(onMatrices.includes(one) ? withMatrices : device), 0);

  test.skipIf(lacks('Deno', deno))(
    "naga, which is Firefox's compiler, takes every shader that those cases ran",
    () => {
      // It offers neither subgroups nor their matrices, so it would get no shuffle and no matrix kernel.
      const sources = [...shaders]
        .filter((source) => !source.includes('subgroup_matrix'))
        .map((source) => source.replace('enable subgroups;', '').replace(/subgroupShuffleXor\((.*), \d+u\)/g, '$1'));
      const program = fileURLToPath(new URL('naga.mjs', import.meta.url));
      const input = JSON.stringify([...sources, 'fn wrong() -> u32 { return 1f; }']);
      const printed = execFileSync(deno!, ['run', '--no-config', '--unstable-webgpu', program], {
        input,
        encoding: 'utf8',
      });
      expect(sources.length).toBeGreaterThan(0);
      expect(JSON.parse(printed)).toEqual([expect.stringContaining('wrong')]);
    },
    0,
  );
});
