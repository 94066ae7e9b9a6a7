/** Freed buffers, kept for reuse by size class. Beyond its capacity it releases the oldest classes first. */
export class BufferPool<Buffer> {
  bytes = 0;
  readonly #capacityBytes: number;
  readonly #release: (buffer: Buffer) => void;
  readonly #classes = new Map<number, Buffer[]>();

  constructor(capacityBytes: number, release: (buffer: Buffer) => void = () => undefined) {
    this.#capacityBytes = capacityBytes;
    this.#release = release;
  }

  /** The size to allocate for a request: a multiple of 64 bytes, and beyond that at most an eighth more. */
  static sizeClass(byteLength: number): number {
    const step = byteLength <= 1024 ? 64 : 2 ** (Math.floor(Math.log2(byteLength)) - 3);
    return Math.max(Math.ceil(byteLength / step), 1) * step;
  }

  take(sizeClass: number): Buffer | undefined {
    const buffer = this.#classes.get(sizeClass)?.pop();
    if (buffer !== undefined) this.bytes -= sizeClass;
    return buffer;
  }

  give(sizeClass: number, buffer: Buffer): void {
    if (sizeClass > this.#capacityBytes) return this.#release(buffer);
    const buffers = this.#classes.get(sizeClass);
    if (buffers) buffers.push(buffer);
    else this.#classes.set(sizeClass, [buffer]);
    this.bytes += sizeClass;
    if (this.bytes > this.#capacityBytes) this.trim(this.#capacityBytes);
  }

  /** Releases buffers until at most `keptBytes` remain. */
  trim(keptBytes = 0): void {
    for (const [sizeClass, buffers] of this.#classes) {
      while (this.bytes > keptBytes && buffers.length > 0) this.#release(this.take(sizeClass) as Buffer);
      if (buffers.length === 0) this.#classes.delete(sizeClass);
    }
  }
}
