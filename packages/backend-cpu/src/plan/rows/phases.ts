// Decides where each value of a row program lives, and gives the phases of each pass.
import { byteWidth } from '@warpweft/dtype';
import { partsOf } from '@warpweft/dtype/internal';
import { argumentsOf, passesOf, roundUp, stepsFor, type RowStep, type RowValue } from '@warpweft/tensor/internal';

import { CACHE_LINE_BYTES } from '../../engine.js';
import { hasRowsOf, keepsBits, type Matrix } from '../../jobs/matrix.js';
import type { RowBuffer, RowPhase, RowSlot } from '../../jobs/rows.js';
import { assemble, type Effect, type Step } from './assemble.js';
import { isCostly, matrixOf, type RowProblem, type Tiling } from './tiling.js';

type Store = Extract<RowStep, { op: 'store' }>;
export type Reduce = Extract<RowStep, { op: 'reduce' }> & { readonly reduction: 'sum' | 'max' | 'min' };

const ALONG = { sum: 'reduceAdd', max: 'reduceMax', min: 'reduceMin' } as const;
const ACROSS = { sum: 'add', max: 'max', min: 'min' } as const;

export class Phases {
  /** The reductions and stores that each walk ends in. */
  readonly walks: readonly (readonly RowValue[])[];
  /** The stores of values that are one for a whole row. */
  readonly rowStores: readonly RowValue[];
  /** The elements of scratch memory that this job's phases so far need. */
  scratch = 0;
  readonly #problem: RowProblem;
  readonly #tiling: Tiling;
  readonly #steps: Step[];
  readonly #isPerRow: boolean[] = [];
  /** Values for each element, which an earlier walk has left. */
  readonly #kept = new Map<RowValue, RowSlot>();
  /** Values for each row: in scratch memory, or in a temporary where an earlier job has left them. */
  readonly #lines = new Map<RowValue, number>();
  #totals = new Map<RowValue, Matrix>();
  readonly #buffers = new Map<RowValue, RowBuffer>();

  constructor(problem: RowProblem, tiling: Tiling) {
    this.#problem = problem;
    this.#tiling = tiling;
    const steps = (this.#steps = [...problem.steps]);
    const values = [...steps.keys()];
    const passes = problem.rowRank === 0 ? [{ before: [], walk: values }] : passesOf(steps as RowStep[]);
    for (const { before } of passes) for (const value of before) this.#isPerRow[value] = true;
    for (const value of values) this.#isPerRow[value] ||= steps[value].op === 'reduce';
    this.walks = passes
      .map(({ walk }) => walk.filter((value) => steps[value].op === 'reduce' || steps[value].op === 'store'))
      .filter((ends) => ends.length > 0);
    this.rowStores = values.filter((value) => this.#isPerRow[value] && steps[value].op === 'store');
  }

  /** The phase that readies the rows' values for a walk, and then the walk. */
  pass(index: number): RowPhase[] {
    const [steps, ends] = [this.#steps, this.walks[index]];
    const walk = this.#stepsFor(ends);
    const wanted = new Set(walk.flatMap((value) => argumentsOf(steps[value] as RowStep)));
    const ready = [...wanted].filter(
      (value) => this.#isPerRow[value] && 'a' in steps[value] && !this.#lines.has(value),
    );
    const reductions = ends.filter((value) => steps[value].op === 'reduce');
    const sources = [...ready, ...reductions.map((value) => this.#identityOf(steps[value] as Reduce))];
    const lines = sources.map(() => this.#reserve(1, this.#tiling.blockCount).offset);
    const before = this.#once(
      sources.map((value, i) => [value, { isSplat: false, buffer: { offset: lines[i], pitch: 0 } }]),
    );
    [...ready, ...reductions].forEach((value, i) => this.#lines.set(value, lines[i]));
    return this.#tiling.length === 0 ? before : [...before, this.#walk(index, walk)];
  }

  /** The last phase of a job, with values for whole rows. */
  store(targets: readonly (readonly [RowValue, Matrix])[]): RowPhase[] {
    return this.#once(targets.map(([value, store]) => [value, this.#rowSlot(store, 'store')]));
  }

  /** The last phase of the program. */
  finish(): RowPhase[] {
    const { batch, outer } = this.#tiling;
    return this.store(
      this.rowStores.map((value) => {
        const { a, access } = this.#steps[value] as Store;
        return [a, matrixOf(this.#problem, this.#problem.accesses[access], batch, [], outer)];
      }),
    );
  }

  /** Starts another job, which has nothing in scratch memory, and finds the reductions so far in these matrices. */
  restart(totals: readonly (readonly [RowValue, Matrix])[]): void {
    this.#totals = new Map(totals);
    this.#lines.clear();
    this.#buffers.clear();
    this.scratch = 0;
  }

  #stepsFor(ends: readonly RowValue[], known?: RowValue): RowValue[] {
    return stepsFor(
      this.#steps as RowStep[],
      ends,
      (value) => this.#isPerRow[value] || this.#kept.has(value) || value === known,
    );
  }

  #identityOf({ reduction }: Reduce): RowValue {
    // For integers, the infinities saturate.
    return (
      this.#steps.push({
        op: 'constant',
        value: reduction === 'sum' ? 0 : reduction === 'max' ? -Infinity : Infinity,
      }) - 1
    );
  }

  #reserve(rows: number, columns: number): RowBuffer {
    const line = CACHE_LINE_BYTES / byteWidth(this.#problem.dtype);
    // An odd number of cache lines spreads the rows over the cache's sets.
    const pitch = columns === 1 ? 1 : (Math.ceil(columns / line) | (rows > 1 && columns > 4 * line ? 1 : 0)) * line;
    const offset = this.scratch;
    this.scratch += roundUp(rows * pitch, line);
    return { offset, pitch: rows === 1 ? 0 : pitch };
  }

  /** Room for a chunk of a value, which every walk uses again. */
  #bufferFor(value: RowValue, hasRows = true, hasColumns = true): RowBuffer {
    const { isAcross, blockCount, chunk } = this.#tiling;
    const [rows, columns] = isAcross ? [chunk, blockCount] : [blockCount, chunk];
    const buffer = this.#buffers.get(value) ?? this.#reserve(hasRows ? rows : 1, hasColumns ? columns : 1);
    this.#buffers.set(value, buffer);
    return buffer;
  }

  #scalarSlot(value: RowValue): RowSlot | undefined {
    const step = this.#steps[value];
    if ('a' in step || step.op === 'load') return undefined;
    const scalar =
      step.op === 'scalar' ? { argument: step.index } : step.op === 'constant' ? step.value : this.#tiling.length;
    const isSplat = partsOf(this.#problem.dtype) === 1;
    return { isSplat, buffer: this.#bufferFor(value, false, !isSplat), scalar };
  }

  #rowSlot(matrix: Matrix, use: 'load' | 'store'): RowSlot {
    const buffer = hasRowsOf(matrix, this.#problem.dtype) ? undefined : this.#reserve(1, this.#tiling.blockCount);
    return { isSplat: false, buffer, [use]: matrix };
  }

  #once(stores: readonly (readonly [RowValue, RowSlot])[]): RowPhase[] {
    if (stores.length === 0) return [];
    const slotOf = (value: RowValue): RowSlot | undefined => {
      const [offset, total] = [this.#lines.get(value), this.#totals.get(value)];
      if (offset !== undefined) return { isSplat: false, buffer: { offset, pitch: 0 } };
      return total ? this.#rowSlot(total, 'load') : this.#scalarSlot(value);
    };
    const effects = stores.map(([value, slot]): Effect => ({ op: 'store', value, slot }));
    return [assemble(this.#steps, false, effects, remembered(slotOf))];
  }

  #matrixOf(access: number): Matrix {
    const { isAcross, batch, outer, along } = this.#tiling;
    return matrixOf(
      this.#problem,
      this.#problem.accesses[access],
      batch,
      isAcross ? along : outer,
      isAcross ? outer : along,
    );
  }

  #lineSlot(value: RowValue): RowSlot | undefined {
    const [offset, { isAcross }] = [this.#lines.get(value), this.#tiling];
    return offset === undefined ? undefined : { isSplat: !isAcross, buffer: { offset, pitch: isAcross ? 0 : 1 } };
  }

  #loadSlot(value: RowValue, load: Matrix): RowSlot {
    const { dtype } = this.#problem;
    const [hasRows, hasColumns] = [load.rows, load.columns].map((axes) => axes.some(({ stride }) => stride !== 0));
    const isSplat = !hasColumns && partsOf(dtype) === 1;
    if (isSplat ? load.rows.length === 1 && keepsBits(load.dtype, dtype) : hasRowsOf(load, dtype))
      return { isSplat, load };
    const buffer = this.#bufferFor(value, hasRows, !isSplat);
    if (this.#isOneChunk()) this.#kept.set(value, { isSplat, buffer });
    return { isSplat, buffer, load };
  }

  #isOneChunk(): boolean {
    return this.#tiling.chunk >= this.#tiling.length;
  }

  /** Where a costly value can wait for the later walks that want it: in the result, if those read no input, or in scratch memory. */
  #keep(value: RowValue, later: readonly RowValue[]): RowSlot | undefined {
    const steps = this.#steps;
    if (!this.#stepsFor(later).includes(value)) return undefined;
    const stores = later.filter((end) => steps[end].op === 'store');
    const isResultFree =
      stores.length === 1 &&
      this.walks.at(-1)?.includes(stores[0]) &&
      ![...this.#kept.values()].some(({ load }) => load) &&
      !this.#stepsFor(later, value).some((each) => steps[each].op === 'load');
    const result = isResultFree ? this.#matrixOf((steps[stores[0]] as Store).access) : undefined;
    if (result && hasRowsOf(result, this.#problem.dtype)) {
      this.#kept.set(value, { isSplat: false, load: result });
      return { isSplat: false, store: result };
    }
    if (!this.#isOneChunk()) return undefined;
    const slot = { isSplat: false, buffer: this.#bufferFor(value) };
    this.#kept.set(value, slot);
    return slot;
  }

  #walk(index: number, walk: readonly RowValue[]): RowPhase {
    const [steps, known] = [this.#steps, new Map(this.#kept)];
    const effects = this.walks[index].map((end): Effect => {
      const step = steps[end] as Store | Reduce;
      if (step.op === 'reduce') {
        const op = (this.#tiling.isAcross ? ACROSS : ALONG)[step.reduction];
        return { op, value: step.a, slot: this.#lineSlot(end) as RowSlot };
      }
      const store = this.#matrixOf(step.access);
      const buffer = hasRowsOf(store, this.#problem.dtype) ? undefined : this.#bufferFor(end);
      return { op: 'store', value: step.a, slot: { isSplat: false, buffer, store } };
    });
    const later = this.walks.slice(index + 1).flat();
    for (const value of later.length > 0 ? walk.toReversed() : []) {
      const slot = isCostly(steps[value]) && this.#keep(value, later);
      if (slot) effects.unshift({ op: 'store', value, slot });
    }
    const slotOf = (value: RowValue): RowSlot | undefined => {
      const step = steps[value];
      if (known.has(value)) return known.get(value);
      return step.op === 'load'
        ? this.#loadSlot(value, this.#matrixOf(step.access))
        : (this.#lineSlot(value) ?? this.#scalarSlot(value));
    };
    return assemble(steps, true, effects, remembered(slotOf));
  }
}

function remembered(slotOf: (value: RowValue) => RowSlot | undefined): typeof slotOf {
  const slots: (RowSlot | undefined)[] = [];
  return (value) => (slots[value] ??= slotOf(value));
}
