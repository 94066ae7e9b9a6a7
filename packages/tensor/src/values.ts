// From the values that callers write, flat or nested, to the bytes of a tensor.
import { byteWidth, type DType, type Scalar, type TypedArray } from '@warpweft/dtype';
import { allocateBytes, dtypeOfArray, encodeOrView, partsOf, show, viewBytes } from '@warpweft/dtype/internal';

import { checkShape, MAX_RANK, sizeOf, type Shape } from './geometry/shape.js';
import { invalidArgument, shapeMismatch } from './options.js';

/** A scalar, a typed array, or arrays of these nested to any rank. Complex values are interleaved: real, imaginary. */
export type Values = Scalar | TypedArray | readonly Values[];

/** Rows shorter than this are encoded in batches. One plain array of every value could overflow the heap. */
const MIN_ROW_VALUES = 256;
const BATCH_VALUES = 1 << 14;

function isList(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || dtypeOfArray(value) !== undefined;
}

function isScalar(value: unknown): value is Scalar {
  return typeof value === 'number' || typeof value === 'bigint' || typeof value === 'boolean';
}

/** The length of a list, or undefined for anything else. Refuses a typed array that has lost its memory. */
function lengthOf(operation: string, value: unknown): number | undefined {
  if (!isList(value)) return undefined;
  return value.length === 0 && ArrayBuffer.isView(value) ? viewBytes(operation, value).length : value.length;
}

/** The length of the first list at each depth. */
function nestingOf(operation: string, values: unknown): Shape {
  if (!isList(values) && !isScalar(values)) {
    throw invalidArgument(operation, `values must be a number, an array or a typed array, got ${show(values)}`);
  }
  const nesting: number[] = [];
  for (let level: unknown = values; isList(level); level = level[0]) {
    if (nesting.push(level.length) > MAX_RANK + 1) checkShape(operation, nesting, 'the nesting of values');
  }
  return nesting;
}

function ragged(operation: string, nesting: Shape, value: unknown, depth: number): Error {
  const problem = `they start as ${show(nesting)}, but hold ${show(value)} at depth ${depth}`;
  return shapeMismatch(operation, `the nested values are ragged: ${problem}`);
}

/** Refuses a list among the scalars. Whatever else is no scalar is left for the encoder to name. */
function checkRow(operation: string, row: ArrayLike<unknown>, nesting: Shape): void {
  const stray: unknown = Array.isArray(row) && row.find((value) => !isScalar(value));
  if (isList(stray)) throw ragged(operation, nesting, stray, nesting.length);
}

/** Calls `visit` on every innermost list, in row-major order. */
function forEachRow(
  operation: string,
  values: unknown,
  nesting: Shape,
  visit: (row: ArrayLike<unknown>) => void,
): void {
  const descend = (value: unknown, depth: number): void => {
    if (lengthOf(operation, value) !== nesting[depth]) throw ragged(operation, nesting, value, depth);
    const list = value as ArrayLike<unknown>;
    if (depth < nesting.length - 1) {
      for (let index = 0; index < list.length; index++) descend(list[index], depth + 1);
    } else {
      checkRow(operation, list, nesting);
      visit(list);
    }
  };
  descend(values, 0);
}

function encodeNested(operation: string, values: unknown, nesting: Shape, dtype: DType): Uint8Array {
  const width = byteWidth(dtype) / partsOf(dtype);
  const count = sizeOf(nesting);
  const bytes = allocateBytes(operation, count * width);
  let batch: unknown[] = [];
  let encoded = 0;
  const append = (list: ArrayLike<unknown>): void => {
    bytes.set(encodeOrView(operation, list, dtype, encoded), encoded * width);
    encoded += list.length;
  };
  forEachRow(operation, values, nesting, (row) => {
    if (row.length >= MIN_ROW_VALUES && row.length % partsOf(dtype) === 0) return append(row);
    for (let index = 0; index < row.length; index++) {
      if (batch.push(row[index]) < BATCH_VALUES) continue;
      append(batch);
      batch = [];
    }
  });
  append(batch);
  return bytes;
}

/** The innermost arrays of complex values hold (real, imaginary) pairs. */
function inferShape(operation: string, nesting: Shape, dtype: DType): Shape {
  const innermost = nesting.at(-1) ?? 1;
  if (innermost % partsOf(dtype) !== 0) {
    throw shapeMismatch(
      operation,
      `${dtype} takes (real, imaginary) pairs, but the innermost arrays have length ${innermost}`,
    );
  }
  return checkShape(operation, nesting.length === 0 ? nesting : nesting.with(-1, innermost / partsOf(dtype)));
}

/** The bytes may be a view of `values`. Without `shape`, the nesting gives it. */
export function encodeValues(
  operation: string,
  values: unknown,
  dtype: DType,
  shape?: Shape,
): { bytes: Uint8Array; shape: Shape } {
  const nesting = nestingOf(operation, values);
  if (nesting.length === 1) checkRow(operation, values as ArrayLike<unknown>, nesting);
  const bytes =
    nesting.length > 1
      ? encodeNested(operation, values, nesting, dtype)
      : encodeOrView(operation, nesting.length === 0 ? [values] : values, dtype);
  shape ??= inferShape(operation, nesting, dtype);
  if (bytes.length !== sizeOf(shape) * byteWidth(dtype)) {
    throw shapeMismatch(
      operation,
      `shape ${show(shape)} of ${dtype} takes ${sizeOf(shape) * partsOf(dtype)} values, got ${sizeOf(nesting)}`,
    );
  }
  return { bytes, shape };
}
