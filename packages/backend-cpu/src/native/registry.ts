// A set that can be walked, and keeps nothing alive. A WeakRef would hold its target until the event loop's next turn,
// so within one synchronous loop nothing could be collected. The addon's handles do not.
import type { Registry } from '../engine.js';
import type { Session } from './addon.js';

const MIN_SWEPT_SIZE = 1024;

export class WeakRegistry<T extends object> implements Registry<T> {
  readonly #session: Session;
  readonly #handleOf = new WeakMap<T, number>();
  readonly #handles = new Set<number>();
  #sweepAt = MIN_SWEPT_SIZE;

  constructor(session: Session) {
    this.#session = session;
  }

  add(item: T): void {
    if (this.#handles.size >= this.#sweepAt) this.#sweepAt = Math.max(2 * [...this].length, MIN_SWEPT_SIZE);
    const handle = this.#session.weakHandle(item);
    this.#handleOf.set(item, handle);
    this.#handles.add(handle);
  }

  delete(item: T): void {
    const handle = this.#handleOf.get(item);
    if (handle !== undefined) this.#drop(handle);
  }

  *[Symbol.iterator](): Iterator<T> {
    for (const handle of this.#handles) {
      const item = this.#session.deref(handle);
      if (item) yield item as T;
      else this.#drop(handle);
    }
  }

  #drop(handle: number): void {
    this.#handles.delete(handle);
    this.#session.dropHandle(handle);
  }
}
