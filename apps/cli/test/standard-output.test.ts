import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

import { describe, expect, test } from 'vitest';

import { expectError, folderWith, main } from './command-line.js';

const x = fileURLToPath(new URL('fixtures/x.npy', import.meta.url));

function runInShell(script: string, words: string[]) {
  const { path: cwd } = folderWith({ 'k.ptx': '.version 8.0 .target sm_80 .entry k() { ret; }' });
  return spawnSync('sh', ['-c', script, 'sh', process.execPath, main, ...words], { cwd, encoding: 'utf8' });
}

describe.skipIf(!existsSync('/dev/full'))('standard output', () => {
  test.each([
    ['--help'],
    ['--version'],
    ['conv', '--help'],
    ['inspect', x],
    ['devices', '--engine', 'wasm'],
    ['check', '--engine', 'wasm'],
    ['ptx', 'k.ptx'],
    ['ptx', 'k.ptx', '--report'],
  ])('that is full fails %s', (...words) => {
    expectError(runInShell('"$@" > /dev/full', words), 1, 'cannot write standard output: no space left on device');
  });

  test('that fills up in the middle of a write fails', () => {
    expectError(runInShell('ulimit -f 1; "$@" > help.txt', ['conv', '--help']), 1, 'file too large');
  });

  test('that nobody reads ends the command quietly', async () => {
    const child = spawn(process.execPath, [main, '--help']);
    child.stdout.destroy();
    const [stderr] = await Promise.all([text(child.stderr), once(child, 'exit')]);
    expect([stderr, child.exitCode]).toEqual(['', 141]);
  });
});
