import type { MatmulDescriptor, MatrixOperand } from '@warpweft/gemm';

import type { Machine } from '../engine.js';
import { axesOf, axis } from '../jobs/matrix.js';
import { productCandidates } from './product-candidates.js';
import { ADDEND, BIAS, FIRST, OUT, SECOND, outputOf, productOf, type Factor } from './product.js';
import { bestFirst, NOTHING_TO_DO, type Candidate } from './plan.js';

export function matmulCandidates(descriptor: MatmulDescriptor, machine: Machine): Candidate[] {
  const { batch, m, n, k, a, b, out, addend, epilogue, request } = descriptor;
  if ([...batch, m, n].includes(0)) return [NOTHING_TO_DO];

  const matrix = (operand: number, given: MatrixOperand, rows: number, columns: number): Factor => ({
    operand,
    dtype: given.dtype,
    conjugate: given.conjugate,
    constant: given.constant,
    batch: axesOf(batch, given.batchStrides),
    rows: [axis(rows, given.rowStride)],
    columns: [axis(columns, given.columnStride)],
  });
  const { bias } = epilogue;
  const output = outputOf(epilogue, {
    matrix: matrix(OUT, out, m, n),
    addend: addend && matrix(ADDEND, addend, m, n),
    bias: bias && {
      along: 'columns',
      values: {
        operand: BIAS,
        dtype: bias.dtype,
        conjugate: bias.conjugate,
        batch: batch.map((size) => axis(size, 0)),
        rows: [],
        columns: [axis(n, bias.stride)],
      },
    },
  });
  return bestFirst(
    productCandidates({ machine, request }, productOf(matrix(FIRST, a, m, k), matrix(SECOND, b, k, n), output)),
  );
}
