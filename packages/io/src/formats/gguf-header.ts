// The header of GGUF, versions 2 and 3 (docs/gguf.md of github.com/ggml-org/ggml):
//   "GGUF", version, the counts of tensors and keys, each key with its type and value, then each tensor's
//   name, sizes, type and offset. Every number has the byte order that the version shows.
import { show } from '@warpweft/dtype/internal';
import type { Shape } from '@warpweft/tensor/internal';
import { checkReaches, invalidFile, MAX_NAME_BYTES } from '@warpweft/tensor/internal/io';

import { checkLimit, MAX_NESTING, MAX_TENSORS } from '../catalog.js';
import type { Input } from '../input.js';

const MAX_HEADER_BYTES = 2 ** 27;
/** Some files carry a whole tokenizer.json as one string. */
const MAX_STRING_BYTES = 2 ** 26;
const MAX_KEYS = 2 ** 16;
/** A vocabulary of 262,144 tokens, with its scores, types and merges, takes under a third of this. */
const MAX_VALUES = 2 ** 22;
const MAX_AXES = 8;

const MAGIC_BYTES = 4;
const [STRING, ARRAY] = [8, 9];
/** The fewest bytes that each of these can take in a file. */
const [STRING_BYTES, ARRAY_BYTES, KEY_BYTES, TENSOR_BYTES] = [8, 12, 13, 24];

type Scalar = readonly [bytes: number, get: (view: DataView, at: number, littleEndian: boolean) => unknown];

const exact = (value: bigint): number | bigint => (Number.isSafeInteger(Number(value)) ? Number(value) : value);

/** By the code of the type. */
const scalars: Partial<Record<number, Scalar>> = {
  0: [1, (view, at) => view.getUint8(at)],
  1: [1, (view, at) => view.getInt8(at)],
  2: [2, (view, at, little) => view.getUint16(at, little)],
  3: [2, (view, at, little) => view.getInt16(at, little)],
  4: [4, (view, at, little) => view.getUint32(at, little)],
  5: [4, (view, at, little) => view.getInt32(at, little)],
  6: [4, (view, at, little) => view.getFloat32(at, little)],
  7: [1, (view, at) => view.getUint8(at) !== 0],
  10: [8, (view, at, little) => exact(view.getBigUint64(at, little))],
  11: [8, (view, at, little) => exact(view.getBigInt64(at, little))],
  12: [8, (view, at, little) => view.getFloat64(at, little)],
};

export interface TensorInfo {
  readonly name: string;
  /** Outermost first, which is the reverse of the file's order. */
  readonly shape: Shape;
  readonly type: number;
  /** From the start of the data. */
  readonly offsetBytes: number;
}

export interface GgufHeader {
  readonly bigEndian: boolean;
  readonly metadata: ReadonlyMap<string, unknown>;
  readonly tensors: readonly TensorInfo[];
  readonly byteLength: number;
}

export async function parseGgufHeader(input: Input): Promise<GgufHeader> {
  const cursor = new Cursor(input);
  await cursor.need(4, 'its version');
  const bigEndian = checkVersion(input, cursor);
  await cursor.need(16, 'its header');
  const [tensorCount, keyCount] = [cursor.uint64(), cursor.uint64()];
  const least = cursor.position + tensorCount * TENSOR_BYTES + keyCount * KEY_BYTES;
  checkReaches(input, least, `a header of ${tensorCount} tensors and ${keyCount} keys`);
  checkLimit(input, 'the number of tensors', tensorCount, MAX_TENSORS);
  checkLimit(input, 'the number of keys', keyCount, MAX_KEYS);

  const metadata = new Map<string, unknown>();
  while (metadata.size < keyCount) {
    const [key] = await cursor.strings(1, MAX_NAME_BYTES, 'a key');
    if (metadata.has(key)) throw invalidFile(input, `the key ${show(key)} appears twice`);
    const part = `the value of ${show(key)}`;
    await cursor.need(4, part);
    metadata.set(key, (await cursor.values(cursor.uint32(), 1, part, 0))[0]);
  }
  const tensors: TensorInfo[] = [];
  while (tensors.length < tensorCount) tensors.push(await parseTensorInfo(input, cursor));
  return { bigEndian, metadata, tensors, byteLength: cursor.position };
}

/** Gives whether the file is big-endian. */
function checkVersion(input: Input, cursor: Cursor): boolean {
  const given = cursor.uint32();
  cursor.littleEndian = given % 2 ** 24 !== 0;
  const version = cursor.littleEndian ? given : given / 2 ** 24;
  if (version === 2 || version === 3) return !cursor.littleEndian;
  throw invalidFile(input, `the GGUF version is ${version}, not 2 or 3`);
}

async function parseTensorInfo(input: Input, cursor: Cursor): Promise<TensorInfo> {
  const [name] = await cursor.strings(1, MAX_NAME_BYTES, 'the name of a tensor');
  const part = `the description of tensor ${show(name)}`;
  await cursor.need(4, part);
  const rank = cursor.uint32();
  checkReaches(input, cursor.position + 8 * rank, part);
  checkLimit(input, `the number of axes of tensor ${show(name)}`, rank, MAX_AXES);
  await cursor.need(8 * rank + 12, part);
  const shape = Array.from({ length: rank }, () => cursor.uint64()).reverse();
  return { name, shape, type: cursor.uint32(), offsetBytes: cursor.uint64() };
}

/** Goes through the file's head, and lengthens it on the way. Each `part` names what is being read, for errors. */
class Cursor {
  position = MAGIC_BYTES;
  littleEndian = true;
  readonly #input: Input;
  /** A token may be, or start with, a byte order mark. Malformed bytes become U+FFFD. */
  readonly #decoder = new TextDecoder('utf-8', { ignoreBOM: true });
  #bytes = new Uint8Array();
  #view = new DataView(this.#bytes.buffer);
  #valueCount = 0;

  constructor(input: Input) {
    this.#input = input;
  }

  /** Makes the next `byteLength` bytes ready to be read. */
  async need(byteLength: number, part: string): Promise<void> {
    if (this.#has(byteLength)) return;
    const [input, end] = [this.#input, this.position + byteLength];
    checkReaches(input, end, part);
    checkLimit(input, 'the length of the header in bytes', end, MAX_HEADER_BYTES);
    const ahead = Math.min(end + (end >> 2), MAX_HEADER_BYTES);
    if (end > input.head.length) await input.extendHead(ahead);
    checkReaches(input, end, part); // A download may have ended only now.
    const ready = input.head.subarray(0, Math.max(ahead, Math.min(2 * end, MAX_HEADER_BYTES)));
    // Browsers refuse to decode shared or resizable memory, which a file that is given as bytes may be.
    this.#bytes = new Uint8Array(ready);
    this.#view = new DataView(this.#bytes.buffer);
  }

  uint32(): number {
    return this.#view.getUint32(this.#advance(4), this.littleEndian);
  }

  /** A count or an offset. One that is too large to be exact is also too large for any file. */
  uint64(): number {
    const [first, second] = [this.uint32(), this.uint32()];
    return this.littleEndian ? second * 2 ** 32 + first : first * 2 ** 32 + second;
  }

  async strings(count: number, maxBytes: number, part: string): Promise<string[]> {
    const strings: string[] = [];
    while (strings.length < count) {
      // Waiting only when bytes are missing keeps a large vocabulary quick.
      if (!this.#has(STRING_BYTES)) await this.need(STRING_BYTES, part);
      const length = this.uint64();
      if (length > maxBytes) {
        checkReaches(this.#input, this.position + length, part);
        checkLimit(this.#input, `the length in bytes of ${part}`, length, maxBytes);
      }
      if (!this.#has(length)) await this.need(length, part);
      strings.push(this.#decoder.decode(this.#bytes.subarray(this.#advance(length), this.position)));
    }
    return strings;
  }

  async values(type: number, count: number, part: string, depth: number): Promise<unknown[]> {
    const [scalarBytes, get] = scalars[type] ?? [];
    const leastBytes = type === STRING ? STRING_BYTES : type === ARRAY ? ARRAY_BYTES : scalarBytes;
    if (!leastBytes) throw invalidFile(this.#input, `${part} has the unknown type ${type}`);
    checkReaches(this.#input, this.position + count * leastBytes, part);
    checkLimit(this.#input, 'the number of values in the metadata', (this.#valueCount += count), MAX_VALUES);
    checkLimit(this.#input, `the nesting of ${part}`, depth, MAX_NESTING);
    await this.need(count * leastBytes, part);
    if (type === STRING) return this.strings(count, MAX_STRING_BYTES, part);

    const values: unknown[] = [];
    while (values.length < count) {
      if (get) {
        values.push(get(this.#view, this.#advance(leastBytes), this.littleEndian));
      } else {
        await this.need(ARRAY_BYTES, part);
        values.push(await this.values(this.uint32(), this.uint64(), part, depth + 1));
      }
    }
    return values;
  }

  #has(byteLength: number): boolean {
    return this.position + byteLength <= this.#bytes.length;
  }

  /** Gives the position before. */
  #advance(byteLength: number): number {
    return (this.position += byteLength) - byteLength;
  }
}
