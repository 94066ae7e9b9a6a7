// What plans and tuning need of an input that may be a quantised matrix.
import { encode } from '@warpweft/dtype';
import { allocateBytes } from '@warpweft/dtype/internal';
import { uniformBits, type PackedInput } from '@warpweft/tensor/internal';

import type { MatrixFormat } from './descriptors.js';
import { blockFormats, rowBytesOf } from './formats.js';
import { checkMatrixFormat, matrixFormatOf, panelLayout, writePanels } from './panels.js';

/** Random integers, under factors that keep every value within about ±1. */
function madeUpBlocks({ format, rows, columns }: MatrixFormat): Uint8Array {
  const { blockBytes, code, scale, offset } = blockFormats[format];
  const byteLength = rows * rowBytesOf(format, columns);
  const bytes = allocateBytes('tune', byteLength);
  const next = uniformBits(0);
  for (let at = 0; at < byteLength; at++) bytes[at] = next() >>> 24;
  const factor = encode([2 ** -(code.bits + (scale.groups?.bits ?? 0))], 'float16');
  for (let start = 0; start < byteLength; start += blockBytes) {
    bytes.set(factor, start + scale.at);
    if (offset) bytes.set(factor, start + offset.at);
  }
  return bytes;
}

export function packedInput(name: string): PackedInput {
  return {
    name,
    layoutOf: (context, runtime, spec) => panelLayout(context, runtime, checkMatrixFormat(context, spec)),
    fill: (view) => writePanels('tune', view, madeUpBlocks(matrixFormatOf(view.layout) as MatrixFormat)),
  };
}
