// Loads tensors from files. Only the header and the wanted elements are read, so a file may be of any size.
import { existsSync, readSync } from 'node:fs';
import { open } from 'node:fs/promises';

import { kindOf, show } from '@warpweft/dtype/internal';
import { WarpweftError, type Device, type DType, type Tensor } from '@warpweft/tensor';
import { findTensor, loadTensor, memorySource, parseNpyHeader } from '@warpweft/tensor/internal/io';
import { isNpy, isSafetensors, parseSafetensorsHeader, wrongFormat } from '@warpweft/tensor/internal/io';
import type { Source, StoredTensor } from '@warpweft/tensor/internal/io';

import { UsageError } from './command.js';
import { readWhole, withFileErrors } from './files.js';

/** Loads `FILE` or `FILE:NAME`, converted to `dtype` if that is given. */
export async function readTensor(device: Device, reference: string, dtype?: DType): Promise<Tensor> {
  const { path, name } = splitReference(reference);
  const floatDType = dtype && kindOf(dtype) === 'float' ? dtype : undefined;
  const tensor = await withSource(path, (source) => loadTensor(device, source, locate(source, name), { floatDType }));
  return !dtype || tensor.dtype === dtype ? tensor : convert(tensor, dtype);
}

function convert(tensor: Tensor, dtype: DType): Tensor {
  const converted = tensor.cast(dtype);
  tensor.dispose();
  return converted;
}

/** Paths and names may both hold colons, so the path is the longest beginning that exists. */
function splitReference(reference: string): { path: string; name?: string } {
  if (existsSync(reference)) return { path: reference };
  const colons = [...reference.matchAll(/:/g)].map(({ index }) => index);
  const isFile = (path: string): boolean => path === '-' || existsSync(path);
  const end =
    colons.findLast((index) => isFile(reference.slice(0, index))) ??
    colons.find((index) => /\.safetensors$/i.test(reference.slice(0, index)));
  return end === undefined ? { path: reference } : { path: reference.slice(0, end), name: reference.slice(end + 1) };
}

/** The contents decide. Failing that, the extension says which reader is to explain what is wrong. */
export function formatOf(source: Source): 'npy' | 'safetensors' {
  if (isNpy(source)) return 'npy';
  if (isSafetensors(source) || /\.safetensors$/i.test(source.name)) return 'safetensors';
  if (/\.npy$/i.test(source.name)) return 'npy';
  throw wrongFormat(source, '.npy or .safetensors', 'it starts like neither');
}

function locate(source: Source, name: string | undefined): StoredTensor {
  if (formatOf(source) === 'npy') {
    const stored = parseNpyHeader(source);
    if (name === undefined) return stored;
    throw new UsageError(`${source.name} holds one array, which has no name; leave out ${show(`:${name}`)}`);
  }
  const header = parseSafetensorsHeader(source);
  const names = [...header.entries.keys()];
  if (name !== undefined || names.length === 1) return findTensor(source, header, name ?? names[0]);
  if (names.length === 0) throw new WarpweftError('INVALID_FILE', `${source.name}: the file holds no tensor`);
  throw new UsageError(
    `${source.name} holds ${names.length} tensors, so write ${source.name}:NAME with one of ${show(names)}`,
  );
}

/** Opens a file, or standard input for `-`, for as long as `use` takes. A pipe has no ranges, and is read whole. */
export async function withSource<T>(path: string, use: (source: Source) => T): Promise<T> {
  if (path === '-') return use(await withFileErrors('read', 'standard input', standardInput));
  return withFileErrors('read', path, async () => {
    const file = await open(path);
    try {
      const stats = await file.stat();
      if (stats.isCharacterDevice()) throw new UsageError(`${path} is a device, not a file or a pipe`);
      return use(
        stats.isFile() ? fileSource(path, file.fd, stats.size) : await pipeSource(path, file.createReadStream()),
      );
    } finally {
      await file.close();
    }
  });
}

function standardInput(): Promise<Source> {
  if (process.stdin.isTTY) throw new UsageError("'-' reads a file from standard input, which is a terminal");
  if (process.stdin.readableEnded) throw new UsageError("only one input can be '-'");
  return pipeSource('standard input', process.stdin);
}

/** A pipe in neither format is read only as far as it takes to say what it is. */
async function pipeSource(name: string, stream: AsyncIterable<Buffer>): Promise<Source> {
  const bytes = await readWhole(name, stream, {
    maxBytes: 2 ** 32,
    limit: '4 GiB for a pipe; a file has no limit',
    isPromising: (start) => [isNpy, isSafetensors].some((isFormat) => isFormat(memorySource(name, start))),
  });
  return memorySource(name, bytes);
}

function fileSource(path: string, descriptor: number, byteLength: number): Source {
  let scratch = new Uint8Array();
  return {
    name: path,
    byteLength,
    read(start, end) {
      const length = end - start;
      if (scratch.length < length) scratch = new Uint8Array(length);
      for (let filled = 0; filled < length;) {
        const count = readSync(descriptor, scratch, filled, length - filled, start + filled);
        if (count === 0)
          throw new WarpweftError('INVALID_FILE', `${path}: the file was cut off while it was being read`);
        filled += count;
      }
      return scratch.subarray(0, length);
    },
  };
}
