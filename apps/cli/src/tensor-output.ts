// Saves a result, a piece at a time, so that it is never in memory twice.
import { existsSync, statSync } from 'node:fs';

import { show } from '@warpweft/dtype/internal';
import type { Tensor, TensorSpec } from '@warpweft/tensor';
import { formatNpyHeader, formatSafetensorsHeader } from '@warpweft/tensor/internal/io';

import { UsageError } from './command.js';
import { isStandardOutput, writeOutput } from './files.js';
import { withFile } from './tensor-input.js';

const PIECE_ELEMENTS = 2 ** 20;
const DEFAULT_NAME = 'output';

export interface Destination {
  readonly path: string;
  /** The tensor's name in a .safetensors file. Without one, the file is a .npy file. */
  readonly name?: string;
}

/** `FILE`, `FILE.safetensors` or `FILE.safetensors:NAME`. */
export function parseDestination(text: string): Destination {
  const named = /^(.*?\.safetensors)(?::(.*))?$/is.exec(text);
  if (named?.[2] === '' || named?.[2] === '__metadata__')
    throw new UsageError('expected the name of a tensor after the colon');
  if (named) return { path: named[1], name: named[2] ?? DEFAULT_NAME };
  if (/\.npy:[^/\\]*$/i.test(text)) throw new UsageError('the array in a .npy file has no name');
  if (/\.(npz|gguf)(:[^/\\]*)?$|\.(pth?|csv|txt|json)$/i.test(text))
    throw new UsageError('only .npy and .safetensors files can be written');
  if (isStandardOutput(text) && process.stdout.isTTY)
    throw new UsageError('standard output is a terminal; redirect it, or name a file');
  return { path: text };
}

/** Refuses, before any work is done, a result that the destination cannot take. Gives the function that saves it. */
export async function prepareOutput(
  { path, name }: Destination,
  result: TensorSpec,
): Promise<(tensor: Tensor) => Promise<void>> {
  const header =
    name === undefined ? formatNpyHeader(path, result) : formatSafetensorsHeader(path, [[name, result]]).header;
  if (name !== undefined) await checkNothingIsLost(path, name);
  return (tensor) => writeOutput(path, piecesOf(header, tensor));
}

/** `-o model.safetensors:y` reads as if it added a tensor, but would replace the model. */
async function checkNothingIsLost(path: string, name: string): Promise<void> {
  if (!existsSync(path) || !statSync(path).isFile()) return;
  // What cannot be read as a model is replaced like any other file.
  const file = await withFile(path, undefined, (file) => file).catch(() => undefined);
  const others = [...(file?.format === 'safetensors' ? file.entries.keys() : [])].filter((other) => other !== name);
  if (others.length > 0)
    throw new Error(`cannot write ${path}: its tensors ${show(others)} would be lost; name another file, or remove it`);
}

async function* piecesOf(header: Uint8Array, tensor: Tensor): AsyncGenerator<Uint8Array> {
  yield header;
  const elements = tensor.reshape([tensor.size]);
  for (let first = 0; first < tensor.size; first += PIECE_ELEMENTS) {
    yield await elements.slice(0, first, Math.min(first + PIECE_ELEMENTS, tensor.size)).readBytes();
  }
}
