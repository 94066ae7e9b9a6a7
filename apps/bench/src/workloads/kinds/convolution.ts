// Convolutions, plain and transposed.
import * as conv from '@warpweft/conv';
import { isIntegral, partsOf } from '@warpweft/dtype/internal';

import { WINDOW_KEYS } from '../fields.js';
import { cellUnder, imageUnder, indexOf, resolveWindow, sizeOf, tapsOf, windowOver, windowsOver } from '../geometry.js';
import type { Shape, Window, WindowSettings } from '../geometry.js';
import { given, typesOfSum, type Definition, type Kind, type Named, type Reference, type Types } from '../kind.js';
import { integerGraphs, isEightBit, node, windowAttributes } from '../onnx.js';
import type { Operands } from '../operands.js';
import { sums } from '../sums.js';

/** With a constant weight and a bias. `input` is written channels-first, whatever the layout of the input and the result. */
export interface Convolution extends Named<'conv' | 'convTranspose'>, Window {
  readonly input: Shape;
  readonly weight: Shape;
  readonly groups: number;
  readonly layout?: 'channels-last';
}

export type ConvolutionSettings = Types & WindowSettings & Partial<Pick<Convolution, 'groups' | 'layout'>>;

export function convolution(
  op: Convolution['op'],
  name: string,
  input: Shape,
  weight: Shape,
  settings: ConvolutionSettings = {},
): Convolution {
  const window = resolveWindow(input, weight.slice(2), settings);
  const { groups = 1, layout } = settings;
  return { op, name, ...typesOfSum(settings), input, weight, groups, layout, ...window };
}

const FUNCTIONS = {
  conv: { plan: conv.planConv, byRank: [conv.conv1d, conv.conv2d, conv.conv3d] },
  convTranspose: {
    plan: conv.planConvTranspose,
    byRank: [conv.convTranspose1d, conv.convTranspose2d, conv.convTranspose3d],
  },
};

function outputsOf({ op, weight, groups }: Convolution): number {
  return op === 'conv' ? weight[0] : weight[1] * groups;
}

function channelsLast([batch, channels, ...sizes]: Shape): Shape {
  return [batch, ...sizes, channels];
}

function channelsFirst([batch, ...rest]: Shape): Shape {
  return [batch, ...rest.slice(-1), ...rest.slice(0, -1)];
}

export function convolutionSums(workload: Convolution, operands: Operands): Reference {
  const { op, groups, layout } = workload;
  const isPlain = op === 'conv';
  const [, inputs, ...sizes] = workload.input;
  const [cells, taps] = [sizeOf(sizes), tapsOf(workload)];
  const [channelStride, cellStride] = layout ? [1, inputs] : [cells, 1];
  const [groupInputs, groupOutputs] = [inputs / groups, outputsOf(workload) / groups];
  const reference = sums(operands, groupInputs * taps.length, ([image, output, ...position], term) => {
    const firstChannel = Math.floor(output / groupOutputs) * groupInputs;
    taps.forEach((tap, tapIndex) => {
      const cell = indexOf((isPlain ? cellUnder : windowOver)(position, tap, workload), sizes);
      if (cell === undefined) return;
      for (let step = 0; step < groupInputs; step++) {
        const channel = firstChannel + step;
        const filter = isPlain ? output * groupInputs + step : channel * groupOutputs + (output % groupOutputs);
        term(image * inputs * cells + channel * channelStride + cell * cellStride, filter * taps.length + tapIndex);
      }
    });
  });
  return layout ? { ...reference, valueAt: (element) => reference.valueAt(channelsFirst(element)) } : reference;
}

function define(workload: Convolution): Definition {
  const { op, dtype, groups, layout, kernel, stride, padding, dilation } = workload;
  const isPlain = op === 'conv';
  const [batch, , ...sizes] = workload.input;
  const outputs = outputsOf(workload);
  const result = [batch, outputs, ...(isPlain ? windowsOver : imageUnder)(sizes, workload)];
  return {
    inputs: { input: layout ? channelsLast(workload.input) : workload.input },
    constants: { weight: workload.weight, ...(!isIntegral(dtype) && { bias: [outputs] }) },
    out: layout ? channelsLast(result) : result,
    flops: 2 * partsOf(dtype) ** 2 * sizeOf(isPlain ? result : workload.input) * sizeOf(workload.weight.slice(1)),

    reference: (operands) => convolutionSums(workload, operands),

    invoke({ input, weight, bias, out }, choice) {
      const { plan, byRank } = FUNCTIONS[op];
      const convolve = byRank[kernel.length - 1];
      const options = given({ stride, padding, dilation, groups, layout, bias, out, ...choice });
      return { plan: plan(input.device, { input, weight, ...options }), call: () => convolve(input, weight, options) };
    },

    graphs() {
      const attributes = { ...windowAttributes(workload), kernel_shape: kernel, group: groups };
      const axes = result.map((_, axis) => axis);
      // ONNX is channels-first. ONNX Runtime merges these transposes into the moves to and from its own layout.
      const convolve = (type: string, [input, ...rest]: string[]): object[] =>
        layout
          ? [
              node('Transpose', [input], 'planes', { perm: channelsFirst(axes) }),
              node(type, ['planes', ...rest], 'features', attributes),
              node('Transpose', ['features'], 'out', { perm: channelsLast(axes) }),
            ]
          : [node(type, [input, ...rest], 'out', attributes)];
      if (isPlain && isEightBit(workload))
        return integerGraphs(workload, 'ConvInteger', (names) => convolve('ConvInteger', names));
      const name = isPlain ? 'Conv' : 'ConvTranspose';
      return [{ name, nodes: convolve(name, ['input', 'weight', 'bias']) }];
    },
  };
}

export const convolutionKind: Kind<Convolution> = {
  keys: ['weight', ...WINDOW_KEYS, 'groups', 'layout', 'dtype', 'outDType'],
  parse(op, shape, fields) {
    const input = fields.sizes('the input', shape, [3, 4, 5]);
    const weight = fields.sizes('weight', fields.required('weight'), [input.length]);
    const groups = fields.count('groups') ?? 1;
    if (weight[0] % groups !== 0) throw fields.error(`groups must divide the weight's first size, ${weight[0]}`);
    const channels = op === 'conv' ? weight[1] * groups : weight[0];
    if (channels !== input[1])
      throw fields.error(`the input has ${input[1]} channels, but the weight takes ${channels}`);

    const layout = fields.choice('layout', ['channels-last']);
    const settings = { ...fields.window(input.length - 2), ...fields.types(), groups, layout };
    const workload = convolution(op, fields.text, input, weight, settings);
    if (define(workload).out.some((size) => size < 1)) throw fields.error('the result would have no cells');
    return workload;
  },
  define,
};
