// What is particular to WebGPU: the application's device and buffers, limits, failures, batching and optional kernels.
import { referenceDevice } from '@warpweft/conformance';
import { conv1d, convTranspose1d } from '@warpweft/conv';
import { decode, encode, type DType } from '@warpweft/dtype';
import { matmul, planMatmul, tileConfigs } from '@warpweft/gemm';
import { add, type Device, type Tensor } from '@warpweft/tensor';
import { lacksLavapipe } from '@warpweft/tooling/testing';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { create } from 'webgpu';

import { webgpu, type WebGpuDevice } from '../../src/index.js';

const [STORAGE, COPY_DST] = [0x80, 0x8];
const code = (expected: string) => expect.objectContaining({ code: expected });
const reference = referenceDevice();

/** Small whole numbers, whose sums are exact in any order. */
function integers(device: Device, shape: number[], dtype: DType = 'float32') {
  const length = shape.reduce((size, extent) => size * extent, 1);
  const values = Array.from(
    { length },
    (_, at) => (Math.imul(at * (at + shape[0]), 0x9e3779b1) >>> 29) - (dtype.startsWith('u') ? 0 : 3),
  );
  return device.tensor(values, { shape, dtype });
}

async function expectLikeReference(device: Device, compute: (on: Device, isReference: boolean) => Tensor) {
  const [actual, expected] = [await compute(device, false).readBytes(), await compute(reference, true).readBytes()];
  expect(Buffer.compare(actual, expected)).toBe(0);
}

describe.skipIf(lacksLavapipe())('on lavapipe', () => {
  let gpu: GPU;
  let device: WebGpuDevice;
  const newAdapter = async () => (await gpu.requestAdapter())!;
  /** With the default limits, and no optional feature. */
  const plainDevice = async () => (await newAdapter()).requestDevice();

  beforeAll(async () => {
    gpu = create(['enable-dawn-features=allow_unsafe_apis']);
    device = await webgpu({ adapter: await newAdapter() });
  });
  afterEach(() => void vi.restoreAllMocks());
  afterAll(() => device.close());

  test('it says that it is software', () => {
    expect(device.info).toMatchObject({ backend: 'webgpu', software: true, maxTensorBytes: 2 ** 27 });
  });

  test("the application's device and buffers are used in place, and outlive ours", async () => {
    const gpuDevice = await plainDevice();
    const buffer = gpuDevice.createBuffer({ size: 64, usage: STORAGE }); // neither a source nor a target of copies
    const first = await webgpu({ device: gpuDevice });
    const [a, out] = [4, 36].map((byteOffset) => first.wrap(buffer, { shape: [2, 2], byteOffset }));
    a.write([1, 2, 3, 4]);
    matmul(a, a, { out });
    expect(first.gpuDevice).toBe(gpuDevice);
    expect(first.bufferOf(out.slice(0, 1))).toEqual({ buffer, byteOffset: 44 });
    expect(() => matmul(a, a, { out: first.wrap(buffer, { shape: [2, 2] }) })).toThrow(code('INVALID_ARGUMENT'));
    await first.close();

    await using second = await webgpu({ device: gpuDevice });
    expect([...(await second.wrap(buffer, { shape: [4], byteOffset: 36 }).read())]).toEqual([7, 10, 15, 22]);
  });

  test('wrap and webgpu refuse what is not theirs', async () => {
    const buffers = [{ usage: COPY_DST }, { usage: STORAGE, mappedAtCreation: true }].map((descriptor) =>
      device.gpuDevice.createBuffer({ size: 16, ...descriptor }),
    );
    for (const memory of [new Float32Array(4), ...buffers]) {
      expect(() => device.wrap(memory, { shape: [4] })).toThrow(code('INVALID_ARGUMENT'));
    }
    await expect(webgpu({ device: {} as GPUDevice })).rejects.toThrow(code('INVALID_ARGUMENT'));
  });

  test('a buffer larger than a binding is reached through a window, and a tensor that large is refused', async () => {
    const buffer = device.gpuDevice.createBuffer({ size: 2 ** 27 + 4096, usage: STORAGE });
    const [near, far, next] = [0, 1028, 1036].map((at) =>
      device.wrap(buffer, { shape: [2], byteOffset: at && 2 ** 27 + at }),
    );
    far.write([1, 2]);
    expect([...(await add(far, far, { out: next }).read())]).toEqual([2, 4]);
    expect(() => add(near, near, { out: far })).toThrow(code('LIMIT_EXCEEDED'));
    expect(() => device.zeros([2 ** 25 + 1])).toThrow(code('LIMIT_EXCEEDED'));
    const [input, weight] = [device.zeros([1, 1, 4]), device.zeros([1, 1, 2])];
    expect(() => conv1d(input, weight, { padding: 2 ** 32, stride: 2 ** 32 })).toThrow(code('LIMIT_EXCEEDED'));
    buffer.destroy();
  });

  test('a validation error rejects the read, never gives zeros, and leaves the device usable', async () => {
    const buffer = device.gpuDevice.createBuffer({ size: 16, usage: STORAGE });
    const doomed = device.wrap(buffer, { shape: [2, 2] });
    buffer.destroy();
    const result = matmul(doomed, doomed);
    await expect(device.synchronize()).rejects.toThrow(code('KERNEL_FAULT'));
    await expect(result.read()).rejects.toThrow(code('KERNEL_FAULT'));
    await expectLikeReference(device, (on) => matmul(integers(on, [2, 2]), integers(on, [2, 2])));
  });

  test('what is computed from a failed result fails too, even after the failure was reported', async () => {
    const buffer = device.gpuDevice.createBuffer({ size: 16, usage: STORAGE, label: 'mine\u001b[2J\nand yours' });
    const doomed = device.wrap(buffer, { shape: [4] });
    buffer.destroy();
    device.tensor([1, 2, 3, 4]).dispose();
    const [zeros, failed] = [device.zeros([4]), add(doomed, doomed)]; // the first is a pooled buffer, yet to be cleared
    device.flush();
    const derived = add(failed, failed);
    await expect(device.synchronize()).rejects.toThrow(/^\P{C}*mine\P{C}*$/u);
    failed.slice(0, 0, 1).write([5]);
    for (const tensor of [zeros, failed, derived]) await expect(tensor.read()).rejects.toThrow(code('KERNEL_FAULT'));
    expect(() => add(derived, derived)).toThrow(code('KERNEL_FAULT'));
    derived.write([1, 2, 3, 4]);
    expect([...(await add(derived, derived).read())]).toEqual([2, 4, 6, 8]);
  });

  test('a failed allocation is OUT_OF_MEMORY, empties the pool, and harms no later work', async () => {
    const { gpuDevice } = device;
    const kept = device.tensor([1, 2]);
    device.zeros([1000]).dispose();
    await device.synchronize();
    // No adapter runs out on demand. It would give an invalid buffer, and say why in the inner scope.
    const [createBuffer, pop] = [gpuDevice.createBuffer.bind(gpuDevice), gpuDevice.popErrorScope.bind(gpuDevice)];
    vi.spyOn(gpuDevice, 'createBuffer').mockImplementationOnce(({ size }) => createBuffer({ size, usage: 0 }));
    vi.spyOn(gpuDevice, 'popErrorScope').mockImplementationOnce(() => pop().then(() => new Error('full') as never));
    const absent = device.zeros([77_777]);
    await expect(device.synchronize()).rejects.toThrow(code('OUT_OF_MEMORY'));
    expect(device.memory().pooledBytes).toBe(0);

    const doubled = add(kept, kept);
    expect(() => add(absent, absent)).toThrow(code('OUT_OF_MEMORY'));
    await expect(absent.read()).rejects.toThrow(code('OUT_OF_MEMORY'));
    absent.dispose();
    expect([...(await doubled.read())]).toEqual([2, 4]);
    expect(await device.zeros([77_777]).read()).toEqual(new Float32Array(77_777));
  });

  test('what a submit throws rejects the next wait, and is no uncaught exception', async () => {
    const x = device.tensor([1, 2]);
    vi.spyOn(device.gpuDevice, 'createBindGroup').mockImplementationOnce(() => {
      throw new TypeError('not a GPUBuffer');
    });
    const sum = add(x, x);
    await Promise.resolve();
    await expect(sum.read()).rejects.toThrow(code('KERNEL_FAULT'));
    expect([...(await add(x, x).read())]).toEqual([2, 4]);
  });

  test('values may be in shared memory', async () => {
    const shared = new Float32Array(new SharedArrayBuffer(8)).fill(3);
    expect([...(await device.tensor(shared).read())]).toEqual([3, 3]);
  });

  test('a device that tells nothing of its adapter opens, and refuses all use once it is closed', async () => {
    const bare = await webgpu({
      device: Object.defineProperty(await plainDevice(), 'adapterInfo', { value: undefined }),
    });
    const a = bare.zeros([2, 2]);
    const plan = planMatmul(bare, { a, b: a });
    expect(bare.info.name).toBe('unnamed adapter');
    await bare.close();
    for (const use of [() => bare.flush(), () => bare.bufferOf(a), () => plan.run({ a, b: a })]) {
      expect(use).toThrow(code('DISPOSED'));
    }
    await expect(plan.ready()).rejects.toThrow(code('DISPOSED'));
  });

  test('a lost device says so, and still closes', async () => {
    const lost = await webgpu({ device: await plainDevice() });
    const tensor = lost.tensor([1, 2]);
    lost.gpuDevice.destroy();
    await expect(tensor.read()).rejects.toThrow(code('DEVICE_LOST'));
    await expect(lost.synchronize()).rejects.toThrow(code('DEVICE_LOST'));
    expect(() => add(tensor, tensor)).toThrow(code('DEVICE_LOST'));
    await lost.close();
  });

  test('a read that was started survives close', async () => {
    const brief = await webgpu({ device: await plainDevice() });
    const [values] = await Promise.all([brief.tensor([1, 2, 3]).read(), brief.close()]);
    expect([...values]).toEqual([1, 2, 3]);
  });

  test('new sizes reuse shaders and buffers, and many calls make few submits', async () => {
    const [a, b] = [device.zeros([200, 3]), device.zeros([3, 5])];
    const grow = () => {
      for (let rows = 1; rows <= 200; rows++) matmul(a.slice(0, 0, rows), b).dispose();
      return device.synchronize();
    };
    const shaders = vi.spyOn(device.gpuDevice, 'createShaderModule');
    await grow();
    expect(shaders.mock.calls.length).toBeLessThanOrEqual(2);
    const [buffers, encoders] = [
      vi.spyOn(device.gpuDevice, 'createBuffer'),
      vi.spyOn(device.gpuDevice, 'createCommandEncoder'),
    ];
    await grow();
    expect(buffers).not.toHaveBeenCalled();
    expect(encoders).toHaveBeenCalledTimes(4);
  });

  test('a long product goes in several submits, and fails as a whole if the first does', async () => {
    const [a, b] = [integers(device, [1024, 1]).broadcastTo([1024, 1024]), integers(device, [1024, 1024])];
    const encoders = vi.spyOn(device.gpuDevice, 'createCommandEncoder');
    const product = matmul(a, b);
    expect(encoders.mock.calls.length).toBeGreaterThan(1);
    const [left, right, values] = (await Promise.all([a.read(), b.read(), product.read()])) as Float32Array[];
    const sums = new Float32Array(1024);
    right.forEach((value, at) => (sums[at % 1024] += value));
    expect(values.every((value, at) => value === left[at] * sums[at % 1024])).toBe(true);

    encoders.mockImplementationOnce(() => {
      throw new TypeError('no encoder');
    });
    const spoiled = matmul(a, b);
    await expect(device.synchronize()).rejects.toThrow(code('KERNEL_FAULT'));
    await expect(spoiled.read()).rejects.toThrow(code('KERNEL_FAULT'));
  });

  test('a wait keeps submitting until it ends, since Firefox would otherwise not notice', async () => {
    const { queue } = device.gpuDevice;
    const nextSubmit = () =>
      new Promise<undefined>((end) => vi.spyOn(queue, 'submit').mockImplementationOnce(() => void end(undefined)));
    vi.spyOn(queue, 'onSubmittedWorkDone').mockImplementationOnce(nextSubmit);
    await device.synchronize();
    await new Promise((resolve) => setTimeout(resolve, 20));
    expect(vi.mocked(queue.submit).mock.calls).toEqual([[[]]]);
  });

  test.for([true, false])('unpack2x16float is used only if it keeps subnormals: %s', async (keeps) => {
    const gpuDevice = await plainDevice();
    const createModule = gpuDevice.createShaderModule.bind(gpuDevice);
    const flushing = (source: string) =>
      source.replace('unpack2x16float(half).x', 'select(0f, $&, (half & 0x7c00u) != 0u)');
    if (!keeps) gpuDevice.createShaderModule = ({ code }) => createModule({ code: flushing(code) });
    await using opened = await webgpu({ device: gpuDevice });
    const codes = Uint16Array.from({ length: 2 ** 16 }, (_, at) => at);
    const halves = opened.fromBytes(codes, { shape: [256, 256], dtype: 'float16' });
    expect(
      Buffer.compare(
        encode(await halves.cast('float32').read(), 'float16'),
        encode(decode(codes, 'float16'), 'float16'),
      ),
    ).toBe(0);
    expect(planMatmul(opened, { a: halves, b: halves }).source!.includes('unpack2x16float')).toBe(keeps);
  });

  test.for(['int8', 'uint8'] as const)('packed dot products take the extremes of %s', (dtype) =>
    expectLikeReference(device, (on, isReference) => {
      const bytes = Uint8Array.from({ length: 70 * 37 }, (_, at) => [0x80, 0xff, 0x7f][at % 5] ?? at);
      const a = on.fromBytes(bytes, { shape: [70, 37], dtype });
      const options = {
        outDType: dtype === 'int8' ? 'int32' : 'uint32',
        sku: isReference ? undefined : `matmul_${dtype}_dot_64x64x32`,
      } as const;
      return matmul(a, a.reshape([37, 70]), options as never);
    }),
  );

  test('ready() compiles without blocking, and tune() returns a plan that agrees', async () => {
    const operands = { a: integers(device, [3, 20]), b: integers(device, [20, 9]), addend: integers(device, [9]) };
    const plan = planMatmul(device, { ...operands, maxWorkspaceBytes: 0, tile: tileConfigs.simple });
    const blocking = vi.spyOn(device.gpuDevice, 'createComputePipeline');
    await plan.ready();
    const expected = await plan.run(operands).read();
    expect(blocking).not.toHaveBeenCalled();
    expect(plan.source).toContain('workgroupBarrier');
    expect(await (await plan.tune()).run(operands).read()).toEqual(expected);
  });

  test.for(['float16', 'bfloat16', 'float8_e4m3fn', 'float8_e5m2'] as const)(
    '%s converts as on the host, subnormals and ties too',
    async (dtype) => {
      const codes = dtype.includes('16')
        ? Uint16Array.from({ length: 2 ** 16 }, (_, at) => at)
        : Uint8Array.from({ length: 256 }, (_, at) => at);
      const values = decode(codes, dtype);
      expect(
        await device
          .fromBytes(codes, { shape: [codes.length], dtype })
          .cast('float32')
          .read(),
      ).toEqual(values);
      const ties = values.map((value, at) => value + (values[at + 1] - value) / 2);
      const nearTies = [-1, 0, 1].flatMap((step) => [
        ...new Float32Array(new Uint32Array(ties.buffer).map((bits) => bits + step).buffer),
      ]);
      const narrowed = await device.tensor(nearTies).cast(dtype).read();
      expect(Buffer.compare(encode(narrowed, dtype), encode(nearTies, dtype))).toBe(0);
    },
  );

  test.for([
    ['bfloat16', 'bfloat16'],
    ['float8_e4m3fn', 'float8_e4m3fn'],
    ['int8', 'int8'],
    ['int32', 'int64'],
  ] as const)('the tiled kernel takes %s to %s, with no optional feature', async ([dtype, outDType]) => {
    await using plain = await webgpu({ device: await plainDevice() });
    const options = {
      tile: tileConfigs.simple,
      outDType,
      activation: 'relu',
      alpha: dtype === 'int32' ? -(2 ** 33) - 5 : 1,
    } as const;
    await expectLikeReference(plain, (on) =>
      matmul(integers(on, [33, 48], dtype), integers(on, [48, 35], dtype), options),
    );
  });

  test.for([
    [false, true],
    [true, false],
  ])('subgroup matrices multiply float16, transposed: %s', async (transposes) => {
    const operandsOn = (on: Device) =>
      [
        [37, 40],
        [40, 44],
      ].map((shape, side) =>
        transposes[side] ? integers(on, shape.toReversed(), 'float16').transpose() : integers(on, shape, 'float16'),
      );
    const [a, b] = operandsOn(device);
    const plan = planMatmul(device, { a, b, sku: 'matmul_float16_matrix_f16_32x32x16' });
    expect(plan.source).toContain('subgroupMatrixMultiplyAccumulate');
    await expectLikeReference(device, (on, isReference) =>
      isReference ? matmul(...(operandsOn(on) as [Tensor, Tensor])) : plan.run({ a, b }),
    );
  });

  test.for(['matrix_f16_32x32x16', 'tiled_32x32x16_4x4', 'rows4', 'direct'])(
    '%s sums a long depth in blocks',
    (kernel) =>
      expectLikeReference(device, (on, isReference) =>
        matmul(integers(on, [3, 16500], 'float16'), integers(on, [16500, 5], 'float16'), {
          outDType: 'float32',
          sku: isReference ? undefined : `matmul_float16_${kernel}`,
        }),
      ),
  );

  test('subgroup matrices convolve', () =>
    expectLikeReference(device, (on, isReference) =>
      convTranspose1d(integers(on, [2, 9, 21], 'float16'), integers(on, [9, 35, 3], 'float16'), {
        stride: 2,
        sku: isReference ? undefined : 'convTranspose_float16_matrix_f16_32x32x16',
      }),
    ));

  test.for(['subgroupShuffleXor(sum_0, 1u)', 'no such text'])(
    'a subgroup kernel that is wrong or invalid is dropped: %s',
    async (text) => {
      const gpuDevice = await (await newAdapter()).requestDevice({ requiredFeatures: ['subgroups'] });
      const createModule = gpuDevice.createShaderModule.bind(gpuDevice);
      const sabotage = (source: string) =>
        source.includes(text) ? source.replace(text, 'sum_0') : source.replace('enable subgroups;', '');
      gpuDevice.createShaderModule = (descriptor) => createModule({ ...descriptor, code: sabotage(descriptor.code) });
      const warn = vi.spyOn(console, 'warn').mockImplementation(() => undefined);
      await using faulty = await webgpu({ device: gpuDevice });
      const problem = {
        a: { shape: [1, 512], dtype: 'float32' },
        b: { shape: [512, 64], strides: [1, 512], dtype: 'float32' },
      } as const;
      expect(warn).toHaveBeenCalledOnce();
      expect(planMatmul(faulty, problem).candidates.join()).not.toContain('subgroup');
      expect(planMatmul(device, problem).candidates.join()).toContain('subgroup');
    },
  );
});
