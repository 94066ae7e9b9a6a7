// The reference's arrays: dense, row-major and on the host. It shares no index arithmetic with the packages it checks.
import { byteWidth, decode, encode, type DType, type TypedArray } from '@warpweft/dtype';
import { isIntegral, partsOf } from '@warpweft/dtype/internal';

export type Shape = readonly number[];

/** Bigints for the 64-bit integers, and numbers for all else. Complex values are interleaved: real, imaginary. */
export type HostValues = Float64Array | BigInt64Array | BigUint64Array;

/** Every value is one that `dtype` holds exactly. */
export interface HostArray {
  readonly dtype: DType;
  readonly shape: Shape;
  readonly values: HostValues;
}

export function sizeOf(shape: Shape): number {
  return shape.reduce((size, extent) => size * extent, 1);
}

export function stridesOf(shape: Shape): number[] {
  return shape.map((_, axis) => sizeOf(shape.slice(axis + 1)));
}

export function holdsBigints(dtype: DType): boolean {
  return isIntegral(dtype) && byteWidth(dtype) === 8;
}

export function zeros(dtype: DType, shape: Shape): HostArray {
  const Values = dtype === 'int64' ? BigInt64Array : dtype === 'uint64' ? BigUint64Array : Float64Array;
  return { dtype, shape, values: new Values(sizeOf(shape) * partsOf(dtype)) };
}

/** From values as `read()` gives them. */
export function fromRead(values: TypedArray, dtype: DType, shape: Shape): HostArray {
  return { dtype, shape, values: holdsBigints(dtype) ? (values as HostValues) : new Float64Array(values as Int8Array) };
}

export function fromBytes(bytes: Uint8Array, dtype: DType, shape: Shape): HostArray {
  return fromRead(decode(bytes, dtype), dtype, shape);
}

export function toBytes({ values, dtype }: HostArray): Uint8Array {
  return encode(values, dtype);
}

/** The offset of every element of a strided view, in row-major order. */
export function offsetsOf(shape: Shape, strides: Shape, start = 0): Int32Array {
  let offsets = Int32Array.of(start);
  shape.forEach((extent, axis) => {
    const outer = offsets;
    offsets = new Int32Array(outer.length * extent);
    for (let row = 0; row < outer.length; row++) {
      for (let index = 0; index < extent; index++) offsets[row * extent + index] = outer[row] + index * strides[axis];
    }
  });
  return offsets;
}

/** The elements at `offsets`, as an array of `shape`. A negative offset gives zero. */
export function gather({ dtype, values }: HostArray, offsets: Int32Array, shape: Shape): HostArray {
  const result = zeros(dtype, shape);
  const parts = partsOf(dtype);
  for (let index = 0; index < offsets.length; index++) {
    if (offsets[index] < 0) continue;
    for (let part = 0; part < parts; part++)
      result.values[index * parts + part] = values[offsets[index] * parts + part];
  }
  return result;
}

export function permute(array: HostArray, axes: Shape): HostArray {
  const strides = stridesOf(array.shape);
  const pick = (values: Shape): number[] => axes.map((axis) => values[axis]);
  return gather(array, offsetsOf(pick(array.shape), pick(strides)), pick(array.shape));
}

/** NumPy's rule, for shapes that are known to broadcast. */
export function broadcastShape(left: Shape, right: Shape): number[] {
  const rank = Math.max(left.length, right.length);
  return Array.from({ length: rank }, (_, axis) => {
    const extent = left.at(axis - rank) ?? 1;
    return extent === 1 ? (right.at(axis - rank) ?? 1) : extent;
  });
}

/** The strides that read a row-major array of shape `source` as one of shape `target`. */
export function broadcastStrides(source: Shape, target: Shape): number[] {
  const strides = stridesOf(source);
  const added = target.length - source.length;
  return target.map((_, axis) => (axis < added || source[axis - added] === 1 ? 0 : strides[axis - added]));
}

export function broadcast(array: HostArray, shape: Shape): HostArray {
  if (sizeOf(array.shape) === sizeOf(shape)) return { ...array, shape };
  return gather(array, offsetsOf(shape, broadcastStrides(array.shape, shape)), shape);
}

export function conjugate(array: HostArray): HostArray {
  if (partsOf(array.dtype) === 1) return array;
  return { ...array, values: (array.values as Float64Array).map((part, index) => (index % 2 ? -part : part)) };
}
