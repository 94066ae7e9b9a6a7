// The programs of one device, by the key of their launches. Sizes are arguments, so a model needs some dozens. But
// forced tiles and depthwise windows are compiled in, and so the number has to be capped.
import type { Launch } from '@warpweft/kernel-ir';

import type { GpuDriver, Program } from './driver.js';

const MAX_PROGRAMS = 512;

interface Entry<Buffer> {
  readonly key: string;
  readonly program: Program<Buffer>;
  lastUse: number;
}

export class Programs<Buffer> {
  readonly driver: GpuDriver<Buffer>;
  readonly #loaded = new Map<string, Entry<Buffer>>();
  #uses = 0;

  constructor(driver: GpuDriver<Buffer>) {
    this.driver = driver;
  }

  get(launch: Launch): Program<Buffer> {
    const entry = this.#loaded.get(launch.key) ?? this.#load(launch);
    entry.lastUse = ++this.#uses;
    return entry.program;
  }

  releaseAll(): void {
    for (const entry of this.#loaded.values()) this.#release(entry);
  }

  #load(launch: Launch): Entry<Buffer> {
    const entry = { key: launch.key, program: this.driver.load(launch.define()), lastUse: 0 };
    if (this.#loaded.size === MAX_PROGRAMS) {
      this.#release(
        [...this.#loaded.values()].reduce((idlest, next) => (next.lastUse < idlest.lastUse ? next : idlest)),
      );
    }
    this.#loaded.set(entry.key, entry);
    return entry;
  }

  #release({ key, program }: Entry<Buffer>): void {
    this.#loaded.delete(key);
    program.release();
  }
}
