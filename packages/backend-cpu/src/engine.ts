// The seam between planning, which every engine shares, and running.
import type { DeviceInfo } from '@warpweft/tensor';
import type { Backend, Binding } from '@warpweft/tensor/backend';

import type { Job, Microkernel } from './jobs/jobs.js';

export type Isa = 'portable' | 'avx2' | 'avx512' | 'neon';

export interface CpuOptions {
  /** By default, one per physical core that this process may use; on macOS and Windows, per performance core. */
  threads?: number;
  /** By default, the native one where its addon loads, and WebAssembly elsewhere. */
  engine?: 'native' | 'wasm';
  /** Forces an instruction set that the processor has. By default, its best. */
  isa?: Isa;
  /** Computes on the device's own threads, so that calls return at once. */
  background?: boolean;
  /** Caps the packed and transformed copies of constants. By default, there is room for one packed copy of each. */
  maxDerivedBytes?: number;
}

export interface CpuInfo extends DeviceInfo {
  readonly backend: 'cpu';
  readonly engine: 'native' | 'wasm';
  readonly isa: string;
  readonly threads: number;
  readonly background: boolean;
  /** Why the device is slower than it might be, if it is. */
  readonly fallbackReason?: string;
}

export const CACHE_LINE_BYTES = 64;

/** What the planner knows of an engine. */
export interface Machine {
  readonly kernels: readonly Microkernel[];
  readonly threads: number;
  /** Of one core. */
  readonly level1Bytes: number;
  readonly level2Bytes: number;
  /** Whether it takes a staged image with `Gaps`. */
  readonly skipsGaps?: boolean;
}

/** An operation's inputs, outputs and temporaries, in that order. */
export type Bindings<Memory> = readonly (Binding<Memory> | undefined)[];

export interface CompiledJob<Memory> {
  /** Scratch memory, beyond the fixed reserve that each thread has. */
  readonly workspaceBytes: number;
  run(operands: Bindings<Memory>, scalars: readonly number[]): void;
}

/** A set that does not keep its members from a collector that frees the engine's memory. */
export interface Registry<T> extends Iterable<T> {
  add(item: T): void;
  delete(item: T): void;
}

/** Frees about `byteLength` bytes of caches. False if there was nothing to free. */
export type GiveWay = (byteLength: number) => boolean;

/** A backend, but for the planning. */
export interface Engine<Memory extends object = object> extends Omit<Backend<Memory, CpuInfo>, 'plan'> {
  readonly machine: Machine;
  compile(job: Job): CompiledJob<Memory>;
  byteLengthOf(memory: Memory): number;
  /** For a cache. It allocates only if nothing has to be evicted, and if as much memory again stays free. */
  allocateSpare(byteLength: number): Memory | undefined;
  createRegistry<T extends object>(): Registry<T>;
  /** Asks to be called before an allocation fails, whether of a tensor or of workspace. */
  onShortage(giveWay: GiveWay): void;
  downloadSync(memory: Memory, byteOffset: number, byteLength: number): Uint8Array;
  /** Waits for the queued work, and gives the memory itself. Until `endAccess`, nothing stays queued. */
  beginAccess(memory: Memory): Uint8Array;
  endAccess(): void;
  close(): Promise<void>;
  /** Asks to be told when queued work has failed, and so may have left its results unwritten. */
  onQueuedFailure?(listener: () => void): void;
}
