// Puts an array on a device as a view of larger storage, with guard cells in every gap. The guards of an input read
// as NaN, so that a kernel that strays spoils its result. Those of an output must keep their bytes.
import { byteWidth, type DType } from '@warpweft/dtype';
import type { Device, Tensor, TensorSpec } from '@warpweft/tensor';

import { firstDifference, gatherElements, scatterElements } from '../reference/elements.js';
import { conjugate, fromBytes, fromRead, offsetsOf, sizeOf, stridesOf, toBytes } from '../reference/host-array.js';
import type { HostArray, Shape } from '../reference/host-array.js';
import { fail } from './assertions.js';

/**
 * - `dense`: row-major and aligned, between guards. `bare`: with none, so that a sanitizer sees the ends.
 * - `offset`: row-major from an odd element. `padded`: a block of a larger tensor. `stepped`: no unit stride.
 * - `transposed`: the last two axes exchanged in memory. `rotated`: axis 1 innermost. `reversed`: column-major.
 */
export const ARRANGEMENTS = [
  'dense',
  'bare',
  'offset',
  'padded',
  'stepped',
  'transposed',
  'rotated',
  'reversed',
] as const;

export type Arrangement = (typeof ARRANGEMENTS)[number];

export interface ViewTraits {
  readonly arrangement?: Arrangement;
  readonly constant?: boolean;
  /** Stores the conjugates, behind a `conj()` view. */
  readonly conjugate?: boolean;
}

/** Enough to keep the alignment of the widest vector load. */
const GUARD_ELEMENTS = 64;
const POISON = 0xff;
const OUTPUT_GUARD = 0x5b;

/** Memory is: guards, a row-major block whose axis i is the array's axis `order[i]`, guards. */
interface StorageLayout {
  readonly order: Shape;
  readonly block: Shape;
  /** Which of the block's indices the array uses, on each of the block's axes. */
  readonly slices: readonly { start: number; step: number }[];
  readonly lead: number;
  readonly length: number;
  readonly strides: Shape;
  readonly offset: number;
}

function orderOf(rank: number, arrangement: Arrangement): Shape {
  const axes = Array.from({ length: rank }, (_, axis) => axis);
  if (rank < 2) return axes;
  if (arrangement === 'transposed') return [...axes.slice(0, -2), rank - 1, rank - 2];
  if (arrangement === 'rotated') return [0, ...axes.slice(2), 1];
  return arrangement === 'reversed' ? axes.reverse() : axes;
}

function storageLayoutOf(shape: Shape, arrangement: Arrangement = 'dense'): StorageLayout {
  const order = orderOf(shape.length, arrangement);
  const slices = order.map((_, axis) => ({
    start: arrangement === 'padded' && axis >= shape.length - 2 ? 1 : 0,
    step: arrangement === 'stepped' && axis === shape.length - 1 ? 2 : 1,
  }));
  const block = slices.map(({ start, step }, axis) => shape[order[axis]] * step + 3 * start);
  const blockStrides = stridesOf(block);
  const guards = arrangement === 'bare' ? 0 : GUARD_ELEMENTS;
  const lead = guards + (arrangement === 'offset' ? 1 : 0);
  return {
    order,
    block,
    slices,
    lead,
    length: lead + sizeOf(block) + guards,
    strides: shape.map((_, axis) => blockStrides[order.indexOf(axis)] * slices[order.indexOf(axis)].step),
    offset: slices.reduce((offset, { start }, axis) => offset + start * blockStrides[axis], lead),
  };
}

/** Describes the view that `Placement` would make, to plan with. */
export function specOf(dtype: DType, shape: Shape, { arrangement, constant }: ViewTraits): TensorSpec {
  return { dtype, shape, strides: storageLayoutOf(shape, arrangement).strides, constant };
}

function viewIn(storage: Tensor, shape: Shape, { arrangement }: ViewTraits): Tensor {
  const { order, block, slices, lead } = storageLayoutOf(shape, arrangement);
  const view = slices.reduce(
    (whole, { start, step }, axis) => whole.slice(axis, start, start + shape[order[axis]] * step, step),
    storage.slice(0, lead, lead + sizeOf(block)).reshape(block),
  );
  return view.permute(shape.map((_, axis) => order.indexOf(axis)));
}

/** The view that `Placement` would make, of zeros. */
export function viewOfZeros(device: Device, dtype: DType, shape: Shape, traits: ViewTraits): Tensor {
  const { length } = storageLayoutOf(shape, traits.arrangement);
  const storage = traits.constant
    ? device.fromBytes(new Uint8Array(length * byteWidth(dtype)), { shape: [length], dtype, constant: true })
    : device.zeros([length], { dtype });
  const view = viewIn(storage, shape, traits);
  return traits.conjugate ? view.conj() : view;
}

export async function readArray(tensor: Tensor): Promise<HostArray> {
  return fromRead(await tensor.read(), tensor.dtype, tensor.shape);
}

/** Reads a result, and disposes it. */
export async function consume(result: Tensor): Promise<HostArray> {
  const array = await readArray(result);
  result.dispose();
  return array;
}

export class Placement {
  readonly tensor: Tensor;
  readonly #storage: Tensor;
  /** The storage's bytes as they were uploaded. */
  readonly #memory: Uint8Array;
  readonly #offsets: Int32Array;
  readonly #isConjugate: boolean;

  static input(device: Device, array: HostArray, traits: ViewTraits = {}): Placement {
    return new Placement(device, array, traits, POISON);
  }

  /** Without values, every cell is poisoned, so that one that is read or left unwritten shows. */
  static output(device: Device, array: Omit<HostArray, 'values'> | HostArray, traits: ViewTraits = {}): Placement {
    return new Placement(device, array, traits, OUTPUT_GUARD);
  }

  private constructor(device: Device, array: Omit<HostArray, 'values'> | HostArray, traits: ViewTraits, guard: number) {
    const { dtype, shape } = array;
    const { length, strides, offset } = storageLayoutOf(shape, traits.arrangement);
    const width = byteWidth(dtype);
    const filled = (elements: number, byte: number): Uint8Array =>
      new Uint8Array(elements * width).fill(dtype === 'bool' ? 1 : byte);
    this.#isConjugate = traits.conjugate ?? false;
    this.#offsets = offsetsOf(shape, strides, offset);
    this.#memory = filled(length, guard);
    const elements = 'values' in array ? toBytes(this.#flip(array)) : filled(sizeOf(shape), POISON);
    scatterElements(this.#memory, this.#offsets, width, elements);

    this.#storage = device.fromBytes(this.#memory, { shape: [length], dtype, constant: traits.constant });
    const view = viewIn(this.#storage, shape, traits);
    this.tensor = this.#isConjugate ? view.conj() : view;
  }

  /** The view's values, found without the device's help. Fails if a guard has changed. */
  async read(): Promise<HostArray> {
    const { dtype, shape } = this.tensor;
    const memory = await this.#storage.readBytes();
    const elements = gatherElements(memory, this.#offsets, byteWidth(dtype));
    if (dtype === 'bool' && elements.some((byte) => byte > 1)) fail('a bool is stored as neither 0 nor 1');
    scatterElements(this.#memory, this.#offsets, byteWidth(dtype), elements);
    this.#expectSame(memory, 'a guard cell was overwritten');
    return this.#flip(fromBytes(elements, dtype, shape));
  }

  async expectUntouched(name: string): Promise<void> {
    this.#expectSame(await this.#storage.readBytes(), `${name} was changed`);
  }

  dispose(): void {
    this.#storage.dispose();
  }

  #flip(array: HostArray): HostArray {
    return this.#isConjugate ? conjugate(array) : array;
  }

  #expectSame(memory: Uint8Array, problem: string): void {
    const byte = firstDifference(memory, this.#memory);
    if (byte < 0) return;
    const distance = Math.floor(byte / byteWidth(this.tensor.dtype)) - (this.#offsets.at(0) ?? 0);
    fail(`${problem}, ${distance} elements from the start of a view with strides [${this.tensor.strides.join(', ')}]`);
  }
}
