// The files are sparse, so they take next to no disk.
import { closeSync, openSync, writeSync } from 'node:fs';
import { join } from 'node:path';

import { encode } from '@warpweft/dtype';
import { writeNpy } from '@warpweft/tensor/io';
import { formatSafetensorsHeader } from '@warpweft/tensor/internal/io';
import { expect, test } from 'vitest';

import { folderWith } from '../command-line.js';
import { device, npyContents } from '../samples.js';

/** Writes float32 tensors that are all zeros, but for the values at the very end of the file. */
function writeSparse(path: string, shapes: Record<string, number[]>, tail: number[]) {
  const specs = Object.entries(shapes).map(([name, shape]) => [name, { shape, dtype: 'float32' }] as const);
  const { header } = formatSafetensorsHeader('test', specs);
  const elements = Object.values(shapes).reduce((sum, shape) => sum + shape.reduce((a, b) => a * b), 0);
  const file = openSync(path, 'w');
  writeSync(file, header);
  writeSync(file, encode(tail, 'float32'), 0, 4 * tail.length, header.length + 4 * (elements - tail.length));
  closeSync(file);
}

test('a tensor that lies beyond 4 GiB in its file', () => {
  const folder = folderWith();
  writeSparse(join(folder.path, 'm'), { before: [5, 2 ** 28], w: [2, 2] }, [1, 2, 3, 4]);
  expect(folder.run('matmul m:w m:w -o y.npy')).toMatchObject({ status: 0, stderr: '' });
  expect(npyContents(folder.read('y.npy')).values).toEqual([7, 10, 15, 22]);
});

test('a tensor of more than 2 GiB', async () => {
  const [rows, columns] = [2 ** 14 + 1, 2 ** 15];
  const folder = folderWith({ 'ones.npy': await writeNpy(device.tensor(new Float32Array(columns).fill(1))) });
  writeSparse(join(folder.path, 'm'), { w: [rows, columns] }, [3, 4]);
  expect(folder.run('matmul m:w ones.npy -o y.npy')).toMatchObject({ status: 0, stderr: '' });
  expect(npyContents(folder.read('y.npy')).values).toEqual([...Array(rows - 1).fill(0), 7]);
});
