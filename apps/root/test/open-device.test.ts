// The order of choice, with stand-ins for the GPUs. test/extra has openDevice beside a real software adapter.
import { cpu } from '@warpweft/backend-cpu';
import { WarpweftError } from '@warpweft/tensor';
import { beforeEach, expect, test, vi } from 'vitest';

import { openDevice } from '../src/open-device.js';

const gpus = vi.hoisted(() => ({ cuda: vi.fn(), metal: vi.fn(), webgpu: vi.fn() }));
vi.mock('@warpweft/backend-cuda', () => gpus);
vi.mock('@warpweft/backend-metal', () => gpus);
vi.mock('@warpweft/backend-webgpu', () => gpus);

/** A device that computes, and passes for a GPU. */
async function standIn(info: object) {
  const device = Object.assign(await cpu({ threads: 1 }), { info: { name: 'stand-in', ...info } });
  vi.spyOn(device, 'close');
  return device;
}

beforeEach(() => {
  for (const open of Object.values(gpus))
    open.mockReset().mockRejectedValue(new WarpweftError('BACKEND_UNAVAILABLE', 'none'));
});

test.each([
  [['cuda', 'metal', 'webgpu'], 'cuda'],
  [['metal', 'webgpu'], 'metal'],
  [['webgpu'], 'webgpu'],
  [[], 'cpu'],
] as const)('among %j it takes %s', async (present, expected) => {
  for (const backend of present) gpus[backend].mockResolvedValue(await standIn({ backend }));
  const device = await openDevice();
  expect(device.info.backend).toBe(expected);
  expect(Object.values(device.info.passedOver)).toEqual(Array(3 - present.length).fill('none'));
  expect(device.memory().liveBytes).toBe(0);
});

test('it closes a software adapter, and takes the CPU', async () => {
  const adapter = await standIn({ backend: 'webgpu', software: true });
  gpus.webgpu.mockResolvedValue(adapter);
  const passedOver = { webgpu: expect.stringContaining('software') };
  expect((await openDevice()).info).toMatchObject({ backend: 'cpu', passedOver });
  expect(adapter.close).toHaveBeenCalledOnce();
});

test.each([
  [
    'fails',
    () => Promise.reject(new WarpweftError('KERNEL_FAULT', 'cuda: it does not compile')),
    /^it does not compile/,
  ],
  ['is wrong', async () => new Float32Array(4), /gave 0, 0, 0, 0/],
])('it closes a GPU whose first product %s, and goes on to the next', async (_, read, reason) => {
  const broken = await standIn({ backend: 'cuda' });
  broken.scope = () => ({ read, dispose() {} });
  gpus.cuda.mockResolvedValue(broken);
  gpus.metal.mockResolvedValue(await standIn({ backend: 'metal' }));
  const passedOver = { cuda: expect.stringMatching(reason) };
  expect((await openDevice()).info).toMatchObject({ backend: 'metal', passedOver });
  expect(broken.close).toHaveBeenCalledOnce();
});

test('it passes over a GPU that fails to open, but hides no fault of another kind', async () => {
  gpus.cuda.mockRejectedValue(new WarpweftError('OUT_OF_MEMORY', 'full'));
  expect((await openDevice()).info.backend).toBe('cpu');
  gpus.cuda.mockRejectedValue(new TypeError('a bug'));
  await expect(openDevice()).rejects.toThrow('a bug');
});

test('it refuses options, and says where they go', async () => {
  // @ts-expect-error: it takes none
  const opening = openDevice({ threads: 2 });
  await expect(opening).rejects.toMatchObject({ code: 'INVALID_ARGUMENT', message: expect.stringContaining('cpu()') });
});
