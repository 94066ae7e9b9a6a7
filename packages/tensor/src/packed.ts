/// <reference lib="esnext.disposable" preserve="true" />
// What a device, its scopes and `gather` know of a matrix in the device's own layout. Package quant makes them.
import type { Device } from './device.js';
import type { Operation } from './operations/operation.js';
import { invalidArgument } from './options.js';
import { markAsOurs } from './runtime/copies.js';
import { View } from './runtime/runtime.js';

/** The view behind a packed matrix, live or not; undefined for anything else. */
export let peekPacked: (value: unknown) => View | undefined;

/** Owns a constant view of opaque bytes, whose layout has a `packing`. */
export abstract class PackedMatrix {
  readonly shape: readonly number[];
  /** On the device, with any padding. */
  readonly byteLength: number;
  readonly #view: View;
  readonly #gather: Operation;

  static {
    markAsOurs(this.prototype);
    peekPacked = (value) => (typeof value === 'object' && value !== null && #view in value ? value.#view : undefined);
    // Where a runtime lacks Symbol.dispose, compilers that rewrite `using` look for this symbol in its place.
    Object.defineProperty(this.prototype, Symbol.for('Symbol.dispose'), {
      value(this: PackedMatrix): void {
        this.dispose();
      },
    });
  }

  /** `gather` takes the inputs `[table, indices]`. */
  protected constructor(view: View, gather: Operation) {
    if (!(view instanceof View && view.layout.packing))
      throw invalidArgument(new.target.name, 'call quantize(), quantizedFromBytes() or loadTensors() to make one');
    this.shape = view.layout.packing.shape;
    this.byteLength = view.layout.size;
    this.#view = view;
    this.#gather = gather;
  }

  /** The operation that decodes chosen rows. Not part of the public interface. */
  static gatherOf(matrix: PackedMatrix): Operation {
    return matrix.#gather;
  }

  get device(): Device {
    return this.#view.runtime.device as Device;
  }

  /** Frees the storage. Harmless when repeated. */
  dispose(): void {
    this.#view.dispose();
  }

  [Symbol.dispose](): void {
    this.#view.dispose();
  }
}
