// What the backends share in opening a device.
import { WarpweftError } from '@warpweft/dtype';
import { printable, show } from '@warpweft/dtype/internal';

import { invalidArgument } from '../options.js';

export function unavailable(backend: string, problem: string, cause?: unknown): WarpweftError {
  return new WarpweftError('BACKEND_UNAVAILABLE', `${backend}: ${problem}`, cause === undefined ? {} : { cause });
}

/** The first line of what a loader or a driver threw, for a message of ours. */
export function reasonOf(error: unknown): string {
  return printable(String((error as Partial<Error> | undefined)?.message ?? error).split('\n')[0]);
}

/** `load` is the backend's own `require` of its addon, since only a backend may name Node's modules. */
export function requireAddon<Addon>(backend: string, platform: string, load: () => Addon): Addon {
  try {
    return load();
  } catch (cause) {
    const problem = `the addon for ${platform} did not load (${reasonOf(cause)})`;
    throw unavailable(backend, `${problem}; in a checkout, npm run build makes it`, cause);
  }
}

const ELF = { magic: 0x7f454c46, headerBytes: 64, sectionTableAt: 40, sectionBytesAt: 58, sectionCountAt: 60 };

/**
 * Throws if an addon's file was cut short. Linux would map it all the same, and end the process at the first missing
 * page. Every other file is left to the system's loader, which refuses what it cannot use.
 */
export function checkWholeAddon(file: Uint8Array): void {
  const header = new DataView(file.buffer, file.byteOffset, file.length);
  const is64BitLittleEndian = file[4] === 2 && file[5] === 1;
  if (file.length < ELF.headerBytes || header.getUint32(0) !== ELF.magic || !is64BitLittleEndian) return;
  // Linkers put the table of sections last.
  const tableBytes = header.getUint16(ELF.sectionBytesAt, true) * header.getUint16(ELF.sectionCountAt, true);
  const wholeBytes = Number(header.getBigUint64(ELF.sectionTableAt, true)) + tableBytes;
  if (file.length < wholeBytes) throw new Error(`its file is cut short, at ${file.length} of ${wholeBytes} bytes`);
}

/** An optional object from outside, such as a driver, which is known by one of its methods. */
export function checkKind<Kind>(
  operation: string,
  name: string,
  value: unknown,
  { kind, method }: { readonly kind: string; readonly method: keyof Kind },
): Kind | undefined {
  if (value === undefined || typeof (value as Kind | null)?.[method] === 'function') return value as Kind | undefined;
  throw invalidArgument(operation, `${name} must be ${kind}, got ${show(value)}`);
}
