// Reading and writing files, with errors that name the file. An output appears whole or not at all.
import { randomBytes } from 'node:crypto';
import { rmSync, statSync } from 'node:fs';
import { access, chmod, constants, readlink, realpath, rename, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { getSystemErrorMap } from 'node:util';

import { WarpweftError } from '@warpweft/dtype';
import { allocateHost } from '@warpweft/dtype/internal';

import { UsageError } from './command.js';
import { writeStandardOutput } from './standard-output.js';

type Contents = string | AsyncIterable<Uint8Array>;

const START_BYTES = 4096;
const INTERRUPTS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Runs `action`, and words a failure of the system as "cannot read a.npy: no such file or directory". */
export async function withFileErrors<T>(verb: 'read' | 'write', path: string, action: () => Promise<T>): Promise<T> {
  try {
    return await action();
  } catch (cause) {
    if (cause instanceof WarpweftError || cause instanceof UsageError) throw cause;
    const { code, errno, message } = cause as NodeJS.ErrnoException;
    const reason = code === 'EISDIR' ? 'it is a directory' : (getSystemErrorMap().get(errno ?? 0)?.[1] ?? message);
    throw new Error(`cannot ${verb} ${path}: ${reason}`, { cause });
  }
}

interface ReadLimits {
  readonly maxBytes: number;
  /** Ends the message about a stream that is longer. */
  readonly limit: string;
  /** Given the first START_BYTES or more. If it says no, the rest is left unread. */
  readonly isPromising?: (start: Buffer) => boolean;
}

/** All of a stream, which may be endless. */
export async function readWhole(name: string, stream: AsyncIterable<Buffer>, limits: ReadLimits): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > limits.maxBytes)
      throw new WarpweftError('LIMIT_EXCEEDED', `${name} is over the limit of ${limits.limit}`);
    const hasJustEnough = size >= START_BYTES && size - chunk.length < START_BYTES;
    if (hasJustEnough && limits.isPromising?.(Buffer.concat(chunks)) === false) break;
  }
  return allocateHost(name, size, () => Buffer.concat(chunks));
}

/** Where the shell appends standard output to a file, following /dev/stdout would replace that file. */
export function isStandardOutput(path: string): boolean {
  return path === '-' || path === '/dev/stdout';
}

/** Replaces the file at `path` in one step, or writes to standard output for `-`. */
export function writeOutput(path: string, data: Contents): Promise<void> {
  return withFileErrors('write', path, async () => {
    if (isStandardOutput(path)) return printContents(data);
    const existing = statSync(path, { throwIfNoEntry: false });
    if (!existing) return replace(await followDanglingLinks(path), data);
    // A pipe or a device is written to, never replaced. A link keeps pointing where it did.
    if (!existing.isFile()) return writeFile(path, data);
    await access(path, constants.W_OK); // Renaming alone would replace a read-only file.
    return replace(await realpath(path), data, existing.mode);
  });
}

async function followDanglingLinks(path: string): Promise<string> {
  const target = await readlink(path).catch(() => undefined);
  return target === undefined ? path : followDanglingLinks(resolve(await realpath(dirname(path)), target));
}

async function printContents(data: Contents): Promise<void> {
  for await (const piece of typeof data === 'string' ? [data] : data) await writeStandardOutput(piece);
}

async function replace(path: string, data: Contents, mode?: number): Promise<void> {
  const draft = join(dirname(path), `.warpweft-${randomBytes(6).toString('hex')}.tmp`);
  const discardAndDie = (signal: NodeJS.Signals): void => {
    rmSync(draft, { force: true });
    process.kill(process.pid, signal);
  };
  for (const signal of INTERRUPTS) process.once(signal, discardAndDie);
  try {
    await writeFile(draft, data, { flag: 'wx', mode });
    if (mode !== undefined) await chmod(draft, mode);
    await rename(draft, path);
  } finally {
    for (const signal of INTERRUPTS) process.off(signal, discardAndDie);
    rmSync(draft, { force: true });
  }
}
