// `npm run gpu-bundle`: one archive that checks and times CUDA and WebGPU on a machine with only the NVIDIA driver.
import { execFileSync, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';

import { WarpweftError } from '@warpweft/dtype';

import { checkDestination, readArguments } from '../node/arguments.js';
import { PACKAGE_DIRECTORY } from '../node/paths.js';
import { printTo, runProgram } from '../node/terminal.js';

const ROOT = join(PACKAGE_DIRECTORY, '..', '..');
const NAME = 'warpweft-gpu';
const MAX_BYTES = 60 * 2 ** 20;
const USAGE = `Usage: npm run gpu-bundle -- [--out FILE] [--node PATH]

  --out FILE   the archive (default: build/${NAME}.tar.gz)
  --node PATH  the Node binary to include (default: this one)`;
const FLAGS = { out: { type: 'string' }, node: { type: 'string' }, help: { type: 'boolean', short: 'h' } } as const;

/** What a package needs at run time. */
const PACKAGE_PARTS = ['package.json', 'dist', 'prebuilds', 'python'];
/** The benchmark imports the compiler's driver, though only the CPU's limits use it. */
const TOOLING_PARTS = ['package.json', 'native'];
const DAWN_PARTS = ['package.json', 'index.js', 'LICENSE.md', 'dist/linux-x64'];
/** NVIDIA's driver comes without it. Dawn looks for it beside the program before it tries the system's. */
const VULKAN_LOADER = {
  'libvulkan.so.1': '/usr/lib/x86_64-linux-gnu/libvulkan.so.1',
  'LICENSE-vulkan': '/usr/share/doc/libvulkan1/copyright',
};
/** What even a bare Linux has. */
const SYSTEM_LIBRARY = /^(linux-vdso|\S*ld-linux|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so)/;

const LAUNCHER = `#!/bin/sh
here=$(dirname "$(readlink -f "$0")")
exec "$here/node" "$here/node_modules/@warpweft/bench/dist/gpu-bundle/run.js" "$@"
`;

/** A distribution's Node is often a small program that loads the rest from libraries which the target lacks. */
function checkSelfContained(node: string): void {
  const { stdout } = spawnSync('ldd', [node], { encoding: 'utf8' });
  const libraries = (stdout ?? '').split('\n').flatMap((line) => /\S*\.so\S*/.exec(line) ?? []);
  const foreign = libraries.filter((library) => !SYSTEM_LIBRARY.test(library));
  if (foreign.length === 0) return;
  const remedy = "name one of the Node project's own builds with --node";
  throw new WarpweftError('INVALID_ARGUMENT', `${node} needs ${foreign.join(', ')}; ${remedy}`);
}

function copyNode(node: string, bundle: string): void {
  checkSelfContained(node);
  fs.copyFileSync(node, join(bundle, 'node'));
  const licenses = ['LICENSE', 'share/doc/nodejs/LICENSE', 'share/doc/nodejs/copyright'];
  const license = licenses.map((path) => join(dirname(node), '..', path)).find((path) => fs.existsSync(path));
  if (license) fs.copyFileSync(license, join(bundle, 'LICENSE-node'));
}

/** With every package of ours that it depends on. */
function copyPackage(directory: string, bundle: string): void {
  const manifest = JSON.parse(fs.readFileSync(join(directory, 'package.json'), 'utf8')) as {
    name: string;
    dependencies?: object;
    peerDependencies?: object;
  };
  const target = join(bundle, 'node_modules', manifest.name);
  if (fs.existsSync(target)) return;
  for (const part of manifest.name === '@warpweft/tooling' ? TOOLING_PARTS : PACKAGE_PARTS) {
    const filter = (path: string): boolean => !/\.d\.ts$|__pycache__$/.test(path);
    const source = join(directory, part);
    if (fs.existsSync(source)) fs.cpSync(source, join(target, part), { recursive: true, filter });
  }
  for (const name of Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies })) {
    if (name.startsWith('@warpweft/')) copyPackage(fs.realpathSync(join(directory, 'node_modules', name)), bundle);
  }
}

function copyDawn(bundle: string): void {
  const dawn = fs.realpathSync(join(PACKAGE_DIRECTORY, 'node_modules', 'webgpu'));
  for (const part of DAWN_PARTS) {
    fs.cpSync(join(dawn, part), join(bundle, 'node_modules', 'webgpu', part), { recursive: true });
  }
  for (const [name, path] of Object.entries(VULKAN_LOADER)) {
    if (fs.existsSync(path)) fs.copyFileSync(path, join(bundle, name));
  }
}

function assemble(bundle: string, node: string): void {
  fs.mkdirSync(bundle);
  copyNode(node, bundle);
  copyPackage(PACKAGE_DIRECTORY, bundle);
  copyDawn(bundle);
  fs.copyFileSync(join(ROOT, 'LICENSE'), join(bundle, 'LICENSE'));
  fs.copyFileSync(join(ROOT, 'docs', 'gpu-bundle.md'), join(bundle, 'README.md'));
  fs.writeFileSync(join(bundle, 'run'), LAUNCHER, { mode: 0o755 });
}

/** Gives the archive's size. */
function pack(archive: string, node: string): number {
  const stage = fs.mkdtempSync(join(tmpdir(), `${NAME}-`));
  const draft = `${archive}.${process.pid}.tmp`;
  try {
    assemble(join(stage, NAME), node);
    execFileSync('tar', ['--owner=0', '--group=0', '--force-local', '-czf', draft, '-C', stage, NAME]);
    const { size } = fs.statSync(draft);
    if (size >= MAX_BYTES) throw new WarpweftError('LIMIT_EXCEEDED', `the archive has ${size} bytes, over 60 MiB`);
    fs.renameSync(draft, archive);
    return size;
  } finally {
    for (const path of [stage, draft]) fs.rmSync(path, { recursive: true, force: true });
  }
}

await runProgram('gpu-bundle', async (args) => {
  const print = printTo(process.stdout);
  const { values } = readArguments({ args, options: FLAGS });
  if (values.help) {
    print(USAGE);
    return 0;
  }
  if (process.platform !== 'linux' || process.arch !== 'x64') {
    throw new WarpweftError(
      'BACKEND_UNAVAILABLE',
      "the archive holds this machine's builds, so make it on Linux x86-64",
    );
  }
  if (values.out === undefined) fs.mkdirSync(join(ROOT, 'build'), { recursive: true });
  const archive = resolve(checkDestination('--out', values.out) ?? join(ROOT, 'build', `${NAME}.tar.gz`));
  const size = pack(archive, fs.realpathSync(values.node ?? process.execPath));
  print(`${archive}: ${(size / 2 ** 20).toFixed(1)} MiB. Unpack it on the GPU's machine, and run ${NAME}/run.`);
  return 0;
});
