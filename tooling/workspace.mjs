// Sets a checkout up with nothing but Node and npm: the pinned pnpm in .tools, the workspace from its lockfile, the
// build. All of it reports on standard error, so that a task's own output can be piped.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { hostPlatform } from './native/platforms.mjs';
import { hasCompiler } from './native/toolchain.mjs';

export const root = fileURLToPath(new URL('..', import.meta.url));
/** Where the user typed the command. npm runs its scripts in the root. */
export const startDirectory = process.env.INIT_CWD ?? process.cwd();
const pnpmHome = join(root, '.tools', 'pnpm');
const STDERR = 2;

/** What npm hands down about the install that it is doing, and which must not steer the workspace's own. */
const OUTER_INSTALL = /^npm_config_(global|location|prefix|omit|include|production|dry_run|package_lock.*)$/i;

for (const name of Object.keys(process.env)) if (OUTER_INSTALL.test(name)) delete process.env[name];
const toolFolders = [pnpmHome, join(root, 'tooling')].map((folder) => join(folder, 'node_modules', '.bin'));
process.env.PATH = [...toolFolders, process.env.PATH].join(delimiter);
// Part of the cache's key for the addons.
process.env.WARPWEFT_HOST = hostPlatform;
process.env.TURBO_TELEMETRY_DISABLED = '1';
// The pinned turbo lives in tooling/, and would otherwise take itself for a global one.
process.env.TURBO_GLOBAL_WARNING_DISABLED = '1';

/** Runs a command to its end, and gives its exit status. */
export function attempt(command, args, { cwd = root, env, stdout = 'inherit', stderr = 'inherit' } = {}) {
  // On Windows, npm and what it installs are batch files, which only a shell can start.
  const shell = process.platform === 'win32' && command !== process.execPath;
  const words = shell ? args.map((word) => `"${word}"`) : args;
  const { status, error } = spawnSync(command, words, { cwd, env, shell, stdio: ['inherit', stdout, stderr] });
  if (error) console.error(`Could not run ${command}: ${error.message}`);
  return status ?? 1;
}

/** Runs a command to its end, and ends this process if it fails. */
export function run(command, args, options) {
  const status = attempt(command, args, options);
  if (status !== 0) process.exit(status);
}

export function readManifest(directory) {
  const file = join(directory, 'package.json');
  return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined;
}

export function installPnpm() {
  const { packageManager } = readManifest(root);
  if (packageManager === `pnpm@${readManifest(join(pnpmHome, 'node_modules', 'pnpm'))?.version}`) return;
  console.error(`Installing ${packageManager} into .tools`);
  run('npm', ['install', '--prefix', pnpmHome, '--no-save', '--loglevel=error', packageManager], { stdout: STDERR });
}

export function install(filters = []) {
  installPnpm();
  const flags = ['--frozen-lockfile', '--prod=false', '--config.confirmModulesPurge=false', '--loglevel=warn'];
  run('pnpm', ['install', ...flags, ...filters], { stdout: STDERR });
}

/** On Windows, turbo needs the Visual C++ runtime, which a clean system lacks. pnpm then runs the tasks, uncached. */
const lacksTurbo = () => attempt('turbo', ['--version'], { stdout: 'ignore', stderr: 'ignore' }) !== 0;

/** `args` are the user's: filters, and after `--` the task's own. */
export function runTask(task, turboFlags, args) {
  if (!lacksTurbo()) return run('turbo', ['run', task, ...turboFlags, ...args]);
  run('pnpm', ['--recursive', ...args.filter((word) => word.startsWith('--filter=')), 'run', task]);
}

function attemptBuild(filters) {
  const options = { stdout: STDERR };
  if (!lacksTurbo()) return attempt('turbo', ['run', 'build', '--output-logs=errors-only', ...filters], options);
  const selection = ['--recursive', ...filters.map((filter) => filter.replace(/(\.\.\.)?$/, '...')), '--if-present'];
  const attemptScript = (script) => attempt('pnpm', [...selection, 'run', script], options);
  return attemptScript('build:native') || attemptScript('build');
}

function buildWithoutAddons(filters, reason) {
  console.error(`${reason}, so the addons are left out: the CPU runs on WebAssembly, and CUDA and Metal are missing.`);
  process.env.WARPWEFT_NO_ADDONS = '1';
  for (const name of ['CXX', 'CXXFLAGS']) delete process.env[name]; // They are part of the cache's key.
  const status = attemptBuild(filters);
  if (status !== 0) process.exit(status);
}

/** With `lenient`, addons that do not compile are left out, as they are without a compiler. CI leaves none out. */
export function build(filters = [], { lenient = false } = {}) {
  if (!process.env.CI && !hasCompiler()) return buildWithoutAddons(filters, 'There is no C++ compiler (see CXX)');
  console.error('Building. The first build compiles the C++ kernels, which takes a few minutes.');
  const status = attemptBuild(filters);
  if (status === 0) return;
  if (!lenient) process.exit(status);
  buildWithoutAddons(filters, 'The build failed');
}
