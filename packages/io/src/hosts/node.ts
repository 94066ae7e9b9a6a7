// In Node, a string is a path unless it starts like a URL.
/* eslint-disable no-restricted-imports -- Only Node is led here, by the condition of #host. */
import { constants, readSync, type Stats } from 'node:fs';
import { open, type FileHandle } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { getSystemErrorMap } from 'node:util';

import { WarpweftError } from '@warpweft/dtype';
import { invalidFile } from '@warpweft/tensor/internal/io';

import { changedWhileRead, type Place, type Reader } from '../readers/reader.js';
import { urlPlace } from '../readers/url.js';

/** Throws a TypeError for a malformed URL. */
export function placeAt(address: string | URL): Place {
  if (typeof address === 'string' && !/^((https?|file):\/\/|blob:|data:[^,]*,)/i.test(address))
    return pathPlace(address);
  const url = new URL(address);
  return url.protocol === 'file:' ? pathPlace(fileURLToPath(url)) : urlPlace(url);
}

function pathPlace(path: string): Place {
  const fileName = basename(path);
  return {
    label: path,
    fileName,
    open: (name) => openFile(name, path),
    // The folder stays as it is spelled: tidying away a `..` that follows a link would lead to another.
    beside: (segments) => pathPlace(path.slice(0, -fileName.length) + join(...segments)),
  };
}

async function openFile(name: string, path: string): Promise<Reader> {
  const fail = (cause: NodeJS.ErrnoException): never => {
    if (cause instanceof WarpweftError) throw cause;
    const reason = getSystemErrorMap().get(cause.errno ?? 0)?.[1] ?? cause.message;
    throw invalidFile({ name }, `the file cannot be read: ${reason}`, cause);
  };
  const first = await openRegularFile(name, path).catch(fail);
  let handle: FileHandle | undefined = first.handle;
  const opened = async (): Promise<FileHandle> =>
    (handle ??= (await openRegularFile(name, path, first.stats).catch(fail)).handle);
  return {
    byteLength: first.stats.size,
    async read(target, start) {
      const file = await opened();
      let filled = 0;
      for (let count = -1; count !== 0 && filled < target.length; filled += count)
        count = (await file.read(target, filled, target.length - filled, start + filled).catch(fail)).bytesRead;
      return filled;
    },
    async blocking() {
      const { fd } = await setImmediate(await opened());
      return (target, start) => {
        let filled = 0;
        try {
          for (let count = -1; count !== 0 && filled < target.length; filled += count)
            count = readSync(fd, target, filled, target.length - filled, start + filled);
        } catch (error) {
          fail(error as Error);
        }
        return filled;
      };
    },
    async close() {
      await handle?.close();
      handle = undefined;
    },
  };
}

/** `before` is what the file was like when it was last open. */
async function openRegularFile(
  name: string,
  path: string,
  before?: Stats,
): Promise<{ handle: FileHandle; stats: Stats }> {
  // Opening a pipe would otherwise wait for its writer.
  const handle = await open(path, constants.O_RDONLY | (constants.O_NONBLOCK ?? 0));
  try {
    const stats = await handle.stat();
    if (stats.isDirectory()) throw invalidFile({ name }, 'it is a directory; name a file in it');
    if (!stats.isFile()) throw invalidFile({ name }, 'it is a pipe or a device; read it, and pass the bytes');
    if (before && (before.size !== stats.size || before.mtimeMs !== stats.mtimeMs)) throw changedWhileRead(name);
    return { handle, stats };
  } catch (error) {
    await handle.close();
    throw error;
  }
}
