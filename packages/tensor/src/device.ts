import { byteWidth, decode, WarpweftError, type Bytes, type DType } from '@warpweft/dtype';
import { allocateHost, checkDType, dtypeOfArray, encodeOrView, isIntegral, partsOf } from '@warpweft/dtype/internal';
import { show, valueArrayOf, viewBytes } from '@warpweft/dtype/internal';

import type { Backend, Binding, DeviceInfo } from './backend/types.js';
import { Layout } from './geometry/layout.js';
import { checkShape, checkStrides, sizeOf, type Shape } from './geometry/shape.js';
import { checkFlag, checkInteger, checkOptions, invalidArgument, shapeMismatch } from './options.js';
import { peekPacked, type PackedMatrix } from './packed.js';
import { fillNormal } from './random.js';
import { Storage } from './runtime/memory.js';
import { markAsOurs } from './runtime/copies.js';
import { register } from './runtime/registry.js';
import { Runtime, View } from './runtime/runtime.js';
import { leaveScopes, runScope } from './runtime/scope.js';
import { uploadNew } from './runtime/transfer.js';
import { peekView, Tensor, viewOf } from './tensor.js';
import { encodeValues, type Values } from './values.js';

/** The dtype that values have when none is given: a typed array's own, and otherwise float32. */
export type DefaultDType<V> = V extends { readonly [Symbol.toStringTag]: infer Tag extends keyof ArrayDTypes }
  ? ArrayDTypes[Tag]
  : 'float32';

interface ArrayDTypes {
  Float64Array: 'float64';
  Float16Array: 'float16';
  Int8Array: 'int8';
  Int16Array: 'int16';
  Int32Array: 'int32';
  BigInt64Array: 'int64';
  Uint8Array: 'uint8';
  Uint8ClampedArray: 'uint8';
  Uint16Array: 'uint16';
  Uint32Array: 'uint32';
  BigUint64Array: 'uint64';
}

export interface TensorOptions<D extends DType = DType> {
  shape?: readonly number[];
  dtype?: D;
  /** Makes the tensor and its views read-only, so that the device may keep packed copies of it. */
  constant?: boolean;
}

export interface WrapOptions<D extends DType = DType> {
  shape: readonly number[];
  dtype?: D;
  /** In elements; row-major by default. */
  strides?: readonly number[];
  byteOffset?: number;
}

export interface MemoryUsage {
  /** Held by tensors that are neither disposed nor known to be collected. */
  readonly liveBytes: number;
  /** Freed, and kept for reuse. */
  readonly pooledBytes: number;
  /** Packed and transformed copies of constant tensors. */
  readonly derivedBytes: number;
}

/** Where tensors live and operations run. Operations return at once, and take effect in the order called. */
export class Device<Info extends DeviceInfo = DeviceInfo> {
  readonly info: Info;
  readonly #runtime: Runtime;
  #closing: Promise<void> | undefined;

  static {
    markAsOurs(this.prototype);
    // Where a runtime lacks Symbol.asyncDispose, compilers that rewrite `await using` look for this symbol.
    Object.defineProperty(this.prototype, Symbol.for('Symbol.asyncDispose'), {
      value(this: Device): Promise<void> {
        return this.close();
      },
    });
  }

  constructor(backend: Backend<unknown, Info>) {
    const required = ['allocate', 'free', 'upload', 'download', 'synchronize', 'plan'] as const;
    const missing = required.filter(
      (member) => typeof (backend as Partial<Backend> | undefined)?.[member] !== 'function',
    );
    if (missing.length > 0) throw invalidArgument('createDevice', `the backend lacks ${missing.join(', ')}`);
    this.info = Object.freeze({ ...backend.info });
    this.#runtime = register(new Runtime(this, backend));
  }

  /** Copies a typed array, or a flat or nested array of values. */
  tensor<V extends Values, D extends DType = DefaultDType<V>>(
    values: V,
    options?: TensorOptions<D>,
  ): Tensor<NoInfer<D>> {
    const given = checkOptions('tensor', options, ['shape', 'dtype', 'constant']);
    const dtype = dtypeOr('tensor', given.dtype, values);
    const requested = given.shape === undefined ? undefined : checkShape('tensor', given.shape);
    const { bytes, shape } = encodeValues('tensor', values, dtype, requested);
    return this.#upload('tensor', bytes, dtype, shape, given.constant);
  }

  /** Copies raw little-endian elements, from any alignment. */
  fromBytes<D extends DType>(
    bytes: Bytes,
    options: TensorOptions<D> & { shape: readonly number[]; dtype: D },
  ): Tensor<D> {
    const given = checkOptions('fromBytes', options, ['shape', 'dtype', 'constant']);
    const source = viewBytes('fromBytes', bytes);
    const shape = checkShape('fromBytes', given.shape);
    const dtype = checkDType('fromBytes', given.dtype);
    const needed = sizeOf(shape) * byteWidth(dtype);
    if (source.length !== needed) {
      throw shapeMismatch('fromBytes', `shape ${show(shape)} of ${dtype} takes ${needed} bytes, got ${source.length}`);
    }
    const stored = dtype === 'bool' ? decode(source, 'bool') : source;
    return this.#upload('fromBytes', stored, dtype, shape, given.constant);
  }

  zeros<D extends DType = 'float32'>(shape: readonly number[], options?: { dtype?: D }): Tensor<NoInfer<D>> {
    this.#runtime.checkOpen('zeros');
    const dtype = dtypeOr('zeros', checkOptions('zeros', options, ['dtype']).dtype);
    return new Tensor(this.#runtime.allocate(new Layout(dtype, checkShape('zeros', shape)), true));
  }

  /** Standard normal values; for a complex dtype, in each part. One seed gives the same values on every device. */
  randn<D extends DType = 'float32'>(
    shape: readonly number[],
    options?: { dtype?: D; seed?: number; constant?: boolean },
  ): Tensor<NoInfer<D>> {
    this.#runtime.checkOpen('randn');
    const given = checkOptions('randn', options, ['dtype', 'seed', 'constant']);
    const dtype = dtypeOr('randn', given.dtype);
    if (isIntegral(dtype)) {
      throw new WarpweftError(
        'UNSUPPORTED_DTYPE',
        `randn: ${dtype} cannot hold normal values; use a float dtype, then cast()`,
      );
    }
    const seed =
      given.seed === undefined
        ? Math.floor(Math.random() * 2 ** 53)
        : checkInteger('randn', 'seed', given.seed, Number.MIN_SAFE_INTEGER);
    const checked = checkShape('randn', shape);
    const Values = valueArrayOf(dtype);
    const length = sizeOf(checked) * partsOf(dtype);
    const values = allocateHost('randn', length * Values.BYTES_PER_ELEMENT, () => new Values(length));
    fillNormal(values as Float32Array | Float64Array, seed);
    return this.#upload('randn', encodeOrView('randn', values, dtype), dtype, checked, given.constant);
  }

  /** A tensor over the application's memory, with no copy: a typed array on the native CPU, a GPUBuffer on WebGPU. */
  wrap<Memory extends object, D extends DType = DefaultDType<Memory>>(
    memory: Memory,
    options: WrapOptions<D>,
  ): Tensor<NoInfer<D>> {
    const { backend } = this.#runtime;
    this.#runtime.checkOpen('wrap');
    if (!backend.wrap)
      throw invalidArgument(
        'wrap',
        `this ${backend.info.backend} device cannot use outside memory; copy it with tensor()`,
      );
    const given = checkOptions('wrap', options, ['shape', 'dtype', 'strides', 'byteOffset']);
    const dtype = dtypeOr('wrap', given.dtype, memory);
    const shape = checkShape('wrap', given.shape);
    const layout = new Layout(dtype, shape, checkStrides('wrap', given.strides, shape));
    const byteOffset = checkInteger('wrap', 'byteOffset', given.byteOffset ?? 0, 0);
    const width = byteWidth(dtype);
    if (byteOffset % width !== 0)
      throw invalidArgument('wrap', `byteOffset ${byteOffset} is not a multiple of ${width}, the width of ${dtype}`);

    const { buffer, byteLength } = backend.wrap(memory, dtype);
    const end = byteOffset + layout.span * width;
    if (end > byteLength)
      throw shapeMismatch(
        'wrap',
        `shape ${show(shape)} of ${dtype} reaches byte ${end}, but the memory has ${byteLength}`,
      );
    return new Tensor(new View(this.#runtime, new Storage(buffer, byteLength), layout, byteOffset / width, true));
  }

  /** Runs `body`, and disposes the tensors that it made, except those that it returns: alone, or in arrays or objects. */
  scope<T>(body: () => T): T {
    this.#runtime.checkOpen('scope');
    return runScope(this.#runtime, body, (value) => peekView(value) ?? peekPacked(value));
  }

  /** Lets a tensor or a quantised matrix outlive the scopes that are open, and returns it. A view keeps its storage. */
  keep<T extends Tensor | PackedMatrix>(tensor: T): T {
    leaveScopes(this.#viewOf('keep', tensor, true));
    return tensor;
  }

  memory(): MemoryUsage {
    const { memory, backend } = this.#runtime;
    return {
      liveBytes: memory.liveBytes,
      pooledBytes: backend.pooledBytes?.() ?? 0,
      derivedBytes: backend.derivedBytes?.() ?? 0,
    };
  }

  /** Waits for every operation called so far, and rejects if one failed. */
  async synchronize(): Promise<void> {
    this.#runtime.checkOpen('synchronize');
    await this.#runtime.backend.synchronize();
  }

  /** Finishes the queued work, and frees all that the device allocated. Harmless when repeated. */
  close(): Promise<void> {
    return (this.#closing ??= this.#close());
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close();
  }

  /** For a backend's own methods. */
  protected checkOpen(operation: string): void {
    this.#runtime.checkOpen(operation);
  }

  /** For a backend's own methods: where a live tensor of this device is. */
  protected bindingOf(operation: string, tensor: unknown): Binding<unknown> & { readonly conjugate: boolean } {
    const { buffer, offset, layout } = this.#viewOf(operation, tensor);
    return { buffer, offset, conjugate: layout.conjugate };
  }

  #viewOf(operation: string, tensor: unknown, mayBePacked = false): View {
    this.#runtime.checkOpen(operation);
    const view = viewOf(operation, 'the argument', tensor, mayBePacked);
    if (view.runtime === this.#runtime) return view;
    const problem = 'the tensor is on another device; move it with to(device)';
    throw new WarpweftError('DEVICE_MISMATCH', `${operation}: ${problem}`);
  }

  async #close(): Promise<void> {
    this.#runtime.closed = true;
    this.#runtime.memory.freeAll();
    await this.#runtime.backend.close?.();
  }

  #upload<D extends DType>(
    operation: string,
    bytes: Uint8Array,
    dtype: DType,
    shape: Shape,
    constant: unknown,
  ): Tensor<D> {
    this.#runtime.checkOpen(operation);
    return new Tensor(uploadNew(this.#runtime, bytes, dtype, shape, checkFlag(operation, 'constant', constant)));
  }
}

function dtypeOr(operation: string, dtype: unknown, values?: unknown): DType {
  return dtype === undefined ? (dtypeOfArray(values) ?? 'float32') : checkDType(operation, dtype);
}

/** Makes a device of a backend. */
export function createDevice<Buffer, Info extends DeviceInfo>(backend: Backend<Buffer, Info>): Device<Info> {
  return new Device(backend);
}
