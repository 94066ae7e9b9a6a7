// How a GPU keeps a quantised matrix, in one way for all formats.
//
// A row is a run of 32-bit words, and the rows of a panel are interleaved word by word:
//
//     [panel, word, row in the panel]
//
// So neighbouring threads, which take neighbouring rows, read neighbouring words, and 4 rows make one aligned vector.
// A row's words are a few planes, one after the other. Each holds one kind of field, of a width that divides a word,
// for the whole row: some bits of the codes, the float16 factors of the blocks, or the integers of the groups.
import type { Value } from '@warpweft/kernel-ir';
import { blockFormats, PANEL_ROWS } from '@warpweft/quant/internal';
import type { BitPlane, BitRun, Factor, IntegerField, MatrixFormat } from '@warpweft/quant/internal';

import { accessOf, type Access } from '../addressing/access.js';
import { Counter } from '../addressing/affine.js';

export type Format = MatrixFormat['format'];

export const WORD_BITS = 32;

export interface Plane {
  readonly bits: number;
  /** How many weights share a field. */
  readonly span: number;
  /** Consecutive fields go round this many equal parts of a word. Codes have 4, so that one shift finds 4 of them. */
  readonly lanes: 1 | 4;
  /** Where a GGUF block has the fields: in a plane of its own, or in the runs that are listed for each. */
  readonly source: BitPlane | { readonly runs: readonly (readonly BitRun[])[] };
  /** The bits that repacking inverts. That of the sign makes a signed integer an unsigned one with a zero point. */
  readonly flip: number;
}

/** The stored number that stands for 0, once repacked. */
export function zeroOf({ bits, zero, signed }: IntegerField): number {
  return signed ? 2 ** (bits - 1) : zero;
}

/** In order: the codes from their lowest bits, the scale, and any offset. A factor's float16 precedes its groups. */
export function planesOf(format: Format): Plane[] {
  const { blockLength, groupLength, code, scale, offset } = blockFormats[format];
  const signBit = (isSigned: boolean, bits: number): number => (isSigned ? 2 ** (bits - 1) : 0);
  const codes = code.planes.map((source): Plane => {
    const flip = signBit(code.signed && source === code.planes.at(-1), source.bits);
    return { bits: source.bits, span: 1, lanes: 4, source, flip };
  });
  const factor = ({ at, groups }: Factor): Plane[] => {
    const runs = [[at, at + 1].map((byte) => ({ byte, shift: 0, bits: 8 }))];
    const half: Plane = { bits: 16, span: blockLength, lanes: 1, source: { runs }, flip: 0 };
    if (!groups) return [half];
    const [bits, flip] = [2 ** Math.ceil(Math.log2(groups.bits)), signBit(groups.signed, groups.bits)];
    return [half, { bits, span: groupLength, lanes: 1, source: groups, flip }];
  };
  return [...codes, ...factor(scale), ...(offset ? factor(offset) : [])];
}

export function fieldsPerWord({ bits }: Plane): number {
  return WORD_BITS / bits;
}

/** The lowest bit of a word's `field`-th field. */
export function shiftOf({ bits, lanes }: Plane, field: Value): Value {
  return field.div(lanes).fma(bits, lanes > 1 ? field.rem(lanes).mul(WORD_BITS / lanes) : 0);
}

/** The word of a row at which each plane starts, and how many words the row has. */
export function rowOf({ format, columns }: MatrixFormat): { starts: number[]; words: number } {
  let words = 0;
  const starts = planesOf(format).map((plane) => {
    const start = words;
    words += Math.ceil(columns / plane.span / fieldsPerWord(plane));
    return start;
  });
  return { starts, words };
}

/** The panels as a factor of a product, whose lines are the matrix's rows, padding included. */
export function panelAccess(slot: number, matrix: MatrixFormat): Access {
  const { starts, words } = rowOf(matrix);
  const shape = [Math.ceil(matrix.rows / PANEL_ROWS), words, PANEL_ROWS];
  const [panel, word, row] = shape.map((size) => new Counter(size));
  const tensor = { slot, dtype: 'float32' as const, shape, strides: [words * PANEL_ROWS, PANEL_ROWS, 1] };
  return {
    ...accessOf(tensor, [panel, word, row], [[], [panel, row], [word]]),
    quantized: { format: matrix.format, starts },
  };
}
