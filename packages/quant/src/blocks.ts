// One GGUF block on the host: its integers, its values, and the block that ggml's reference makes of 32 values.
import { minifloats, narrow, valuesOf, type Minifloat } from '@warpweft/dtype/internal';

import { blockFormats, runOf, type BitRun, type Factor, type IntegerField, type QuantizedFormat } from './formats.js';

const float16 = (): Minifloat => minifloats.float16 as Minifloat;

/** The integer that some bits of a block stand for. */
function readInteger(block: Uint8Array, runs: readonly BitRun[], field: IntegerField): number {
  let stored = 0;
  for (let index = runs.length - 1; index >= 0; index--) {
    const { byte, shift, bits } = runs[index];
    stored = (stored << bits) | ((block[byte] >> shift) & ((1 << bits) - 1));
  }
  return field.signed ? (stored << (32 - field.bits)) >> (32 - field.bits) : stored - field.zero;
}

function readFactor(block: Uint8Array, { at, groups }: Factor, group: number): number {
  const half = valuesOf(float16())[block[at] | (block[at + 1] << 8)];
  return groups ? half * readInteger(block, groups.runs[group], groups) : half;
}

/** The values of whole blocks, as ggml's `dequantize_row_*` gives them. */
export function decodeBlocks(format: QuantizedFormat, bytes: Uint8Array): Float32Array {
  const { blockLength, blockBytes, groupLength, code, scale, offset } = blockFormats[format];
  const codeRuns = Array.from({ length: blockLength }, (_, item) => code.planes.map((plane) => runOf(plane, item)));
  const values = new Float32Array((bytes.length / blockBytes) * blockLength);
  for (let start = 0, next = 0; start < bytes.length; start += blockBytes) {
    const block = bytes.subarray(start, start + blockBytes);
    for (let group = 0, item = 0; item < blockLength; group++) {
      const factor = readFactor(block, scale, group);
      const term = offset ? offset.sign * readFactor(block, offset, group) : -0;
      for (const end = item + groupLength; item < end; item++)
        values[next++] = factor * readInteger(block, codeRuns[item], code) + term;
    }
  }
  return values;
}

/**
 * Writes the block of 32 values that ggml's `quantize_row_*_ref` makes, with each step rounded to float32 and none
 * fused. ggml leaves a NaN or an infinity undefined: here it makes the scale NaN. Where the float16 scale is 0 or NaN,
 * the codes do not matter.
 */
export function quantizeBlock(format: 'q8_0' | 'q4_0', values: Float32Array, block: Uint8Array): void {
  const { fround } = Math;
  let extreme = 0; // the first of the largest magnitudes, with its sign
  for (let item = 0; item < 32; item++) {
    if (!Number.isFinite(values[item])) extreme = NaN;
    else if (Math.abs(values[item]) > Math.abs(extreme)) extreme = values[item];
  }
  const scale = fround(format === 'q8_0' ? Math.abs(extreme) / 127 : extreme / -8);
  const inverse = scale === 0 ? 0 : fround(1 / scale);
  const half = narrow(scale, float16());
  block[0] = half;
  block[1] = half >> 8;

  if (format === 'q8_0') {
    for (let item = 0; item < 32; item++) {
      const scaled = fround(values[item] * inverse);
      block[2 + item] = Math.sign(scaled) * Math.round(Math.abs(scaled)); // halves go away from zero
    }
  } else {
    const nibble = (item: number): number => Math.min(15, Math.trunc(fround(fround(values[item] * inverse) + 8.5)));
    for (let item = 0; item < 16; item++) block[2 + item] = nibble(item) | (nibble(item + 16) << 4);
  }
}
