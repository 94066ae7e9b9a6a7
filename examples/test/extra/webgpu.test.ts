// The examples on WebGPU, with lavapipe as the adapter.
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

import { cpu } from '@warpweft/backend-cpu';
import { webgpu } from '@warpweft/backend-webgpu';
import { lacksLavapipe } from '@warpweft/tooling/testing';
import { describe, expect, test } from 'vitest';

import { readWeights } from '../../src/upscale/files.js';
import { Network } from '../../src/upscale/network.js';
import { upscale } from '../../src/upscale/upscale.js';
import { attention } from '../../src/webgpu-shader/attention.js';

const shaderProgram = fileURLToPath(new URL('../../dist/webgpu-shader/main.js', import.meta.url));

describe.skipIf(lacksLavapipe())('on WebGPU', () => {
  test("attention, with the application's sparsemax between two matmuls, is as worked out by hand", async () => {
    await using device = await webgpu();
    const [queries, keys] = [
      [Math.SQRT2, 0],
      [1, 0, 0.5, 1, -1, 3],
    ];
    const matrix = (values: number[]) => device.tensor(values, { shape: [1, values.length / 2, 2] });
    const result = await attention(device, matrix(queries), matrix(keys), matrix([1, 0, 0, 1, 10, 10])).read();
    // The scores are 1, 0.5 and −1, so the threshold is 0.25.
    expect([...result]).toEqual([0.75, 0.25].map((weight) => expect.closeTo(weight, 5)));
  });

  test('the shader program runs, and exits by itself', () => {
    const ran = spawnSync(process.execPath, [shaderProgram], { encoding: 'utf8', timeout: 60_000 });
    expect(ran).toMatchObject({ status: 0, stdout: expect.stringMatching(/(-?\d\.\d{4}\s){4}/) });
  });

  test('without an adapter, it says so and prints no stack', () => {
    const env = { ...process.env, VK_ICD_FILENAMES: shaderProgram }; // not a driver
    const { status, stderr } = spawnSync(process.execPath, [shaderProgram], { encoding: 'utf8', env });
    expect(status).toBe(1);
    expect(stderr).toMatch(/webgpu-shader: webgpu: no adapter was found.*\n$/);
  });

  test("upscale gives the CPU's picture", async () => {
    const picture = {
      width: 24,
      height: 17,
      data: Uint8Array.from({ length: 24 * 17 * 4 }, (_, at) => (at * at) % 251),
    };
    await using gpu = await webgpu();
    await using host = await cpu({ threads: 1 });
    const [actual, expected] = await Promise.all(
      [gpu, host].map((device) => upscale(new Network(device, readWeights()), picture)),
    );
    expect(actual.data.length).toBe(48 * 34 * 4);
    expect(Math.max(...actual.data.map((value, at) => Math.abs(value - expected.data[at])))).toBeLessThanOrEqual(1);
  });
});
