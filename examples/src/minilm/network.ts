// The sentence encoder all-MiniLM-L6-v2: a BERT (Devlin et al., 2018), from the state dict of transformers' BertModel.
import { attention } from '@warpweft/attention';
import { div, gather, layerNorm, mul, sqrt, sum } from '@warpweft/ops';
import { add, type Tensor } from '@warpweft/tensor';

import { linear, sequence, type Floats, type Layer, type Weights } from '../networks/layers.js';

/** `[batch, 1, 1, tokens]`: the same for every head and every query. */
type Mask = Tensor<'bool'>;

/** What config.json says, and the weights do not. */
const HEADS = 12;
const EPSILON = 1e-12;

/** Works in place. */
function norm(weights: Weights, module: string): Layer {
  const [weight, bias] = ['weight', 'bias'].map((name) => weights.constant(weights.get(`${module}.LayerNorm.${name}`)));
  return (x) => layerNorm(x, { weight, bias, epsilon: EPSILON, out: x });
}

/** `context` is room for the result of attention, which all layers share. */
function encoderLayer(weights: Weights, name: string): (x: Floats, mask: Mask, context: Floats) => Floats {
  const projections = ['query', 'key', 'value'].map((role) => `${name}.attention.self.${role}`);
  const project = linear(weights, projections);
  const mix = linear(weights, [`${name}.attention.output.dense`]);
  const widen = linear(weights, [`${name}.intermediate.dense`], { activation: 'gelu' });
  const narrow = linear(weights, [`${name}.output.dense`]);
  const [firstNorm, secondNorm] = [norm(weights, `${name}.attention.output`), norm(weights, `${name}.output`)];

  return (x, mask, context) => {
    // Heads are split and joined by views, so nothing is copied.
    const [batch, tokens, width] = x.shape;
    const headsOf = (features: Floats): Floats => features.reshape([batch, tokens, -1, width / HEADS]).transpose(1, 2);
    const projected = headsOf(project(x));
    const [q, k, v] = [0, 1, 2].map((part) => projected.slice(1, part * HEADS, (part + 1) * HEADS));
    attention(q, k, v, { mask, out: headsOf(context) });
    const attended = firstNorm(mix(context, x));
    return secondNorm(narrow(widen(attended), attended));
  };
}

/** The mean of the tokens that are not padding, scaled to a length of 1. Their sum has the same direction. */
function pool(x: Floats, mask: Mask): Floats {
  const counted = mask.cast('float32').reshape([x.shape[0], -1, 1]);
  const total = sum(mul(x, counted), { axis: 1 });
  return div(total, sqrt(sum(mul(total, total), { axis: 1, keepDims: true })));
}

/** Token ids, `[batch, tokens]`, to one embedding for each sentence, `[batch, width]`. The id 0 is padding. */
export function miniLm(weights: Weights): (ids: Tensor<'int32'>) => Floats {
  const table = (name: string): Floats => weights.get(`embeddings.${name}_embeddings.weight`);
  const words = weights.constant(table('word'));
  // Every token is of the first type.
  const positions = weights.constant(add(table('position'), table('token_type').slice(0, 0, 1)));
  const encode = sequence<[Mask, Floats]>([
    ...weights.modulesOf('encoder.layer').map((name) => encoderLayer(weights, name)),
    pool,
  ]);
  const embeddingNorm = norm(weights, 'embeddings');

  return (ids) =>
    ids.device.scope(() => {
      const embedded = add(gather(words, ids), positions.slice(0, 0, ids.shape[1]));
      const mask = ids.cast('bool').reshape([ids.shape[0], 1, 1, -1]);
      return encode(embeddingNorm(embedded), mask, ids.device.zeros(embedded.shape));
    });
}
