/** The promises that a device has to wait for before it closes. */
export class UnderWay {
  readonly #promises = new Set<Promise<unknown>>();

  add<Result>(work: Promise<Result>): Promise<Result> {
    this.#promises.add(work);
    return work.finally(() => this.#promises.delete(work));
  }

  /** Never rejects: each failure belongs to whoever started that work. */
  async settled(): Promise<void> {
    await Promise.allSettled(this.#promises);
  }
}
