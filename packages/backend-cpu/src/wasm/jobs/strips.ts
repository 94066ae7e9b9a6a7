// Running a microkernel down any number of rows.
import type { Microkernel } from '../../jobs/jobs.js';
import { emitDot } from '../kernels/dot.js';
import { emitStrip, type Strip } from '../kernels/strip.js';
import type { Rhs } from './rhs.js';
import type { Rows, Setup } from './setup.js';

/** As a Strip, with `depth` in elements. */
export type Multiply = (a: Rows, b: Rhs, c: Rows, rows: number, columns: number, depth: number, update: number) => void;

export function multiplierOf({ library }: Setup, kernel: Microkernel, stripRows: number): Multiply {
  const emit = kernel.form === 'dot' ? emitDot : emitStrip;
  const strips = new Array<Strip | undefined>(stripRows + 1).fill(undefined);
  return (a, b, c, rows, columns, depth, update) => {
    const groups = Math.ceil(depth / kernel.group);
    for (let row = 0, count; row < rows; row += count) {
      count = Math.min(stripRows, rows - row);
      const strip = (strips[count] ??= library.get(emit, { kernel, rows: count }));
      // prettier-ignore
      strip(a.address + row * a.pitch, a.pitch, b.address, b.pitch, b.panel, c.address + row * c.pitch, c.pitch,
        groups, columns, update);
    }
  };
}
