import type { MatmulDescriptor, MatrixOperand } from '@warpweft/gemm';

import type { Machine } from '../engine.js';
import { axesOf, axis, type Matrix, type Operand } from '../jobs/matrix.js';
import { productCandidates } from './product-candidates.js';
import { outputOf, productOf } from './product.js';
import { bestFirst, NOTHING_TO_DO, type Candidate } from './plan.js';

export function matmulCandidates(descriptor: MatmulDescriptor, machine: Machine): Candidate[] {
  const { batch, m, n, k, a, b, out, addend, epilogue, request } = descriptor;
  if ([...batch, m, n].includes(0)) return [NOTHING_TO_DO];

  const matrix = <Name extends Operand>(
    operand: Name,
    given: MatrixOperand,
    rows: number,
    columns: number,
  ): Matrix & { operand: Name; constant: boolean } => ({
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
    matrix: matrix('out', out, m, n),
    addend: addend && matrix('addend', addend, m, n),
    bias: bias && {
      along: 'columns',
      values: {
        operand: 'bias',
        dtype: bias.dtype,
        conjugate: bias.conjugate,
        batch: batch.map((size) => axis(size, 0)),
        rows: [],
        columns: [axis(n, bias.stride)],
      },
    },
  });
  return bestFirst(
    productCandidates({ machine, request }, productOf(matrix('first', a, m, k), matrix('second', b, k, n), output)),
  );
}
