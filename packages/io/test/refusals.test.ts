// Files that are wrong, cut off, inconsistent or beyond a limit.
import { truncateSync } from 'node:fs';

import { describe, expect, test } from 'vitest';

import { loadTensors } from '../src/index.js';
import {
  device,
  expectRefusal,
  fixture,
  folderWith,
  ggufFile,
  npyHeader,
  pathOf,
  text,
  u32,
  u64,
  zipFile,
} from './samples.js';

const [F32, Q8_0] = [0, 8];
const [UINT8, UINT32, STRING, ARRAY] = [0, 4, 8, 9].map(u32);
const data = Buffer.alloc(128);
const counts = (tensors: number, keys: number) => Buffer.concat([Buffer.from('GGUF'), u32(3), u64(tensors), u64(keys)]);
const array = { name: 'w.npy', data: fixture('weight.npy') };
/** Long enough that its header is read without reaching its end. */
const long = { name: 'long.npy', data: Buffer.concat([npyHeader('|u1', [5000]), Buffer.alloc(5000)]) };

describe('INVALID_FILE', () => {
  test.each([
    ['it is empty', Buffer.alloc(0)],
    ['it is a Git LFS pointer', Buffer.from('version https://git-lfs.github.com/spec/v1\n')],
    ['it is a web page', Buffer.from('<!DOCTYPE html>')],
    ['it is a directory', pathOf('')],
    ['gone.npy: the file cannot be read: no such file or directory', pathOf('gone.npy')],

    ['the GGUF version is 1,', ggufFile([], [], data, 1)],
    ['the GGUF version is 4,', ggufFile([], [], data, 4)],
    ['for a header of 1099511627776 tensors', counts(2 ** 40, 0)],
    ["for the value of 'k'", ggufFile([[text('k'), STRING, u64(2 ** 60)]])],
    ["for the value of 'k'", ggufFile([[text('k'), ARRAY, STRING, u64(2 ** 40)]])],
    ['the unknown type 13', ggufFile([[text('k'), u32(13), u32(0)]])],
    ["the key 'k' appears twice", ggufFile(Array(2).fill([text('k'), UINT32, u32(0)]))],
    ['general.alignment is 0', ggufFile([[text('general.alignment'), UINT32, u32(0)]])],
    ['not a multiple of the alignment', ggufFile([], [['t', [1], F32, 4]], data)],
    ["for tensor 't'", ggufFile([], [['t', [2 ** 32, 2 ** 32], F32, 0]], data)],
    ["for tensor 't'", ggufFile([], [['t', [32], 99, 128]], data)],
    ['no whole number of q8_0 blocks', ggufFile([], [['t', [2, 16], Q8_0, 0]], data)],
    [
      "tensor 'b' overlaps tensor 'a'",
      ggufFile(
        [],
        [
          ['a', [9], F32, 0],
          ['b', [1], F32, 32],
        ],
        data,
      ),
    ],
    [
      "two tensors are named 't'",
      ggufFile(
        [],
        [
          ['t', [1], F32, 0],
          ['t', [1], F32, 32],
        ],
        data,
      ),
    ],
    [
      "two tensors are named 't.0'",
      ggufFile(
        [],
        [
          ['t.0', [1], F32, 0],
          ['t', [1, 1, 32], Q8_0, 32],
        ],
        data,
      ),
    ],

    ['from torch.save', zipFile({ name: 'archive/data.pkl', data })],
    ["no .npy file, but ['a.txt']", zipFile({ name: 'a.txt', data })],
    ["two arrays named 'w'", zipFile(array, array)],
    ['overlaps what follows it', zipFile(array, { ...array, name: 'v.npy', startByte: 0 })],
    [
      "does not match the archive's directory",
      zipFile({ name: 'pad', method: 0, data: long.data }, { ...array, startByte: 5160 }),
    ],
    ['it is encrypted', zipFile({ ...array, flags: 1 })],
    ['by method 14', zipFile({ ...array, method: 14 })],
    ['cannot hold the 4000000000 that it claims', zipFile({ ...array, byteLength: 4e9 })],
    ["array 'long': it is damaged: its CRC-32", zipFile(array, { ...long, method: 0, crc: 1 })],
    ["array 'long': it is damaged", zipFile(array, { ...long, crc: 1 })],
    ["array 'w': it", zipFile({ ...array, data: Buffer.concat([array.data, Buffer.alloc(2 ** 22)]), byteLength: 152 })],
    ['128 bytes follow its elements', zipFile({ ...array, data: Buffer.concat([array.data, data]) })],
    ["array 'w': the file is cut off", zipFile({ ...array, data: array.data.subarray(0, -1) })],
  ])('%s', (cause, source) => expectRefusal(source, 'INVALID_FILE', cause));

  test.each(['weight.npy', 'zip64.npz', 'model.safetensors', 'model.gguf'])(
    '%s, cut off anywhere, before any tensor is loaded',
    async (name) => {
      const file = fixture(name);
      const end = name.endsWith('gguf') ? file.length - 20 : file.length; // The rest is padding.
      for (let length = 9; length < end; length++) {
        const loading = loadTensors(device, file.subarray(0, length), { onProgress: () => expect.unreachable() });
        await expect(loading).rejects.toMatchObject({
          code: 'INVALID_FILE',
          message: expect.stringContaining('cut off'),
        });
      }
    },
  );
});

describe('LIMIT_EXCEEDED', () => {
  const nested = [text('k'), ARRAY, ...Array(20).fill(Buffer.concat([ARRAY, u64(1)]))];
  const strings = (...lengths: number[]) => lengths.map((length, index) => [text(`${index}`), STRING, u64(length)]);

  test.each([
    ['the number of tensors is 262145', counts(2 ** 18 + 1, 0)],
    ['the number of keys is 65537', counts(0, 2 ** 16 + 1)],
    ['of a key is 8193', ggufFile([[u64(8193)]])],
    ["of the value of '0' is 67108865", ggufFile(strings(2 ** 26 + 1))],
    ['values in the metadata is 4194305', ggufFile([[text('k'), ARRAY, UINT8, u64(2 ** 22)]])],
    ["the nesting of the value of 'k' is 17", ggufFile([nested])],
    ["axes of tensor 't' is 9", ggufFile([], [['t', Array(9).fill(1), F32, 0]])],
    ['the number of tensors is 1099511627776', ggufFile([], [['t', [2 ** 40, 0, 32], Q8_0, 0]])],
    ['2^48 elements', ggufFile([], [['t', [2 ** 40, 2 ** 40, 0], F32, 0]])],
    ['the length of the index in bytes', Buffer.from('{'.padEnd(32))],
  ])('%s', (cause, start) => {
    const path = folderWith({ start })('start');
    truncateSync(path, 2 ** 27); // Long enough for what it claims.
    return expectRefusal(path, 'LIMIT_EXCEEDED', cause);
  });

  const bomb = (index: number) => ({ name: `${index}.npy`, data, byteLength: 4e9 });
  const shards = Object.fromEntries(Array.from({ length: 4097 }, (_, index) => [index, `${index}`]));

  test.each([
    ['the inflated size of the arrays in bytes is 20000000000', zipFile(...[0, 1, 2, 3, 4].map(bomb))],
    ['the length of a name in bytes is 8193', zipFile({ name: 'a'.repeat(8193), data })],
    ['the number of shards is 4097', JSON.stringify({ weight_map: shards })],
    [
      'the nesting of the metadata is 17',
      `{"weight_map": {}, "metadata": {"a": ${'['.repeat(1e5)}${']'.repeat(1e5)}}}`,
    ],
  ])('%s', (cause, file) => expectRefusal(folderWith({ file })('file'), 'LIMIT_EXCEEDED', cause));
});
