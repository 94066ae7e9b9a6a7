// From the words of a panel to float32 weights, with ggml's bits, for every format and every kernel.
import { constant, type KernelBuilder, type Value } from '@warpweft/kernel-ir';
import { blockFormats, PANEL_ROWS, type Factor, type IntegerField } from '@warpweft/quant/internal';

import type { Quantized } from '../addressing/access.js';
import type { Accessor, Cursor } from '../addressing/accessor.js';
import { range } from '../addressing/ranges.js';
import { fieldsPerWord, planesOf, shiftOf, zeroOf, type Plane } from './panels.js';

/** Every row is a whole number of runs this long. */
export const MAX_DECODED_RUN = 32;

/** Weights that one thread decodes together, loading each word and working out each scale once. */
export interface Run {
  /** Where the first row starts. */
  readonly line: Cursor;
  /** Neighbouring rows: 1, 2 or 4, from a multiple of as many. */
  readonly lines: number;
  /** The first column, a multiple of `length`. */
  readonly first: Value;
  /** A power of two, up to MAX_DECODED_RUN. */
  readonly length: number;
  /** Where it is false, the weights are zeros. */
  readonly guard?: Value;
}

/** A word whose lowest bits are the field of a weight of the run. Its other bits are those of other fields. */
type Fields = (line: number, depth: number) => Value;

/** By row, then column. */
export function decodeRun(k: KernelBuilder, operand: Accessor, run: Run): Value[][] {
  const { format, starts } = operand.quantized as Quantized<Value>;
  const { groupLength, code, scale, offset } = blockFormats[format];
  const planes = planesOf(format).map((plane, position) => loadFields(k, operand, plane, starts[position], run));
  const codePlanes = planes.splice(0, code.planes.length);
  const [scales, offsets] = [scale, offset].map(
    (factor) => factor && factorsOf(k, factor, planes.splice(0, factor.groups ? 2 : 1), groupLength, run),
  ) as [Value[][], Value[][]?];

  /** Four codes, one in each byte. */
  const codesAt = (line: number, depth: number): Value => {
    if (codePlanes.length === 1) return codePlanes[0](line, depth);
    return code.planes.reduceRight(
      (higher, { bits }, plane) =>
        higher.shl(bits).or(codePlanes[plane](line, depth).and((2 ** bits - 1) * 0x01010101)),
      constant('u32', 0),
    );
  };
  return range(run.lines).map((line) =>
    range(run.length, 4).flatMap((depth) => {
      const group = Math.floor(depth / groupLength);
      const [factor, term] = [scales[line][group], offsets?.[line][group]];
      const low = k.let('codes', codesAt(line, depth));
      const halves = run.length > 2 ? [low, k.let('codes', low.shr(16))] : [low];
      return range(Math.min(run.length, 4)).map((byte) => {
        const integer = toFloat(halves[byte >> 1], code, 8 * (byte % 2));
        return k.let(
          'weight',
          term ? integer.fma(factor, offset?.sign === -1 ? term.neg() : term) : integer.mul(factor),
        );
      });
    }),
  );
}

function loadFields(k: KernelBuilder, { memory }: Accessor, plane: Plane, start: Value, run: Run): Fields {
  const [perWord, wordLength] = [fieldsPerWord(plane), fieldsPerWord(plane) * plane.span];
  const offset = k.let('offset', run.first.div(wordLength).add(start).fma(PANEL_ROWS, run.line.offset));
  const skipped = run.length < wordLength ? run.first.to('u32').div(plane.span).rem(perWord) : constant('u32', 0);
  const shift = k.let('shift', shiftOf(plane, skipped));
  const words = range(Math.ceil(run.length / wordLength)).map((next) =>
    k.load(memory, offset.add(next * PANEL_ROWS), run.lines, run.guard).map((word) => k.let('word', word.shr(shift))),
  );
  return (line, depth) => {
    const field = constant('u32', Math.floor((depth % wordLength) / plane.span));
    return words[Math.floor(depth / wordLength)][line].shr(shiftOf(plane, field));
  };
}

/** By row, then group. */
function factorsOf(
  k: KernelBuilder,
  { groups }: Factor,
  [halves, integers]: readonly Fields[],
  groupLength: number,
  run: Run,
): Value[][] {
  return range(run.lines).map((line) => {
    const half = k.let('half', halves(line, 0).and(0xffff).fromHalf());
    return range(run.length, groupLength).map((depth) =>
      groups ? k.let('factor', half.mul(toFloat(integers(line, depth), groups))) : half,
    );
  });
}

/**
 * The integer at bit `shift` of a word. GPUs convert integers slowly, so it is left where it is, as part of a float
 * whose bit `shift` is worth 1. Subtracting the rest of that float is exact.
 */
function toFloat(word: Value, field: IntegerField, shift = 0): Value {
  const exponent = 23 - shift;
  const bits = word.and((2 ** field.bits - 1) << shift).or((127 + exponent) << 23);
  return bits.reinterpret('f32').sub(2 ** exponent + zeroOf(field));
}
