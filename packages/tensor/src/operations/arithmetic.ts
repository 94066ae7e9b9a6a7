// Arithmetic on two operands that broadcast, of which the second may be a number.
import { byteWidth, dtypes, type DType } from '@warpweft/dtype';
import { isIntegral, kindOf, show } from '@warpweft/dtype/internal';

import type { AddDescriptor } from '../backend/types.js';
import type { Layout } from '../geometry/layout.js';
import { broadcastShapes } from '../geometry/shape.js';
import { invalidArgument, shapeMismatch } from '../options.js';
import { accessOf, describeRows, type RowsDescriptor } from '../rows/descriptor.js';
import { rowSteps, type BinaryOp } from '../rows/steps.js';
import type { Tensor } from '../tensor.js';
import { call } from './call.js';
import { checkSupported, commonDType, resolveOutput, type Description, type Signature } from './contract.js';
import { IN_ORDER } from './copy.js';
import { Operation } from './operation.js';

/** `out` may be exactly `a` or `b`. */
export type Arithmetic<Supported extends DType = DType> = <D extends Supported>(
  a: Tensor<D>,
  b: Tensor<D> | number,
  options?: { out?: Tensor<D> },
) => Tensor<D>;

/** The least and the greatest number that an integer dtype holds, as far as a number is exact. */
function rangeOf(dtype: DType): [number, number] {
  const bits = dtype === 'bool' ? 1 : 8 * byteWidth(dtype);
  const [least, beyond] = kindOf(dtype) === 'signed' ? [-(2 ** (bits - 1)), 2 ** (bits - 1)] : [0, 2 ** bits];
  return [Math.max(least, Number.MIN_SAFE_INTEGER), Math.min(beyond - 1, Number.MAX_SAFE_INTEGER)];
}

export function defineArithmetic<D extends DType>(name: string, op: BinaryOp, supported: readonly D[]): Arithmetic<D> {
  const ofTensors = rowSteps((row) => row.store(2, row.binary(op, row.load(0), row.load(1))));
  const withNumber = rowSteps((row) => row.store(1, row.binary(op, row.load(0), row.scalar(0))));

  function describeTensors({ inputs, out: given }: Signature): Description {
    const [a, b] = inputs as readonly Layout[];
    const dtype = checkSupported(name, commonDType(name, { a, b }), supported);
    const shape = broadcastShapes(a.shape, b.shape);
    if (!shape) {
      const problem = `${show(a.shape)} and ${show(b.shape)} do not broadcast; from the end, sizes must be equal or 1`;
      throw shapeMismatch(name, problem);
    }
    const out = resolveOutput(name, given, dtype, shape);
    const accesses = [accessOf(0, a, shape), accessOf(1, b, shape), accessOf('out', out, shape)];
    const description = describeRows({ name, steps: ofTensors, shape, accesses, out });
    return op === 'add' ? { ...description, descriptor: asAdd(description.descriptor) } : description;
  }

  function describeNumber({ inputs, out: given, options }: Signature): Description {
    const [a, b] = [inputs[0] as Layout, options.b as number];
    const { dtype, shape } = a;
    checkSupported(name, dtype, supported);
    const [least, greatest] = rangeOf(dtype);
    const acceptsScalar = (value: number): boolean =>
      !isIntegral(dtype) || (Number.isInteger(value) && value >= least && value <= greatest);
    if (!acceptsScalar(b))
      throw invalidArgument(name, `b must be a whole number from ${least} to ${greatest} for ${dtype}, got ${b}`);
    const out = resolveOutput(name, given, dtype, shape);
    const accesses = [accessOf(0, a, shape), accessOf('out', out, shape)];
    return describeRows({ name, steps: withNumber, shape, accesses, out, scalars: [b], acceptsScalar });
  }

  const inPlace = ['a', 'b'];
  const tensors = new Operation({ name, required: ['a', 'b'], inPlace, describe: describeTensors });
  const number = new Operation({
    name,
    required: ['a'],
    inPlace,
    argument: 'b',
    scalars: ['b'],
    describe: describeNumber,
  });
  return (a, b, options) => (typeof b === 'number' ? call(number, [a], options, b) : call(tensors, [a, b], options));
}

/** A backend that knows no row programs finds the operands of a sum by name. */
function asAdd(rows: RowsDescriptor): RowsDescriptor & AddDescriptor {
  const [a, b, out] = rows.accesses;
  return { ...rows, op: 'add', request: IN_ORDER, a, b, out };
}

/** `a + b`, broadcast. `out` may be exactly `a` or `b`. */
export const add: Arithmetic = /* @__PURE__ */ defineArithmetic('add', 'add', dtypes);
