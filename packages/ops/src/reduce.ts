// Sums, means and extremes along axes.
import { show } from '@warpweft/dtype/internal';
import type { Tensor } from '@warpweft/tensor';
import { accessOf, call, checkAxis, checkFlag, checkSupported, describeRows } from '@warpweft/tensor/internal';
import { invalidArgument, Operation, resolveOutput, rowSteps, shapeMismatch } from '@warpweft/tensor/internal';
import type { FloatDType, Layout, Reduction } from '@warpweft/tensor/internal';

import { checkIndexedAxis } from './indices.js';

function checkAxes(name: string, axis: unknown, rank: number): number[] {
  if (axis === undefined) return [...Array(rank).keys()];
  const axes = Array.from(Array.isArray(axis) ? axis : [axis], (each) => checkAxis(name, each, rank));
  if (axes.length === 0) throw invalidArgument(name, 'axis is an empty list; leave it out to reduce every axis');
  if (new Set(axes).size < axes.length) throw invalidArgument(name, `axis ${show(axis)} names an axis twice`);
  return axes;
}

function define(name: Reduction | 'mean'): Operation {
  const steps = rowSteps((row) => {
    const x = row.load(0);
    row.store(1, name === 'mean' ? row.mean(x) : row.reduce(name, x));
  });
  return new Operation({
    name,
    required: ['x'],
    options: ['axis', 'keepDims'],
    describe({ inputs, out: given, options }) {
      const [x] = inputs as readonly Layout[];
      const { dtype, shape } = x;
      checkSupported(name, dtype);
      const { axis = name === 'argmax' ? -1 : undefined } = options;
      const along = name === 'argmax' ? [checkIndexedAxis(name, axis, shape)] : checkAxes(name, axis, shape.length);
      const empty = along.find((each) => shape[each] === 0);
      if (empty !== undefined && name !== 'sum' && name !== 'mean')
        throw shapeMismatch(name, `axis ${empty} of ${show(shape)} is empty, so it has no value to choose`);

      const keepsDims = checkFlag(name, 'keepDims', options.keepDims);
      const resultAxes = [...shape.keys()].filter((each) => keepsDims || !along.includes(each));
      const resultShape = resultAxes.map((each) => (along.includes(each) ? 1 : shape[each]));
      const out = resolveOutput(name, given, name === 'argmax' ? 'int32' : dtype, resultShape);
      const strides = shape.map((_, each) => (along.includes(each) ? 0 : out.strides[resultAxes.indexOf(each)]));
      const accesses = [accessOf(0, x, shape), accessOf('out', out.arranged(shape, strides), shape)];
      return describeRows({ name, steps, shape, along, accesses, out });
    },
  });
}

/** `axis` is one axis or a list of them; all by default. With `keepDims` they stay, with size 1. */
type Reduce = <D extends FloatDType>(
  x: Tensor<D>,
  options?: { axis?: number | readonly number[]; keepDims?: boolean; out?: Tensor<D> },
) => Tensor<D>;

function defineReduce(name: Reduction | 'mean'): Reduce {
  const operation = define(name);
  return (x, options) => call(operation, [x], options);
}

export const sum: Reduce = /* @__PURE__ */ defineReduce('sum');
export const mean: Reduce = /* @__PURE__ */ defineReduce('mean');
export const max: Reduce = /* @__PURE__ */ defineReduce('max');
export const min: Reduce = /* @__PURE__ */ defineReduce('min');

const argmaxOperation = /* @__PURE__ */ define('argmax');

/** Where the largest value is along `axis`, by default the last. The first of equals wins, and NaN is the largest. */
export function argmax(
  x: Tensor<FloatDType>,
  options?: { axis?: number; keepDims?: boolean; out?: Tensor<'int32'> },
): Tensor<'int32'> {
  return call(argmaxOperation, [x], options);
}
