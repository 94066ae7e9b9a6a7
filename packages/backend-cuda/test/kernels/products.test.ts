// Each kind of tiled kernel on the simulator, with race detection. test/extra has every tile, dtype and layout.
import { conv1d } from '@warpweft/conv';
import { encode } from '@warpweft/dtype';
import { matmul } from '@warpweft/gemm';
import { activate } from '@warpweft/ops';
import { expect, test } from 'vitest';

import { expectExactProduct, LAYOUTS, simulated, upload } from './products.js';

test.each([LAYOUTS[0], LAYOUTS[3]])('mma.sync multiplies %s operands, once round the ring and more', async (layout) => {
  const device = await simulated('sm_80');
  await expectExactProduct(device, { kernel: 'mma_64x64x32', dtype: 'bfloat16', layout, sizes: [64, 72, 168] });
  await expectExactProduct(device, { kernel: 'mma_64x64x64', dtype: 'int8', layout, sizes: [64, 48, 336] });
});

test.each([LAYOUTS[0], LAYOUTS[3]])('wgmma multiplies %s operands, once round the ring and more', async (layout) => {
  const device = await simulated('sm_90a');
  await expectExactProduct(device, { kernel: 'wgmma_128x128x64', dtype: 'float16', layout, sizes: [120, 128, 264] });
});

test.each(['float8_e4m3fn', 'float8_e5m2'] as const)('every %s reaches the tensor cores exactly', async (dtype) => {
  const device = await simulated('sm_80');
  const codes = device.fromBytes(Uint8Array.from(Array(256).keys()), { dtype, shape: [256, 1] });
  const one = device.fromBytes(encode([1], dtype), { dtype, shape: [1, 1] });
  const product = matmul(codes, one, { sku: `matmul_${dtype}_mma_64x64x32`, outDType: 'float32' });
  expect(await product.read()).toEqual((await codes.cast('float32').read()).map((value) => value + 0));
});

test('the tensor cores take uint8 as unsigned', async () => {
  const device = await simulated('sm_80');
  const [a, b] = [
    upload(device, 'uint8', [1, 64], Array(64).fill(255)),
    upload(device, 'uint8', [64, 2], Array(64).fill([255, 128]).flat()),
  ];
  const sums = matmul(a, b, { outDType: 'uint32', sku: 'matmul_uint8_mma_64x64x64' });
  expect([...(await sums.read())]).toEqual([4161600, 2088960]);
});

// The simulator rounds rcp.approx and ex2.approx correctly. The PTX ISA lets them be 1 and 2 units off.
test.each([
  [1, -2],
  [-1, 2],
])('activations keep their bounds with rcp %i and ex2 %i units off', async (rcp, ex2) => {
  const device = await simulated('sm_80', false, (ptx) =>
    ptx.replace(/(rcp|ex2)\.approx\S*\s+(%\w+),.*;/g, (line, op, result) => {
      const units = op === 'rcp' ? rcp : ex2;
      return `${line} { .reg .b32 bits; mov.b32 bits, ${result}; add.s32 bits, bits, ${units}; mov.b32 ${result}, bits; }`;
    }),
  );
  const xs = Float32Array.from({ length: 1000 }, (_, at) => (at - 499.5) / 64);
  const [single, double] = [device.tensor(xs), device.tensor(Float64Array.from(xs))];
  const scales = {
    sigmoid: () => 1,
    silu: Math.abs,
    gelu: Math.abs,
    gelu_tanh: Math.abs,
    tanh: (x: number) => Math.min(Math.abs(x), 1),
  };
  for (const [name, scaleAt] of Object.entries(scales)) {
    const [actual, exact] = await Promise.all([single, double].map((x) => activate(x, name as 'tanh').read()));
    const errors = Array.from(xs, (x, at) => Math.abs(actual[at] - exact[at]) / (2 ** -23 * scaleAt(x)));
    expect(Math.max(...errors), name).toBeLessThanOrEqual(16);
  }
});

test('sums from the tensor cores round to the nearest bfloat16, ties to even', async () => {
  const device = await simulated('sm_80');
  const terms = upload(device, 'bfloat16', [4, 2], [1, 3 / 512, 1, 1 / 256, 1, 3 / 256, -1, -3 / 256]);
  const sums = matmul(terms, upload(device, 'bfloat16', [2, 1], [1, 1]), { sku: 'matmul_bfloat16_mma_64x64x32' });
  expect(await sums.readBytes()).toEqual(new Uint8Array(Uint16Array.of(0x3f81, 0x3f80, 0x3f82, 0xbf82).buffer));
});

test.each([
  ['int8', 'mma_64x64x64'],
  ['float16', 'wgmma_128x128x64'],
] as const)('sums of %s from %s take a scale for each column', async (dtype, kernel) => {
  const device = await simulated('sm_90a');
  const [a, b] = [upload(device, dtype, [2, 2], [1, 2, -3, 4]), upload(device, dtype, [2, 3], [1, 0, 5, 1, -2, 0])];
  const scale = device.tensor([0.5, 0.25, -2]);
  const product = matmul(a, b, { scale, outDType: 'float32', sku: `matmul_${dtype}_${kernel}` });
  expect([...(await product.read())]).toEqual([1.5, -1, -10, 0.5, -2, 30]);
});

test('a convolution on wgmma finds its windows past 2³² cells of padding', async () => {
  const device = await simulated('sm_90a');
  const [input, weight] = [upload(device, 'float16', [1, 1, 2], [1, 2]), upload(device, 'float16', [1, 1, 2], [3, 4])];
  const out = conv1d(input, weight, { stride: 2 ** 32, padding: 2 ** 32, sku: 'conv_float16_wgmma_128x128x64' });
  expect([...(await out.cast('float32').read())]).toEqual([0, 11, 0]);
});
