// The real addon against the stand-in driver library. After every test, no rule may be broken and nothing left over.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';

import { conformanceCases, detectProfile, runConformance } from '@warpweft/conformance';
import { conv1d, planConv } from '@warpweft/conv';
import { matmul, planMatmul } from '@warpweft/gemm';
import { add, WarpweftError } from '@warpweft/tensor';
import { only } from '@warpweft/tooling/conformance';
import { lacks } from '@warpweft/tooling/testing';
import { afterEach, beforeAll, beforeEach, describe, expect, test, vi } from 'vitest';

import { loadAddon } from '../../../dist/driver/addon.js';
import { nativeDriver } from '../../../dist/driver/native.js';
import { cuda, type CudaDevice } from '../../../dist/index.js';
import { buildStandIn, cudaHeader, SimulatedGpu, type StandIn } from './stand-in.js';

const MEBIBYTE = 2 ** 20;

/** A return code, as cuda.h numbers it. */
function result(name: string): number {
  return Number(new RegExp(`CUDA_ERROR_${name}\\s*=\\s*(\\d+)`).exec(readFileSync(cudaHeader!, 'utf8'))![1]);
}

describe.skipIf(lacks('cuda.h', cudaHeader))('the addon', () => {
  let standIn: StandIn;
  let gpu: SimulatedGpu;
  let opened: CudaDevice[] = [];

  async function open(index?: number) {
    opened.push(await cuda({ index, driver: nativeDriver(standIn.path) }));
    return opened.at(-1)!;
  }
  const fail = (call: string, name: string, isSticky = false) => standIn.inject(call, result(name), 0, isSticky);
  const takeWork = () => standIn.takeCalls().filter((call) => !call.startsWith('cuCtx'));
  const double = (device: CudaDevice) => device.scope(() => add(device.tensor([1, 2]), device.tensor([1, 2])));
  /** After a failure that stops the driver from releasing anything. */
  async function abandon() {
    await Promise.allSettled(opened.map((device) => device.close()));
    opened = [];
    standIn.reset(gpu, 13000);
  }

  beforeAll(async () => void (standIn = await buildStandIn('current')));
  beforeEach(() => {
    standIn.reset((gpu = new SimulatedGpu()), 13000);
    standIn.takeCalls();
  });
  afterEach(async () => {
    standIn.hold(false);
    for (const device of opened.splice(0)) await device.close();
    expect(standIn.takeViolations()).toEqual([]);
    expect(standIn.live()).toEqual({});
  });

  test('opens the GPU of an index, and describes it', async () => {
    expect((await open(1)).info).toEqual({
      backend: 'cuda',
      name: 'Stand-in 1',
      index: 1,
      computeCapability: [9, 0],
      multiprocessors: 132,
      maxSharedBytesPerBlock: 232448,
      memoryBytes: 80 * 2 ** 30,
      simulated: false,
    });
    await expect(open(2)).rejects.toMatchObject({
      code: 'BACKEND_UNAVAILABLE',
      message: expect.stringMatching(/index 2: the driver shows 2/),
    });
  });

  test('passes the conformance cases of storage, order and memory', async () => {
    const device = await open();
    const profile = { ...detectProfile(device), effort: 'smoke' } as const;
    const cases = only(conformanceCases(profile), ['ordering', 'memory', 'storage']);
    expect((await runConformance(device, cases)).failures).toEqual([]);
  });

  test('runs a matrix-instruction kernel beyond 48 KiB of shared memory, after its self-check', async () => {
    const warn = vi.spyOn(console, 'warn');
    const device = await open();
    const a = device.tensor(new Float32Array(128 * 64).fill(2), { shape: [128, 64], dtype: 'bfloat16' });
    const sku = planMatmul(device, { a, b: a.transpose() }).candidates.find((name) => name.includes('wgmma'));
    expect(sku).toBeDefined();
    expect(new Set(await matmul(a, a.transpose(), { sku, alpha: 0.5 }).read())).toEqual(new Set([128]));
    expect(Math.max(...gpu.sharedBytes)).toBeGreaterThan(48 * 1024);
    expect(warn).not.toHaveBeenCalled();
  });

  test('a repeated operation is one launch, with no allocation and no compiling', async () => {
    const device = await open();
    const x = device.tensor([1, 2]);
    add(x, x).dispose();
    takeWork();
    add(x, x).dispose();
    expect(takeWork()).toEqual(['cuLaunchKernel']);
  });

  test('a module that makes room for others is unloaded once its launches have run', async () => {
    const device = await open();
    const [input, weight] = [
      device.tensor(new Float32Array(99).fill(1), { shape: [1, 1, 99] }),
      device.tensor([[[1, 2]]]),
    ];
    const first = conv1d(input, weight, { stride: 64 });
    for (let variant = 0; variant < 512; variant++) {
      const steps = { stride: 1 + (variant % 32), dilation: 1 + Math.floor(variant / 32) };
      expect(planConv(device, { input, weight, ...steps }).source).toContain('depthwise');
    }
    expect(takeWork().filter((call) => call === 'cuModuleUnload')).toHaveLength(1);
    expect([...(await first.read()), ...(await conv1d(input, weight, { stride: 64 }).read())]).toEqual([3, 3, 3, 3]);
  });

  test('reads block neither the event loop nor the thread pool, and see the values of their moment', async () => {
    const device = await open();
    const x = device.tensor([0]);
    standIn.hold(true);
    const values = [1, 2, 3, 4, 5, 6, 7, 8];
    const settled = vi.fn();
    const reads = values.map((value) => (x.write([value]), x.read().finally(settled)));
    x.dispose();
    const closing = device.close();
    await readFile(cudaHeader!);
    expect(settled).not.toHaveBeenCalled();
    standIn.hold(false);
    expect((await Promise.all(reads)).map(([value]) => value)).toEqual(values);
    await closing;
  });

  test('a large read locks few pages, and sees the values of its moment', async () => {
    const device = await open();
    const bytes = Buffer.alloc(49 * MEBIBYTE + 3, 'A pattern of odd length: 29. ');
    const x = device.fromBytes(bytes, { shape: [bytes.length], dtype: 'uint8' });
    takeWork();
    const reading = x.slice(0, 1).readBytes();
    x.slice(0, bytes.length - 2).write([0, 0]);
    const closing = device.close();
    expect(bytes.subarray(1).equals(await reading)).toBe(true);
    await closing;
    expect(takeWork().filter((call) => call === 'cuMemHostAlloc')).toHaveLength(2);
  });

  test('uploads go round their ring without overwriting what is still queued', async () => {
    const device = await open();
    const sources = [3, 9 * MEBIBYTE + 1, 70, 11 * MEBIBYTE + 5].map((length, seed) =>
      Buffer.alloc(length, `${seed} is a pattern of odd length.`),
    );
    const tensors = sources.map((bytes) => device.fromBytes(bytes, { shape: [bytes.length], dtype: 'uint8' }));
    for (const [position, tensor] of tensors.entries()) {
      expect(sources[position].equals(await tensor.readBytes())).toBe(true);
    }
  });

  test('compiles ahead once, and closing waits for it', async () => {
    const device = await open();
    const a = { shape: [2, 2], dtype: 'float32' } as const;
    const plan = planMatmul(device, { a, b: a, accumulation: 'sequential' });
    await Promise.all([plan.ready(), plan.ready(), device.close()]);
    expect(takeWork().filter((call) => call === 'cuModuleLoadDataEx')).toHaveLength(1);
  });

  test.each(['current', 'older'] as const)('times work by events, on a driver that is %s', async (age) => {
    const library = age === 'older' ? await buildStandIn(age) : standIn;
    library.reset(gpu, 12000);
    const device = await cuda({ driver: nativeDriver(library.path) });
    const x = device.tensor([1]);
    expect(await device.time(() => add(add(x, x), x))).toBe(2);
    await expect(device.time(async () => x)).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
    await device.close();
    await expect(device.time(() => 0)).rejects.toMatchObject({ code: 'DISPOSED' });
    expect([library.takeViolations(), library.live()]).toEqual([[], {}]);
  });

  test('refuses a driver that is too old', async () => {
    standIn.reset(gpu, 11080);
    await expect(open()).rejects.toThrow(/CUDA 11\.8.*525/);
  });

  test.each([
    ['cuInit', 'NO_DEVICE', /CUDA_VISIBLE_DEVICES/],
    ['cuInit', 'STUB_LIBRARY', /stubs/],
    ['cuInit', 'SYSTEM_DRIVER_MISMATCH', /reboot/],
    ['cuInit', 'SYSTEM_NOT_READY', /daemons/],
    ['cuInit', 'UNKNOWN', /nvidia-smi/],
    ['cuDevicePrimaryCtxRetain', 'DEVICE_UNAVAILABLE', /compute mode/],
    ['cuDevicePrimaryCtxRetain', 'OUT_OF_MEMORY', /other programs/],
  ])('%s failing with %s is BACKEND_UNAVAILABLE, with what to do', async (call, name, advice) => {
    fail(call, name);
    await expect(open()).rejects.toMatchObject({ code: 'BACKEND_UNAVAILABLE', message: expect.stringMatching(advice) });
  });

  test.each([
    ['cuModuleLoadDataEx', 'INVALID_PTX', 'INVALID_PTX', /compiling \w*add.*line 7: the compiler's complaint/],
    ['cuModuleLoadDataEx', 'UNSUPPORTED_PTX_VERSION', 'BACKEND_UNAVAILABLE', /update the driver/],
    ['cuModuleLoadDataEx', 'JIT_COMPILER_NOT_FOUND', 'BACKEND_UNAVAILABLE', /reinstall/],
    ['cuModuleLoadDataEx', 'JIT_COMPILATION_DISABLED', 'BACKEND_UNAVAILABLE', /CUDA_DISABLE_PTX_JIT/],
    ['cuModuleGetFunction', 'NOT_FOUND', 'INVALID_PTX', /cuModuleGetFunction/],
    ['cuLaunchKernel', 'LAUNCH_OUT_OF_RESOURCES', 'LIMIT_EXCEEDED', /launching \w*add.*smaller tile/],
    ['cuLaunchKernel', 'OUT_OF_MEMORY', 'OUT_OF_MEMORY', /cuLaunchKernel/],
  ])('%s failing with %s is %s, and the device stays usable', async (call, name, code, message) => {
    const device = await open();
    fail(call, name);
    expect(() => double(device)).toThrow(expect.objectContaining({ code, message: expect.stringMatching(message) }));
    expect(device.memory().liveBytes).toBe(0);
    expect([...(await double(device).read())]).toEqual([2, 4]);
  });

  test.each(['cuMemAlloc_v2', 'cuModuleLoadDataEx'])('when %s finds no memory, the pool is emptied', async (call) => {
    const device = await open();
    device.zeros([1000]).dispose();
    fail(call, 'OUT_OF_MEMORY');
    expect([...(await double(device).read())]).toEqual([2, 4]);
    expect(takeWork()).toContain('cuMemFree_v2');
  });

  test('a read succeeds where no pages can be locked', async () => {
    const x = (await open()).tensor([7]);
    fail('cuMemHostAlloc', 'OUT_OF_MEMORY');
    expect([...(await x.read())]).toEqual([7]);
  });

  test.each([
    ['ILLEGAL_ADDRESS', 'KERNEL_FAULT'],
    ['MISALIGNED_ADDRESS', 'KERNEL_FAULT'],
    ['ILLEGAL_INSTRUCTION', 'KERNEL_FAULT'],
    ['LAUNCH_FAILED', 'KERNEL_FAULT'],
    ['LAUNCH_TIMEOUT', 'DEVICE_LOST'],
    ['ECC_UNCORRECTABLE', 'DEVICE_LOST'],
  ])('%s in queued work rejects the read as %s, and the device is lost', async (name, code) => {
    const device = await open();
    const x = double(device);
    fail('cuEventSynchronize', name, true);
    const [first, second] = [x.read(), x.read()].map((read) => read.catch((error) => error));
    expect(await first).toMatchObject({
      code,
      message: expect.stringMatching(/cuEventSynchronize returned.*restarts/),
    });
    expect(await second).toMatchObject({ code: 'DEVICE_LOST' });
    expect(() => device.zeros([1])).toThrow(expect.objectContaining({ code: 'DEVICE_LOST' }));
    x.dispose();
    await device.close();
    expect(standIn.live().context).toBeUndefined();
    await abandon();
  });

  test('no call can fail unnoticed', async () => {
    const useAll = async () => {
      const device = await open();
      const x = device.zeros([2]);
      const a = device.tensor([[1, 2, 3, 4]]);
      await device.time(() =>
        matmul(a.transpose(), a, { tile: { blockM: 8, blockN: 8, blockK: 1, threadM: 1, threadN: 1 } }),
      );
      x.readSync();
      await x.read();
      await device.zeros([33 * MEBIBYTE], { dtype: 'uint8' }).read();
      await device.close();
    };
    await useAll();
    const names = new Set(standIn.takeCalls());
    const declared = readFileSync(new URL('../../../native/api.h', import.meta.url), 'utf8');
    expect(names.size).toBe(declared.match(/\{library, "/g)!.length);
    for (const name of names) {
      standIn.inject(name, result('UNKNOWN'), 0, false);
      const error = await useAll().catch((thrown) => thrown);
      expect(error, name).toBeInstanceOf(WarpweftError);
      expect(error.message).toContain(`${name} returned error 999`);
      await abandon();
    }
  });

  test('checks every argument itself', async () => {
    const session = await loadAddon().open(standIn.path, 0);
    const image = { ptx: '.entry k', entry: 'k', threads: 1, dynamicSharedBytes: 0, parameterBytes: 8 };
    const kernel = session.loadSync({ ...image, parameterOffsets: [0] });
    const address = session.allocate(8);
    const calls = [
      () => session.allocate(-1),
      () => session.zero(1 as never, 1),
      () => session.upload(address, [1] as never),
      () => session.launch(kernel + 1, 1, 1, 1, new Uint8Array(8)),
      () => session.launch(kernel, 1, 1, 1, new Uint8Array(4)),
      () => session.loadSync({ ...image, parameterOffsets: [8] }),
      () => (session.unload(kernel), session.launch(kernel, 1, 1, 1, new Uint8Array(8))),
      () => session.unload(kernel),
      () => session.wait(99, new Uint8Array()),
      () => session.wait(session.startDownload(address, 8), new Uint8Array(4)),
      () => (session.close(), session.allocate(8)),
    ];
    for (const call of calls) expect(call).toThrow(expect.objectContaining({ code: 'INVALID_ARGUMENT' }));
  });

  test('finds the driver by its name, and a thread that ends releases its device', () => {
    const script = new URL('unclosed-device.mjs', import.meta.url).pathname;
    const output = execFileSync(process.execPath, [script, standIn.path], { encoding: 'utf8', timeout: 60_000 });
    expect(JSON.parse(output)).toEqual({ name: 'Stand-in 0', violations: [], live: {} });
  });
});
