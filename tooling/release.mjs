// `npm run pack` makes the tarballs, and `npm run release` publishes those very files.
import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';

import { PLATFORMS } from './native/platforms.mjs';
import { hasZig } from './native/toolchain.mjs';
import { attempt, build, install, readManifest, root, run, startDirectory } from './workspace.mjs';

const DEFAULT_FOLDER = join(root, 'build', 'tarballs');
const ALL = Object.keys(PLATFORMS);

const tarballsIn = (folder) => readdirSync(folder).filter((name) => /^warpweft-.*\.tgz$/.test(name));

function refuse(problem) {
  console.error(problem);
  process.exit(2);
}

/** Options that take a value, and the folder of the tarballs. */
function readArguments(args, option, usage) {
  try {
    const { values, positionals } = parseArgs({
      args,
      options: { [option]: { type: 'string' } },
      allowPositionals: true,
    });
    if (positionals.length > 1) throw new Error(`Expected one folder, got ${positionals.join(' and ')}`);
    // PowerShell drops a bare `--`, so that npm takes the option for its own, and its value would pass for the folder.
    if (option === 'platforms' && process.env.npm_config_platforms) throw new Error("In PowerShell, quote the '--'");
    return { ...values, folder: positionals[0] ? resolve(startDirectory, positionals[0]) : DEFAULT_FOLDER };
  } catch (error) {
    refuse(`${error.message}\nUsage: ${usage}`);
  }
}

function readPlatforms(list) {
  const platforms = list === 'all' ? ALL : [...new Set(list.split(','))];
  const unknown = platforms.find((platform) => !ALL.includes(platform));
  if (unknown !== undefined) refuse(`There is no platform '${unknown}'. Give 'all', or some of ${ALL.join(',')}`);
  if (!hasZig()) refuse('--platforms needs zig 0.15 on PATH');
  return platforms;
}

export function pack(args) {
  const { platforms: list, folder } = readArguments(
    args,
    'platforms',
    'npm run pack -- [--platforms LIST|all] [FOLDER]',
  );
  const platforms = list === undefined ? [] : readPlatforms(list);
  install();
  build(['--filter=@warpweft/root']);
  for (const platform of platforms) {
    console.error(`Building the addons for ${platform}`);
    const env = { ...process.env, WARPWEFT_TARGET: platform, WARPWEFT_NO_ADDONS: '' };
    run('pnpm', ['--recursive', '--sequential', '--silent', 'run', 'build:native'], { env });
  }
  // A glob over it must not find an older version too.
  if (folder === DEFAULT_FOLDER) rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  run(process.execPath, [join(root, 'apps', 'root', 'scripts', 'pack.mjs'), folder, ...platforms]);
  for (const name of tarballsIn(folder)) console.log(join(folder, name));
}

/** What is already there is passed over, so a release that was cut short can be run again. */
export function release(args) {
  const { registry, folder } = readArguments(args, 'registry', 'npm run release -- --registry URL [FOLDER]');
  if (!registry) refuse('Name the registry to publish to: npm run release -- --registry URL [FOLDER]');
  const { version } = readManifest(root);
  const libraries = readdirSync(join(root, 'packages')).filter((name) => readManifest(join(root, 'packages', name)));
  // The root package is last, so that it never lacks a dependency.
  const names = [...ALL.map((platform) => `addons-${platform}`), ...libraries].map((name) => `@warpweft/${name}`);
  const tarballs = [...names, 'warpweft'].map((name) => ({
    name,
    file: join(folder, `${name.replace('@warpweft/', 'warpweft-')}-${version}.tgz`),
  }));
  const missing = tarballs.find(({ file }) => !existsSync(file));
  if (missing) refuse(`There is no ${missing.file}. A release has every platform: npm run pack -- --platforms all`);

  const settings = [`--registry=${registry}`, `--@warpweft:registry=${registry}`, '--loglevel=error'];
  for (const { name, file } of tarballs) {
    const quietly = { stdout: 'ignore', stderr: 'ignore' };
    const isThere = attempt('npm', ['view', `${name}@${version}`, ...settings], quietly) === 0;
    if (!isThere) run('npm', ['publish', file, ...settings]);
  }
}
