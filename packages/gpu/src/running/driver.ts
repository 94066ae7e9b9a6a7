// What a GPU backend gives the shared planner to run kernels with.
import type { ErrorCode } from '@warpweft/dtype';
import type { Grid, KernelDefinition } from '@warpweft/kernel-ir';
import type { Backend } from '@warpweft/tensor/backend';

import type { GpuTarget } from '../planning/target.js';

/** The part of an allocation that one of a kernel's buffers stands for. */
export interface BufferRange<Buffer> {
  readonly buffer: Buffer;
  readonly byteOffset: number;
  readonly byteLength: number;
}

/** Of a launch, or of one part of it. */
export interface Effort {
  /** The share of the target's `maxLaunchWork`. */
  readonly share: number;
  /** Whether an earlier part wrote the rest of its results, so that they are lost if that part failed. */
  readonly continues: boolean;
}

export interface GpuKernel<Buffer> {
  readonly source: string;
  /** Compiles without blocking. */
  ready(): Promise<void>;
  /** Queues a launch, compiling first if need be. `buffers` and `packedArguments` are in the definition's order. */
  launch(grid: Grid, buffers: readonly BufferRange<Buffer>[], packedArguments: Uint8Array, effort: Effort): void;
  /** Gives back what was compiled, once queued launches are done with it. It is the last call, and never throws. */
  release(): void;
}

/** Allocations start at multiples of 16 bytes. */
export interface GpuDriver<Buffer> extends Pick<
  Backend<Buffer>,
  'allocate' | 'free' | 'upload' | 'download' | 'downloadSync'
> {
  readonly target: GpuTarget;
  /** The code of its compiler's errors, if nothing else that a self-check calls can throw that code. */
  readonly compileErrorCode?: ErrorCode;
  /** Called for each kernel that is not loaded. It should leave the compiling to the kernel's first use. */
  load(definition: KernelDefinition): GpuKernel<Buffer>;
}
