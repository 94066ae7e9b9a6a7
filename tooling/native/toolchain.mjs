// Which compiler builds for which platform, and how it is called.
//
// CXX names the compiler for this machine. With WARPWEFT_TARGET set to a platform, zig builds for that one.
import { execSync, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

import { describePlatform, hostPlatform } from './platforms.mjs';

export const isCross = Boolean(process.env.WARPWEFT_TARGET);
export const target = describePlatform(process.env.WARPWEFT_TARGET || hostPlatform);

/** Splits at spaces, but not within double quotes. */
export const words = (text = '') => (text.match(/(?:"[^"]*"|\S)+/g) ?? []).map((word) => word.replaceAll('"', ''));

/** A compiler's path, which may hold spaces, or a command line such as `ccache c++`. */
const commandOf = (text) => (existsSync(text) ? [text] : words(text));

const succeeds = ([command, ...args]) => spawnSync(command, args, { input: '' }).status === 0;

const installedZig = fileURLToPath(new URL('../../.tools/zig/bin/zig', import.meta.url));
const zig = existsSync(installedZig) ? installedZig : 'zig';
export const hasZig = () => succeeds([zig, 'version']);

/** Enters the newest Visual Studio's environment for Node's architecture. A developer prompt may be a 32-bit one. */
function enterVisualStudio() {
  const vswhere = `${process.env['ProgramFiles(x86)']}\\Microsoft Visual Studio\\Installer\\vswhere.exe`;
  const search = ['-latest', '-products', '*', '-utf8', '-find', 'VC\\Auxiliary\\Build\\vcvarsall.bat'];
  const script = spawnSync(vswhere, search, { encoding: 'utf8' }).stdout?.trim();
  if (!script) return;
  // With /u, `set` prints UTF-16, and so any user's name.
  const listing = execSync(`"${script}" ${target.arch} >nul 2>&1 & cmd /u /c set`, { encoding: 'utf16le' });
  for (const [, name, value] of listing.matchAll(/^([^=\r\n]+)=(.*)$/gm)) process.env[name] = value;
}

export const driver = isCross
  ? [zig, 'c++', '-Wno-unused-command-line-argument', '-target', target.triple] // It warns of flags that it adds itself.
  : commandOf(process.env.CXX || (target.os === 'win32' ? 'cl' : 'c++'));

/** Whether the compiler takes Microsoft's flags. Others take those of GCC and clang. */
export const isMsvc = driver.some((word) => /(^|[\\/])(clang-)?cl(\.exe)?$/i.test(word));
if (isMsvc) enterVisualStudio();

/** Whether the compiler runs. Merely finding it is not enough: a Mac has a `c++` that only offers to install one. */
export const hasCompiler = () => succeeds(isMsvc ? driver : [...driver, '--version']);

/** zig names Arm's extensions as LLVM does, and keeps AVX-512 to 256 bits unless it is told otherwise. */
function forZig(flag) {
  if (flag === '-mavx512f') return [flag, '-mevex512'];
  const [, version, extensions] = /^-march=armv([\d.]+)-a(.*)/.exec(flag) ?? [];
  if (!version) return flag;
  // On a Mac, clang's intrinsics take for granted all that the first of Apple's processors has.
  const processor = target.os === 'darwin' ? 'apple_m1' : `generic+v${version.replace('.', '_')}a`;
  return `-mcpu=${processor}${extensions.replace('+fp16', '+fullfp16')}`;
}

/** The whole command, from flags as GCC or Microsoft's compiler spells them. `compiler` names another than the usual one. */
export const commandWith = (flags, compiler) =>
  compiler ? [...commandOf(compiler), ...flags] : [...driver, ...(isCross ? flags.flatMap(forZig) : flags)];

/** Whether GCC or clang knows a flag. */
export const compilerTakes = (flag, compiler) =>
  !isMsvc && succeeds(commandWith(['-Werror', ...words(flag), '-xc++', '-E', '-'], compiler));

function systemFlags() {
  // zig would add debugging information, and below -O2 a sanitizer.
  if (isCross) return ['-g0', '-fno-sanitize=all'];
  // A Mac's compiler would build for the machine and its macOS, whatever Node was built for.
  if (target.os === 'darwin') return ['-arch', target.arch === 'x64' ? 'x86_64' : 'arm64', '-mmacosx-version-min=11.0'];
  return [];
}

const LIBRARY_FLAGS = { darwin: ['-undefined', 'dynamic_lookup'], win32: isCross ? [] : ['-static'] };

const gnu = {
  // Results must not depend on whether the compiler chooses to fuse a multiply and an add.
  flags: words(
    '-std=c++17 -O2 -Wall -Wextra -fPIC -pthread -fvisibility=hidden -ffp-contract=off -fno-strict-aliasing',
  ),
  system: systemFlags(),
  strict: '-Werror',
  include: (directory) => ['-isystem', directory],
  compile: (file, object) => ['-MMD', '-c', file, '-o', object],
  link(objects, output, kind) {
    const library = kind === 'executable' ? [] : ['-shared', ...(LIBRARY_FLAGS[target.os] ?? [])];
    // zig builds its C++ library to match the link's optimisation.
    return [...library, ...(isCross ? ['-O2', '-s'] : []), '-pthread', ...objects, '-o', output];
  },
};

const msvc = {
  flags: words('/nologo /std:c++17 /O2 /W3 /EHsc /MT /utf-8 /fp:precise /permissive- /Zc:lambda /bigobj /DNOMINMAX'),
  system: [`/FI${fileURLToPath(new URL('msvc.h', import.meta.url))}`],
  strict: '/WX',
  include: (directory) => [`/I${directory}`],
  compile: (file, object) => ['/c', file, `/Fo${object}`],
  link: (objects, output, kind) => ['/nologo', ...(kind === 'executable' ? [] : ['/LD']), ...objects, `/Fe${output}`],
};

export const dialect = isMsvc ? msvc : gnu;
