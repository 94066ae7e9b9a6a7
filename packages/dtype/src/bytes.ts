// Host memory. Every platform that runs Node or a browser is little-endian, so typed arrays are the stored form.
import { WarpweftError } from './error.js';
import { show } from './show.js';

export type Bytes = ArrayBufferLike | ArrayBufferView;

/** The bytes of a buffer or a view from any realm, not copied. */
export function viewBytes(operation: string, bytes: unknown): Uint8Array {
  const isBuffer = /ArrayBuffer]$/.test(Object.prototype.toString.call(bytes));
  if (!isBuffer && !ArrayBuffer.isView(bytes)) {
    throw new WarpweftError(
      'INVALID_ARGUMENT',
      `${operation}: expected a Uint8Array or an ArrayBuffer, got ${show(bytes)}`,
    );
  }
  try {
    if (!ArrayBuffer.isView(bytes)) return new Uint8Array(bytes as ArrayBuffer);
    // A typed array whose buffer has shrunk past it claims to be empty. Only its methods throw.
    if (bytes.byteLength === 0) (bytes as Partial<Uint8Array>).keys?.();
    return new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  } catch (cause) {
    throw new WarpweftError('INVALID_ARGUMENT', `${operation}: the ArrayBuffer is detached or was resized`, { cause });
  }
}

/** Runs an allocation, and turns the runtime's refusal into ours. */
export function allocateHost<T>(operation: string, byteLength: number, allocate: () => T): T {
  try {
    return allocate();
  } catch (cause) {
    if (cause instanceof WarpweftError) throw cause;
    const limit = byteLength > 2 ** 32 ? '; one array holds at most 4 GiB in Node 20 and in some browsers' : '';
    throw new WarpweftError('OUT_OF_MEMORY', `${operation}: could not allocate ${byteLength} bytes${limit}`, { cause });
  }
}

export function allocateBytes(operation: string, byteLength: number): Uint8Array {
  return allocateHost(operation, byteLength, () => new Uint8Array(byteLength));
}
