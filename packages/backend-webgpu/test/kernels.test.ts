// The kernels that WebGPU gets, on the interpreter, which finds the races and stray accesses that a GPU would hide.
import { conformanceCases, referenceDevice } from '@warpweft/conformance';
import { conv1d, conv2d, convTranspose1d, convWeightGrad } from '@warpweft/conv';
import { matmul, tileConfigs, type TileConfig } from '@warpweft/gemm';
import { simtKernel } from '@warpweft/gpu';
import type { Device, Tensor } from '@warpweft/tensor';
import { only } from '@warpweft/tooling/conformance';
import { describe, expect, test } from 'vitest';

import { targetOf } from '../src/target.js';
import { cheap, profile } from './profile.js';
import { interpretedDevice, leastAdapter } from './targets.js';

const target = targetOf(leastAdapter);
const device = interpretedDevice(target);
const reference = referenceDevice();

// test/extra has the cases that take seconds each.
for (const { name, run } of only(conformanceCases(profile), cheap)) test(name, () => run(device));

function integers(on: Device, shape: number[]) {
  const length = shape.reduce((size, extent) => size * extent, 1);
  return on.tensor(
    Array.from({ length }, (_, at) => ((at * at + shape[0]) % 7) - 3),
    { shape },
  );
}

async function expectLikeReference(on: Device, compute: (on: Device, tile?: TileConfig) => Tensor, tile?: TileConfig) {
  const withoutSignedZeros = async (tensor: Tensor) =>
    Array.from((await tensor.read()) as Float32Array, (value) => value + 0);
  expect(await withoutSignedZeros(compute(on, tile))).toEqual(await withoutSignedZeros(compute(reference)));
}

const twoStages = interpretedDevice({
  ...target,
  kernelFor: (tile) => simtKernel(tile, { stages: 2, unrolled: true }),
});

describe.for([
  ['one stage', device],
  ['two stages', twoStages],
] as const)('with %s', ([, on]) => {
  test.for([
    [1, 1, 1, 1, 1],
    [6, 10, 3, 2, 5],
    [48, 8, 8, 6, 8],
    [12, 20, 28, 4, 4],
    [7, 16, 2, 1, 2],
  ])('the tile %j', async (sizes) => {
    const [blockM, blockN, blockK, threadM, threadN] = sizes;
    const tile = { blockM, blockN, blockK, threadM, threadN };
    await expectLikeReference(on, (on, tile) => matmul(integers(on, [13, 36]), integers(on, [36, 24]), { tile }), tile);
    await expectLikeReference(
      on,
      (on, tile) => matmul(integers(on, [9, 16]).transpose(), integers(on, [21, 9]).transpose(), { tile }),
      tile,
    );
    await expectLikeReference(
      on,
      (on, tile) => matmul(integers(on, [3, 0]), integers(on, [0, 4]), { tile, bias: integers(on, [4]) }),
      tile,
    );
    await expectLikeReference(
      on,
      (on, tile) => conv2d(integers(on, [2, 3, 5, 4]), integers(on, [5, 3, 2, 3]), { padding: 1, tile }),
      tile,
    );
  });
});

test('a tiled kernel skips absent terms even beside an infinity', async () => {
  const spiked = (on: Device, shape: number[]) => {
    const tensor = integers(on, shape);
    tensor.reshape([-1]).slice(0, 0, 1).write([Infinity]);
    return tensor;
  };
  const { simple } = tileConfigs;
  await expectLikeReference(
    device,
    (on, tile) => convTranspose1d(integers(on, [1, 2, 5]), spiked(on, [2, 3, 3]), { stride: 2, tile }),
    simple,
  );
  await expectLikeReference(
    device,
    (on, tile) =>
      convWeightGrad(integers(on, [1, 2, 5]), spiked(on, [1, 3, 5]), { weightShape: [3, 2, 3], padding: 1, tile }),
    simple,
  );
});

test('a grid past the limit folds', async () => {
  const cramped = interpretedDevice({ ...target, maxGrid: [3, 3, 9] });
  await expectLikeReference(cramped, (on) => matmul(integers(on, [23, 2, 2]), integers(on, [23, 2, 2])));
});

test('on a target that has them, 64-bit indices reach cells past 2^32', async () => {
  const wide = interpretedDevice({ ...target, hasInt64: true }, ({ name }) => name);
  const far = (on: Device, tile?: TileConfig) =>
    conv1d(integers(on, [1, 2, 3]), integers(on, [9, 2, 2]), { padding: 2 ** 32, stride: 2 ** 32, tile });
  await expectLikeReference(wide, far);
  await expectLikeReference(wide, far, tileConfigs.simple);
  expect(() => far(device)).toThrow(expect.objectContaining({ code: 'LIMIT_EXCEEDED' }));
});
