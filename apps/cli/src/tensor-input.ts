// Loads tensors from files. Only the header and the wanted elements are read, so a file may be of any size.
import { createReadStream, existsSync } from 'node:fs';
import { stat } from 'node:fs/promises';

import { kindOf, show } from '@warpweft/dtype/internal';
import { findFormat, transfer, withCatalog, type OpenFile } from '@warpweft/io/internal';
import { QuantizedMatrix } from '@warpweft/quant';
import { WarpweftError, type Device, type DType, type Tensor } from '@warpweft/tensor';
import { memorySource } from '@warpweft/tensor/internal/io';

import { UsageError } from './command.js';
import { readWhole, withFileErrors } from './files.js';
import { withProgress } from './terminal.js';

/** Loads `FILE` or `FILE:NAME`. A tensor is converted to `dtype` if that is given. */
export async function readWeight(device: Device, reference: string, dtype?: DType): Promise<Tensor | QuantizedMatrix> {
  const { path, name } = splitReference(reference);
  const floatDType = dtype && kindOf(dtype) === 'float' ? dtype : undefined;
  const [loaded] = await withFile(path, name, (file) => {
    const names = new Set([chooseName(file, name)]);
    return withProgress(reference, async (onProgress) =>
      (await transfer(device, file, { names, floatDType, onProgress })).values(),
    );
  });
  if (!dtype || loaded instanceof QuantizedMatrix || loaded.dtype === dtype) return loaded;
  const converted = loaded.cast(dtype);
  loaded.dispose();
  return converted;
}

/** As `readWeight`, where a quantised matrix will not do. */
export async function readTensor(device: Device, reference: string, dtype?: DType): Promise<Tensor> {
  return checkPlain(reference, await readWeight(device, reference, dtype));
}

export function checkPlain(reference: string, loaded: Tensor | QuantizedMatrix): Tensor {
  if (!(loaded instanceof QuantizedMatrix)) return loaded;
  throw new UsageError(`${reference} is a ${loaded.format} matrix, which can only be B of matmul, with --transpose-b`);
}

/** Paths and names may both hold colons, so the path is the longest beginning that exists. */
function splitReference(reference: string): { path: string; name?: string } {
  if (existsSync(reference)) return { path: reference };
  const colons = [...reference.matchAll(/:/g)].map(({ index }) => index);
  const isFile = (path: string): boolean => path === '-' || existsSync(path);
  const end =
    colons.findLast((index) => isFile(reference.slice(0, index))) ??
    colons.find((index) => /\.(safetensors|gguf|npz|json)$/i.test(reference.slice(0, index)));
  return end === undefined ? { path: reference } : { path: reference.slice(0, end), name: reference.slice(end + 1) };
}

function chooseName({ name: path, format, entries }: OpenFile, name: string | undefined): string {
  if (format === 'npy' && name !== undefined)
    throw new UsageError(`${path} holds one array, which has no name; leave out ${show(`:${name}`)}`);
  const names = [...entries].filter(([, { stack }]) => name === undefined || stack === name).map(([key]) => key);
  if (names.length > 1) {
    const holder = name === undefined ? path : `${path}:${name}`;
    throw new UsageError(`${holder} holds ${names.length} tensors, so write ${path}:NAME with one of ${show(names)}`);
  }
  const chosen = name ?? names.at(0);
  if (chosen === undefined) throw new WarpweftError('INVALID_FILE', `${path}: the file holds no tensor`);
  return chosen;
}

/** Opens a file, or standard input for `-`, for as long as `use` takes. With a `name`, it may know of no other tensor. */
export async function withFile<T>(
  path: string,
  name: string | undefined,
  use: (file: OpenFile) => T | Promise<T>,
): Promise<T> {
  const shown = path === '-' ? 'standard input' : path;
  const source = await withFileErrors('read', shown, () => (path === '-' ? standardInput() : sourceAt(path)));
  const names = name === undefined ? undefined : new Set([name]);
  return withCatalog(source, { names, isPartial: true, nameOf: (label) => label || shown }, use);
}

async function sourceAt(path: string): Promise<string | Buffer> {
  const stats = await stat(path);
  if (stats.isCharacterDevice()) throw new UsageError(`${path} is a device, not a file or a pipe`);
  if (!stats.isFile()) return readPipe(path, createReadStream(path));
  return /^\w\w+:/.test(path) ? `./${path}` : path; // Never a URL.
}

function standardInput(): Promise<Buffer> {
  if (process.stdin.isTTY) throw new UsageError("'-' reads a file from standard input, which is a terminal");
  if (process.stdin.readableEnded) throw new UsageError("only one input can be '-'");
  return readPipe('standard input', process.stdin);
}

/** A pipe has no ranges, and is read whole. One in no known format is read only as far as it takes to say what it is. */
function readPipe(name: string, stream: AsyncIterable<Buffer>): Promise<Buffer> {
  return readWhole(name, stream, {
    maxBytes: 2 ** 32,
    limit: '4 GiB for a pipe; a file has no limit',
    isPromising: (start) => findFormat(memorySource(name, start)) !== undefined,
  });
}
