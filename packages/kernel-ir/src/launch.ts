// One launch of a kernel: which code, over how many blocks, with what arguments. The code is built only on demand, so
// a new size costs a key and some packing.
import { WarpweftError } from '@warpweft/dtype';

import { KernelBuilder, type IndexType } from './builder.js';
import { checkName } from './names.js';
import type { GlobalMemory, KernelDefinition, Parameter } from './nodes.js';
import { Argument, BufferArgument, index, leavesOf, mapLeaves, type Bound, type BufferUse } from './spec.js';
import { bytesOf, isWide } from './types.js';
import { constant, Value } from './value.js';

export interface LaunchOptions<Spec> {
  /** Launches with the same name must have the same `emit`. */
  readonly name: string;
  readonly threads: number;
  /** Blocks for one member of the batch. */
  readonly blocks: number;
  readonly batch?: number;
  readonly spec: Spec;
  readonly emit: (k: KernelBuilder, spec: Bound<Spec>) => void;
}

export interface Launch {
  /** Equal for launches that run the same code. */
  readonly key: string;
  readonly blocks: number;
  readonly batch: number;
  readonly indexType: IndexType;
  /** In the order of the definition's `buffers`. */
  readonly buffers: readonly BufferUse[];
  /** Packed as the definition's `parameters` say, and padded to a multiple of 8 bytes. */
  readonly arguments: Uint8Array;
  /** The same, with new values for the scalars that have a slot. */
  argumentsWith(scalars: readonly number[]): Uint8Array;
  define(): KernelDefinition;
}

/** Below this, sums of two indices and differences of either sign are told apart in 32 bits. */
const NARROW_INDEX_LIMIT = 2 ** 31;

export function createLaunch<Spec extends object>(options: LaunchOptions<Spec>): Launch {
  const { name, threads, blocks, batch = 1 } = options;
  checkName(name);
  const spec = { blockCount: index(blocks * batch), ...options.spec };
  const leaves = leavesOf(spec);
  const marked = leaves.filter((leaf) => leaf instanceof Argument);
  const buffers = leaves.filter((leaf) => leaf instanceof BufferArgument).map(({ use }) => use);

  const indices = marked.filter(({ type }) => type === 'index').map(({ value }) => Math.abs(value));
  const largest = Math.max(...indices, ...buffers.map(({ span }) => span));
  if (!Number.isSafeInteger(largest)) {
    throw new WarpweftError('LIMIT_EXCEEDED', `${name}: a size or an offset reaches ${largest}; the limit is 2^53`);
  }
  // Kernels also number the threads of one member of the batch, but add nothing to those numbers.
  const indexType = largest < NARROW_INDEX_LIMIT && blocks * threads <= 2 ** 32 ? 'u32' : 'u64';
  const passed = marked.filter(({ isFixed }) => !isFixed);
  const places = layOut(passed, indexType);
  const packed = pack(places, passed);
  return {
    key: `${name} ${threads} ${indexType} ${JSON.stringify(spec)}`,
    blocks,
    batch,
    indexType,
    buffers,
    arguments: packed,
    argumentsWith(scalars) {
      let view: DataView | undefined;
      passed.forEach(({ slot, value }, position) => {
        if (slot === undefined || Object.is(scalars[slot] ?? value, value)) return;
        write((view ??= new DataView(packed.slice().buffer)), places[position], scalars[slot]);
      });
      return view ? new Uint8Array(view.buffer) : packed;
    },
    define: () => define({ ...options, spec }, places, indexType),
  };
}

/** Where an argument is among the packed ones. */
type Place = Pick<Parameter, 'type' | 'byteOffset'>;

function layOut(passed: readonly Argument[], indexType: IndexType): Place[] {
  let end = 0;
  return passed.map((argument) => {
    const type = argument.type === 'index' ? indexType : argument.type;
    const byteOffset = Math.ceil(end / bytesOf(type)) * bytesOf(type);
    end = byteOffset + bytesOf(type);
    return { type, byteOffset };
  });
}

function pack(places: readonly Place[], passed: readonly Argument[]): Uint8Array {
  const { byteOffset: lastOffset } = places[places.length - 1];
  const view = new DataView(new ArrayBuffer(Math.floor(lastOffset / 8) * 8 + 8));
  places.forEach((place, position) => write(view, place, passed[position].value));
  return new Uint8Array(view.buffer);
}

function write(view: DataView, { type, byteOffset }: Place, value: number): void {
  if (type === 'f32') view.setFloat32(byteOffset, value, true);
  else if (type === 'f64') view.setFloat64(byteOffset, value, true);
  else if (isWide(type)) view.setBigUint64(byteOffset, BigInt(value), true);
  else view.setUint32(byteOffset, value, true);
}

function define<Spec>(
  { name, threads, spec, emit }: LaunchOptions<Spec>,
  places: readonly Place[],
  indexType: IndexType,
): KernelDefinition {
  const buffers: GlobalMemory[] = [];
  const parameters: Parameter[] = [];
  const bound = mapLeaves(spec, (leaf, path) => {
    checkName(path);
    if (leaf instanceof BufferArgument) {
      buffers.push({ space: 'global', name: path, element: leaf.use.element, writable: leaf.use.writable });
      return buffers.at(-1);
    }
    if (leaf.isFixed) return constant(indexType, leaf.value);
    parameters.push({ kind: 'parameter', name: path, ...places[parameters.length] });
    return new Value(parameters[parameters.length - 1]);
  });
  const k = new KernelBuilder(threads, indexType);
  k.returnIf(k.block.ge(new Value(parameters[0]))); // a folded grid has a few blocks too many
  emit(k, bound as Bound<Spec>);
  return { name, threads, buffers, parameters, shared: k.sharedMemories, body: k.statements };
}

export type Grid = readonly [x: number, y: number, z: number];

/** The batch goes along z. Where that or the blocks pass the device's limit, all are folded into the three axes. */
export function foldGrid({ blocks, batch }: Pick<Launch, 'blocks' | 'batch'>, limits: Grid): Grid {
  if (blocks <= limits[0] && batch <= limits[2]) return [blocks, 1, batch];
  const total = blocks * batch;
  const z = Math.ceil(total / (limits[0] * limits[1]));
  const y = Math.ceil(total / (limits[0] * z));
  if (z <= limits[2]) return [Math.ceil(total / (y * z)), y, z];
  throw new WarpweftError('LIMIT_EXCEEDED', `launch: ${total} blocks do not fit a grid of ${limits.join(' × ')}`);
}
