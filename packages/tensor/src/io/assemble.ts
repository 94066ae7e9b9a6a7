import { allocateHost } from '@warpweft/dtype/internal';

import type { Tensor } from '../tensor.js';

/** A file of a header and the elements of each tensor in turn, as they are when this is called. */
export async function assemble(
  operation: string,
  header: Uint8Array,
  tensors: readonly Tensor[],
): Promise<Uint8Array<ArrayBuffer>> {
  const parts = [header, ...(await Promise.all(tensors.map((tensor) => tensor.readBytes())))];
  const byteLength = parts.reduce((sum, part) => sum + part.length, 0);
  const file = allocateHost(operation, byteLength, () => new Uint8Array(byteLength));
  let position = 0;
  for (const part of parts) {
    file.set(part, position);
    position += part.length;
  }
  return file;
}
