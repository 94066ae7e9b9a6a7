// How the compiler is chosen and called. Each case needs a process, since the choice is made on import.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { expect, onTestFinished, test } from 'vitest';

function evaluate(expression, env, pretence = {}) {
  const source = `for (const [key, value] of Object.entries(${JSON.stringify(pretence)})) Object.defineProperty(process, key, { value });
    const toolchain = await import('${new URL('../native/toolchain.mjs', import.meta.url)}');
    console.log(JSON.stringify(toolchain.${expression}));`;
  const options = { input: source, encoding: 'utf8', env: { ...process.env, ...env } };
  return JSON.parse(execFileSync(process.execPath, ['--input-type=module'], options));
}

test('CXX is a path, which may hold spaces, or a command line', () => {
  const folder = mkdtempSync(join(tmpdir(), 'Program Files '));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const CXX = join(folder, 'clang++');
  writeFileSync(CXX, '');
  expect(evaluate('driver', { CXX })).toEqual([CXX]);
  expect(evaluate('driver', { CXX: `ccache "${CXX}" -m64` })).toEqual(['ccache', CXX, '-m64']);
});

test.each([
  ['', true],
  ['C:\\LLVM\\bin\\clang-cl.exe', true],
  ['g++', false],
])("on Windows, whether CXX='%s' gets Microsoft's flags: %s", (CXX, isMsvc) => {
  expect(evaluate('isMsvc', { CXX }, { platform: 'win32' })).toBe(isMsvc);
});

test("a Mac builds for Node's architecture", () => {
  expect(evaluate('dialect.system', {}, { platform: 'darwin', arch: 'x64' }).join(' ')).toContain('-arch x86_64');
});

test.each([
  ['linux-arm64', '-mcpu=generic+v8_2a+dotprod'],
  ['darwin-arm64', '-mcpu=apple_m1+dotprod'],
])('for %s, zig gets the instruction set as %s', (WARPWEFT_TARGET, flag) => {
  expect(evaluate("commandWith(['-march=armv8.2-a+dotprod'])", { WARPWEFT_TARGET }).at(-1)).toBe(flag);
});
