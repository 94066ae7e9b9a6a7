// An open file. Its first bytes stay in memory, where the parsers of headers read them as a Source.
import { allocateBytes } from '@warpweft/dtype/internal';
import { invalidFile, type Source } from '@warpweft/tensor/internal/io';

import { FIRST_BYTES, type Reader } from './readers/reader.js';
import { MAX_SKIPPED_BYTES } from './readers/stream.js';

export interface Range {
  readonly startByte: number;
  readonly endByte: number;
}

/** Calls `use` with memory that is good only during the call. */
export type Lender = (use: (target: Uint8Array) => void) => void;

/** A parser asked for bytes past the head. */
class Shortfall extends Error {
  readonly end: number;

  constructor(end: number) {
    super(`the head ends before byte ${end}`);
    this.end = end;
  }
}

export class Input implements Source {
  /** Opens every error message. */
  readonly name: string;
  readonly reader: Reader;
  /** The file's first bytes. */
  head: Uint8Array;
  readonly #signal: AbortSignal | undefined;
  /** What is still to be read, last first. */
  #expected: Range[] = [];

  constructor(name: string, reader: Reader, signal?: AbortSignal, head: Uint8Array = new Uint8Array()) {
    this.name = name;
    this.reader = reader;
    this.head = head;
    this.#signal = signal;
  }

  get byteLength(): number {
    return this.reader.byteLength;
  }

  read(start: number, end: number): Uint8Array {
    if (end > this.head.length) throw new Shortfall(end);
    return this.head.subarray(start, end);
  }

  /** Runs a parser of headers, and again with a longer head whenever it reads past that. */
  async parse<T>(parser: (source: Source) => T, firstBytes = FIRST_BYTES): Promise<T> {
    for (let end = firstBytes; ;) {
      await this.extendHead(end);
      try {
        return parser(this);
      } catch (error) {
        if (!(error instanceof Shortfall)) throw error;
        end = error.end;
      }
    }
  }

  /** Makes the head reach `end`, or else the end of the file. */
  async extendHead(end: number): Promise<void> {
    const [start, length] = [this.head.length, Math.min(end, this.byteLength)];
    if (length <= start) return;
    const head = allocateBytes(this.name, length);
    head.set(this.head);
    const reached = start + (await this.#readOn(head.subarray(start), start));
    this.#checkReached(reached, Math.min(length, this.byteLength));
    this.head = head.subarray(0, reached);
  }

  /** Says which ranges will be read next, in order, so that a server is asked for neighbours at once. */
  expect(ranges: readonly Range[]): void {
    this.#expected = [];
    for (const { startByte, endByte } of ranges.toReversed()) {
      const next = this.#expected.at(-1);
      const joined = next && next.startByte - endByte <= MAX_SKIPPED_BYTES ? this.#expected.pop() : undefined;
      this.#expected.push({ startByte, endByte: Math.max(endByte, joined?.endByte ?? 0) });
    }
  }

  /** A range inside the file: a view of the head, or else of `buffer`. */
  async bytes(start: number, end: number, buffer?: Uint8Array): Promise<Uint8Array> {
    this.#signal?.throwIfAborted();
    if (end <= this.head.length) return this.head.subarray(start, end);
    const length = end - start;
    const target = buffer && buffer.length >= length ? buffer.subarray(0, length) : allocateBytes(this.name, length);
    const known = this.head.subarray(start);
    target.set(known);
    const rest = start + known.length;
    this.#checkReached(rest + (await this.#readOn(target.subarray(known.length), rest)), end);
    return target;
  }

  /** Reads from `start` straight into memory that is only lent. False if this file cannot. */
  async readInto(lend: Lender, start: number): Promise<boolean> {
    const read = await this.reader.blocking?.();
    if (!read) return false;
    this.#signal?.throwIfAborted();
    lend((target) => this.#checkReached(start + read(target, start), start + target.length));
    return true;
  }

  /** Finds the length where the server does not give it, by reading to the end. */
  async measure(): Promise<number> {
    if (this.byteLength === Infinity) await this.#readOn(new Uint8Array(1), Number.MAX_SAFE_INTEGER - 1);
    return this.byteLength;
  }

  /** Lets go of what the reader holds. A later read opens the file again. */
  async close(): Promise<void> {
    await this.reader.close?.();
  }

  #readOn(target: Uint8Array, start: number): Promise<number> {
    this.#signal?.throwIfAborted();
    while ((this.#expected.at(-1)?.endByte ?? Infinity) <= start) this.#expected.pop();
    const next = this.#expected.at(-1);
    return this.reader.read(target, start, next && next.startByte <= start ? next.endByte : start);
  }

  #checkReached(reached: number, end: number): void {
    if (reached >= end) return;
    const length = Math.min(reached, this.byteLength);
    throw invalidFile(this, `the file is cut off: it ends after ${length} bytes, but needs at least ${end}`);
  }
}
