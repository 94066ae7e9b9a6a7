// What a backend is given and what it provides. Members added to these interfaces later will be optional.
import type { DType } from '@warpweft/dtype';

export interface DeviceInfo {
  readonly backend: string;
  readonly name: string;
}

/** How a tiled kernel divides its work: a block of the result per group of threads, and a part of that per thread. */
export interface TileConfig {
  readonly blockM: number;
  readonly blockN: number;
  readonly blockK: number;
  readonly threadM: number;
  readonly threadN: number;
}

/** What the caller demands of the choice of kernel. */
export interface KernelRequest {
  readonly accumulation: 'fast' | 'sequential';
  /** Use this tile, or throw LIMIT_EXCEEDED and name the limit. It is already known to be valid. */
  readonly tile?: TileConfig;
  /** Use the candidate of this name. The device refuses the call if the plan comes back with another. */
  readonly sku?: string;
  /** Stay within this much scratch memory. The device refuses the call if the plan comes back with more. */
  readonly maxWorkspaceBytes: number;
}

/**
 * One validated problem, as plain data: sizes, strides in elements, dtypes and options, but no memory.
 * Strides are never negative. Each contract package defines its own descriptors, told apart by `op`.
 */
export interface Descriptor {
  readonly op: string;
  readonly request: KernelRequest;
}

/** One operand of an elementwise operation. A stride is 0 where it broadcasts. */
export interface ElementwiseOperand {
  readonly dtype: DType;
  readonly strides: readonly number[];
  /** Whether the operand's values are the conjugates of what is stored. Never set on an output. */
  readonly conjugate: boolean;
}

/**
 * `out = cast(source)`; inputs `[source]`. Every backend takes it for every dtype where the two dtypes are the same,
 * and then keeps the bits. Axes are merged where the strides allow, and there is at least one.
 */
export interface CopyDescriptor extends Descriptor {
  readonly op: 'copy';
  readonly shape: readonly number[];
  readonly source: ElementwiseOperand;
  readonly out: ElementwiseOperand;
}

/** `out = a + b` in the accumulator type, rounded once; inputs `[a, b]`. Either may be exactly `out`. */
export interface AddDescriptor extends Descriptor {
  readonly op: 'add';
  readonly shape: readonly number[];
  readonly a: ElementwiseOperand;
  readonly b: ElementwiseOperand;
  readonly out: ElementwiseOperand;
}

/** Where an operand's first element is. */
export interface Binding<Buffer> {
  readonly buffer: Buffer;
  /** In elements of the operand's dtype. */
  readonly offset: number;
}

/** What a run takes besides its inputs and its result. */
export interface RunArguments<Buffer> {
  /** This call's values of the numbers that the descriptor calls its scalars: for a product, `[alpha, beta]`. */
  readonly scalars: readonly number[];
  /** The results after the first. */
  readonly outputs?: readonly Binding<Buffer>[];
}

/** A backend's answer to a descriptor. It holds no memory of its own, since it is dropped without notice. */
export interface Kernel<Buffer> {
  readonly name: string;
  readonly tile?: TileConfig;
  readonly order: 'sequential' | 'reordered';
  /** Whether the sums have the bits of the contract's chain of fused multiply-adds. */
  readonly exactFma: boolean;
  readonly workspaceBytes: number;
  /** Every name that `request.sku` may take for this problem. The last is the plainest: tuning checks against it. */
  readonly candidates: readonly string[];
  readonly source?: string;
  /**
   * Set where `run` takes the scalars from its last argument, so that new values need no new plan. A scalar that the
   * descriptor gives as exactly 0 or 1 never changes.
   */
  readonly takesScalars?: boolean;
  /**
   * Which of 'hardswish', 'hardsigmoid' and 'scale' it applies. A backend could overlook these parts of an epilogue.
   * A kernel that does not list one that the call needs is never run.
   */
  readonly features?: readonly string[];
  /** Of a kernel that repacks quantised weights: the size of one panel of its result. */
  readonly panelBytes?: number;
  /** Compiles without blocking. */
  ready?(): Promise<void>;
  /** `inputs` are in the order that the descriptor documents. Not called for an empty result. */
  run(inputs: readonly (Binding<Buffer> | undefined)[], out: Binding<Buffer>, extra?: RunArguments<Buffer>): void;
}

/** Memory that the application supplied. */
export interface Borrowed<Buffer> {
  readonly buffer: Buffer;
  readonly byteLength: number;
}

/**
 * Every call takes effect in the order made, including `free`, `upload` and `download`, whenever the work is done.
 * Failures are WarpweftErrors; one in queued work rejects the next `download` or `synchronize`.
 */
export interface Backend<Buffer = unknown, Info extends DeviceInfo = DeviceInfo> {
  readonly info: Info;
  /** Set where a buffer is host memory that the garbage collector frees, so that `free` need not follow it. */
  readonly garbageCollected?: boolean;

  /** `byteLength` may be 0. Unless `zeroed`, the contents may be anything. */
  allocate(byteLength: number, zeroed: boolean): Buffer;
  free(buffer: Buffer): void;
  /** Any offset and length. The caller may change `bytes` as soon as this returns. */
  upload(buffer: Buffer, byteOffset: number, bytes: Uint8Array): void;
  /** Resolves to new memory, aligned for any dtype, that the caller keeps. */
  download(buffer: Buffer, byteOffset: number, byteLength: number): Promise<Uint8Array>;
  synchronize(): Promise<void>;
  /** Throws UNSUPPORTED_DTYPE for a dtype, and INVALID_ARGUMENT for an `op`, that the backend does not know. */
  plan(descriptor: Descriptor): Kernel<Buffer>;

  downloadSync?(buffer: Buffer, byteOffset: number, byteLength: number): Uint8Array;
  /** Takes the application's memory without copying, to hold elements of `dtype`. It is never passed to `free`. */
  wrap?(memory: unknown, dtype: DType): Borrowed<Buffer>;
  /** Says what a buffer is a window on, so that overlaps are found when the same memory is wrapped twice. */
  locate?(buffer: Buffer): { readonly memory: object; readonly byteOffset: number };
  pooledBytes?(): number;
  derivedBytes?(): number;
  /** Called once, after the last `free`. */
  close?(): Promise<void>;
}
