// The device's side of an access: from flat indices to guarded loads and stores.
import type { DType } from '@warpweft/dtype';
import {
  all,
  type Bound,
  type GlobalMemory,
  type KernelBuilder,
  type Value,
  type ValueLike,
} from '@warpweft/kernel-ir';

import { decodeElement } from '../numerics/elements.js';
import type { AccessSpec, Axis, Quantized } from './access.js';

/**
 * A place in a tensor, or a move within it. Cursors add up, so a kernel works out the part of each flat index where
 * that index changes, and no more often. The arithmetic wraps: a coordinate before its axis is a very large one.
 */
export interface Cursor {
  readonly offset: Value;
  /** The bounded coordinates. */
  readonly cells: readonly Value[];
}

export function joinCursors(first: Cursor, second: Cursor): Cursor {
  return {
    offset: first.offset.add(second.offset),
    cells: first.cells.map((cell, bound) => cell.add(second.cells[bound])),
  };
}

function advance({ offset, cells }: Cursor, { stride, steps }: Axis<Value>, count: Value): Cursor {
  return { offset: count.fma(stride, offset), cells: cells.map((cell, bound) => count.fma(steps[bound], cell)) };
}

function selectCursor(condition: Value, ifTrue: Cursor, ifFalse: Cursor): Cursor {
  return {
    offset: condition.select(ifTrue.offset, ifFalse.offset),
    cells: ifTrue.cells.map((cell, bound) => condition.select(cell, ifFalse.cells[bound])),
  };
}

export class Accessor {
  readonly memory: GlobalMemory;
  readonly dtype: DType;
  readonly along: number;
  readonly vector: number;
  /** Where it is set, the elements come from `decodeRun`, and not from loads. */
  readonly quantized: Quantized<Value> | undefined;
  /** Where all indices are 0. */
  readonly origin: Cursor;
  readonly #k: KernelBuilder;
  readonly #spec: Bound<AccessSpec>;

  constructor(k: KernelBuilder, spec: Bound<AccessSpec>) {
    this.memory = spec.data;
    this.dtype = spec.dtype;
    this.along = spec.along;
    this.vector = spec.vector;
    this.quantized = spec.quantized;
    this.origin = { offset: spec.origin, cells: spec.bounds.map(({ origin }) => origin) };
    this.#k = k;
    this.#spec = spec;
  }

  /** How many axes a flat index has. Each but the first costs a division. */
  rankOf(group: number): number {
    return this.#spec.groups[group].length;
  }

  /** How many of `wanted` consecutive values of a flat index one load or store can take. Both are powers of two. */
  vectorAlong(group: number, wanted: number): number {
    return group === this.along ? Math.min(this.vector, wanted) : 1;
  }

  /** `from`, moved by the part of one flat index. Without `from`, the move alone. */
  at(group: number, flat: ValueLike, from: Cursor = this.#noMove()): Cursor {
    return this.rankOf(group) > 0 ? this.#place(group, this.#countersAt(group, flat), from) : from;
  }

  /**
   * The moves of `count` consecutive values of a flat index. Only the first takes divisions. The others count on from
   * it like an odometer, and move by one of a few jumps that are the same throughout the launch.
   */
  consecutive(group: number, flat: Value, count: number): Cursor[] {
    if (count === 1) return [this.at(group, flat)];
    const k = this.#k;
    const axes = this.#spec.groups[group].toReversed();
    const counters = this.#countersAt(group, flat);
    const moves = [this.#place(group, counters, this.#noMove())];
    // By the number of axes that go back to 0.
    const jumps = axes.map((axis, wrapped) => {
      const rewind = (cursor: Cursor, inner: Axis<Value>): Cursor => advance(cursor, inner, k.index(1).sub(inner.size));
      return this.#settle(axes.slice(0, wrapped).reduce(rewind, advance(this.#noMove(), axis, k.index(1))));
    });
    while (moves.length < count) {
      let [carries, jump] = [all(), jumps[0]];
      axes.slice(0, -1).forEach(({ size }, axis) => {
        const next = k.let('inner', carries.select(counters[axis].add(1), counters[axis]));
        carries = k.let('carries', next.eq(size));
        counters[axis] = k.let('inner', carries.select(0, next));
        jump = selectCursor(carries, jumps[axis + 1], jump);
      });
      moves.push(this.#settle(joinCursors(moves[moves.length - 1], jump)));
    }
    return moves;
  }

  /** Visits every value of a flat index, in order, by nested loops and so with no division. It must have some. */
  walk(group: number, from: Cursor, visit: (cursor: Cursor, flat: Value) => void): void {
    const k = this.#k;
    const descend = (axes: readonly Axis<Value>[], cursor: Cursor, flat: Value): void => {
      if (axes.length === 0) return visit(cursor, flat);
      const [axis, ...inner] = axes;
      k.loop('count', { end: axis.size }, (count) =>
        descend(inner, this.#settle(advance(cursor, axis, count)), k.let('flat', flat.fma(axis.size, count))),
      );
    };
    descend(this.#spec.groups[group], from, k.index(0));
  }

  isPresent({ cells }: Cursor): Value {
    return all(...this.#spec.bounds.map(({ size }, bound) => cells[bound].lt(size)));
  }

  /** Elements as they are stored; zero where they are absent or `guard` is false. */
  loadRaw(cursor: Cursor, count = 1, guard?: Value): Value[] {
    return this.#k.load(this.memory, cursor.offset, count, all(guard, this.isPresent(cursor)));
  }

  load(cursor: Cursor, count = 1, guard?: Value): Value[] {
    return this.loadRaw(cursor, count, guard).map((raw) => decodeElement(this.#k, raw, this.dtype));
  }

  /** Stores nothing where the elements are absent or `guard` is false. */
  storeRaw(cursor: Cursor, raw: readonly Value[], guard?: Value): void {
    this.#k.store(this.memory, cursor.offset, raw, all(guard, this.isPresent(cursor)));
  }

  /** A flat index as a counter for each of its axes, from the innermost. */
  #countersAt(group: number, flat: ValueLike): Value[] {
    const k = this.#k;
    let rest = k.index(flat);
    const inner = this.#spec.groups[group]
      .slice(1)
      .reverse()
      .map(({ size }) => {
        const whole = k.let('flat', rest);
        rest = whole.known === 0 ? whole : k.let('outer', whole.div(size));
        return k.let('inner', whole.sub(rest.mul(size)));
      });
    return [...inner, rest];
  }

  #place(group: number, counters: readonly Value[], from: Cursor): Cursor {
    const axes = this.#spec.groups[group].toReversed();
    return this.#settle(axes.reduce((cursor, axis, position) => advance(cursor, axis, counters[position]), from));
  }

  #noMove(): Cursor {
    return { offset: this.#k.index(0), cells: this.origin.cells.map(() => this.#k.index(0)) };
  }

  #settle({ offset, cells }: Cursor): Cursor {
    return { offset: this.#k.let('offset', offset), cells: cells.map((cell) => this.#k.let('cell', cell)) };
  }
}
