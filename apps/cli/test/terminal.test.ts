// Nothing from a file or an option can steer the terminal.
import { spawnSync } from 'node:child_process';

import { writeNpy, writeSafetensors } from '@warpweft/tensor/io';
import { expect, test } from 'vitest';

import { expectError, folderWith, main } from './command-line.js';
import { device, inputs } from './samples.js';

const ESCAPE = '\x1b[2J\x9b\u202e\r';
const SPELLED = '\\u{1b}[2J\\u{9b}\\u{202e}\\u{d}';

test.each([
  ['the name of a tensor', 'matmul x.npy -o y.npy', 1, 'm:'],
  ['a name in a file', 'matmul x.npy -o y.npy', 2, 'named', ''],
  ['the value of an option', 'matmul x.npy x.npy --transpose-b -o y.npy --sku', 2],
] as const)('%s is spelled out in an error', async (_, line, status, prefix: string = '', word: string = ESCAPE) => {
  const named = await writeSafetensors({ [ESCAPE]: device.zeros([1]), other: device.zeros([1]) });
  expectError(folderWith({ ...inputs, named }).run(line, prefix + word), status, SPELLED);
});

test('PTX is printed with no control characters but its line breaks', () => {
  const ptx = '.version 8.0 // \x1b[2J\n.target sm_80\n.address_size 64\n.file 1 "a\x9b.cu"\n';
  const { stdout } = folderWith({ 'k.ptx': ptx }).run('ptx k.ptx');
  expect(stdout).toMatch(/^[ -~\n]*$/);
  expect(stdout).toContain('"a\\302\\233.cu"');
});

test.each(['-', '/dev/stdout'])('a tensor is not printed to a terminal as %s', (path) => {
  const asTerminal = ['--import', 'data:text/javascript,process.stdout.isTTY=true'];
  const args = [...asTerminal, main, 'matmul', 'a.npy', 'b.npy', '-o', path];
  expectError(spawnSync(process.execPath, args, { encoding: 'utf8' }), 2, 'is a terminal');
});

test('progress is shown on a terminal, and then wiped', async () => {
  const folder = folderWith({ v: await writeNpy(device.zeros([2 ** 19])) });
  const asTerminal = ['--import', 'data:text/javascript,process.stderr.isTTY=true'];
  const args = [...asTerminal, main, 'matmul', 'v', 'v', '-o', 'y.npy'];
  const lines = ['0% of 2 MB: v', '50% of 2 MB: v', '100% of 2 MB: v', ''].map((text) => `\r${text}\x1b[K`);
  expect(spawnSync(process.execPath, args, { cwd: folder.path, encoding: 'utf8' }).stderr).toBe(
    lines.join('').repeat(2),
  );
});
