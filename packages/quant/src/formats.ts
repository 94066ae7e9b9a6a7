// ggml's block formats, as a GGUF file holds them. A row is a run of blocks, and a block is a run of groups:
//
//     value = scale · code + offset       scale = d · (the group's scale)       offset = dmin · (the group's offset)
//
// d and dmin are float16 numbers, and the rest are small integers. Every product here is exact in float32, so the one
// rounding is that of the sum, fused or not.
import { show } from '@warpweft/dtype/internal';
import { invalidArgument } from '@warpweft/tensor/internal';

/** `bits` bits of a block's `byte`, from bit `shift` up. */
export interface BitRun {
  readonly byte: number;
  readonly shift: number;
  readonly bits: number;
}

/**
 * `bits` bits of each of a block's items, from byte `at` on. Consecutive items take the lowest bits of `lanes`
 * consecutive bytes, then the next bits of the same bytes, and when those are full, the next `lanes` bytes.
 */
export interface BitPlane {
  readonly at: number;
  readonly bits: 1 | 2 | 4 | 8;
  readonly lanes: number;
}

/** An integer of `bits` bits. It is in two's complement if `signed`, and otherwise stands for itself minus `zero`. */
export interface IntegerField {
  readonly bits: number;
  readonly zero: number;
  readonly signed: boolean;
}

/** A float16 at byte `at`. In the K formats it is multiplied by an integer for each group, whose bits are listed lowest first. */
export interface Factor {
  readonly at: number;
  readonly groups?: IntegerField & { readonly runs: readonly (readonly BitRun[])[] };
}

export interface BlockFormat {
  readonly blockLength: 32 | 256;
  readonly blockBytes: number;
  readonly groupLength: 16 | 32;
  /** The planes hold the lowest bits first. */
  readonly code: IntegerField & { readonly planes: readonly BitPlane[] };
  readonly scale: Factor;
  /** The K formats store a minimum to subtract, so their `sign` is -1. */
  readonly offset?: Factor & { readonly sign: 1 | -1 };
}

export type QuantizedFormat = 'q4_0' | 'q4_1' | 'q5_0' | 'q5_1' | 'q8_0' | 'q2_K' | 'q3_K' | 'q4_K' | 'q5_K' | 'q6_K';

/** Where a plane keeps its bits of an item. */
export function runOf({ at, bits, lanes }: BitPlane, item: number): BitRun {
  const [round, perByte] = [Math.floor(item / lanes), 8 / bits];
  return { byte: at + Math.floor(round / perByte) * lanes + (item % lanes), shift: (round % perByte) * bits, bits };
}

const plane = (at: number, bits: BitPlane['bits'], lanes: number): BitPlane => ({ at, bits, lanes });

function integers(zero: number | 'signed', ...planes: BitPlane[]): BlockFormat['code'] {
  const bits = planes.reduce((sum, each) => sum + each.bits, 0);
  return { bits, zero: zero === 'signed' ? 0 : zero, signed: zero === 'signed', planes };
}

/** Sixteen integers, from item `first` of the planes. */
function sixteen({ planes, ...field }: BlockFormat['code'], first = 0): Factor['groups'] {
  return { ...field, runs: Array.from({ length: 16 }, (_, group) => planes.map((each) => runOf(each, first + group))) };
}

/**
 * Eight 6-bit scales and eight minimums share bytes 4 to 15 of q4_K and q5_K. The first four of each have a byte
 * apiece from `at`. The others have a nibble of bytes 12 to 15, and the two bits that the first four leave over.
 */
function sixBits(at: number, nibbleShift: number): Factor['groups'] {
  const four = [0, 1, 2, 3];
  const first = four.map((group) => [{ byte: at + group, shift: 0, bits: 6 }]);
  const last = four.map((group) => [
    { byte: 12 + group, shift: nibbleShift, bits: 4 },
    { byte: at + group, shift: 6, bits: 2 },
  ]);
  return { bits: 6, zero: 0, signed: false, runs: [...first, ...last] };
}

function defineFormats(): Record<QuantizedFormat, BlockFormat> {
  const short = { blockLength: 32, groupLength: 32, scale: { at: 0 } } as const;
  const shortWithOffset = { ...short, offset: { at: 2, sign: 1 } } as const;
  const longOf16 = { blockLength: 256, groupLength: 16 } as const;
  const longOf32 = {
    blockLength: 256,
    groupLength: 32,
    scale: { at: 0, groups: sixBits(4, 0) },
    offset: { at: 2, sign: -1, groups: sixBits(8, 4) },
  } as const;
  return {
    q4_0: { ...short, blockBytes: 18, code: integers(8, plane(2, 4, 16)) },
    q4_1: { ...shortWithOffset, blockBytes: 20, code: integers(0, plane(4, 4, 16)) },
    q5_0: { ...short, blockBytes: 22, code: integers(16, plane(6, 4, 16), plane(2, 1, 1)) },
    q5_1: { ...shortWithOffset, blockBytes: 24, code: integers(0, plane(8, 4, 16), plane(4, 1, 1)) },
    q8_0: { ...short, blockBytes: 34, code: integers('signed', plane(2, 8, 32)) },
    q2_K: {
      ...longOf16,
      blockBytes: 84,
      code: integers(0, plane(16, 2, 32)),
      scale: { at: 80, groups: sixteen(integers(0, plane(0, 4, 16))) },
      offset: { at: 82, sign: -1, groups: sixteen(integers(0, plane(0, 4, 16)), 16) },
    },
    q3_K: {
      ...longOf16,
      blockBytes: 110,
      code: integers(4, plane(32, 2, 32), plane(0, 1, 32)),
      scale: { at: 108, groups: sixteen(integers(32, plane(96, 4, 8), plane(104, 2, 4))) },
    },
    q4_K: { ...longOf32, blockBytes: 144, code: integers(0, plane(16, 4, 32)) },
    q5_K: { ...longOf32, blockBytes: 176, code: integers(0, plane(48, 4, 32), plane(16, 1, 32)) },
    q6_K: {
      ...longOf16,
      blockBytes: 210,
      code: integers(32, plane(0, 4, 64), plane(128, 2, 32)),
      scale: { at: 208, groups: sixteen(integers('signed', plane(192, 8, 16))) },
    },
  };
}

export const blockFormats: Readonly<Record<QuantizedFormat, BlockFormat>> = /* @__PURE__ */ defineFormats();
export const QUANTIZED_FORMATS = /* @__PURE__ */ Object.keys(blockFormats) as readonly QuantizedFormat[];

/** The bytes that a row of `columns` values takes in a GGUF file. */
export function rowBytesOf(format: QuantizedFormat, columns: number): number {
  const { blockLength, blockBytes } = blockFormats[format];
  return (columns / blockLength) * blockBytes;
}

export function checkFormat<F extends QuantizedFormat>(operation: string, given: unknown, formats: readonly F[]): F {
  const format = formats.find((known) => known === given);
  if (format) return format;
  throw invalidArgument(operation, `format must be one of ${formats.join(', ')}; got ${show(given)}`);
}
