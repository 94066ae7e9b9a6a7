// Seeded choices and seeded operands.
import { byteWidth, encode, type DType } from '@warpweft/dtype';
import { isIntegral, kindOf } from '@warpweft/dtype/internal';
import type { QuantizedFormat } from '@warpweft/quant';
import { blockFormats, rowBytesOf } from '@warpweft/quant/internal';

import { floatArray } from '../reference/elementwise.js';
import { holdsBigints, zeros, type HostArray, type Shape } from '../reference/host-array.js';
import { fromBlocks, type HostMatrix } from '../reference/quantized.js';

/** A Weyl sequence through MurmurHash3's finalizer. */
export class Random {
  readonly #state = new Int32Array(1);

  /** Equal labels give equal sequences. */
  constructor(label: string) {
    for (let index = 0; index < label.length; index++) this.#state[0] = this.word() ^ label.charCodeAt(index);
  }

  /** 32 uniform bits, as a signed integer. */
  word(): number {
    let bits = (this.#state[0] += 0x9e3779b9 | 0) | 0;
    bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return bits ^ (bits >>> 16);
  }

  /** From 0 up to 1, with all 53 bits. */
  fraction(): number {
    return ((this.word() >>> 11) * 2 ** 32 + (this.word() >>> 0)) / 2 ** 53;
  }

  /** Both bounds included. */
  integer(min: number, max: number): number {
    return min + Math.floor(this.fraction() * (max - min + 1));
  }

  /** From 1 to `max`, and as likely to have few digits as many. */
  size(max: number): number {
    return Math.floor((max + 1) ** this.fraction());
  }

  chance(probability: number): boolean {
    return this.fraction() < probability;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.integer(0, choices.length - 1)];
  }

  bytes(length: number): Uint8Array {
    const words = new Int32Array(Math.ceil(length / 4)).map(() => this.word());
    return new Uint8Array(words.buffer, 0, length);
  }
}

/** Floats fill their significands between −1 and 1, integers span their range, and bools are true at `density`. */
export function randomArray(random: Random, dtype: DType, shape: Shape, density = 0.5): HostArray {
  if (!isIntegral(dtype)) return floatArray(dtype, shape, () => 2 * random.fraction() - 1);
  const array = zeros(dtype, shape);
  const { values } = array;
  if (holdsBigints(dtype)) {
    new Uint8Array(values.buffer).set(random.bytes(values.byteLength));
    return array;
  }
  const [shift, isSigned] = [32 - 8 * byteWidth(dtype), kindOf(dtype) === 'signed'];
  for (let index = 0; index < values.length; index++) {
    if (dtype === 'bool') values[index] = Number(random.chance(density));
    else values[index] = isSigned ? random.word() >> shift : random.word() >>> shift;
  }
  return array;
}

/** Floats that are whole numbers from −3 to 3, whose sums are exact in any order. */
export function wholeArray(random: Random, dtype: DType, shape: Shape): HostArray {
  const array = zeros(dtype, shape);
  for (let index = 0; index < array.values.length; index++) array.values[index] = ((random.word() >>> 8) % 7) - 3;
  return array;
}

/** Any codes and group scales. The values lie within about ±4, or are whole numbers, whose sums are exact in any order. */
export function randomBlocks(random: Random, format: QuantizedFormat, shape: Shape, isWhole = false): HostMatrix {
  const { blockBytes, code, scale, offset } = blockFormats[format];
  const blocks = random.bytes(shape[0] * rowBytesOf(format, shape[1]));
  const limit = 2 ** (2 - code.bits - (scale.groups?.bits ?? 0));
  const factor = (): number => (isWhole ? random.pick([-1, 1, 2]) : limit * (2 * random.fraction() - 1));
  for (const { at } of offset ? [scale, offset] : [scale]) {
    const halves = encode(Array.from({ length: blocks.length / blockBytes }, factor), 'float16');
    for (let block = 0; 2 * block < halves.length; block++)
      blocks.set(halves.subarray(2 * block, 2 * block + 2), block * blockBytes + at);
  }
  return fromBlocks(blocks, format, shape);
}
