// The contract of copy and cast.
import { WarpweftError, type DType } from '@warpweft/dtype';
import { partsOf } from '@warpweft/dtype/internal';

import type { CopyDescriptor, KernelRequest } from '../backend/types.js';
import type { Layout } from '../geometry/layout.js';
import { mergeAxes } from '../geometry/shape.js';
import { resolveOutput, type Description, type Signature } from './contract.js';
import { Operation } from './operation.js';

export const IN_ORDER: KernelRequest = { accumulation: 'sequential', maxWorkspaceBytes: Infinity };

function describeCopy(name: string, { inputs, out: given, options }: Signature): Description {
  const [input] = inputs as readonly Layout[];
  const dtype = options.dtype as DType;
  if (partsOf(input.dtype) > partsOf(dtype)) {
    const problem = `${input.dtype} to ${dtype} would drop the imaginary parts; read() the values and choose a part`;
    throw new WarpweftError('UNSUPPORTED_DTYPE', `${name}: ${problem}`);
  }
  const out = resolveOutput(name, given, dtype, input.shape);
  const { shape, strides } =
    out.size === 1 ? { shape: [1], strides: [[1], [1]] } : mergeAxes(out.shape, [input.strides, out.strides]);
  // A conjugated result conjugates the source in its place.
  const conjugate = partsOf(input.dtype) === 2 && input.conjugate !== out.conjugate;
  const descriptor: CopyDescriptor = {
    op: 'copy',
    request: IN_ORDER,
    shape,
    source: { dtype: input.dtype, strides: strides[0], conjugate },
    out: { dtype, strides: strides[1], conjugate: false },
  };
  return { descriptor, out, accumulator: dtype, portable: true };
}

function define(name: string): Operation {
  return new Operation({
    name,
    required: ['the source'],
    argument: 'dtype',
    describe: (signature) => describeCopy(name, signature),
  });
}

export const copyOperation = /* @__PURE__ */ define('copy');
export const castOperation = /* @__PURE__ */ define('cast');
