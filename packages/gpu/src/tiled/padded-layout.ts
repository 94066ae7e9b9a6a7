// A tile for matrix instructions that load in either orientation. It lies in shared memory as its operand does in
// global memory, in one stage, with some elements after each row against bank conflicts.
import { DEPTH } from '../product/contraction.js';
import type { SharedTile } from './parts.js';

export interface PaddedLayout {
  /** Elements from one row to the next. */
  readonly pitch: number;
  readonly length: number;
  readonly indexOf: SharedTile['indexOf'];
}

export function paddedLayout(lines: number, blockK: number, along: number, padding: number): PaddedLayout {
  const [rows, width] = along === DEPTH ? [lines, blockK] : [blockK, lines];
  const pitch = width + padding;
  return {
    pitch,
    length: rows * pitch,
    indexOf: (_, line, depth) => (along === DEPTH ? line.fma(pitch, depth) : depth.fma(pitch, line)),
  };
}
