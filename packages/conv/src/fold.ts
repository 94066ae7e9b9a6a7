// im2col, which lays every window out as a column, and col2im, its adjoint.
import { accumulatorDType, type DType } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';
import { resolveRequest } from '@warpweft/gemm/internal';
import type { Device, Operand, Plan, Tensor } from '@warpweft/tensor';
import { call, checkFlag, checkShape, createPlan, invalidArgument, Operation } from '@warpweft/tensor/internal';
import { checkSupported, FLOAT_DTYPES, resolveOutput, shapeMismatch, sizeOf } from '@warpweft/tensor/internal';
import type { Description, Layout, Options, Shape, Signature } from '@warpweft/tensor/internal';

import type { FoldDescriptor } from './descriptors.js';
import { checkSpatialRank, operandOf } from './operands.js';
import {
  checkPerAxis,
  WINDOW_OPTIONS,
  windowsOver,
  type PerAxis,
  type WindowAxis,
  type WindowOptions,
} from './window.js';

export interface Im2colOptions<Result = Tensor> extends WindowOptions {
  kernel: PerAxis;
  out?: Result;
  /** Forces a kernel, by a name from `plan.candidates`. */
  sku?: string;
}

export interface Col2imOptions<Result = Tensor> extends Im2colOptions<Result> {
  /** The spatial shape of the result; a number in 1-D. */
  size: PerAxis;
  /** Adds into `out`. */
  accumulate?: boolean;
}

function resolveAxes(
  operation: string,
  sizes: Shape,
  options: Options,
): { axes: WindowAxis[]; taps: number; windows: number } {
  const kernel = checkPerAxis(operation, 'kernel', options.kernel, sizes.length, 1);
  const axes = windowsOver(operation, sizes, kernel, options);
  return { axes, taps: sizeOf(kernel), windows: sizeOf(axes.map((axis) => axis.windows)) };
}

function describeFold(
  op: FoldDescriptor['op'],
  image: Layout,
  columns: Layout,
  axes: WindowAxis[],
  options: Options,
): Description {
  const [batch, channels] = image.shape;
  const descriptor: FoldDescriptor = {
    op,
    request: resolveRequest(op, { accumulation: 'sequential', sku: options.sku }),
    batch,
    channels,
    axes,
    image: operandOf(image),
    columns: operandOf(columns),
    accumulate: options.accumulate === true,
  };
  const out = op === 'im2col' ? columns : image;
  return {
    descriptor,
    out,
    accumulator: accumulatorDType(out.dtype),
    portable: true,
    windows: axes.map((axis) => axis.windows),
  };
}

function describeIm2col({ inputs, out, options }: Signature): Description {
  const [input] = inputs as readonly Layout[];
  checkSupported('im2col', input.dtype, [...FLOAT_DTYPES, 'int8', 'uint8']);
  checkSpatialRank('im2col', 'input', input.shape);
  const [batch, channels, ...sizes] = input.shape;
  const { axes, taps, windows } = resolveAxes('im2col', sizes, options);
  return describeFold(
    'im2col',
    input,
    resolveOutput('im2col', out, input.dtype, [batch, channels * taps, windows]),
    axes,
    options,
  );
}

function describeCol2im({ inputs, out, options }: Signature): Description {
  const [columns] = inputs as readonly Layout[];
  checkSupported('col2im', columns.dtype, FLOAT_DTYPES);
  if (checkFlag('col2im', 'accumulate', options.accumulate) && !out)
    throw invalidArgument('col2im', 'accumulate adds into out, which is missing');
  const sizes = checkShape('col2im', typeof options.size === 'number' ? [options.size] : options.size, 'size');
  if (sizes.length < 1 || sizes.length > 3)
    throw invalidArgument('col2im', `size ${show(sizes)} must have 1 to 3 spatial axes`);
  const { axes, taps, windows } = resolveAxes('col2im', sizes, options);
  const [batch, rows, length] = columns.shape;
  if (columns.shape.length !== 3 || rows % taps !== 0 || length !== windows) {
    const expected = `[batch, channels · ${taps} taps, ${windows} windows]`;
    throw shapeMismatch(
      'col2im',
      `columns has shape ${show(columns.shape)}, but this size and kernel need ${expected}`,
    );
  }
  return describeFold(
    'col2im',
    resolveOutput('col2im', out, columns.dtype, [batch, rows / taps, ...sizes]),
    columns,
    axes,
    options,
  );
}

const FOLD_OPTIONS = ['kernel', ...WINDOW_OPTIONS, 'sku'];

const unfold = /* @__PURE__ */ new Operation({
  name: 'im2col',
  required: ['input'],
  options: FOLD_OPTIONS,
  describe: describeIm2col,
});

const fold = /* @__PURE__ */ new Operation({
  name: 'col2im',
  required: ['columns'],
  options: ['size', 'accumulate', ...FOLD_OPTIONS],
  describe: describeCol2im,
});

/** `[N, C, ...size]` to `[N, C · taps, windows]`, where a column's row is `channel · taps + tap`. */
export function im2col<D extends DType>(input: Tensor<D>, options: Im2colOptions<Tensor<D>>): Tensor<D> {
  return call(unfold, [input], options);
}

/** `[N, C · taps, windows]` to `[N, C, ...size]`: each cell is the sum of the entries that im2col would copy it to. */
export function col2im<D extends DType>(columns: Tensor<D>, options: Col2imOptions<Tensor<D>>): Tensor<D> {
  return call(fold, [columns], options);
}

export function planIm2col<D extends DType>(
  device: Device,
  problem: Im2colOptions<Operand<D>> & { input: Operand<D> },
): Plan<{ input: Tensor<D>; out?: Tensor<D> }, D> {
  return createPlan(unfold, device, problem);
}

export function planCol2im<D extends DType>(
  device: Device,
  problem: Col2imOptions<Operand<D>> & { columns: Operand<D> },
): Plan<{ columns: Tensor<D>; out?: Tensor<D> }, D> {
  return createPlan(fold, device, problem);
}
