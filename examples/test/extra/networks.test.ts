// The networks on every kind of device, scaled down for the simulators.
import { cpu } from '@warpweft/backend-cpu';
import { viewOf } from '@warpweft/tensor/internal';
import { afterAll, describe, expect, test, vi } from 'vitest';

import { load } from '../../src/networks/layers.js';
import { DEVICES } from '../support/devices.js';
import { errorOf, fileOf, inputOf, SMALL, TOLERANCE } from '../support/networks.js';

const host = await cpu({ threads: 1 });
afterAll(() => host.close());

describe.each(DEVICES)('on %s', (_, open, skip) => {
  test.skipIf(skip).each(Object.entries(SMALL))(
    "%s gives the CPU's result, with one upload and one read",
    async (_, seeded) => {
      const file = await fileOf(host, seeded);
      const expected = await load(host, file, seeded.build)(inputOf(host, seeded)).read();

      await using device = await open();
      const network = load(device, file, seeded.build);
      const { backend } = viewOf('test', 'tensor', device.zeros([1])).runtime;
      const transfers = [vi.spyOn(backend, 'upload'), vi.spyOn(backend, 'download'), vi.spyOn(backend, 'synchronize')];
      expect(errorOf(await network(inputOf(device, seeded)).read(), expected)).toBeLessThan(TOLERANCE);
      expect(transfers.map(({ mock }) => mock.calls.length)).toEqual([1, 1, 0]);
    },
  );
});
