// What a visitor of the page does.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

import type { Picture } from '@warpweft/examples/upscale/picture';
import type { Locator, Page } from 'playwright-core';
import { PNG } from 'pngjs';
import { beforeAll, expect } from 'vitest';

import { useChromium } from './browser.js';

export function serve(...args: string[]) {
  const server = { url: '' };
  beforeAll(async () => {
    const script = fileURLToPath(new URL('../../dist/web.js', import.meta.url));
    const child = spawn(process.execPath, [script, ...args], { stdio: ['ignore', 'pipe', 'inherit'] });
    const [output] = await Promise.race([once(child.stdout, 'data'), once(child, 'exit')]);
    server.url = /http:\S+/.exec(String(output))![0];
    return () => void child.kill();
  });
  return server;
}

export function noise(width: number, height: number) {
  const png = new PNG({ width, height });
  png.data.set(png.data.map((_, index) => (index % 4 === 3 ? 255 : (index * index) % 251)));
  return png;
}

export async function drop(page: Page, files: Record<string, Buffer>) {
  const entries = Object.entries(files).map(([name, bytes]) => [name, [...bytes]] as const);
  const dataTransfer = await page.evaluateHandle((entries) => {
    const transfer = new DataTransfer();
    for (const [name, bytes] of entries) transfer.items.add(new File([Uint8Array.from(bytes)], name));
    return transfer;
  }, entries);
  await page.getByText('Drop a picture here').dispatchEvent('drop', { dataTransfer });
}

/** Waits until the panel's work is over, and gives what it then says. */
export async function ending(panel: Locator) {
  await panel.getByRole('progressbar').waitFor({ state: 'hidden' });
  return {
    status: await panel.locator('[role=status]').textContent(),
    error: await panel.locator('[role=alert]').textContent(),
  };
}

export async function download(panel: Locator) {
  const [file] = await Promise.all([panel.page().waitForEvent('download'), panel.getByRole('link').click()]);
  return { name: file.suggestedFilename(), bytes: readFileSync(await file.path()) };
}

export async function expectPicture(panel: Locator, expected: Picture) {
  const { width, height, data } = PNG.sync.read((await download(panel)).bytes);
  expect([width, height]).toEqual([expected.width, expected.height]);
  expect(data.findIndex((value, index) => Math.abs(value - expected.data[index]) > 1)).toBe(-1);
}

export async function choose(panel: Locator, group: string, wanted: RegExp) {
  for (const label of await panel.getByRole('group', { name: group }).locator('label').all()) {
    await label.setChecked(wanted.test(await label.innerText()));
  }
}

export function useVisitor() {
  const open = useChromium('--enable-unsafe-webgpu');

  /** `sabotage` runs first in each of the page's workers. */
  return async function visit({ url }: { url: string }, sabotage?: string) {
    const page = await open('about:blank');
    if (sabotage) {
      await page.route('**/assets/main-*.js', async (route) => {
        const response = await route.fetch();
        await route.fulfill({ response, body: `${sabotage};${await response.text()}` });
      });
    }
    await page.goto(url);
    const [devices, benchmark, upscaler] = ['Your devices', 'Benchmark', 'Upscale a picture'].map((name) =>
      page.getByRole('region', { name }),
    );
    const run = benchmark.getByRole('button', { name: 'Run' });
    await devices.getByText('Looking for devices').waitFor({ state: 'detached' });
    expect(await run.isEnabled(), await devices.innerText()).toBe(true);
    return { page, devices, benchmark, upscaler, run, shape: benchmark.getByLabel('Your own shape') };
  };
}
