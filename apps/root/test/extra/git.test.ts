// `npm install git+file://…` of this working tree. The clone shares the checkout's build cache, which spares it the
// compiling that the checkout has done from the same sources.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

import { lacksLavapipe } from '@warpweft/tooling/testing';
import { beforeAll, describe, expect, test } from 'vitest';

import { BEST_DEVICE, FROM_ROOT, program, resultOn, testEveryNode } from './program.js';
import { CHECKOUT, newFolder, pathWithoutCompiler, Project } from './project.js';

const INSTALL_TIMEOUT_MS = 900_000;
const TSC = createRequire(import.meta.url).resolve('typescript/bin/tsc');

const withoutLavapipe = lacksLavapipe();
const shared = { TURBO_CACHE_DIR: process.env.TURBO_CACHE_DIR ?? join(CHECKOUT, '.turbo', 'cache') };
const repository = newFolder('repository');
const address = `git+${pathToFileURL(repository)}`;

beforeAll(() => {
  const git = (cwd: string, ...args: string[]) => execFileSync('git', args, { cwd, encoding: 'utf8', stdio: 'pipe' });
  const files = git(CHECKOUT, 'ls-files', '-z', '--cached', '--others', '--exclude-standard').split('\0');
  for (const file of files.filter((name) => name && existsSync(join(CHECKOUT, name)))) {
    cpSync(join(CHECKOUT, file), join(repository, file));
  }
  const identity = ['user.name=test', 'user.email=test@example.invalid', 'commit.gpgsign=false'];
  git(repository, 'init');
  git(repository, 'add', '--all');
  git(repository, ...identity.flatMap((setting) => ['-c', setting]), 'commit', '--no-verify', '--message=Snapshot');
});

describe('with a compiler', () => {
  // As in a deployment, where npm leaves out the tools that a build needs unless it is told otherwise.
  const project = new Project({ ...shared, NODE_ENV: 'production' });
  beforeAll(() => project.install('--prefer-offline', address), INSTALL_TIMEOUT_MS);

  testEveryNode(project, BEST_DEVICE, { engine: 'native' });

  test('the command multiplies and convolves files', async () => {
    const warpweft = (line: string) => project.run(project.path('node_modules/.bin/warpweft'), ...line.split(' '));
    const { version } = JSON.parse(readFileSync(join(CHECKOUT, 'package.json'), 'utf8'));
    expect(await warpweft('--version')).toBe(`warpweft ${version}\n`);

    const preamble = `import { readFileSync, writeFileSync } from 'node:fs';
      import { cpu, readNpy, writeNpy } from 'warpweft';
      const device = await cpu();`;
    const write = `writeFileSync('x.npy', await writeNpy(device.tensor([1, 2, 3, 4], { shape: [1, 1, 2, 2] })));`;
    await project.run('node', project.write('write.mjs', preamble + write));
    await warpweft('matmul x.npy x.npy -o product.npy');
    await warpweft('conv x.npy x.npy -o filtered.npy');
    const read = `const valuesOf = (file) => [...readNpy(device, readFileSync(file)).readSync()];
      console.log(JSON.stringify(['product.npy', 'filtered.npy'].map(valuesOf)));`;
    expect(await project.evaluate('read.mjs', preamble + read)).toEqual([[7, 10, 15, 22], [30]]);
  });

  test.each([
    ['--module nodenext --lib es2022', ['typed.mts', 'typed.cts']],
    ['--module preserve --lib es2022,dom', ['typed.mts']],
  ])('its types hold, declarations included, with %s', async (settings, files) => {
    const source = `import { conv2d, matmul, openDevice, type Tensor } from 'warpweft';
      export { createDevice } from 'warpweft/backend';
      export { runConformance } from 'warpweft/conformance';
      export { simulatedDriver } from 'warpweft/metal-sim';
      export { launch } from 'warpweft/ptx-sim';
      export async function main() {
        const device = await openDevice();
        const x: Tensor<'float64'> = device.randn([1, 1, 2, 2], { dtype: 'float64' });
        const values: Float64Array = await conv2d(matmul(x, x), x).read();
        // @ts-expect-error: there is no such activation
        matmul(x, x, { activation: 'rleu' });
        const engine = device.info.backend === 'cpu' && device.info.engine;
        return { device, x, values, engine, why: device.info.passedOver.cuda, access: 'access' in device && device.access };
      }`;
    for (const file of files) project.write(file, source);
    const flags = `--strict ${settings} --target es2022 --declaration --outDir compiled`.split(' ');
    expect(await project.run('node', TSC, ...flags, ...files)).toBe('');
  });

  test('the simulators run their backends', async () => {
    const source = `import { cuda, matmul, metal } from 'warpweft';
      import * as metalSim from 'warpweft/metal-sim';
      import * as ptxSim from 'warpweft/ptx-sim';
      const devices = [await cuda({ driver: ptxSim.simulatedDriver() }), await metal({ driver: metalSim.simulatedDriver() })];
      const products = devices.map((device) => matmul(device.tensor([[1, 2]]), device.tensor([[3], [4]])).read());
      console.log(JSON.stringify((await Promise.all(products)).map(([value]) => value)));`;
    expect(await project.evaluate('simulated.mjs', source)).toEqual([11, 11]);
  });

  test.skipIf(withoutLavapipe)(
    'with the webgpu package it finds a software adapter, which openDevice declines',
    async () => {
      symlinkSync(join(CHECKOUT, 'node_modules', 'webgpu'), project.path('node_modules/webgpu'));
      const onWebGpu = program({ warpweft: ['webgpu as open', 'conv2d', 'matmul'] });
      expect(await project.evaluate('main.mjs', onWebGpu)).toMatchObject(resultOn({ software: true }));
      expect(await project.evaluate('main.mjs', program(BEST_DEVICE))).toMatchObject(resultOn({ backend: 'cpu' }));
    },
  );
});

describe('without a compiler', () => {
  const project = new Project({ ...shared, ...pathWithoutCompiler(), CI: 'true' });
  beforeAll(() => project.install('--prefer-offline', address), INSTALL_TIMEOUT_MS);

  testEveryNode(project, FROM_ROOT, { engine: 'wasm', fallbackReason: expect.stringContaining('did not load') });
});

test(
  'globally, and with a compiler that fails, it still gives the command',
  { timeout: INSTALL_TIMEOUT_MS },
  async () => {
    const compiler = join(newFolder('compiler'), 'c++');
    writeFileSync(compiler, '#!/bin/sh\n[ "$1" = --version ]\n', { mode: 0o755 });
    const project = new Project({ ...shared, ...pathWithoutCompiler(), CXX: compiler });
    await project.install('--prefer-offline', '--global', '--prefix', project.path('global'), address);
    const devices = JSON.parse(await project.run(project.path('global/bin/warpweft'), 'devices', '--json'));
    expect(devices[0]).toMatchObject({ backend: 'cpu', engine: 'wasm' });
  },
);
