// GGUF files, alone or split into parts, as tensors and quantised matrices.
import { WarpweftError, type DType } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';
import type { QuantizedFormat } from '@warpweft/quant';
import { blockFormats } from '@warpweft/quant/internal';
import { roundUp, sizeOf } from '@warpweft/tensor/internal';
import { checkReaches, invalidFile, signatureOf, wrongFormat } from '@warpweft/tensor/internal/io';

import {
  checkLimit,
  MAX_SHARDS,
  MAX_TENSORS,
  tensorEntry,
  type Catalog,
  type Entry,
  type Request,
} from '../catalog.js';
import type { Input } from '../input.js';
import { parseGgufHeader, type GgufHeader, type TensorInfo } from './gguf-header.js';

const DEFAULT_ALIGNMENT = 32;

// The three tables are by the values of ggml_type.
const plainTypes: Partial<Record<number, DType>> = {
  0: 'float32',
  1: 'float16',
  24: 'int8',
  25: 'int16',
  26: 'int32',
  27: 'int64',
  28: 'float64',
  30: 'bfloat16',
};
const quantizedTypes: Partial<Record<number, QuantizedFormat>> = {
  2: 'q4_0',
  3: 'q4_1',
  6: 'q5_0',
  7: 'q5_1',
  8: 'q8_0',
  10: 'q2_K',
  11: 'q3_K',
  12: 'q4_K',
  13: 'q5_K',
  14: 'q6_K',
};
const foreignTypes: Partial<Record<number, string>> = {
  9: 'q8_1',
  15: 'q8_K',
  16: 'iq2_xxs',
  17: 'iq2_xs',
  18: 'iq3_xxs',
  19: 'iq1_s',
  20: 'iq4_nl',
  21: 'iq3_s',
  22: 'iq2_s',
  23: 'iq4_xs',
  29: 'iq1_m',
  31: 'q4_0_4_4',
  32: 'q4_0_4_8',
  33: 'q4_0_8_8',
  34: 'tq1_0',
  35: 'tq2_0',
  39: 'mxfp4',
  40: 'nvfp4',
  41: 'q1_0',
};

/** The first part of a split model stands for them all, where there is a folder to find the others in. */
export async function readGguf({ input, place, names, open }: Request): Promise<Catalog> {
  const entries = new Map<string, Entry>();
  const known = new Set<string>();
  const header = await readPart(input, entries, known);
  const catalog = { entries, metadata: Object.fromEntries(header.metadata) };
  const parts = header.metadata.get('split.count');
  if (typeof parts !== 'number' || parts <= 1 || header.metadata.get('split.no') !== 0 || !place.beside) return catalog;

  checkLimit(input, 'the number of parts', parts, MAX_SHARDS);
  const suffixOf = (part: number): string =>
    `-${[part + 1, parts].map((n) => String(n).padStart(5, '0')).join('-of-')}.gguf`;
  let tensorCount = header.tensors.length;
  for (let part = 1; part < parts; part++) {
    if (names && [...names].every((name) => known.has(name))) return catalog;
    if (!place.fileName?.endsWith(suffixOf(0)))
      throw invalidFile(
        input,
        `it is the first of ${parts} parts, so its name must end in ${suffixOf(0)} for the others to be found`,
      );
    const next = await open(place.beside([place.fileName.slice(0, -suffixOf(0).length) + suffixOf(part)]));
    const { metadata, tensors } = await readPart(next, entries, known);
    if (metadata.get('split.no') !== part || metadata.get('split.count') !== parts)
      throw invalidFile(next, `its metadata does not say that it is part ${part + 1} of ${parts}`);
    tensorCount += tensors.length;
  }
  const promised = header.metadata.get('split.tensors.count') ?? tensorCount;
  if (promised === tensorCount) return catalog;
  throw invalidFile(
    input,
    `its ${parts} parts hold ${tensorCount} tensors, but split.tensors.count is ${show(promised)}`,
  );
}

/** Adds a file's tensors to `entries`, and its own names for them to `known`. */
async function readPart(input: Input, entries: Map<string, Entry>, known: Set<string>): Promise<GgufHeader> {
  await input.parse(() => {
    if (!signatureOf(input).startsWith('GGUF')) throw wrongFormat(input, 'GGUF', 'it does not start with GGUF');
  });
  const header = await parseGgufHeader(input);
  const alignment = header.metadata.get('general.alignment') ?? DEFAULT_ALIGNMENT;
  if (typeof alignment !== 'number' || !Number.isInteger(alignment) || alignment < 1)
    throw invalidFile(input, `general.alignment is ${show(alignment)}, not a positive integer`);
  const dataStart = roundUp(header.byteLength, alignment);

  const found = header.tensors.map((info) => {
    const owner = `tensor ${show(info.name)}`;
    if (info.offsetBytes % alignment !== 0)
      throw invalidFile(
        input,
        `the offset ${info.offsetBytes} of ${owner} is not a multiple of the alignment, ${alignment}`,
      );
    const entry = entryOf(input, info, dataStart + info.offsetBytes, header.bigEndian);
    if (!info.shape.includes(0)) checkReaches(input, entry.endByte, owner);
    return { info, entry };
  });
  checkApart(input, found);

  for (const { info, entry } of found) {
    const count =
      entry.contents.kind === 'quantized' && info.shape.length > 2 ? sizeOf(info.shape.slice(0, -2)) : undefined;
    checkLimit(input, 'the number of tensors', entries.size + (count ?? 1), MAX_TENSORS);
    const named = count === undefined ? [[info.name, entry] as const] : unstack(info.name, entry, count);
    for (const name of new Set([info.name, ...named.map(([own]) => own)])) {
      if (known.has(name)) throw invalidFile(input, `two tensors are named ${show(name)}`);
      known.add(name);
    }
    for (const [name, own] of named) entries.set(name, own);
  }
  return header;
}

/** For a stack of quantised matrices, it has the range of them all and the shape of one. */
function entryOf(input: Input, { name, shape, type }: TensorInfo, startByte: number, bigEndian: boolean): Entry {
  const [dtype, format] = [plainTypes[type], quantizedTypes[type]];
  const typeName = dtype ?? format ?? foreignTypes[type] ?? `type ${type}`;
  const refused = (reason: string): Entry => {
    const problem = `tensor ${show(name)} is in the format ${typeName}, ${reason}; leave it out of names to load the rest`;
    const error = (): Error => new WarpweftError('UNSUPPORTED_DTYPE', `${input.name}: ${problem}`);
    // Whatever its size, it has a first byte.
    const endByte = startByte + (shape.includes(0) ? 0 : 1);
    return { input, startByte, endByte, contents: { kind: 'refused', typeName, shape, error } };
  };
  // gguf-py is handed these as plain bytes, and so writes them little-endian even in a big-endian file.
  if (bigEndian && (format || dtype === 'bfloat16'))
    return refused('whose byte order in a big-endian file depends on the tool that wrote it');
  if (dtype) return tensorEntry(input, { dtype, shape, startByte, bigEndian });
  if (!format) return refused(`which is not one of ${Object.values(quantizedTypes).join(', ')}`);

  // ggml drops outer axes of size 1, so a single row has one axis.
  const [rows, columns] = [shape.at(-2) ?? 1, shape.at(-1) ?? 1];
  const { blockLength, blockBytes } = blockFormats[format];
  if (columns % blockLength !== 0)
    throw invalidFile(
      input,
      `the rows of tensor ${show(name)} have ${columns} elements, which is no whole number of ${format} blocks of ${blockLength}`,
    );
  const endByte = startByte + (sizeOf(shape) / blockLength) * blockBytes;
  return { input, startByte, endByte, contents: { kind: 'quantized', spec: { format, shape: [rows, columns] } } };
}

/** A QuantizedMatrix has no views, so each expert of a mixture is one of its own: `name.0`, `name.1` and so on. */
function unstack(stack: string, whole: Entry, count: number): (readonly [string, Entry])[] {
  const byteLength = (whole.endByte - whole.startByte) / count;
  return Array.from({ length: count }, (_, index) => {
    const startByte = whole.startByte + index * byteLength;
    return [`${stack}.${index}`, { ...whole, startByte, endByte: startByte + byteLength, stack }];
  });
}

/** No byte belongs to two tensors, so that a small file cannot ask for much memory. */
function checkApart(input: Input, found: readonly { info: TensorInfo; entry: Entry }[]): void {
  const filled = found.filter(({ entry }) => entry.endByte > entry.startByte);
  filled.sort((a, b) => a.entry.startByte - b.entry.startByte);
  filled.slice(1).forEach(({ info, entry }, before) => {
    if (entry.startByte < filled[before].entry.endByte)
      throw invalidFile(input, `tensor ${show(info.name)} overlaps tensor ${show(filled[before].info.name)}`);
  });
}
