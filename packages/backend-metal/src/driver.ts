// All that the backend asks of Metal. The addon provides it on a Mac, and @warpweft/metal-sim anywhere.
// It may change between releases.

export interface MetalDriver {
  /** Throws BACKEND_UNAVAILABLE where there is no GPU. */
  open(): MetalSession;
}

export interface GpuDescription {
  readonly name: string;
  readonly simulated: boolean;
  /** Where it has them, a simdgroup is 32 threads. */
  readonly simdgroupMatrices: boolean;
  readonly maxBufferBytes: number;
  /** `recommendedMaxWorkingSetSize`: beyond this much in buffers, the system starts to swap. */
  readonly workingSetBytes: number;
  readonly maxThreadgroupBytes: number;
}

export interface KernelSource {
  readonly source: string;
  readonly functionName: string;
  /** In a threadgroup. */
  readonly threads: number;
}

/** One GPU and one command queue. Its buffers, pipelines and command buffers are numbers. It throws WarpweftErrors. */
export interface MetalSession {
  readonly gpu: GpuDescription;

  /** Shared memory, all zeros. It may not be empty. */
  newBuffer(byteLength: number): number;
  /** Commands that use the buffer keep it until they have run. */
  releaseBuffer(buffer: number): void;
  /** `write` and `read` act at once, whatever commands are waiting. */
  write(buffer: number, byteOffset: number, bytes: Uint8Array): void;
  read(buffer: number, byteOffset: number, into: Uint8Array): void;

  /** Gives a pipeline. */
  compile(kernel: KernelSource): number;
  compileAsync(kernel: KernelSource): Promise<number>;
  /** Commands that use the pipeline keep it until they have run. */
  releasePipeline(pipeline: number): void;

  /**
   * `dispatch`, `copy` and `clear` add to the open command buffer. `ranges` has a buffer, a byte offset and a byte
   * length for each operand, and `packedArguments` takes the buffer index after theirs.
   */
  dispatch(pipeline: number, grid: readonly number[], ranges: readonly number[], packedArguments: Uint8Array): void;
  /** For `copy` and `clear`, offsets and lengths are multiples of 4, and lengths are not 0. */
  copy(source: number, sourceOffset: number, target: number, targetOffset: number, byteLength: number): void;
  clear(buffer: number, byteLength: number): void;
  /** Sends the open command buffer to the GPU, and gives it. */
  commit(): number;

  hasEnded(commandBuffer: number): boolean;
  wait(commandBuffer: number): void;
  waitAsync(commandBuffer: number): Promise<void>;
  /** Releases a command buffer that has ended, and throws if it failed. */
  retire(commandBuffer: number): void;

  /** Releases everything. */
  close(): void;
}
