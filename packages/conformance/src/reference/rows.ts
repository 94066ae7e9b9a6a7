// Rows of an array, and the operations that choose among them.
import { isIntegral, partsOf } from '@warpweft/dtype/internal';

import { gather, permute, sizeOf, type HostArray, type Shape } from './host-array.js';

/** The rows that run along `axes`, in the row-major order of the other axes. */
export function rowsOf(array: HostArray, axes: Shape): Float64Array[] {
  const others = [...array.shape.keys()].filter((axis) => !axes.includes(axis));
  const values = permute(array, [...others, ...axes]).values as Float64Array;
  const [count, length] = [others, axes].map((some) => sizeOf(some.map((axis) => array.shape[axis])));
  return Array.from({ length: count }, (_, row) => values.subarray(row * length, (row + 1) * length));
}

/** The indices of the row's `k` largest values, by insertion. NaN is the largest, and the first of equals wins. */
export function largest(row: Float64Array, k: number): number[] {
  const beats = (a: number, b: number): boolean => a > b || (Number.isNaN(a) && !Number.isNaN(b));
  const best: number[] = [];
  row.forEach((value, index) => {
    let place = best.length;
    while (place > 0 && beats(value, row[best[place - 1]])) place--;
    if (place < k) best.splice(place, 0, index);
    if (best.length > k) best.pop();
  });
  return best;
}

/** The values and the indices, along the last axis. */
export function topK(x: HostArray, k: number): [HostArray, HostArray] {
  const [rows, shape] = [rowsOf(x, [x.shape.length - 1]), x.shape.with(-1, k)];
  const indices = Float64Array.from(rows.flatMap((row) => largest(row, k)));
  const values = indices.map((index, at) => rows[Math.floor(at / k)][index]);
  return [
    { dtype: x.dtype, shape, values },
    { dtype: 'int32', shape, values: indices },
  ];
}

/** An index out of range gives NaN, or 0 among integers. */
export function gatherRows(table: HostArray, indices: HostArray): HostArray {
  const [[rows, ...rest], parts] = [table.shape, partsOf(table.dtype)];
  const [shape, width] = [[...indices.shape, ...rest], sizeOf(rest)];
  const offsets = new Int32Array(sizeOf(shape)).map((_, at) => {
    const row = indices.values[Math.floor(at / width)] as number;
    return row >= 0 && row < rows ? row * width + (at % width) : -1;
  });
  const result = gather(table, offsets, shape);
  if (isIntegral(table.dtype)) return result;
  const values = (result.values as Float64Array).map((value, at) =>
    offsets[Math.floor(at / parts)] < 0 ? NaN : value,
  );
  return { ...result, values };
}
