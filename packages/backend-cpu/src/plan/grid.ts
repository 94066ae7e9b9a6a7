// Cutting work into tasks, and deciding how many threads it is worth.
import { roundUp } from '@warpweft/tensor/internal';

import type { Machine } from '../engine.js';
import type { Grid } from '../jobs/jobs.js';

/** A thread joins in about a microsecond if it is still spinning, and costs the caller a few if it is asleep. */
const MIN_CYCLES_PER_THREAD = 8000;
/** Enough for the others to make up for a thread that is held up. */
const TASKS_PER_THREAD = 8;

export function ceilDiv(value: number, divisor: number): number {
  return Math.ceil(value / divisor);
}

/** The largest multiple that is at most `value`, but at least one. */
export function roundDown(value: number, multiple: number): number {
  return Math.max(Math.floor(value / multiple), 1) * multiple;
}

/** The size of the fewest equal parts of `total` that are whole multiples and, if possible, at most `limit`. */
export function evenParts(total: number, limit: number, multiple = 1): number {
  return Math.max(roundUp(total / ceilDiv(total || 1, roundDown(limit, multiple)), multiple), multiple);
}

export function threadsFor(machine: Machine, cycles: number): number {
  return Math.max(Math.min(machine.threads, Math.floor(cycles / MIN_CYCLES_PER_THREAD)), 1);
}

export interface Extent {
  readonly batch: number;
  readonly rows: number;
  readonly columns: number;
}

/** A grid of such blocks. Many small matrices share a task. */
export function gridOf(
  { batch, rows, columns }: Extent,
  blockRows: number,
  blockColumns: number,
  threads: number,
): Grid {
  const blocks = ceilDiv(rows, blockRows) * ceilDiv(columns, blockColumns);
  const blockBatch =
    blocks > 1 ? 1 : threads === 1 ? batch : Math.max(Math.floor(batch / (threads * TASKS_PER_THREAD)), 1);
  return { batch, rows, columns, blockBatch, blockRows: Math.min(blockRows, rows), blockColumns };
}

/** How large a block may be, and what it costs beyond its rows × columns. */
export interface BlockModel {
  readonly rowStep: number;
  readonly columnStep: number;
  readonly maxRows: number;
  readonly maxColumns: number;
  /** Bringing in a column of b costs as much as multiplying it by this many rows. */
  readonly columnOverhead: number;
  /** Bringing in a row of a costs as much as multiplying it by this many columns. */
  readonly rowOverhead: number;
  /**
   * And as much as this many more where threads share rows. In a network, a thread that keeps the same rows from layer to
   * layer finds them in its own cache.
   */
  readonly sharingOverhead?: number;
}

/** Block sizes that cut `total` evenly: the largest allowed, and then smaller and smaller ones. */
function sizesToTry(total: number, limit: number, step: number, threads: number): number[] {
  const sizes = [evenParts(total, limit, step)];
  const fewest = ceilDiv(total, sizes[0]);
  for (let parts = fewest + 1; threads > 1 && parts <= fewest + TASKS_PER_THREAD * threads; parts++) {
    const size = roundUp(total / parts, step);
    if (size < sizes[sizes.length - 1]) sizes.push(size);
  }
  return sizes;
}

/** The grid that the threads should finish soonest: large blocks reuse more, and small ones share out better. */
export function balancedGrid(extent: Extent, model: BlockModel, threads: number): Grid {
  const { batch, rows, columns } = extent;
  let best = { time: Infinity, blockRows: 0, blockColumns: 0 };
  const columnSizes = sizesToTry(columns, model.maxColumns, model.columnStep, threads);
  for (const blockRows of sizesToTry(rows, model.maxRows, model.rowStep, threads)) {
    for (const blockColumns of columnSizes) {
      const [down, across] = [ceilDiv(rows, blockRows), ceilDiv(columns, blockColumns)];
      const total = batch * (rows + down * model.columnOverhead) * (columns + across * model.rowOverhead);
      const task =
        (Math.min(blockRows, rows) + model.columnOverhead) * (Math.min(blockColumns, columns) + model.rowOverhead);
      const tasks = batch * down * across;
      // Where each thread has only a task or two, none can make up for a last block that is short.
      const busy =
        tasks % threads === 0 && tasks <= 2 * threads ? tasks * task : (total * roundUp(tasks, threads)) / tasks;
      const sharing = (batch * down) % threads === 0 ? 0 : Math.min(blockRows, rows) * (model.sharingOverhead ?? 0);
      // Threads never run quite alike, so part of a task's time is lost at the end however evenly they divide.
      const time = busy / threads + sharing + task / 8;
      if (time < best.time) best = { time, blockRows, blockColumns };
    }
  }
  return gridOf(extent, best.blockRows, best.blockColumns, threads);
}
