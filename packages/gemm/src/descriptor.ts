// From a call's layouts and options to the problem that a backend sees.
import type { DType } from '@warpweft/dtype';
import type { Descriptor } from '@warpweft/tensor/backend';
import { broadcastStrides, commonDType, mergeAxes, resolveOutput } from '@warpweft/tensor/internal';
import type { Description, Layout, Shape, Signature } from '@warpweft/tensor/internal';

import { describeProduct, epilogueDType, resolveEpilogue, resolveOutDType, type Epilogue } from './epilogue.js';
import { resolveRequest } from './request.js';
import { resolveShapes } from './shapes.js';

/** A batch of matrices. Strides are in elements, and 0 where the operand broadcasts. */
export interface MatrixOperand {
  readonly dtype: DType;
  readonly batchStrides: readonly number[];
  readonly rowStride: number;
  readonly columnStride: number;
  /** Whether the values are the conjugates of what is stored. Never set on `out`. */
  readonly conjugate: boolean;
  readonly constant: boolean;
}

/**
 * `out[batch] = epilogue(a[batch] · b[batch])`, with `a` m × k and `b` k × n; inputs `[a, b, addend?, bias?, scale?]`.
 * Batch axes are merged where the strides allow, and folded into m where `b` is shared, so there may be none.
 */
export interface MatmulDescriptor extends Descriptor {
  readonly op: 'matmul';
  readonly batch: readonly number[];
  readonly m: number;
  readonly n: number;
  readonly k: number;
  readonly a: MatrixOperand;
  readonly b: MatrixOperand;
  readonly out: MatrixOperand;
  /** Present only if it is to be read. It may be exactly `out`. */
  readonly addend?: MatrixOperand;
  /** The bias and the scale run along n. */
  readonly epilogue: Epilogue;
}

/** Strides over the axes [...batch, row, column]. */
function inputStrides({ shape, strides }: Layout, batch: Shape, vector: 'row' | 'column'): Shape {
  const matrix = shape.length > 1 ? strides.slice(-2) : vector === 'row' ? [0, strides[0]] : [strides[0], 0];
  return [...(broadcastStrides(shape.slice(0, -2), strides.slice(0, -2), batch) as Shape), ...matrix];
}

export function describeMatmul(signature: Signature): Description {
  const [a, b] = signature.inputs as readonly Layout[];
  commonDType('matmul', { a, b });
  return describeMatrixProduct('matmul', signature);
}

/** As matmul, but the dtype of `b` is the caller's concern. */
export function describeMatrixProduct(operation: string, { inputs, out: given, options }: Signature): Description {
  const [a, b, addend, bias, scale] = inputs as readonly [Layout, Layout, Layout?, Layout?, Layout?];
  const dtype = epilogueDType(operation, a.dtype, scale);
  const { batch, m, n, k, result } = resolveShapes(a.shape, b.shape);
  const out = resolveOutput(operation, given, resolveOutDType(operation, dtype, options.outDType, given), result);
  const weightDType = b.dtype === a.dtype ? undefined : b.dtype;
  const { epilogue, addendStrides } = resolveEpilogue(
    operation,
    { dtype, weightDType, out, channels: n, bias, scale, addend },
    options,
  );

  const withDroppedAxes = (strides: Shape): Shape => {
    const withRows = a.shape.length > 1 ? strides : strides.toSpliced(batch.length, 0, 0);
    return b.shape.length > 1 ? withRows : [...withRows, 0];
  };
  const layouts = [a, b, out, ...(addend && addendStrides ? [addend] : [])];
  const strides = [inputStrides(a, batch, 'row'), inputStrides(b, batch, 'column'), withDroppedAxes(out.strides)];
  if (addendStrides) strides.push(withDroppedAxes(addendStrides));

  // The rows are one more batch axis, along which b stands still. Whatever merges with them, or takes their place, is m.
  const outer = mergeAxes(
    [...batch, m],
    strides.map((all, operand) => (operand === 1 ? all.slice(0, -1).with(-1, 0) : all.slice(0, -1))),
  );
  const hasRows = outer.strides[1].at(-1) === 0;
  const batchRank = outer.shape.length - (hasRows ? 1 : 0);
  const operands = layouts.map((layout, operand): MatrixOperand => {
    const [ownRowStride, columnStride] = strides[operand].slice(-2);
    return {
      dtype: layout.dtype,
      batchStrides: outer.strides[operand].slice(0, batchRank),
      rowStride: hasRows && operand !== 1 ? outer.strides[operand][batchRank] : ownRowStride,
      columnStride,
      // Conjugating every input conjugates the result, since the factors are real.
      conjugate: layout.conjugate !== out.conjugate,
      constant: layout.constant,
    };
  });
  const descriptor: MatmulDescriptor = {
    op: 'matmul',
    request: resolveRequest(operation, options),
    batch: outer.shape.slice(0, batchRank),
    m: hasRows ? outer.shape[batchRank] : 1,
    n,
    k,
    a: operands[0],
    b: operands[1],
    out: operands[2],
    addend: operands.at(3),
    epilogue,
  };
  return describeProduct(descriptor, a.dtype, out);
}
