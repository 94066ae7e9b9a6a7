// In Chromium, with its own fetch, Blob and DecompressionStream.
import { randomBytes } from 'node:crypto';
import { fileURLToPath } from 'node:url';

import { findProgram, lacks } from '@warpweft/tooling/testing';
import { build } from 'esbuild';
import { chromium } from 'playwright-core';
import { expect, onTestFinished, test } from 'vitest';

import { fixtures, INDEX, model, npyHeader, zipFile } from '../samples.js';
import { serve } from '../server.js';

const executablePath = findProgram('chromium');

const contents = `
  import { cpu } from '@warpweft/backend-cpu';
  import { loadTensors } from '@warpweft/io';

  globalThis.lastValues = async (address, names, asBlob) => {
    const source = asBlob ? await (await fetch(address)).blob() : address;
    try {
      const { tensors } = await loadTensors(await cpu({ threads: 1 }), source, { names });
      return await Promise.all([...tensors.values()].map(async (tensor) => (await tensor.read()).at(-1)));
    } catch (error) {
      return error.code ?? String(error);
    }
  };`;

test.skipIf(lacks('chromium', executablePath))('relative URLs, another origin, and Blobs', async () => {
  const resolveDir = fileURLToPath(new URL('.', import.meta.url));
  const { outputFiles } = await build({ stdin: { contents, resolveDir }, bundle: true, format: 'esm', write: false });
  const data = Buffer.concat([npyHeader('|u1', [2 ** 21]), randomBytes(2 ** 21)]);
  const archive = (crc?: number) => zipFile({ name: 'a.npy', data }, { name: 'b.npy', data, crc });
  const files = { ...fixtures(), page: '<!DOCTYPE html>', large: archive(), damaged: archive(1) };
  const [home, other] = [await serve(files), await serve(files)];

  const browser = await chromium.launch({ executablePath, args: ['--disable-background-networking'] });
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.goto(home.urlOf('page'));
  await page.addScriptTag({ type: 'module', content: outputFiles[0].text });
  await page.waitForFunction('globalThis.lastValues');
  const lastValues = (...args: unknown[]) => page.evaluate(`lastValues(...${JSON.stringify(args)})`);

  const expected = [...model.values()].map(({ values }) => values.at(-1));
  for (const name of ['deflated.npz', 'stored.npz', 'model.gguf', INDEX, 'split-00001-of-00003.gguf'])
    expect(await lastValues(name)).toEqual(expected);
  expect(await lastValues('large', ['b'], true)).toEqual([data.at(-1)]);
  expect(await lastValues(other.urlOf('large'), ['b'])).toEqual([data.at(-1)]);
  expect(await lastValues('damaged')).toBe('INVALID_FILE');
});
