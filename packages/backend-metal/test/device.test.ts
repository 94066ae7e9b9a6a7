import { conv2d } from '@warpweft/conv';
import { matmul, planMatmul } from '@warpweft/gemm';
import { simulatedDriver } from '@warpweft/metal-sim';
import { add } from '@warpweft/tensor';
import { describe, expect, test, vi } from 'vitest';

import { metal, type MetalDevice } from '../src/index.js';
import { failure, hasSimulator, simulated, warnings } from './drivers.js';

const SIMDGROUP = { sku: 'matmul_float32_simdgroup_32x32x32' };
const PRODUCT = Float32Array.of(19, 22, 43, 50);

function operands(device: MetalDevice) {
  return { a: device.tensor([1, 2, 3, 4], { shape: [2, 2] }), b: device.tensor([5, 6, 7, 8], { shape: [2, 2] }) };
}

test.skipIf(process.platform === 'darwin')('is unavailable on another system', () =>
  expect(metal()).rejects.toEqual(failure('BACKEND_UNAVAILABLE', 'needs macOS')),
);

test.each([{ index: 0 }, { driver: {} }, { driver: null }, 'fast'])('refuses the options %o', (options) =>
  expect(metal(options as never)).rejects.toEqual(failure('INVALID_ARGUMENT', '^metal: ')),
);

test("refuses another backend's driver", () => {
  const driver = { open: () => Promise.reject(new Error('there is no such GPU')) };
  return expect(metal({ driver } as never)).rejects.toEqual(failure('INVALID_ARGUMENT', 'metal-sim'));
});

describe.runIf(hasSimulator)('on the simulator', () => {
  test('multiplies on simdgroup matrices', async () => {
    const device = await simulated();
    const { a, b } = operands(device);
    expect(device.info).toMatchObject({ backend: 'metal', simulated: true, simdgroupMatrices: true });
    expect(await matmul(a, b, SIMDGROUP).read()).toEqual(PRODUCT);
  });

  test.each([
    ['gives wrong float32 products', '$1, ulong2(0, 0), true);'],
    ['does not compile', '$1;'],
  ])('a simdgroup kernel that %s gives way to a portable one', async (reason, wrongLoad) => {
    const warned = warnings();
    const device = await simulated((source) => source.replace(/(simdgroup_load.*)\);/, wrongLoad));
    const square = { shape: [512, 512], dtype: 'float32' } as const;
    const plan = planMatmul(device, { a: square, b: square });
    expect(plan.sku.name).toContain('tiled');
    expect(plan.candidates.join()).not.toContain('simdgroup');
    expect(warned).toEqual([[expect.stringContaining(reason)]]);
  });

  describe('a fault planted in the convolution is caught:', () => {
    async function convolve(edit: (source: string) => string) {
      const device = await simulated((source) => (source.includes('warpweft_conv') ? edit(source) : source));
      const [input, weight] = [device.randn([1, 5, 6, 6]), device.randn([4, 5, 3, 3])];
      return conv2d(input, weight, { sku: 'conv_float32_simdgroup_32x32x32' }).read();
    }

    test.each([
      [0, /race: simdgroup 0 reads .* thread 0 wrote/],
      [1, /race: thread 0 writes .* simdgroup 0 read/],
    ])('barrier %i dropped', async (dropped, message) => {
      let seen = 0;
      const edit = (source: string) =>
        source.replace(/threadgroup_barrier.*/g, (line) => (seen++ === dropped ? '' : line));
      await expect(convolve(edit)).rejects.toEqual(failure('KERNEL_FAULT', message));
    });

    test('taps read past the end', () =>
      expect(convolve((source) => source.replaceAll('< args.k) ?', '<= args.k) ?'))).rejects.toEqual(
        failure('KERNEL_FAULT', 'out of bounds'),
      ));
  });

  test('a failure rejects the next wait, and any read of what was not written', async () => {
    const overrun = (source: string) => source.replace(/data2\[/, '$&4096u + ');
    const device = await simulated((source) => (source.includes('warpweft_add') ? overrun(source) : source));
    const { a, b } = operands(device);
    const sum = add(a, b);
    await Promise.resolve(); // ends the command buffer
    const product = matmul(a, b, SIMDGROUP); // its self-check waits for the GPU
    await expect(device.synchronize()).rejects.toEqual(failure('KERNEL_FAULT', 'out of bounds'));
    expect(() => matmul(sum, b, SIMDGROUP)).toThrow(failure('KERNEL_FAULT', 'out of bounds'));
    await expect(sum.read()).rejects.toEqual(failure('KERNEL_FAULT', 'out of bounds'));
    expect(await product.read()).toEqual(PRODUCT);
    sum.write([1, 2, 3, 4]);
    expect(sum.readSync()).toEqual(Float32Array.of(1, 2, 3, 4));
  });

  test('so does a read of what was computed from it before the failure was known', async () => {
    const overrun = (source: string) => source.replace(/data2\[/, '$&4096u + ');
    const device = await simulated((source) => (source.includes('warpweft_add') ? overrun(source) : source));
    const { a, b } = operands(device);
    matmul(a, b, SIMDGROUP); // gets the self-check out of the way
    const sum = add(a, b);
    await Promise.resolve();
    const derived = matmul(sum, b, SIMDGROUP);
    await expect(device.synchronize()).rejects.toEqual(failure('KERNEL_FAULT', 'out of bounds'));
    await expect(derived.read()).rejects.toEqual(failure('KERNEL_FAULT', 'out of bounds'));
  });

  /** It has buffers of any size, and runs nothing. */
  async function idleDevice(facts = {}) {
    const session = Object.assign(simulatedDriver({ simdgroupMatrices: false }).open(), {
      newBuffer: () => 0,
      releaseBuffer: () => undefined,
      compile: () => 0,
      dispatch: vi.fn(),
    });
    Object.assign(session.gpu, facts);
    return { device: await metal({ driver: { open: () => session } }), session };
  }

  test('a long product is spread over command buffers, and short ones share one', async () => {
    const { device, session } = await idleDevice();
    const commit = vi.spyOn(session, 'commit');
    const [short, long] = [256, 4096].map((size) => device.zeros([size, size]));
    for (let count = 0; count < 8; count++) matmul(short, short);
    expect(commit).not.toHaveBeenCalled();
    session.dispatch.mockClear();
    matmul(long, long);
    expect(session.dispatch).toHaveBeenCalledTimes(16);
    expect(commit).toHaveBeenCalledTimes(16);
  });

  test('the pool gives way, and then allocation is refused, where the system would start to swap', async () => {
    const { device } = await idleDevice({ workingSetBytes: 10 * 1024 });
    const kibibytes = (count: number) => device.zeros([count * 256]);
    for (const tensor of [kibibytes(4), kibibytes(1), kibibytes(2)].slice(1)) tensor.dispose();
    expect(() => kibibytes(7)).toThrow(failure('OUT_OF_MEMORY', '7168 more bytes, beside 4096 in use, pass the 10240'));
    kibibytes(3);
    expect(device.memory().pooledBytes).toBe(3 * 1024);
    kibibytes(3);
    expect(device.memory().pooledBytes).toBe(0);
  });

  test('reads and writes take their turns among queued work', async () => {
    const device = await simulated();
    const bytes = device.tensor(Uint8Array.of(1, 2, 3, 4, 5, 6, 7));
    const copy = bytes.copy();
    const reads = [copy.read()];
    copy.slice(0, 1, 3).write([8, 9]); // not whole words
    reads.push(copy.slice(0, 1).read());
    copy.slice(0, 4).write([0, 0, 0]);
    bytes.write([7, 7, 7, 7, 7, 7, 7]);
    reads.push(copy.read());
    const closing = device.close();
    expect((await Promise.all(reads)).map((read) => read.join(''))).toEqual(['1234567', '894567', '1894000']);
    await closing;
  });
});
