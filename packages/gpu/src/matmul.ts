// A matmul, as a contraction.
import type { MatmulDescriptor, MatrixOperand } from '@warpweft/gemm';

import { accessOf, type Access } from './addressing/access.js';
import { Counter, countOf } from './addressing/affine.js';
import type { Candidate } from './planning/candidate.js';
import { checkSupported, type GpuTarget } from './planning/target.js';
import { contractionCandidates } from './product/candidates.js';
import { SLOTS, type Contraction } from './product/contraction.js';

export function matmulCandidates(descriptor: MatmulDescriptor, target: GpuTarget): Candidate[] {
  for (const { dtype } of [descriptor.a, descriptor.b]) checkSupported('matmul', dtype, target.matmulDTypes, target);
  return contractionCandidates('matmul', matmulContraction(descriptor), descriptor.request, target);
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
    lhs: matrix(SLOTS.lhs, a, [row, depth]),
    rhs: matrix(SLOTS.rhs, b, [depth, column], [column, depth]),
    addend: addend && matrix(SLOTS.addend, addend, [row, column]),
    bias:
      bias &&
      accessOf(
        { slot: SLOTS.bias, dtype: bias.dtype, shape: [n], strides: [bias.stride] },
        [column],
        [[], [], [column]],
      ),
    out: matrix(SLOTS.out, out, [row, column]),
    epilogue,
    skipsAbsent: false,
    order: 'sequential',
  };
}
