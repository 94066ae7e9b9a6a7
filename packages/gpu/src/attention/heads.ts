// Attention's operands, as a kernel reaches them.
//
// A problem is one matrix for each key head of each batch. The query heads that share a key head are all rows of its
// matrix, query by query, so a block streams its keys once for all of them.
//
// Unlike an access, an operand here merges no axes and compiles in no stride. So no length selects other code.
import type { AttentionDescriptor, HeadsOperand } from '@warpweft/attention/internal';
import type { DType } from '@warpweft/dtype';
import { all, buffer, bytesOf, index, MAX_VECTOR_BYTES } from '@warpweft/kernel-ir';
import type { Argument, Bound, BufferArgument, KernelBuilder, Memory, Value } from '@warpweft/kernel-ir';

import { range } from '../addressing/ranges.js';
import { decodeElement, elementOf, encodeElement } from '../numerics/elements.js';
import { RUN } from './tiles.js';

export const SLOTS = { q: 0, k: 1, v: 2, mask: 3, out: 4, partials: 5 } as const;

export interface HeadsSpec {
  readonly data: BufferArgument;
  readonly dtype: DType;
  /** Whether each run of a row is whole and aligned, or is read one element at a time, along rows or down columns. */
  readonly moves: 'runs' | 'along' | 'down';
  readonly batchStrides: readonly Argument[];
  readonly headStride: Argument;
  readonly rowStride: Argument;
  readonly columnStride: Argument;
}

interface Extents extends Readonly<Record<'heads' | 'rows' | 'columns', number>> {
  readonly batch: readonly number[];
}

export function headsSpecOf(
  { dtype, batchStrides, headStride, rowStride, columnStride }: HeadsOperand,
  slot: number,
  { batch, heads, rows, columns }: Extents,
  isAligned: boolean,
): HeadsSpec {
  const last = batch.reduce(
    (offset, size, axis) => offset + (size - 1) * batchStrides[axis],
    (heads - 1) * headStride + (rows - 1) * rowStride + (columns - 1) * columnStride,
  );
  const span = heads * rows * columns === 0 || batch.includes(0) ? 0 : last + 1;
  const hasRuns =
    isAligned && columnStride === 1 && isWholeRuns(columns | rowStride | headStride) && batchStrides.every(isWholeRuns);
  return {
    data: buffer({ element: elementOf(dtype), writable: slot === SLOTS.out, span, slot }),
    dtype,
    moves: hasRuns ? 'runs' : slot !== SLOTS.mask && columnStride > Math.max(rowStride, 1) ? 'down' : 'along',
    batchStrides: batchStrides.map(index),
    headStride: index(headStride),
    rowStride: index(rowStride),
    columnStride: index(columnStride),
  };
}

const isWholeRuns = (count: number): boolean => count % RUN === 0;

export interface MatricesSpec {
  readonly batch: readonly Argument[];
  readonly kvHeads: Argument;
  /** Query heads for each key head. */
  readonly group: Argument;
  readonly rows: Argument;
}

export function matricesSpecOf({ batch, heads, kvHeads, queries }: AttentionDescriptor): MatricesSpec {
  const group = heads / (kvHeads || 1);
  return { batch: batch.map(index), kvHeads: index(kvHeads), group: index(group), rows: index(queries * group) };
}

/** A flat index as a counter for each of `sizes`, after what is left over. */
export function unravel(k: KernelBuilder, flat: Value, sizes: readonly Value[]): Value[] {
  const counters = [k.let('flat', flat)];
  for (const size of sizes.toReversed()) {
    const outer = k.let('outer', counters[0].div(size));
    counters.splice(0, 1, outer, k.let('inner', counters[0].sub(outer.mul(size))));
  }
  return counters;
}

/** Where the rows of one matrix start in each operand. */
export class Matrix {
  readonly #k: KernelBuilder;
  readonly #group: Value;
  readonly #batch: readonly Value[];
  readonly #kvHead: Value;

  constructor(k: KernelBuilder, { batch, kvHeads, group }: Bound<MatricesSpec>, matrix: Value) {
    const counters = unravel(k, matrix, [...batch, kvHeads].slice(1));
    this.#k = k;
    this.#group = group;
    this.#batch = counters.slice(0, -1);
    this.#kvHead = counters[batch.length];
  }

  /** In `k` or `v`. */
  firstKey(operand: Bound<HeadsSpec>): Value {
    return this.#k.let('firstKey', this.#start(operand, this.#kvHead));
  }

  /** In `q`, `mask` or `out`. */
  row(operand: Bound<HeadsSpec>, row: Value): Value {
    const [query, member] = unravel(this.#k, row, [this.#group]);
    const head = this.#kvHead.fma(this.#group, member);
    return this.#k.let('rowStart', query.fma(operand.rowStride, this.#start(operand, head)));
  }

  #start({ batchStrides, headStride }: Bound<HeadsSpec>, head: Value): Value {
    return this.#batch.reduce((offset, counter, axis) => counter.fma(batchStrides[axis], offset), head.mul(headStride));
  }
}

/** A run of one row, of which the columns from `width` on are absent. */
export interface RunPlace {
  readonly rowStart: Value;
  readonly column: Value;
  readonly width: Value;
  readonly isRowPresent?: Value;
}

/** Zeros where it is absent. */
export function readRun(k: KernelBuilder, operand: Bound<HeadsSpec>, place: RunPlace): Value[] {
  const raw = piecesOf(operand, place).flatMap(({ offset, count, guard }) =>
    k.load(operand.data, offset, count, guard),
  );
  return raw.map((element) => decodeElement(k, element, operand.dtype));
}

export function writeRun(k: KernelBuilder, operand: Bound<HeadsSpec>, place: RunPlace, values: readonly Value[]): void {
  const raw = values.map((value) => encodeElement(k, value, operand.dtype));
  for (const { offset, count, guard } of piecesOf(operand, place)) {
    k.store(operand.data, offset, raw.splice(0, count), guard);
  }
}

function piecesOf(
  { data, moves, columnStride }: Bound<HeadsSpec>,
  { rowStart, column, width, isRowPresent }: RunPlace,
): { offset: Value; count: number; guard: Value }[] {
  const count = moves === 'runs' ? vectorIn(data) : 1;
  return range(RUN, count).map((next) => ({
    offset: column.add(next).fma(moves === 'runs' ? 1 : columnStride, rowStart),
    count,
    guard: all(isRowPresent, column.add(next).lt(width)),
  }));
}

/** How much of a run one load or store moves. */
export function vectorIn({ element }: Memory): number {
  return Math.min(RUN, MAX_VECTOR_BYTES / bytesOf(element));
}
