// Convolutions, plain and transposed.
import * as conv from '@warpweft/conv';
import { isIntegral, partsOf } from '@warpweft/dtype/internal';

import { WINDOW_KEYS } from '../fields.js';
import { cellUnder, imageUnder, indexOf, resolveWindow, sizeOf, tapsOf, windowOver, windowsOver } from '../geometry.js';
import type { Shape, Window, WindowSettings } from '../geometry.js';
import { given, typesOfSum, type Definition, type Kind, type Named, type Types } from '../kind.js';
import { integerGraphs, isEightBit, node, windowAttributes } from '../onnx.js';
import { sums } from '../sums.js';

/** Channels-first in and out, with a constant weight and a bias. */
export interface Convolution extends Named<'conv' | 'convTranspose'>, Window {
  readonly input: Shape;
  readonly weight: Shape;
  readonly groups: number;
}

export function convolution(
  op: Convolution['op'],
  name: string,
  input: Shape,
  weight: Shape,
  settings: Types & WindowSettings & { groups?: number } = {},
): Convolution {
  const window = resolveWindow(input, weight.slice(2), settings);
  return { op, name, ...typesOfSum(settings), input, weight, groups: settings.groups ?? 1, ...window };
}

const FUNCTIONS = {
  conv: { plan: conv.planConv, byRank: [conv.conv1d, conv.conv2d, conv.conv3d] },
  convTranspose: {
    plan: conv.planConvTranspose,
    byRank: [conv.convTranspose1d, conv.convTranspose2d, conv.convTranspose3d],
  },
};

function define(workload: Convolution): Definition {
  const { op, dtype, groups, kernel, stride, padding, dilation } = workload;
  const isPlain = op === 'conv';
  const [batch, inputs, ...sizes] = workload.input;
  const outputs = isPlain ? workload.weight[0] : workload.weight[1] * groups;
  const result = [batch, outputs, ...(isPlain ? windowsOver : imageUnder)(sizes, workload)];
  return {
    inputs: { input: workload.input },
    constants: { weight: workload.weight, ...(!isIntegral(dtype) && { bias: [outputs] }) },
    out: result,
    flops: 2 * partsOf(dtype) ** 2 * sizeOf(isPlain ? result : workload.input) * sizeOf(workload.weight.slice(1)),

    reference(operands) {
      const [cells, taps] = [sizeOf(sizes), tapsOf(workload)];
      const [groupInputs, groupOutputs] = [inputs / groups, outputs / groups];
      return sums(operands, groupInputs * taps.length, ([image, output, ...position], term) => {
        const firstChannel = Math.floor(output / groupOutputs) * groupInputs;
        taps.forEach((tap, tapIndex) => {
          const cell = indexOf((isPlain ? cellUnder : windowOver)(position, tap, workload), sizes);
          if (cell === undefined) return;
          for (let step = 0; step < groupInputs; step++) {
            const channel = firstChannel + step;
            const filter = isPlain ? output * groupInputs + step : channel * groupOutputs + (output % groupOutputs);
            term((image * inputs + channel) * cells + cell, filter * taps.length + tapIndex);
          }
        });
      });
    },

    invoke({ input, weight, bias, out }, choice) {
      const { plan, byRank } = FUNCTIONS[op];
      const convolve = byRank[kernel.length - 1];
      const options = given({ stride, padding, dilation, groups, bias, out, ...choice });
      return { plan: plan(input.device, { input, weight, ...options }), call: () => convolve(input, weight, options) };
    },

    graphs() {
      const attributes = { ...windowAttributes(workload), kernel_shape: kernel, group: groups };
      if (isPlain && isEightBit(workload)) {
        return integerGraphs(workload, 'ConvInteger', (names) => [node('ConvInteger', names, 'out', attributes)]);
      }
      const name = isPlain ? 'Conv' : 'ConvTranspose';
      return [{ name, nodes: [node(name, ['input', 'weight', 'bias'], 'out', attributes)] }];
    },
  };
}

export const convolutionKind: Kind<Convolution> = {
  keys: ['weight', ...WINDOW_KEYS, 'groups', 'dtype', 'outDType'],
  parse(op, shape, fields) {
    const input = fields.sizes('the input', shape, [3, 4, 5]);
    const weight = fields.sizes('weight', fields.required('weight'), [input.length]);
    const groups = fields.count('groups') ?? 1;
    if (weight[0] % groups !== 0) throw fields.error(`groups must divide the weight's first size, ${weight[0]}`);
    const channels = op === 'conv' ? weight[1] * groups : weight[0];
    if (channels !== input[1])
      throw fields.error(`the input has ${input[1]} channels, but the weight takes ${channels}`);

    const settings = { ...fields.window(input.length - 2), ...fields.types(), groups };
    const workload = convolution(op, fields.text, input, weight, settings);
    if (define(workload).out.some((size) => size < 1)) throw fields.error('the result would have no cells');
    return workload;
  },
  define,
};
