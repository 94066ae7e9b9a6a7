// A GGUF file of a Llama with made-up weights, which the tests and the benchmark share.
import { encode } from '@warpweft/dtype';
import { blockFormats, rowBytesOf } from '@warpweft/quant/internal';

import { hash, layOut, seededBlocks } from './seeded-blocks.js';

/** A bigint is written as a uint32, and a number as a float32. */
type Value = string | boolean | bigint | number | string[] | Int32Array | Float32Array;

export interface SeededLlama {
  readonly width: number;
  readonly hidden: number;
  readonly depth: number;
  readonly heads: number;
  readonly kvHeads: number;
  readonly vocabulary: number;
  readonly context: number;
  /** Holds the values of the Q4_K_M mix of formats in float32. */
  readonly widened?: boolean;
  /** Ties the embeddings, and adds biases and `rope_freqs`. */
  readonly extras?: boolean;
  /** In place of the keys that follow from the rest. */
  readonly metadata?: Readonly<Record<string, Value>>;
}

/** Values about `mean`. A vector has no format, and is in float32. */
interface Entry {
  readonly name: string;
  readonly shape: readonly number[];
  readonly deviation: number;
  readonly mean?: number;
  readonly format?: 'q4_K' | 'q6_K';
  readonly firstRow?: number;
}

const SMALL = { width: 256, hidden: 512, depth: 2, heads: 8, kvHeads: 2, vocabulary: 300, context: 1024 };
const STRETCHED = { 'llama.rope.scaling.type': 'linear', 'llama.rope.scaling.factor': 4 };
const HALF_BILLION = { width: 1536, hidden: 4096, depth: 16, heads: 24, kvHeads: 8, vocabulary: 32_000, context: 512 };

/** A prompt of `prompt` tokens, and then greedy steps up to `tokens` new ones. */
export const RUNS = {
  plain: { model: SMALL, prompt: 9, tokens: 1 },
  extras: { model: { ...SMALL, extras: true, metadata: STRETCHED }, prompt: 9, tokens: 1 },
  long: { model: SMALL, prompt: 530, tokens: 1 },
  prompt: { model: HALF_BILLION, prompt: 256, tokens: 1 },
  generate: { model: HALF_BILLION, prompt: 1, tokens: 32 },
} satisfies Record<string, { model: SeededLlama; prompt: number; tokens: number }>;
export type RunName = keyof typeof RUNS;

export function promptOf(name: RunName): number[] {
  const { model, prompt } = RUNS[name];
  return Array.from({ length: prompt }, (_, at) => (1000 + at * 7919) % model.vocabulary);
}

const ALIGNMENT = 32;
const TYPES = { uint32: 4, int32: 5, float32: 6, bool: 7, string: 8, array: 9 };
const GGML_TYPES = { float32: 0, q4_K: 12, q6_K: 14 };

const u32 = (value: number): Uint8Array => encode([value], 'uint32');
const u64 = (value: number): Uint8Array => encode([BigInt(value)], 'uint64');
const padding = (length: number): Uint8Array => new Uint8Array(-length & (ALIGNMENT - 1));

function text(value: string): Uint8Array[] {
  const bytes = new TextEncoder().encode(value);
  return [u64(bytes.length), bytes];
}

function typed(value: Value): Uint8Array[] {
  if (typeof value === 'string') return [u32(TYPES.string), ...text(value)];
  if (typeof value === 'boolean') return [u32(TYPES.bool), Uint8Array.of(Number(value))];
  if (typeof value === 'bigint') return [u32(TYPES.uint32), u32(Number(value))];
  if (typeof value === 'number') return [u32(TYPES.float32), encode([value], 'float32')];
  const type = Array.isArray(value) ? 'string' : value instanceof Int32Array ? 'int32' : 'float32';
  const items = Array.isArray(value) ? value.flatMap(text) : [new Uint8Array(value.buffer)];
  return [u32(TYPES.array), u32(TYPES[type]), u64(value.length), ...items];
}

function metadataOf(model: SeededLlama): Record<string, Value> {
  const bytes = Array.from({ length: 256 }, (_, byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`);
  const first = ['<unk>', '<s>', '</s>', ...bytes];
  const tokens = Array.from({ length: model.vocabulary }, (_, id) => first.at(id) ?? `▁${id}`);
  return {
    'general.architecture': 'llama',
    'llama.context_length': BigInt(model.context),
    'llama.embedding_length': BigInt(model.width),
    'llama.feed_forward_length': BigInt(model.hidden),
    'llama.block_count': BigInt(model.depth),
    'llama.attention.head_count': BigInt(model.heads),
    'llama.attention.head_count_kv': BigInt(model.kvHeads),
    'llama.attention.layer_norm_rms_epsilon': 1e-5,
    'llama.rope.freq_base': 5000,
    'tokenizer.ggml.model': 'llama',
    'tokenizer.ggml.tokens': tokens,
    'tokenizer.ggml.scores': new Float32Array(tokens.length),
    'tokenizer.ggml.token_type': Int32Array.from(tokens, (_, id) => [2, 3, 3].at(id) ?? (id < first.length ? 6 : 1)),
    ...model.metadata,
  };
}

/** Q4_K_M spends six bits on the values and the last product of the outer eighths of the layers, and of every third between. */
function hasMoreBits(layer: number, depth: number): boolean {
  const [first, last] = [depth >> 3, (7 * depth) >> 3];
  return layer < first || layer >= last || (layer - first) % 3 === 2;
}

/**
 * Each row of the output's weight is the embedding of the token before. So a token is followed by the next one, by a
 * margin that no rounding upsets, while the logits still depend on every layer.
 */
function entriesOf({ width, hidden, depth, heads, kvHeads, vocabulary, extras }: SeededLlama): Entry[] {
  const headWidth = width / heads;
  const norm = (name: string): Entry => ({ name: `${name}.weight`, shape: [width], deviation: 0.1, mean: 1 });
  const linear = (name: string, shape: number[], gain = 1, format: Entry['format'] = 'q4_K'): Entry[] => [
    { name: `${name}.weight`, shape, deviation: gain / Math.sqrt(shape[1]), format },
    ...(extras ? [{ name: `${name}.bias`, shape: [shape[0]], deviation: 0.3 }] : []),
  ];
  const layers = Array.from({ length: depth }, (_, layer) => {
    const format = hasMoreBits(layer, depth) ? 'q6_K' : 'q4_K';
    return [
      norm(`blk.${layer}.attn_norm`),
      ...linear(`blk.${layer}.attn_q`, [width, width], 2),
      ...linear(`blk.${layer}.attn_k`, [kvHeads * headWidth, width]),
      ...linear(`blk.${layer}.attn_v`, [kvHeads * headWidth, width], 1, format),
      ...linear(`blk.${layer}.attn_output`, [width, width], 0.5),
      norm(`blk.${layer}.ffn_norm`),
      ...linear(`blk.${layer}.ffn_gate`, [hidden, width]),
      ...linear(`blk.${layer}.ffn_up`, [hidden, width]),
      ...linear(`blk.${layer}.ffn_down`, [width, hidden], 0.5, format),
    ];
  });
  const table = [vocabulary, width];
  return [
    { name: 'token_embd.weight', shape: table, deviation: 1, format: extras ? 'q6_K' : 'q4_K', firstRow: 1 },
    ...layers.flat(),
    norm('output_norm'),
    extras
      ? { name: 'rope_freqs.weight', shape: [headWidth / 2], deviation: 2, mean: 5 }
      : { name: 'output.weight', shape: table, deviation: width ** -0.5, format: 'q6_K', firstRow: 0 },
  ];
}

function bytesOf(entry: Entry, index: number, widened = false): Uint8Array {
  const { shape, deviation, mean = 0, format, firstRow = index << 20 } = entry;
  const valueAt = (_: number, at: number): number => mean + Math.sqrt(3) * deviation * (2 * hash(index, at) - 1);
  if (!format) return encode(new Float32Array(shape[0]).map(valueAt), 'float32');
  const pool = seededBlocks(format, deviation).map(({ bytes, values }) => (widened ? values : bytes));
  return layOut(pool, shape[0], shape[1] / blockFormats[format].blockLength, firstRow);
}

/** The file's bytes, piece by piece. */
export function* seededLlama(model: SeededLlama): Generator<Uint8Array> {
  const [keys, entries] = [Object.entries(metadataOf(model)), entriesOf(model)];
  let offset = 0;
  const describe = ({ name, shape, format: planned }: Entry): Uint8Array[] => {
    const format = model.widened ? undefined : planned;
    const length = format ? shape[0] * rowBytesOf(format, shape[1]) : shape.reduce((a, b) => a * b, 4);
    const place = [u32(GGML_TYPES[format ?? 'float32']), u64(offset)];
    offset += length + padding(length).length;
    return [...text(name), u32(shape.length), ...shape.toReversed().map(u64), ...place];
  };
  const header = [
    ...[new TextEncoder().encode('GGUF'), u32(3), u64(entries.length), u64(keys.length)],
    ...keys.flatMap(([key, value]) => [...text(key), ...typed(value)]),
    ...entries.flatMap(describe),
  ];
  const joined = Uint8Array.from(header.flatMap((piece) => [...piece]));
  yield* [joined, padding(joined.length)];
  for (const [index, entry] of entries.entries()) {
    const bytes = bytesOf(entry, index, model.widened);
    yield* [bytes, padding(bytes.length)];
  }
}
