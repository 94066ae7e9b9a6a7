// What Node can tell of the machine's memory.
import { totalmem } from 'node:os';

/** Below this, asking costs more than the answer is worth. */
const MIN_CHECKED_BYTES = 1 << 20;
/** The rest is for the system, and for the application's own objects. */
const USABLE_SHARE = 7 / 8;

let knownBytes: number | undefined;

/** The machine's memory, or the container's. */
export function machineBytes(): number {
  return (knownBytes ??= Math.min(totalmem(), process.constrainedMemory() || Infinity));
}

/** A system that overcommits grants any allocation, and ends the process later. So a shortage has to be foreseen. */
export function wouldRunShort(byteLength: number): boolean {
  return byteLength >= MIN_CHECKED_BYTES && process.memoryUsage.rss() + byteLength > USABLE_SHARE * machineBytes();
}
