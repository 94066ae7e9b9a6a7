// One simulated GPU. Work runs during the call, but a kernel's fault is kept for the next wait, where a GPU reports it.
import { WarpweftError } from '@warpweft/dtype';
import { allocateBytes } from '@warpweft/dtype/internal';

import { KernelFault, type Coordinates } from '../fault.js';
import { LoadedModule } from '../loaded-module.js';
import { GlobalMemory } from '../memory/global-memory.js';
import { architectures, checkTarget, type Architecture } from './architectures.js';
import { checkImage, type KernelImage } from './image.js';

interface GpuProperties {
  readonly name: string;
  readonly computeCapability: readonly [major: number, minor: number];
  readonly multiprocessors: number;
  readonly maxSharedBytesPerBlock: number;
  readonly memoryBytes: number;
  readonly simulated: boolean;
}

interface LoadedKernel {
  launch(grid: Coordinates, parameters: Uint8Array): void;
}

/** Larger allocations are left as the system gives them, zero and untouched, so that sparse use costs no memory. */
const MAX_POISONED_BYTES = 2 ** 24;
/** Far beyond any product that is worth simulating, and still an end to a kernel that loops for ever. */
const MAX_STEPS_PER_BLOCK = 200_000_000;

export class SimulatedContext {
  readonly properties: GpuProperties;
  readonly #arch: Architecture;
  readonly #memory = new GlobalMemory();
  readonly #sizes = new Map<bigint, number>();
  #usedBytes = 0;
  #allocations = 0;
  /** The latest allocation, while it is known to hold zeros. */
  #untouched: bigint | undefined;
  #fault: KernelFault | undefined;

  constructor(arch: Architecture, memoryBytes: number) {
    const { generation, multiprocessors, maxSharedKibibytes } = architectures[arch];
    this.#arch = arch;
    this.properties = {
      name: `simulated ${arch}`,
      computeCapability: [Math.floor(generation / 10), generation % 10],
      multiprocessors,
      maxSharedBytesPerBlock: maxSharedKibibytes * 1024,
      memoryBytes,
      simulated: true,
    };
  }

  /** Fresh memory holds 0xFF bytes, which are NaN in every float type. */
  allocate(byteLength: number): bigint {
    if (this.#usedBytes + byteLength > this.properties.memoryBytes) {
      throw new WarpweftError('OUT_OF_MEMORY', `the simulated GPU has no room for ${byteLength} more bytes`);
    }
    const bytes = allocateBytes('the simulated GPU', byteLength);
    const address = this.#memory.map(bytes, `allocation ${++this.#allocations}`);
    if (byteLength <= MAX_POISONED_BYTES) bytes.fill(0xff);
    else this.#untouched = address;
    this.#sizes.set(address, byteLength);
    this.#usedBytes += byteLength;
    return address;
  }

  free(address: bigint): void {
    this.#usedBytes -= this.#sizes.get(address) ?? 0;
    if (this.#sizes.delete(address)) this.#memory.unmap(address);
  }

  zero(address: bigint, byteLength: number): void {
    const bytes = this.#bytesAt(address, byteLength);
    if (address !== this.#untouched) bytes.fill(0);
  }

  upload(address: bigint, bytes: Uint8Array): void {
    this.#untouched = undefined;
    this.#bytesAt(address, bytes.length).set(bytes);
  }

  download(address: bigint, target: Uint8Array): Promise<void> {
    return promiseOf(() => this.downloadSync(address, target));
  }

  downloadSync(address: bigint, target: Uint8Array): void {
    this.#reportFault();
    target.set(this.#bytesAt(address, target.length));
  }

  load(image: KernelImage): Promise<LoadedKernel> {
    return promiseOf(() => this.loadSync(image));
  }

  loadSync(image: KernelImage): LoadedKernel {
    const { ptx, entry, threads: block, dynamicSharedBytes: sharedBytes } = image;
    const module = new LoadedModule(ptx, this.#memory);
    checkTarget(module.syntax, this.#arch);
    checkImage(image, module.info(entry), this.properties.maxSharedBytesPerBlock);
    return {
      launch: (grid, parameters) => {
        this.#untouched = undefined;
        try {
          module.launchPacked({ entry, grid, block, sharedBytes, maxSteps: MAX_STEPS_PER_BLOCK }, parameters);
        } catch (error) {
          if (!(error instanceof KernelFault)) throw error;
          error.message = `${entry}: ${error.message}`;
          this.#fault ??= error;
        }
      },
    };
  }

  synchronize(): Promise<void> {
    return promiseOf(() => this.#reportFault());
  }

  close(): Promise<void> {
    for (const address of this.#sizes.keys()) this.free(address);
    return Promise.resolve();
  }

  /** Unlike a GPU, the simulator is usable again afterwards, so that one fault fails one test. */
  #reportFault(): void {
    const fault = this.#fault;
    this.#fault = undefined;
    if (fault) throw fault;
  }

  #bytesAt(address: bigint, byteLength: number): Uint8Array {
    const bytes = this.#memory.bytesAt(address, byteLength);
    if (bytes) return bytes;
    throw new WarpweftError('INVALID_ARGUMENT', `no allocation holds ${byteLength} bytes at 0x${address.toString(16)}`);
  }
}

/** Runs `work` now. What it throws rejects the promise. */
function promiseOf<Result>(work: () => Result): Promise<Result> {
  return new Promise((resolve) => resolve(work()));
}
