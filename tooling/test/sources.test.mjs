import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, expect, test, vi } from 'vitest';

vi.setConfig({ testTimeout: 120_000 });

const root = new URL('../../', import.meta.url);
const out = mkdtempSync(join(tmpdir(), 'warpweft-test-'));
afterAll(() => rmSync(out, { recursive: true }));

const program = fileURLToPath(new URL('tooling/sources/diff.mjs', root));
const diff = (...args) => spawnSync(process.execPath, [program, '--out', out, ...args], { encoding: 'utf8' });

test('a checkout equals itself in every language, with the kernels that check themselves among them', () => {
  const { status, stdout, stderr } = diff(fileURLToPath(root), '--only', 'matmul/float16/widened');
  expect([status, stderr]).toEqual([0, '']);
  expect(stdout).toMatch(/metal.*ptx.*wasm.*wgsl.*No source changed/s);
  const sourcesOf = (target) => {
    const folder = join(out, 'after', target, 'matmul/float16/widened');
    return readdirSync(folder)
      .map((name) => readFileSync(join(folder, name), 'utf8'))
      .join();
  };
  expect(sourcesOf('metal/simdgroup')).toContain('simdgroup_multiply_accumulate');
  expect(sourcesOf('ptx/sm_90a')).toContain('wgmma.mma_async');
  expect(sourcesOf('wasm/x86-fused')).toContain('00 61 73 6d');
  expect(sourcesOf('wgsl/matrices')).toContain('subgroupMatrixMultiplyAccumulate');
});

test('a changed kernel is named, and its change is shown', () => {
  const edited = join(out, 'edited');
  for (const name of readdirSync(new URL('packages', root))) {
    const original = JSON.stringify(new URL(`packages/${name}/dist/index.js`, root));
    const commenting = `
      import { metal as open } from ${original};
      export function metal({ driver }) {
        const { compile } = driver.open();
        driver.open().compile = ({ source }) => compile({ source: '// changed\\n' + source });
        return open({ driver });
      }`;
    mkdirSync(join(edited, 'packages', name, 'dist'), { recursive: true });
    const text = name === 'backend-metal' ? commenting : `export * from ${original};`;
    writeFileSync(join(edited, 'packages', name, 'dist', 'index.js'), text);
  }
  writeFileSync(join(edited, 'package.json'), '{ "type": "module" }');
  const { status, stdout } = diff(fileURLToPath(root), edited, '--patch', '--only', '^(metal|ptx).*/float32/add$');
  expect(status).toBe(1);
  expect(stdout).toMatch(/metal\/simdgroup\/elementwise\/float32\/add .*1 file changed.*^\+\/\/ changed$/ms);
});

test.each([
  [['no-such-commit'], 'neither a commit nor a checkout'],
  [[fileURLToPath(root), '--only', 'no-such-problem'], 'no problem matches'],
  [[], 'expected one or two versions'],
])('refuses %j', (args, cause) => {
  expect(diff(...args)).toMatchObject({ status: 2, stderr: expect.stringContaining(cause) });
});
