// The paths of the tensor-core kernels that the conformance suite's small, odd sizes seldom take.
import { conv2d } from '@warpweft/conv';
import type { DType } from '@warpweft/dtype';
import { matmul } from '@warpweft/gemm';
import { expect, test } from 'vitest';

import { expectExactProduct, LAYOUTS, scrambled, simulated, upload, type Arch } from '../../kernels/products.js';

const TIMEOUT = 120_000;

test.each<[string, Arch, DType, number, number]>([
  ['mma_128x256x32', 'sm_89', 'float16', 256, 32],
  ['mma_128x256x64', 'sm_80', 'int8', 256, 64],
  ['mma_128x128x32', 'sm_80', 'float8_e4m3fn', 128, 32],
  ['mma_128x128x64', 'sm_120', 'int8', 128, 64],
  ['wgmma_128x256x64', 'sm_90a', 'bfloat16', 256, 64],
])(
  '%s on %s fills its whole tile from %s in every layout',
  async (kernel, arch, dtype, n, blockK) => {
    for (const [position, layout] of LAYOUTS.entries()) {
      const k = position * blockK + 16 + (position === 3 ? blockK : 0);
      await expectExactProduct(await simulated(arch, position % 2 === 0), {
        kernel,
        dtype,
        layout,
        sizes: [128, n, k],
      });
    }
  },
  TIMEOUT,
);

test.each<[string, DType, number]>([
  ['mma_64x64x32', 'float16', 32],
  ['mma_64x64x64', 'int8', 64],
  ['wgmma_128x128x64', 'float16', 64],
])(
  '%s takes any number of tiles, copies of 4 and 8 bytes, and unaligned operands',
  async (kernel, dtype, blockK) => {
    const device = await simulated('sm_90a');
    for (const tiles of [0, 1, 2, 3, 4, 9]) {
      await expectExactProduct(device, { kernel, dtype, layout: 'NN', sizes: [16, 16, tiles * blockK] });
    }
    await expectExactProduct(device, { kernel, dtype, layout: 'NN', sizes: [20, 36, 4 * blockK + 4] });
    await expectExactProduct(device, { kernel, dtype, layout: 'NN', sizes: [16, 32, 5 * blockK], offset: 1 });
  },
  TIMEOUT,
);

test.each(['mma_64x64x32', 'wgmma_128x256x64'])(
  '%s fills the padding of a channels-last convolution with zeros',
  async (kernel) => {
    const device = await simulated('sm_90a');
    const input = upload(device, 'float16', [2, 5, 6, 24], scrambled(1440, 1));
    const weight = upload(device, 'float16', [16, 3, 3, 24], scrambled(3456, 2)).permute([0, 3, 1, 2]);
    const options = { layout: 'channels-last', padding: 1, stride: [1, 2], outDType: 'float32' } as const;
    const by = (name: string) => conv2d(input, weight, { ...options, sku: `conv_float16_${name}` }).read();
    expect(await by(kernel)).toEqual(await by('direct'));
  },
  TIMEOUT,
);

test(
  'offsets stay right past 2³¹ elements',
  async () => {
    const device = await simulated('sm_80');
    // The first and last rows of a vast matrix. The rest is never touched, so it takes no memory.
    const rows = 2 ** 26 + 2;
    const a = device.zeros([rows, 32], { dtype: 'int8' }).slice(0, 0, rows, rows - 1);
    const dense = upload(device, 'int8', [2, 32], scrambled(64, 1));
    dense.copy({ out: a });
    const b = upload(device, 'int8', [32, 16], scrambled(512, 2));
    const expected = await matmul(dense, b, { outDType: 'int32' }).read();
    for (const kernel of ['mma_64x64x64', 'tiled_32x32x8_4x4', 'rows2', 'direct']) {
      expect(await matmul(a, b, { outDType: 'int32', sku: `matmul_int8_${kernel}` }).read(), kernel).toEqual(expected);
    }
  },
  TIMEOUT,
);

test.each(['mma_64x64x32', 'wgmma_128x128x64'])(
  '%s sums a long depth in blocks',
  async (kernel) =>
    expectExactProduct(await simulated('sm_90a'), { kernel, dtype: 'float16', layout: 'NN', sizes: [8, 8, 8200] }),
  TIMEOUT,
);
