import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { cpu } from '@warpweft/backend-cpu';
import { afterAll, expect, test } from 'vitest';

import { modelPath, readPng, readWeights } from '../src/upscale/files.js';
import { Network, REACH, SCALE } from '../src/upscale/network.js';
import type { Picture } from '../src/upscale/picture.js';
import { upscale } from '../src/upscale/upscale.js';

const device = await cpu();
const network = new Network(device, readWeights());
const scratch = mkdtempSync(join(tmpdir(), 'upscale-test-'));
const photograph = modelPath('assets', 'fixture.png');

afterAll(async () => {
  rmSync(scratch, { recursive: true });
  await device.close();
});

function run(...args: string[]) {
  const script = fileURLToPath(new URL('../dist/upscale/main.js', import.meta.url));
  return spawnSync(process.execPath, [script, ...args], { cwd: scratch, encoding: 'utf8' });
}

function noise(width: number, height: number): Picture {
  return { width, height, data: Uint8Array.from({ length: width * height * 4 }, (_, index) => (index * index) % 251) };
}

function paint(width: number, height: number, colourAt: (x: number, y: number) => number[]): Picture {
  const pixels = Array.from({ length: width * height }, (_, at) => colourAt(at % width, Math.floor(at / width)));
  return { width, height, data: Uint8Array.from(pixels.flat()) };
}

function pixelOf({ width, data }: Picture, x: number, y: number) {
  return [...data.subarray(4 * (y * width + x), 4 * (y * width + x + 1))];
}

function largestDifference(a: Picture, b: Picture) {
  expect([a.width, a.height]).toEqual([b.width, b.height]);
  return [...a.data].reduce((largest, value, index) => Math.max(largest, Math.abs(value - b.data[index])), 0);
}

test('the photograph comes out as in the sample that ships with the model, but for its dark edges', () => {
  expect(run(photograph, 'large.png')).toMatchObject({ status: 0, stdout: expect.stringContaining('to 256×256') });
  const edge = SCALE * REACH;
  const [ours, sample] = [join(scratch, 'large.png'), modelPath('assets', 'samples', '2x', 'result.png')]
    .map(readPng)
    .map((picture) => paint(256 - 2 * edge, 256 - 2 * edge, (x, y) => pixelOf(picture, x + edge, y + edge)));
  expect(largestDifference(ours, sample)).toBeLessThanOrEqual(1);
});

test.each([
  [1, [48, 128, 192, 255]],
  [32, [255, 255, 255, 255]],
])('a plain picture of side %i keeps its colour into the corners', async (side, colour) => {
  const plain = (size: number) => paint(size, size, () => colour);
  expect(largestDifference(await upscale(network, plain(side)), plain(2 * side))).toBeLessThanOrEqual(2);
});

test('tiles join without a seam, and leave no memory behind', async () => {
  const before = device.memory().liveBytes;
  const picture = noise(45, 31);
  expect(largestDifference(await upscale(network, picture, 14), await upscale(network, picture))).toBeLessThanOrEqual(
    1,
  );
  expect(device.memory().liveBytes).toBe(before);
});

test('transparency is interpolated', async () => {
  const { data } = await upscale(network, { width: 2, height: 1, data: Uint8Array.of(9, 9, 9, 8, 9, 9, 9, 200) });
  expect([...data.filter((_, index) => index % 4 === 3)]).toEqual([8, 56, 152, 200, 8, 56, 152, 200]);
});

test('a white square on nothing gets no dark outline', async () => {
  const square = paint(16, 16, (x, y) =>
    Math.min(x, y) >= 5 && Math.max(x, y) < 11 ? [255, 255, 255, 255] : [0, 0, 0, 0],
  );
  const enlarged = await upscale(network, square);
  expect(Math.min(...enlarged.data.filter((_, index) => index % 4 !== 3))).toBeGreaterThanOrEqual(253);
  expect([8, 9, 10, 11].map((x) => pixelOf(enlarged, x, 16)[3])).toEqual([0, 64, 191, 255]);
});

test.each([
  ['text.png', Buffer.from('not a picture'), 'is not a PNG file'],
  ['cut.png', readFileSync(photograph).subarray(0, 1000), 'is damaged or cut short'],
])('%s gets one line of error, and no output', (name, bytes, cause) => {
  writeFileSync(join(scratch, name), bytes);
  expect(run(name, 'none.png')).toMatchObject({ status: 1, stderr: `upscale: ${name} ${cause}\n` });
  expect(existsSync(join(scratch, 'none.png'))).toBe(false);
});

test('a wrong call gets the usage', () => {
  expect(run(photograph)).toMatchObject({ status: 2, stderr: expect.stringMatching(/^Usage: upscale INPUT.png/) });
});
