import { execSync, spawnSync } from 'node:child_process';
import { chmodSync, lstatSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { readSafetensors, writeNpy, writeSafetensors } from '@warpweft/tensor/io';
import { describe, expect, test } from 'vitest';

import { writeOutput } from '../src/files.js';
import { expectError, folderWith, main } from './command-line.js';
import { contentsOf, device, expected, inputs, npyContents } from './samples.js';

const gram = 'matmul x.npy x.npy --transpose-a';
const onWindows = process.platform === 'win32';

describe('inputs', () => {
  test.each([
    [1, 'cannot read gone.npy: no such file or directory', 'gone.npy'],
    [1, 'cannot read gone.safetensors: no such file', 'gone.safetensors:w'],
    [1, 'cannot read \\u{1b}[2J\\u{a}: ', '\x1b[2J\n'],
    [1, 'cannot read .: it is a directory', '.'],
    [
      1,
      'cut.npy: the file is cut off: it has 200 bytes, but needs 248 for a float32 array of shape [2, 3, 5] [INVALID_FILE]',
      'cut.npy',
    ],
    [1, "m: there is no tensor 'w'; the file has ['fc.bias', ", 'm:w'],
    [1, 'x.csv: not a .npy, .npz, .safetensors, GGUF or index file: it is text', 'x.csv'],
    [2, 'm holds 15 tensors, so write m:NAME', 'm'],
    [2, "has no name; leave out ':w'", 'x.npy:w'],
  ] as const)('exits with %i: %s', (status, cause, reference) => {
    const folder = folderWith({ ...inputs, 'x.csv': '1,2\n', 'cut.npy': inputs['x.npy'].subarray(0, 200) });
    expectError(folder.run('matmul -o y.npy x.npy', reference), status, cause);
    expect(folder.list()).not.toContain('y.npy');
  });

  test('a file with one tensor needs no name, and a name may be any text', async () => {
    const folder = folderWith({ 'é é.safetensors': await writeSafetensors({ '层: 1/2': device.tensor([3, 4]) }) });
    folder.run('matmul -o y.npy', 'é é.safetensors', 'é é.safetensors:层: 1/2');
    expect(npyContents(folder.read('y.npy')).values).toEqual([25]);
  });

  test('from standard input to standard output', () => {
    const args = [main, ...'matmul - x.npy --transpose-a -o -'.split(' ')];
    const { stdout } = spawnSync(process.execPath, args, { cwd: folderWith(inputs).path, input: inputs['x.npy'] });
    expect(npyContents(stdout)).toEqual(expected('gram'));
  });

  test.skipIf(onWindows)('but not from an endless pipe of something else', () => {
    const line = `yes 2>/dev/null | "${process.execPath}" "${main}" inspect -`;
    expectError(
      spawnSync(line, { shell: true, encoding: 'utf8' }),
      1,
      'not a .npy, .npz, .safetensors, GGUF or index file: it is text',
    );
  });

  test.skipIf(onWindows)('from a pipe to a pipe, by their paths', () => {
    const line = `cat x.npy | "${process.execPath}" "${main}" matmul /dev/stdin x.npy --transpose-a -o /dev/fd/1 | cat`;
    expect(npyContents(execSync(line, { cwd: folderWith(inputs).path }))).toEqual(expected('gram'));
  });
});

describe('the formats that only stream in', () => {
  const saved = (name: string) => fileURLToPath(new URL(`../../../packages/io/test/fixtures/${name}`, import.meta.url));
  const types = saved('types.gguf');

  test.each(['deflated.npz', 'model.safetensors.index.json', 'split-00001-of-00003.gguf'])('%s', (name) => {
    const folder = folderWith();
    folder.run('matmul --transpose-b -o y.npy', `${saved(name)}:weight`, `${saved(name)}:weight`);
    expect(npyContents(folder.read('y.npy')).values).toEqual([1.25, 3.5, 3.5, 12.5]);
    expect(folder.run('inspect', saved(name)).stdout).toMatch(/^weight +float32 +\[2, 3]\n层\/bias +float16 +\[2]$/m);
  });

  test('a quantised B, against the values that gguf-py gives it', async () => {
    const folder = folderWith({ x: await writeNpy(device.randn([3, 256], { seed: 1 })) });
    const [quantized, plain] = [types, saved('dequantized.npz')].map((path) => {
      expect(
        folder.run('matmul x --transpose-b --accumulation sequential --activation relu -o y.npy', `${path}:q4_K`)
          .stderr,
      ).toBe('');
      return npyContents(folder.read('y.npy'));
    });
    expect(quantized).toEqual(plain);
  });

  test('a float32 A takes a narrower B, and a float64 one is told what to do', async () => {
    const x = device.tensor([1 + 2 ** -20, 1]);
    const w = await writeNpy(device.tensor([[2, 1]], { dtype: 'float16' }));
    const folder = folderWith({ x: await writeNpy(x), wide: await writeNpy(x.cast('float64')), w });
    folder.run('matmul x w --transpose-b -o y.npy');
    expect(npyContents(folder.read('y.npy')).values).toEqual([3 + 2 ** -19]);
    expectError(folder.run('matmul wide --transpose-b -o y.npy', `${types}:q4_0`), 1, '--dtype float32 converts it');
  });

  test.each([
    [2, 'is a q4_0 matrix, which can only be B of matmul, with --transpose-b', 'q4_0'],
    [2, "one of ['experts.0', 'experts.1']", 'experts'],
    [1, "tensor 'foreign' is in the format iq4_nl", 'foreign'],
  ] as const)('exits with %i: %s', (status, cause, name) => {
    expectError(folderWith(inputs).run('matmul -o y.npy x.npy', `${types}:${name}`), status, cause);
  });

  test('inspect gives the metadata of GGUF, and names the formats that it lacks', () => {
    const folder = folderWith();
    expect(folder.run('inspect', types).stdout).toMatch(
      /^general.architecture +'test'\n\n.*\nq6_K +q6_K +\[2, 256]\n.*\nforeign +iq4_nl +\[1, 32]\n$/s,
    );
    const { metadata } = JSON.parse(folder.run('inspect --json', saved('model.gguf')).stdout);
    expect(metadata).toMatchObject({ int64: '-9007199254740992', nested: [[1, 2], [3]] });
  });
});

describe('outputs', () => {
  test('may replace an input, and leave no other file', () => {
    const folder = folderWith(inputs);
    folder.run(`${gram} -o x.npy`);
    expect(npyContents(folder.read('x.npy'))).toEqual(expected('gram'));
    expect(folder.list()).toEqual(Object.keys(inputs).sort());
  });

  test.skipIf(onWindows)('go through a link, and keep the mode of the file that they replace', async () => {
    const folder = folderWith({ real: 'old' });
    chmodSync(join(folder.path, 'real'), 0o660);
    for (const target of ['real', 'new']) {
      const link = join(folder.path, `${target}-link`);
      symlinkSync(target, link);
      await writeOutput(link, 'text');
      expect(lstatSync(link).isSymbolicLink()).toBe(true);
      expect(String(folder.read(target))).toBe('text');
    }
    expect(statSync(join(folder.path, 'real')).mode & 0o777).toBe(0o660);
  });

  test.skipIf(onWindows)('leave the old file and nothing else when the write fails halfway', () => {
    const folder = folderWith({ ...inputs, 'y.npy': 'old' });
    const line = `ulimit -f 0; exec "${process.execPath}" "${main}" ${gram} -o y.npy`;
    expectError(
      spawnSync(line, { cwd: folder.path, shell: true, encoding: 'utf8' }),
      1,
      'cannot write y.npy: file too large',
    );
    expect(String(folder.read('y.npy'))).toBe('old');
    expect(folder.list()).toEqual([...Object.keys(inputs), 'y.npy'].sort());
  });

  test.skipIf(onWindows)('leave nothing when the command is interrupted halfway', () => {
    const folder = folderWith();
    const script = `
      import { writeOutput } from '${new URL('../dist/files.js', import.meta.url)}';
      await writeOutput('y.npy', (async function* () {
        yield new Uint8Array(8);
        process.kill(process.pid, 'SIGINT');
        await new Promise((resolve) => setTimeout(resolve, 60_000));
      })());`;
    const { signal } = spawnSync(process.execPath, ['--input-type=module', '-e', script], { cwd: folder.path });
    expect({ signal, files: folder.list() }).toEqual({ signal: 'SIGINT', files: [] });
  });

  test.skipIf(onWindows)('are appended where the shell appends /dev/stdout', () => {
    const folder = folderWith({ ...inputs, log: 'old' });
    execSync(`"${process.execPath}" "${main}" ${gram} -o /dev/stdout >> log`, { cwd: folder.path });
    expect(npyContents(folder.read('log').subarray('old'.length))).toEqual(expected('gram'));
  });

  test('never replace the other tensors of a .safetensors file', () => {
    const folder = folderWith({ ...inputs, 'model.safetensors': inputs.m });
    expectError(folder.run(`${gram} -o model.safetensors:y`), 1, 'would be lost');
    expect(folder.read('model.safetensors')).toEqual(inputs.m);

    folder.run('matmul x.npy x.npy --transpose-b -o y.safetensors:y');
    folder.run(`${gram} -o y.safetensors:y`);
    expect(contentsOf(readSafetensors(device, folder.read('y.safetensors')).get('y'))).toEqual(expected('gram'));
  });

  test('need a folder that exists', () => {
    expectError(
      folderWith(inputs).run(`${gram} -o gone/y.npy`),
      1,
      'cannot write gone/y.npy: no such file or directory',
    );
  });
});

describe('inspect', () => {
  test('lists a .npy file', () => {
    expect(folderWith(inputs).run('inspect x64.npy').stdout).toBe('float64  [2, 3, 5]\n');
  });

  test('escapes the names in a .safetensors file, also in JSON', async () => {
    const name = '\x1b[2J\x9b\u202e';
    const tensors = { [name]: device.zeros([2, 3]), 层: device.zeros([], { dtype: 'int8' }) };
    const folder = folderWith({ f: await writeSafetensors(tensors, { metadata: { note: name } }) });
    expect(folder.run('inspect f').stdout).toMatch(
      /^\\u\{1b}\[2J\\u\{9b}\\u\{202e} {2}float32 {2}\[2, 3]\n层 +int8 +\[]\n$/,
    );

    const { stdout } = folder.run('inspect f --json');
    expect(stdout).toMatch(/^[^\p{Cc}\p{Cf}]*\n$/u);
    expect(JSON.parse(stdout)).toEqual({
      tensors: [
        { name, dtype: 'float32', shape: [2, 3] },
        { name: '层', dtype: 'int8', shape: [] },
      ],
      metadata: { note: name },
    });
  });
});
