// What the operations that walk along rows share. To them n is the length of a row, and m the number of rows.
import type { DType } from '@warpweft/dtype';

import { around } from '../cases/kernels.js';
import { isAtLeast, type FullProfile } from '../harness/effort.js';
import type { OperationRecord, Sizes } from '../harness/record.js';

/** Vectors, unrolled groups of them, groups of threads, and the blocks that a long row is cut into. */
const WIDTHS = [4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096];

function rowEdges(profile: FullProfile, dtype: DType): Partial<Sizes>[] {
  const crossings = [
    { m: 2, n: 1061 },
    { m: 67, n: 3 },
  ];
  if (!isAtLeast(profile, 'light')) return crossings;
  const isFull = isAtLeast(profile, dtype === 'float32' ? 'standard' : 'thorough');
  const lengths = isFull ? WIDTHS.flatMap(around) : [15, 16, 17, 64, 257];
  const counts = isFull ? [4, 16, 256].flatMap(around) : [257];
  return [
    ...crossings,
    { batch: 1, m: 1, n: 1, k: 1 },
    ...[1, 2, ...lengths].map((n) => ({ m: 2, n })),
    ...[1, ...counts].map((m) => ({ m, n: 5 })),
  ];
}

export const ROWS: Pick<OperationRecord, 'sweeps' | 'emptyAxes' | 'edges'> = {
  sweeps: [['m', 'n'], ['n'], ['m']],
  emptyAxes: ['m', 'n'],
  edges: rowEdges,
};

/** Ranks from 0 to 8, with and without a remainder of any vector. */
// prettier-ignore
export const SHAPES: readonly (readonly number[])[] = [
  [3, 5, 7], [], [67], [0, 3], [33, 35], [2, 1, 2, 3, 2, 2, 1, 3], [2, 3, 4, 17], [1],
];
