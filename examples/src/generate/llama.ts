// The Llama decoder (Touvron et al., 2023), from the tensors of a GGUF file.
import { attention, rope } from '@warpweft/attention';
import type { TensorMap } from '@warpweft/io';
import { argmax, gather, mul, rmsNorm } from '@warpweft/ops';
import { linear, type LinearOptions } from '@warpweft/quant';
import type { Device } from '@warpweft/tensor';

import { sequence, type Floats, type Layer } from '../networks/layers.js';
import type { Settings } from './settings.js';

/** Takes in the tokens at the positions from `start` on, and gives the logits of the one after them. */
export type Decoder = (tokens: readonly number[], start: number) => Floats;

/** The positions that one pass takes in, and their rows of the tables for `rope`. */
interface Span {
  readonly start: number;
  readonly end: number;
  readonly cos: Floats;
  readonly sin: Floats;
}

/** A longer prompt goes in in several passes, which bounds their memory. */
const TOKENS_PER_PASS = 512;

function projection(tensors: TensorMap, name: string, options?: LinearOptions<'float32'>): Layer {
  const weight = tensors.weight(`${name}.weight`);
  const bias = tensors.has(`${name}.bias`) ? tensors.tensor(`${name}.bias`, 'float32') : undefined;
  const activation = options?.activation;
  return (x, addend) => linear(x, weight, { bias, addend, activation, quantizeInput: true });
}

function norm(tensors: TensorMap, name: string, { epsilon }: Settings): Layer {
  const weight = tensors.tensor(`${name}.weight`, 'float32');
  return (x) => rmsNorm(x, { weight, epsilon });
}

/** `x` is `[tokens, width]`. Of the last layer's result, only the last token's row is ever needed. */
function layer(
  device: Device,
  tensors: TensorMap,
  settings: Settings,
  index: number,
): (x: Floats, span: Span) => Floats {
  const { depth, context, kvHeads, headWidth } = settings;
  const [query, key, value, mix, up, down] = ['attn_q', 'attn_k', 'attn_v', 'attn_output', 'ffn_up', 'ffn_down'].map(
    (name) => projection(tensors, `blk.${index}.${name}`),
  );
  const gate = projection(tensors, `blk.${index}.ffn_gate`, { activation: 'silu' });
  const [firstNorm, secondNorm] = ['attn', 'ffn'].map((name) => norm(tensors, `blk.${index}.${name}_norm`, settings));
  const [keys, values] = [0, 1].map(() => device.zeros([kvHeads, context, headWidth], { dtype: 'float16' }));

  const headsOf = (x: Floats): Floats => x.reshape([x.shape[0], -1, headWidth]).transpose(0, 1);
  const turn = (x: Floats, cos: Floats, sin: Floats): Floats => rope(x, cos, sin, { interleaved: true, out: x });
  const needed = (x: Floats): Floats => (index === depth - 1 ? x.slice(0, -1) : x);

  return (x, { start, end, cos, sin }) => {
    const normed = firstNorm(x);
    turn(headsOf(key(normed)), cos, sin).cast('float16', { out: keys.slice(1, start, end) });
    headsOf(value(normed)).cast('float16', { out: values.slice(1, start, end) });
    const queries = turn(headsOf(query(needed(normed))), needed(cos), needed(sin));
    const gathered = device.zeros([queries.shape[1], queries.shape[0] * headWidth]);
    attention(queries, keys.slice(1, 0, end), values.slice(1, 0, end), { causal: true, out: headsOf(gathered) });
    const attended = mix(gathered, needed(x));

    const input = secondNorm(attended);
    const gated = gate(input);
    return down(mul(gated, up(input), { out: gated }), attended);
  };
}

/** Makes a key-value cache for `settings.context` positions. */
export async function llama(device: Device, tensors: TensorMap, settings: Settings): Promise<Decoder> {
  const { depth, context, frequencies } = settings;
  const pairs = frequencies.length;
  const factors = tensors.has('rope_freqs.weight') ? await tensors.tensor('rope_freqs.weight', 'float32').read() : [];
  const angleAt = (at: number): number =>
    (Math.floor(at / pairs) * frequencies[at % pairs]) / (factors.at(at % pairs) ?? 1);
  const [cos, sin] = [Math.cos, Math.sin].map((wave) => {
    const table = new Float32Array(context * pairs).map((_, at) => wave(angleAt(at)));
    return device.tensor(table, { shape: [context, pairs] });
  });

  const embeddings = tensors.weight('token_embd.weight');
  const decode = sequence<[Span]>([
    ...Array.from({ length: depth }, (_, index) => layer(device, tensors, settings, index)),
    norm(tensors, 'output_norm', settings) as (x: Floats) => Floats,
  ]);
  // Without a weight of its own, the output is tied to the embeddings.
  const output = projection(tensors, tensors.has('output.weight') ? 'output' : 'token_embd');

  return (tokens, start) =>
    device.scope(() => {
      const end = start + tokens.length;
      const span = { start, end, cos: cos.slice(0, start, end), sin: sin.slice(0, start, end) };
      return output(decode(gather(embeddings, tokens).cast('float32'), span));
    });
}

/** Yields `count` tokens after the prompt, each the likeliest. Only its id is read from the device. */
export async function* generate(decoder: Decoder, prompt: readonly number[], count: number): AsyncGenerator<number> {
  const tokens = [...prompt];
  for (let start = 0; tokens.length < prompt.length + count;) {
    const pass = tokens.slice(start, start + TOKENS_PER_PASS);
    const logits = decoder(pass, start);
    const likeliest = argmax(logits);
    const [token] = await likeliest.read();
    for (const tensor of [logits, likeliest]) tensor.dispose();
    start += pass.length;
    if (start < tokens.length) continue;
    tokens.push(token);
    yield token;
  }
}
