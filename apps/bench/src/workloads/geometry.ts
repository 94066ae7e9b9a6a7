// The shapes and the cost of a workload. They are worked out here afresh, so that a check shares no mistake with
// the packages that it checks.
import { byteWidth } from '@warpweft/dtype';
import { isIntegral, partsOf } from '@warpweft/dtype/internal';

import type { Convolution, Fold, Product, Shape, Window, Workload } from './workload.js';

/** Every workload is `out = f(input, weight?, bias?)`. A matmul's `b` is its weight, and col2im's columns its input. */
export interface Shapes {
  readonly input: Shape;
  readonly weight?: Shape;
  readonly bias?: Shape;
  readonly out: Shape;
}

export interface Cost {
  /** By the defining sum, whatever algorithm runs: 2 for a real multiply-add, and 8 for a complex one. */
  readonly flops: number;
  /** Each operand read once, and the result written once. */
  readonly bytes: number;
}

export function sizeOf(shape: Shape): number {
  return shape.reduce((size, length) => size * length, 1);
}

export function windowsOver(sizes: Shape, { kernel, stride, padding, dilation }: Window): Shape {
  return sizes.map(
    (size, axis) => Math.floor((size + 2 * padding[axis] - dilation[axis] * (kernel[axis] - 1) - 1) / stride[axis]) + 1,
  );
}

function imageUnder(windows: Shape, { kernel, stride, padding, dilation }: Window): Shape {
  return windows.map(
    (count, axis) => (count - 1) * stride[axis] - 2 * padding[axis] + dilation[axis] * (kernel[axis] - 1) + 1,
  );
}

function productShapes({ op, dtype, m, k, n, batch }: Product): Shapes {
  const stacked = (...matrix: number[]): Shape => (batch === undefined ? matrix : [batch, ...matrix]);
  if (op === 'matmul') return { input: stacked(m, k), weight: stacked(k, n), out: stacked(m, n) };
  return { input: [m, k], weight: [n, k], bias: isIntegral(dtype) ? undefined : [n], out: [m, n] };
}

function convolutionShapes(workload: Convolution): Shapes {
  const { op, dtype, input, weight, groups } = workload;
  const channels = op === 'conv' ? weight[0] : weight[1] * groups;
  const sizes = (op === 'conv' ? windowsOver : imageUnder)(input.slice(2), workload);
  return { input, weight, bias: isIntegral(dtype) ? undefined : [channels], out: [input[0], channels, ...sizes] };
}

function foldShapes(workload: Fold): Shapes {
  const { op, image, kernel } = workload;
  const columns = [image[0], image[1] * sizeOf(kernel), sizeOf(windowsOver(image.slice(2), workload))];
  return op === 'im2col' ? { input: image, out: columns } : { input: columns, out: image };
}

export function shapesOf(workload: Workload): Shapes {
  if ('m' in workload) return productShapes(workload);
  return 'image' in workload ? foldShapes(workload) : convolutionShapes(workload);
}

export function costOf(workload: Workload): Cost {
  const { input, weight, bias, out } = shapesOf(workload);
  const read = [input, weight, bias].reduce((total, shape) => total + (shape ? sizeOf(shape) : 0), 0);
  const bytes = read * byteWidth(workload.dtype) + sizeOf(out) * byteWidth(workload.outDType);
  if ('image' in workload) return { flops: 0, bytes };

  const products =
    'm' in workload
      ? sizeOf(out) * workload.k
      : sizeOf(workload.op === 'conv' ? out : input) * sizeOf(workload.weight.slice(1));
  return { flops: 2 * partsOf(workload.dtype) ** 2 * products, bytes };
}
