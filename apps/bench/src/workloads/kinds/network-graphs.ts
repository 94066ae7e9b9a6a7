// The networks as ONNX graphs. The pictures' are as PyTorch exports them, and ONNX Runtime folds and fuses them itself.
// MiniLM's are as its transformer optimiser rewrites them, since a session alone does not fuse attention.
import { encode } from '@warpweft/dtype';
import type { NetworkName, Seeded } from '@warpweft/examples/networks/seeded';

import { sizeOf } from '../geometry.js';
import { constant, ELEMENT_TYPES, int64s, MICROSOFT, node, type Attributes, type Graph } from '../onnx.js';

interface Written {
  readonly graphs: Graph[];
  /** Of the products and convolutions. */
  readonly flops: number;
}

/** A square picture's features. */
interface Features {
  readonly name: string;
  readonly size: number;
}

const parametersOf = (module: string): string[] => [`${module}.weight`, `${module}.bias`];

class Writer {
  readonly nodes: object[] = [];
  readonly shapes: Seeded['shapes'];
  flops = 0;

  constructor({ shapes }: Seeded) {
    this.shapes = shapes;
  }

  /** Gives the name of the node's result. */
  add(type: string, inputs: string[], attributes?: Attributes, output = `value${this.nodes.length}`): string {
    this.nodes.push(node(type, inputs, output, attributes));
    return output;
  }

  has(module: string): boolean {
    return `${module}.weight` in this.shapes;
  }

  apply(type: string, { name, size }: Features, ...others: string[]): Features {
    return { name: this.add(type, [name, ...others]), size };
  }

  convNorm(input: Features, conv: string, norm: string, stride = 1, group = 1): Features {
    const shape = this.shapes[`${conv}.weight`];
    const size = input.size / stride;
    const attributes = { strides: [stride, stride], pads: Array<number>(4).fill((shape[2] - 1) / 2), group };
    const sums = this.add('Conv', [input.name, `${conv}.weight`], attributes);
    const statistics = [...parametersOf(norm), `${norm}.running_mean`, `${norm}.running_var`];
    this.flops += 2 * size ** 2 * sizeOf(shape);
    return this.apply('BatchNormalization', { name: sums, size }, ...statistics);
  }

  classify({ name }: Features, module: string, constants?: Graph['constants']): Written {
    const pooled = this.add('Flatten', [this.add('GlobalAveragePool', [name])]);
    this.add('Gemm', [pooled, ...parametersOf(module)], { transB: 1 }, 'out');
    const flops = this.flops + 2 * sizeOf(this.shapes[`${module}.weight`]);
    return { flops, graphs: [{ name: 'whole graph', nodes: this.nodes, constants }] };
  }
}

function resNet(seeded: Seeded): Written {
  const graph = new Writer(seeded);
  const stem = graph.apply('Relu', graph.convNorm({ name: 'input', size: seeded.input[2] }, 'conv1', 'bn1', 2));
  const window = { kernel_shape: [3, 3], strides: [2, 2], pads: [1, 1, 1, 1] };
  let x: Features = { name: graph.add('MaxPool', [stem.name], window), size: stem.size / 2 };
  for (const name of [1, 2, 3, 4].flatMap((stage) => [`layer${stage}.0`, `layer${stage}.1`])) {
    const stride = graph.has(`${name}.downsample.0`) ? 2 : 1;
    const first = graph.apply('Relu', graph.convNorm(x, `${name}.conv1`, `${name}.bn1`, stride));
    const second = graph.convNorm(first, `${name}.conv2`, `${name}.bn2`);
    const shortcut = stride === 1 ? x : graph.convNorm(x, `${name}.downsample.0`, `${name}.downsample.1`, stride);
    x = graph.apply('Relu', graph.apply('Add', second, shortcut.name));
  }
  return graph.classify(x, 'fc');
}

function mobileNet(seeded: Seeded): Written {
  const graph = new Writer(seeded);
  const clipped = (input: Features, name: string, stride?: number, group?: number): Features =>
    graph.apply('Clip', graph.convNorm(input, `${name}.0`, `${name}.1`, stride, group), 'zero', 'six');
  let x = clipped({ name: 'input', size: seeded.input[2] }, 'features.0', 2);
  for (let block = 1; block <= 17; block++) {
    const [first, ...rest] = [0, 1, 2, 3].map((at) => `features.${block}.conv.${at}`);
    const [depthwise, projection, norm] = block === 1 ? [first, ...rest] : rest;
    const [outputs, hidden] = graph.shapes[`${projection}.weight`];
    const stride = [2, 4, 7, 14].includes(block) ? 2 : 1;
    const filtered = clipped(block === 1 ? x : clipped(x, first), depthwise, stride, hidden);
    const projected = graph.convNorm(filtered, projection, norm);
    const isResidual = stride === 1 && graph.shapes[`${first}.0.weight`][1] === outputs;
    x = isResidual ? graph.apply('Add', projected, x.name) : projected;
  }
  const scalar = (value: number): object => constant('float32', [], encode([value], 'float32'));
  return graph.classify(clipped(x, 'features.18'), 'classifier.1', { zero: scalar(0), six: scalar(6) });
}

const BERT = { layers: 6, heads: 12, epsilon: { float: 1e-12 } };

/** What only transposes or joins weights is folded when the session opens. */
function bert(seeded: Seeded, operator: 'Attention' | 'MultiHeadAttention'): Graph {
  const graph = new Writer(seeded);
  const { epsilon, heads } = BERT;
  const fused = (type: string, inputs: string[], attributes?: Attributes): string =>
    graph.add(`${MICROSOFT}:${type}`, inputs, attributes);
  const matrixOf = (module: string): string => graph.add('Transpose', [`${module}.weight`]);
  const times = (input: string, module: string): string => graph.add('MatMul', [input, matrixOf(module)]);
  const addNorm = (input: string, skip: string, module: string): string => {
    const inputs = [times(input, `${module}.dense`), skip, ...parametersOf(`${module}.LayerNorm`)];
    return fused('SkipLayerNormalization', [...inputs, `${module}.dense.bias`], { epsilon });
  };

  const isToken = graph.add('Cast', ['input'], { to: ELEMENT_TYPES.bool as number });
  const mask = graph.add('Cast', [isToken], { to: ELEMENT_TYPES.int32 as number });
  const lengths = graph.add('ReduceSum', [mask, 'one'], { keepdims: 0 });
  const tables = ['word', 'position', 'token_type'].map((name) => `embeddings.${name}_embeddings.weight`);
  const embedding = ['input', 'types', ...tables, ...parametersOf('embeddings.LayerNorm')];
  let x = 'embedded';
  graph.nodes.push(node(`${MICROSOFT}:EmbedLayerNormalization`, embedding, [x, 'unused'], { epsilon }));
  for (let layer = 0; layer < BERT.layers; layer++) {
    const name = `encoder.layer.${layer}`;
    const roles = ['query', 'key', 'value'].map((role) => `${name}.attention.self.${role}`);
    const bias = graph.add(
      'Concat',
      roles.map((role) => `${role}.bias`),
      { axis: 0 },
    );
    const operands =
      operator === 'Attention'
        ? [x, graph.add('Concat', roles.map(matrixOf), { axis: 1 })]
        : roles.map((role) => times(x, role));
    x = addNorm(fused(operator, [...operands, bias, lengths], { num_heads: heads }), x, `${name}.attention.output`);
    const widened = [times(x, `${name}.intermediate.dense`), `${name}.intermediate.dense.bias`];
    x = addNorm(fused('BiasGelu', widened), x, `${name}.output`);
  }
  // The mean's divisor cancels in the normalisation.
  const counted = graph.add('Cast', [mask], { to: ELEMENT_TYPES.float32 as number });
  const total = graph.add('MatMul', [counted, graph.add('Squeeze', [x, 'zero'])]);
  graph.add('LpNormalization', [total], {}, 'out');
  const types = constant('int32', seeded.input, new Uint8Array(4 * sizeOf(seeded.input)));
  const constants = { types, zero: int64s([0]), one: int64s([1]) };
  return { name: `whole graph, with ${operator}`, nodes: graph.nodes, constants };
}

function miniLm(seeded: Seeded): Written {
  const tokens = seeded.input[1];
  const [, width] = seeded.shapes['embeddings.word_embeddings.weight'];
  // A layer's weights are 12 squares of the width, and attention has two products more.
  const flops = 2 * BERT.layers * tokens * width * (12 * width + 2 * tokens);
  return { flops, graphs: [bert(seeded, 'Attention'), bert(seeded, 'MultiHeadAttention')] };
}

export const NETWORK_GRAPHS: Readonly<Record<NetworkName, (seeded: Seeded) => Written>> = {
  'ResNet-18': resNet,
  MobileNetV2: mobileNet,
  'MiniLM-L6': miniLm,
};
