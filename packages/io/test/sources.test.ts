// Every kind of source gives the same tensors, and a server is asked for no more than is needed.
import { randomBytes } from 'node:crypto';
import { truncateSync } from 'node:fs';
import { pathToFileURL } from 'node:url';

import { cpu } from '@warpweft/backend-cpu';
import { writeSafetensors } from '@warpweft/tensor/io';
import { describe, expect, test, vi } from 'vitest';

import { loadTensors, type LoadTensorsOptions, type TensorSource } from '../src/index.js';
import { device, expectRefusal, fixture, fixtures, folderWith, ggufFile, INDEX, load, model } from './samples.js';
import { npyHeader, openFiles, pathOf, zipFile } from './samples.js';
import { HABITS, listen, serve } from './server.js';

/** Each is more than one piece. */
const SIZE = 2 ** 20 + 64;
const arrays = Object.entries({
  a: randomBytes(SIZE),
  b: randomBytes(SIZE).map((byte) => byte & 3),
  c: randomBytes(SIZE),
});
const npzOf = (method: number) =>
  zipFile(
    ...arrays.map(([name, data]) => ({
      name: `${name}.npy`,
      method,
      data: Buffer.concat([npyHeader('|i1', [SIZE]), data]),
    })),
  );
const large = {
  safetensors: await writeSafetensors(
    new Map(arrays.map(([name, data]) => [name, device.fromBytes(data, { dtype: 'int8', shape: [SIZE] })])),
  ),
  gguf: ggufFile(
    [],
    arrays.map(([name], index) => [name, [SIZE], 24, index * SIZE]),
    Buffer.concat(arrays.map(([, data]) => data)),
  ),
  stored: npzOf(0),
  deflated: npzOf(8),
};
const formats = Object.keys(large) as (keyof typeof large)[];

async function expectArrays(source: TensorSource, options: LoadTensorsOptions = {}, on = device) {
  const { tensors } = await loadTensors(on, source, options);
  const wanted = arrays.filter(([name]) => options.names?.includes(name) ?? true);
  expect([...tensors.keys()]).toEqual(wanted.map(([name]) => name));
  for (const [name, data] of wanted) expect(Buffer.compare(data, await tensors.tensor(name).readBytes())).toBe(0);
}

describe.each(formats)('%s', (format) => {
  const file = large[format];

  test('from bytes at an odd offset of shared memory, a Blob and a path', async () => {
    const shared = new Uint8Array(new SharedArrayBuffer(file.length + 3), 3);
    shared.set(file);
    for (const source of [shared, new Blob([file]), folderWith({ file })('file')]) await expectArrays(source);
    expect(openFiles()).toEqual([]);
  });

  test.each(HABITS)('from a server with %s', async (habit) => {
    const { urlOf, log } = await serve({ file }, habit);
    await expectArrays(urlOf('file'), { names: ['c'] });
    // While an array's header inflates on another thread, Node's stream takes in up to 64 KiB more.
    const readAhead = format === 'deflated' ? 2 ** 16 : 0;
    if (habit === 'ranges') expect(log.bytes).toBeLessThan(SIZE + 100_000 + readAhead);
    log.requests = [];
    await expectArrays(new URL(urlOf('file')));
    if (habit !== 'short ranges' && file !== large.stored && file !== large.deflated)
      expect(log.requests).toHaveLength(1);
  });

  test('an abort at any point leaves nothing allocated or open', async () => {
    await using own = await cpu({ threads: 1 });
    for (const source of [file, folderWith({ file })('file'), (await serve({ file })).urlOf('file')]) {
      for (const at of [0, SIZE + 1, 3 * SIZE]) {
        const controller = new AbortController();
        const onProgress = ({ loadedBytes = 0 }) => loadedBytes >= at && controller.abort('enough');
        await expect(loadTensors(own, source, { signal: controller.signal, onProgress })).rejects.toBe('enough');
        expect([own.memory().liveBytes, openFiles()]).toEqual([0, []]);
      }
    }
  });

  test('a file that shrinks while it is read', async () => {
    const path = folderWith({ file })('file');
    await expectRefusal(path, 'INVALID_FILE', 'cut off', { onProgress: () => truncateSync(path, (SIZE * 1.1) | 0) });
  });

  test('a download of unknown length that ends early', async () => {
    const { urlOf } = await serve({ file: file.subarray(0, -1000) }, 'no length');
    await expectRefusal(urlOf('file'), 'INVALID_FILE', 'cut off');
  });
});

test.each([{ engine: 'wasm' }, { background: true }] as const)('from a path to cpu(%j)', async (options) => {
  await using own = await cpu({ threads: 1, ...options });
  await expectArrays(folderWith(large)('gguf'), {}, own);
});

test('from an ArrayBuffer, and from file: and data: URLs', async () => {
  const [bytes, url] = [fixture('model.gguf'), pathToFileURL(pathOf(INDEX))];
  for (const source of [Uint8Array.from(bytes).buffer, url, url.href, `data:;base64,${bytes.toString('base64')}`])
    expect(await load(source)).toEqual(model);
});

test.each(HABITS)('shards and parts from a server with %s, with the query kept', async (habit) => {
  const { urlOf, log } = await serve(fixtures(), habit);
  for (const name of [INDEX, 'split-00001-of-00003.gguf']) expect(await load(urlOf(`${name}?key=1`))).toEqual(model);
  expect(log.requests.filter((url) => !url.endsWith('?key=1'))).toEqual([]);
});

test("a shard's name is a path on the server, and never part of a URL", async () => {
  const indexOf = (weight: string) => JSON.stringify({ weight_map: { weight } });
  const files = { 'in/i': indexOf('a?b#c%'), 'in/a?b#c%': fixture('model.safetensors'), 'in/up': indexOf('%2e%2e/s') };
  const { urlOf, log } = await serve(files);
  expect((await load(urlOf('in/i'))).get('weight')).toEqual(model.get('weight'));
  await expectRefusal(urlOf('in/up'), 'INVALID_FILE', "inside the index's folder");
  expect(log.requests).toEqual(['/in/i', '/in/a%3Fb%23c%25', '/in/up']);
});

describe('a server that fails', () => {
  test('with a status, which is reported without the query', async () => {
    await expectRefusal(
      (await serve({})).urlOf('gone?secret'),
      'INVALID_FILE',
      '/gone: the server answered 404 Not Found',
    );
  });

  test('by hanging up', async () => {
    const urlOf = await listen((_, response) => {
      response.writeHead(200, { 'content-length': large.gguf.length });
      response.write(large.gguf.subarray(0, 2 * SIZE), () => response.destroy());
    });
    await expectRefusal(urlOf('file'), 'INVALID_FILE', 'the download was cut off');
  });

  test('by falling silent, until the signal ends the request', async () => {
    const [controller, closed] = [new AbortController(), vi.fn()];
    const urlOf = await listen((_, response) => {
      response.on('close', closed).write(large.gguf.subarray(0, SIZE), () => controller.abort());
    });
    await expect(loadTensors(device, urlOf('file'), { signal: controller.signal })).rejects.toMatchObject({
      name: 'AbortError',
    });
    await vi.waitFor(() => expect(closed).toHaveBeenCalled(), 60_000);
  });

  test('by changing the file between two ranges', async () => {
    const files = { file: large.gguf };
    const onProgress = () => (files.file = Buffer.concat([Buffer.alloc(32), large.gguf]));
    await expectRefusal((await serve(files)).urlOf('file'), 'INVALID_FILE', 'changed', { names: ['b'], onProgress });
  });
});
