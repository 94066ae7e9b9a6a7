// How a block of attention is cut among its threads.
//
// A block owns some rows, each one query of one head, and some columns of their results. Its threads stand in groups of
// `lanes`. A group owns `threadRows` rows, and its lanes take turns at the runs of keys, and then at those of columns.
import { bytesOf, type FloatType } from '@warpweft/kernel-ir';

import type { GpuTarget } from '../planning/target.js';

/** Neighbouring elements that move together. */
export const RUN = 4;
/** Columns of q and k that are staged at once. */
export const DEPTH = 32;

export interface AttentionTile {
  readonly rows: number;
  readonly keys: number;
  readonly lanes: number;
  /** 1, 2 or 4. */
  readonly threadRows: number;
}

/** Where the time goes to streaming keys and values. */
const FEW_ROWS: readonly AttentionTile[] = [
  { rows: 4, keys: 64, lanes: 16, threadRows: 1 },
  { rows: 8, keys: 64, lanes: 16, threadRows: 2 },
  { rows: 16, keys: 64, lanes: 16, threadRows: 4 },
];
const WIDE: AttentionTile = { rows: 64, keys: 64, lanes: 8, threadRows: 4 };
/** Fits the 16 KiB of shared memory that every device has, and leaves registers for float64. */
const NARROW: AttentionTile = { rows: 64, keys: 32, lanes: 8, threadRows: 4 };

/** How many bytes of results one thread keeps in registers. */
const MAX_SUM_BYTES = 256;

export function threadsOf({ rows, lanes, threadRows }: AttentionTile): number {
  return (rows / threadRows) * lanes;
}

/** Elements of the two shared arrays: for queries and then weights, and for keys and then values. */
export function sharedLengthsOf({ rows, keys }: AttentionTile): [number, number] {
  return [rows * (Math.max(DEPTH, keys) + 1), keys * (DEPTH + 1)];
}

export function tileFor(rows: number, type: FloatType, { maxSharedBytes }: GpuTarget): AttentionTile {
  const few = FEW_ROWS.find((tile) => rows <= tile.rows);
  if (few) return few;
  const [first, second] = sharedLengthsOf(WIDE);
  const reduction = WIDE.rows * WIDE.lanes;
  return type === 'f32' && (first + second + reduction) * bytesOf(type) <= maxSharedBytes ? WIDE : NARROW;
}

/** Results that are too wide for the registers are cut into equal parts, each of which works out the scores again. */
export function columnsFor({ lanes, threadRows }: AttentionTile, valueWidth: number, type: FloatType): number {
  const runs = Math.ceil(valueWidth / (lanes * RUN)) || 1;
  const maxRuns = Math.min(MAX_SUM_BYTES / (threadRows * RUN * bytesOf(type)), 8);
  return Math.ceil(runs / Math.ceil(runs / maxRuns)) * lanes * RUN;
}
