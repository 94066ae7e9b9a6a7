// The conformance suite on the simulator. It forces every candidate kernel in every dtype.
import { conformanceCases, type Effort } from '@warpweft/conformance';
import { simulatedDriver } from '@warpweft/metal-sim';
import { gpuCases, only } from '@warpweft/tooling/conformance';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';

import { MetalBackend } from '../../src/backend.js';
import { metal, type MetalDevice } from '../../src/index.js';
import { hasSimulator, warnings } from '../drivers.js';
import { PROFILE } from '../profile.js';

/**
 * With fast math off, NaN and infinity behave, although the backend does not promise the contract's bits. Past smoke
 * effort, the cases of special values demand those bits too.
 */
const casesAt = (effort: Effort) => [
  ...conformanceCases({ ...PROFILE, effort }),
  ...only(conformanceCases({ ...PROFILE, strictIeee: true }), ['*/special-values']),
];

// A GPU with simdgroup matrices has all the kernels of one without.
describe.runIf(hasSimulator).each([
  { simdgroupMatrices: false, cases: only(conformanceCases(PROFILE), ['{matmul,conv}/edges/float32']) },
  { simdgroupMatrices: true, cases: gpuCases(MetalBackend, casesAt) },
])('with simdgroupMatrices: $simdgroupMatrices', ({ simdgroupMatrices, cases }) => {
  let device: MetalDevice;
  beforeAll(async () => void (device = await metal({ driver: simulatedDriver({ simdgroupMatrices }) })));
  afterAll(() => device.close());

  test.each(cases)(
    '$name',
    async ({ run }) => {
      const warned = warnings();
      await run(device);
      expect(warned).toEqual([]);
    },
    600_000,
  );
});
