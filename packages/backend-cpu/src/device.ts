import type { ArrayOf, DType } from '@warpweft/dtype';
import { show, storageArrayOf } from '@warpweft/dtype/internal';
import type { Tensor } from '@warpweft/tensor';
import { Device, invalidArgument } from '@warpweft/tensor/internal';

import { createBackend } from './backend.js';
import type { CpuInfo, Engine } from './engine.js';

/** The typed array that a dtype is stored in: bit patterns, for the floats narrower than 32 bits. */
export type StorageOf<D extends DType> = D extends 'float16' | 'bfloat16'
  ? Uint16Array
  : D extends 'float8_e4m3fn' | 'float8_e5m2'
    ? Uint8Array
    : ArrayOf<D>;

/** Where a tensor's elements are in its storage. Both count elements, so for a complex dtype, pairs of numbers. */
export interface StorageLayout {
  readonly offset: number;
  readonly strides: readonly number[];
}

export class CpuDevice extends Device<CpuInfo> {
  readonly #engine: Engine;

  /** @internal */
  constructor(engine: Engine, maxDerivedBytes?: number) {
    super(createBackend(engine, maxDerivedBytes));
    this.#engine = engine;
  }

  /**
   * Waits for the queued work, then lends the tensor's storage to `use`, and returns what that returns.
   * The array is valid only during the call. A constant tensor's storage must not be written.
   */
  access<D extends DType, T>(tensor: Tensor<D>, use: (array: StorageOf<D>, layout: StorageLayout) => T): T {
    const { buffer, offset, conjugate } = this.bindingOf('access', tensor);
    if (typeof use !== 'function') throw invalidArgument('access', `expected a function, got ${show(use)}`);
    if (conjugate)
      throw invalidArgument('access', 'the storage of a conj() view does not hold its values; copy() it first');
    const bytes = this.#engine.beginAccess(buffer as object);
    const Stored = storageArrayOf(tensor.dtype);
    const array = new Stored(bytes.buffer, bytes.byteOffset, Math.floor(bytes.length / Stored.BYTES_PER_ELEMENT));
    try {
      return use(array as StorageOf<D>, { offset, strides: tensor.strides });
    } finally {
      this.#engine.endAccess();
    }
  }
}
