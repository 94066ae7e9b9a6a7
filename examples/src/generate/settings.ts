// What a GGUF file's metadata says of a Llama.
export type Metadata = Readonly<Record<string, unknown>>;

export interface Settings {
  readonly depth: number;
  /** How many positions the model was trained for. */
  readonly context: number;
  /** The width of the feed-forward part. */
  readonly hidden: number;
  readonly heads: number;
  readonly kvHeads: number;
  readonly headWidth: number;
  readonly epsilon: number;
  /** The angle by which each pair of a head turns from one position to the next. */
  readonly frequencies: readonly number[];
}

/** Refuses a model whose text would come out wrong. */
export function settingsOf(metadata: Metadata): Settings {
  const architecture = metadata['general.architecture'];
  if (typeof architecture !== 'string') throw new Error('the file is no GGUF model: it has no general.architecture');
  if (architecture !== 'llama') throw new Error(`the model's architecture is ${architecture}, and only llama is run`);
  const number = (key: string, otherwise?: number): number => {
    const value = metadata[`llama.${key}`] ?? otherwise;
    if (typeof value === 'number') return value;
    throw new Error(`the model's llama.${key} is ${value === undefined ? 'missing' : 'not one number'}`);
  };
  if (number('expert_count', 0) > 1) throw new Error('the model is a mixture of experts, and only dense ones are run');
  const scaling = (metadata['llama.rope.scaling.type'] ?? 'linear') as string;
  if (!['none', 'linear'].includes(scaling))
    throw new Error(`the model's rope scaling is ${scaling}, and only linear scaling and frequency factors are run`);

  const heads = number('attention.head_count');
  const headWidth = number('attention.key_length', number('embedding_length') / heads);
  const pairs = number('rope.dimension_count', headWidth) / 2;
  const base = number('rope.freq_base', 10_000);
  const stretch = scaling === 'none' ? 1 : number('rope.scaling.factor', number('rope.scale_linear', 1)) || 1;
  return {
    depth: number('block_count'),
    context: number('context_length'),
    hidden: number('feed_forward_length'),
    heads,
    kvHeads: number('attention.head_count_kv', heads),
    headWidth,
    epsilon: number('attention.layer_norm_rms_epsilon'),
    frequencies: Array.from({ length: pairs }, (_, pair) => base ** (-pair / pairs) / stretch),
  };
}
