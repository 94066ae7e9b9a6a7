// A matmul, as a contraction.
import type { MatmulDescriptor, MatrixOperand } from '@warpweft/gemm';

import { accessOf, OUT_SLOT, type Access } from './addressing/access.js';
import { Counter, countOf } from './addressing/affine.js';
import { contractionChoices } from './planning/candidates.js';
import type { Choices } from './planning/choices.js';
import { checkSupported, type GpuTarget } from './planning/target.js';
import type { Contraction } from './product/contraction.js';

export function matmulChoices(descriptor: MatmulDescriptor, target: GpuTarget): Choices {
  const { a, b, addend, epilogue, out, request } = descriptor;
  checkSupported('matmul', a.dtype, target.matmulDTypes, target);
  return {
    dtypes: [a.dtype, b.dtype, addend?.dtype, epilogue.bias?.dtype, out.dtype],
    ...contractionChoices('matmul', matmulContraction(descriptor), request, target),
  };
}

export function matmulContraction(descriptor: Omit<MatmulDescriptor, 'op' | 'request'>): Contraction {
  const { m, n, k, a, b, addend, out, epilogue } = descriptor;
  const batch = descriptor.batch.map((size) => new Counter(size));
  const [row, column, depth] = [m, n, k].map((size) => new Counter(size));
  const matrix = (slot: number, operand: MatrixOperand, axes: Counter[], indices = axes): Access => {
    const counters = [...batch, ...axes];
    const strides = [...operand.batchStrides, operand.rowStride, operand.columnStride];
    const tensor = { slot, dtype: operand.dtype, shape: counters.map(({ size }) => size), strides };
    return accessOf(tensor, counters, [batch, [indices[0]], [indices[1]]]);
  };
  const { bias } = epilogue;
  return {
    batch: countOf(batch),
    m,
    n,
    k,
    dtype: a.dtype,
    lhs: matrix(0, a, [row, depth]),
    rhs: matrix(1, b, [depth, column], [column, depth]),
    addend: addend && matrix(2, addend, [row, column]),
    bias:
      bias &&
      accessOf({ slot: 3, dtype: bias.dtype, shape: [n], strides: [bias.stride] }, [column], [[], [], [column]]),
    out: matrix(OUT_SLOT, out, [row, column]),
    epilogue,
    skipsAbsent: false,
    order: 'sequential',
  };
}
