// Windows resets a GPU that spends 2 s on one submit, and macOS fails a command buffer that holds up the display. So a
// long launch is cut into parts, and a queue submits as soon as it holds enough work.
import { bytesOf, foldGrid, type Grid, type Launch } from '@warpweft/kernel-ir';

import type { GpuTarget } from '../planning/target.js';
import type { Effort } from './driver.js';

/**
 * For each thread that fills the device. The slowest GPUs, at some 10¹¹ instructions a second, then take 0.2 to 0.7 s over
 * a part, and the fastest a few milliseconds, which still dwarfs the cost of a submit.
 */
export const WORK_PER_THREAD = 2 ** 21;
/** A queue submits once its commands' shares add up to this. A whole part has more. */
export const SHARE_PER_SUBMIT = 0.5;
/** An integrated GPU issues about this many instructions in the time that it moves a byte. */
const WORK_PER_BYTE = 8;

export interface Part extends Effort {
  readonly grid: Grid;
  /** Absent where the part is the whole launch. */
  readonly blocks?: readonly [first: number, end: number];
}

/** None for an empty launch, as in a rope of no pairs, since drivers refuse an empty grid. */
export function partsOf(launch: Launch, { maxGrid, maxLaunchWork = Infinity, threadsToFill }: GpuTarget): Part[] {
  const total = launch.blocks * launch.batch;
  if (total === 0) return [];
  const bytes = launch.buffers.reduce((sum, { span, element }) => sum + span * bytesOf(element), 0);
  const share = (total * launch.threads * launch.instructions + WORK_PER_BYTE * bytes) / maxLaunchWork;
  // A power of two makes whole waves on most GPUs, and less than one wave would take no less time.
  const size = 2 ** Math.floor(Math.log2(Math.max(total / share, threadsToFill / launch.threads, 1)));
  if (share <= 1 || size >= total) return [{ grid: foldGrid(launch, maxGrid), share, continues: false }];
  return Array.from({ length: Math.ceil(total / size) }, (_, part) => {
    const [first, end] = [part * size, Math.min((part + 1) * size, total)];
    const grid = foldGrid({ blocks: end - first, batch: 1 }, maxGrid);
    return { grid, blocks: [first, end], share: (share * (end - first)) / total, continues: part > 0 };
  });
}
