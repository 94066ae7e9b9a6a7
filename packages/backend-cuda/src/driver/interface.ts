// All that the backend asks of a GPU. NVIDIA's driver stands behind it, or a simulator. It may change between releases.
import type { Grid } from '@warpweft/kernel-ir';

export interface CudaDriver {
  /** Rejects with BACKEND_UNAVAILABLE where there is no such GPU. */
  open(index: number): Promise<CudaContext>;
}

export interface GpuProperties {
  readonly name: string;
  readonly computeCapability: readonly [major: number, minor: number];
  readonly multiprocessors: number;
  /** Static and dynamic together, for a kernel that asks for it. */
  readonly maxSharedBytesPerBlock: number;
  readonly memoryBytes: number;
  /** Whether kernels run in a simulator, whose speed says nothing about a GPU's. */
  readonly simulated: boolean;
}

/** A module of one kernel, and what all of its launches have in common. */
export interface KernelImage {
  readonly ptx: string;
  readonly entry: string;
  readonly threads: number;
  readonly dynamicSharedBytes: number;
  /** Where each of the entry's parameters is in the bytes that a launch passes. */
  readonly parameterOffsets: readonly number[];
  readonly parameterBytes: number;
}

/** Unless it is unloaded, it lasts as long as its context. */
export interface LoadedKernel {
  /** The caller may change `parameters` as soon as this returns. */
  launch(grid: Grid, parameters: Uint8Array): void;
  /** Slow: it waits for queued work. It never throws. */
  unload?(): void;
}

/**
 * One GPU with one stream: calls take effect in the order made. No length is 0. Failures are WarpweftErrors, and one in
 * queued work surfaces by the next download or `synchronize`.
 */
export interface CudaContext {
  readonly properties: GpuProperties;
  /** A multiple of 256. The contents may be anything. */
  allocate(byteLength: number): bigint;
  /** Slow: it waits for queued work. It never throws. */
  free(address: bigint): void;
  zero(address: bigint, byteLength: number): void;
  /** The caller may change `bytes` as soon as this returns. */
  upload(address: bigint, bytes: Uint8Array): void;
  /** Where downloads take page-locked memory, this lets a large one go in parts. */
  copy?(target: bigint, source: bigint, byteLength: number): void;
  download(address: bigint, target: Uint8Array): Promise<void>;
  downloadSync(address: bigint, target: Uint8Array): void;
  load(image: KernelImage): Promise<LoadedKernel>;
  loadSync(image: KernelImage): LoadedKernel;
  synchronize(): Promise<void>;
  /** The milliseconds, on the GPU's clock, of what `work` queues. A simulator has no such clock. */
  time?(work: () => void): Promise<number>;
  /** Lets what is under way finish, and then releases everything. */
  close(): Promise<void>;
}
