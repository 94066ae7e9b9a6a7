// gather and concat, which move elements of any dtype.
import { dtypes, type DType } from '@warpweft/dtype';
import * as ops from '@warpweft/ops';
import type { Tensor } from '@warpweft/tensor';

import { exactly } from '../harness/bounds.js';
import type { Fill } from '../harness/problem.js';
import { integerArray } from '../reference/elementwise.js';
import { sizeOf, zeros as zeroArray, type HostArray, type Shape } from '../reference/host-array.js';
import { gatherRows } from '../reference/rows.js';
import { define, type Call } from './rows.js';

/** `strays` take the place of every third index. */
export function lookUp(dtype: DType, table: Shape, shape: Shape, strays: readonly number[] = []): Call {
  const domain: Fill = (array, random) =>
    integerArray('int32', array.shape, (at) =>
      BigInt(
        strays.length > 0 && at % 3 === 1
          ? strays[Math.floor(at / 3) % strays.length]
          : random.integer(0, table[0] - 1),
      ),
    );
  const inputs = { table: { dtype, shape: table }, indices: { dtype: 'int32', shape, domain } } as const;
  return { inputs, out: { dtype, shape: [...shape, ...table.slice(1)] } };
}

function byList(dtype: DType, rows: number, count: number, width: number): Call {
  const indices = Array.from({ length: count }, (_, at) => (5 * at + 2) % rows);
  return {
    inputs: { table: { dtype, shape: [rows, width] } },
    out: { dtype, shape: [count, width] },
    settings: { indices },
  };
}

/** Times a row's length, the large ones wrap round to small offsets in 32 bits. */
export const STRAYS = [-1, 7, 8, -7, 2 ** 31 - 1, -(2 ** 31), 2 ** 28, 2 ** 30 + 1];

const gather = define({
  name: 'gather',
  dtypes,
  parameters: ['table', 'indices'],
  call: ops.gather,
  isSibling: true,
  forms: [
    ['smoke', (dtype, { m, n, k }) => lookUp(dtype, [k, n], [m]), { k: 7 }],
    ['light', (dtype, { m, n, k }) => byList(dtype, k, m, n), { k: 7 }],
    ['standard', (dtype, { batch, m, n, k }) => lookUp(dtype, [k, 2, n], [batch, m])],
    ['standard', (dtype, { m, n }) => lookUp(dtype, [n + 1], [m])],
  ],
  examples: {
    'out-of-range': ['smoke', (dtype) => [lookUp(dtype, [7, 16], [24], STRAYS), lookUp(dtype, [7, 3], [24], STRAYS)]],
    shapes: [
      'light',
      (dtype) => [lookUp(dtype, [4, 3], []), lookUp(dtype, [0, 3], [4]), lookUp(dtype, [9, 1], [70001])],
    ],
  },
  reference: (arrays, { settings }) => {
    const listed = settings.indices as number[] | undefined;
    const indices = listed && ({ dtype: 'int32', shape: [listed.length], values: Float64Array.from(listed) } as const);
    return exactly(gatherRows(arrays.table, indices ?? arrays.indices), { signedZeros: true });
  },
  refusals: (zeros) => [
    ['INVALID_ARGUMENT', 'a listed index past the end', () => ops.gather(zeros([2, 3]), [0, 2])],
    ['INVALID_ARGUMENT', 'a listed index below 0', () => ops.gather(zeros([2, 3]), [-1])],
    ['INVALID_ARGUMENT', 'a listed index with a fraction', () => ops.gather(zeros([2, 3]), [0.5])],
  ],
});

/** Each part is `shape`, with one of `extents` along the axis. */
function joining(dtype: DType, shape: Shape, axis: number | undefined, extents: Shape): Call {
  const shaped = (extent: number): Call['out'] => ({ dtype, shape: shape.with(axis ?? 0, extent) });
  const inputs = Object.fromEntries(extents.map((extent, index) => ['abc'[index], shaped(extent)]));
  return { inputs, out: shaped(extents.reduce((a, b) => a + b)), settings: { axis } };
}

function concatenate(parts: readonly HostArray[], axis: number, shape: Shape): HostArray {
  const result = zeroArray(parts[0].dtype, shape);
  const count = sizeOf(shape.slice(0, axis));
  for (let outer = 0, at = 0; outer < count; outer++) {
    for (const { values } of parts) {
      const length = values.length / count;
      for (let index = 0; index < length; index++) result.values[at++] = values[outer * length + index];
    }
  }
  return result;
}

const concat = define({
  name: 'concat',
  dtypes,
  parameters: ['a', 'b', 'c'],
  call: (a: Tensor, b: Tensor | undefined, c: Tensor | undefined, options: object) =>
    ops.concat(
      [a, b, c].filter((part) => part !== undefined),
      options,
    ),
  isSibling: true,
  forms: [
    ['smoke', (dtype, { m, n, k }) => joining(dtype, [m, 0], -1, [n, k, 1])],
    ['light', (dtype, { m, n }) => joining(dtype, [0, n], undefined, [m, 2])],
    ['standard', (dtype, { batch, m, n, k }) => joining(dtype, [batch, 0, n], 1, [m, 0, k])],
    ['standard', (dtype, { m, n }) => joining(dtype, [m, 0], 1, [n])],
  ],
  reference: (arrays, { settings: { axis = 0 }, out }) =>
    exactly(concatenate(Object.values(arrays), axis as number, out.shape), { signedZeros: true }),
  refusals: (zeros) => [
    ['INVALID_ARGUMENT', 'no tensors', () => ops.concat([])],
    ['INVALID_ARGUMENT', 'an axis out of range', () => ops.concat([zeros([2])], { axis: 1 })],
    ['SHAPE_MISMATCH', 'other axes that differ', () => ops.concat([zeros([2, 3]), zeros([2, 4])])],
    ['DTYPE_MISMATCH', 'two dtypes', () => ops.concat([zeros([2]), zeros([2], 'int32')])],
  ],
});

export const moves = { gather, concat };
