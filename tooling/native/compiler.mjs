// Builds C++ with the compiler alone, so that a checkout needs no CMake, Python or downloaded headers.
// CXXFLAGS adds to the compiler's flags. With WARPWEFT_NO_ADDONS set, no addon is built.
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { commandWith, dialect, isCross, target, words } from './toolchain.mjs';

export { compilerTakes, isMsvc, target } from './toolchain.mjs';

const require = createRequire(import.meta.url);
const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));

const ADDON_FLAGS = ['-DNAPI_VERSION=8', '-DNAPI_CPP_EXCEPTIONS', '-DNODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS'];
const WINDOWS_ADDON_FLAGS = ['-DBUILDING_NODE_EXTENSION'];

/** The checkout loads what this machine's compiler builds. What zig builds is only packed. */
export function addonFolder(platform = target.name, byZig = isCross) {
  return path(byZig ? `../../build/addons/${platform}` : `../../packages/addons/prebuilds/${platform}`);
}

function run([command, ...args]) {
  return new Promise((resolve, reject) => {
    const child = spawn(command, args, { stdio: ['ignore', 2, 2] });
    child.on('error', (cause) =>
      reject(new Error(`Could not run ${command}: install a C++17 compiler, or name one in CXX`, { cause })),
    );
    child.on('close', (status) =>
      status === 0 ? resolve() : reject(new Error(`Failed: ${command} ${args.join(' ')}`)),
    );
  });
}

function addonFlags() {
  const headers = [require('node-api-headers').include_dir, dirname(require.resolve('node-addon-api'))];
  return [...ADDON_FLAGS, ...(target.os === 'win32' ? WINDOWS_ADDON_FLAGS : []), ...headers.flatMap(dialect.include)];
}

function windowsImports(buildDirectory) {
  const functions = Object.values(require('node-api-headers').symbols.v8).flat();
  writeFileSync(join(buildDirectory, 'node_api_functions.inc'), functions.map((f) => `WW_IMPORT(${f})\n`).join(''));
  return { file: path('windows_imports.cpp'), flags: [`-I${buildDirectory}`] };
}

/** Whether an object is newer than every file that the compiler said it read. */
function isFresh(object) {
  const listing = object.replace(/\.o$/, '.d');
  if (!existsSync(object) || !existsSync(listing)) return false;
  const built = statSync(object).mtimeMs;
  const [, ...inputs] = readFileSync(listing, 'utf8')
    .replaceAll('\\\n', ' ')
    .trim()
    .split(/(?<!\\)\s+/);
  return inputs.every((input) => statSync(input.replaceAll('\\ ', ' '), { throwIfNoEntry: false })?.mtimeMs <= built);
}

/**
 * Compiles `sources` (`{ file, flags? }`), in parallel and only where they changed, and links them in that order.
 * `kind` is 'addon', 'library' or 'executable'. `flags` go to every compilation and to the link, `linkFlags` to the link.
 */
export async function buildNative({ sources, output, kind, buildDirectory, flags = [], linkFlags = [], compiler }) {
  if (kind === 'addon' && process.env.WARPWEFT_NO_ADDONS) return;
  const commandFor = (args) => commandWith(args, compiler);
  const base = [...dialect.flags, ...(kind === 'addon' ? addonFlags() : [])];
  const common = [
    ...dialect.system,
    ...(process.env.CI ? [dialect.strict] : []),
    ...flags,
    ...words(process.env.CXXFLAGS),
  ];
  for (const directory of [buildDirectory, dirname(output)]) mkdirSync(directory, { recursive: true });

  const imports = kind === 'addon' && target.os === 'win32' ? [windowsImports(buildDirectory)] : [];
  const stubs = isCross ? [{ file: path('no_demangler.cpp') }] : [];
  const units = [...sources, ...imports, ...stubs].map(({ file, flags: own = [] }) => {
    const command = commandFor([...base, ...own, ...common]);
    const digest = createHash('sha256')
      .update([file, ...command].join(' '))
      .digest('hex');
    const object = join(buildDirectory, `${basename(file, '.cpp')}-${digest.slice(0, 8)}.o`);
    return { object, command: [...command, ...dialect.compile(file, object)] };
  });
  const pending = units.filter(({ object }) => !isFresh(object));
  const compileRest = async () => {
    while (pending.length > 0) await run(pending.pop().command);
  };
  await Promise.all(Array.from({ length: availableParallelism() }, compileRest));

  // A process that has the old file loaded keeps it, and none ever sees half of the new one.
  const linked = join(dirname(output), `linking-${basename(output)}`);
  const objects = units.map(({ object }) => object);
  await run(commandFor([...common, ...dialect.link(objects, linked, kind), ...linkFlags]));
  renameSync(linked, output);
}
