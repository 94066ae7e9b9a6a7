// Scaled dot-product attention.
import * as library from '@warpweft/attention';
import { encode } from '@warpweft/dtype';

import type { Shape } from '../geometry.js';
import { given, oneType, type Definition, type Kind, type Named, type Tensors, type Types } from '../kind.js';
import { constant, MICROSOFT, node, type Arrangement, type Graph } from '../onnx.js';

/** `q` is `[1, heads, queries, width]`, and `k` and `v` are `[1, kvHeads, keys, width]`. None is constant. */
export interface Attention extends Named<'attention'> {
  readonly heads: number;
  readonly kvHeads: number;
  readonly queries: number;
  readonly keys: number;
  readonly width: number;
  /** Aligns the ends: the last query sees every key. */
  readonly causal: boolean;
}

export function attention(
  name: string,
  [heads, queries, keys, width]: Shape,
  { kvHeads = heads, causal = false, ...types }: Types & { kvHeads?: number; causal?: boolean } = {},
): Attention {
  return { op: 'attention', name, ...oneType(types), heads, kvHeads, queries, keys, width, causal };
}

/** An element is a weighted mean of values below 1, so its error hardly grows with the number of keys. */
const ROUNDOFFS = 256;

function keysSeenBy(query: number, { queries, keys, causal }: Attention): number {
  return causal ? keys - queries + query + 1 : keys;
}

/** `[1, heads, tokens, width]` as `[1, tokens, heads · width]`, which the fused operators take and give. */
function tokensFirst(heads: number, tokens: number, width: number): Arrangement {
  return { split: [heads, tokens, width], axes: [1, 0, 2], shape: [1, tokens, heads * width] };
}

/** Where every query sees every key, the heads that share their keys can pass for one head with more queries. */
function unmaskedGraphs({ heads, kvHeads, queries, width }: Attention): Graph[] {
  const stacked = [1, kvHeads, (heads / kvHeads) * queries, width];
  const q = { split: stacked, axes: [0, 1, 2, 3], shape: stacked };
  const merged = tokensFirst(kvHeads, stacked[2], width);
  const steps = [
    node(`${MICROSOFT}:FusedMatMul`, ['q', 'k'], 'scores', { transB: 1, alpha: { float: width ** -0.5 } }),
    node('Softmax', ['scores'], 'weights'),
    node('MatMul', ['weights', 'v'], 'out'),
  ];
  const fused = node(`${MICROSOFT}:MultiHeadAttention`, ['q', 'k', 'v'], 'out', { num_heads: kvHeads });
  return [
    { name: 'MatMul and Softmax', nodes: steps, arranged: { q, out: q } },
    { name: 'MultiHeadAttention', nodes: [fused], arranged: { q: merged, out: merged } },
    { name: 'Attention', opset: 23, nodes: [node('Attention', ['q', 'k', 'v'], 'out')], arranged: { q, out: q } },
  ];
}

/** These operators align the starts, which is the same only for as many queries as keys. Any other case takes a mask. */
function causalGraphs(workload: Attention): Graph[] {
  const { heads, kvHeads, queries, keys, width } = workload;
  if (queries !== keys) {
    const seen = new Uint8Array(queries * keys).map(
      (_, at) => +(at % keys < keysSeenBy(Math.floor(at / keys), workload)),
    );
    const constants = { mask: constant('bool', [queries, keys], seen) };
    return [{ name: 'Attention', opset: 23, nodes: [node('Attention', ['q', 'k', 'v', 'mask'], 'out')], constants }];
  }
  const [q, k] = [tokensFirst(heads, queries, width), tokensFirst(kvHeads, keys, width)];
  const [inputs, outputs] = [
    ['q', 'k', 'v', '', '', 'last', 'count'],
    ['out', 'keyCache', 'valueCache'],
  ];
  const grouped = node(`${MICROSOFT}:GroupQueryAttention`, inputs, outputs, {
    num_heads: heads,
    kv_num_heads: kvHeads,
  });
  const int32 = (value: number): object => constant('int32', [1], encode([value], 'int32'));
  return [
    { name: 'Attention', opset: 23, nodes: [node('Attention', ['q', 'k', 'v'], 'out', { is_causal: 1 })] },
    {
      name: 'GroupQueryAttention',
      nodes: [grouped],
      constants: { last: int32(keys - 1), count: int32(keys) },
      arranged: { q, k, v: k, out: q },
    },
  ];
}

function define(workload: Attention): Definition {
  const { heads, kvHeads, queries, keys, width, causal } = workload;
  const cache = [1, kvHeads, keys, width];
  return {
    inputs: { q: [1, heads, queries, width], k: cache, v: cache },
    out: [1, heads, queries, width],
    // Two products, over the keys that a query sees on average.
    flops: 4 * heads * queries * keysSeenBy((queries - 1) / 2, workload) * width,

    reference: ({ q, k, v }) => ({
      terms: keys * width,
      roundoffs: ROUNDOFFS,
      valueAt([, head, query, column]) {
        const row = (head * queries + query) * width;
        const firstKey = Math.floor(head / (heads / kvHeads)) * keys;
        let [sum, total] = [0, 0];
        for (let key = firstKey; key < firstKey + keysSeenBy(query, workload); key++) {
          let score = 0;
          for (let at = 0; at < width; at++) score += q.valueAt(row + at, 0) * k.valueAt(key * width + at, 0);
          const weight = Math.exp(score / Math.sqrt(width));
          sum += weight * v.valueAt(key * width + column, 0);
          total += weight;
        }
        return [sum / total];
      },
    }),

    invoke({ q, k, v, out }: Tensors<'float32'>, { sku }) {
      const options = given({ causal, out, sku });
      const plan = library.planAttention(q.device, { q, k, v, ...options });
      return { plan, call: () => library.attention(q, k, v, options) };
    },

    graphs: () => (keysSeenBy(0, workload) === keys ? unmaskedGraphs : causalGraphs)(workload),
  };
}

export const attentionKind: Kind<Attention> = {
  keys: ['kvHeads', 'causal', 'dtype'],
  parse(_, shape, fields) {
    const settings = { kvHeads: fields.count('kvHeads'), causal: fields.flag('causal'), ...fields.types() };
    const workload = attention(fields.text, fields.sizes('HEADSxQUERIESxKEYSxWIDTH', shape, [4]), settings);
    if (workload.heads % workload.kvHeads !== 0) throw fields.error(`kvHeads must divide the ${workload.heads} heads`);
    if (keysSeenBy(0, workload) < 1) throw fields.error('causal attention needs at least as many keys as queries');
    return workload;
  },
  define,
};
