// From elements in a file to a row-major tensor on a device, a piece at a time.
import { byteWidth, decode, WarpweftError, type DType } from '@warpweft/dtype';
import { encodeOrView, kindOf, partsOf, show } from '@warpweft/dtype/internal';

import type { Device } from '../device.js';
import { Layout } from '../geometry/layout.js';
import { checkShape, isCountList, sizeOf, type Shape } from '../geometry/shape.js';
import { castOperation } from '../operations/copy.js';
import { runtimeOf } from '../runtime/registry.js';
import type { View } from '../runtime/runtime.js';
import { uploadInto, uploadNew } from '../runtime/transfer.js';
import { Tensor } from '../tensor.js';
import type { LoadOptions } from './load-options.js';
import { invalidFile, type Source } from './source.js';

/** Bounds the host memory that loading takes, whatever the size of the tensor. */
export const PIECE_BYTES = 2 ** 20;

/** Where and how a file holds a tensor. Its elements are known to lie inside the file. */
export interface StoredTensor {
  readonly dtype: DType;
  readonly shape: Shape;
  readonly startByte: number;
  readonly bigEndian?: boolean;
  readonly columnMajor?: boolean;
}

/** The next bytes of a tensor in its file, and where they go. */
export interface Piece {
  readonly byteLength: number;
  write(bytes: Uint8Array): void;
}

export interface Loading {
  readonly tensor: Tensor;
  readonly pieces: Iterable<Piece>;
  /** Whether the tensor's storage is to hold exactly the file's bytes. */
  readonly isVerbatim: boolean;
}

/** Elements of a tensor, with the axes in the file's order. */
interface Box {
  readonly shape: Shape;
  readonly strides: Shape;
  readonly offset: number;
}

/** A shape as a header gives it. It is held to our limits only when its tensor is loaded. */
export function checkStoredShape(source: Source, owner: string, shape: unknown): Shape {
  if (isCountList(shape)) return shape;
  throw invalidFile(source, `the shape of ${owner} is ${show(shape)}, not a list of integers that are not negative`);
}

export function storedByteLength(dtype: DType, shape: Shape): number {
  return shape.includes(0) ? 0 : sizeOf(shape) * byteWidth(dtype);
}

/** Allocates the tensor, which has its values once every piece is written. */
export function startLoading(operation: string, device: Device, stored: StoredTensor, options: LoadOptions): Loading {
  const { constant = false, floatDType = stored.dtype } = options;
  const dtype = kindOf(stored.dtype) === 'float' ? floatDType : stored.dtype;
  const shape = checkShape(operation, stored.shape);
  const view = runtimeOf(operation, device).allocate(new Layout(dtype, shape, undefined, constant));
  return {
    tensor: new Tensor(view),
    pieces: piecesOf(operation, view, stored),
    isVerbatim: dtype === stored.dtype && dtype !== 'bool' && !stored.bigEndian && !stored.columnMajor,
  };
}

export function loadTensor(device: Device, source: Source, stored: StoredTensor, options: LoadOptions): Tensor {
  return device.scope(() => {
    const { tensor, pieces } = startLoading(source.name, device, stored, options);
    let position = stored.startByte;
    for (const piece of pieces) piece.write(source.read(position, (position += piece.byteLength)));
    return tensor;
  });
}

function* piecesOf(operation: string, view: View, stored: StoredTensor): Generator<Piece> {
  const { dtype, shape, strides, size } = view.layout;
  if (size === 0) return;
  const width = byteWidth(stored.dtype);
  const inFileOrder: Box =
    stored.columnMajor && shape.length > 1
      ? { shape: shape.toReversed(), strides: strides.toReversed(), offset: 0 }
      : { shape: [size], strides: [1], offset: 0 };
  for (const box of divide(inFileOrder, PIECE_BYTES / width)) {
    const layout = new Layout(dtype, box.shape, box.strides);
    yield {
      byteLength: layout.size * width,
      write(bytes) {
        const target = view.check(operation).derive(layout, box.offset);
        try {
          write(target, bytes, stored);
        } finally {
          target.dispose();
        }
      },
    };
  }
}

/** Consecutive parts of a box, each of at most `maxElements`. */
function* divide({ shape: [count, ...inner], strides, offset }: Box, maxElements: number): Generator<Box> {
  const step = Math.floor(maxElements / sizeOf(inner));
  for (let first = 0; first < count; first += step || 1) {
    const start = offset + first * strides[0];
    if (step > 0) yield { shape: [Math.min(step, count - first), ...inner], strides, offset: start };
    else yield* divide({ shape: inner, strides: strides.slice(1), offset: start }, maxElements);
  }
}

function write(target: View, bytes: Uint8Array, stored: StoredTensor): void {
  const { dtype, shape } = target.layout;
  if (dtype === stored.dtype) return uploadInto(target, convert(bytes, stored, dtype));
  const staged = uploadNew(target.runtime, convert(bytes, stored, stored.dtype), stored.dtype, shape, false);
  try {
    castOperation.apply([staged], target, [dtype]);
  } catch (error) {
    // A device converts faster than JavaScript does, but need not know the file's dtype.
    if (!(error instanceof WarpweftError && error.code === 'UNSUPPORTED_DTYPE')) throw error;
    uploadInto(target, convert(bytes, stored, dtype));
  } finally {
    staged.dispose();
  }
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
