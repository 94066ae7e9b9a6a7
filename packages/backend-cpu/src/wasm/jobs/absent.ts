// A kernel multiplies an absent factor as zero, which makes NaN of an infinite one. Where such terms are to be left
// out, the sums that came out NaN are done again without them.
import { byteWidth } from '@warpweft/dtype';

import type { GemmJob, Terms } from '../../jobs/jobs.js';
import { countOf } from '../../jobs/matrix.js';
import { ZEROS } from '../emit/instructions.js';
import { emitAnyNonFinite } from '../kernels/finish.js';
import { OVERWRITE, RESUME } from '../kernels/broadcast.js';
import { Addressing } from './addressing.js';
import { multiplierOf } from './multiply.js';
import type { Block, Frame, Rows, Setup } from './setup.js';
import { moveOf } from './transfer.js';

export type Fallback = (frame: Frame, block: Block, sums: Rows) => void;

export function fallbackOf(setup: Setup, { kernel, grid }: GemmJob, terms: Terms): Fallback {
  const [a, b] = [new Addressing(terms.a), new Addressing(terms.b)];
  const [rows, depth, columns] = [terms.a.rows, terms.a.columns, terms.b.columns].map(countOf);
  const width = byteWidth(kernel.sum);
  const anyNonFinite = setup.library.get(emitAnyNonFinite, kernel.sum);
  const widen = moveOf(setup, a.dtype, kernel.sum);
  // One term at a time, by the job's own arithmetic.
  const multiply = multiplierOf(setup, { ...kernel, form: 'broadcast', rhs: kernel.lhs }, 1);
  const factors = setup.reserve(2, width);

  function redo(frame: Frame, place: number, sum: Rows, isNaN: () => boolean): void {
    const [batch, row, column] = [
      Math.floor(place / columns / rows),
      Math.floor(place / columns) % rows,
      place % columns,
    ];
    const [left, right] = [factors.in(frame, 0), { ...factors.in(frame, 1), panel: 0 }];
    multiply(left, right, sum, 1, 1, 0, OVERWRITE);
    for (let k = 0; k < depth && !isNaN(); k++) {
      const [x, y] = [a.find(frame, batch, row, k), b.find(frame, batch, k, column)];
      if (terms.skipsAbsent && (x === undefined || y === undefined)) continue;
      widen(x ?? ZEROS, 0, 0, left.address, 0, 0, 1, 1);
      widen(y ?? ZEROS, 0, 0, right.address, 0, 0, 1, 1);
      multiply(left, right, sum, 1, 1, 1, RESUME);
    }
  }

  return (frame, block, { address, pitch }) => {
    if (!anyNonFinite(address, pitch, block.rows, block.columns)) return;
    for (let i = 0; i < block.rows; i++) {
      const Sums = width === 4 ? Float32Array : Float64Array;
      const sums = new Sums(setup.library.memory.buffer as ArrayBuffer, address + i * pitch, block.columns);
      for (let j = 0; j < block.columns; j++) {
        const isNaN = (): boolean => Number.isNaN(sums[j]);
        const sum = { address: sums.byteOffset + j * width, pitch };
        if (isNaN())
          redo(frame, (block.batch * grid.rows + block.row + i) * grid.columns + block.column + j, sum, isNaN);
      }
    }
  };
}
