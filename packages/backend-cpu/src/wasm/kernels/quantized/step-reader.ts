// The one decoder of quantised weights, which the table of formats drives. src/jobs/quantized.ts has the layout.
import type { QuantizedFormat } from '@warpweft/quant';
import { blockFormats, PANEL_ROWS, type BlockFormat } from '@warpweft/quant/internal';

import { LINE_BYTES, panelLayoutOf, STEP_DEPTH, type PanelLayout } from '../../../jobs/quantized.js';
import type { Builder } from '../../emit/builder.js';
import { f32x4, i16x8, i32, i32x4, i8x16, load, v128, VECTOR_BYTES } from '../../emit/instructions.js';
import type { Value } from '../../emit/instructions.js';
import { convert } from '../convert.js';

export const LANES = 4;
export const STEP_QUADS = STEP_DEPTH / 4;

const EACH_BYTE = 0x01010101;
const EACH_PAIR = 0x00010001;

/** `weight = scale · (code − zero) + offset` */
export interface GroupFactors {
  readonly scale: Value;
  readonly offset?: Value;
}

/** One step of four rows of a panel, with a row in each lane. */
export interface StepReader {
  factors(group: number): GroupFactors;
  /** The four codes of a quad, as bytes. */
  bytes(quad: number): Value;
  /** Its codes `first` and `first + 2`, as int16. */
  pairs(quad: number, first: number): Value;
}

/** Reads the steps of the block at `block`, for the rows from `row + firstRow` on. */
export function blockReader(
  k: Builder,
  format: QuantizedFormat,
  block: Value,
  row: Value,
  firstRow = 0,
): (step: Value) => StepReader {
  const [described, layout] = [blockFormats[format], panelLayoutOf(format)];
  const halves = k.let(i32.add(block, i32.mul(row, 2)));
  const half = (index: number): Value =>
    convert(k, load(2 * LANES, halves, 2 * (index * PANEL_ROWS + firstRow)), 'float16', 'float32');
  const d = k.let(half(0));
  const dmin = described.offset && k.let(described.offset.sign < 0 ? f32x4.neg(half(1)) : half(1));

  return (step) => {
    const { code, groupLength } = described;
    const lines = k.let(i32.add(i32.add(block, i32.mul(row, 4)), i32.mul(step, code.bits * LINE_BYTES)));
    const groups = k.let(i32.add(i32.add(block, row), i32.mul(step, (STEP_DEPTH / groupLength) * PANEL_ROWS)));
    const line = (index: number): Value =>
      load(VECTOR_BYTES, lines, layout.codesAt + index * LINE_BYTES + 4 * firstRow);
    return {
      ...codesOf(described, layout, line),
      factors(group) {
        if (!described.scale.groups) return { scale: d, offset: dmin };
        const integers = (at: number): Value =>
          convert(k, load(LANES, groups, at + group * PANEL_ROWS + firstRow), 'int8', 'int32');
        let [scale, min] = [integers(layout.scalesAt), integers(layout.minsAt)];
        if (dmin && layout.minsAt === layout.scalesAt)
          [scale, min] = [v128.and(scale, 15), v128.and(i32x4.shiftRight(min, 4), 15)];
        if (layout.scaleZero !== 0) scale = i32x4.sub(scale, layout.scaleZero);
        const times = (factor: Value, own: Value): Value => k.let(f32x4.mul(factor, f32x4.fromI32(own)));
        return { scale: times(d, scale), offset: dmin && times(dmin, min) };
      },
    };
  };
}

function codesOf(
  { code }: BlockFormat,
  { lowBits, highBits }: PanelLayout,
  line: (index: number) => Value,
): Omit<StepReader, 'factors'> {
  /** The codes that start `skipped` bits into each int16, at each of the `places` within a lane. */
  function joined(quad: number, skipped: number, places: number): Value {
    const plane = (bits: number, lowest: number): Value => {
      const words = line(lowest + Math.floor((quad * bits) / 8));
      const shift = ((quad * bits) % 8) + skipped - lowest;
      const moved = shift === 0 ? words : (shift > 0 ? i16x8.shiftRight : i16x8.shiftLeft)(words, Math.abs(shift));
      return shift === 16 - bits && lowest === 0 ? moved : v128.and(moved, ((2 ** bits - 1) << lowest) * places);
    };
    return highBits === 0 ? plane(lowBits, 0) : v128.or(plane(lowBits, 0), plane(highBits, lowBits));
  }
  if (!code.signed)
    return { bytes: (quad) => joined(quad, 0, EACH_BYTE), pairs: (quad, first) => joined(quad, 8 * first, EACH_PAIR) };
  return {
    bytes: line,
    pairs: (quad, first) => i16x8.shiftRightSigned(first === 0 ? i16x8.shiftLeft(line(quad), 8) : line(quad), 8),
  };
}

/** The weights of a quad, with the bits that ggml gives them. */
export function weightsOf(
  k: Builder,
  format: QuantizedFormat,
  bytes: Value,
  { scale, offset }: GroupFactors,
): (index: number) => Value {
  const { zero } = blockFormats[format].code;
  const signed = k.let(zero === 0 ? bytes : i8x16.sub(bytes, i32x4.constant(zero * EACH_BYTE)));
  return (index) => {
    const code = i32x4.shiftRightSigned(index === 3 ? signed : i32x4.shiftLeft(signed, 24 - 8 * index), 24);
    const scaled = f32x4.mul(scale, f32x4.fromI32(code));
    return offset ? f32x4.add(scaled, offset) : scaled;
  };
}
