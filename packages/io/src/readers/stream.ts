// Reads by position from streams, which only go forward. It opens another when the one that it has will not do.
import { invalidFile } from '@warpweft/tensor/internal/io';

import type { Reader } from './reader.js';

/** Reading past this much costs less than another request does. */
export const MAX_SKIPPED_BYTES = 2 ** 16;

const NOTHING = /* @__PURE__ */ new Uint8Array();

/** A stream of the bytes from `start` to `end` of a file. */
export interface Span {
  readonly start: number;
  readonly end: number;
  /** The next chunk, which is good until the next call, or undefined after the last. */
  next(): Promise<Uint8Array | undefined>;
  cancel?(): Promise<void>;
}

/** Gives a span that holds `start`, and if it can, no more than the range. */
export type OpenSpan = (start: number, end: number) => Promise<Span>;

export class StreamReader implements Reader {
  byteLength: number;
  readonly isSequential: boolean;
  readonly #name: string;
  readonly #open: OpenSpan;
  #span: Span | undefined;
  /** What is left of the last chunk, and where in the file that starts. */
  #chunk: Uint8Array = NOTHING;
  #position: number;

  constructor(name: string, file: { byteLength: number; isSequential: boolean }, open: OpenSpan, first?: Span) {
    this.byteLength = file.byteLength;
    this.isSequential = file.isSequential;
    this.#name = name;
    this.#open = open;
    this.#span = first;
    this.#position = first?.start ?? 0;
  }

  async read(target: Uint8Array, start: number, until: number): Promise<number> {
    const end = Math.min(start + target.length, this.byteLength);
    let wanted = start;
    while (wanted < end) {
      const span = this.#spanAt(wanted) ?? (await this.#reopen(wanted, Math.max(end, until)));
      const chunk = this.#chunk.length > 0 ? this.#chunk : await span.next();
      if (!chunk) {
        if (this.byteLength === Infinity) this.byteLength = this.#position;
        break;
      }
      const skipped = Math.min(wanted - this.#position, chunk.length);
      const taken = chunk.subarray(skipped, skipped + end - wanted);
      target.set(taken, wanted - start);
      wanted += taken.length;
      this.#position += skipped + taken.length;
      this.#chunk = chunk.subarray(skipped + taken.length);
    }
    if (wanted > start && wanted === this.byteLength) await this.#checkEnd();
    return wanted - start;
  }

  async close(): Promise<void> {
    const span = this.#span;
    this.#span = undefined;
    this.#chunk = NOTHING;
    await span?.cancel?.();
  }

  #spanAt(position: number): Span | undefined {
    const skipped = position - this.#position;
    const isNear = skipped >= 0 && (this.isSequential || skipped <= MAX_SKIPPED_BYTES);
    return isNear && this.#span && position < this.#span.end ? this.#span : undefined;
  }

  async #reopen(start: number, end: number): Promise<Span> {
    await this.close();
    this.#span = await this.#open(start, Math.min(end, this.byteLength));
    this.#position = this.#span.start;
    return this.#span;
  }

  /** A stream reports a wrong checksum only when it is asked for more than it has. */
  async #checkEnd(): Promise<void> {
    let chunk: Uint8Array | undefined = this.#chunk;
    while (chunk?.length === 0) chunk = await this.#span?.next();
    if (chunk) throw invalidFile({ name: this.#name }, `it has more than the ${this.byteLength} bytes that it claims`);
  }
}
