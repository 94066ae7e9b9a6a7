// WebGPU reports errors late and out of band, and carries on as if the failed work had been done. Every call that can
// fail runs under this watch, so that a failure rejects the next read and never leaves zeros in place of a result.
import { WarpweftError, type ErrorCode } from '@warpweft/dtype';
import { printable } from '@warpweft/dtype/internal';
import type { Batch } from '@warpweft/gpu';

const CODES: Readonly<Record<GPUErrorFilter, ErrorCode>> = {
  'out-of-memory': 'OUT_OF_MEMORY',
  validation: 'KERNEL_FAULT',
  internal: 'KERNEL_FAULT',
};

export class ErrorWatch {
  readonly #device: GPUDevice;
  readonly #onOutOfMemory: () => void;
  /** Settles once every call so far has been answered, and its batch has ended. */
  #answered: Promise<unknown> = Promise.resolve();
  /** The first failure among those calls that no check has claimed. */
  #unclaimed: Promise<WarpweftError | undefined> = Promise.resolve(undefined);
  readonly #loss: { message?: string };

  constructor(device: GPUDevice, onOutOfMemory: () => void) {
    this.#device = device;
    this.#onOutOfMemory = onOutOfMemory;
    this.#loss = watchLoss(device);
  }

  /**
   * Runs `call`, which must not wait: the device may be the application's, with error scopes of its own.
   * `batch` ends before the next `check` returns.
   */
  watch<Result>(doing: string, filters: readonly GPUErrorFilter[], call: () => Result, batch?: Batch): Result {
    this.#pushScopes(filters);
    try {
      return call();
    } catch (cause) {
      throw failed(doing, 'internal', cause);
    } finally {
      this.#note(this.#popScopes(doing, filters), batch);
    }
  }

  /** As `watch`, for work that was queued earlier. Nobody could catch what it throws, so that too waits for a check. */
  watchQueued(doing: string, filters: readonly GPUErrorFilter[], call: () => void, batch: Batch): void {
    let thrown: WarpweftError | undefined;
    this.#pushScopes(filters);
    try {
      call();
    } catch (cause) {
      thrown = failed(doing, 'internal', cause);
    }
    const answer = this.#popScopes(doing, filters).then((failure) => thrown ?? failure);
    this.#note(answer, batch);
  }

  /** Waits for `work`, and rejects with the first failure of the calls before this one. */
  async check(operation: string, work: Promise<unknown>): Promise<void> {
    const claimed = this.#unclaimed;
    this.#unclaimed = Promise.resolve(undefined);
    const [failure, [result]] = await Promise.all([claimed, Promise.allSettled([work])]);
    this.checkNotLost(operation);
    if (failure) throw failure;
    // Valid work is only ever aborted by the loss of the device, of which word may come later.
    if (result.status === 'rejected') throw lost(operation, String(result.reason));
  }

  checkNotLost(operation: string): void {
    if (this.#loss.message !== undefined) throw lost(operation, this.#loss.message);
  }

  #pushScopes(filters: readonly GPUErrorFilter[]): void {
    for (const filter of filters) this.#device.pushErrorScope(filter);
  }

  async #popScopes(doing: string, filters: readonly GPUErrorFilter[]): Promise<WarpweftError | undefined> {
    const innermostFirst = filters.toReversed();
    // Popping rejects only where the device is lost.
    const errors = await Promise.all(innermostFirst.map(() => this.#device.popErrorScope().catch(() => null)));
    const first = errors.findIndex(Boolean);
    return first < 0 ? undefined : failed(doing, innermostFirst[first], errors[first]);
  }

  #note(answer: Promise<WarpweftError | undefined>, batch: Batch | undefined): void {
    const ended = Promise.all([answer, this.#answered]).then(([failure]) => {
      batch?.end(failure);
      if (failure?.code === 'OUT_OF_MEMORY') this.#onOutOfMemory();
      return failure;
    });
    this.#answered = ended;
    this.#unclaimed = Promise.all([this.#unclaimed, ended]).then(([earlier, own]) => earlier ?? own);
  }
}

/** Apart from the watch, so that a device that the application keeps does not keep ours alive. */
function watchLoss(device: GPUDevice): { message?: string } {
  const loss: { message?: string } = {};
  void device.lost.then(({ reason, message }) => (loss.message = message.trim() || reason));
  return loss;
}

/** WebGPU's messages quote the labels of the application's buffers, which may be any text. */
export function failed(doing: string, filter: GPUErrorFilter, cause: unknown): WarpweftError {
  const reason = printable(String((cause as Partial<Error> | undefined)?.message ?? cause));
  return new WarpweftError(CODES[filter], `webgpu: ${doing} failed: ${reason}`, { cause });
}

function lost(operation: string, cause: string): WarpweftError {
  return new WarpweftError(
    'DEVICE_LOST',
    `${operation}: the GPU device was lost (${printable(cause)}); open another with webgpu()`,
  );
}
