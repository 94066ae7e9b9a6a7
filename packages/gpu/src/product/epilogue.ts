// From one thread's finished sums to the result: activation(alpha · scale · sum + bias + beta · addend), rounded once.
import type { Epilogue } from '@warpweft/gemm';
import { all, index, isFloat, scalar } from '@warpweft/kernel-ir';
import type { Argument, Bound, KernelBuilder, NumberType, Value } from '@warpweft/kernel-ir';

import { specOf, type AccessSpec, type Alignment } from '../addressing/access.js';
import { joinCursors, Accessor, type Cursor } from '../addressing/accessor.js';
import { range } from '../addressing/ranges.js';
import { activate } from '../numerics/activations.js';
import { encodeElement, valueTypeOf } from '../numerics/elements.js';
import { BATCH, COLUMN, ROW, sumDTypeOf, type Destination } from './contraction.js';

export interface EpilogueSpec {
  readonly m: Argument;
  readonly n: Argument;
  readonly sumType: NumberType;
  readonly out: AccessSpec;
  readonly addend?: AccessSpec;
  readonly bias?: AccessSpec;
  readonly scale?: AccessSpec;
  readonly alpha: Argument;
  readonly beta: Argument;
  readonly activation: Epilogue['activation'];
  readonly slope: Argument;
}

/** Without `isAligned`, the result is stored an element at a time. */
export function epilogueSpecOf(destination: Destination, isAligned?: Alignment): EpilogueSpec {
  const { m, n, out, addend, bias, scale, epilogue, ignoresScalars } = destination;
  const [alphaSlot, betaSlot] = ignoresScalars ? [] : [0, 1];
  const sumType = valueTypeOf(sumDTypeOf(destination));
  const type = scale && !isFloat(sumType) ? 'f32' : sumType; // of the epilogue's arithmetic
  const vectors = isAligned && { along: COLUMN, isAligned };
  return {
    m: index(m),
    n: index(n),
    sumType,
    out: specOf(out, { writable: true, vectors }),
    addend: addend && specOf(addend, { vectors }),
    bias: bias && specOf(bias, { fixesBroadcasts: true }),
    scale: scale && specOf(scale, { fixesBroadcasts: true }),
    alpha: scalar(type, epilogue.alpha, alphaSlot),
    beta: scalar(type, epilogue.beta, betaSlot),
    activation: epilogue.activation,
    slope: scalar(type, epilogue.slope),
  };
}

export type Encoder = typeof encodeElement;

/** One thread's share of the result: every pair of its rows and columns. Those past the edge are not stored. */
export interface Patch {
  readonly batch: Value;
  readonly rows: readonly Value[];
  readonly columns: readonly Value[];
  /** The columns come in aligned runs of this many neighbours, a power of two. */
  readonly run: number;
  readonly encode?: Encoder;
}

export function storeSum(
  k: KernelBuilder,
  spec: Bound<EpilogueSpec>,
  [batch, row, column]: readonly Value[],
  sum: Value,
): void {
  storeSums(k, spec, { batch, rows: [row], columns: [column], run: 1 }, [[sum]]);
}

/** `sums` is indexed by row, then column. */
export function storeSums(
  k: KernelBuilder,
  spec: Bound<EpilogueSpec>,
  patch: Patch,
  sums: readonly (readonly Value[])[],
): void {
  const over = (access: Bound<AccessSpec>): PatchView => new PatchView(k, new Accessor(k, access), spec, patch);
  const out = over(spec.out);
  const [addend, bias, scale] = [spec.addend, spec.bias, spec.scale].map((access) => access && over(access));
  const type = spec.alpha.type as NumberType;
  const { encode = encodeElement } = patch;
  const finish = (row: number, column: number): Value => {
    const factor = scale ? spec.alpha.mul(scale.valueAt(row, column).to(type)) : spec.alpha;
    let value = sums[row][column].to(type).mul(factor);
    if (bias) value = value.add(bias.valueAt(row, column).to(type));
    if (addend) value = value.add(addend.valueAt(row, column).to(type).mul(spec.beta));
    return encode(k, activate(k, k.let('result', value), spec.activation, spec.slope), spec.out.dtype);
  };
  for (const row of range(patch.rows.length)) {
    for (const first of range(patch.columns.length, out.vector)) {
      out.store(
        row,
        first,
        range(out.vector).map((column) => finish(row, first + column)),
      );
    }
  }
}

/** A tensor over a patch. It finds each row and each column once, and loads no element twice. */
class PatchView {
  readonly vector: number;
  readonly #operand: Accessor;
  readonly #rows: readonly Place[];
  readonly #columns: readonly Place[];
  readonly #loaded = new Map<string, Value[]>();

  constructor(
    k: KernelBuilder,
    operand: Accessor,
    { m, n }: Bound<EpilogueSpec>,
    { batch, rows, columns, run }: Patch,
  ) {
    const placesOf = (group: number, indices: readonly Value[], end: Value, from?: Cursor): Place[] =>
      operand.rankOf(group) === 0
        ? [{ cursor: operand.at(group, 0, from) }]
        : indices.map((flat) => ({ cursor: operand.at(group, flat, from), isInside: k.let('isInside', flat.lt(end)) }));
    this.vector = operand.vectorAlong(COLUMN, run);
    this.#operand = operand;
    this.#rows = placesOf(ROW, rows, m, operand.at(BATCH, batch, operand.origin));
    this.#columns = placesOf(
      COLUMN,
      columns.filter((_, column) => column % this.vector === 0),
      n,
    );
  }

  valueAt(row: number, column: number): Value {
    const key = [row % this.#rows.length, Math.floor(column / this.vector) % this.#columns.length].join();
    const { cursor, isInside } = this.#placeOf(row, column);
    const values = this.#loaded.get(key) ?? this.#operand.load(cursor, this.vector, isInside);
    this.#loaded.set(key, values);
    return values[column % this.vector];
  }

  store(row: number, column: number, raw: readonly Value[]): void {
    const { cursor, isInside } = this.#placeOf(row, column);
    this.#operand.storeRaw(cursor, raw, isInside);
  }

  /** Along an index that the tensor does not depend on, there is one place for all. */
  #placeOf(row: number, column: number): Place {
    const down = this.#rows[row % this.#rows.length];
    const across = this.#columns[Math.floor(column / this.vector) % this.#columns.length];
    return { cursor: joinCursors(down.cursor, across.cursor), isInside: all(down.isInside, across.isInside) };
  }
}

interface Place {
  readonly cursor: Cursor;
  readonly isInside?: Value;
}
