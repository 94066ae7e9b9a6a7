// Work that goes to a GPU at once, and fails as one. The GPU carries on after a failure, so each buffer keeps the batch
// that last wrote it: what that batch left, and all that was computed from it, is never passed off as a result.

export class Batch {
  hasEnded = false;
  /** Its own, or that of a batch whose results it read. */
  failure: Error | undefined;
  readonly #sources = new Set<Batch>();

  /** Notes that a command is to read what `source` wrote. Throws if that is known to have failed. */
  readsFrom(source: Batch | undefined): void {
    if (source?.failure) throw source.failure;
    if (source && source !== this && !source.hasEnded) this.#sources.add(source);
  }

  /** Batches end in their order. */
  end(failure?: Error): void {
    this.hasEnded = true;
    this.failure = failure;
    for (const source of this.#sources) this.failure ??= source.failure;
    this.#sources.clear();
  }
}
