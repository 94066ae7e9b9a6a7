/// <reference lib="esnext.disposable" preserve="true" />
import type { ArrayOf, DType } from '@warpweft/dtype';
import { checkDType, decodeOwned } from '@warpweft/dtype/internal';

import type { Device } from './device.js';
import { formatTensor, summarize } from './format.js';
import { Layout } from './geometry/layout.js';
import * as views from './geometry/views.js';
import { castOperation, copyOperation } from './operations/copy.js';
import type { Operation } from './operations/operation.js';
import { checkFlag, checkOptions, invalidArgument } from './options.js';
import { peekPacked } from './packed.js';
import { markAsOurs, showStranger } from './runtime/copies.js';
import { runtimeOf } from './runtime/registry.js';
import { View } from './runtime/runtime.js';
import { download, downloadWith, uploadInto, uploadNew } from './runtime/transfer.js';
import { encodeValues, type Values } from './values.js';

/** The view behind a tensor, live or not; undefined for anything else. */
export let peekView: (value: unknown) => View | undefined;

/** The view behind an argument that has to be a live tensor or, if `mayBePacked`, a live packed matrix. */
export function viewOf(operation: string, name: string, value: unknown, mayBePacked = false): View {
  const view = peekView(value) ?? (mayBePacked ? peekPacked(value) : undefined);
  if (view) return view.check(operation, name);
  const problem = peekPacked(value)
    ? 'must be a tensor, not a QuantizedMatrix; linear() and gather() take one, and dequantize() makes a tensor of it'
    : `must be a tensor, as device.tensor() makes${mayBePacked ? ', or a QuantizedMatrix' : ''}; got ${showStranger(value)}`;
  throw invalidArgument(operation, `${name} ${problem}`);
}

/** For the other contract packages, which do not see the constructor. */
export function tensorOf<D extends DType>(view: View): Tensor<D> {
  return new Tensor(view);
}

/** A strided view of elements on a device. Get one from a device, from an operation, or as a view of another. */
export class Tensor<D extends DType = DType> {
  readonly dtype: D;
  readonly shape: readonly number[];
  /** In elements. */
  readonly strides: readonly number[];
  readonly #view: View;

  static {
    peekView = (value) => (typeof value === 'object' && value !== null && #view in value ? value.#view : undefined);
    markAsOurs(this.prototype);
    Object.defineProperties(this.prototype, {
      [Symbol.toStringTag]: { value: 'Tensor' },
      // Where a runtime lacks Symbol.dispose, compilers that rewrite `using` look for this symbol in its place.
      [Symbol.for('Symbol.dispose')]: {
        value(this: Tensor): void {
          this.dispose();
        },
      },
      [Symbol.for('nodejs.util.inspect.custom')]: {
        value(this: Tensor): string {
          return formatTensor(this.#view);
        },
      },
    });
  }

  /** @internal */
  constructor(view: View) {
    if (!(view instanceof View)) throw invalidArgument('Tensor', 'tensors come from a device; call device.tensor()');
    this.dtype = view.layout.dtype as D;
    this.shape = view.layout.shape;
    this.strides = view.layout.strides;
    this.#view = view;
    Object.freeze(this);
  }

  /** The number of elements. */
  get size(): number {
    return this.#view.layout.size;
  }

  get device(): Device {
    return this.#view.runtime.device as Device;
  }

  /** Whether the tensor is read-only. */
  get constant(): boolean {
    return this.#view.layout.constant;
  }

  /** A view with two axes exchanged; by default the last two. */
  transpose(i = -2, j = -1): Tensor<D> {
    return this.#derive(views.transpose(this.#layout('transpose'), i, j));
  }

  /** A view whose axis `i` is this tensor's axis `axes[i]`. */
  permute(axes: readonly number[]): Tensor<D> {
    return this.#derive(views.permute(this.#layout('permute'), axes));
  }

  /** A view of the same elements in another shape, where one size may be -1. Never copies. */
  reshape(shape: readonly number[]): Tensor<D> {
    return this.#derive(views.reshape(this.#layout('reshape'), shape));
  }

  /** A view without an axis of size 1. */
  squeeze(axis: number): Tensor<D> {
    return this.#derive(views.squeeze(this.#layout('squeeze'), axis));
  }

  /** A view with a new axis of size 1. */
  unsqueeze(axis: number): Tensor<D> {
    return this.#derive(views.unsqueeze(this.#layout('unsqueeze'), axis));
  }

  /** A view of every `step`-th index from `start` up to, but without, `end`. Negative bounds count from the end. */
  slice(axis: number, start: number, end?: number, step = 1): Tensor<D> {
    return this.#derive(...views.slice(this.#layout('slice'), axis, start, end, step));
  }

  /** A view that repeats the axes of size 1, and any new leading axes. */
  broadcastTo(shape: readonly number[]): Tensor<D> {
    return this.#derive(views.broadcastTo(this.#layout('broadcastTo'), shape));
  }

  /** A view of the complex conjugates. */
  conj(): Tensor<D> {
    return this.#derive(views.conjugate(this.#layout('conj')));
  }

  /** The values in new row-major storage, or in `out`. */
  copy(options?: { out?: Tensor<D>; constant?: boolean }): Tensor<D> {
    return this.#convert(copyOperation, this.dtype, options);
  }

  /** The values converted to `dtype`, in new row-major storage or in `out`. */
  cast<Target extends DType>(
    dtype: Target,
    options?: { out?: Tensor<NoInfer<Target>>; constant?: boolean },
  ): Tensor<Target> {
    return this.#convert(castOperation, dtype, options);
  }

  /** The values in new row-major storage on `device`. */
  async to(device: Device, options?: { constant?: boolean }): Promise<Tensor<D>> {
    const runtime = runtimeOf('to', device);
    const constant = checkFlag('to', 'constant', checkOptions('to', options, ['constant']).constant);
    const bytes = await download(this.#view.check('to'));
    runtime.checkOpen('to');
    return new Tensor(uploadNew(runtime, bytes, this.dtype, this.shape, constant));
  }

  /** A row-major copy of the values, as they are after every operation called so far. */
  async read(): Promise<ArrayOf<D>> {
    return decodeOwned(await download(this.#view.check('read')), this.dtype);
  }

  /** As `read`, but the raw little-endian elements. */
  async readBytes(): Promise<Uint8Array> {
    return download(this.#view.check('readBytes'));
  }

  /** As `read`, but blocks. Refused on a device that cannot be waited for. */
  readSync(): ArrayOf<D> {
    const view = this.#view.check('readSync');
    const { backend } = view.runtime;
    const downloadSync = backend.downloadSync?.bind(backend);
    if (!downloadSync)
      throw invalidArgument('readSync', `a ${backend.info.backend} device cannot be waited for here; use await read()`);
    return decodeOwned(downloadWith(view, downloadSync), this.dtype);
  }

  /** Replaces every value, in row-major order. */
  write(values: Values): void {
    const { dtype, shape } = this.#layout('write');
    const { bytes } = encodeValues('write', values, dtype, shape);
    uploadInto(this.#view.check('write'), bytes);
  }

  /** Frees the storage and ends its views. On a view, ends only that view. Harmless when repeated. */
  dispose(): void {
    this.#view.dispose();
  }

  [Symbol.dispose](): void {
    this.#view.dispose();
  }

  toString(): string {
    return summarize(this.#view);
  }

  #layout(operation: string): Layout {
    return this.#view.check(operation).layout;
  }

  #derive(layout: Layout, skipped = 0): Tensor<D> {
    return new Tensor(this.#view.derive(layout, skipped));
  }

  #convert<Target extends DType>(operation: Operation, dtype: Target, options: unknown): Tensor<Target> {
    const { name } = operation.contract;
    const inputs = [this.#view.check(name)];
    const settings = [checkDType(name, dtype)];
    const { out, constant } = checkOptions(name, options, ['out', 'constant']);
    const isConstant = checkFlag(name, 'constant', constant);
    if (out !== undefined) {
      if (isConstant) throw invalidArgument(name, 'constant applies to a new tensor, and cannot be combined with out');
      operation.apply(inputs, viewOf(name, 'out', out), settings);
      return out as Tensor<Target>;
    }
    const result = operation.apply(inputs, undefined, settings);
    if (isConstant) result.layout = new Layout(dtype, result.layout.shape, undefined, true);
    return new Tensor(result);
  }
}
