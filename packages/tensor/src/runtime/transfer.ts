// Moving a view's values to and from the host. A view with gaps goes through a dense copy on the device.
import { byteWidth, type DType } from '@warpweft/dtype';

import { Layout } from '../geometry/layout.js';
import type { Shape } from '../geometry/shape.js';
import { checkWritable } from '../operations/contract.js';
import { copyOperation } from '../operations/copy.js';
import type { Runtime, View } from './runtime.js';

/** A new row-major tensor that holds `bytes`, which must fill it. */
export function uploadNew(runtime: Runtime, bytes: Uint8Array, dtype: DType, shape: Shape, constant: boolean): View {
  return runtime.create(new Layout(dtype, shape, undefined, constant), (view) => {
    if (bytes.length > 0) runtime.backend.upload(view.buffer, 0, bytes);
  });
}

/** Replaces the view's values with `bytes`, which must fill it. */
export function uploadInto(view: View, bytes: Uint8Array): void {
  const { runtime, layout } = view;
  checkWritable('write', 'the tensor', layout);
  if (layout.size === 0) return;
  if (layout.isDense()) return runtime.backend.upload(view.buffer, view.byteOffset, bytes);
  const staged = uploadNew(runtime, bytes, layout.dtype, layout.shape, false);
  try {
    copyOperation.apply([staged], view, [layout.dtype]);
  } finally {
    staged.dispose();
  }
}

/** Calls `download` on the view's values, in row-major order. */
export function downloadWith<T>(
  view: View,
  download: (buffer: unknown, byteOffset: number, byteLength: number) => T,
): T {
  const { dtype, size } = view.layout;
  const dense = view.layout.isDense() ? view : copyOperation.apply([view], undefined, [dtype]);
  try {
    return download(dense.buffer, dense.byteOffset, size * byteWidth(dtype));
  } finally {
    if (dense !== view) dense.dispose();
  }
}

export function download(view: View): Promise<Uint8Array> {
  return downloadWith(view, (...range) => view.runtime.backend.download(...range));
}
