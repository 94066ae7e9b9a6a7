// From GGUF blocks to a panel's, by the planner's table of moves.
import type { PanelField } from '../../../jobs/quantized.js';
import { i32 } from '../../emit/instructions.js';
import type { Emitter } from '../library.js';

/** Takes one block from each of `rows` rows. */
export type Repack = (source: number, pitch: number, rows: number, block: number) => void;

export const emitRepack: Emitter<readonly PanelField[], Repack> = (k, fields) => {
  const [source, pitch, rows, block] = k.parameters(4);
  const row = k.let(0);
  k.take(rows, 1, () => {
    for (const { at, bytes, moves } of fields) {
      const bits = moves
        .map(({ from, rotation, mask }) => i32.and(i32.rotateLeft(i32.load(source, from), rotation), mask))
        .reduce((all, some) => i32.or(all, some));
      k.do(i32.store(bytes, i32.add(block, i32.mul(row, bytes)), bits, at));
    }
    k.advance(source, pitch);
    k.advance(row, 1);
  });
};
