// The header of NumPy's .npy format (numpy.lib.format), versions 1.0 to 3.0:
//   \x93NUMPY, major, minor, header length (2 bytes in 1.0, else 4), a Python dict as text, then the elements.
import { byteWidth, dtypes, WarpweftError, type DType } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';

import type { TensorSpec } from '../operations/plan.js';
import { checkStoredShape, storedByteLength, type StoredTensor } from './load.js';
import { parsePythonLiteral, type Literal } from './python-literal.js';
import { NPY_MAGIC, signatureOf, wrongFormat } from './signatures.js';
import { checkReaches, invalidFile, readHeader, type Source } from './source.js';
import { decodeUtf8 } from './utf8.js';

const MAX_HEADER_BYTES = 2 ** 20;
const VERSION_END = NPY_MAGIC.length + 2;
const ALIGNMENT_BYTES = 64;
const KEYS = ['descr', 'fortran_order', 'shape'];

/** The width of the header's length, in bytes, by version. */
const lengthWidths: Partial<Record<string, number>> = { '1.0': 2, '2.0': 4, '3.0': 4 };

const typeCodes: Partial<Record<DType, string>> = {
  float64: 'f8',
  float32: 'f4',
  float16: 'f2',
  complex64: 'c8',
  complex128: 'c16',
  int8: 'i1',
  int16: 'i2',
  int32: 'i4',
  int64: 'i8',
  uint8: 'u1',
  uint16: 'u2',
  uint32: 'u4',
  uint64: 'u8',
  bool: 'b1',
};

/** What NumPy also saves, and no tensor holds. */
const foreignTypes: readonly (readonly [RegExp, string])[] = [
  [/^O\d*$/, 'pickled Python objects, which are never run; save an array of numbers'],
  [/^(V\d+|f1)$/, 'bytes of a type that it cannot name; keep bfloat16 and float8 in .safetensors files'],
  [/^(f12|f16|c24|c32)$/, 'extended-precision numbers; save them as float64 or complex128'],
  [/^[SU]\d+$/, 'strings; save an array of numbers'],
  [/^[Mm]8/, 'dates or durations; save them as int64'],
];

export function parseNpyHeader(source: Source): StoredTensor {
  const lengthWidth = checkVersion(source);
  const header = readHeader(source, VERSION_END, lengthWidth, MAX_HEADER_BYTES);
  const startByte = VERSION_END + lengthWidth + header.length;
  const [descr, columnMajor, givenShape] = parseFields(source, header);
  if (typeof columnMajor !== 'boolean')
    throw invalidFile(source, `fortran_order is ${show(columnMajor)}, not True or False`);
  const { dtype, bigEndian } = parseDescr(source, descr);
  const shape = checkStoredShape(source, 'the array', givenShape);
  // As in NumPy, more may follow: calls of numpy.save on one open file append to it.
  checkReaches(source, startByte + storedByteLength(dtype, shape), `a ${dtype} array of shape ${show(shape)}`);
  return { dtype, shape, startByte, bigEndian, columnMajor };
}

/** Gives the width of the header's length. */
function checkVersion(source: Source): number {
  const magic = signatureOf(source).slice(0, NPY_MAGIC.length);
  if (!magic || !NPY_MAGIC.startsWith(magic)) throw wrongFormat(source, '.npy', 'it does not start with \\x93NUMPY');
  checkReaches(source, VERSION_END, 'its version');
  const version = source.read(NPY_MAGIC.length, VERSION_END).join('.');
  const width = lengthWidths[version];
  if (width) return width;
  throw invalidFile(source, `the .npy version is ${version}, not one of ${Object.keys(lengthWidths).join(', ')}`);
}

/** The values of KEYS, in order. */
function parseFields(source: Source, header: Uint8Array): unknown[] {
  let fields: Literal;
  try {
    // Before 3.0 the text is Latin-1. That differs from UTF-8 only in the field names of records, which are refused.
    fields = parsePythonLiteral(decodeUtf8(header, { fatal: false }));
  } catch (error) {
    throw invalidFile(source, `the header is not a Python literal: ${(error as SyntaxError).message}`);
  }
  if (!(fields instanceof Map)) throw invalidFile(source, `the header is ${show(fields)}, not a dict`);
  const values = KEYS.map((key) => fields.get(key));
  if (fields.size === KEYS.length && !values.includes(undefined)) return values;
  throw invalidFile(source, `the header has the keys ${show([...fields.keys()])}, but must have ${show(KEYS)}`);
}

function parseDescr(source: Source, descr: unknown): { dtype: DType; bigEndian: boolean } {
  const unsupported = (contents: string): Error =>
    new WarpweftError('UNSUPPORTED_DTYPE', `${source.name}: the file's dtype ${show(descr)} stands for ${contents}`);
  if (Array.isArray(descr)) throw unsupported('records; save one field as an array of its own');
  if (typeof descr === 'string') {
    const code = descr.replace(/^[<>|=]/, '');
    const dtype = dtypes.find((known) => typeCodes[known] === code);
    if (dtype) return { dtype, bigEndian: descr.startsWith('>') };
    const foreign = foreignTypes.find(([pattern]) => pattern.test(code));
    if (foreign) throw unsupported(foreign[1]);
  }
  throw invalidFile(source, `descr is ${show(descr)}, not a NumPy type such as '<f4'`);
}

/** A version 1.0 header, for little-endian elements in row-major order. */
export function formatNpyHeader(operation: string, { dtype, shape }: TensorSpec): Uint8Array {
  const code = typeCodes[dtype];
  if (!code) {
    const problem = `a .npy file cannot hold ${dtype}; write a .safetensors file, or cast to float32`;
    throw new WarpweftError('UNSUPPORTED_DTYPE', `${operation}: ${problem}`);
  }
  const descr = `${byteWidth(dtype) === 1 ? '|' : '<'}${code}`;
  const tuple = shape.length === 1 ? `(${shape[0]},)` : `(${shape.join(', ')})`;
  const dict = `{'descr': '${descr}', 'fortran_order': False, 'shape': ${tuple}, }`;
  const headerStart = VERSION_END + 2;
  const length = Math.ceil((headerStart + dict.length + 1) / ALIGNMENT_BYTES) * ALIGNMENT_BYTES - headerStart;
  const text = NPY_MAGIC + String.fromCharCode(1, 0, length & 0xff, length >> 8) + `${dict.padEnd(length - 1)}\n`;
  return Uint8Array.from(text, (character) => character.charCodeAt(0));
}
