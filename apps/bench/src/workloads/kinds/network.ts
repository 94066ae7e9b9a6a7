// Whole networks: the examples' own code on their seeded weights, checked against what PyTorch gives in float64.
import { Weights } from '@warpweft/examples/networks/layers';
import { PYTORCH_OUTPUTS } from '@warpweft/examples/networks/pytorch-outputs';
import { NETWORKS, seededValues, type NetworkName } from '@warpweft/examples/networks/seeded';

import { oneType, type Definition, type Kind, type Named, type Tensors } from '../kind.js';
import { NETWORK_GRAPHS } from './network-graphs.js';

/** At batch 1: a picture of 224×224 to its logits, or 128 token ids to their sentence's embedding. */
export interface Network extends Named<'network'> {
  readonly model: NetworkName;
}

export function network(model: NetworkName, name: string = model): Network {
  return { op: 'network', name, ...oneType({}), model };
}

/** Of the outputs' root mean square, which makes about 1e-4 of it. One layer with a narrower sum is off by more. */
const ROUNDOFFS = 2048;

function define({ model }: Network): Definition {
  const seeded = NETWORKS[model]();
  const expected = PYTORCH_OUTPUTS[model];
  const { flops, graphs } = NETWORK_GRAPHS[model](seeded);
  return {
    inputs: { input: seeded.input },
    constants: seeded.shapes,
    valuesOf: (name) => seededValues(seeded, name),
    out: [1, expected.length],
    flops,

    reference: () => ({
      terms: 1,
      roundoffs: ROUNDOFFS,
      magnitude: Math.hypot(...expected) / Math.sqrt(expected.length),
      valueAt: ([, index]) => [expected[index]],
    }),

    invoke({ input, out, ...tensors }: Tensors<'float32'>) {
      const { device } = input;
      const weights = new Weights(new Map(Object.entries(tensors)));
      const run = device.scope(() => seeded.build(weights));
      return { call: () => device.scope(() => run(input as never).copy({ out })), dispose: () => weights.dispose() };
    },

    graphs: () => graphs,
  };
}

export const networkKind: Kind<Network> = {
  keys: [],
  parse(_, name, fields) {
    const models = Object.keys(NETWORKS) as NetworkName[];
    const model = models.find((known) => known.toLowerCase() === name.toLowerCase());
    if (!model) throw fields.error(`the network must be one of ${models.join(', ')}`);
    return network(model, fields.text);
  },
  define,
};
