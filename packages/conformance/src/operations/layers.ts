// The problems of convolution, its transpose, its gradients, im2col and col2im. All six start from one layer.
import type { ChannelLayout, Padding, WindowAxis } from '@warpweft/conv';
import type { DType } from '@warpweft/dtype';

import { vary, type Problem, type Settings, type Variation } from '../harness/problem.js';
import type { Random } from '../harness/random.js';
import { inLayout } from '../reference/conv.js';
import { sizeOf, type Shape } from '../reference/host-array.js';
import { extentsOf, forwardAxes, onAxis, transposedAxes, type WindowSettings } from '../reference/window.js';
import type { Callable, OperationRecord, Probe, Sizes } from '../harness/record.js';

export type ConvName = 'conv' | 'convTranspose' | 'convInputGrad' | 'convWeightGrad' | 'im2col' | 'col2im';

/** One operand, and no epilogue. */
export function isFold(name: string): boolean {
  return name === 'im2col' || name === 'col2im';
}

export interface Layer extends WindowSettings {
  readonly batch: number;
  readonly groups?: number;
  /** Per group. */
  readonly inputs: number;
  readonly outputs: number;
  /** The spatial shape of the layer's input. */
  readonly size: Shape;
  readonly kernel: Shape;
  readonly layout?: ChannelLayout;
  readonly outputLayout?: ChannelLayout;
}

function axesOf(operation: string, layer: Layer): WindowAxis[] {
  return (operation === 'convTranspose' ? transposedAxes : forwardAxes)(layer.size, layer.kernel, layer);
}

export function hasWindows(operation: string, layer: Layer): boolean {
  return axesOf(operation, layer).every(({ size, windows }) => size > 0 && windows > 0);
}

interface Outline extends Pick<Problem, 'depth' | 'channels'> {
  /** Of the inputs, and last of the result. */
  readonly shapes: readonly Shape[];
  readonly settings: Settings;
}

function outlineOf(operation: ConvName, layer: Layer, axes: readonly WindowAxis[]): Outline {
  const { batch, inputs, outputs, size, kernel, outputPadding, ...shared } = layer;
  const { groups = 1, layout = 'channels-first', outputLayout = layout, ...sliding } = shared;
  const [taps, [, windows]] = [sizeOf(kernel), extentsOf(axes, 'windows')];
  const [outputSize] = extentsOf(axes, operation === 'convTranspose' ? 'size' : 'windows');
  const input = inLayout([batch, groups * inputs, ...size], layout);
  const output = inLayout([batch, groups * outputs, ...outputSize], outputLayout);
  const weight =
    operation === 'convTranspose' ? [groups * inputs, outputs, ...kernel] : [groups * outputs, inputs, ...kernel];
  const [image, columns] = [
    [batch, inputs, ...size],
    [batch, inputs * taps, windows],
  ];
  switch (operation) {
    case 'conv':
    case 'convTranspose': {
      const settings = operation === 'conv' ? shared : { ...shared, outputPadding };
      return { shapes: [input, weight, output], settings, depth: inputs * taps, channels: groups * outputs };
    }
    case 'convInputGrad':
      return { shapes: [output, weight, input], settings: { ...shared, inputShape: input }, depth: outputs * taps };
    case 'convWeightGrad':
      return { shapes: [input, output, weight], settings: { ...shared, weightShape: weight }, depth: batch * windows };
    case 'im2col':
      return { shapes: [image, columns], settings: { ...sliding, kernel }, depth: 1 };
    case 'col2im':
      return { shapes: [columns, image], settings: { ...sliding, kernel, size }, depth: taps };
  }
}

export function convProblem(operation: Callable, dtype: DType, layer: Layer, variation: Variation = {}): Problem {
  const axes = axesOf(operation.name, layer);
  const { shapes, ...outline } = outlineOf(operation.name as ConvName, layer, axes);
  const operands = shapes.map((shape) => ({ dtype, shape }));
  const [windows] = extentsOf(axes, 'windows');
  const problem = {
    operation,
    dtype,
    inputs: Object.fromEntries(operation.parameters.map((name, index) => [name, operands[index]])),
    out: operands[operands.length - 1],
    windows,
    ...outline,
  };
  return vary(problem, variation);
}

/** A layer whose last spatial size and channel counts are still open. */
interface Pattern extends Omit<Layer, 'batch' | 'inputs' | 'outputs' | 'size'> {
  /** The spatial sizes before the last. They grow by up to 3 as it changes, so that they too meet every remainder. */
  readonly leading: Shape;
  /** Makes n the number of groups, each with so many input and output channels. */
  readonly perGroup?: readonly [inputs: number, outputs: number];
  readonly constant?: boolean;
  readonly sweeps?: boolean;
}

/** m is the width of the image, n the output channels and k the input channels. */
function probe(recordOf: () => Callable, [batch, width, n, k]: Shape, pattern: Pattern): Probe {
  const { leading, perGroup, constant, sweeps, ...fixed } = pattern;
  const layerAt = ({ batch, m, n, k }: Sizes): Layer => {
    const channels = perGroup ? { groups: n, inputs: perGroup[0], outputs: perGroup[1] } : { inputs: k, outputs: n };
    const layer = {
      ...fixed,
      ...channels,
      batch,
      size: [...leading.map((size) => size + (Math.abs(m - width) % 4)), m],
    };
    return hasWindows(recordOf().name, layer) ? layer : layerAt({ batch, m: m + 1, n, k });
  };
  return {
    sizes: { batch, m: width, n, k },
    sweeps,
    problem: (dtype, sizes) => convProblem(recordOf(), dtype, layerAt(sizes), { inputs: [{}, { constant }] }),
  };
}

const square3 = { leading: [5], kernel: [3, 3], padding: 1 };

/** The layers that backends give kernels of their own: each as [batch, m, n, k], and what else it has. */
const PATTERNS: readonly (readonly [Shape, Pattern])[] = [
  [[1, 7, 5, 3], { leading: [4], kernel: [2, 3], stride: [2, 1], padding: [[1, 0], 1], sweeps: true }],
  [[1, 7, 5, 3], { ...square3, sweeps: true }],
  [[1, 7, 9, 5], { leading: [3], kernel: [1, 1], sweeps: true }],
  [[1, 9, 5, 1], { ...square3, perGroup: [1, 1], sweeps: true }],
  [[1, 9, 5, 3], { ...square3, stride: 2 }],
  [[1, 9, 5, 1], { ...square3, perGroup: [1, 1], stride: 2 }],
  [[1, 9, 3, 1], { leading: [7], kernel: [7, 7], padding: 3, perGroup: [1, 1] }],
  [[1, 9, 3, 1], { ...square3, perGroup: [1, 2] }],
  [[1, 9, 3, 1], { ...square3, perGroup: [4, 4] }],
  [[1, 12, 5, 3], { leading: [8], kernel: [4, 4], stride: 4 }],
  [[1, 12, 5, 3], { leading: [8], kernel: [4, 4], stride: 4, outputLayout: 'channels-last' }],
  [[2, 19, 5, 3], { leading: [], kernel: [3], dilation: 2, padding: 2 }],
  [[1, 19, 5, 1], { leading: [], kernel: [4], padding: [[3, 0]], perGroup: [1, 1] }],
  [[1, 4, 3, 2], { leading: [3, 3], kernel: [2, 3, 3], padding: 1 }],
  [[1, 8, 16, 16], { ...square3, leading: [4] }],
  [[1, 8, 16, 16], { leading: [4], kernel: [1, 1] }],
  [[1, 8, 16, 1], { ...square3, leading: [4], perGroup: [1, 1] }],
  [[1, 16, 32, 32], { ...square3, leading: [16], constant: true, sweeps: true }],
  [[4, 1100, 2, 2], { leading: [], kernel: [2] }],
  [[1, 2, 3, 520], { ...square3, leading: [2] }],
  [[1, 16, 32, 64], { ...square3, leading: [4] }],
  [[1, 32, 20, 4], { ...square3, leading: [16] }],
];

function randomPadding(random: Random, rank: number): Padding | undefined {
  const sides = (): number | [number, number] =>
    random.chance(0.5) ? random.integer(0, 2) : [random.integer(0, 4), random.integer(0, 4)];
  return random.pick([
    undefined,
    'valid',
    'same',
    'same',
    1,
    1,
    Array.from({ length: rank }, sides),
    Array.from({ length: rank }, sides),
  ]);
}

function randomLayer(random: Random, operation: string, maxSize: number): Layer {
  const rank = random.pick([1, 2, 2, 2, 3]);
  const perAxis = (choices: Shape): Shape =>
    random.chance(0.6)
      ? new Array<number>(rank).fill(random.pick(choices))
      : Array.from({ length: rank }, () => random.pick(choices));
  const [stride, dilation, padding] = [
    perAxis([1, 1, 1, 2, 2, 3]),
    perAxis([1, 1, 1, 1, 2, 3]),
    randomPadding(random, rank),
  ];
  const extra = stride.map((step, axis) => random.integer(0, Math.max(step, onAxis(dilation, axis)) - 1));
  const groups = random.chance(0.6) ? 1 : random.size(maxSize / 6);
  const channels = (): number => random.size(Math.max(maxSize / 3 / groups, 2));
  const layouts: (ChannelLayout | undefined)[] = [undefined, undefined, 'channels-first', 'channels-last'];
  const layer: Layer = {
    batch: random.pick([1, 1, 2, 3]),
    groups,
    inputs: channels(),
    outputs: channels(),
    size: Array.from({ length: rank }, () => random.size(2 * maxSize ** (1 / rank) + 2)),
    kernel: perAxis([1, 2, 3, 3, 3, 4, 5]),
    stride,
    dilation,
    padding,
    outputPadding: padding === 'same' ? undefined : extra,
    layout: random.pick(layouts),
    outputLayout: random.pick(layouts),
  };
  return hasWindows(operation, layer) ? layer : randomLayer(random, operation, maxSize);
}

/** `recordOf` gives the record that these go into. */
export function layerProblems(name: ConvName, recordOf: () => Callable): Pick<OperationRecord, 'probes' | 'random'> {
  const layouts: readonly ChannelLayout[] = isFold(name) ? ['channels-first'] : ['channels-first', 'channels-last'];
  return {
    probes: PATTERNS.flatMap(([sizes, pattern]) =>
      layouts.map((layout) => probe(recordOf, sizes, { ...pattern, layout })),
    ),
    random: (random, dtype, maxSize) => convProblem(recordOf(), dtype, randomLayer(random, name, maxSize)),
  };
}
