// What a block of attention does with one tile of keys: two small products, with the scores and weights between.
import { constant } from '@warpweft/kernel-ir';
import type { Argument, Bound, FloatType, KernelBuilder, Value, Variable } from '@warpweft/kernel-ir';

import { range } from '../addressing/ranges.js';
import { decodeElement } from '../numerics/elements.js';
import { partsIn } from '../product/kernel.js';
import { Matrix, unravel, writeRun, type HeadsSpec, type MatricesSpec } from './heads.js';
import { storePartial, type PartialsSpec } from './merge.js';
import { normalized, sumOf } from './softmax.js';
import { Staged } from './staged.js';
import { DEPTH, RUN, sharedLengthsOf, type AttentionTile } from './tiles.js';

export interface AttentionSpec {
  readonly tile: AttentionTile;
  /** Of the result, in one block. */
  readonly columns: number;
  readonly subgroupSize: number | undefined;
  readonly matrices: MatricesSpec;
  readonly keys: Argument;
  readonly keysPerSlice: Argument;
  /** How many keys the first query does not see. Each later query sees one more. */
  readonly hidden: Argument;
  readonly width: Argument;
  readonly valueWidth: Argument;
  readonly scale: Argument;
  readonly q: HeadsSpec;
  readonly k: HeadsSpec;
  readonly v: HeadsSpec;
  readonly mask: HeadsSpec | undefined;
  readonly out: HeadsSpec | PartialsSpec;
}

/** One thread's view of its block. Matrices of registers are indexed by the thread's own rows, then keys or columns. */
export class Block {
  readonly type: FloatType;
  readonly firstKey: Value;
  /** Past the last key of the slice that any row sees. */
  readonly endKey: Value;
  readonly #k: KernelBuilder;
  readonly #spec: Bound<AttentionSpec>;
  readonly #place: Readonly<Record<'matrix' | 'slice' | 'firstRow' | 'firstColumn', Value>>;
  readonly #matrix: Matrix;
  /** Within the block: this thread's first row, and its first key or column. */
  readonly #ownRow: Value;
  readonly #ownRun: Value;
  readonly #stageQueries: (depth: Value) => () => void;
  readonly #stageKeys: (firstKey: Value, depth: Value) => () => void;
  readonly #stageValues: (firstKey: Value, firstColumn: Value) => () => void;
  readonly #staged: Readonly<Record<'queries' | 'weights' | 'keys' | 'values', Staged>>;
  /** Keys whose values are staged at once. */
  readonly #valueKeys: number;
  readonly #rows: readonly { readonly seen: Value; readonly maskStart: Value | undefined }[];

  constructor(k: KernelBuilder, spec: Bound<AttentionSpec>) {
    const { tile, columns, matrices, q, mask, out } = spec;
    [this.#k, this.#spec, this.type] = [k, spec, spec.scale.type as FloatType];
    const tilesOf = (size: Value, step: number): Value => k.let('tiles', partsIn(size, step));
    const [rowTiles, columnTiles] = [tilesOf(matrices.rows, tile.rows), tilesOf(spec.valueWidth, columns)];
    const slices = 'slices' in out ? out.slices : k.index(1);
    const [matrix, slice, rowTile, columnTile] = unravel(k, k.block, [slices, rowTiles, columnTiles]);
    // The last rows see the most keys, so they start first.
    const firstRow = k.let('firstRow', rowTiles.sub(1).sub(rowTile).mul(tile.rows));
    this.#place = { matrix, slice, firstRow, firstColumn: k.let('firstColumn', columnTile.mul(columns)) };
    this.#matrix = new Matrix(k, matrices, matrix);
    this.firstKey = k.let('sliceStart', slice.mul(spec.keysPerSlice));
    this.endKey = k.let('endKey', this.#seenBy(this.#clamped(tile.rows - 1)).min(this.firstKey.add(spec.keysPerSlice)));

    this.#ownRow = k.let('ownRow', k.thread.div(tile.lanes).mul(tile.threadRows));
    this.#ownRun = k.let('ownRun', k.thread.rem(tile.lanes).mul(RUN));
    this.#rows = range(tile.threadRows).map((next) => {
      const row = this.#clamped(this.#ownRow.add(next));
      return { seen: this.#seenBy(row), maskStart: mask && this.#matrix.row(mask, row) };
    });

    const [byRow, byKey] = sharedLengthsOf(tile).map((length) => k.shared('tile', this.type, length));
    this.#valueKeys = 2 ** Math.floor(Math.log2((tile.keys * DEPTH) / columns));
    this.#staged = {
      queries: new Staged(k, byRow, tile.rows, DEPTH),
      weights: new Staged(k, byRow, tile.rows, tile.keys),
      keys: new Staged(k, byKey, tile.keys, DEPTH),
      values: new Staged(k, byKey, this.#valueKeys, columns),
    };
    const shares = this.#staged.queries.sharesOf(q);
    const starts = shares.map(({ row }) => this.#matrix.row(q, this.#clamped(row)));
    this.#stageQueries = (depth) =>
      this.#staged.queries.fetch(q, shares, ({ column }, at) => ({
        rowStart: starts[at],
        column: depth.add(column),
        width: spec.width,
      }));
    this.#stageKeys = this.#cacheStager(this.#staged.keys, spec.k, spec.width);
    this.#stageValues = this.#cacheStager(this.#staged.values, spec.v, spec.valueWidth);
  }

  /** q · kᵀ for one tile of keys. */
  products(firstKey: Value): Value[][] {
    const [k, { tile, width }] = [this.#k, this.#spec];
    const products = this.#rows.map(() =>
      range(tile.keys / tile.lanes).map(() => k.variable('product', constant(this.type, 0))),
    );
    k.loop('depth', { end: width, step: DEPTH }, (depth) => {
      this.#publish(this.#stageQueries(depth), this.#stageKeys(firstKey, depth));
      k.loop('depthInTile', { end: width.sub(depth).min(DEPTH).to('u32'), step: RUN }, (column) => {
        const queries = this.#staged.queries.load(this.#ownRow, tile.threadRows, column);
        this.#runs(tile.keys).forEach((key, run) => {
          const keys = this.#staged.keys.load(key, RUN, column);
          this.#multiply(products, run, queries, (depthInRun, next) => keys[next][depthInRun]);
        });
      });
    });
    return products;
  }

  /** The scores. That of a hidden key is replaced, not added to, so that its NaN goes no further. */
  masked(products: readonly Value[][], firstKey: Value): Value[][] {
    const [k, { tile, scale, mask }] = [this.#k, this.#spec];
    const keys = this.#runs(tile.keys).flatMap((run) => range(RUN).map((next) => firstKey.add(run).add(next)));
    const none = k.number(this.type, -Infinity);
    return this.#rows.map(({ seen, maskStart }, row) =>
      keys.map((key, at) => {
        let [score, isSeen] = [products[row][at].mul(scale), k.let('isSeen', key.lt(seen))];
        if (mask && maskStart) {
          const [raw] = k.load(mask.data, key.fma(mask.columnStride, maskStart), 1, isSeen);
          if (mask.dtype === 'bool') isSeen = raw.ne(0);
          else score = score.add(decodeElement(k, raw, mask.dtype).to(this.type));
        }
        return k.let('score', isSeen.select(score, none));
      }),
    );
  }

  /** Adds weights · v for one tile of keys. */
  addValues(sums: readonly Variable[][], weights: readonly Value[][], firstKey: Value): void {
    const [k, { tile, columns }, staged] = [this.#k, this.#spec, this.#staged];
    k.barrier(); // the weights take the place of the queries
    weights.forEach((own, row) =>
      this.#runs(tile.keys).forEach((key, run) =>
        staged.weights.store(this.#ownRow.add(row), key, own.slice(run * RUN, (run + 1) * RUN)),
      ),
    );
    const keys = this.endKey.sub(firstKey).min(tile.keys).to('u32');
    k.loop('firstValue', { end: keys, step: this.#valueKeys }, (first) => {
      this.#publish(this.#stageValues(firstKey.add(first), this.#place.firstColumn));
      k.loop('keyInTile', { end: this.#valueKeys, step: RUN }, (key) => {
        const factors = staged.weights.load(this.#ownRow, tile.threadRows, first.add(key));
        this.#runs(columns).forEach((column, run) => {
          const values = staged.values.load(key, RUN, column);
          this.#multiply(sums, run, factors, (keyInRun, next) => values[keyInRun][next]);
        });
      });
    });
  }

  /** Through the place of the weights, since the smallest devices have no shared memory left for a reduction. */
  sumOverLanes(own: readonly Value[]): Value[] {
    const [k, { lanes, threadRows }, { weights }] = [this.#k, this.#spec.tile, this.#staged];
    this.#publish(() =>
      own.forEach((value, row) => weights.store(this.#ownRow.add(row), this.#ownRun, Array<Value>(RUN).fill(value))),
    );
    const parts = range(lanes).map((lane) => weights.load(this.#ownRow, threadRows, constant('u32', lane * RUN)));
    return own.map((_, row) => k.let('total', sumOf(parts.map((part) => part[row][0]))));
  }

  store(ownRow: number, largest: Value, total: Value, sums: readonly Value[]): void {
    const [k, { matrices, out, columns, valueWidth }] = [this.#k, this.#spec];
    const { matrix, slice, firstRow, firstColumn } = this.#place;
    const row = k.let('row', firstRow.add(this.#ownRow).add(ownRow));
    const runs = this.#runs(columns).map((column, run) => ({
      column: firstColumn.add(column),
      sums: sums.slice(run * RUN, (run + 1) * RUN),
    }));
    k.when(row.lt(matrices.rows), () => {
      if ('slices' in out) return storePartial(k, out, matrix.fma(matrices.rows, row), slice, { largest, total, runs });
      const rowStart = this.#matrix.row(out, row);
      for (const { column, sums } of runs) {
        const results = sums.map((sum) => normalized(sum, total));
        writeRun(k, out, { rowStart, column, width: valueWidth }, results);
      }
    });
  }

  /** Adds `threadRows` × 4 times 4 × 4 to one run of each row. */
  #multiply(
    sums: readonly Variable[][],
    run: number,
    lhs: Value[][],
    rhs: (depth: number, next: number) => Value,
  ): void {
    for (const depth of range(RUN)) {
      sums.forEach((own, row) =>
        own
          .slice(run * RUN, (run + 1) * RUN)
          .forEach((sum, next) => this.#k.assign(sum, lhs[row][depth].fma(rhs(depth, next), sum))),
      );
    }
  }

  #publish(...stores: readonly (() => void)[]): void {
    this.#k.barrier(); // others may still read what was there
    for (const store of stores) store();
    this.#k.barrier();
  }

  /** Keys from `endKey` on are not read, and stand as zeros. */
  #cacheStager(staged: Staged, operand: Bound<HeadsSpec>, width: Value): (key: Value, column: Value) => () => void {
    const [shares, start] = [staged.sharesOf(operand), this.#matrix.firstKey(operand)];
    return (firstKey, firstColumn) =>
      staged.fetch(operand, shares, ({ row, column }) => ({
        rowStart: firstKey.add(row).fma(operand.rowStride, start),
        column: firstColumn.add(column),
        width,
        isRowPresent: firstKey.add(row).lt(this.endKey),
      }));
  }

  /** Where this thread's runs start, among `count` keys or columns. */
  #runs(count: number): Value[] {
    return range(count, this.#spec.tile.lanes * RUN).map((first) => this.#ownRun.add(first));
  }

  /** A row of the block, in its matrix. Rows past the end repeat the last, and are not stored. */
  #clamped(row: Value | number): Value {
    return this.#k.let('row', this.#place.firstRow.add(row).min(this.#spec.matrices.rows.sub(1)));
  }

  /** How many keys a row sees, but for the mask. */
  #seenBy(row: Value): Value {
    const { keys, hidden, matrices } = this.#spec;
    const unseen = hidden.sub(hidden.min(row.div(matrices.group)));
    return this.#k.let('seen', keys.sub(keys.min(unseen)));
  }
}
