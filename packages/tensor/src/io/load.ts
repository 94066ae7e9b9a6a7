// From elements in a file to a row-major tensor on a device, a piece at a time.
import { byteWidth, decode, WarpweftError, type DType } from '@warpweft/dtype';
import { encodeOrView, kindOf, partsOf, show } from '@warpweft/dtype/internal';

import type { Device } from '../device.js';
import { Layout } from '../geometry/layout.js';
import { checkShape, isCountList, sizeOf, type Shape } from '../geometry/shape.js';
import { runtimeOf } from '../runtime/registry.js';
import { Tensor } from '../tensor.js';
import { invalidFile, type Source } from './source.js';

/** Bounds the host memory that loading takes, whatever the size of the tensor. */
const PIECE_ELEMENTS = 2 ** 20;

/** Where and how a file holds a tensor. Its elements are known to lie inside the file. */
export interface StoredTensor {
  readonly dtype: DType;
  readonly shape: Shape;
  readonly startByte: number;
  readonly bigEndian?: boolean;
  readonly columnMajor?: boolean;
}

export interface LoadOptions {
  readonly constant?: boolean;
  /** What a tensor of floats is converted to. */
  readonly floatDType?: DType;
}

/** A shape as a header gives it. It is held to our limits only when its tensor is loaded. */
export function checkStoredShape(source: Source, owner: string, shape: unknown): Shape {
  if (isCountList(shape)) return shape;
  throw invalidFile(source, `the shape of ${owner} is ${show(shape)}, not a list of integers that are not negative`);
}

export function storedByteLength(dtype: DType, shape: Shape): number {
  return shape.includes(0) ? 0 : sizeOf(shape) * byteWidth(dtype);
}

export function loadTensor(device: Device, source: Source, stored: StoredTensor, options: LoadOptions): Tensor {
  const { constant = false, floatDType = stored.dtype } = options;
  const dtype = kindOf(stored.dtype) === 'float' ? floatDType : stored.dtype;
  const shape = checkShape(source.name, stored.shape);
  const uploadAs = (uploaded: DType): Tensor => {
    const layout = new Layout(uploaded, stored.columnMajor ? shape.toReversed() : shape, undefined, constant);
    const tensor = upload(device, source, stored, layout);
    if (!stored.columnMajor && uploaded === dtype) return tensor;
    const view = stored.columnMajor ? tensor.permute([...shape.keys()].reverse()) : tensor;
    return view.cast(dtype, { constant });
  };
  try {
    return device.scope(() => uploadAs(stored.dtype));
  } catch (error) {
    // A device converts faster than JavaScript does, but need not know the file's dtype.
    if (!(error instanceof WarpweftError && error.code === 'UNSUPPORTED_DTYPE')) throw error;
    return device.scope(() => uploadAs(dtype));
  }
}

/** A new tensor of the elements in the file's own order. */
function upload(device: Device, source: Source, stored: StoredTensor, layout: Layout): Tensor {
  const runtime = runtimeOf(source.name, device);
  const positionOf = (element: number): number => stored.startByte + element * byteWidth(stored.dtype);
  const view = runtime.create(layout, ({ buffer }) => {
    for (let first = 0; first < layout.size; first += PIECE_ELEMENTS) {
      const piece = source.read(positionOf(first), positionOf(Math.min(first + PIECE_ELEMENTS, layout.size)));
      runtime.backend.upload(buffer, first * byteWidth(layout.dtype), convert(piece, stored, layout.dtype));
    }
  });
  return new Tensor(view);
}

function convert(piece: Uint8Array, { dtype, bigEndian }: StoredTensor, target: DType): Uint8Array {
  if (dtype === 'bool') return decode(piece, dtype);
  const bytes = bigEndian ? swapBytes(piece, byteWidth(dtype) / partsOf(dtype)) : piece;
  return target === dtype ? bytes : encodeOrView('cast', decode(bytes, dtype), target);
}

/** Reverses each group of `width` bytes, a power of two. */
function swapBytes(bytes: Uint8Array, width: number): Uint8Array {
  const swapped = new Uint8Array(bytes.length);
  for (let index = 0; index < bytes.length; index++) swapped[index] = bytes[index ^ (width - 1)];
  return swapped;
}
