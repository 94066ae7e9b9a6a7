// The formats, and how to tell them apart.
import { isNpy, isSafetensors, signatureOf, wrongFormat, type Source } from '@warpweft/tensor/internal/io';

import type { Catalog, Request } from '../catalog.js';
import { readGguf } from './gguf.js';
import { readNpy, readNpz } from './numpy.js';
import { readIndex, readSafetensors } from './safetensors.js';

export interface Format {
  readonly name: 'npy' | 'npz' | 'safetensors' | 'gguf' | 'index';
  readonly starts: (source: Source) => boolean;
  readonly read: (request: Request) => Promise<Catalog>;
}

/** A .safetensors file starts with a length, which may look like `{`, so it is tried before an index. */
const formats: readonly Format[] = [
  { name: 'npy', starts: isNpy, read: readNpy },
  { name: 'safetensors', starts: isSafetensors, read: readSafetensors },
  { name: 'gguf', starts: (source) => signatureOf(source).startsWith('GGUF'), read: readGguf },
  { name: 'npz', starts: (source) => /^PK\p{Cc}{2}/u.test(signatureOf(source)), read: readNpz },
  { name: 'index', starts: (source) => /^(\xef\xbb\xbf)?\s*\{[^\0]*$/.test(signatureOf(source)), read: readIndex },
];

export function findFormat(source: Source): Format | undefined {
  return formats.find(({ starts }) => starts(source));
}

/** The contents decide. Failing that, the extension may say which reader is to explain what is wrong. */
export function formatOf(source: Source, fileName = ''): Format {
  const extension = /\.(npy|safetensors)$/.exec(fileName.toLowerCase())?.[1];
  const format = findFormat(source) ?? formats.find(({ name }) => name === extension);
  if (format) return format;
  throw wrongFormat(source, '.npy, .npz, .safetensors, GGUF or index', 'it starts like none of them');
}
