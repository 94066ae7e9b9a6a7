// A matmul, or a linear layer with narrower weights, as a contraction.
import type { MatmulDescriptor, MatrixOperand } from '@warpweft/gemm';
import type { MixedMatmulDescriptor, QuantizedMatmulDescriptor } from '@warpweft/quant/internal';

import { accessOf, type Access } from './addressing/access.js';
import { Counter, countOf } from './addressing/affine.js';
import type { Candidate } from './planning/candidate.js';
import { checkSupported, type GpuTarget } from './planning/target.js';
import { contractionCandidates } from './product/candidates.js';
import { perChannel, SLOTS, type Contraction } from './product/contraction.js';
import { panelAccess } from './quantized/panels.js';

export function matmulCandidates(descriptor: MatmulDescriptor, target: GpuTarget): Candidate[] {
  for (const { dtype } of [descriptor.a, descriptor.b]) checkSupported('matmul', dtype, target.matmulDTypes, target);
  return contractionCandidates('matmul', matmulContraction(descriptor), descriptor.request, target);
}

/** Every device decodes every kind of weight. None rounds the input, whatever `quantizeInput` allows. */
export function linearCandidates(
  descriptor: MixedMatmulDescriptor | QuantizedMatmulDescriptor,
  target: GpuTarget,
): Candidate[] {
  checkSupported('linear', descriptor.a.dtype, target.matmulDTypes, target);
  return contractionCandidates('linear', matmulContraction(descriptor), descriptor.request, target);
}

export function matmulContraction(
  descriptor: Omit<MatmulDescriptor, 'op' | 'request'> | QuantizedMatmulDescriptor,
): Contraction {
  const { m, n, k, a, addend, out, epilogue } = descriptor;
  const batch = descriptor.batch.map((size) => new Counter(size));
  const [row, column, depth] = [m, n, k].map((size) => new Counter(size));
  const matrix = (slot: number, operand: MatrixOperand, axes: Counter[], indices = axes): Access => {
    const counters = [...batch, ...axes];
    const strides = [...operand.batchStrides, operand.rowStride, operand.columnStride];
    const tensor = { slot, dtype: operand.dtype, shape: counters.map(({ size }) => size), strides };
    return accessOf(tensor, counters, [batch, [indices[0]], [indices[1]]]);
  };
  return {
    batch: countOf(batch),
    m,
    n,
    k,
    dtype: a.dtype,
    lhs: matrix(SLOTS.lhs, a, [row, depth]),
    rhs:
      'b' in descriptor
        ? matrix(SLOTS.rhs, descriptor.b, [depth, column], [column, depth])
        : panelAccess(SLOTS.rhs, { format: descriptor.format, rows: n, columns: k }),
    addend: addend && matrix(SLOTS.addend, addend, [row, column]),
    ...perChannel(epilogue, n, column, [[], [], [column]]),
    out: matrix(SLOTS.out, out, [row, column]),
    epilogue,
    skipsAbsent: false,
    order: 'sequential',
  };
}
