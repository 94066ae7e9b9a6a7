// One phase of a row program, as one loop. src/jobs/rows.ts has the instructions.
import { byteWidth, type DType } from '@warpweft/dtype';
import { isIntegral, kindOf } from '@warpweft/dtype/internal';

import { NOWHERE, type RowInstruction, type RowReduction } from '../../jobs/rows.js';
import { F64 } from '../emit/binary.js';
import { range, type Builder, type Variable } from '../emit/builder.js';
import {
  f64x2,
  i32,
  i32x4,
  i64x2,
  loadSplat,
  shuffle,
  store,
  v128,
  VECTOR_BYTES,
  type Value,
} from '../emit/instructions.js';
import { activate } from './activations.js';
import { floatLanesOf, lanesOf } from './arithmetic.js';
import { convert } from './convert.js';
import { exp, log } from './exp-log.js';
import type { Emitter } from './library.js';

export interface PhaseSpec {
  readonly dtype: DType;
  readonly isAcross: boolean;
  /** For each slot. */
  readonly splats: readonly boolean[];
  readonly code: readonly RowInstruction[];
}

/** Takes the position of the first element, the rows and the columns, and then each slot's address and pitch. */
export type PhaseKernel = (...values: number[]) => void;

/** This many vectors go through the code side by side. More would not stay in registers. */
const STRIP_VECTORS = 4;

/** A float64 in every element. */
function splatAs(k: Builder, dtype: DType, double: Value): Value {
  const first = k.let(convert(k, k.let(f64x2.splat(double)), 'float64', dtype));
  return k.let(shuffle(first, first, byteWidth(dtype), () => 0));
}

/** The operations on two variables. */
function binariesOf(
  dtype: DType,
): Record<'add' | 'sub' | 'mul' | 'div' | 'max' | 'min' | 'isLess' | RowReduction, (a: Value, b: Value) => Value> {
  const [{ add, sub, mul, lt, ne, laneBytes }, floats] = [lanesOf(dtype), floatLanesOf(dtype)];
  const sign = laneBytes === 4 ? i32x4.constant(2 ** 31) : i64x2.constant(2 ** 63);
  const isLess = (a: Value, b: Value): Value =>
    kindOf(dtype) === 'unsigned' ? lt(v128.xor(a, sign), v128.xor(b, sign)) : lt(a, b);
  const max = (a: Value, b: Value): Value =>
    isIntegral(dtype) ? v128.select(b, a, isLess(a, b)) : v128.or(floats.max(a, b), ne(b, b));
  const min = (a: Value, b: Value): Value =>
    isIntegral(dtype) ? v128.select(b, a, isLess(b, a)) : v128.or(floats.min(a, b), ne(b, b));
  return { add, sub, mul, div: floats.div, max, min, isLess, reduceAdd: add, reduceMax: max, reduceMin: min };
}

function isReduction(instruction: RowInstruction): instruction is { op: RowReduction; slot: number } {
  return instruction.op.startsWith('reduce');
}

export const emitPhase: Emitter<PhaseSpec, PhaseKernel> = (k, { dtype, isAcross, splats, code }) => {
  const [first] = k.parameters(1, F64);
  const [rows, columns] = k.parameters(2);
  const slots = splats.map(() => k.parameters(2));
  const [lanes, floats, binary] = [lanesOf(dtype), floatLanesOf(dtype), binariesOf(dtype)];
  const width = byteWidth(dtype);
  const count = VECTOR_BYTES / width;
  /** The vector whose lane i is `valueOf(i)`. */
  const ramp = (valueOf: (lane: number) => number): Value =>
    range(count).reduce(
      (vector, lane) => lanes.replace(vector, lane, lanes.extract(lanes.constant(valueOf(lane)), 0)),
      v128.zero,
    );
  const locates = code.some(({ op }) => op === 'locate');
  const start = locates
    ? k.let(
        lanes.add(
          splatAs(k, dtype, first),
          ramp((lane) => (isAcross ? 0 : lane)),
        ),
      )
    : undefined;

  k.take(rows, 1, () => {
    const [remaining, offset] = [k.let(columns), k.let(0)];
    const values = splats.map((isSplat, slot) => (isSplat ? k.let(loadSplat(width, slots[slot][0])) : undefined));
    const partials = new Map(
      code
        .filter(isReduction)
        .map((one) => [one, k.let(one.op === 'reduceAdd' ? v128.zero : (values[one.slot] as Value))]),
    );
    const position = start && k.let(start);

    /** Runs the code on so many vectors of `bytes`. A single element fills every lane. */
    function strip(vectors: number, bytes: number): void {
      const locals = new Map<number, Value[]>();
      const addresses = slots.map(([address], slot) => (splats[slot] ? address : k.let(i32.add(address, offset))));
      const read = (slot: number, i: number): Value =>
        locals.get(slot)?.[i] ?? values[slot] ?? loadSplat(bytes, addresses[slot], i * bytes);
      let held: Value[] = range(vectors).map(() => v128.zero);

      function result(instruction: RowInstruction, a: Value, i: number): Value {
        const { op } = instruction;
        if (op === 'activate')
          return activate(k, floats, instruction.activation, a, floats.constant(instruction.slope));
        if (op === 'exp' || op === 'log') return (op === 'exp' ? exp : log)(k, floats, a);
        if (!('slot' in instruction)) return op === 'square' ? lanes.mul(a, a) : floats[op as 'sqrt' | 'abs'](a);
        const b = k.let(read(instruction.slot, i));
        if (op !== 'locate') return op === 'load' ? b : binary[op as keyof typeof binary](a, b);
        const isOther = v128.andNot(v128.or(binary.isLess(a, b), lanes.ne(b, b)), lanes.ne(a, a));
        return v128.select(lanes.constant(NOWHERE), lanes.add(position as Value, isAcross ? 0 : i * count), isOther);
      }

      for (const instruction of code) {
        if (isReduction(instruction)) {
          const [join, partial] = [binary[instruction.op], partials.get(instruction) as Variable];
          const pairwise = (terms: Value[]): Value =>
            terms.length === 1
              ? terms[0]
              : k.let(join(pairwise(terms.slice(0, terms.length / 2)), pairwise(terms.slice(terms.length / 2))));
          const term = pairwise(held);
          const isLone = bytes < VECTOR_BYTES && instruction.op === 'reduceAdd';
          k.set(
            partial,
            join(partial, isLone ? shuffle(term, v128.zero, width, (lane) => (lane === 0 ? 0 : count)) : term),
          );
        } else if (instruction.op !== 'store') {
          held = held.map((a, i) => k.let(result(instruction, a, i)));
        } else if (instruction.slot < slots.length) {
          held.forEach((value, i) => k.do(store(bytes, addresses[instruction.slot], value, i * bytes)));
        } else {
          locals.set(instruction.slot, held);
        }
      }
    }

    const shapes = [
      [STRIP_VECTORS, VECTOR_BYTES],
      [1, VECTOR_BYTES],
      [1, width],
    ];
    for (const [vectors, bytes] of count > 1 ? shapes : shapes.slice(0, -1)) {
      k.take(remaining, (vectors * bytes) / width, () => {
        strip(vectors, bytes);
        k.advance(offset, vectors * bytes);
        if (position && !isAcross) k.set(position, lanes.add(position, (vectors * bytes) / width));
      });
    }

    for (const [{ op, slot }, partial] of partials) {
      for (let distance = count / 2; distance >= 1; distance /= 2) {
        k.set(partial, binary[op](partial, k.let(shuffle(partial, partial, width, (lane) => lane ^ distance))));
      }
      k.do(store(width, slots[slot][0], op === 'reduceAdd' ? lanes.add(values[slot] as Value, partial) : partial));
    }
    for (const [address, pitch] of slots) k.advance(address, pitch);
    if (start && isAcross) k.set(start, lanes.add(start, 1));
  });
};

/** Sets `count` elements to a number. */
export type Fill = (address: number, count: number, value: number) => void;

export const emitFill: Emitter<DType, Fill> = (k, dtype) => {
  const [address, count] = k.parameters(2);
  const value = splatAs(k, dtype, k.parameters(1, F64)[0]);
  k.take(count, 1, () => {
    k.do(store(byteWidth(dtype), address, value));
    k.advance(address, byteWidth(dtype));
  });
};
