// How a block of a reaches the kernel: where it lies if the kernel can read that, and otherwise packed.
import { byteWidth } from '@warpweft/dtype';

import type { GemmJob } from '../../jobs/jobs.js';
import { ZEROS } from '../emit/instructions.js';
import type { Block, Frame, Rows, Setup } from './setup.js';
import { Gather, moveOf } from './transfer.js';

export type PresentLhs = (frame: Frame, block: Block) => Rows;

export function lhsPresenterOf(setup: Setup, { a, kernel: { lhs, kr }, depth, mc, kc }: GemmJob): PresentLhs {
  const width = byteWidth(lhs);
  if (!a) {
    const ones = setup.table([...new Int32Array(new (width === 4 ? Float32Array : Float64Array)(kc).fill(1).buffer)]);
    return (frame) => ({ address: ones(frame), pitch: 0 });
  }
  const [source, clear] = [new Gather(setup, a, lhs), moveOf(setup, lhs, lhs)];
  const buffer = source.isInPlace && depth % kr === 0 ? undefined : setup.reserve(mc, kc * width);
  return (frame, block) => {
    const rows = source.view(frame, block, buffer);
    // Zeros pad k to a multiple of kr, so what b has there does not matter.
    const rest = block.columns % kr;
    if (rest > 0) clear(ZEROS, 0, 0, rows.address + block.columns * width, rows.pitch, width, block.rows, kr - rest);
    return rows;
  };
}
