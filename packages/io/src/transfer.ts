// From the entries of a catalog to tensors on a device, a piece at a time and in the order that they lie in.
import { show } from '@warpweft/dtype/internal';
import type { QuantizedSpec } from '@warpweft/quant';
import { streamQuantized } from '@warpweft/quant/internal';
import type { Device, Tensor } from '@warpweft/tensor';
import { checkShape } from '@warpweft/tensor/internal';
import {
  missingTensor,
  PIECE_BYTES,
  startLoading,
  type LoadOptions,
  type StoredTensor,
} from '@warpweft/tensor/internal/io';

import type { Contents, Entry } from './catalog.js';
import type { Input, Lender } from './input.js';
import type { OpenFile } from './open.js';
import { TensorMap, type Loaded } from './tensor-map.js';

/** A device copies what it is given until its queue gets there, so the queue is let to catch up this often. */
const BYTES_PER_WAIT = 2 ** 24;

export interface LoadProgress {
  readonly loadedBytes: number;
  /** Of the tensors that are being loaded, as the file holds them once inflated. */
  readonly totalBytes: number;
}

export interface TransferOptions extends LoadOptions {
  readonly names?: ReadonlySet<string>;
  readonly onProgress?: (progress: LoadProgress) => void;
  readonly signal?: AbortSignal;
}

interface Wanted extends Entry {
  readonly name: string;
  readonly contents: Exclude<Contents, { kind: 'refused' }>;
}

/** The part of a CPU device that lends a tensor's storage. */
interface Lending {
  readonly info: { readonly background: boolean };
  access(tensor: Tensor, use: (array: ArrayBufferView) => void): void;
}

/** If anything fails, nothing stays allocated. Scopes are synchronous, so none is open after an `await`. */
export async function transfer(device: Device, file: OpenFile, options: TransferOptions): Promise<TensorMap> {
  const wanted = select(file, options.names);
  const totalBytes = wanted.reduce((sum, { startByte, endByte }) => sum + endByte - startByte, 0);
  const buffer = new Uint8Array(Math.min(PIECE_BYTES, totalBytes));
  const loaded = new Map<string, Loaded>();
  let [loadedBytes, waitedBytes] = [0, 0];

  async function advance(byteLength: number): Promise<void> {
    loadedBytes += byteLength;
    options.onProgress?.({ loadedBytes, totalBytes });
    if (loadedBytes - waitedBytes < BYTES_PER_WAIT) return;
    waitedBytes = loadedBytes;
    await device.synchronize();
  }

  async function loadTensor({ name, input, startByte }: Wanted, stored: StoredTensor): Promise<void> {
    const { tensor, pieces, isVerbatim } = startLoading(input.name, device, stored, options);
    loaded.set(name, tensor);
    let start = startByte;
    for (const piece of pieces) {
      const end = start + piece.byteLength;
      const lender = isVerbatim && lenderOf(tensor, start - startByte, piece.byteLength);
      if (!(lender && (await input.readInto(lender, start)))) piece.write(await input.bytes(start, end, buffer));
      await advance(piece.byteLength);
      start = end;
    }
  }

  async function loadMatrix({ name, input, startByte, endByte }: Wanted, spec: QuantizedSpec): Promise<void> {
    const matrix = await streamQuantized(input.name, device, spec, async (writer) => {
      for (let start = startByte; start < endByte; start += PIECE_BYTES) {
        const piece = await input.bytes(start, Math.min(start + PIECE_BYTES, endByte), buffer);
        writer.write(piece);
        await advance(piece.length);
      }
    });
    loaded.set(name, matrix);
  }

  function load(entry: Wanted): Promise<void> {
    const { contents } = entry;
    return contents.kind === 'tensor' ? loadTensor(entry, contents.stored) : loadMatrix(entry, contents.spec);
  }

  try {
    await advance(0);
    for (const [input, entries] of byFile(wanted)) {
      input.expect(entries.map((entry) => entry.within ?? entry));
      for (const entry of entries) await load(entry).finally(() => entry.within && entry.input.close());
      await input.close();
    }
    await device.synchronize(); // A GPU may say only now that it had no room.
    options.signal?.throwIfAborted();
    return new TensorMap(wanted.map(({ name }) => [name, loaded.get(name) as Loaded]));
  } catch (error) {
    for (const result of loaded.values()) result.dispose();
    throw error;
  }
}

/** In the order of `names`, or else the file's. Whatever can be refused without reading elements is refused here. */
function select({ name: operation, entries }: OpenFile, names: ReadonlySet<string> | undefined): Wanted[] {
  const stacks = groupBy(entries.keys(), (name) => entries.get(name)?.stack);
  const chosen = names ? new Set([...names].flatMap((name) => stacks.get(name) ?? [name])) : entries.keys();
  return Array.from(chosen, (name) => {
    const entry = entries.get(name);
    if (!entry) throw missingTensor(operation, name, entries.keys());
    const { contents, input } = entry;
    if (contents.kind === 'refused') throw contents.error();
    checkShape(
      `${input.name}: tensor ${show(name)}`,
      contents.kind === 'tensor' ? contents.stored.shape : contents.spec.shape,
    );
    return { ...entry, name, contents };
  });
}

function byFile(wanted: readonly Wanted[]): Map<Input, Wanted[]> {
  const files = groupBy(wanted, (entry) => (entry.within ?? entry).input);
  for (const entries of files.values()) entries.sort((a, b) => (a.within ?? a).startByte - (b.within ?? b).startByte);
  return files;
}

function groupBy<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** Lends a range of a tensor's storage, on the CPU. A background device would first block until its queue is empty. */
function lenderOf(tensor: Tensor, offsetBytes: number, byteLength: number): Lender | undefined {
  const device = tensor.device as Device & Partial<Lending>;
  if (!device.access || device.info.background !== false) return undefined;
  return (use) =>
    device.access?.(tensor, ({ buffer, byteOffset }) =>
      use(new Uint8Array(buffer, byteOffset + offsetBytes, byteLength)),
    );
}
