// The ways to multiply a step of x by a step of weights. Each keeps x in a form of its own: a record for each step.
import type { QuantizedFormat } from '@warpweft/quant';
import { blockFormats } from '@warpweft/quant/internal';

import type { Microkernel } from '../../../jobs/jobs.js';
import { STEP_DEPTH } from '../../../jobs/quantized.js';
import { range, type Builder } from '../../emit/builder.js';
import { f32x4, i16x8, i32x4, shuffle, store, v128, VECTOR_BYTES, type Value } from '../../emit/instructions.js';
import { madd } from '../arithmetic.js';
import { peakOf, reduce } from './round.js';
import { weightsOf, type StepReader } from './step-reader.js';

export interface StepsSpec {
  readonly kernel: Microkernel;
  readonly format: QuantizedFormat;
}

/** One group of a step, for some rows of x and some vectors of weights. */
export interface GroupTile {
  readonly rows: number;
  readonly readers: readonly StepReader[];
  readonly group: number;
  /** Four bytes of a row's record, in every lane. */
  readonly x: (row: number, offset: number) => Value;
}

export interface Steps {
  readonly recordBytes: number;
  /** Stores the record of eight vectors of floats. */
  record(k: Builder, quads: readonly Value[], to: Value): void;
  /** Multiplies the group, and gives a function that adds the product to the sum of one row and vector. */
  multiply(k: Builder, tile: GroupTile): (row: number, vector: number, sum: Value) => Value;
}

/** This many rows of x may be loaded at once beside the sums. */
const ROWS_BETWEEN_FENCES = 4;
/** The largest code of x, once it is rounded to 8 bits. */
const MAX_CODE = 127;

function quadsOf(format: QuantizedFormat, group: number): number[] {
  const count = blockFormats[format].groupLength / 4;
  return range(count).map((quad) => group * count + quad);
}

/** Float x times the widened weights. */
function floatSteps({ kernel, format }: StepsSpec): Steps {
  return {
    recordBytes: 4 * STEP_DEPTH,
    record: (k, quads, to) => quads.forEach((quad, i) => k.do(store(VECTOR_BYTES, to, quad, i * VECTOR_BYTES))),
    multiply(k, { rows, readers, group, x }) {
      const factors = readers.map((reader) => reader.factors(group));
      const sums = range(rows).map(() => readers.map(() => k.let(v128.zero)));
      k.fenced((fence) => {
        for (const quad of quadsOf(format, group)) {
          const decoders = readers.map((reader, v) => weightsOf(k, format, reader.bytes(quad), factors[v]));
          for (const index of range(4)) {
            const weights = decoders.map((weight) => k.let(weight(index)));
            sums.forEach((row, i) => {
              const element = k.let(x(i, 4 * (4 * quad + index)));
              row.forEach((sum, v) => k.set(sum, madd(k, kernel, element, weights[v], sum)));
            });
            if (rows > 1 || index % 2 === 1) fence();
          }
        }
      });
      return (i, v, sum) => f32x4.add(sum, sums[i][v]);
    },
  };
}

/** An integer dot product, which sums in lanes of its own, and widens those to 32 bits at the end of a group. */
interface Dot {
  readonly codeBytes: 1 | 2;
  add(sum: Value, x: Value, codes: Value): Value;
  end(sum: Value): Value;
}

/** The dot products of bytes take 7 bits of one factor, which is enough for all codes but those of q8_0. */
function dotOf({ kernel: { isa }, format }: StepsSpec): Dot {
  const { code, groupLength } = blockFormats[format];
  const end = (sum: Value): Value => sum;
  if (isa === 'simd128' || code.signed)
    return { codeBytes: 2, add: (sum, x, codes) => i32x4.add(sum, i32x4.dotPairs(x, codes)), end };
  if (isa === 'relaxed_dot') return { codeBytes: 1, add: (sum, x, codes) => i32x4.relaxedDotAdd(x, codes, sum), end };
  const widened = (pairs: Value): Value => i32x4.dotPairs(pairs, 0x00010001);
  const fits16Bits = (groupLength / 2) * MAX_CODE * (2 ** code.bits - 1) < 2 ** 15;
  return fits16Bits
    ? { codeBytes: 1, add: (sum, x, codes) => i16x8.add(sum, i16x8.relaxedDot(x, codes)), end: widened }
    : { codeBytes: 1, add: (sum, x, codes) => i32x4.add(sum, widened(i16x8.relaxedDot(x, codes))), end };
}

/**
 * Rounded x times the codes, in integers for each group. A record has the codes, their float32 scale, and for each group
 * what its sum of codes brings: a float to multiply by the offset, or else the integer that makes up for the zero.
 */
function roundedSteps(spec: StepsSpec): Steps {
  const { format } = spec;
  const { code, groupLength, offset } = blockFormats[format];
  const dot = dotOf(spec);
  const { codeBytes } = dot;
  const floats = { ...spec.kernel, lhs: 'float32' } as const;
  const scaleAt = STEP_DEPTH * codeBytes;
  const sumAt = (group: number): number => scaleAt + 4 + 4 * group;
  return {
    recordBytes: scaleAt + VECTOR_BYTES,
    record(k, quads, to) {
      // A scale that is not finite spoils every sum, whatever the codes. Those of a block of zeros are 0.
      const peak = peakOf(k, quads);
      const codes = quads.map((quad) =>
        k.let(i32x4.fromF32(f32x4.nearest(f32x4.mul(f32x4.div(quad, peak), MAX_CODE)))),
      );
      const order = codeBytes === 1 ? [0, 1, 2, 3] : [0, 2, 1, 3];
      codes.forEach((quad, i) => {
        const narrowed = shuffle(quad, quad, codeBytes, (place) => (order[place % 4] * 4) / codeBytes);
        k.do(store(4 * codeBytes, to, narrowed, 4 * codeBytes * i));
      });
      k.do(store(4, to, f32x4.div(peak, MAX_CODE), scaleAt));
      for (const group of range(STEP_DEPTH / groupLength)) {
        const own = quadsOf(format, group).map((quad) => codes[quad]);
        const sum = reduce(k, i32x4.add, own);
        k.do(store(4, to, offset ? f32x4.fromI32(sum) : i32x4.mul(sum, -code.zero), sumAt(group)));
      }
    },
    multiply(k, { rows, readers, group, x }) {
      const dots = range(rows).map(() => readers.map(() => k.let(v128.zero)));
      k.fenced((fence) => {
        for (const quad of quadsOf(format, group)) {
          for (const part of range(codeBytes)) {
            const codes = readers.map((each) => k.let(codeBytes === 1 ? each.bytes(quad) : each.pairs(quad, part)));
            dots.forEach((row, i) => {
              const elements = k.let(x(i, 4 * (codeBytes * quad + part)));
              row.forEach((sum, v) => k.set(sum, dot.add(sum, elements, codes[v])));
              if ((i + 1) % ROWS_BETWEEN_FENCES === 0 || i + 1 === rows) fence();
            });
          }
        }
      });
      const factors = readers.map((reader) => reader.factors(group));
      return (i, v, sum) => {
        const [whole, { scale, offset }] = [dot.end(dots[i][v]), factors[v]];
        const scaled = f32x4.mul(scale, f32x4.fromI32(code.zero === 0 ? whole : i32x4.add(whole, x(i, sumAt(group)))));
        const total = offset ? madd(k, floats, offset, x(i, sumAt(group)), scaled) : scaled;
        return madd(k, floats, total, x(i, scaleAt), sum);
      };
    },
  };
}

export function stepsOf(spec: StepsSpec): Steps {
  return spec.kernel.lhs === 'int8' ? roundedSteps(spec) : floatSteps(spec);
}
