// The rules for what may be written: nothing constant, no element twice, and nothing that is still to be read.
import { show } from '@warpweft/dtype/internal';

import type { Layout } from '../geometry/layout.js';
import { coincides, overlaps, overlapsItself } from '../geometry/overlap.js';
import { invalidArgument } from '../options.js';
import type { View } from '../runtime/runtime.js';

export function checkWritable(operation: string, name: string, layout: Layout): void {
  if (layout.constant)
    throw invalidArgument(operation, `${name} is constant and cannot be written; copy() gives one that can`);
  if (overlapsItself(layout)) {
    const view = `shape ${show(layout.shape)}, strides ${show(layout.strides)}`;
    throw invalidArgument(
      operation,
      `${name} overlaps itself (${view}) and cannot be written; copy() gives one that can`,
    );
  }
}

/** How many bytes after `first` the view `second` starts, or undefined where they are in different memory. */
function distanceBetween(first: View, second: View): number | undefined {
  if (first.storage === second.storage) return second.byteOffset - first.byteOffset;
  const { backend } = first.runtime;
  if ((first.storage.token && second.storage.token) || !backend.locate) return undefined;
  const [from, to] = [backend.locate(first.buffer), backend.locate(second.buffer)];
  if (from.memory !== to.memory) return undefined;
  return to.byteOffset + second.byteOffset - (from.byteOffset + first.byteOffset);
}

/** Refuses an input that shares memory with `out`, unless it may be, and is, exactly `out`. */
export function checkApart(operation: string, name: string, input: View, out: View, inPlace: readonly string[]): void {
  const distance = distanceBetween(out, input);
  if (distance === undefined) return;
  if (distance === 0 && inPlace.includes(name) && coincides(out.layout, input.layout)) return;
  if (overlaps(out.layout, input.layout, distance)) {
    throw invalidArgument(operation, `out overlaps ${name}; write to another tensor, or pass a copy() of ${name}`);
  }
}
