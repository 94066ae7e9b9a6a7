// A small matrix in shared memory. It is row-major, as the operands usually are, so nothing is transposed on the way.
// A run of padding follows every 4 rows: threads that each read their own 4 rows then meet in no bank.
import { constant, type Bound, type KernelBuilder, type SharedMemory, type Value } from '@warpweft/kernel-ir';

import { range } from '../addressing/ranges.js';
import { readRun, vectorIn, type HeadsSpec, type RunPlace } from './heads.js';
import { RUN } from './tiles.js';

/** A run that this thread brings from global memory. */
export interface Share {
  readonly row: Value;
  readonly column: Value;
}

export class Staged {
  readonly #k: KernelBuilder;
  readonly #memory: SharedMemory;
  readonly #rows: number;
  readonly #columns: number;

  constructor(k: KernelBuilder, memory: SharedMemory, rows: number, columns: number) {
    this.#k = k;
    this.#memory = memory;
    this.#rows = rows;
    this.#columns = columns;
  }

  /** The run at `column` of `count` rows, which lie within one aligned group of 4. */
  load(firstRow: Value, count: number, column: Value): Value[][] {
    const [start, vector] = [this.#at(firstRow, column), vectorIn(this.#memory)];
    return range(count).map((row) =>
      range(RUN, vector).flatMap((next) => this.#k.load(this.#memory, start.add(row * this.#columns + next), vector)),
    );
  }

  store(row: Value, column: Value, run: readonly Value[], guard?: Value): void {
    const [start, vector] = [this.#at(row, column), vectorIn(this.#memory)];
    for (const next of range(RUN, vector)) {
      this.#k.store(this.#memory, start.add(next), run.slice(next, next + vector), guard);
    }
  }

  /** Neighbouring threads take neighbours in the operand's memory. */
  sharesOf({ moves }: Bound<HeadsSpec>): Share[] {
    const k = this.#k;
    const runs = this.#columns / RUN;
    return range(this.#rows * runs, k.threads).map((first) => {
      const share = k.thread.add(first);
      const [row, run] =
        moves === 'down' ? [share.rem(this.#rows), share.div(this.#rows)] : [share.div(runs), share.rem(runs)];
      return { row: k.let('stagedRow', row), column: k.let('stagedColumn', run.mul(RUN)) };
    });
  }

  /** Starts to read the shares, and returns what stores them. A barrier can stand between, and hide some of the wait. */
  fetch(
    operand: Bound<HeadsSpec>,
    shares: readonly Share[],
    placeOf: (share: Share, at: number) => RunPlace,
  ): () => void {
    const runs = shares.map((share, at) => readRun(this.#k, operand, placeOf(share, at)));
    const isRagged = (this.#rows * this.#columns) % (this.#k.threads * RUN) !== 0;
    return () =>
      shares.forEach(({ row, column }, at) => {
        const isInside = isRagged ? row.lt(this.#rows).and(column.lt(this.#columns)) : constant('bool', 1);
        this.store(row, column, runs[at], isInside);
      });
  }

  #at(row: Value, column: Value): Value {
    return this.#k.let('staged', row.fma(this.#columns, row.div(4).fma(RUN, column)));
  }
}
