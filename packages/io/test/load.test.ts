// The options, and the map that comes back.
import { cpu } from '@warpweft/backend-cpu';
import { referenceDevice } from '@warpweft/conformance';
import { linear } from '@warpweft/quant';
import type { Tensor } from '@warpweft/tensor';
import { expect, expectTypeOf, test } from 'vitest';

import { loadTensors, type LoadProgress, type LoadTensorsOptions } from '../src/index.js';
import { device, expectRefusal, fixture, folderWith, INDEX, load, model, npyHeader, pathOf } from './samples.js';

test('dtype converts the floats, and constant marks every tensor', async () => {
  await using own = await cpu({ threads: 1 });
  const { tensors } = await loadTensors(own, pathOf('model.gguf'), { dtype: 'bfloat16', constant: true });
  for (const [name, { dtype, values }] of model) {
    const tensor = tensors.tensor(name, dtype === 'int32' ? dtype : 'bfloat16');
    expect([tensor.constant, ...(await tensor.read())]).toEqual([true, ...values]);
  }
  expect(own.memory().liveBytes).toBe(12 + 4 + 12);
});

test('progress runs from nothing to all that is named', async () => {
  const seen: LoadProgress[] = [];
  await load(pathOf(INDEX), { names: ['weight', '层/bias'], onProgress: (progress) => seen.push(progress) });
  expect(seen).toEqual([0, 24, 28].map((loadedBytes) => ({ loadedBytes, totalBytes: 28 })));
});

test('a scope that is open at the call, or in onProgress, takes nothing', async () => {
  let loading!: ReturnType<typeof load>;
  device.scope(() => void (loading = load(fixture('model.gguf'), { onProgress: () => device.scope(() => undefined) })));
  expect(await loading).toEqual(model);
});

test('an error in onProgress is passed on, and leaves nothing', async () => {
  const own = await referenceDevice();
  const onProgress = ({ loadedBytes, totalBytes }: LoadProgress) =>
    expect(loadedBytes, 'mine').toBeLessThan(totalBytes);
  await expect(loadTensors(own, pathOf('types.gguf'), { names: ['int8', 'q4_K'], onProgress })).rejects.toThrow('mine');
  expect(own.memory().liveBytes).toBe(0);
});

test.each([0, 2 ** 20])('closing the device after %i bytes is DISPOSED', async (at) => {
  const own = await cpu({ threads: 1 });
  const path = folderWith({ f: Buffer.concat([npyHeader('<f4', [2 ** 20]), Buffer.alloc(2 ** 22)]) })('f');
  const onProgress = ({ loadedBytes }: LoadProgress) => loadedBytes === at && own.close();
  await expect(loadTensors(own, path, { onProgress })).rejects.toMatchObject({ code: 'DISPOSED' });
});

test('tensor() and weight() check what they give', async () => {
  const own = await referenceDevice();
  const { tensors } = await loadTensors(own, fixture('types.gguf'), { names: ['float16', 'int8', 'q8_0', 'experts'] });
  expect(tensors).toBeInstanceOf(Map);
  expectTypeOf(tensors.tensor('float16', 'float16')).toEqualTypeOf<Tensor<'float16'>>();
  expect([...(await linear(own.tensor([1, 1, 1]), tensors.weight('float16')).read())]).toEqual([2]);
  expect(linear(own.zeros([64]), tensors.weight('q8_0')).shape).toEqual([2]);

  const refusal = (code: string, cause: string) =>
    expect.objectContaining({ code, message: expect.stringContaining(cause) });
  expect(() => tensors.tensor('w')).toThrow(refusal('INVALID_ARGUMENT', "no tensor 'w'"));
  expect(() => tensors.weight('experts')).toThrow(refusal('INVALID_ARGUMENT', "'experts.0'"));
  expect(() => tensors.tensor('int8', 'float32')).toThrow(refusal('DTYPE_MISMATCH', 'is int8, not float32'));
  expect(() => tensors.tensor('q8_0')).toThrow(refusal('DTYPE_MISMATCH', 'q8_0 matrix'));
  expect(() => tensors.weight('int8')).toThrow(refusal('DTYPE_MISMATCH', 'is int8'));
});

test.each([
  ['expected bytes, a Blob, a URL or a path, got 3', 3, {}],
  ["got ''", '', {}],
  ['the URL is not valid', 'http://', {}],
  ['names must be an array', 'f', { names: 'w' }],
  ['onProgress must be a function', 'f', { onProgress: true }],
  ['signal must be an AbortSignal', 'f', { signal: new AbortController() }],
  ["unknown option 'name'", 'f', { name: 'w' }],
])('%s', (cause, source, options) => expectRefusal(source, 'INVALID_ARGUMENT', cause, options as LoadTensorsOptions));
