// The three networks with made-up weights and inputs, which the tests and the benchmark share.
import type { Device, Tensor } from '@warpweft/tensor';

import { miniLm } from '../minilm/network.js';
import { mobileNetV2 } from '../mobilenet/network.js';
import { resNet } from '../resnet/network.js';
import type { Floats, Weights } from './layers.js';

type Shape = readonly number[];
type Entry = readonly [name: string, shape: Shape];

export interface Seeded {
  build(weights: Weights): (input: never) => Floats;
  /** Of the state dict's floats, by name. */
  readonly shapes: Readonly<Record<string, Shape>>;
  readonly input: Shape;
  /** How many token ids there are. Without it, the input is a picture. */
  readonly vocabulary?: number;
}

const vectors = (module: string, names: readonly string[], length: number): Entry[] =>
  names.map((name) => [`${module}.${name}`, [length]]);

function convNorm(conv: string, norm: string, outputs: number, inputs: number, kernel: number): Entry[] {
  const statistics = vectors(norm, ['weight', 'bias', 'running_mean', 'running_var'], outputs);
  return [[`${conv}.weight`, [outputs, inputs, kernel, kernel]], ...statistics];
}

function linear(module: string, outputs: number, inputs: number): Entry[] {
  return [[`${module}.weight`, [outputs, inputs]], ...vectors(module, ['bias'], outputs)];
}

export function seededResNet({ widths = [64, 128, 256, 512], depth = 2, classes = 1000, size = 224 } = {}): Seeded {
  let inputs = widths[0];
  const entries = convNorm('conv1', 'bn1', inputs, 3, 7);
  widths.forEach((width, stage) => {
    for (let block = 0; block < depth; block++, inputs = width) {
      const name = `layer${stage + 1}.${block}`;
      entries.push(...convNorm(`${name}.conv1`, `${name}.bn1`, width, inputs, 3));
      entries.push(...convNorm(`${name}.conv2`, `${name}.bn2`, width, width, 3));
      if (inputs !== width) entries.push(...convNorm(`${name}.downsample.0`, `${name}.downsample.1`, width, inputs, 1));
    }
  });
  const shapes = Object.fromEntries([...entries, ...linear('fc', classes, inputs)]);
  return { build: resNet, shapes, input: [1, 3, size, size] };
}

/** The channels after each module of `features`. */
const MOBILENET_WIDTHS = [32, 16, 24, 24, 32, 32, 32, 64, 64, 64, 64, 96, 96, 96, 160, 160, 160, 320, 1280];

export function seededMobileNet({ widths = MOBILENET_WIDTHS, expansion = 6, classes = 1000, size = 224 } = {}): Seeded {
  const last = widths.length - 1;
  const pair = (name: string, outputs: number, inputs: number, kernel: number): Entry[] =>
    convNorm(`${name}.0`, `${name}.1`, outputs, inputs, kernel);
  const entries = widths.flatMap((width, index) => {
    if (index === 0) return pair('features.0', width, 3, 3);
    const inputs = widths[index - 1];
    if (index === last) return pair(`features.${last}`, width, inputs, 1);
    const [hidden, depthwise] = index === 1 ? [inputs, 0] : [expansion * inputs, 1];
    const module = (at: number): string => `features.${index}.conv.${at}`;
    return [
      ...(index === 1 ? [] : pair(module(0), hidden, inputs, 1)),
      ...pair(module(depthwise), hidden, 1, 3),
      ...convNorm(module(depthwise + 1), module(depthwise + 2), width, hidden, 1),
    ];
  });
  const shapes = Object.fromEntries([...entries, ...linear('classifier.1', classes, widths[last])]);
  return { build: mobileNetV2, shapes, input: [1, 3, size, size] };
}

/** The vocabulary is smaller than the real one, whose size changes no work. */
export function seededMiniLm({ width = 384, depth = 6, vocabulary = 2048, tokens = 128 } = {}): Seeded {
  const norm = (module: string): Entry[] => vectors(`${module}.LayerNorm`, ['weight', 'bias'], width);
  const tables = Object.entries({ word: vocabulary, position: 512, token_type: 2 });
  const layers = Array.from({ length: depth }, (_, index) => `encoder.layer.${index}`).flatMap((name) => [
    ...['query', 'key', 'value'].flatMap((role) => linear(`${name}.attention.self.${role}`, width, width)),
    ...linear(`${name}.attention.output.dense`, width, width),
    ...norm(`${name}.attention.output`),
    ...linear(`${name}.intermediate.dense`, 4 * width, width),
    ...linear(`${name}.output.dense`, width, 4 * width),
    ...norm(`${name}.output`),
  ]);
  const embeddings = tables.map(([name, rows]): Entry => [`embeddings.${name}_embeddings.weight`, [rows, width]]);
  const shapes = Object.fromEntries([...embeddings, ...norm('embeddings'), ...layers]);
  return { build: miniLm, shapes, input: [1, tokens], vocabulary };
}

/** At their real sizes. */
export const NETWORKS = { 'ResNet-18': seededResNet, MobileNetV2: seededMobileNet, 'MiniLM-L6': seededMiniLm };
export type NetworkName = keyof typeof NETWORKS;

/** Uniform between the bounds, by Marsaglia's xorshift from a hash of the name. */
function uniform(name: string, shape: Shape, low: number, high: number): Float32Array {
  let state = [...name].reduce((hash, letter) => Math.imul(hash ^ letter.charCodeAt(0), 0x9e3779b1), 1) | 1;
  const values = new Float32Array(shape.reduce((size, length) => size * length));
  for (let at = 0; at < values.length; at++) {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    values[at] = low + ((high - low) * (state >>> 0)) / 2 ** 32;
  }
  return values;
}

/** The values of a weight, or of `input`. Signals keep about their size from layer to layer, and no norm is trivial. */
export function seededValues({ shapes, input, vocabulary }: Seeded, name: string): Float32Array | Int32Array {
  if (name === 'input') {
    return vocabulary ? Int32Array.from(uniform(name, input, 1, vocabulary - 1)) : uniform(name, input, -2, 2);
  }
  const shape = shapes[name];
  if (shape.length > 1) {
    const bound = Math.sqrt(4.5 / shape.slice(1).reduce((size, length) => size * length));
    return uniform(name, shape, -bound, bound);
  }
  return /(weight|var)$/.test(name) ? uniform(name, shape, 0.5, 1.5) : uniform(name, shape, -0.2, 0.2);
}

/** The state dict, with the integers that PyTorch also saves in it. */
export function seededTensors(device: Device, seeded: Seeded): Map<string, Tensor> {
  const tensors = new Map<string, Tensor>();
  for (const [name, shape] of Object.entries(seeded.shapes)) {
    tensors.set(name, device.tensor(seededValues(seeded, name), { shape }));
    if (name.endsWith('running_var'))
      tensors.set(name.replace('running_var', 'num_batches_tracked'), device.zeros([], { dtype: 'int64' }));
  }
  return tensors;
}
