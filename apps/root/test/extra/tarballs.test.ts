// What `npm run pack` makes, installed with no network, no scripts and no compiler.
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { hostPlatform } from '@warpweft/tooling/platforms';
import { findInstalledTool, lacks } from '@warpweft/tooling/testing';
import { isFull } from '@warpweft/tooling/conformance';
import { publint } from 'publint';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';

import { BEST_DEVICE, FROM_PACKAGES, FROM_ROOT, program, resultOn, testEveryNode } from './program.js';
import { pathWithoutCompiler, Project } from './project.js';
import { expectConformance } from './suite.js';
import { PACKAGES, useTarballs } from './tarballs.js';

const ADDONS = `addons-${hostPlatform}`;
const EVERYTHING = [...PACKAGES, ADDONS, 'warpweft'];
const CPU_SET = ['dtype', 'tensor', 'gemm', 'conv', 'ops', 'attention', 'quant', 'addons', ADDONS, 'backend-cpu'];
/** Three quarters of it is the addon, with its kernels for every instruction set. */
const MAX_CPU_SET_BYTES = 5e6;

const { folder: tarballs, tarballOf, installOffline } = useTarballs();

function bytesUnder(folder: string) {
  const entries = readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((name) =>
    statSync(join(folder, name)),
  );
  return entries.reduce((sum, entry) => sum + (entry.isFile() ? entry.size : 0), 0);
}

/** Replaces a file for the length of a test, or without `change` removes it. */
function damage(file: string, change?: (bytes: Buffer) => Uint8Array) {
  const bytes = readFileSync(file);
  onTestFinished(() => writeFileSync(file, bytes));
  if (change) writeFileSync(file, change(bytes));
  else rmSync(file);
}

const firstHalf = (bytes: Buffer) => bytes.subarray(0, bytes.length >> 1);

test('there is one for each package, one of addons, and one for the root', () => {
  const files = readdirSync(tarballs).map((name) => join(tarballs, name));
  expect(files).toEqual(expect.arrayContaining(EVERYTHING.map(tarballOf)));
});

test.each(EVERYTHING)('publint has nothing to say of %s', async (name) => {
  const { messages, pkg } = await publint({ pack: { tarball: new Uint8Array(readFileSync(tarballOf(name))).buffer } });
  expect(messages).toEqual([]);
  expect(Object.keys(pkg.scripts ?? {}).filter((script) => script.endsWith('install'))).toEqual([]);
});

describe('the CPU backend with the packages that it needs', () => {
  const project = new Project(pathWithoutCompiler());
  beforeAll(() => installOffline(project, CPU_SET));

  test('is all that is installed, and takes under 5 MB unpacked', () => {
    expect(readdirSync(project.path('node_modules')).filter((name) => !name.startsWith('.'))).toEqual(['@warpweft']);
    expect(bytesUnder(project.path('node_modules'))).toBeLessThan(MAX_CPU_SET_BYTES);
  });

  test.each(CPU_SET)('%s has its README and licence', (name) => {
    const files = readdirSync(project.path('node_modules/@warpweft', name));
    expect(files).toEqual(expect.arrayContaining(['LICENSE', 'README.md']));
  });

  testEveryNode(project, FROM_PACKAGES, { engine: 'native' });

  test.each([
    ['missing', undefined, /not installed/],
    ['empty', () => new Uint8Array(), /too short/],
    ['not a library', (bytes: Buffer) => bytes.toReversed(), /invalid ELF header/],
    ['cut short', firstHalf, /cut short/],
  ])('runs on WebAssembly, and says why, when the addon is %s', async (_, change, reason) => {
    damage(project.path('node_modules/@warpweft', ADDONS, 'warpweft_cpu.node'), change);
    const result = await project.evaluate('main.mjs', program(FROM_PACKAGES));
    expect(result).toMatchObject(resultOn({ engine: 'wasm', fallbackReason: expect.stringMatching(reason) }));
  });
});

test('ptx-opt works without a backend', async () => {
  const project = new Project(pathWithoutCompiler());
  await installOffline(project, ['dtype', 'ptx-opt']);
  const kernel = `.version 8.0 .target sm_80 .address_size 64
    .visible .entry square(.param .u64 out, .param .f32 x) {
      .reg .f32 %f<3>; .reg .b64 %rd;
      ld.param.u64 %rd, [out]; ld.param.f32 %f0, [x];
      mul.f32 %f1, %f0, %f0; add.f32 %f2, %f1, %f0;
      st.global.f32 [%rd], %f2; ret;
    }`;
  const source = `import { optimize } from '@warpweft/ptx-opt';
    console.log(JSON.stringify(optimize(${JSON.stringify(kernel)}).ptx));`;
  expect(await project.evaluate('main.mjs', source)).toMatch(/fma\.rn\.f32\s+%f2, %f0, %f0, %f0;/);
});

describe('the root package', () => {
  const project = new Project(pathWithoutCompiler());
  beforeAll(() => installOffline(project, EVERYTHING));

  test('has the native engine', async () => {
    expect(await project.evaluate('main.mjs', program(BEST_DEVICE))).toMatchObject(resultOn({ engine: 'native' }));
  });

  test('passes over a CUDA addon that is cut short', async () => {
    damage(project.path('node_modules/@warpweft', ADDONS, 'warpweft_cuda.node'), firstHalf);
    const info = { backend: 'cpu', passedOver: { cuda: expect.stringContaining('cut short') } };
    expect(await project.evaluate('main.mjs', program(BEST_DEVICE))).toMatchObject(resultOn(info));
  });

  test('shares one copy with the packages', async () => {
    const mixed = program({ warpweft: ['cpu as open', 'conv2d'], '@warpweft/gemm': ['matmul'] });
    expect(await project.evaluate('main.mjs', mixed)).toMatchObject(resultOn({ engine: 'native' }));
  });

  test('has the command', async () => {
    const devices = JSON.parse(await project.run(project.path('node_modules/.bin/warpweft'), 'devices', '--json'));
    expect(devices[0]).toMatchObject({ backend: 'cpu', engine: 'native' });
  });

  for (const [name, file, ...flags] of [
    ['Bun', '@oven/bun-linux-x64/bin/bun', '--no-install'],
    ['Deno', '@deno/linux-x64-glibc/deno', 'run', '--allow-all', '--cached-only'],
  ]) {
    const runtime = findInstalledTool(`runtimes/node_modules/${file}`);
    describe.skipIf(lacks(name, runtime))(`in ${name}`, () => {
      test('takes the native engine', async () => {
        const printed = await project.run(runtime, ...flags, project.write('main.mjs', program(FROM_ROOT)));
        expect(JSON.parse(printed)).toMatchObject(resultOn({ engine: 'native' }));
      });

      test.each(['native', 'wasm'])('the %s engine conforms', (engine) =>
        expectConformance(project, [runtime, ...flags], { engine }, isFull ? 1 : 40),
      );
    });
  }
});
