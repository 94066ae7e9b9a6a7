// The real addon, against a stand-in for the Objective-C runtime and Metal. A Mac runs it against the real ones.
import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';

import { conformanceCases } from '@warpweft/conformance';
import { matmul, planMatmul, tileConfigs } from '@warpweft/gemm';
import { WarpweftError } from '@warpweft/tensor';
import { only } from '@warpweft/tooling/conformance';
import { afterEach, beforeAll, beforeEach, describe, expect, test } from 'vitest';

import { metal, type MetalDevice } from '../../src/index.js';
import { openSession } from '../../src/native/open.js';
import { failure, warnings } from '../drivers.js';
import { PROFILE } from '../profile.js';
import { buildStandIn, type Settings, type StandIn } from './stand-in/index.js';

describe.runIf(process.platform === 'linux')('the addon', () => {
  let standIn: StandIn;
  let devices: MetalDevice[];
  const everSent = new Set<string>();

  function set(settings?: Settings) {
    for (const selector of Object.keys(standIn.report().sent)) everSent.add(selector);
    standIn.set(settings);
  }

  async function open(settings?: Settings) {
    set(settings);
    devices.push(await metal({ driver: standIn.driver }));
    return devices.at(-1)!;
  }

  function operands(device: MetalDevice) {
    return { a: device.tensor([1, 2, 3, 4], { shape: [2, 2] }), b: device.tensor([5, 6, 7, 8], { shape: [2, 2] }) };
  }

  function multiply(device: MetalDevice, sku = 'matmul_float32_direct') {
    const { a, b } = operands(device);
    return matmul(a, b, { sku });
  }
  const PRODUCT = Float32Array.of(19, 22, 43, 50);

  beforeAll(async () => {
    standIn = await buildStandIn();
  }, 300_000);
  beforeEach(() => void (devices = []));
  afterEach(async () => {
    set();
    for (const device of devices) await device.close();
    expect(standIn.report()).toMatchObject({ live: [], violations: [] });
  });

  // First, since the libraries are loaded only once.
  test('is unavailable without the libraries, or without itself', () => {
    expect(() => openSession(standIn.addonPath, ['/nowhere/Metal'])).toThrow(failure('BACKEND_UNAVAILABLE', 'nowhere'));
    expect(() => openSession(standIn.addonPath, [])).toThrow(failure('BACKEND_UNAVAILABLE', 'lack objc_getClass'));
    expect(() => openSession('/nowhere/addon.node', [])).toThrow(failure('BACKEND_UNAVAILABLE', 'did not load'));
  });

  test('is watched by a stand-in that notices mistakes', () => {
    expect(standIn.misuse('newCommandQeue').violations).toEqual(['newCommandQeue: MTLDevice does not recognise it']);
    expect(standIn.misuse('release', 'name').violations).toEqual(['name: the MTLDevice is already freed']);
    expect(standIn.misuse('newBufferWithLength:options:').violations[0]).toContain('not empty');
    expect(standIn.misuse('retain', 'release').live).toEqual(['MTLDevice']);
  });

  test.each<Settings>([{}, { beforeMacOs15: true }, { isHeadless: true }])('multiplies on %o', async (settings) => {
    const warned = warnings();
    const device = await open(settings);
    expect(device.info).toEqual({
      backend: 'metal',
      name: 'Stand-in GPU',
      simulated: false,
      simdgroupMatrices: true,
      maxTensorBytes: 2 ** 33,
    });
    expect(await multiply(device, 'matmul_float32_simdgroup_32x32x32').read()).toEqual(PRODUCT);
    expect(warned).toEqual([]);
  });

  test('offers no simdgroup kernel on an older GPU', async () => {
    const device = await open({ isIntel: true });
    expect(planMatmul(device, operands(device)).candidates.join()).not.toMatch(/simdgroup|subgroup/);
  });

  test('is unavailable without a GPU', () =>
    expect(open({ hasNoGpu: true })).rejects.toEqual(failure('BACKEND_UNAVAILABLE', 'no GPU')));

  test.each(only(conformanceCases(PROFILE), ['storage', 'ordering', 'memory']))('passes $name', async ({ run }) =>
    run(await open()),
  );

  test('compiles a kernel once, batches its dispatches, and reuses buffers', async () => {
    const device = await open();
    const { a, b } = operands(device);
    for (let run = 0; run < 100; run++) matmul(a, b, { sku: 'matmul_float32_direct' }).dispose();
    await device.synchronize();
    expect(standIn.report().sent).toMatchObject({
      'newLibraryWithSource:options:error:': 1,
      'dispatchThreadgroups:threadsPerThreadgroup:': 100,
      computeCommandEncoder: 4,
      commit: 4,
      'newBufferWithLength:options:': 3,
    });
    expect(standIn.report().live).not.toContain('MTLCommandBuffer');
  });

  test('leaves the event loop running while a read waits', async () => {
    const device = await open({ isHeld: true });
    const reading = multiply(device).read();
    expect(await Promise.race([reading, setTimeout(30, 'timer')])).toBe('timer');
    expect(standIn.report().sent.commit).toBe(1);
    set();
    expect(await reading).toEqual(PRODUCT);
  });

  test('compiles on another thread, and survives closing meanwhile', async () => {
    const device = await open();
    await planMatmul(device, { ...operands(device), sku: 'matmul_float32_direct' }).ready();
    expect(multiply(device).readSync()).toEqual(PRODUCT);
    expect(standIn.report().sent['newLibraryWithSource:options:error:']).toBe(1);

    const session = standIn.driver.open();
    const compiling = session.compileAsync({ source: 'kernel void f() {}', functionName: 'f', threads: 1 });
    session.close();
    await expect(compiling).rejects.toEqual(failure('DISPOSED', 'closed'));
  });

  test.each<[Settings, string, string]>([
    [{ compileError: true }, 'KERNEL_FAULT', "does not compile: error: expected ';'"],
    [{ pipelineError: true }, 'KERNEL_FAULT', 'too many registers'],
    [{ maxThreads: 32 }, 'LIMIT_EXCEEDED', 'needs 64 threads'],
  ])('passes on the failure to compile of %o', async (settings, code, text) => {
    const device = await open(settings);
    const plan = planMatmul(device, { ...operands(device), tile: tileConfigs.simple });
    await expect(plan.ready()).rejects.toEqual(failure(code, text));
    expect(() => plan.run(operands(device))).toThrow(failure(code, text));
    expect(() => plan.run(operands(device))).toThrow(WarpweftError);
    set();
    expect(await plan.run(operands(device)).read()).toEqual(PRODUCT);
  });

  test.each([
    [2, 'KERNEL_FAULT'],
    [4, 'DEVICE_LOST'],
    [8, 'OUT_OF_MEMORY'],
    [11, 'DEVICE_LOST'],
  ])('passes on command-buffer error %i as %s', async (commandBufferError, code) => {
    const device = await open({ commandBufferError });
    await expect(multiply(device).read()).rejects.toEqual(failure(code, 'the GPU said no'));
    set();
    expect(await multiply(device).read()).toEqual(PRODUCT);
  });

  test('gives up its pool before it reports that memory is short', async () => {
    const device = await open();
    device.zeros([1000]).dispose();
    set({ isOutOfMemory: true });
    expect(() => device.zeros([5000])).toThrow(failure('OUT_OF_MEMORY', 'no memory'));
    expect(device.memory().pooledBytes).toBe(0);
  });

  test('tells the working set that Metal recommends', () => {
    const session = standIn.driver.open();
    expect(session.gpu.workingSetBytes).toBe(3 * 2 ** 32);
    session.close();
  });

  test('checks all that JavaScript hands it', () => {
    const session = standIn.driver.open();
    const buffer = session.newBuffer(64);
    const pipeline = session.compile({ source: 'kernel void f() {}', functionName: 'f', threads: 1 });
    const bytes = new Uint8Array(8);
    const refusals = [
      () => session.newBuffer(0),
      () => session.newBuffer(1.5),
      () => session.write(buffer, 60, bytes),
      () => session.read(buffer, -1, bytes),
      () => session.read(buffer, 0, [] as never),
      () => session.copy(buffer, 2, buffer, 32, 4),
      () => session.clear(buffer, 68),
      () => session.dispatch(pipeline, [1, 0, 1], [], bytes),
      () => session.dispatch(pipeline, [1, 1, 1], [buffer, 64, 0], bytes),
      () => session.dispatch(pipeline, [1, 1, 1], [], new Uint8Array(4097)),
    ];
    for (const refusal of refusals) expect(refusal).toThrow(failure('INVALID_ARGUMENT', 'metal: '));
    expect(() => session.releaseBuffer(buffer + 1)).toThrow(failure('DISPOSED', 'no object'));
    expect(() => session.compile({ source: '', functionName: 'f', threads: 1 })).toThrow('no kernel f');
    session.clear(buffer, 64); // an encoder is still open
    session.close();
    expect(() => session.newBuffer(64)).toThrow(failure('DISPOSED', 'closed'));
  });

  test('has sent, in the tests above, every message that it declares', () => {
    const header = readFileSync(new URL('../../native/messages.h', import.meta.url), 'utf8');
    const declared = [...header.matchAll(/\{\s*"([\w:]+)"\}/g)].map(([, selector]) => selector);
    expect(declared.length).toBeGreaterThan(30);
    expect(declared.filter((selector) => !everSent.has(selector))).toEqual([]);
  });
});
