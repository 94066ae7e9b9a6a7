// The Llama decoder (Touvron et al., 2023), from the tensors of a GGUF file.
import { attention, rope } from '@warpweft/attention';
import type { TensorMap } from '@warpweft/io';
import { argmax, gather, mul, rmsNorm } from '@warpweft/ops';
import { linear, type LinearOptions } from '@warpweft/quant';
import type { Device } from '@warpweft/tensor';

import type { Floats } from '../networks/layers.js';
import type { Settings } from './settings.js';

/** Takes in the tokens at the positions from `start` on, and gives the logits of the one after them. */
export type Decoder = (tokens: readonly number[], start: number) => Floats;

type Step = (x: Floats, out?: Floats, addend?: Floats) => Floats;

/** One storage, as `[tokens, heads · headWidth]` and as `[heads, tokens, headWidth]`. */
interface Heads {
  readonly rows: Floats;
  readonly heads: Floats;
}

/** What the layers work on, with a row for each token. They all share it, so none of them allocates. */
interface State extends Record<'x' | 'normed' | 'gated' | 'lifted' | 'cos' | 'sin', Floats> {
  readonly queries: Heads;
  /** The new keys, and then the new values, on their way to the cache. */
  readonly fresh: Heads;
  readonly gathered: Heads;
}

/** A longer prompt goes in in several passes, which bounds their memory. */
const TOKENS_PER_PASS = 512;

function projection(tensors: TensorMap, name: string, activation?: LinearOptions['activation']): Step {
  const weight = tensors.weight(`${name}.weight`);
  const bias = tensors.has(`${name}.bias`) ? tensors.tensor(`${name}.bias`, 'float32') : undefined;
  return (x, out, addend) => linear(x, weight, { bias, addend, activation, out, quantizeInput: true });
}

function norm(tensors: TensorMap, name: string, { epsilon }: Settings): Step {
  const weight = tensors.tensor(`${name}.weight`, 'float32');
  return (x, out) => rmsNorm(x, { weight, epsilon, out });
}

function stateOf(x: Floats, cos: Floats, sin: Floats, { heads, kvHeads, headWidth, hidden }: Settings): State {
  const [tokens, width] = x.shape;
  const [normed, gated, lifted] = [width, hidden, hidden].map((length) => x.device.zeros([tokens, length]));
  const [queries, fresh, gathered] = [heads, kvHeads, heads].map((count) => {
    const rows = x.device.zeros([tokens, count * headWidth]);
    return { rows, heads: rows.reshape([tokens, count, headWidth]).transpose(0, 1) };
  });
  return { x, normed, gated, lifted, cos, sin, queries, fresh, gathered };
}

/** Caches the keys and values of `all` the tokens from `start` on, and updates `x` of the last ones, which are `needed`. */
type Layer = (start: number, all: State, needed: State) => void;

function layer(device: Device, tensors: TensorMap, settings: Settings, name: string): Layer {
  const { context, kvHeads, headWidth } = settings;
  const [query, key, value, mix, up, down] = ['attn_q', 'attn_k', 'attn_v', 'attn_output', 'ffn_up', 'ffn_down'].map(
    (part) => projection(tensors, `${name}.${part}`),
  );
  const gate = projection(tensors, `${name}.ffn_gate`, 'silu');
  const [firstNorm, secondNorm] = ['attn', 'ffn'].map((part) => norm(tensors, `${name}.${part}_norm`, settings));
  const [keys, values] = [0, 1].map(() => device.zeros([kvHeads, context, headWidth], { dtype: 'float16' }));
  const turn = ({ heads }: Heads, { cos, sin }: State): Floats =>
    rope(heads, cos, sin, { interleaved: true, out: heads });

  return (start, all, needed) => {
    const end = start + all.x.shape[0];
    key(firstNorm(all.x, all.normed), all.fresh.rows);
    turn(all.fresh, all).cast('float16', { out: keys.slice(1, start, end) });
    value(all.normed, all.fresh.rows);
    all.fresh.heads.cast('float16', { out: values.slice(1, start, end) });

    const { x, normed, queries, gathered, gated, lifted } = needed;
    query(needed === all ? normed : firstNorm(x, normed), queries.rows);
    attention(turn(queries, needed), keys.slice(1, 0, end), values.slice(1, 0, end), {
      causal: true,
      out: gathered.heads,
    });
    mix(gathered.rows, x, x);

    secondNorm(x, normed);
    down(mul(gate(normed, gated), up(normed, lifted), { out: gated }), x, x);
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
  const layers = Array.from({ length: depth }, (_, index) => layer(device, tensors, settings, `blk.${index}`));
  const lastNorm = norm(tensors, 'output_norm', settings);
  // Without a weight of its own, the output is tied to the embeddings.
  const output = projection(tensors, tensors.has('output.weight') ? 'output' : 'token_embd');

  return (tokens, start) =>
    device.scope(() => {
      const end = start + tokens.length;
      const stateFrom = (first: number, x: Floats): State =>
        stateOf(x, cos.slice(0, first, end), sin.slice(0, first, end), settings);
      const all = stateFrom(start, gather(embeddings, tokens).cast('float32'));
      // Of the last layer's result, only the last token's row is ever read.
      const last = tokens.length === 1 ? all : stateFrom(end - 1, all.x.slice(0, -1));
      layers.forEach((run, index) => run(start, all, index < depth - 1 ? all : last));
      return output(lastNorm(last.x));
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
