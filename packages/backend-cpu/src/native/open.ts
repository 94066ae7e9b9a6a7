// The native engine: the addon's session, with memory and, in the background, a queue.
import { WarpweftError } from '@warpweft/dtype';

import type { CpuInfo, CpuOptions, Engine, Isa, Machine } from '../engine.js';
import { planByteCopy } from '../plan/elementwise.js';
import { loadAddon, translateError, type Addon, type EngineDescription, type Session } from './addon.js';
import { borrow, bytesOf, HostAllocator, type HostMemory } from './memory.js';
import { createCompiler } from './compile.js';
import { onReached, NativeQueue } from './queue.js';
import { WeakRegistry } from './registry.js';
import { defaultThreads, processorName } from './threads.js';

/** A background device copies more than this on its own threads, even when idle, to keep the event loop free. */
const MAX_INLINE_DOWNLOAD_BYTES = 1 << 20;

function describe(
  addon: Addon,
  { threads = defaultThreads(), isa, background = false }: CpuOptions,
): CpuInfo & { isa: Isa } {
  const best = addon.isas[addon.isas.length - 1];
  if (isa && !addon.isas.includes(isa)) {
    throw new WarpweftError(
      'BACKEND_UNAVAILABLE',
      `cpu: this processor lacks ${isa}; isa may be ${addon.isas.join(' or ')}`,
    );
  }
  const isForcedDown = isa !== undefined && isa !== best;
  const fallbackReason = isForcedDown
    ? `${isa} was asked for, though the processor has ${best}`
    : best === 'portable' && 'the processor has neither AVX2 with FMA nor NEON';
  return {
    backend: 'cpu',
    name: processorName(),
    engine: 'native',
    isa: isa ?? best,
    threads,
    background,
    ...(fallbackReason && { fallbackReason }),
  };
}

export function openNativeEngine(options: CpuOptions, addon = loadAddon()): Engine<HostMemory> {
  const info = describe(addon, options);
  const session = openSession(addon, info);
  const queue = info.background ? new NativeQueue(session) : undefined;
  const machine: Machine = {
    ...(JSON.parse(session.description) as EngineDescription),
    threads: info.threads,
    skipsGaps: true,
  };
  const allocator = new HostAllocator(addon, session, queue);
  const compile = createCompiler(session, queue, allocator);
  const temporary = (bytes: Uint8Array): HostMemory => ({
    bytes,
    operand: bytes,
    byteLength: bytes.length,
    lastUse: 0,
  });

  function queueCopy(from: HostMemory, fromOffset: number, to: HostMemory, toOffset: number, byteLength: number): void {
    compile(planByteCopy(byteLength, machine)).run(
      [
        { buffer: from, offset: fromOffset },
        { buffer: to, offset: toOffset },
      ],
      [],
    );
  }

  function copyOut(memory: HostMemory, byteOffset: number, byteLength: number): Uint8Array {
    const source = bytesOf(memory).subarray(byteOffset, byteOffset + byteLength);
    const copy = allocator.unowned(byteLength);
    copy.set(source);
    return copy;
  }

  return {
    info,
    machine,
    garbageCollected: true,
    compile,
    allocate: (byteLength, zeroed) => allocator.allocate(byteLength, zeroed),
    allocateSpare: (byteLength) => allocator.allocateSpare(byteLength),
    createRegistry: () => new WeakRegistry(session),
    onShortage: (giveWay) => void (allocator.giveWay = giveWay),
    free: (memory) => allocator.free(memory),
    byteLengthOf: (memory) => memory.byteLength,
    pooledBytes: () => allocator.pool.bytes,
    locate: ({ bytes }) => ({ memory: bytes.buffer, byteOffset: bytes.byteOffset }),
    wrap(array, dtype) {
      const buffer = borrow(array, dtype, info.background);
      return { buffer, byteLength: buffer.byteLength };
    },
    upload(memory, byteOffset, bytes) {
      if (allocator.isIdle(memory)) return bytesOf(memory).set(bytes, byteOffset);
      queueCopy(temporary(copyOut(temporary(bytes), 0, bytes.length)), 0, memory, byteOffset, bytes.length);
    },
    async download(memory, byteOffset, byteLength) {
      if (!queue) return copyOut(memory, byteOffset, byteLength);
      const isInline = byteLength === 0 || (byteLength <= MAX_INLINE_DOWNLOAD_BYTES && allocator.isIdle(memory));
      const copy = isInline ? copyOut(memory, byteOffset, byteLength) : allocator.unowned(byteLength);
      if (!isInline) queueCopy(memory, byteOffset, temporary(copy), 0, byteLength);
      await queue.drain();
      return copy;
    },
    downloadSync(memory, byteOffset, byteLength) {
      queue?.drainSync();
      return copyOut(memory, byteOffset, byteLength);
    },
    beginAccess(memory) {
      const bytes = bytesOf(memory).subarray(0, memory.byteLength);
      queue?.beginAccess(memory);
      return bytes;
    },
    endAccess: () => queue?.endAccess(),
    onQueuedFailure(listener) {
      if (queue) queue.onFailure = listener;
    },
    synchronize: async () => queue?.drain(),
    async close() {
      try {
        await queue?.drain();
      } finally {
        allocator.close();
        session.close();
      }
    },
  };
}

function openSession(addon: Addon, { isa, threads, background }: CpuInfo & { isa: Isa }): Session {
  try {
    return addon.open(isa, threads, background ? onReached : undefined);
  } catch (error) {
    throw translateError(error);
  }
}
