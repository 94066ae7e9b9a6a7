// The backend: memory and transfers here, kernels through the shared planner.
//
// The CPU and the GPU share every buffer, so a transfer is a plain copy unless commands are in the way. Then it takes
// its turn among them, by way of a second buffer.
import { allocateBytes } from '@warpweft/dtype/internal';
import { GpuPlanner, UnderWay } from '@warpweft/gpu';
import type { DeviceInfo } from '@warpweft/tensor';
import type { Backend, Descriptor, Kernel } from '@warpweft/tensor/backend';
import { roundUp } from '@warpweft/tensor/internal';

import type { MetalSession } from './driver.js';
import { Allocator, type Allocation } from './runtime/allocator.js';
import { MetalKernel } from './runtime/kernel.js';
import { Queue } from './runtime/queue.js';
import { targetOf } from './target.js';

export interface MetalDeviceInfo extends DeviceInfo {
  readonly backend: 'metal';
  /** Whether the kernels run in a simulator, whose speed says nothing about a GPU's. */
  readonly simulated: boolean;
  /** Without them, products take the portable kernels. */
  readonly simdgroupMatrices: boolean;
  /** The most that one tensor can hold. */
  readonly maxTensorBytes: number;
}

/** On macOS, a blit moves whole words. */
const WORD_BYTES = 4;

export class MetalBackend implements Backend<Allocation, MetalDeviceInfo> {
  readonly info: MetalDeviceInfo;
  readonly #session: MetalSession;
  readonly #queue: Queue;
  readonly #allocator: Allocator;
  readonly #planner: GpuPlanner<Allocation>;
  readonly #downloads = new UnderWay();

  constructor(session: MetalSession) {
    const { name, simulated, simdgroupMatrices, maxBufferBytes } = session.gpu;
    this.info = { backend: 'metal', name, simulated, simdgroupMatrices, maxTensorBytes: maxBufferBytes };
    this.#session = session;
    this.#queue = new Queue(session);
    this.#allocator = new Allocator(session, this.#queue);
    this.#planner = new GpuPlanner<Allocation>(
      {
        target: targetOf(session.gpu),
        compileErrorCode: 'KERNEL_FAULT',
        load: (definition) => new MetalKernel(session, this.#queue, definition),
        allocate: this.allocate.bind(this),
        free: this.free.bind(this),
        upload: this.upload.bind(this),
        download: this.download.bind(this),
        // A kernel's self-check leaves the failures of other work for the application's next read.
        downloadSync: (allocation, byteOffset, byteLength) => {
          this.#queue.drainSync();
          return this.#bytesOf(allocation, byteOffset, byteLength);
        },
      },
      { exactFma: false },
    );
  }

  plan(descriptor: Descriptor): Kernel<Allocation> {
    return this.#planner.plan(descriptor);
  }

  allocate(byteLength: number, zeroed: boolean): Allocation {
    return this.#allocator.allocate(byteLength, zeroed);
  }

  free(allocation: Allocation): void {
    this.#allocator.free(allocation);
  }

  pooledBytes(): number {
    return this.#allocator.pooledBytes;
  }

  upload(allocation: Allocation, byteOffset: number, bytes: Uint8Array): void {
    if (bytes.length === 0) return;
    if (this.#queue.hasEnded(allocation.lastUse)) {
      this.#session.write(allocation.buffer, byteOffset, bytes);
      if (bytes.length === allocation.byteLength) allocation.lastWrite = undefined;
      return;
    }
    const staging = this.#allocator.allocateIdle(bytes.length);
    try {
      this.#session.write(staging.buffer, 0, bytes);
      const end = byteOffset + bytes.length;
      const takesWords = byteOffset % WORD_BYTES === 0 && (end % WORD_BYTES === 0 || end === allocation.byteLength);
      if (takesWords) this.#blit([staging, 0], [allocation, byteOffset], bytes.length);
      else this.#planner.copyBytes([staging, 0], [allocation, byteOffset], bytes.length);
    } finally {
      this.free(staging);
    }
  }

  async download(allocation: Allocation, byteOffset: number, byteLength: number): Promise<Uint8Array> {
    if (this.#queue.isIdle) return this.downloadSync(allocation, byteOffset, byteLength);
    return this.#downloads.add(this.#downloadSnapshot(allocation, byteOffset, byteLength));
  }

  downloadSync(allocation: Allocation, byteOffset: number, byteLength: number): Uint8Array {
    this.#queue.drainSync();
    this.#checkWritten(allocation);
    return this.#bytesOf(allocation, byteOffset, byteLength);
  }

  async synchronize(): Promise<void> {
    await this.#queue.drain();
    this.#queue.reportFailure();
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.#downloads.settled(), this.#queue.drain()]);
    this.#planner.close();
    this.#allocator.releasePooled();
    this.#session.close();
  }

  /** Later commands may overwrite the bytes before the wait is over, so it is a copy of them that is read. */
  async #downloadSnapshot(allocation: Allocation, byteOffset: number, byteLength: number): Promise<Uint8Array> {
    const { lastWrite } = allocation;
    const skipped = byteLength > 0 ? byteOffset % WORD_BYTES : 0;
    const snapshot = this.allocate(skipped + byteLength, false);
    try {
      if (byteLength > 0) this.#blit([allocation, byteOffset - skipped], [snapshot, 0], skipped + byteLength);
      await this.#queue.drain();
      this.#checkWritten({ lastWrite }, snapshot);
      return this.#bytesOf(snapshot, skipped, byteLength);
    } finally {
      this.free(snapshot);
    }
  }

  /** Another read may have reported a failure already, but what failed to be written is still not a result. */
  #checkWritten(...allocations: Pick<Allocation, 'lastWrite'>[]): void {
    this.#queue.reportFailure();
    for (const { lastWrite } of allocations) if (lastWrite?.failure) throw lastWrite.failure;
  }

  #bytesOf({ buffer }: Allocation, byteOffset: number, byteLength: number): Uint8Array {
    const bytes = allocateBytes('read', byteLength);
    if (byteLength > 0) this.#session.read(buffer, byteOffset, bytes);
    return bytes;
  }

  /** Rounds the length up to whole words. */
  #blit([source, from]: [Allocation, number], [target, to]: [Allocation, number], byteLength: number): void {
    this.#session.copy(source.buffer, from, target.buffer, to, roundUp(byteLength, WORD_BYTES));
    source.lastUse = target.lastUse = target.lastWrite = this.#queue.added();
  }
}
