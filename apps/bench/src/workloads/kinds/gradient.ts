// The two gradients of a convolution.
import { convInputGrad, convWeightGrad, planConvInputGrad, planConvWeightGrad } from '@warpweft/conv';

import { WINDOW_KEYS } from '../fields.js';
import { cellUnder, coordinatesOf, imageUnder, indexOf, sizeOf, windowsOver, type Shape } from '../geometry.js';
import { given, type Definition, type Kind } from '../kind.js';
import { node, windowAttributes } from '../onnx.js';
import { sums } from '../sums.js';
import {
  convolution,
  convolutionKind,
  convolutionSums,
  type Convolution,
  type ConvolutionSettings,
} from './convolution.js';

/** The fields are those of the forward convolution, which is channels-first. No operand is constant. */
export interface Gradient extends Omit<Convolution, 'op' | 'layout'> {
  readonly op: 'convInputGrad' | 'convWeightGrad';
}

export function gradient(
  of: 'input' | 'weight',
  name: string,
  input: Shape,
  weight: Shape,
  settings: ConvolutionSettings,
): Gradient {
  return {
    ...convolution('conv', name, input, weight, settings),
    op: of === 'input' ? 'convInputGrad' : 'convWeightGrad',
  };
}

function define(workload: Gradient): Definition {
  const { op, input: inputShape, weight: weightShape, groups, kernel, stride, padding, dilation } = workload;
  const [batch, , ...sizes] = inputShape;
  const [outputs, groupInputs] = weightShape;
  const windows = windowsOver(sizes, workload);
  const outputShape = [batch, outputs, ...windows];
  const flops = convolutionKind.define({ ...workload, op: 'conv' }).flops;
  const settings = { stride, padding, dilation, groups };

  if (op === 'convInputGrad') {
    const transposed = { ...workload, op: 'convTranspose', input: outputShape } as const;
    return {
      inputs: { outputGrad: outputShape, weight: weightShape },
      out: inputShape,
      flops,
      reference: ({ outputGrad, weight }) => convolutionSums(transposed, { input: outputGrad, weight }),
      invoke({ outputGrad, weight, out }, choice) {
        const options = given({ inputShape, ...settings, out, ...choice });
        const plan = planConvInputGrad(out.device, { outputGrad, weight, ...options });
        return { plan, call: () => convInputGrad(outputGrad, weight, options) };
      },
      graphs() {
        const unseen = imageUnder(windows, workload).map((size, axis) => sizes[axis] - size);
        const attributes = { ...windowAttributes(workload), kernel_shape: kernel, group: groups };
        const nodes = [
          node('ConvTranspose', ['outputGrad', 'weight'], 'out', { ...attributes, output_padding: unseen }),
        ];
        return [{ name: 'ConvTranspose', nodes }];
      },
    };
  }
  return {
    inputs: { input: inputShape, outputGrad: outputShape },
    out: weightShape,
    flops,
    reference({ input, outputGrad }) {
      const pixels = Array.from({ length: sizeOf(windows) }, (_, pixel) => coordinatesOf(pixel, windows));
      return sums({ input, weight: outputGrad }, batch * pixels.length, ([output, step, ...tap], term) => {
        const channel = Math.floor(output / (outputs / groups)) * groupInputs + step;
        pixels.forEach((window, pixel) => {
          const cell = indexOf([channel, ...cellUnder(window, tap, workload)], inputShape.slice(1));
          for (let image = 0; cell !== undefined && image < batch; image++) {
            term((image * sizeOf(inputShape)) / batch + cell, (image * outputs + output) * pixels.length + pixel);
          }
        });
      });
    },
    invoke({ input, outputGrad, out }, choice) {
      const options = given({ weightShape, ...settings, out, ...choice });
      const plan = planConvWeightGrad(out.device, { input, outputGrad, ...options });
      return { plan, call: () => convWeightGrad(input, outputGrad, options) };
    },
    graphs: () => [],
  };
}

export const gradientKind: Kind<Gradient> = {
  keys: ['weight', ...WINDOW_KEYS, 'groups', 'dtype', 'outDType'],
  parse: (op, shape, fields) => ({ ...convolutionKind.parse('conv', shape, fields), op }),
  define,
};
