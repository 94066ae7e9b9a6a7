// A row program together with the rows that it runs over.
import { accumulatorDType, type DType } from '@warpweft/dtype';

import type { Descriptor, ElementwiseOperand } from '../backend/types.js';
import type { Layout } from '../geometry/layout.js';
import { broadcastStrides, mergeAxes, type Shape } from '../geometry/shape.js';
import { ANY_KERNEL, type Description } from '../operations/contract.js';
import type { RowStep } from './steps.js';

/** Where a `load` or a `store` finds its elements. */
export interface RowAccess extends ElementwiseOperand {
  /** Its place among the run's inputs, or 'out'. One operand may have several accesses. */
  readonly operand: number | 'out';
  /** Elements from the operand's first. */
  readonly offset: number;
}

/**
 * Runs `steps` for every row of `shape`. A row is the last `rowRank` axes, and an access whose value is one for the whole
 * row has strides of 0 there. Without a reduction, `rowRank` is 0 and the elements may be taken in any order.
 *
 * Axes are merged where the strides allow, those of a row apart from the others, and there is at least one. Any input
 * may be exactly `out`: every store of an element comes after its last load.
 */
export interface RowsDescriptor extends Descriptor {
  /** The sum of two tensors is also an `AddDescriptor`. */
  readonly op: 'rows' | 'add';
  /** The public function, for the names of kernels. */
  readonly name: string;
  /** What the steps compute in: the accumulator dtype of the first access. */
  readonly dtype: DType;
  readonly shape: Shape;
  readonly rowRank: number;
  readonly accesses: readonly RowAccess[];
  readonly steps: readonly RowStep[];
}

/** An operand, broadcast to `shape`. */
export function accessOf(operand: RowAccess['operand'], layout: Layout, shape: Shape): RowAccess {
  const strides = broadcastStrides(layout.shape, layout.strides, shape) as Shape;
  return { operand, offset: 0, dtype: layout.dtype, strides, conjugate: layout.conjugate };
}

export interface RowProblem {
  readonly name: string;
  readonly steps: readonly RowStep[];
  readonly shape: Shape;
  /** The axes of a row, if the steps reduce. */
  readonly along?: readonly number[];
  /** With strides over `shape`. */
  readonly accesses: readonly RowAccess[];
  readonly out: Layout;
  readonly scalars?: readonly number[];
  readonly acceptsScalar?: (value: number) => boolean;
}

export function describeRows(problem: RowProblem): Description & { readonly descriptor: RowsDescriptor } {
  const { name, steps, shape, along, accesses, out, scalars, acceptsScalar } = problem;
  // In the order of the first access's memory, so that a permuted view merges as well as its base does.
  const distance = (axis: number): number => accesses[0].strides[axis] || Number.MAX_SAFE_INTEGER;
  const merge = (axes: readonly number[]): { shape: Shape; strides: Shape[] } => {
    const order = along ? axes.toSorted((i, j) => distance(j) - distance(i)) : axes;
    return mergeAxes(
      order.map((axis) => shape[axis]),
      accesses.map(({ strides }) => order.map((axis) => strides[axis])),
    );
  };
  const outer = merge([...shape.keys()].filter((axis) => !along?.includes(axis)));
  let row = merge(along ?? []);
  if ((along ? row : outer).shape.length === 0) row = { shape: [1], strides: accesses.map(() => [along ? 0 : 1]) };

  const dtype = accumulatorDType(accesses[0].dtype);
  const descriptor: RowsDescriptor = {
    op: 'rows',
    request: ANY_KERNEL,
    name,
    dtype,
    shape: [...outer.shape, ...row.shape],
    rowRank: along ? row.shape.length : 0,
    accesses: accesses.map((access, index) => ({
      ...access,
      strides: [...outer.strides[index], ...row.strides[index]],
      // Conjugating every input conjugates the result.
      conjugate: access.conjugate !== out.conjugate,
    })),
    steps,
  };
  return { descriptor, out, accumulator: dtype, portable: false, scalars, acceptsScalar };
}
