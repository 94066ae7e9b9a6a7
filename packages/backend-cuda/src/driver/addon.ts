// The addon's interface. native/binding.cpp is the other side.
import { addonPath, requireAddon } from '@warpweft/addons';

import type { CudaContext, GpuProperties, KernelImage } from './interface.js';

/** Its errors are for `translateError`. Kernels and markers go by number. A marker is a point in the stream. */
export interface Session extends Pick<CudaContext, 'allocate' | 'free' | 'zero' | 'upload' | 'downloadSync'> {
  readonly properties: Omit<GpuProperties, 'simulated'>;
  copy(target: bigint, source: bigint, byteLength: number): void;
  load(image: KernelImage): Promise<number>;
  loadSync(image: KernelImage): number;
  launch(kernel: number, gridX: number, gridY: number, gridZ: number, parameters: Uint8Array): void;
  unload(kernel: number): void;

  mark(isTimed: boolean): number;
  /** Queues a copy into page-locked memory, and gives the marker after it. */
  startDownload(address: bigint, byteLength: number): number;
  /** Takes a thread of Node's pool until the GPU gets there. `target` receives the marker's download, if any. */
  wait(marker: number, target: Uint8Array): Promise<void>;
  /** In milliseconds, between timed markers that the GPU has passed. */
  elapsed(start: number, end: number): number;
  forget(marker: number): void;

  close(): void;
}

interface Addon {
  open(libraryPath: string, index: number): Promise<Session>;
}

export function loadAddon(): Addon {
  return requireAddon('cuda', addonPath('warpweft_cuda')) as Addon;
}
