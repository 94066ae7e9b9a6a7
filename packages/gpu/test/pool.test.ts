// Windows that lanes share, in both layouts. The conformance suite has the geometry.
import { avgPool2d, maxPool2d } from '@warpweft/conv';
import { describe, expect, test } from 'vitest';

import { interpretedGpu, scrambled } from './gpus.js';

describe.for([
  ['channels-first', 32],
  ['channels-last', 32],
  ['channels-last', undefined],
] as const)('%s, with subgroups of %s', ([layout, subgroupSize]) => {
  test.for([
    [8, 7],
    [3, 40],
    [132, 6],
  ])('a window over the whole of %j is shared, padded or not', async ([channels, size]) => {
    const { device, kernels } = interpretedGpu({ subgroupSize });
    const values = scrambled(channels * size * size, size).map((value, at) => value - 5 - Math.floor(at / size ** 2));
    const planes = Array.from({ length: channels }, (_, at) => values.slice(at * size ** 2, (at + 1) * size ** 2));
    const first = device.tensor(values, { shape: [1, channels, size, size] });
    const image = layout === 'channels-first' ? first : first.permute([0, 2, 3, 1]).copy();
    const options = { kernel: size + 2, padding: 1, layout };

    const largest = planes.map((plane) => Math.max(...plane));
    const means = planes.map((plane) => Math.fround(plane.reduce((a, b) => a + b) / plane.length));
    expect([...(await avgPool2d(image, { ...options, countPadding: false }).read())]).toEqual(means);
    expect([...(await maxPool2d(image, options).read())]).toEqual(largest);
    expect(JSON.stringify(kernels.definitions.at(-1)?.body)).toMatch(/"kind":"(shuffle|barrier)"/);

    expect([...(await avgPool2d(image, { kernel: size, layout }).read())]).toEqual(means);
    expect([...(await maxPool2d(image, { kernel: size, layout }).read())]).toEqual(largest);
    expect(kernels.definitions.slice(-2).map(({ name }) => name)).toEqual(['mean', 'max']);
  });
});

test('a broadcast image counts each of its cells', async () => {
  const image = interpretedGpu().device.tensor([3]).broadcastTo([1, 2, 4, 4]);
  expect([...(await avgPool2d(image, { kernel: 2 }).read())]).toEqual(Array(8).fill(3));
});
