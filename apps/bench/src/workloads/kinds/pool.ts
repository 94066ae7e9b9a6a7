// Max pooling.
import { maxPool1d, maxPool2d, maxPool3d } from '@warpweft/conv';

import { WINDOW_KEYS } from '../fields.js';
import { cellUnder, indexOf, resolveWindow, tapsOf, windowsOver } from '../geometry.js';
import type { PerAxis, Shape, Window, WindowSettings } from '../geometry.js';
import { oneType, type Definition, type Kind, type Named, type Tensors, type Types } from '../kind.js';
import { node, windowAttributes } from '../onnx.js';

/** Channels-first in and out. */
export interface Pool extends Named<'maxPool'>, Window {
  readonly image: Shape;
}

export function maxPool(name: string, image: Shape, kernel: PerAxis, settings: Types & WindowSettings): Pool {
  return { op: 'maxPool', name, ...oneType(settings), image, ...resolveWindow(image, kernel, settings) };
}

function define(workload: Pool): Definition {
  const { image, kernel, stride, padding, dilation } = workload;
  return {
    inputs: { input: image },
    out: [...image.slice(0, 2), ...windowsOver(image.slice(2), workload)],
    flops: 0,

    reference({ input }) {
      const taps = tapsOf(workload);
      return {
        terms: taps.length,
        roundoffs: 0,
        valueAt([sample, channel, ...window]) {
          const cells = taps.flatMap(
            (tap) => indexOf([sample, channel, ...cellUnder(window, tap, workload)], image) ?? [],
          );
          return [cells.reduce((largest, cell) => Math.max(largest, input.valueAt(cell, 0)), -Infinity)];
        },
      };
    },

    invoke({ input, out }: Tensors<'float32'>) {
      const pool = [maxPool1d, maxPool2d, maxPool3d][kernel.length - 1];
      const options = { kernel, stride, padding, dilation, out };
      return { call: () => pool(input, options) };
    },

    graphs() {
      const attributes = { ...windowAttributes(workload), kernel_shape: kernel };
      return [{ name: 'MaxPool', nodes: [node('MaxPool', ['input'], 'out', attributes)] }];
    },
  };
}

export const poolKind: Kind<Pool> = {
  keys: ['kernel', ...WINDOW_KEYS, 'dtype'],
  parse(op, shape, fields) {
    const image = fields.sizes('the image', shape, [3, 4, 5]);
    const window = fields.windowOver(image);
    if (window.padding.some((cells, axis) => 2 * cells > window.kernel[axis]))
      throw fields.error('padding may be half the kernel at most');
    return { op, name: fields.text, ...oneType(fields.types()), image, ...window };
  },
  define,
};
