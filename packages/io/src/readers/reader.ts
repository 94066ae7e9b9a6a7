// Where a file's bytes come from: memory, a Blob, a disk, a server, or a member of an archive.
import { invalidFile } from '@warpweft/tensor/internal/io';

export interface Reader {
  /** Infinity until the end is reached, if a server does not give it. */
  readonly byteLength: number;
  /** Set where going back means starting again, and going on means reading all that lies between. */
  readonly isSequential?: boolean;
  /** Fills `target` unless the file ends first, and gives the count. The caller means to read on up to `until`. */
  read(target: Uint8Array, start: number, until: number): Promise<number>;
  /** Lets the event loop turn, then gives a `read` that blocks, for a target that is lent only for a call. */
  blocking?(): Promise<(target: Uint8Array, start: number) => number>;
  /** Lets go of the descriptor or the connection. A later read takes a new one. */
  close?(): Promise<void>;
}

/** A file that is not yet open. */
export interface Place {
  /** Stands for the file in messages. */
  readonly label: string;
  /** The last part of its path. */
  readonly fileName?: string;
  /** The file itself, where it is in memory. */
  readonly bytes?: Uint8Array;
  /** `name` opens error messages. */
  open(name: string, intent: Intent): Promise<Reader>;
  /** A file in this one's folder, or below it. */
  beside?(segments: readonly string[]): Place;
}

export interface Intent {
  /** Whether much of the file may stay unread. */
  readonly isPartial: boolean;
  readonly signal?: AbortSignal;
}

/** The first read of any file. It covers the header of most. */
export const FIRST_BYTES = 2 ** 14;

export function changedWhileRead(name: string): Error {
  return invalidFile({ name }, 'the file changed while it was being read');
}
