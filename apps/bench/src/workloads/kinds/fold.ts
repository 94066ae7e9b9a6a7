// im2col and col2im.
import { col2im, im2col, planCol2im, planIm2col } from '@warpweft/conv';

import { WINDOW_KEYS } from '../fields.js';
import { cellUnder, coordinatesOf, indexOf, resolveWindow, sizeOf, tapsOf } from '../geometry.js';
import { windowOver, windowsOver, type PerAxis, type Shape, type Window, type WindowSettings } from '../geometry.js';
import { given, oneType, type Definition, type Kind, type Named, type Types } from '../kind.js';
import { int64s, node, windowAttributes } from '../onnx.js';
import { sums } from '../sums.js';

export interface Fold extends Named<'im2col' | 'col2im'>, Window {
  /** What im2col reads and col2im writes. */
  readonly image: Shape;
}

export function fold(
  op: Fold['op'],
  name: string,
  image: Shape,
  kernel: PerAxis,
  settings: Types & WindowSettings,
): Fold {
  return { op, name, ...oneType(settings), image, ...resolveWindow(image, kernel, settings) };
}

function define(workload: Fold): Definition {
  const { op, image, kernel, stride, padding, dilation } = workload;
  const [batch, channels, ...size] = image;
  const windows = windowsOver(size, workload);
  const columns = [batch, channels * sizeOf(kernel), sizeOf(windows)];

  const unfolding: Definition = {
    inputs: { input: image },
    out: columns,
    flops: 0,
    reference(operands) {
      const taps = tapsOf(workload);
      const copies = sums(operands, 1, ([sample, row, window], term) => {
        const cell = cellUnder(coordinatesOf(window, windows), taps[row % taps.length], workload);
        const index = indexOf([sample, Math.floor(row / taps.length), ...cell], image);
        if (index !== undefined) term(index, 0);
      });
      return { ...copies, roundoffs: 0 };
    },
    invoke({ input, out }, { sku }) {
      const options = given({ kernel, stride, padding, dilation, out, sku });
      return { plan: planIm2col(input.device, { input, ...options }), call: () => im2col(input, options) };
    },
    graphs: () => [],
  };

  const folding: Definition = {
    inputs: { input: columns },
    out: image,
    flops: 0,
    reference(operands) {
      const taps = tapsOf(workload);
      const split = [batch, channels, taps.length, ...windows];
      return sums(operands, taps.length, ([sample, channel, ...cell], term) => {
        taps.forEach((tap, tapIndex) => {
          const index = indexOf([sample, channel, tapIndex, ...windowOver(cell, tap, workload)], split);
          if (index !== undefined) term(index, 0);
        });
      });
    },
    invoke({ input, out }, { sku }) {
      const options = given({ kernel, stride, padding, dilation, size, out, sku });
      return { plan: planCol2im(input.device, { columns: input, ...options }), call: () => col2im(input, options) };
    },
    graphs() {
      const nodes = [node('Col2Im', ['input', 'size', 'kernel'], 'out', windowAttributes(workload))];
      return [{ name: 'Col2Im', nodes, constants: { size: int64s(size), kernel: int64s(kernel) } }];
    },
  };
  return op === 'im2col' ? unfolding : folding;
}

export const foldKind: Kind<Fold> = {
  keys: ['kernel', ...WINDOW_KEYS, 'dtype'],
  parse(op, shape, fields) {
    const image = fields.sizes('the image', shape, [3, 4, 5]);
    return { op, name: fields.text, ...oneType(fields.types()), image, ...fields.windowOver(image) };
  },
  define,
};
