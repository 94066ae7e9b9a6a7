// How far the caller of a background device may run ahead of its queue.
//
// One that never waits could queue more than memory holds. So work is counted off in windows, of so many runs or so much
// memory, and a window ends by waiting for the one before it. A caller that keeps up with its results never waits.

const RUNS_PER_WINDOW = 1 << 16;

export class Throttle {
  /** How many calls of `access` are open. While the application sees the memory, nothing may stay queued. */
  accessDepth = 0;
  readonly #bytesPerWindow: number;
  #runs = 0;
  #bytes = 0;

  constructor(bytesPerWindow: number) {
    this.#bytesPerWindow = bytesPerWindow;
  }

  /** Counts runs that were just queued and memory that they hold, and gives how many runs may be left in the queue. */
  count(runs: number, byteLength: number): number {
    if (this.accessDepth > 0) return 0;
    const windowRuns = (this.#runs += runs);
    if (windowRuns < RUNS_PER_WINDOW && (this.#bytes += byteLength) < this.#bytesPerWindow) return Infinity;
    this.#runs = this.#bytes = 0;
    return windowRuns;
  }
}
