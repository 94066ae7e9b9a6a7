// The kernels of one device, by the key of their launches. Sizes are arguments, so a model needs some dozens. But
// forced tiles and depthwise windows are compiled in, and so the number has to be capped.
import type { Launch } from '@warpweft/kernel-ir';

import type { GpuDriver, GpuKernel } from './driver.js';

const MAX_KERNELS = 512;

interface Entry<Buffer> {
  readonly key: string;
  readonly kernel: GpuKernel<Buffer>;
  lastUse: number;
}

export class KernelCache<Buffer> {
  readonly driver: GpuDriver<Buffer>;
  readonly #loaded = new Map<string, Entry<Buffer>>();
  #uses = 0;

  constructor(driver: GpuDriver<Buffer>) {
    this.driver = driver;
  }

  get(launch: Launch): GpuKernel<Buffer> {
    const entry = this.#loaded.get(launch.key) ?? this.#load(launch);
    entry.lastUse = ++this.#uses;
    return entry.kernel;
  }

  releaseAll(): void {
    for (const entry of this.#loaded.values()) this.#release(entry);
  }

  #load(launch: Launch): Entry<Buffer> {
    const entry = { key: launch.key, kernel: this.driver.load(launch.define()), lastUse: 0 };
    if (this.#loaded.size === MAX_KERNELS) {
      this.#release(
        [...this.#loaded.values()].reduce((idlest, next) => (next.lastUse < idlest.lastUse ? next : idlest)),
      );
    }
    this.#loaded.set(entry.key, entry);
    return entry;
  }

  #release({ key, kernel }: Entry<Buffer>): void {
    this.#loaded.delete(key);
    kernel.release();
  }
}
