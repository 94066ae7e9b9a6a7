// What a file holds and where, in the same terms for every format.
import { WarpweftError } from '@warpweft/dtype';
import type { QuantizedSpec } from '@warpweft/quant';
import type { Shape } from '@warpweft/tensor/internal';
import { storedByteLength, type StoredTensor } from '@warpweft/tensor/internal/io';

import type { Input, Range } from './input.js';
import type { Place } from './readers/reader.js';

/** A few more tensors than the header of a .safetensors file has room for. */
export const MAX_TENSORS = 2 ** 18;
/** The files of one model. */
export const MAX_SHARDS = 2 ** 12;
/** How deeply arrays and objects may nest in metadata. */
export const MAX_NESTING = 16;

export type Contents =
  | { readonly kind: 'tensor'; readonly stored: StoredTensor }
  | { readonly kind: 'quantized'; readonly spec: QuantizedSpec }
  /** A tensor that cannot be loaded. The file's other entries still can. */
  | { readonly kind: 'refused'; readonly typeName: string; readonly shape?: Shape; readonly error: () => Error };

/** The range is that of the elements in `input`. */
export interface Entry extends Range {
  readonly input: Input;
  readonly contents: Contents;
  /** Where `input` lies, if it is a member of an archive. */
  readonly within?: Range & { readonly input: Input };
  /** The file's name for the stack of matrices that this is one of. */
  readonly stack?: string;
}

export interface Catalog {
  /** In the file's order. It has the names that were asked for, and may lack others. */
  readonly entries: ReadonlyMap<string, Entry>;
  readonly metadata: Record<string, unknown>;
}

/** What the reader of a format is given. */
export interface Request {
  readonly input: Input;
  readonly place: Place;
  readonly names?: ReadonlySet<string>;
  readonly signal?: AbortSignal;
  /** Opens another file of the same model, and closes the one before. */
  readonly open: (place: Place) => Promise<Input>;
}

export function tensorEntry(input: Input, stored: StoredTensor): Entry {
  const { dtype, shape, startByte } = stored;
  return {
    input,
    startByte,
    endByte: startByte + storedByteLength(dtype, shape),
    contents: { kind: 'tensor', stored },
  };
}

export function checkLimit({ name }: Pick<Input, 'name'>, what: string, count: number, limit: number): void {
  if (count > limit) throw new WarpweftError('LIMIT_EXCEEDED', `${name}: ${what} is ${count}; the limit is ${limit}`);
}
