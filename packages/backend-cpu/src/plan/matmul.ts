import type { MatmulDescriptor, MatrixOperand } from '@warpweft/gemm';

import type { Machine } from '../engine.js';
import type { Output } from '../jobs/jobs.js';
import { axesOf, axis } from '../jobs/matrix.js';
import { productCandidates } from './product-candidates.js';
import { ADDEND, FIRST, OUT, SECOND, channelValuesOf, outputOf, productOf, type Factor } from './product.js';
import { bestFirst, NOTHING_TO_DO, type Candidate } from './plan.js';

/** What a matmul is, whatever its b. */
type MatmulShape = Omit<MatmulDescriptor, 'op' | 'b'>;

export function matmulMatrix(
  { batch }: MatmulShape,
  operand: number,
  given: MatrixOperand,
  rows: number,
  columns: number,
): Factor {
  return {
    operand,
    dtype: given.dtype,
    conjugate: given.conjugate,
    constant: given.constant,
    batch: axesOf(batch, given.batchStrides),
    rows: [axis(rows, given.rowStride)],
    columns: [axis(columns, given.columnStride)],
  };
}

export function matmulOutput(descriptor: MatmulShape): Output {
  const { batch, m, n, a, out, addend, epilogue } = descriptor;
  return outputOf(epilogue, {
    matrix: matmulMatrix(descriptor, OUT, out, m, n),
    addend: addend && matmulMatrix(descriptor, ADDEND, addend, m, n),
    ...channelValuesOf(epilogue, a.dtype, 'columns', (stride) => ({
      batch: batch.map((size) => axis(size, 0)),
      columns: [axis(n, stride)],
    })),
  });
}

/** b may be narrower than a: each factor is widened on its own way to the kernel. */
export function matmulCandidates(descriptor: Omit<MatmulDescriptor, 'op'>, machine: Machine): Candidate[] {
  const { batch, m, n, k, request } = descriptor;
  if ([...batch, m, n].includes(0)) return [NOTHING_TO_DO];
  const a = matmulMatrix(descriptor, FIRST, descriptor.a, m, k);
  const b = matmulMatrix(descriptor, SECOND, descriptor.b, k, n);
  return bestFirst(productCandidates({ machine, request }, productOf(a, b, matmulOutput(descriptor))));
}
