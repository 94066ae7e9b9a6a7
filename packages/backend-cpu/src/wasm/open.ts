// The WebAssembly engine: one memory that holds every tensor, kernels emitted as they are needed, and workers.
import { host } from '#host';
import { WarpweftError } from '@warpweft/dtype';

import type { CpuInfo, CpuOptions, Engine } from '../engine.js';
import { Throttle } from '../throttle.js';
import { closable } from './closable.js';
import { Heap } from './heap.js';
import { Library } from './kernels/library.js';
import { productKernels } from './kernels/products.js';
import { copyOf } from './orders.js';
import { createMemory, probe } from './probe.js';
import { createCompiler, type Allocation } from './compile.js';
import { immediateQueue } from './queues/immediate.js';
import type { Queue, Transfer } from './queues/queue.js';
import { RemoteQueue } from './queues/remote.js';
import { SlicedQueue, withBriefTasks } from './queues/sliced.js';
import { isShared, type WasmMemory } from './runtime.js';
import { ThreadPool } from './threads/thread-pool.js';
import { terminateAll, startWorkers, type Workers } from './threads/lifecycle.js';

/** WebAssembly cannot ask, so these are the smallest caches of recent processors. */
const CACHES = { level1Bytes: 32 << 10, level2Bytes: 512 << 10 };

/** How many bytes the copies that queued writes hold may add up to, in one window. */
const BYTES_PER_WINDOW = 128 << 20;

/** Ends the workers of a device that was dropped without being closed. */
let abandoned: FinalizationRegistry<Workers['threads']> | undefined;
/** But not while somebody waits for its work. */
const awaited = new Map<Promise<unknown>, Heap>();

/** The workers, or why there are none. */
async function tryStartWorkers(memory: WasmMemory, threads: number, background: boolean): Promise<Workers | string> {
  const problem = host.sharingProblem() ?? (isShared(memory) ? undefined : 'the runtime has no shared memory');
  return (
    problem ??
    startWorkers(memory, threads, background).catch((error: Error) => `no worker could be started (${error.message})`)
  );
}

function queueOf(memory: WasmMemory, workers: Workers | undefined, background: boolean, throttle: Throttle): Queue {
  if (workers?.leader) return new RemoteQueue(memory, workers.leader, throttle);
  return background
    ? new SlicedQueue(memory, throttle)
    : immediateQueue(memory, workers && new ThreadPool(workers.control, memory));
}

/** `whyNotNative` goes first among the reasons in `info`. */
export async function openWasmEngine(
  options: CpuOptions,
  whyNotNative?: string,
  traitsOf = probe,
): Promise<Engine<Allocation>> {
  const { isa, background = false, threads: wanted = host.defaultThreads() } = options;
  if (isa !== undefined && isa !== 'portable') {
    throw new WarpweftError('BACKEND_UNAVAILABLE', `cpu: the WebAssembly engine has no ${isa}; isa may be portable`);
  }
  const wantsWorkers = wanted > 1 || background;
  const memory = createMemory(host.alwaysShares || (wantsWorkers && !host.sharingProblem()));
  const [library, heap] = [new Library(memory), new Heap(memory)];
  const { fuses: canFuse, vectorRegisters } = traitsOf(library);
  const fuses = canFuse && isa === undefined;
  const started = wantsWorkers ? await tryStartWorkers(memory, wanted, background) : undefined;
  const workers = typeof started === 'string' ? undefined : started;
  const threads = workers ? wanted : 1;
  const throttle = new Throttle(BYTES_PER_WINDOW);
  const queue = queueOf(memory, workers, background, throttle);
  const compile = createCompiler({ heap, library, queue, threads, isRemote: workers?.leader !== undefined });
  if (workers) (abandoned ??= new FinalizationRegistry(terminateAll)).register(heap, workers.threads, heap);

  const reasons = [
    whyNotNative,
    !fuses &&
      (canFuse
        ? 'portable was asked for, though the runtime has relaxed SIMD'
        : 'the runtime has no fused multiply-add'),
    typeof started === 'string' && `only the calling thread computes, because ${started}`,
  ].filter(Boolean);
  const info: CpuInfo = {
    backend: 'cpu',
    name: host.processorName(),
    engine: 'wasm',
    isa: fuses ? 'relaxed_simd' : 'simd128',
    threads,
    background,
    ...(reasons.length > 0 && { fallbackReason: reasons.join('; ') }),
  };

  function settledBytes({ extent, byteLength }: Allocation): Uint8Array {
    queue.finishSync();
    return new Uint8Array(memory.buffer, extent.address, byteLength);
  }

  function finish(read?: Transfer): Promise<Uint8Array | undefined> {
    const finished = queue.finish(read);
    awaited.set(finished, heap);
    return finished.finally(() => awaited.delete(finished));
  }

  function countAccess(change: number): void {
    throttle.accessDepth += change;
    heap.pin(throttle.accessDepth > 0 && !isShared(memory));
  }

  return closable<Allocation>({
    info,
    machine: { kernels: productKernels({ fuses, vectorRegisters }), threads, ...CACHES },
    compile: background && !workers ? (job) => compile(withBriefTasks(job)) : compile,
    allocate(byteLength, zeroed) {
      const extent = heap.allocate(byteLength);
      if (zeroed && !extent.isUntouched) queue.transfer({ kind: 'zero', address: extent.address, byteLength });
      return { extent, byteLength };
    },
    allocateSpare(byteLength) {
      const extent = heap.allocateSpare(byteLength);
      return extent && { extent, byteLength };
    },
    createRegistry: <T>() => new Set<T>(),
    onShortage: (giveWay) => void (heap.giveWay = giveWay),
    free: ({ extent }) => heap.free(extent),
    byteLengthOf: ({ byteLength }) => byteLength,
    pooledBytes: () => heap.reusableBytes,
    upload: ({ extent }, byteOffset, bytes) =>
      queue.transfer({ kind: 'write', address: extent.address + byteOffset, bytes }),
    download: ({ extent }, byteOffset, byteLength) =>
      finish({ kind: 'read', address: extent.address + byteOffset, byteLength }) as Promise<Uint8Array>,
    downloadSync: (buffer, byteOffset, byteLength) =>
      copyOf(settledBytes(buffer).subarray(byteOffset, byteOffset + byteLength)),
    beginAccess(buffer) {
      queue.finishSync();
      countAccess(1);
      return settledBytes(buffer);
    },
    endAccess: () => countAccess(-1),
    synchronize: async () => void (await finish()),
    async close() {
      try {
        await finish();
      } finally {
        abandoned?.unregister(heap);
        terminateAll(workers?.threads ?? []);
      }
    },
  });
}
