// node pack.mjs FOLDER [PLATFORM...]: writes the tarballs that a release publishes.
// The platforms' addons are those that zig has built. With none named, this machine's own are packed.
import * as fs from 'node:fs';
import { join, relative } from 'node:path';

import { addonFolder } from '@warpweft/tooling/native';
import { describePlatform, hostPlatform, PLATFORMS } from '@warpweft/tooling/platforms';
import { run } from '@warpweft/tooling/workspace';

import { BUNDLE, nodeFileOf } from './bundle.mjs';
import { copyLibrary, copyRoot } from './copy.mjs';
import { CHECKOUT, command, libraries, readManifest, root, write } from './packages.mjs';

const [destination, ...platforms] = process.argv.slice(2);
const STAGE = join(root.source, 'build', 'stage');
const { version, license, keywords, engines } = root.manifest;
const addonsOf = (platform) => `@warpweft/addons-${platform}`;

const mapValues = (object, change) =>
  object && Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));

/** npm accepts provenance only for a manifest that names the repository which the workflow ran in. */
function linksFor(source) {
  const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: name } = process.env;
  if (!server || !name) return {};
  const [home, directory] = [`${server}/${name}`, relative(CHECKOUT, source).replaceAll('\\', '/')];
  const repository = { type: 'git', url: `git+${home}.git`, ...(directory && { directory }) };
  return { repository, homepage: `${home}#readme`, bugs: `${home}/issues` };
}

/** Completes a staged package, and drops from its manifest what only the workspace uses. */
function finish(target, source, manifest) {
  const rangesOf = (wanted) =>
    mapValues(wanted, (range) => range.replace('workspace:*', version).replace('workspace:^', `^${version}`));
  const whole = {
    ...manifest,
    ...{ version, license, keywords, engines, ...linksFor(source), publishConfig: { access: 'public' } },
    ...{ dependencies: rangesOf(manifest.dependencies), peerDependencies: rangesOf(manifest.peerDependencies) },
    ...{ scripts: undefined, devDependencies: undefined, packageManager: undefined, files: undefined },
  };
  write(join(target, 'package.json'), `${JSON.stringify(whole, null, 2)}\n`);
  fs.cpSync(join(CHECKOUT, 'LICENSE'), join(target, 'LICENSE'));
  for (const page of ['README.md', 'CHANGELOG.md'].filter((name) => fs.existsSync(join(source, name)))) {
    fs.cpSync(join(source, page), join(target, page));
  }
}

async function stageLibrary(library) {
  const { manifest, source, folder } = library;
  const exports = mapValues(manifest.exports, (files, subpath) => ({
    types: files.types,
    module: files.default,
    node: `./node/${nodeFileOf(subpath)}`,
    default: files.default,
  }));
  exports[BUNDLE] = `./node/${nodeFileOf(BUNDLE)}`;
  const optionalDependencies =
    folder === 'addons' ? Object.fromEntries(Object.keys(PLATFORMS).map((one) => [addonsOf(one), version])) : undefined;
  await copyLibrary(library, join(STAGE, folder));
  finish(join(STAGE, folder), source, { ...manifest, exports, optionalDependencies });
}

async function stageRoot() {
  const wanted = Object.keys({ ...readManifest(root.source).dependencies, ...command.manifest.dependencies });
  const dependencies = Object.fromEntries(
    wanted.flatMap((name) => (name === command.manifest.name ? [] : [[name, version]])),
  );
  await copyRoot(join(STAGE, root.folder, 'dist'));
  finish(join(STAGE, root.folder), CHECKOUT, { ...root.manifest, imports: undefined, dependencies });
}

function stageAddons(platform, built) {
  const { os, arch, libc } = describePlatform(platform);
  const target = join(STAGE, `addons-${platform}`);
  fs.cpSync(built, target, { recursive: true, filter: (path) => path === built || path.endsWith('.node') });
  finish(target, join(CHECKOUT, 'packages', 'addons'), {
    name: addonsOf(platform),
    description: `Warpweft's native addons for ${platform}`,
    type: 'commonjs',
    os: [os],
    cpu: [arch],
    libc: libc && [libc],
  });
  return target;
}

fs.rmSync(STAGE, { recursive: true, force: true });
await Promise.all([...libraries.map(stageLibrary), stageRoot()]);
for (const platform of platforms) stageAddons(platform, addonFolder(platform, true));
// Without a compiler there are none.
if (platforms.length === 0 && fs.existsSync(addonFolder())) {
  const staged = stageAddons(hostPlatform, addonFolder());
  // The checkout's own keep their symbols, for profilers and for the checks of their code.
  if (process.platform === 'linux')
    run(
      'strip',
      fs.readdirSync(staged).filter((name) => name.endsWith('.node')),
      { cwd: staged },
    );
}

const staged = fs.readdirSync(STAGE).map((name) => join(STAGE, name));
run('npm', ['pack', '--loglevel=error', '--pack-destination', destination, ...staged], {
  cwd: STAGE,
  stdout: 'ignore',
});
