// A file that is read by ranges, so that it never has to be in memory whole.
import { WarpweftError } from '@warpweft/dtype';
import { viewBytes } from '@warpweft/dtype/internal';

export interface Source {
  /** Opens every error message. */
  readonly name: string;
  /** Infinity for a download whose length the server does not give. */
  readonly byteLength: number;
  /** A range inside the file. The bytes are read-only, and good until the next call. */
  read(start: number, end: number): Uint8Array;
}

export function memorySource(name: string, bytes: unknown): Source {
  const view = viewBytes(name, bytes);
  return { name, byteLength: view.length, read: (start, end) => view.subarray(start, end) };
}

export function invalidFile({ name }: Pick<Source, 'name'>, problem: string, cause?: unknown): WarpweftError {
  return new WarpweftError('INVALID_FILE', `${name}: ${problem}`, cause === undefined ? undefined : { cause });
}

/** Refuses a file that ends before `part` of it does. */
export function checkReaches(source: Source, end: number, part: string): void {
  if (end <= source.byteLength) return;
  throw invalidFile(source, `the file is cut off: it has ${source.byteLength} bytes, but needs ${end} for ${part}`);
}

/** The bytes of a header that follows its own length, a little-endian integer of `width` bytes at `start`. */
export function readHeader(source: Source, start: number, width: number, limitBytes: number): Uint8Array {
  const headerStart = start + width;
  checkReaches(source, headerStart, 'the length of its header');
  const length = source.read(start, headerStart).reduceRight((high, byte) => high * 256 + byte, 0);
  checkReaches(source, headerStart + length, 'its header');
  checkHeaderLength(source.name, length, limitBytes);
  return source.read(headerStart, headerStart + length);
}

export function checkHeaderLength(operation: string, length: number, limitBytes: number): void {
  if (length > limitBytes) throw beyondLimit(operation, `${length} bytes`, limitBytes);
}

export function beyondLimit(operation: string, contents: string, limit: number): WarpweftError {
  return new WarpweftError('LIMIT_EXCEEDED', `${operation}: the header has ${contents}; the limit is ${limit}`);
}
