// What a kernel writes must not be what it has still to read.
import { coincides, overlaps } from '../geometry/overlap.js';
import { invalidArgument } from '../options.js';
import type { View } from '../runtime/runtime.js';

/** How many bytes after `first` the view `second` starts, or undefined where they are in different memory. */
function distanceBetween(first: View, second: View): number | undefined {
  if (first.storage === second.storage) return second.byteOffset - first.byteOffset;
  const { backend } = first.runtime;
  if ((first.storage.token && second.storage.token) || !backend.locate) return undefined;
  const [from, to] = [backend.locate(first.buffer), backend.locate(second.buffer)];
  if (from.memory !== to.memory) return undefined;
  return to.byteOffset + second.byteOffset - (from.byteOffset + first.byteOffset);
}

/** Whether two views start at the same element of the same memory. */
export function startsAt(first: View, second: View): boolean {
  return distanceBetween(first, second) === 0;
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
