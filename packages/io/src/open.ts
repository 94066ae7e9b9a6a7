// From what the caller names to a catalog of its tensors, with every file closed again afterwards.
import { WarpweftError, type Bytes } from '@warpweft/dtype';
import { show, viewBytes } from '@warpweft/dtype/internal';
import { invalidArgument } from '@warpweft/tensor/internal';

import { placeAt } from '#host';

import type { Catalog } from './catalog.js';
import { formatOf, type Format } from './formats/index.js';
import { Input } from './input.js';
import { blobPlace, bytesPlace } from './readers/memory.js';
import type { Place } from './readers/reader.js';

// The members come from the application's own declarations, the DOM's or Node's. A program with neither still compiles.
/* eslint-disable @typescript-eslint/no-empty-object-type */
declare global {
  interface AbortSignal {}
  interface Blob {}
  interface URL {}
}
/* eslint-enable @typescript-eslint/no-empty-object-type */

/** Bytes, a Blob, or a URL. In Node, a string that does not start like a URL is a path. */
export type TensorSource = Bytes | Blob | URL | string;

export interface OpenOptions {
  readonly names?: ReadonlySet<string>;
  /** Whether much of the file may stay unread. */
  readonly isPartial: boolean;
  readonly signal?: AbortSignal;
  /** What opens the error messages about a file, given its path or URL. That is empty for bytes. */
  readonly nameOf: (label: string) => string;
}

export interface OpenFile extends Catalog {
  readonly name: string;
  readonly format: Format['name'];
}

/** Reads and checks the headers, and none of the elements. Those can be read for as long as `use` takes. */
export async function withCatalog<T>(
  source: TensorSource,
  { names, isPartial, signal, nameOf }: OpenOptions,
  use: (file: OpenFile) => T | Promise<T>,
): Promise<T> {
  const inputs: Input[] = [];
  async function open(place: Place): Promise<Input> {
    await inputs.at(-1)?.close();
    signal?.throwIfAborted();
    const name = nameOf(place.label);
    // The elements of a shard wait until every header is read.
    const reader = await place.open(name, { isPartial: isPartial || inputs.length > 0, signal });
    inputs.push(new Input(name, reader, signal, place.bytes));
    return inputs[inputs.length - 1];
  }

  const place = placeOf(nameOf(''), source);
  try {
    const input = await open(place);
    const format = await input.parse((head) => formatOf(head, place.fileName));
    const catalog = await format.read({ input, place, names, signal, open });
    return await use({ ...catalog, name: input.name, format: format.name });
  } catch (error) {
    signal?.throwIfAborted();
    throw error;
  } finally {
    await Promise.allSettled(inputs.map((input) => input.close()));
  }
}

function placeOf(operation: string, source: unknown): Place {
  const kind = Object.prototype.toString.call(source).slice('[object '.length, -1);
  if (kind === 'Blob' || kind === 'File') return blobPlace(source as Blob);
  if (ArrayBuffer.isView(source) || kind.endsWith('ArrayBuffer')) return bytesPlace(viewBytes(operation, source));
  if (source === '' || (typeof source !== 'string' && kind !== 'URL'))
    throw invalidArgument(operation, `expected bytes, a Blob, a URL or a path, got ${show(source)}`);
  try {
    return placeAt(source as string | URL);
  } catch (cause) {
    throw new WarpweftError('INVALID_ARGUMENT', `${operation}: the URL is not valid: ${(cause as Error).message}`, {
      cause,
    });
  }
}
