// Files that the application hands over whole.
import { invalidFile } from '@warpweft/tensor/internal/io';

import type { Place, Reader } from './reader.js';

export function bytesPlace(bytes: Uint8Array): Place {
  // The bytes serve every read themselves, unless their buffer is detached meanwhile.
  const reader: Reader = { byteLength: bytes.length, read: async () => 0 };
  return { label: '', bytes, open: async () => reader };
}

export function blobPlace(blob: Blob & { name?: string }): Place {
  const open = async (name: string): Promise<Reader> => ({
    byteLength: blob.size,
    async read(target, start) {
      try {
        const bytes = new Uint8Array(await blob.slice(start, start + target.length).arrayBuffer());
        target.set(bytes);
        return bytes.length;
      } catch (cause) {
        throw invalidFile({ name }, `the Blob cannot be read: ${(cause as Error).message}`, cause);
      }
    },
  });
  return { label: blob.name ?? '', fileName: blob.name, open };
}
