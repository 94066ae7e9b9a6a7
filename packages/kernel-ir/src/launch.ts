// One launch of a kernel: which code, over how many blocks, with what arguments. The code is built only on demand, so
// a new size costs a comparison with the specs that came before, and some packing.
import { WarpweftError } from '@warpweft/dtype';

import { KernelBuilder, type IndexType } from './builder.js';
import { checkName } from './names.js';
import type { GlobalMemory, KernelDefinition, Parameter } from './nodes.js';
import { BufferArgument, index, mapLeaves, Pattern } from './spec.js';
import type { Argument, Bound, BufferUse, Leaves } from './spec.js';
import { bytesOf, isWide } from './types.js';
import { constant, Value } from './value.js';

export interface LaunchOptions<Spec> {
  /** Launches with the same name must have the same `emit`. */
  readonly name: string;
  readonly threads: number;
  /** Blocks for one member of the batch. */
  readonly blocks: number;
  readonly batch?: number;
  /** Roughly what one thread issues, where that grows with the problem. */
  readonly instructions?: number;
  readonly spec: Spec;
  readonly emit: (k: KernelBuilder, spec: Bound<Spec>) => void;
}

export interface Launch {
  /** Equal for launches that run the same code. */
  readonly key: string;
  readonly blocks: number;
  readonly batch: number;
  readonly threads: number;
  readonly instructions: number;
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

/** Where an argument is among the packed ones, and which of the marked leaves it is. */
interface Place extends Pick<Parameter, 'type' | 'byteOffset'> {
  readonly leaf: number;
}

/** What the launches of one kernel have in common. */
interface Form {
  /** The first launch's spec, since any will do for building the code. */
  readonly spec: object;
  readonly pattern: Pattern;
  readonly threads: number;
  readonly indexType: IndexType;
  readonly key: string;
  readonly places: readonly Place[];
  /** The places of the scalars that a call may replace. */
  readonly replaceable: readonly (Place & { readonly slot: number })[];
}

const FORMS_PER_NAME = 8;
const MAX_NAMES = 256;
/** By name, the latest first. */
const recentForms = new Map<string, Form[]>();

export function createLaunch<Spec extends object>(options: LaunchOptions<Spec>): Launch {
  const { name, threads, spec } = options;
  const forms = recentForms.get(name) ?? [];
  for (const form of forms) {
    const leaves = leavesOf(options);
    if (form.threads !== threads || !form.pattern.matches(spec, leaves)) continue;
    if (form.indexType === indexTypeOf(options, leaves)) return new PackedLaunch(options, form, leaves);
  }
  const [pattern, leaves] = [new Pattern(spec), leavesOf(options)];
  pattern.matches(spec, leaves);
  const form = formOf(options, pattern, leaves);
  if (recentForms.size === MAX_NAMES) recentForms.clear();
  recentForms.set(name, [form, ...forms.slice(0, FORMS_PER_NAME - 1)]);
  return new PackedLaunch(options, form, leaves);
}

/** The arguments that come before the spec's own: the range of blocks to run. */
function leavesOf<Spec>({ blocks, batch = 1 }: LaunchOptions<Spec>): Leaves {
  return { marked: [index(blocks * batch), index(0)], buffers: [] };
}

function indexTypeOf<Spec>({ name, blocks, threads }: LaunchOptions<Spec>, { marked, buffers }: Leaves): IndexType {
  let largest = 0;
  for (const { type, value } of marked) if (type === 'index') largest = Math.max(largest, Math.abs(value));
  for (const { span } of buffers) largest = Math.max(largest, span);
  if (!Number.isSafeInteger(largest)) {
    throw new WarpweftError('LIMIT_EXCEEDED', `${name}: a size or an offset reaches ${largest}; the limit is 2^53`);
  }
  // Kernels also number the threads of one member of the batch, but add nothing to those numbers.
  return largest < NARROW_INDEX_LIMIT && blocks * threads <= 2 ** 32 ? 'u32' : 'u64';
}

function formOf<Spec extends object>(options: LaunchOptions<Spec>, pattern: Pattern, leaves: Leaves): Form {
  const { name, threads } = options;
  const [blockCount, firstBlock] = leaves.marked;
  const [indexType, spec] = [indexTypeOf(options, leaves), { blockCount, firstBlock, ...options.spec }];
  const places = layOut(leaves.marked, indexType);
  const replaceable = places.flatMap((place) => {
    const { slot } = leaves.marked[place.leaf];
    return slot === undefined ? [] : { ...place, slot };
  });
  const key = `${checkName(name)} ${threads} ${indexType} ${JSON.stringify(spec)}`;
  return { spec, pattern, threads, indexType, key, places, replaceable };
}

/** A cache of plans holds many of these, so it keeps none of its spec. */
class PackedLaunch<Spec> implements Launch {
  readonly key: string;
  readonly blocks: number;
  readonly batch: number;
  readonly threads: number;
  readonly instructions: number;
  readonly indexType: IndexType;
  readonly buffers: readonly BufferUse[];
  readonly arguments: Uint8Array;
  readonly #name: string;
  readonly #emit: LaunchOptions<Spec>['emit'];
  readonly #form: Form;
  /** The packed values of the form's `replaceable`. */
  readonly #scalars: readonly number[];

  constructor(options: LaunchOptions<Spec>, form: Form, { marked, buffers }: Leaves) {
    const { name, emit, blocks, batch = 1, instructions = 0 } = options;
    this.key = form.key;
    this.blocks = blocks;
    this.batch = batch;
    this.threads = form.threads;
    this.instructions = instructions;
    this.indexType = form.indexType;
    this.buffers = buffers;
    this.arguments = pack(form.places, marked);
    this.#name = name;
    this.#emit = emit;
    this.#form = form;
    this.#scalars = form.replaceable.map(({ leaf }) => marked[leaf].value);
  }

  argumentsWith(scalars: readonly number[]): Uint8Array {
    let view: DataView | undefined;
    this.#form.replaceable.forEach((place, position) => {
      const [packed, given] = [this.#scalars[position], scalars[place.slot]];
      if (!Object.is(given ?? packed, packed))
        write((view ??= new DataView(this.arguments.slice().buffer)), place, given);
    });
    return view ? new Uint8Array(view.buffer) : this.arguments;
  }

  define(): KernelDefinition {
    return define(this.#name, this.#emit, this.#form);
  }
}

function layOut(marked: readonly Argument[], indexType: IndexType): Place[] {
  let end = 0;
  return marked.flatMap((argument, leaf) => {
    if (argument.isFixed) return [];
    const type = argument.type === 'index' ? indexType : argument.type;
    const byteOffset = Math.ceil(end / bytesOf(type)) * bytesOf(type);
    end = byteOffset + bytesOf(type);
    return { type, byteOffset, leaf };
  });
}

/** Arguments are cut from a slab, since allocating a buffer costs more than filling it. */
const SLAB_BYTES = 4096;
let slab: { readonly view: DataView; used: number } | undefined;

function pack(places: readonly Place[], marked: readonly Argument[]): Uint8Array {
  const length = Math.floor(places[places.length - 1].byteOffset / 8) * 8 + 8;
  if (!slab || slab.used + length > SLAB_BYTES) {
    slab = { view: new DataView(new ArrayBuffer(Math.max(SLAB_BYTES, length))), used: 0 };
  }
  const { view, used } = slab;
  slab.used += length;
  for (const place of places) write(view, place, marked[place.leaf].value, used);
  return new Uint8Array(view.buffer, used, length);
}

function write(view: DataView, place: Place, value: number, start = 0): void {
  const { type } = place;
  const byteOffset = start + place.byteOffset;
  if (type === 'f32') view.setFloat32(byteOffset, value, true);
  else if (type === 'f64') view.setFloat64(byteOffset, value, true);
  else if (isWide(type)) view.setBigUint64(byteOffset, BigInt(value), true);
  else view.setUint32(byteOffset, value, true);
}

function define<Spec>(
  name: string,
  emit: LaunchOptions<Spec>['emit'],
  { threads, spec, places, indexType }: Form,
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
    const { type, byteOffset } = places[parameters.length];
    parameters.push({ kind: 'parameter', name: path, type, byteOffset });
    return new Value(parameters[parameters.length - 1]);
  });
  const k = new KernelBuilder(threads, indexType, new Value(parameters[1]));
  k.returnIf(k.block.ge(new Value(parameters[0]))); // a folded grid has a few blocks too many
  emit(k, bound as Bound<Spec>);
  return { name, threads, buffers, parameters, shared: k.sharedMemories, body: k.statements };
}

/** A launch's packed arguments, changed so that it runs only the blocks from `first` to `end`, counted over its batch. */
export function argumentsForBlocks(
  { indexType: type }: Launch,
  packed: Uint8Array,
  first: number,
  end: number,
): Uint8Array {
  const view = new DataView(packed.slice().buffer);
  [end, first].forEach((value, leaf) => write(view, { type, byteOffset: leaf * bytesOf(type), leaf }, value));
  return new Uint8Array(view.buffer);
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
