// The conformance suite as WGSL, in Node, through Dawn, on lavapipe.
import { conformanceCases, type Effort } from '@warpweft/conformance';
import { planMatmul } from '@warpweft/gemm';
import { gpuCases, only, unlessFull } from '@warpweft/tooling/conformance';
import { lacksLavapipe } from '@warpweft/tooling/testing';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { create } from 'webgpu';

import { WebGpuBackend } from '../../src/backend.js';
import { webgpu, type WebGpuDevice } from '../../src/index.js';
import { likeOtherFormats, profile } from '../profile.js';

const casesAt = (effort: Effort) => only(conformanceCases({ ...profile, effort }), unlessFull([likeOtherFormats]));
const cases = gpuCases(WebGpuBackend, casesAt, { compilesSlowly: true });

describe.skipIf(lacksLavapipe())('on lavapipe', () => {
  let unsafe: GPU; // Dawn crashes if it is collected before its devices.
  let [device, withMatrices]: WebGpuDevice[] = [];
  beforeAll(async () => {
    device = await webgpu();
    unsafe = create(['enable-dawn-features=allow_unsafe_apis']);
    withMatrices = await webgpu({ adapter: (await unsafe.requestAdapter())! });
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

  // With that flag, a device has all the kernels of one without.
  const onMatrices = only(cases, ['*/edges/float16']);
  for (const one of cases) test(one.name, () => one.run(onMatrices.includes(one) ? withMatrices : device), 0);
});
