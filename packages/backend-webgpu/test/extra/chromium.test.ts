// The conformance suite in a real browser, on SwiftShader, from the built packages and with no bundler.
import { readFileSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';

import { conformanceCases } from '@warpweft/conformance';
import { isFull, only } from '@warpweft/tooling/conformance';
import { findProgram, lacks } from '@warpweft/tooling/testing';
import { chromium, type Browser, type Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';

import { cheap, profile } from '../profile.js';

const CONTRACTS = ['dtype', 'tensor', 'gemm', 'conv', 'ops', 'attention', 'quant'];
const PACKAGES = [...CONTRACTS, 'kernel-ir', 'gpu', 'conformance', 'backend-webgpu'];
const executablePath = findProgram('chromium');
// lavapipe runs every case. A browser adds its own API and compiler, which these reach.
const choices = isFull
  ? [
      [...cheap, '!linear/{weights,ggml}'],
      ['convTranspose/sequential', 'linear/ggml/q4_K'],
    ]
  : [['*/views/float32', '{matmul,conv}/tiles/float32', 'linear/ggml/q4_K']];
const cases = choices.flatMap((patterns) => only(conformanceCases(profile), patterns));

const read = (path: string) => readFileSync(new URL(`../../../${path}`, import.meta.url), 'utf8');

function importMap() {
  const entries = PACKAGES.flatMap((name) =>
    Object.entries<{ default: string }>(JSON.parse(read(`${name}/package.json`)).exports).map(([subpath, target]) => [
      `@warpweft/${name}${subpath.slice(1)}`,
      `/${name}${target.default.slice(1)}`,
    ]),
  );
  return JSON.stringify({ imports: Object.fromEntries(entries) });
}

const PAGE = `<!doctype html>
<script type="importmap">${importMap()}</script>
<script type="module">
  import { webgpu } from '@warpweft/backend-webgpu';
  import { conformanceCases } from '@warpweft/conformance';

  const cases = conformanceCases(${JSON.stringify(profile)});
  const opening = webgpu();
  window.deviceInfo = async () => (await opening).info;
  window.roundTrip = async (values) => [...(await (await opening).tensor(values).read())];
  window.runCase = async (name) => cases.find((known) => known.name === name).run(await opening);
</script>`;

describe.skipIf(lacks('chromium', executablePath))('in Chromium', () => {
  let server: Server;
  let browser: Browser;
  let page: Page;

  beforeAll(async () => {
    server = createServer(({ url = '' }, response) => {
      if (url === '/') response.setHeader('content-type', 'text/html').end(PAGE);
      else if (!/^\/[\w-]+\/dist\/[\w/-]+\.js$/.test(url)) response.writeHead(404).end();
      else response.setHeader('content-type', 'text/javascript').end(read(url.slice(1)));
    });
    await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
    browser = await chromium.launch({ executablePath, args: ['--enable-unsafe-webgpu', '--disable-quic'] });
    page = await browser.newPage();
    await page.goto(`http://127.0.0.1:${(server.address() as AddressInfo).port}/`);
  });

  afterAll(async () => {
    await browser?.close();
    server.close();
  });

  test('the default adapter opens', async () => {
    expect(await page.evaluate('deviceInfo()')).toMatchObject({ backend: 'webgpu', name: expect.any(String) });
  });

  test('values may be in resizable memory', async () => {
    const values = 'new Float32Array(new ArrayBuffer(8, { maxByteLength: 16 })).fill(3)';
    expect(await page.evaluate(`roundTrip(${values})`)).toEqual([3, 3]);
  });

  for (const { name } of cases) {
    test(name, () => page.evaluate<undefined>(`runCase(${JSON.stringify(name)})`), 0);
  }
});
