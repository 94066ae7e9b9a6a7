// The host's side of the backend, on the simulator. test/extra/host has the addon's.
import { planMatmul } from '@warpweft/gemm';
import { simulatedDriver, type SimulatedDriverOptions } from '@warpweft/ptx-sim';
import { add, WarpweftError } from '@warpweft/tensor';
import { describe, expect, onTestFinished, test, vi } from 'vitest';

import { cuda, type CudaDriver } from '../../dist/index.js';
import { translateError, translateOpeningError } from '../../dist/driver/errors.js';
import type { CudaContext } from '../../dist/driver/interface.js';
import { nativeDriver } from '../../dist/driver/native.js';

const withCode = (code: string) => expect.objectContaining({ code });

/** A device on the simulator, whose context `prepare` may change first. */
async function open(options: SimulatedDriverOptions = {}, prepare: (context: CudaContext) => void = () => undefined) {
  const context: CudaContext = await simulatedDriver(options).open(0);
  prepare(context);
  const device = await cuda({ driver: { open: async () => context } });
  onTestFinished(() => device.close());
  return { device, context };
}

/** The backend pads allocations and runs its self-checks only on what it takes for hardware. */
const poseAsHardware = (context: CudaContext) => void Object.assign(context.properties, { simulated: false });

describe('opening', () => {
  test('describes the GPU', async () => {
    const { info } = await cuda({ driver: simulatedDriver({ arch: 'sm_90a' }) });
    expect(info).toMatchObject({ backend: 'cuda', index: 0, computeCapability: [9, 0], simulated: true });
  });

  test.each([
    null,
    3,
    { index: -1 },
    { index: 0.5 },
    { index: '0' },
    { driver: null },
    { driver: {} },
    { passes: false },
  ])('refuses the options %j', (options) =>
    expect(cuda(options as never)).rejects.toEqual(withCode('INVALID_ARGUMENT')),
  );

  test("another backend's driver is refused, and what it opened is closed", async () => {
    const close = vi.fn();
    await expect(cuda({ driver: { open: () => ({ close }) } } as never)).rejects.toEqual(withCode('INVALID_ARGUMENT'));
    expect(close).toHaveBeenCalledOnce();
  });

  test('what the driver says is escaped', () => {
    const said = Object.assign(new Error('line 1\n\u001b[2Jline 2'), { result: 218 });
    for (const { message } of [translateError('compiling', said), translateOpeningError(said)]) {
      expect(message).toContain('line 1 \\u{1b}[2Jline 2');
    }
  });

  test('a GPU that is not there is unavailable', async () => {
    await expect(cuda({ index: 1, driver: simulatedDriver() })).rejects.toEqual(withCode('BACKEND_UNAVAILABLE'));
  });

  test('a GPU that is too old is unavailable, and is let go', async () => {
    const context = await simulatedDriver().open(0);
    Object.assign(context.properties, { computeCapability: [7, 0] });
    const close = vi.spyOn(context, 'close');
    const driver: CudaDriver = { open: async () => context };
    await expect(cuda({ driver })).rejects.toEqual(withCode('BACKEND_UNAVAILABLE'));
    expect(close).toHaveBeenCalledOnce();
  });

  test.skipIf(process.platform === 'darwin')('without the driver, the addon says what to install', async () => {
    await expect(cuda({ driver: nativeDriver('/no/such/driver') })).rejects.toMatchObject({
      code: 'BACKEND_UNAVAILABLE',
      message: expect.stringMatching(/driver was not found.*install release 525/),
    });
  });

  test.runIf(process.platform === 'linux')('a library that is not the driver is unavailable', async () => {
    await expect(cuda({ driver: nativeDriver('libm.so.6') })).rejects.toThrow(/lacks cuInit/);
  });
});

describe('memory', () => {
  test('a freed block serves the next tensor of about its size, zeroed if need be', async () => {
    const { device, context } = await open({}, poseAsHardware);
    const allocate = vi.spyOn(context, 'allocate');
    device.tensor(new Float32Array(1000).fill(1)).dispose();
    expect(device.memory()).toEqual({ liveBytes: 0, pooledBytes: 4096, derivedBytes: 0 });
    expect(await device.zeros([1020]).read()).toEqual(new Float32Array(1020));
    expect(allocate).toHaveBeenCalledOnce();
  });

  test('the pool gives way, and the padding too, before memory runs out', async () => {
    const { device } = await open({ memoryBytes: 10_000 }, poseAsHardware);
    device.zeros([500]).dispose();
    const whole = device.zeros([2500]);
    expect(device.memory()).toEqual({ liveBytes: 10_000, pooledBytes: 0, derivedBytes: 0 });
    expect(() => device.zeros([1])).toThrow(withCode('OUT_OF_MEMORY'));
    whole.dispose();
    expect(device.tensor([5]).readSync()).toEqual(Float32Array.of(5));
  });

  test('closing frees every block', async () => {
    const { device, context } = await open();
    const free = vi.spyOn(context, 'free');
    device.zeros([0]);
    device.zeros([3]).dispose();
    await device.close();
    expect(new Set(free.mock.calls.flat()).size).toBe(2);
  });
});

describe('kernels', () => {
  test('are compiled once, whatever the size', async () => {
    const { device, context } = await open();
    const loadSync = vi.spyOn(context, 'loadSync');
    for (const size of [5, 7, 9]) {
      const x = device.tensor(new Float32Array(size).fill(size));
      expect(await add(x, x).read()).toEqual(new Float32Array(size).fill(2 * size));
    }
    expect(loadSync).toHaveBeenCalledOnce();
  });

  test('compile ahead, again after a failure, and show their source', async () => {
    const { device, context } = await open();
    const load = vi.spyOn(context, 'load').mockRejectedValueOnce(new Error('not now'));
    const a = device.tensor([[1, 2]]);
    const plan = planMatmul(device, { a, b: a.transpose() });
    await expect(plan.ready()).rejects.toThrow('not now');
    await Promise.all([plan.ready(), plan.ready()]);
    expect(load).toHaveBeenCalledTimes(2);
    expect(plan.source).toBe(load.mock.calls[1][0].ptx);
    expect(await plan.run({ a, b: a.transpose() }).read()).toEqual(Float32Array.of(5));
  });

  test.each([
    ['gives wrong products', () => ({ launch: () => undefined })],
    [
      'does not compile',
      () => {
        throw new WarpweftError('INVALID_PTX', 'the compiler refuses it');
      },
    ],
  ])('a matrix kernel that %s gives way to a portable one, with one warning', async (_, loadMatrixKernel) => {
    const warn = vi.spyOn(console, 'warn').mockImplementation(() => undefined);
    onTestFinished(() => warn.mockRestore());
    const { device, context } = await open({ arch: 'sm_80' }, poseAsHardware);
    const loadSync = context.loadSync.bind(context);
    context.loadSync = (image) => (image.ptx.includes('mma.sync') ? loadMatrixKernel() : loadSync(image));
    const operand = { shape: [64, 64], dtype: 'float16' } as const;
    const plan = planMatmul(device, { a: operand, b: operand });
    expect(plan.source).not.toContain('mma.sync');
    expect(plan.candidates.join()).not.toContain('mma');
    expect(warn).toHaveBeenCalledOnce();
  });

  test('the self-check notices a main loop that stops after twice round the ring', async () => {
    const warn = vi.spyOn(console, 'warn').mockImplementation(() => undefined);
    onTestFinished(() => warn.mockRestore());
    const { device, context } = await open({ arch: 'sm_80' }, poseAsHardware);
    const loadSync = context.loadSync.bind(context);
    const operand = { shape: [64, 64], dtype: 'int8' } as const;
    const goesOn = /setp\.lt\.u32 (%p\d+), %depth_0, (%r\d+);/g;
    const stopsEarly = `{ .reg .u32 end; min.u32 end, $2, ${7 * 64 + 16}; setp.lt.u32 $1, %depth_0, end; }`;
    context.loadSync = (image) =>
      loadSync(image.entry.includes('mma') ? { ...image, ptx: image.ptx.replace(goesOn, stopsEarly) } : image);
    expect(planMatmul(device, { a: operand, b: operand }).sku.name).not.toContain('mma');
    expect(warn).toHaveBeenCalledExactlyOnceWith(expect.stringContaining('mma_64x64x64 gives wrong int8 products'));
  });

  test('a simulator is not timed', async () => {
    const { device } = await open();
    await expect(device.time(() => 0)).rejects.toThrow(/simulated/);
    await expect(device.time(0 as never)).rejects.toThrow(/expected a function/);
    await device.close();
    await expect(device.time(() => 0)).rejects.toEqual(withCode('DISPOSED'));
  });
});
