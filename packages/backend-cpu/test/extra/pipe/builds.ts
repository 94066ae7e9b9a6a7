// The ways in which runner.cpp and the native core are built. Each gives the command that starts the result.
import { basename } from 'node:path';
import { isFull } from '@warpweft/tooling/conformance';
import { buildNative } from '@warpweft/tooling/native';
import { findInstalledTool, findProgram } from '@warpweft/tooling/testing';

import { coreSources, path } from '../../../native/sources.mjs';

interface Source {
  file: string;
  flags?: string[];
}

export const tools = {
  clang: process.platform === 'linux' ? findProgram('clang++') : undefined,
  simde: findInstalledTool('simde/include'),
  armCompiler: findProgram('aarch64-linux-gnu-g++'),
  qemu: findProgram('qemu-aarch64'),
};

/** These runs are short, so compiling is the cost. Without forced inlining, it takes a fraction of the time. */
const UNOPTIMISED = ['-O0', '-Dalways_inline=unused'];

async function build(name: string, compiler: string, sources: Source[], flags: string[]) {
  const buildDirectory = path(`../build/${name}`);
  const output = `${buildDirectory}/runner`;
  await buildNative({
    kind: 'executable',
    sources: [{ file: path('../test/extra/pipe/runner.cpp') }, ...sources],
    compiler,
    flags: ['-Werror', ...flags],
    buildDirectory,
    output,
  });
  return output;
}

/** Every x86 kernel under AddressSanitizer and UndefinedBehaviorSanitizer, with SIMDe for what goes beyond AVX2. */
export async function buildSanitized() {
  const sources = coreSources('x64', tools.clang).map(({ file, flags }: Required<Source>) => ({
    file,
    flags: flags.filter((flag) => !/^-m(avx512|avxvnni)/.test(flag)),
  }));
  const sanitizers = ['-fsanitize=address,undefined,float-cast-overflow', '-fno-sanitize-recover=all'];
  const emulation = [
    '-isystem',
    tools.simde!,
    `-DWARPWEFT_X86_INTRINSICS="${path('../test/extra/pipe/intrinsics.h')}"`,
  ];
  return [await build('address', tools.clang!, sources, [...UNOPTIMISED, ...sanitizers, ...emulation, '-Wno-psabi'])];
}

/** The portable kernels under ThreadSanitizer. Threads share work in the same way whatever the kernel. */
export async function buildThreadSanitized() {
  const sources = coreSources(undefined, tools.clang).filter(({ file }: Source) => !basename(file).startsWith('avx'));
  return [await build('thread', tools.clang!, sources, [...UNOPTIMISED, '-fsanitize=thread'])];
}

/** For 64-bit Arm, as a function of the processor that qemu is to be. The full tier has the flags that we ship. */
export async function buildForArm() {
  const runner = await build('arm', tools.armCompiler!, coreSources('arm64', tools.armCompiler), [
    '-static',
    ...(isFull ? [] : UNOPTIMISED),
  ]);
  return (processor: string) => [tools.qemu!, '-cpu', processor, runner];
}

/** Only the vector instruction sets, with the flags that we ship, as a library to be read. */
export async function buildKernelsWithClang(arch: 'x64' | 'arm64') {
  const sources = coreSources(arch, tools.clang).filter(({ file }: Source) => /^(avx|neon)/.test(basename(file)));
  const buildDirectory = path(`../build/clang-${arch}`);
  const output = `${buildDirectory}/kernels.so`;
  const flags = arch === 'arm64' ? ['--target=aarch64-linux-gnu'] : [];
  await buildNative({ kind: 'library', sources, compiler: tools.clang!, flags, buildDirectory, output });
  return output;
}
