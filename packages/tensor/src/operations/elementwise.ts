// The contracts of copy, cast and add.
import { accumulatorDType, WarpweftError, type DType } from '@warpweft/dtype';
import { partsOf, show } from '@warpweft/dtype/internal';

import type { AddDescriptor, CopyDescriptor, ElementwiseOperand, KernelRequest } from '../backend/types.js';
import type { Layout } from '../geometry/layout.js';
import { broadcastShapes, broadcastStrides, mergeAxes, type Shape } from '../geometry/shape.js';
import { shapeMismatch } from '../options.js';
import { Operation } from './operation.js';
import { commonDType, resolveOutput, type Description, type Signature } from './prepared.js';

const request: KernelRequest = { accumulation: 'sequential', maxWorkspaceBytes: Infinity };

/** The operands over common merged axes, the result last. A conjugated result conjugates the inputs in its place. */
function alignOperands(inputs: readonly Layout[], out: Layout): { shape: Shape; operands: ElementwiseOperand[] } {
  const layouts = [...inputs, out];
  const merged = mergeAxes(
    out.shape,
    layouts.map(({ shape, strides }) => broadcastStrides(shape, strides, out.shape) as Shape),
  );
  const isScalar = merged.shape.length === 0;
  const operands = layouts.map(({ dtype, conjugate }, index) => ({
    dtype,
    strides: isScalar ? [1] : merged.strides[index],
    conjugate: partsOf(dtype) === 2 && conjugate !== out.conjugate,
  }));
  return { shape: isScalar ? [1] : merged.shape, operands };
}

function describeCopy({ inputs, out: given, options }: Signature): Description {
  const [input] = inputs as readonly Layout[];
  const dtype = (options.dtype as DType | undefined) ?? input.dtype;
  if (partsOf(input.dtype) > partsOf(dtype)) {
    const problem = `${input.dtype} to ${dtype} would drop the imaginary parts; read() the values and choose a part`;
    throw new WarpweftError('UNSUPPORTED_DTYPE', `cast: ${problem}`);
  }
  const out = resolveOutput('copy', given, dtype, input.shape);
  const { shape, operands } = alignOperands([input], out);
  const descriptor: CopyDescriptor = { op: 'copy', request, shape, source: operands[0], out: operands[1] };
  return { descriptor, out, accumulator: dtype, portable: true };
}

function describeAdd({ inputs, out: given }: Signature): Description {
  const [a, b] = inputs as readonly Layout[];
  const dtype = commonDType('add', { a, b });
  const resultShape = broadcastShapes(a.shape, b.shape);
  if (!resultShape) {
    throw shapeMismatch(
      'add',
      `${show(a.shape)} and ${show(b.shape)} do not broadcast; from the end, sizes must be equal or 1`,
    );
  }
  const out = resolveOutput('add', given, dtype, resultShape);
  const { shape, operands } = alignOperands([a, b], out);
  const descriptor: AddDescriptor = { op: 'add', request, shape, a: operands[0], b: operands[1], out: operands[2] };
  return { descriptor, out, accumulator: accumulatorDType(dtype), portable: true };
}

export const copyOperation = /* @__PURE__ */ new Operation({
  name: 'copy',
  required: ['the source'],
  optional: [],
  inPlace: [],
  options: ['dtype'],
  describe: describeCopy,
});

export const addOperation = /* @__PURE__ */ new Operation({
  name: 'add',
  required: ['a', 'b'],
  optional: [],
  inPlace: ['a', 'b'],
  options: [],
  describe: describeAdd,
});
