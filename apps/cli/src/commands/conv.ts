import { planConv, planConvTranspose } from '@warpweft/conv';

import { defineCommand, UsageError } from '../command.js';
import { checkAlike, FILES_HELP, outputOption, productOptions, runProduct } from '../product.js';
import { choice, integerFrom, integerList, padding, perAxis } from '../values.js';

const layout = choice(['channels-first', 'channels-last']);

export const command = defineCommand({
  description: [
    'Convolves [batch, in, ...size] with [out, in / groups, ...kernel] over 1, 2 or 3 axes, as PyTorch does.',
    'The result is activation(alpha * convolution + bias + beta * addend).',
    FILES_HELP,
    'SIZES is one number for every spatial axis, or one for each, as in 2,1.',
  ].join('\n'),
  operands: ['INPUT', 'WEIGHT'],
  options: {
    ...outputOption,
    stride: { value: 'SIZES', parse: perAxis(1), help: 'the step between windows (default: 1)' },
    padding: {
      value: 'SIZES',
      parse: padding,
      help: 'zeros on each side; also BEFORE:AFTER, same or valid (default: 0)',
    },
    dilation: { value: 'SIZES', parse: perAxis(1), help: "the step between the kernel's taps (default: 1)" },
    groups: { value: 'N', parse: integerFrom(1), help: 'divides both channel counts (default: 1)' },
    transposed: { help: 'transposed convolution, with WEIGHT [in, out / groups, ...kernel]' },
    'output-padding': {
      value: 'SIZES',
      parse: perAxis(0),
      help: 'cells added to the end of a transposed result (default: 0)',
    },
    layout: { value: 'LAYOUT', parse: layout, help: 'of INPUT: channels-first (default) or channels-last' },
    'output-layout': { value: 'LAYOUT', parse: layout, help: 'of the result (default: as INPUT)' },
    'permute-weight': {
      value: 'AXES',
      parse: integerList(0),
      help: "reorder WEIGHT's axes first; 3,2,0,1 for [height, width, in, out]",
    },
    ...productOptions,
  },
  examples: [
    'conv image.npy weight.npy -o out.npy --stride 2 --padding same --activation relu',
    'conv codes.npy model.safetensors:up.weight -o out.npy --transposed --stride 2 --padding 1 --output-padding 1',
  ],
  async run(references, options) {
    const { stride, dilation, groups, layout, transposed } = options;
    const { 'output-layout': outputLayout, 'output-padding': outputPadding, 'permute-weight': axes } = options;
    if (outputPadding !== undefined && !transposed) throw new UsageError('--output-padding needs --transposed');

    await runProduct(references, options, (device, [input, second], settings) => {
      const weight = checkAlike(references, [input, second]);
      const operands = { input, weight: axes ? weight.permute(axes) : weight };
      // The plan refuses a weight with no spatial axis, and says why.
      const spatialRank = operands.weight.shape.length - 2;
      const padding = spatialRank > 0 ? options.padding?.(spatialRank) : undefined;
      const problem = { ...operands, ...settings, stride, padding, dilation, groups, layout, outputLayout };
      return {
        plan: transposed ? planConvTranspose(device, { ...problem, outputPadding }) : planConv(device, problem),
        operands,
      };
    });
  },
});
