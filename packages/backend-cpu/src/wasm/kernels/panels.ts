// Cuts rows of b into panels.
import { range } from '../emit/builder.js';
import { i32, load, store, VECTOR_BYTES, zip } from '../emit/instructions.js';
import type { Emitter } from './library.js';

export interface PanelsSpec {
  /** Of an element, in bytes. */
  readonly width: number;
  readonly nr: number;
  /** 1, or 2 to interleave pairs of rows. */
  readonly kr: number;
}

/** Reads and writes whole panels and whole groups. */
export type Panels = (
  from: number,
  pitch: number,
  to: number,
  panelBytes: number,
  groups: number,
  panels: number,
) => void;

export const emitPanels: Emitter<PanelsSpec, Panels> = (k, { width, nr, kr }) => {
  const [from, pitch, to, panelBytes, groups, panels] = k.parameters(6);
  const rowBytes = nr * width;
  const bytes = Math.min(rowBytes, VECTOR_BYTES);
  k.take(panels, 1, () => {
    const [source, target, remaining] = [from, to, groups].map((start) => k.let(start));
    k.take(remaining, 1, () => {
      let pieces = range(rowBytes / bytes).map((v) => load(bytes, source, v * bytes));
      if (kr === 2) {
        const [even, odd] = [source, i32.add(source, pitch)].map((row) => k.let(load(bytes, row)));
        pieces = [0, nr / 2].map((start) => zip(even, odd, width, start));
      }
      pieces.forEach((piece, v) => k.do(store(bytes, target, piece, v * bytes)));
      k.advance(source, i32.mul(pitch, kr));
      k.advance(target, kr * rowBytes);
    });
    k.advance(from, rowBytes);
    k.advance(to, panelBytes);
  });
};
