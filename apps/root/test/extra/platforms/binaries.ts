// What each platform's addons need of the system that loads them.
import { readdirSync } from 'node:fs';

import { describePlatform } from '@warpweft/tooling/platforms';
import { expect } from 'vitest';

import type { Project } from '../project.js';

const MACHINES = { x64: 'x86_64', arm64: 'aarch64' };
/** All that Windows 10 has without Visual C++'s runtime. */
const WINDOWS_LIBRARY = /^(kernel32|ntdll|advapi32|api-ms-win-(crt|core)-[\w-]+)\.dll$/i;
const LINUX_LIBRARY = { glibc: /^(lib(c|m|dl|pthread)\.so\.\d|ld-linux)/, musl: /^libc\.so$/ };
const NEWEST_GLIBC_MINOR = 17;

const allOf = (text: string, pattern: RegExp) => Array.from(text.matchAll(pattern), ([, found]) => found);

function addonsOf({ os, libc }: { os: string; libc?: string }) {
  const hasSimulator = os === 'darwin' || libc === 'glibc';
  const names = [hasSimulator && 'metal_sim', 'warpweft_cpu', 'warpweft_cuda', os === 'darwin' && 'warpweft_metal'];
  return names.filter(Boolean).map((name) => `${name}.node`);
}

/** `project` has the platform's package installed. */
export async function expectPortable(project: Project, name: string) {
  const platform = describePlatform(name);
  const folder = project.path('node_modules/@warpweft', `addons-${name}`);
  const files = readdirSync(folder).filter((file) => file.endsWith('.node'));
  expect(files).toEqual(addonsOf(platform));

  for (const file of files.map((one) => `${folder}/${one}`)) {
    const read = (...flags: string[]) => project.run('llvm-readobj', ...flags, file);
    const needs = await read('--needed-libs');
    const libraries = allOf(needs, /^ {2}(\S+)$/gm);
    const beyond = (allowed: RegExp) => libraries.filter((library) => !allowed.test(library));
    expect(needs).toContain(`Arch: ${MACHINES[platform.arch]}`);

    if (platform.os === 'win32') {
      expect(beyond(WINDOWS_LIBRARY)).toEqual([]);
      expect(await read('--coff-exports')).toContain('napi_register_module_v1');
    } else if (platform.os === 'linux') {
      expect(beyond(LINUX_LIBRARY[platform.libc])).toEqual([]);
      const versions = allOf(await read('--version-info'), /Name: ([A-Z]+_[\d.]+)$/gm);
      expect(versions.filter((one) => !(Number(/^GLIBC_2\.(\d+)/.exec(one)?.[1]) <= NEWEST_GLIBC_MINOR))).toEqual([]);
    } else {
      expect(beyond(/^\/usr\/lib\/libSystem\.B\.dylib$|\.node$/)).toEqual([]);
      expect(await read('--macho-version-min')).toContain('Version: 11.0');
      // Whatever the linker did not find is left to be looked up in Node, and only Node-API is there.
      const symbols = await project.run('llvm-objdump', '--macho', '--bind', '--lazy-bind', file);
      const lookedUp = allOf(symbols, /flat-namespace +(\S+)/g);
      expect(lookedUp).toContain('_napi_create_function');
      expect(lookedUp.filter((symbol) => !/^_(napi|node_api)_/.test(symbol))).toEqual([]);
      // Apple silicon loads no code without a signature.
      const commands = await project.run('llvm-objdump', '--macho', '--private-headers', file);
      if (platform.arch === 'arm64') expect(commands).toContain('LC_CODE_SIGNATURE');
    }
  }
}
