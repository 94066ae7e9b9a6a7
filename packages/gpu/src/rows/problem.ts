// A row program over two flat indices, ROW and POSITION in the row, and as part of a launch's spec.
// Without a reduction, every element is a row of its own.
//
// An element that takes several loads gets an extra, innermost axis of units: the two parts of a complex number, or the
// 32-bit words of anything that is only copied.
import { byteWidth, type DType } from '@warpweft/dtype';
import { partsOf } from '@warpweft/dtype/internal';
import { buffer, index, scalar, type Argument, type BufferArgument, type NumberType } from '@warpweft/kernel-ir';
import type { RowsDescriptor, RowStep } from '@warpweft/tensor/internal';

import { accessOf, specOf, type Access, type AccessSpec, type Alignment } from '../addressing/access.js';
import { Counter, countOf } from '../addressing/affine.js';
import { elementOf, valueTypeOf } from '../numerics/elements.js';
import type { Operands } from '../planning/candidate.js';

export const [ROW, POSITION] = [0, 1];

/** An element as `count` values of `dtype`. */
interface Units {
  readonly dtype: DType;
  readonly count: number;
}

export function wordsOf(dtype: DType): Units {
  const width = byteWidth(dtype);
  return width < 4 ? { dtype: width === 1 ? 'uint8' : 'uint16', count: 1 } : { dtype: 'uint32', count: width / 4 };
}

export function numbersOf(dtype: DType): Units {
  return partsOf(dtype) === 1
    ? { dtype, count: 1 }
    : { dtype: dtype === 'complex64' ? 'float32' : 'float64', count: 2 };
}

export interface RowsProblem {
  readonly name: string;
  readonly steps: readonly RowStep[];
  /** What the steps compute in. Narrow integers need no accumulator's width, since they wrap when they are stored. */
  readonly type: NumberType;
  readonly operands: Operands;
  readonly accesses: readonly (Access & { readonly conjugate: boolean })[];
  readonly rows: number;
  readonly length: number;
  readonly unitsPerElement: number;
}

export function problemOf(
  { name, shape, rowRank, accesses, steps }: Omit<RowsDescriptor, 'op' | 'request' | 'dtype'>,
  unitsOf: (dtype: DType) => Units,
): RowsProblem {
  const inputs: (DType | undefined)[] = [];
  const outputs: DType[] = [];
  for (const { operand, dtype } of accesses) {
    if (operand === 'out') outputs[0] = dtype;
    else inputs[operand] = dtype;
  }
  const unit = new Counter(unitsOf(outputs[0]).count);
  const counters = shape.map((size) => new Counter(size));
  const outer = [...counters.slice(0, shape.length - rowRank), unit];
  const groups = rowRank === 0 ? [outer] : [outer, counters.slice(-rowRank)];
  return {
    name,
    steps,
    type: valueTypeOf(unitsOf(accesses[0].dtype).dtype),
    operands: { inputs: [...inputs], outputs },
    accesses: accesses.map(({ operand, offset, strides, conjugate, dtype: whole }) => {
      // A real number cast to a complex one has one unit where the result has two. The second is absent, and loads as 0.
      const { dtype, count } = unitsOf(whole);
      const slot = operand === 'out' ? inputs.length : operand;
      const sizes = operand === 'out' ? shape.map((size) => size || 1) : shape; // an empty row still has a result
      const tensor = {
        slot,
        dtype,
        shape: [...sizes, count],
        strides: [...strides.map((stride) => stride * count), 1],
      };
      const access = accessOf(tensor, [...counters, unit], groups);
      const origin = offset * count;
      return {
        ...access,
        origin,
        span: access.span && origin + access.span,
        conjugate: conjugate && partsOf(whole) === 2,
      };
    }),
    rows: countOf(outer),
    length: countOf(groups[POSITION] ?? []),
    unitsPerElement: unit.size,
  };
}

/** A thread works on `run` neighbouring values of the flat index `along` at once. */
export interface Run {
  readonly along: number;
  readonly run: number;
}

export interface RowAccessSpec extends Omit<AccessSpec, 'data'> {
  readonly slot: number;
  /** Whether one element stands for a whole run. */
  readonly repeats: boolean;
  readonly conjugate: boolean;
}

export interface RowsSpec extends Run {
  readonly type: NumberType;
  /** The numbers in them are 0 here, and arguments in `numbers`, by step. */
  readonly steps: readonly RowStep[];
  readonly numbers: readonly (Argument | undefined)[];
  /** By slot. */
  readonly data: readonly (BufferArgument | undefined)[];
  readonly accesses: readonly RowAccessSpec[];
  readonly rows: Argument;
  /** 1 wherever it makes no difference. */
  readonly unitsPerElement: number;
}

export function rowsSpecOf(problem: RowsProblem, { along, run }: Run, isAligned: Alignment): RowsSpec {
  const { type, steps, accesses, operands } = problem;
  const numberOf = (step: RowStep): Argument | undefined => {
    if (step.op === 'scalar') return scalar(type, 0, step.index);
    if (step.op === 'length') return scalar(type, problem.length);
    return step.op === 'constant' || step.op === 'activate'
      ? scalar(type, 'value' in step ? step.value : step.slope)
      : undefined;
  };
  const dataOf = (slot: number): BufferArgument | undefined => {
    const own = accesses.filter((access) => access.slot === slot);
    const [span, writable] = [Math.max(...own.map((access) => access.span)), slot === operands.inputs.length];
    return own.length > 0 ? buffer({ element: elementOf(own[0].dtype), writable, span, slot }) : undefined;
  };
  const tellsUnitsApart = accesses.some(({ conjugate }) => conjugate) || steps.some(({ op }) => op === 'scalar');
  return {
    along,
    run,
    type,
    steps: steps.map((step) =>
      'slope' in step ? { ...step, slope: 0 } : 'value' in step ? { ...step, value: 0 } : step,
    ),
    numbers: steps.map(numberOf),
    data: [...operands.inputs, ...operands.outputs].map((_, slot) => dataOf(slot)),
    accesses: accesses.map((access) => {
      const { slot, conjugate, bounds, groups } = access;
      const { stride, size } = groups[along].at(-1) ?? { stride: 0, size: run };
      const repeats = run > 1 && stride === 0 && size % run === 0 && bounds.length === 0;
      return { ...specOf(access, { vectors: { along, isAligned } }), data: undefined, slot, repeats, conjugate };
    }),
    rows: index(problem.rows),
    unitsPerElement: tellsUnitsApart ? problem.unitsPerElement : 1,
  };
}
