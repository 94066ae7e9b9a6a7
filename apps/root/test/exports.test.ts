// The assembled package in the repository's dist/, against the packages that it is made of.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

import { expect, test } from 'vitest';

const ROOT = new URL('../../../', import.meta.url);
const manifestOf = (folder: string) => JSON.parse(readFileSync(new URL(`${folder}package.json`, ROOT), 'utf8'));
const load = (subpath: string) => import(new URL(manifestOf('').exports[subpath].node, ROOT).href);

async function namesOf(...packages: string[]) {
  const modules = await Promise.all(packages.map((name) => import(`@warpweft/${name}`)));
  return [...new Set(modules.flatMap(Object.keys))];
}

test('the main entry has every name of the contracts and the backends, and openDevice', async () => {
  const backends = ['cpu', 'webgpu', 'cuda', 'metal'].map((name) => `backend-${name}`);
  const names = await namesOf(
    'dtype',
    'tensor',
    'tensor/io',
    'gemm',
    'conv',
    'ops',
    'attention',
    'io',
    'quant',
    'ptx-opt',
    ...backends,
  );
  expect(Object.keys(await load('.')).sort()).toEqual([...names, 'openDevice'].sort());
});

test.each([
  ['./backend', 'tensor/backend'],
  ['./conformance', 'conformance'],
  ['./ptx-sim', 'ptx-sim'],
  ['./metal-sim', 'metal-sim'],
])('%s is @warpweft/%s', async (subpath, name) => {
  expect(Object.keys(await load(subpath)).sort()).toEqual((await namesOf(name)).sort());
});

test('the entries share one copy of each package', async () => {
  const [{ Tensor, WarpweftError }, { referenceDevice }, { launch }] = await Promise.all(
    ['.', './conformance', './ptx-sim'].map(load),
  );
  expect((await referenceDevice()).zeros([1])).toBeInstanceOf(Tensor);
  expect(() => launch('not PTX', { grid: 1, block: 1, args: [] })).toThrow(WarpweftError);
});

test('a first product on the CPU loads few files, and none of the other engines', () => {
  const source = `import { Session } from 'node:inspector';
    const session = new Session();
    session.connect();
    const { cpu, matmul } = await import('warpweft');
    const a = (await cpu({ engine: 'native' })).tensor([[2]]);
    matmul(a, a);
    session.on('Debugger.scriptParsed', ({ params }) => console.log(params.url));
    session.post('Debugger.enable');`;
  const loaded = execFileSync(process.execPath, ['--input-type=module'], {
    cwd: ROOT,
    input: source,
    encoding: 'utf8',
  });
  const files = loaded.split('\n').filter((url) => url.startsWith(new URL('dist/', ROOT).href));
  expect(files.join()).toContain('backend-cpu/node/bundle.js');
  expect(files.length).toBeLessThan(25);
  expect(files.filter((url) => /\/(gpu|kernel-ir)\/node|\/open-\w+\.js/.test(url))).toEqual([]);
});

test('where two copies meet, the error says so', async () => {
  const [ours, { cpu }] = await Promise.all([load('.'), import('@warpweft/backend-cpu')]);
  const theirs = await cpu();
  const [a, b] = [await ours.cpu(), theirs].map((device) => device.zeros([2, 2]));
  expect(() => ours.matmul(a, b)).toThrow(/b must be a tensor.*another copy of Warpweft/);
  await expect(a.to(theirs)).rejects.toThrow(/expected a device.*another copy of Warpweft/);
  expect(() => ours.matmul(a, a.device)).not.toThrow(/another copy/);
});

test('it asks for what its packages ask for from outside', () => {
  const manifests = Object.keys(manifestOf('apps/root/').dependencies).map((name) =>
    manifestOf(`apps/root/node_modules/${name}/`),
  );
  for (const field of ['dependencies', 'peerDependencies']) {
    const wanted = manifests.flatMap((manifest) => Object.entries(manifest[field] ?? {}));
    expect(manifestOf('')[field] ?? {}).toEqual(
      Object.fromEntries(wanted.filter(([name]) => !name.startsWith('@warpweft/'))),
    );
  }
});
