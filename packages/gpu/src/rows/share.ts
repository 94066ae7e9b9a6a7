// One thread's share of a program with reductions: a lane of a row, or of a run of rows, in one slice.
import { reduceBlock, type Argument, type Bound, type BufferArgument } from '@warpweft/kernel-ir';
import type { KernelBuilder, Value, ValueLike } from '@warpweft/kernel-ir';
import type { Reduction, RowValue } from '@warpweft/tensor/internal';

import { range } from '../addressing/ranges.js';
import { partsIn } from '../product/kernel.js';
import { POSITION, ROW, type RowsSpec, type Run } from './problem.js';
import { identityOf, join, type PartialResult } from './reductions.js';

export const THREADS = 128;
/** A thread adds this many runs before it adds their sum to its total, so that long sums stay accurate. */
const BLOCK_RUNS = 32;

export interface RowLayout extends Run {
  readonly lanes: number;
}

export interface ReducingSpec extends RowsSpec, RowLayout {
  readonly subgroupSize?: number;
  readonly length: Argument;
  readonly cut?: {
    readonly pass: number;
    readonly slices: Argument;
    readonly sliceLength: Argument;
    /** [reduction, slice, row], for each member of a partial result. */
    readonly partials: readonly BufferArgument[];
  };
}

/** The rows of a block, and the positions that its lanes cover at once. */
export function tileOf({ along, run, lanes }: RowLayout): { rows: number; positions: number } {
  return { rows: (THREADS / lanes) * (along === ROW ? run : 1), positions: lanes * (along === POSITION ? run : 1) };
}

export interface ReduceStep {
  readonly value: RowValue;
  readonly reduction: Reduction;
}

/** A partial result for each of the thread's rows. */
type Partials = readonly PartialResult[];

export class Share {
  readonly row: Value;
  readonly slice: Value;
  /** True in one lane of each row that exists. The threads of the others walk nothing, but take part in joining. */
  readonly isLeader: Value;
  readonly #k: KernelBuilder;
  readonly #spec: Bound<ReducingSpec>;
  readonly #lane: Value;
  readonly #exists: Value;
  readonly #rowCount: number;

  constructor(k: KernelBuilder, spec: Bound<ReducingSpec>) {
    const { along, run, lanes, rows, cut } = spec;
    const [tile, across] = [tileOf(spec), THREADS / lanes];
    const [lane, inBlock] =
      along === ROW
        ? [k.thread.div(across), k.thread.rem(across).mul(run)]
        : [k.thread.rem(lanes), k.thread.div(lanes)];
    const blocks = partsIn(rows, tile.rows);
    this.#k = k;
    this.#spec = spec;
    this.#rowCount = along === ROW ? run : 1;
    this.#lane = k.let('lane', k.index(lane));
    this.slice = k.let('slice', cut ? k.block.div(blocks) : k.index(0));
    this.row = k.let('row', (cut ? k.block.rem(blocks) : k.block).fma(tile.rows, inBlock));
    this.#exists = k.let('exists', this.row.lt(rows));
    this.isLeader = k.let('isLeader', this.#exists.and(this.#lane.eq(0)));
  }

  /** `visit` gives, for each reduction, the numbers of the run at a position. */
  walk(steps: readonly ReduceStep[], visit: (position: Value) => (readonly Value[])[]): Partials[] {
    const k = this.#k;
    const { along, run, lanes, length, cut } = this.#spec;
    const step = tileOf(this.#spec).positions;
    const first = this.slice.mul(cut?.sliceLength ?? 0);
    const start = this.#lane.fma(step / lanes, first);
    const end = k.let('end', this.#exists.select(cut ? first.add(cut.sliceLength).min(length) : length, 0));
    const over = (from: Value, to: Value): Partials[] =>
      this.#fold(steps, { start: from, end: to, step }, (position) =>
        visit(position).map((values, at) => {
          const terms: Partials = range(run).map((next) => [
            values[next % values.length],
            position.add(along === ROW ? 0 : next).to('u32'),
          ]);
          return along === ROW ? terms : [terms.reduce((all, term) => join(k, steps[at].reduction, all, term))];
        }),
      );
    if (lanes === 1 || steps.every(({ reduction }) => reduction !== 'sum')) return over(start, end);
    const block = BLOCK_RUNS * step;
    return this.#fold(steps, { start, end, step: block }, (from) => over(from, from.add(block).min(end)));
  }

  joinLanes({ reduction }: ReduceStep, own: Partials): Partials {
    const { along, lanes, subgroupSize } = this.#spec;
    const members = own[0].length;
    const byRow = (flat: readonly Value[]): Partials =>
      range(flat.length, members).map((at) => flat.slice(at, at + members));
    const combine = (first: readonly Value[], second: readonly Value[]): Value[] =>
      byRow(first).flatMap((partial, row) => join(this.#k, reduction, partial, byRow(second)[row]));
    const stride = along === ROW ? THREADS / lanes : 1;
    return byRow(reduceBlock(this.#k, own.flat(), { lanes, stride, subgroupSize, combine }));
  }

  storePartials(step: ReduceStep, partials: Partials): void {
    partials.forEach((partial, row) =>
      partial.forEach((value, member) =>
        this.#k.store(this.#cut.partials[member], this.#placeOf(step, this.slice, row), [value], this.isLeader),
      ),
    );
  }

  /** Joins this lane's share of what an earlier launch left for every slice. */
  loadPartials(steps: readonly ReduceStep[]): Partials[] {
    const { slices, partials } = this.#cut;
    return this.#fold(
      steps,
      { start: this.#lane, end: this.#exists.select(slices, 0), step: this.#spec.lanes },
      (slice) =>
        steps.map((step) =>
          range(this.#rowCount).map((row) =>
            partials
              .slice(0, step.reduction === 'argmax' ? 2 : 1)
              .flatMap((memory) => this.#k.load(memory, this.#placeOf(step, slice, row))),
          ),
        ),
    );
  }

  get #cut(): NonNullable<Bound<ReducingSpec>['cut']> {
    return this.#spec.cut as NonNullable<Bound<ReducingSpec>['cut']>;
  }

  #placeOf({ value }: ReduceStep, slice: Value, row: number): Value {
    const earlier = this.#spec.steps.slice(0, value).filter(({ op }) => op === 'reduce').length;
    return this.#cut.slices.fma(earlier, slice).fma(this.#spec.rows, this.row.add(row));
  }

  /** A loop that joins what each of its turns gives. */
  #fold(
    steps: readonly ReduceStep[],
    turns: { start: Value; end: Value; step: ValueLike },
    turn: (counter: Value) => Partials[],
  ): Partials[] {
    const k = this.#k;
    const totals = steps.map(({ reduction }) => {
      const identity = identityOf(k, reduction, this.#spec.type);
      return range(this.#rowCount).map(() => identity.map((value) => k.variable('total', value)));
    });
    k.loop('at', turns, (counter) =>
      turn(counter).forEach((partials, at) =>
        partials.forEach((partial, row) => {
          const total = totals[at][row];
          join(k, steps[at].reduction, total, partial).forEach((value, member) => k.assign(total[member], value));
        }),
      ),
    );
    return totals;
  }
}
