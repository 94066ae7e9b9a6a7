// The header of the safetensors format (github.com/huggingface/safetensors):
//   header length (8 bytes), a JSON object of tensors by name, then their elements with no gap or overlap.
import { byteWidth, dtypes, WarpweftError, type DType } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';

import { roundUp } from '../geometry/integers.js';
import { isCountList, type Shape } from '../geometry/shape.js';
import type { TensorSpec } from '../operations/plan.js';
import { invalidArgument, isRecord } from '../options.js';
import { checkJsonLimits, parseJsonObject } from './json.js';
import { checkStoredShape, storedByteLength, type StoredTensor } from './load.js';
import { signatureOf, wrongFormat } from './signatures.js';
import { checkHeaderLength, checkReaches, invalidFile, readHeader, type Source } from './source.js';
import { encodeUtf8 } from './utf8.js';

/** The format's own limit. */
const MAX_HEADER_BYTES = 100_000_000;
const LENGTH_BYTES = 8;
const ALIGNMENT_BYTES = 8;
export const METADATA_KEY = '__metadata__';

const typeNames: Partial<Record<DType, string>> = {
  float64: 'F64',
  float32: 'F32',
  float16: 'F16',
  bfloat16: 'BF16',
  float8_e4m3fn: 'F8_E4M3',
  float8_e5m2: 'F8_E5M2',
  complex64: 'C64',
  int8: 'I8',
  int16: 'I16',
  int32: 'I32',
  int64: 'I64',
  uint8: 'U8',
  uint16: 'U16',
  uint32: 'U32',
  uint64: 'U64',
  bool: 'BOOL',
};

/** The format's other floats, such as F4, F6_E2M3 and F8_E8M0. */
const FOREIGN_TYPE = /^F[468](_E\dM\d\w*)?$/;

export type Metadata = Record<string, string>;

export interface Entry {
  /** As the file spells it. */
  readonly typeName: string;
  /** Undefined for a type that we lack, which spoils only this entry. */
  readonly dtype: DType | undefined;
  readonly shape: Shape;
  readonly startByte: number;
  readonly endByte: number;
}

export interface SafetensorsHeader {
  readonly entries: ReadonlyMap<string, Entry>;
  readonly metadata: Metadata;
}

export function isMetadata(value: unknown): value is Metadata {
  return isRecord(value) && Object.values(value).every((text) => typeof text === 'string');
}

/** Checks the whole file's structure, and reads none of its elements. */
export function parseSafetensorsHeader(source: Source): SafetensorsHeader {
  // The format has no magic number, but no header comes near 4 GiB, so the high half of its length is zero.
  if (!/^(.{1,4}\0{0,4}$|.{4}\0{4})/s.test(signatureOf(source))) {
    throw wrongFormat(source, '.safetensors', 'it does not start with the length of a header');
  }
  const header = readHeader(source, 0, LENGTH_BYTES, MAX_HEADER_BYTES);
  const dataStart = LENGTH_BYTES + header.length;
  const fields = parseJsonObject(source, 'the header', header);

  const metadata = fields[METADATA_KEY] ?? {};
  if (!isMetadata(metadata)) throw invalidFile(source, `${METADATA_KEY} is not an object of strings`);
  const entries = new Map<string, Entry>();
  for (const name of Object.keys(fields)) {
    if (name !== METADATA_KEY) entries.set(name, parseEntry(source, `tensor ${show(name)}`, fields[name], dataStart));
  }
  checkCoverage(source, entries, dataStart);
  return { entries, metadata };
}

function parseEntry(source: Source, owner: string, fields: unknown, dataStart: number): Entry {
  if (!isRecord(fields))
    throw invalidFile(source, `${owner} is ${show(fields)}, not an object with dtype, shape and data_offsets`);
  const { dtype: typeName, data_offsets: offsets } = fields;
  if (typeof typeName !== 'string')
    throw invalidFile(source, `the dtype of ${owner} is ${show(typeName)}, not a name such as 'F32'`);
  const shape = checkStoredShape(source, owner, fields.shape);
  if (!isCountList(offsets) || offsets.length !== 2 || offsets[0] > offsets[1]) {
    throw invalidFile(source, `the data_offsets of ${owner} are ${show(offsets)}, not a range of bytes [begin, end]`);
  }
  const [begin, end] = offsets;
  const dtype = dtypes.find((known) => typeNames[known] === typeName);
  const needed = dtype ? storedByteLength(dtype, shape) : end - begin;
  if (needed !== end - begin) {
    throw invalidFile(
      source,
      `${owner} has ${end - begin} bytes, but ${dtype} of shape ${show(shape)} takes ${needed}`,
    );
  }
  checkReaches(source, dataStart + end, owner);
  return { typeName, dtype, shape, startByte: dataStart + begin, endByte: dataStart + end };
}

/** Every byte belongs to one tensor, so that a small file cannot ask for much memory, or hide anything. */
function checkCoverage(source: Source, entries: ReadonlyMap<string, Entry>, dataStart: number): void {
  const unused = (start: number, end: number): Error =>
    invalidFile(source, `bytes ${start} to ${end} belong to no tensor`);
  const inFileOrder = [...entries].sort(([, a], [, b]) => a.startByte - b.startByte || a.endByte - b.endByte);
  let position = dataStart;
  inFileOrder.forEach(([name, { startByte, endByte }], index) => {
    if (startByte > position) throw unused(position, startByte);
    if (startByte < position)
      throw invalidFile(source, `tensor ${show(name)} overlaps tensor ${show(inFileOrder[index - 1][0])}`);
    position = endByte;
  });
  if (position < source.byteLength && source.byteLength < Infinity) throw unused(position, source.byteLength);
}

export function findTensor(source: Source, { entries }: SafetensorsHeader, name: string): StoredTensor {
  const entry = entries.get(name);
  if (!entry) throw missingTensor(source.name, name, entries.keys());
  const { dtype, typeName, shape, startByte } = entry;
  if (dtype) return { dtype, shape, startByte };
  throw foreignDType(source, name, typeName);
}

export function missingTensor(operation: string, name: unknown, known: Iterable<string>): WarpweftError {
  return invalidArgument(operation, `there is no tensor ${show(name)}; the file has ${show([...known])}`);
}

export function foreignDType(source: Source, name: string, typeName: string): WarpweftError {
  const problem = `tensor ${show(name)} has dtype ${show(typeName)}, not one of ${Object.values(typeNames).join(', ')}`;
  return new WarpweftError(
    FOREIGN_TYPE.test(typeName) ? 'UNSUPPORTED_DTYPE' : 'INVALID_FILE',
    `${source.name}: ${problem}`,
  );
}

/** Also gives the order in which the tensors must follow the header: widest first, which keeps them all aligned. */
export function formatSafetensorsHeader<T extends TensorSpec>(
  operation: string,
  tensors: readonly (readonly [name: string, tensor: T])[],
  metadata?: Metadata,
): { header: Uint8Array; order: T[] } {
  const sorted = tensors.toSorted(([, a], [, b]) => byteWidth(b.dtype) - byteWidth(a.dtype));
  // The keys keep the caller's order, since a Map leaves a key in place when its value is set again.
  const fields = new Map<string, unknown>([[METADATA_KEY, metadata], ...tensors]);
  let end = 0;
  for (const [name, { dtype, shape }] of sorted) {
    if (!typeNames[dtype]) {
      const problem = `a .safetensors file cannot hold ${show(name)}, which is ${dtype}; write a .npy file`;
      throw new WarpweftError('UNSUPPORTED_DTYPE', `${operation}: ${problem}`);
    }
    const begin = end;
    end += storedByteLength(dtype, shape);
    fields.set(name, { dtype: typeNames[dtype], shape, data_offsets: [begin, end] });
  }
  const json = encodeUtf8(JSON.stringify(Object.fromEntries(fields)));
  return { header: frame(operation, json), order: sorted.map(([, tensor]) => tensor) };
}

/** Pads the text with spaces, and puts its length in front. */
function frame(operation: string, json: Uint8Array): Uint8Array {
  const length = roundUp(json.length, ALIGNMENT_BYTES);
  checkHeaderLength(operation, length, MAX_HEADER_BYTES);
  checkJsonLimits(operation, json);
  const header = new Uint8Array(LENGTH_BYTES + length).fill(' '.charCodeAt(0));
  new DataView(header.buffer).setBigUint64(0, BigInt(length), true);
  header.set(json, LENGTH_BYTES);
  return header;
}
