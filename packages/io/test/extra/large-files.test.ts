// Files beyond 4 GiB, which are sparse and take next to no disk, and the memory that loading takes.
import { execFileSync } from 'node:child_process';
import { appendFileSync, truncateSync } from 'node:fs';

import { formatSafetensorsHeader } from '@warpweft/tensor/internal/io';
import { describe, expect, test } from 'vitest';

import { fixture, folderWith, ggufFile, load, model, npyHeader, u64, zipFile } from '../samples.js';

const HOLE_BYTES = 5 * 2 ** 30;

function sparseFile(head: Uint8Array, holeBytes: number, tail: Uint8Array = new Uint8Array()) {
  const path = folderWith({ file: head })('file');
  truncateSync(path, head.length + holeBytes);
  appendFileSync(path, tail);
  return path;
}

describe('a tensor that lies beyond 4 GiB', () => {
  const weight = fixture('weight.npy').subarray(128);
  const expectWeight = async (path: string) =>
    expect((await load(path, { names: ['weight'] })).get('weight')).toEqual(model.get('weight'));

  test('of a .safetensors file', () => {
    const specs = Object.entries({ before: [HOLE_BYTES / 4], weight: [2, 3] }).map(
      ([name, shape]) => [name, { shape, dtype: 'float32' }] as const,
    );
    return expectWeight(sparseFile(formatSafetensorsHeader('test', specs).header, HOLE_BYTES, weight));
  });

  test('of a GGUF file', () =>
    expectWeight(
      sparseFile(
        ggufFile(
          [],
          [
            ['before', [HOLE_BYTES], 24, 0],
            ['weight', [2, 3], 0, HOLE_BYTES],
          ],
        ),
        HOLE_BYTES,
        weight,
      ),
    ));

  test('of a .npz file', () => {
    // The hole goes after the first member. Every later member, the directory and the zip64 record move by it.
    const file = fixture('zip64.npz');
    const find = (signature: string, from = 0) => file.indexOf(signature, from, 'latin1');
    const second = find('PK\x03\x04', 1);
    const [lastRecord, end64] = [file.lastIndexOf('PK\x01\x02'), find('PK\x06\x06')];
    for (const at of [lastRecord - 8, end64 - 8, end64 + 48, find('PK\x06\x07') + 8])
      u64(Number(file.readBigUint64LE(at)) + HOLE_BYTES).copy(file, at);
    return expect(load(sparseFile(file.subarray(0, second), HOLE_BYTES, file.subarray(second)))).resolves.toEqual(
      model,
    );
  });
});

describe('peak memory stays within 1.2 times what is loaded', () => {
  const BYTES = 2 ** 29;
  const script = `
    import { cpu } from '@warpweft/backend-cpu';
    import { loadTensors } from '@warpweft/io';
    const device = await cpu({ threads: 1 });
    const before = process.memoryUsage.rss();
    await loadTensors(device, process.argv[1], JSON.parse(process.argv[2]));
    console.log(1024 * process.resourceUsage().maxRSS - before);`;

  test.each([
    ['as it is', () => sparseFile(npyHeader('<f4', [BYTES / 4]), BYTES), {}],
    ['narrowed', () => sparseFile(npyHeader('<f8', [BYTES / 4]), 2 * BYTES), { dtype: 'float32' }],
    ['in Fortran order', () => sparseFile(npyHeader('<f8', [2 ** 12, BYTES / 2 ** 15], true), BYTES), {}],
    [
      'inflated',
      () =>
        folderWith({ file: zipFile({ name: 'a.npy', data: Buffer.concat([npyHeader('|u1', [BYTES])], 128 + BYTES) }) })(
          'file',
        ),
      {},
    ],
  ])('%s', (_, save, options) => {
    // A child's peak starts from its parent's size, so a shell stands between.
    const args = [
      '-c',
      '"$@"; exit',
      'sh',
      process.execPath,
      '--input-type=module',
      '-e',
      script,
      save(),
      JSON.stringify(options),
    ];
    const grown = Number(execFileSync('sh', args, { encoding: 'utf8' }));
    expect(grown / BYTES).toBeGreaterThan(0.95);
    expect(grown / BYTES).toBeLessThan(1.2);
  });
});
