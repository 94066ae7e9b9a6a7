// An interpreter of row programs. Each step is taken for all rows at once, so every store follows every load.
import type { DType } from '@warpweft/dtype';
import type { BinaryOp, Reduction, RowsDescriptor, RowStep } from '@warpweft/tensor/internal';

import { activationFunction } from '../reference/activation.js';
import { cast, combine, floatArray, OPERATORS, rounderOf, scalarOf } from '../reference/elementwise.js';
import { broadcast, type HostArray, type Shape } from '../reference/host-array.js';
import { largest, rowsOf } from '../reference/rows.js';
import { activationOf, load, store, type HostBinding, type Launch } from './operands.js';

/** Pairwise, with every addition rounded. */
function sumOf(row: Float64Array, round: (value: number) => number): number {
  if (row.length <= 8) return row.reduce((sum, value) => round(sum + value), 0);
  const half = row.length >> 1;
  return round(sumOf(row.subarray(0, half), round) + sumOf(row.subarray(half), round));
}

function reduce(reduction: Reduction, row: Float64Array, dtype: DType): number {
  if (reduction === 'sum') return sumOf(row, rounderOf(dtype));
  return reduction === 'argmax' ? largest(row, 1)[0] : row.reduce(OPERATORS[reduction satisfies BinaryOp]);
}

export function runRows(descriptor: RowsDescriptor, { inputs, out, scalars }: Launch): void {
  const { dtype, shape, rowRank, accesses, steps } = descriptor;
  const rowAxes = [...shape.keys()].slice(shape.length - rowRank);
  const perRow: Shape = shape.map((extent, axis) => (rowAxes.includes(axis) ? 1 : extent));
  const bindingOf = (access: number): HostBinding => {
    const { operand, offset } = accesses[access];
    const binding = (operand === 'out' ? out : inputs[operand]) as HostBinding;
    return { buffer: binding.buffer, offset: binding.offset + offset };
  };
  const values: HostArray[] = [];
  const map = (value: number, apply: (x: number) => number): HostArray =>
    floatArray(dtype, values[value].shape, (index) => apply(values[value].values[index] as number));

  const evaluate = (step: RowStep): HostArray => {
    switch (step.op) {
      case 'load':
        return cast(load(bindingOf(step.access), accesses[step.access], shape), dtype);
      case 'store': {
        const access = accesses[step.access];
        const isPerRow = rowAxes.every((axis) => access.strides[axis] === 0);
        store(bindingOf(step.access), access, cast(broadcast(values[step.a], isPerRow ? perRow : shape), access.dtype));
        return values[step.a];
      }
      case 'scalar':
        return scalarOf(dtype, scalars[step.index]);
      case 'constant':
        return scalarOf(dtype, step.value);
      case 'length':
        return scalarOf(
          dtype,
          rowAxes.reduce((length, axis) => length * shape[axis], 1),
        );
      case 'activate':
        return map(step.a, activationFunction(activationOf(step)));
      case 'reduce': {
        const rows = rowsOf(broadcast(values[step.a], shape), rowAxes);
        const reduced = Float64Array.from(rows, (row) => reduce(step.reduction, row, dtype));
        return { dtype, shape: perRow, values: reduced };
      }
      default:
        return 'b' in step
          ? combine(values[step.a], values[step.b], OPERATORS[step.op])
          : map(step.a, (x) => Math[step.op](x));
    }
  };
  for (const step of steps) values.push(evaluate(step));
}
