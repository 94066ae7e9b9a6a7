import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { constants } from 'node:os';
import { toNamespacedPath } from 'node:path';

import { WarpweftError } from '@warpweft/dtype';
import { printable } from '@warpweft/dtype/internal';

import { packageName, platform } from './find.js';

const ELF = { magic: 0x7f454c46, headerBytes: 64, sectionTableAt: 40, sectionBytesAt: 58, sectionCountAt: 60 };

const loaded = /* @__PURE__ */ new Map<string, object>();

/**
 * Throws if an addon's file was cut short. Linux would map it all the same, and end the process at the first missing
 * page. Every other file is left to the system's loader, which refuses what it cannot use.
 */
function checkWhole(path: string): void {
  const [header, { size }, file] = [Buffer.alloc(ELF.headerBytes), statSync(path), openSync(path, 'r')];
  try {
    readSync(file, header);
  } finally {
    closeSync(file);
  }
  const is64BitLittleEndian = header[4] === 2 && header[5] === 1;
  if (header.readUInt32BE(0) !== ELF.magic || !is64BitLittleEndian) return;
  // Linkers put the table of sections last.
  const tableBytes = header.readUInt16LE(ELF.sectionBytesAt) * header.readUInt16LE(ELF.sectionCountAt);
  const wholeBytes = Number(header.readBigUInt64LE(ELF.sectionTableAt)) + tableBytes;
  if (size < wholeBytes) throw new Error(`its file is cut short, at ${size} of ${wholeBytes} bytes`);
}

function open(path: string, isGlobal: boolean): object {
  checkWhole(path);
  const module = { exports: {} };
  if (isGlobal) process.dlopen(module, path, constants.dlopen.RTLD_NOW | constants.dlopen.RTLD_GLOBAL);
  else process.dlopen(module, toNamespacedPath(path));
  loaded.set(path, module.exports);
  return module.exports;
}

/**
 * Loads the addon that `addonPath` found, once, or throws BACKEND_UNAVAILABLE in the name of `backend`.
 * With `isGlobal`, libraries that are loaded later can use its symbols.
 */
export function requireAddon(backend: string, path: string | undefined, { isGlobal = false } = {}): object {
  try {
    if (path === undefined) throw new Error('it is not installed');
    return loaded.get(path) ?? open(path, isGlobal);
  } catch (cause) {
    const problem = `the addon for ${platform()} did not load (${printable((cause as Error).message.split('\n')[0])})`;
    const remedy = `it comes in the optional dependency ${packageName()}, and in a checkout npm run build makes it`;
    throw new WarpweftError('BACKEND_UNAVAILABLE', `${backend}: ${problem}; ${remedy}`, { cause });
  }
}
