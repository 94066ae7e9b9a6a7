// .safetensors files, and the index of a model that is sharded over several:
//   { "metadata": { ... }, "weight_map": { "<tensor>": "<file>", ... } }
import { show } from '@warpweft/dtype/internal';
import { invalidArgument } from '@warpweft/tensor/internal';
import { foreignDType, invalidFile, isRecord, missingTensor, parseJsonObject } from '@warpweft/tensor/internal/io';
import { parseSafetensorsHeader } from '@warpweft/tensor/internal/io';

import {
  checkLimit,
  MAX_NESTING,
  MAX_SHARDS,
  MAX_TENSORS,
  type Catalog,
  type Contents,
  type Entry,
  type Request,
} from '../catalog.js';
import type { Input } from '../input.js';

const MAX_INDEX_BYTES = 2 ** 26;

export async function readSafetensors({ input }: Pick<Request, 'input'>): Promise<Catalog> {
  const header = await input.parse(parseSafetensorsHeader);
  const entries = new Map<string, Entry>();
  for (const [name, { dtype, typeName, shape, startByte, endByte }] of header.entries) {
    const contents: Contents = dtype
      ? { kind: 'tensor', stored: { dtype, shape, startByte } }
      : { kind: 'refused', typeName, shape, error: () => foreignDType(input, name, typeName) };
    entries.set(name, { input, startByte, endByte, contents });
  }
  return { entries, metadata: header.metadata };
}

/** Opens only the shards that hold a tensor which is asked for. */
export async function readIndex({ input, place, names, open }: Request): Promise<Catalog> {
  const { shardOf, metadata } = await parseIndex(input);
  const paths = new Map(Array.from(new Set(shardOf.values()), (shard) => [shard, segmentsOf(input, shard)]));
  checkLimit(input, 'the number of shards', paths.size, MAX_SHARDS);
  if (!place.beside)
    throw invalidArgument(input.name, 'an index names the files beside it, so give its path or its URL');
  for (const name of names ?? []) if (!shardOf.has(name)) throw missingTensor(input.name, name, shardOf.keys());

  const shards = new Map<string, Catalog>();
  const entries = new Map<string, Entry>();
  for (const [name, shard] of shardOf) {
    if (names && !names.has(name)) continue;
    const catalog =
      shards.get(shard) ?? (await readSafetensors({ input: await open(place.beside(paths.get(shard) ?? [])) }));
    shards.set(shard, catalog);
    const entry = catalog.entries.get(name);
    if (!entry) throw invalidFile(input, `the index puts tensor ${show(name)} in ${show(shard)}, which lacks it`);
    entries.set(name, entry);
  }
  return { entries, metadata };
}

async function parseIndex(input: Input): Promise<{ shardOf: Map<string, string>; metadata: Catalog['metadata'] }> {
  if (input.byteLength === Infinity) await input.extendHead(MAX_INDEX_BYTES + 1);
  const byteLength = input.byteLength < Infinity ? input.byteLength : input.head.length;
  checkLimit(input, 'the length of the index in bytes', byteLength, MAX_INDEX_BYTES);
  const fields = parseJsonObject(input, 'the index', await input.bytes(0, byteLength));

  if (!isRecord(fields.weight_map))
    throw invalidFile(input, "it is JSON, but has no weight_map object, as a sharded model's index does");
  const metadata = fields.metadata ?? {};
  if (!isRecord(metadata)) throw invalidFile(input, `the index's metadata is ${show(metadata)}, not an object`);
  checkNesting(input, metadata, 0);

  const shardOf = new Map<string, string>();
  for (const [name, shard] of Object.entries(fields.weight_map)) {
    if (typeof shard !== 'string')
      throw invalidFile(input, `the shard of tensor ${show(name)} is ${show(shard)}, not the name of a file`);
    shardOf.set(name, shard);
  }
  checkLimit(input, 'the number of tensors', shardOf.size, MAX_TENSORS);
  return { shardOf, metadata };
}

function checkNesting(input: Input, value: unknown, depth: number): void {
  if (typeof value !== 'object' || value === null) return;
  checkLimit(input, 'the nesting of the metadata', depth, MAX_NESTING);
  for (const child of Object.values(value)) checkNesting(input, child, depth + 1);
}

/**
 * A shard's path from the index's folder, which it cannot leave on any system or server. Windows takes `\` and `C:`,
 * and drops the dots and spaces that end a name. Some servers decode a `%` twice.
 */
function segmentsOf(input: Input, shard: string): string[] {
  const segments = shard.split('/').filter((segment) => segment !== '.');
  const isUnsafe = (segment: string): boolean => /^[. ]*$|[\\:\p{Cc}\p{Surrogate}]|%(2e|2f|5c|25)/iu.test(segment);
  if (segments.length > 0 && !segments.some(isUnsafe)) return segments;
  throw invalidFile(input, `the shard ${show(shard)} is not a plain path inside the index's folder`);
}
