// The page of `npm run bench:web`, used in Chromium as a visitor uses it. Its WebGPU is SwiftShader.
import { cpu } from '@warpweft/backend-cpu';
import { modelPath, readPng, readWeights } from '@warpweft/examples/upscale/files';
import { Network } from '@warpweft/examples/upscale/network';
import { upscale } from '@warpweft/examples/upscale/upscale';
import type { Locator } from 'playwright-core';
import { PNG } from 'pngjs';
import { describe, expect, test } from 'vitest';

import { lacksChromium } from '../support/browser.js';
import { choose, download, drop, ending, expectPicture, noise, serve, useVisitor } from '../support/page.js';

const upscaleInNode = async (picture) => upscale(new Network(await cpu(), readWeights()), picture);

describe.skipIf(lacksChromium)('the page', () => {
  const visit = useVisitor();

  describe('with cross-origin isolation', () => {
    const server = serve();

    test('lists the devices, and checks and charts a shape on each', async () => {
      const { page, devices, benchmark, run, shape } = await visit(server);
      const threads = await page.evaluate(() => navigator.hardwareConcurrency);
      const cards = await devices.innerText();
      expect(cards).toMatch(/WebGPU.*swiftshader.*imitates this GPU.*WebAssembly.*your processor/is);
      expect(/, \d+ threads/.test(cards)).toBe(threads > 1);

      await choose(benchmark, 'Devices', /./);
      await choose(benchmark, 'Suites', /^$/);
      await shape.fill('conv:1x3x9x9,weight=4x3x3x3');
      await run.click();
      const count = threads > 1 ? 3 : 2;
      expect(await ending(benchmark)).toEqual({
        status: `${count} of ${count} results are correct.`,
        error: '',
      });

      const { results } = JSON.parse((await download(benchmark)).bytes.toString());
      const seconds = results.map(({ outcome }) => outcome.seconds);
      const widths = await benchmark
        .locator('.bar')
        .evaluateAll((bars) => bars.map((bar) => bar.getBoundingClientRect().width));
      const longest = Math.max(...widths);
      expect(longest).toBeGreaterThan(100);
      expect(widths).toEqual(
        seconds.map((time) => expect.closeTo(Math.max((longest * Math.min(...seconds)) / time, 2), 0)),
      );
    });

    test('upscales the sample on WebAssembly as Node does', async () => {
      const { upscaler } = await visit(server);
      await upscaler.getByRole('button', { name: 'Try the sample' }).click();
      expect(await ending(upscaler)).toMatchObject({ status: expect.stringMatching(/256×256 .* on WebAssembly/) });
      await expectPicture(upscaler, await upscaleInNode(readPng(modelPath('assets', 'fixture.png'))));
    });

    test('labels the halves, and lets the line be dragged, also at 100%', async () => {
      const { page, upscaler } = await visit(server);
      await upscaler.getByRole('button', { name: 'Try the sample' }).click();
      await ending(upscaler);
      const box = async (selector: string) => (await upscaler.locator(selector).boundingBox())!;
      const halves = async () => [(await box('.halves :first-child')).width, (await box('.halves :last-child')).width];
      await upscaler.locator('.line').hover();
      expect(await upscaler.locator('.halves span').allInnerTexts()).toEqual(['Original', 'Upscaled']);
      expect(await halves()).toEqual([256, 256]);

      const view = await box('.view');
      await page.mouse.down();
      await page.mouse.move(view.x + 128, view.y + 200);
      await page.mouse.up();
      expect(await halves()).toEqual([128, 384]);
      expect(await upscaler.locator('.after').evaluate((image) => getComputedStyle(image).clipPath)).toContain('128px');
      await upscaler.getByRole('slider').press('Home');
      expect(await halves()).toEqual([0, 512]);
      await upscaler.getByLabel('Show at 100%').check();
      expect((await box('.after')).width).toBe(256);
    });

    test('keeps transparent edges in their own colour, and takes an SVG file', async () => {
      const { page, upscaler } = await visit(server);
      const shape = '<rect x="4" y="4" width="8" height="8" fill="white"/>';
      const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="16" height="16">${shape}</svg>`;
      await upscaler
        .locator('[type=file]')
        .setInputFiles({ name: 'a.svg', mimeType: 'image/svg+xml', buffer: Buffer.from(svg) });
      expect(await ending(upscaler)).toMatchObject({ status: expect.stringContaining('a.svg to 32×32') });
      const { data } = PNG.sync.read((await download(upscaler)).bytes);
      const row = [7, 8, 9].map((x) => [...data.subarray(4 * (16 * 32 + x), 4 * (16 * 32 + x + 1))]);
      expect(row.map((pixel) => pixel[3])).toEqual([64, 191, 255]);
      expect(Math.min(...row.flatMap((pixel) => pixel.slice(0, 3)))).toBeGreaterThan(250);

      await drop(page, { 'blue.png': PNG.sync.write({ width: 1, height: 1, data: Buffer.of(48, 128, 192, 255) }) });
      await ending(upscaler);
      const blue = [...PNG.sync.read((await download(upscaler)).bytes).data.subarray(0, 3)];
      expect(blue).toEqual([48, 128, 192].map((value) => expect.closeTo(value, -0.7)));
    });

    test('offers to shrink a large picture, tells the time left, and withdraws the last result', async () => {
      const { page, upscaler } = await visit(server);
      await page.setViewportSize({ width: 360, height: 560 });
      await drop(page, { 'first.png': PNG.sync.write(noise(2, 2)) });
      await ending(upscaler);
      expect(await upscaler.getByRole('link').innerText()).toBe('Download first-2x.png');

      const buffer = Buffer.from('<svg xmlns="http://www.w3.org/2000/svg" width="6000" height="4000"/>');
      await upscaler.locator('[type=file]').setInputFiles({ name: 'large.svg', mimeType: 'image/svg+xml', buffer });
      expect((await ending(upscaler)).error).toContain('6000×4000 pixels. The limit is 16 megapixels');
      expect(await upscaler.getByRole('link').count()).toBe(0);
      await upscaler.getByRole('button', { name: 'Shrink it to 4898×3265' }).click();
      await upscaler.getByText(/^Upscaling large.svg: \d+%, about \d+ (minutes|seconds) left$/).waitFor();
      await upscaler.getByRole('button', { name: 'Stop' }).click();
      expect(await ending(upscaler)).toEqual({ status: 'Stopped.', error: '' });
      expect(await upscaler.getByRole('link').count()).toBe(0);
    });

    test('runs a shape alone on Enter, and at phone width shows what happens', async () => {
      const { page, benchmark, shape } = await visit(server);
      await page.setViewportSize({ width: 360, height: 560 });
      await choose(benchmark, 'Devices', /1 thread/);
      const enter = async (text: string) => {
        await shape.fill(text);
        await shape.evaluate((input) => input.scrollIntoView({ block: 'end' }));
        await shape.press('Enter');
        const said = await ending(benchmark);
        const { y, height } = (await benchmark.locator('.feedback').boundingBox())!;
        expect([y > 0, y + height <= 560]).toEqual([true, true]);
        return said;
      };
      expect(await enter('network:MobileNetV2')).toEqual({ status: '1 of 1 results are correct.', error: '' });
      expect(await benchmark.getByRole('table').count()).toBe(1);
      expect((await enter('matmul:2x3')).error).toContain('MxKxN must be');
      expect(await benchmark.locator('table, a:visible').count()).toBe(0);
    });

    test('upscales a dropped picture on WebGPU as the native engine does', async () => {
      const { page, upscaler } = await visit(server);
      const picture = noise(5, 3);
      await upscaler.getByLabel('WebGPU').check();
      await drop(page, { '<b>noise.png': PNG.sync.write(picture) });
      expect(await ending(upscaler)).toMatchObject({
        status: expect.stringMatching(/<b>noise.png to 10×6 .* on WebGPU/),
      });
      await expectPicture(upscaler, await upscaleInNode(picture));
    });
  });

  // It takes the same port, so the browser comes with whatever it has cached of the isolated page.
  describe('without it', () => {
    const server = serve('--no-isolation');

    test('says why it has one thread, can be stopped, and then runs a suite', async () => {
      const { page, devices, benchmark, upscaler, run } = await visit(server);
      expect(await devices.innerText()).toMatch(/WebAssembly, 1 thread.*because.*isolated/s);

      expect(await benchmark.innerText()).toMatch(/Whole networks\s+ResNet-18 and MobileNetV2 classify a picture/);
      await choose(benchmark, 'Suites', /^Convolutions/);
      await run.click();
      await benchmark.getByText(/^Timing [2-9] of 10\. Convolutions: /).waitFor();
      await drop(page, { 'early.png': PNG.sync.write(noise(2, 2)) });
      expect(await upscaler.getByRole('alert').innerText()).toContain('still busy');
      await page.keyboard.press('Enter'); // Stop has the focus, and hands it back.
      expect(await ending(benchmark)).toEqual({ status: 'Stopped.', error: '' });
      expect(await run.evaluate((button) => button === document.activeElement)).toBe(true);
      expect(await upscaler.locator('[role=alert]').textContent()).toBe('');
      expect(JSON.parse((await download(benchmark)).bytes.toString())).toMatchObject({ partial: true, planned: 10 });
      await expect.poll(() => page.workers(), { timeout: 60_000 }).toEqual([]);

      await choose(benchmark, 'Suites', /^Tiny/);
      await run.click();
      expect(await ending(benchmark)).toMatchObject({ status: expect.stringMatching(/^4 of 4 results are correct/) });
      expect(await benchmark.getByRole('rowheader').allInnerTexts()).toContain('4096 times 8×8 by 8×8, float32');
      expect(JSON.parse((await download(benchmark)).bytes.toString())).toMatchObject({ partial: false });
    });

    test('shows a device that computes nothing as faulty, and gives it no bar', async () => {
      const { benchmark, run, shape } = await visit(
        server,
        'GPUComputePassEncoder.prototype.dispatchWorkgroups = () => {}',
      );
      await choose(benchmark, 'Devices', /./);
      await choose(benchmark, 'Suites', /^$/);
      await shape.fill('matmul:2x3x4');
      await run.click();
      expect(await ending(benchmark)).toEqual({
        status: expect.stringMatching(/^1 of 2 results are correct/),
        error: expect.stringMatching(/^Wrong or failed: 1/),
      });
      expect(await benchmark.getByRole('row', { name: 'WebGPU' }).innerText()).toContain('✗');
      expect(await benchmark.locator('.bar').count()).toBe(1);
    });

    test('marks an unsteady time', async () => {
      // A clock that runs a hundred times as fast, but for a moment now and then.
      const clock = 'let ticks = 0, time = 0; performance.now = () => (time += ++ticks % 16 < 4 ? 10 : 1000)';
      const { benchmark, shape } = await visit(server, clock);
      await shape.fill('matmul:2x3x4');
      await shape.press('Enter');
      await ending(benchmark);
      expect(await benchmark.getByRole('table').innerText()).toMatch(/~\d.*~ marks an unsteady time/s);
    });

    test('says what is missing where there is no WebGPU, or the network does not arrive', async () => {
      const { page, devices, upscaler } = await visit(server, 'delete WorkerNavigator.prototype.gpu');
      expect(await devices.innerText()).toMatch(/WebGPU\s+Not available\. This browser has no WebGPU/);
      expect(await page.getByLabel('WebGPU').count()).toBe(0);
      await page.route('**/*.bin', (route) => route.abort());
      await upscaler.getByRole('button', { name: 'Try the sample' }).click();
      expect(await ending(upscaler)).toMatchObject({
        error: expect.stringContaining('Could not download the network'),
      });
    });

    test('names the cause of each mistake, and goes on working', async () => {
      const { page, benchmark, upscaler, run, shape } = await visit(server);
      const errorAfter = async (action: Promise<void>, panel: Locator) =>
        action.then(async () => (await ending(panel)).error);
      await choose(benchmark, 'Suites', /^$/);
      expect(await errorAfter(run.click(), benchmark)).toContain('at least one suite');
      await shape.fill('matmul:2x3');
      expect(await errorAfter(run.click(), benchmark)).toContain('MxKxN must be');
      await shape.fill('matmul:2x3x4,dtype=float64');
      await choose(benchmark, 'Devices', /^$/);
      expect(await errorAfter(run.click(), benchmark)).toContain('at least one device');
      await choose(benchmark, 'Devices', /WebGPU/);
      expect(await errorAfter(run.click(), benchmark)).toBe('');
      expect(await benchmark.getByRole('table').innerText()).toMatch(/cannot compute in float64.*not run/s);

      const small = PNG.sync.write(noise(3, 2));
      expect(await errorAfter(drop(page, { 'a.png': small, 'b.png': small }), upscaler)).toContain(
        'one picture at a time',
      );
      expect(await errorAfter(drop(page, { 'notes.txt': Buffer.from('text') }), upscaler)).toContain(
        'notes.txt is damaged or is not a picture',
      );
      expect(
        await errorAfter(drop(page, { 'wide.png': PNG.sync.write(new PNG({ width: 8193, height: 1 })) }), upscaler),
      ).toContain('8193×1 pixels. The limit is');
      for (const [format, start] of Object.entries({ HEIC: '\0\0\0\x18ftypheic', TIFF: 'II*\0' })) {
        expect(await errorAfter(drop(page, { photo: Buffer.from(start) }), upscaler)).toContain(
          `is a ${format} picture`,
        );
      }
      const choosing = upscaler
        .locator('[type=file]')
        .setInputFiles({ name: 'small.png', mimeType: 'image/png', buffer: small });
      expect(await errorAfter(choosing, upscaler)).toBe('');
      expect((await download(upscaler)).name).toBe('small-2x.png');
    });
  });
});
