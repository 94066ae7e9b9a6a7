// What stands behind `npm start`, `npm test` and the root's other scripts. Each task sets up what it needs.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, realpathSync, unlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';

import { isFull } from './conformance.mjs';
import { pack, release } from './release.mjs';
import { findInstalledTool, findProgram, lacks } from './testing.mjs';
import { build, install, installPnpm, readManifest, root, run, runTask, startDirectory } from './workspace.mjs';

function installAndBuild(filters) {
  install();
  build(filters);
}

function test(task, args) {
  installAndBuild();
  // Two packages at a time, since vitest leaves a core free. The full tier has long suites that use one core each, and
  // none of them should start last and run alone.
  const concurrency = `--concurrency=${isFull ? 3 : 2}`;
  runTask(task, ['--only', concurrency, '--continue'], args);
}

function runApp(app, script, args) {
  installAndBuild([`--filter=@warpweft/${app}`]);
  run(process.execPath, [join(root, 'apps', app, 'dist', script), ...args], { cwd: startDirectory });
}

/** Those that are committed, or would be. */
function filesMatching(...patterns) {
  const listing = ['ls-files', '-z', '--cached', '--others', '--exclude-standard', ...patterns];
  const files = execFileSync('git', listing, { cwd: root, encoding: 'utf8' }).split('\0');
  return files.filter((file) => file && existsSync(join(root, file)));
}

function formatCpp(flags) {
  if (!lacks('clang-format', findProgram('clang-format')))
    run('clang-format', [...flags, ...filesMatching('*.cpp', '*.h')]);
}

function lintScripts() {
  const [actionlint, shellcheck] = ['actionlint', 'shellcheck'].map(
    (name) => findInstalledTool(`actionlint/bin/${name}`) ?? findProgram(name),
  );
  if (!lacks('shellcheck', shellcheck)) run(shellcheck, filesMatching('.ci/*', '*.sh'));
  if (!lacks('actionlint', actionlint)) run(actionlint, [`-shellcheck=${shellcheck ?? ''}`]);
}

function lint() {
  installAndBuild(); // The build is the type check, and eslint reads the declarations that it writes.
  run('eslint', ['--max-warnings=0', '.']);
  run('prettier', ['--check', '--log-level=warn', '.']);
  formatCpp(['--dry-run', '--Werror']);
  lintScripts();
}

function format() {
  install();
  run('prettier', ['--write', '--log-level=warn', '.']);
  formatCpp(['-i']);
}

/**
 * In a global install, npm prepares its clone with a second global install, which leaves a link to the clone where the
 * package belongs. The package would be unpacked through that link, and deleted with the clone.
 */
function unlinkGlobalClone() {
  const { npm_config_global_prefix: prefix, _PACOTE_NO_PREPARE_: isSecondInstall } = process.env;
  if (!prefix || isSecondInstall || !basename(root).startsWith('git-clone')) return;
  const destination = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules', 'warpweft');
  if (!existsSync(destination) || realpathSync(destination) !== realpathSync(root)) return;
  unlinkSync(destination);
  mkdirSync(destination);
}

/** npm runs this in its clone when it installs the repository as a dependency. */
function prepare() {
  // So does pnpm, at the end of every install of the workspace.
  if (/pnpm[^\\/]*$/.test(process.env.npm_execpath ?? '')) return;
  delete process.env.CI; // It is somebody else's, and their compiler's warnings are not errors.
  install(['--filter=@warpweft/root...']);
  build(['--filter=@warpweft/root'], { lenient: true });
  unlinkGlobalClone();
}

function changeset(args) {
  install();
  run('changeset', args);
  // Changesets versions every package but the root.
  const { version } = readManifest(join(root, 'packages', 'dtype'));
  writeFileSync(join(root, 'package.json'), `${JSON.stringify({ ...readManifest(root), version }, null, 2)}\n`);
}

function pnpm(args) {
  installPnpm();
  run('pnpm', args);
}

const tasks = {
  start: (args) => runApp('bench', 'start.js', args),
  bench: (args) => runApp('bench', 'main.js', args),
  'bench:manual': (args) => runApp('bench', 'manual.js', args),
  'bench:web': (args) => runApp('bench', 'web.js', args),
  'gpu-bundle': (args) => runApp('bench', 'gpu-bundle/pack.js', args),
  warpweft: (args) => runApp('cli', 'main.js', args),
  build: installAndBuild,
  test: (args) => test('test', args),
  'test:extra': (args) => test('test:extra', args),
  lint,
  format,
  pack,
  release,
  prepare,
  changeset,
  pnpm,
};

const [task, ...args] = process.argv.slice(2);
tasks[task](args);
