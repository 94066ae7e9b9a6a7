// NVIDIA's driver, through the addon.
import { WarpweftError } from '@warpweft/dtype';
import { UnderWay } from '@warpweft/gpu';
import { unavailable } from '@warpweft/tensor/internal';

import { loadAddon, type Session } from './addon.js';
import { isFatal, translateError, translateOpeningError } from './errors.js';
import type { CudaContext, CudaDriver, GpuProperties, KernelImage, LoadedKernel } from './interface.js';

/** The name with its version is the driver's. The bare libcuda.so may be the toolkit's stub. */
const LIBRARY = process.platform === 'win32' ? 'nvcuda.dll' : 'libcuda.so.1';
const NO_BYTES = /* @__PURE__ */ new Uint8Array();

export function nativeDriver(libraryPath: string = LIBRARY): CudaDriver {
  return {
    async open(index) {
      if (process.platform === 'darwin') {
        throw unavailable('cuda', 'NVIDIA has no driver for macOS; use metal()');
      }
      const addon = loadAddon();
      try {
        return new NativeContext(await addon.open(libraryPath, index));
      } catch (error) {
        throw translateOpeningError(error);
      }
    },
  };
}

class NativeContext implements CudaContext {
  readonly properties: GpuProperties;
  readonly #session: Session;
  readonly #underWay = new UnderWay();
  /** Waits take turns. They end in order anyway, and together they would fill Node's thread pool. */
  #lastWait: Promise<unknown> = Promise.resolve();
  /** The failure after which the driver refuses everything. */
  #fatal: WarpweftError | undefined;
  #isClosed = false;

  constructor(session: Session) {
    this.#session = session;
    this.properties = { ...session.properties, simulated: false };
  }

  allocate(byteLength: number): bigint {
    return this.#call('allocating', () => this.#session.allocate(byteLength));
  }

  free(address: bigint): void {
    if (!this.#isClosed) this.#session.free(address);
  }

  zero(address: bigint, byteLength: number): void {
    this.#call('zeroing', () => this.#session.zero(address, byteLength));
  }

  copy(target: bigint, source: bigint, byteLength: number): void {
    this.#call('copying', () => this.#session.copy(target, source, byteLength));
  }

  upload(address: bigint, bytes: Uint8Array): void {
    this.#call('writing', () => this.#session.upload(address, bytes));
  }

  async download(address: bigint, target: Uint8Array): Promise<void> {
    let marker: number;
    try {
      marker = this.#call('reading', () => this.#session.startDownload(address, target.length));
    } catch (error) {
      if ((error as WarpweftError).code !== 'OUT_OF_MEMORY') throw error;
      // The host would not lock so many pages. A read that blocks is better than none.
      return this.downloadSync(address, target);
    }
    await this.#reach('reading', [marker], target);
  }

  downloadSync(address: bigint, target: Uint8Array): void {
    this.#call('reading', () => this.#session.downloadSync(address, target));
  }

  async load(image: KernelImage): Promise<LoadedKernel> {
    const doing = `compiling ${image.entry}`;
    const loading = this.#call(doing, () => this.#session.load(image));
    return this.#kernelOf(await this.#track(doing, loading), image);
  }

  loadSync(image: KernelImage): LoadedKernel {
    const kernel = this.#call(`compiling ${image.entry}`, () => this.#session.loadSync(image));
    return this.#kernelOf(kernel, image);
  }

  async synchronize(): Promise<void> {
    await this.#reach('waiting', [this.#call('waiting', () => this.#session.mark(false))], NO_BYTES);
  }

  async time(work: () => void): Promise<number> {
    const mark = (): number => this.#call('timing', () => this.#session.mark(true));
    const start = mark();
    let end: number;
    try {
      work();
      end = mark();
    } catch (error) {
      this.#session.forget(start);
      throw error;
    }
    let milliseconds = 0;
    await this.#reach('timing', [start, end], NO_BYTES, () => (milliseconds = this.#session.elapsed(start, end)));
    return milliseconds;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#underWay.settled();
    try {
      this.#session.close();
    } catch (error) {
      // On a lost GPU every release fails, and there is nothing left to release.
      if (!this.#fatal && !isFatal(error)) throw translateError('closing', error);
    }
  }

  #kernelOf(kernel: number, { entry }: KernelImage): LoadedKernel {
    const doing = `launching ${entry}`;
    return {
      launch: ([x, y, z], parameters) => this.#call(doing, () => this.#session.launch(kernel, x, y, z, parameters)),
      unload: () => {
        if (!this.#isClosed) this.#session.unload(kernel);
      },
    };
  }

  /** Waits for the last of the markers, calls `then`, and forgets them all. */
  #reach(doing: string, markers: readonly number[], target: Uint8Array, then?: () => void): Promise<void> {
    const wait = async (): Promise<void> => {
      try {
        await this.#session.wait(markers[markers.length - 1], target);
        then?.();
      } finally {
        for (const marker of markers) this.#session.forget(marker);
      }
    };
    const reached = this.#lastWait.then(wait, wait);
    this.#lastWait = reached;
    return this.#track(doing, reached);
  }

  async #track<Result>(doing: string, work: Promise<Result>): Promise<Result> {
    try {
      return await this.#underWay.add(work);
    } catch (error) {
      throw this.#failureOf(doing, error);
    }
  }

  #call<Result>(doing: string, call: () => Result): Result {
    if (this.#isClosed) throw new WarpweftError('DISPOSED', 'cuda: the device is closed; open another');
    if (this.#fatal) throw lostBy(this.#fatal);
    try {
      return call();
    } catch (error) {
      throw this.#failureOf(doing, error);
    }
  }

  #failureOf(doing: string, error: unknown): WarpweftError {
    if (this.#fatal) return lostBy(this.#fatal);
    const failure = translateError(doing, error);
    if (isFatal(error)) this.#fatal = failure;
    return failure;
  }
}

function lostBy(cause: WarpweftError): WarpweftError {
  return new WarpweftError('DEVICE_LOST', `cuda: the device was lost earlier (${cause.message})`, { cause });
}
