// How a tensor prints: its type and, where they can be read without waiting, its values.
import { byteWidth, type DType } from '@warpweft/dtype';
import { decodeOwned, isIntegral, show } from '@warpweft/dtype/internal';

import type { View } from './runtime/runtime.js';

const MAX_ELEMENTS_IN_FULL = 200;
const SIGNIFICANT_DIGITS = 6;
const GAP = -1;

export function summarize(view: View): string {
  const { dtype, shape, constant } = view.layout;
  const notes = [
    view.runtime.backend.info.backend,
    ...(constant ? ['constant'] : []),
    ...(view.isLive ? [] : ['disposed']),
  ];
  return `Tensor ${dtype} ${show(shape)} (${notes.join(', ')})`;
}

export function formatTensor(view: View): string {
  const { shape, strides, size } = view.layout;
  if (!view.isLive || size === 0 || !view.runtime.backend.downloadSync) return summarize(view);

  const formatAxis = (axis: number, offset: number): string => {
    if (axis === shape.length) return formatElement(view, offset);
    const edge = size <= MAX_ELEMENTS_IN_FULL ? Infinity : axis >= shape.length - 2 ? 3 : 1;
    const items = shownIndices(shape[axis], edge).map((index) =>
      index === GAP ? '…' : formatAxis(axis + 1, offset + index * strides[axis]),
    );
    return `[${items.join(axis === shape.length - 1 ? ', ' : `,\n${' '.repeat(axis + 1)}`)}]`;
  };
  return `${summarize(view)}\n${formatAxis(0, view.offset)}`;
}

function shownIndices(extent: number, edge: number): number[] {
  const range = (start: number, length: number): number[] => Array.from({ length }, (_, index) => start + index);
  return extent <= 2 * edge ? range(0, extent) : [...range(0, edge), GAP, ...range(extent - edge, edge)];
}

function formatElement({ runtime, buffer, layout }: View, offset: number): string {
  const width = byteWidth(layout.dtype);
  const parts = decodeOwned(runtime.backend.downloadSync?.(buffer, offset * width, width) as Uint8Array, layout.dtype);
  const real = formatNumber(parts[0], layout.dtype);
  if (parts.length === 1) return real;
  const imaginary = Number(layout.conjugate ? -parts[1] : parts[1]);
  return `${real}${imaginary < 0 ? '-' : '+'}${formatNumber(Math.abs(imaginary), layout.dtype)}i`;
}

function formatNumber(value: number | bigint, dtype: DType): string {
  if (dtype === 'bool') return String(value !== 0);
  return String(isIntegral(dtype) ? value : Number(Number(value).toPrecision(SIGNIFICANT_DIGITS)));
}
