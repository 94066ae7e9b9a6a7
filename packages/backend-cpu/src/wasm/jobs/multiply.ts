// Running a microkernel down any number of rows.
import type { Microkernel } from '../../jobs/jobs.js';
import { emitDot } from '../kernels/dot.js';
import { emitBroadcast, type MicrokernelCall } from '../kernels/broadcast.js';
import type { Rhs } from './rhs.js';
import type { Rows, Setup } from './setup.js';

/** As a MicrokernelCall, with `depth` in elements. */
export type Multiply = (a: Rows, b: Rhs, c: Rows, rows: number, columns: number, depth: number, update: number) => void;

export function multiplierOf({ library }: Setup, kernel: Microkernel, mr: number): Multiply {
  const emit = kernel.form === 'dot' ? emitDot : emitBroadcast;
  const byRows = new Array<MicrokernelCall | undefined>(mr + 1).fill(undefined);
  return (a, b, c, rows, columns, depth, update) => {
    const groups = Math.ceil(depth / kernel.kr);
    for (let row = 0, count; row < rows; row += count) {
      count = Math.min(mr, rows - row);
      const call = (byRows[count] ??= library.get(emit, { kernel, rows: count }));
      // prettier-ignore
      call(a.address + row * a.pitch, a.pitch, b.address, b.pitch, b.panel, c.address + row * c.pitch, c.pitch,
        groups, columns, update);
    }
  };
}
