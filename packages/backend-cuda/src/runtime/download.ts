// A download lands in page-locked memory, and locking pages holds up the calling thread. So a large one goes in parts
// through two small blocks, from a copy on the GPU that keeps the values of its moment.
import type { CudaContext } from '../driver/interface.js';
import { isOutOfMemory, type Allocation, type Allocator } from './allocator.js';

const PART_BYTES = 16 * 2 ** 20;
/** One crosses the bus while the other is copied out of its block. */
const PARTS_UNDER_WAY = 2;

export async function download(
  context: CudaContext,
  allocator: Allocator,
  address: bigint,
  target: Uint8Array,
): Promise<void> {
  if (!context.copy || target.length <= PARTS_UNDER_WAY * PART_BYTES) return context.download(address, target);
  let snapshot: Allocation;
  try {
    snapshot = allocator.allocate(target.length);
  } catch (error) {
    if (!isOutOfMemory(error)) throw error;
    return context.downloadSync(address, target); // A read that blocks is better than none.
  }
  const downloadParts = async (_: unknown, first: number): Promise<void> => {
    for (let start = first * PART_BYTES; start < target.length; start += PARTS_UNDER_WAY * PART_BYTES) {
      await context.download(snapshot.address + BigInt(start), target.subarray(start, start + PART_BYTES));
    }
  };
  try {
    context.copy(snapshot.address, address, target.length);
    const outcomes = await Promise.allSettled(Array.from({ length: PARTS_UNDER_WAY }, downloadParts));
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
  } finally {
    allocator.free(snapshot);
  }
}
