// The steps of a row program, for one thread. A value is a list: a number for each of the thread's run, or one for all.
import { exp, log, type Bound, type GlobalMemory, type KernelBuilder, type Value } from '@warpweft/kernel-ir';
import type { RowStep, RowValue, UnaryOp } from '@warpweft/tensor/internal';

import { Accessor, type Cursor } from '../addressing/accessor.js';
import { range } from '../addressing/ranges.js';
import { activate } from '../numerics/activations.js';
import { encodeElement } from '../numerics/elements.js';
import { POSITION, ROW, type RowAccessSpec, type RowsSpec } from './problem.js';

const FUNCTIONS: Readonly<Record<UnaryOp, (k: KernelBuilder, x: Value) => Value>> = {
  exp,
  log,
  sqrt: (_, x) => x.sqrt(),
  abs: (_, x) => x.abs(),
};

export class Evaluator {
  /** By step. The kernel fills in those of reductions. */
  readonly values: (readonly Value[])[] = [];
  readonly #k: KernelBuilder;
  readonly #spec: Bound<RowsSpec>;
  readonly #row: Value;
  readonly #views: readonly RunView[];

  /** `row` is the thread's first. */
  constructor(k: KernelBuilder, spec: Bound<RowsSpec>, row: Value) {
    this.#k = k;
    this.#spec = spec;
    this.#row = row;
    this.#views = spec.accesses.map((access) => new RunView(k, spec, access, row));
  }

  /** Takes the steps at a position in the row. Without one, they are steps for the whole row. */
  evaluate(steps: readonly RowValue[], position?: Value, storeGuard?: Value): void {
    for (const value of steps) {
      const step = this.#spec.steps[value];
      if (step.op === 'store') this.#views[step.access].store(position, this.values[step.a], storeGuard);
      else if (step.op !== 'reduce')
        this.values[value] = this.#resultOf(step, this.#spec.numbers[value] as Value, position).map((each) =>
          this.#k.let('step', each),
        );
    }
  }

  #resultOf(step: Exclude<RowStep, { op: 'store' | 'reduce' }>, number: Value, position: Value | undefined): Value[] {
    const k = this.#k;
    const { accesses, type, run, unitsPerElement } = this.#spec;
    switch (step.op) {
      case 'load': {
        const loaded = this.#views[step.access].load(position).map((value) => value.to(type));
        if (!accesses[step.access].conjugate) return loaded;
        return loaded.map((x, next) => this.#isImaginary(next).select(type === 'u32' ? x.xor(0x80000000) : x.neg(), x));
      }
      case 'scalar':
        return unitsPerElement > 1 ? range(run).map((next) => this.#isImaginary(next).select(0, number)) : [number];
      case 'constant':
      case 'length':
        return [number];
      case 'exp':
      case 'log':
      case 'sqrt':
      case 'abs':
        return this.values[step.a].map((x) => FUNCTIONS[step.op](k, x));
      case 'activate':
        return this.values[step.a].map((x) => activate(k, x, step.activation, number));
      default: {
        const [a, b] = [this.values[step.a], this.values[step.b]];
        return range(Math.max(a.length, b.length)).map((next) => a[next % a.length][step.op](b[next % b.length]));
      }
    }
  }

  /** The last unit of a complex number is its imaginary part, or the word that holds that part's sign. */
  #isImaginary(next: number): Value {
    const { unitsPerElement } = this.#spec;
    return this.#row
      .add(next)
      .rem(unitsPerElement)
      .eq(unitsPerElement - 1);
  }
}

/** One access over a thread's run, which it covers in as few pieces as its layout allows. */
class RunView {
  readonly #k: KernelBuilder;
  readonly #accessor: Accessor;
  /** Where in the run each piece starts, and where in the tensor the piece's row does. */
  readonly #pieces: readonly { first: number; start: Cursor }[];
  readonly #vector: number;

  constructor(k: KernelBuilder, { data, along, run }: Bound<RowsSpec>, access: Bound<RowAccessSpec>, row: Value) {
    const accessor = new Accessor(k, { ...access, data: data[access.slot] as GlobalMemory });
    const startOf = (next: number): Cursor => accessor.at(ROW, row.add(next), accessor.origin);
    const ownRow = along === POSITION ? startOf(0) : undefined;
    this.#k = k;
    this.#accessor = accessor;
    this.#vector = accessor.vectorAlong(along, run);
    this.#pieces = range(access.repeats ? 1 : run, this.#vector).map((first) => ({
      first,
      start: ownRow ?? startOf(first),
    }));
  }

  load(position: Value | undefined): Value[] {
    return this.#cursorsAt(position).flatMap((cursor) => this.#accessor.load(cursor, this.#vector));
  }

  store(position: Value | undefined, values: readonly Value[], guard?: Value): void {
    this.#cursorsAt(position).forEach((cursor, piece) => {
      const own = range(this.#vector).map((next) => values[(this.#pieces[piece].first + next) % values.length]);
      this.#accessor.storeRaw(
        cursor,
        own.map((value) => encodeElement(this.#k, value, this.#accessor.dtype)),
        guard,
      );
    });
  }

  #cursorsAt(position: Value | undefined): Cursor[] {
    const accessor = this.#accessor;
    return this.#pieces.map(({ first, start }) =>
      position ? accessor.at(POSITION, position.add(accessor.along === POSITION ? first : 0), start) : start,
    );
  }
}
