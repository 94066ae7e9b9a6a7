// Quantised matrices of made-up weights. A matrix is drawn from a pool of blocks, so a large one is made in an instant.
import { decode, encode } from '@warpweft/dtype';
import type { QuantizedFormat } from '@warpweft/quant';
import { blockFormats, runOf, type BitRun } from '@warpweft/quant/internal';

const POOL = 251;

/** A value is its group's scale times its code. An offset only centres the codes, which any library can express. */
export interface SeededBlock {
  /** As a GGUF file holds it. */
  readonly bytes: Uint8Array;
  readonly codes: Int8Array;
  readonly scales: Float32Array;
  readonly values: Float32Array;
}

/** In [0, 1). */
export function hash(first: number, second: number): number {
  const start = Math.imul(first + 1, 0x9e3779b9);
  const mixed = Math.imul((start ^ (start >>> 15)) + second, 0x85ebca6b);
  return (Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35) >>> 0) / 2 ** 32;
}

function writeInteger(block: Uint8Array, runs: readonly BitRun[], value: number): void {
  for (const { byte, shift, bits } of runs) {
    block[byte] |= (value & ((1 << bits) - 1)) << shift;
    value >>= bits;
  }
}

/** The pools of two formats have the same values, as nearly as their codes allow. */
export function seededBlocks(format: QuantizedFormat, deviation: number): SeededBlock[] {
  const { blockLength, blockBytes, groupLength, code, scale, offset } = blockFormats[format];
  const half = 2 ** (code.bits - 1);
  const { groups } = scale;
  const largest = groups ? 2 ** (groups.bits - Number(groups.signed || groups.zero > 0)) - 1 : 1;
  // Codes fill their range evenly, and the groups' scales the upper half of theirs.
  const unit = deviation / (((half - 1) / Math.sqrt(3)) * (groups ? 0.76 * largest : 1));
  const [d] = decode(encode([unit], 'float16'), 'float16');
  const [dBytes, centreBytes] = [d, -(offset?.sign ?? 0) * half * d].map((value) => encode([value], 'float16'));
  const codeRuns = Array.from({ length: blockLength }, (_, item) => code.planes.map((plane) => runOf(plane, item)));

  return Array.from({ length: POOL }, (_, index) => {
    const bytes = new Uint8Array(blockBytes);
    bytes.set(dBytes, scale.at);
    if (offset) bytes.set(centreBytes, offset.at);
    const scales = new Float32Array(blockLength / groupLength).map((_, group) => {
      if (!groups) return d;
      const level = Math.round((largest * (1 + hash(POOL + index, (group * groupLength) >> 5))) / 2);
      writeInteger(bytes, groups.runs[group], level + groups.zero);
      if (offset?.groups) writeInteger(bytes, offset.groups.runs[group], level);
      return d * level;
    });
    const codes = new Int8Array(blockLength).map((_, item) => Math.round((half - 1) * (2 * hash(index, item) - 1)));
    codes.forEach((value, item) => writeInteger(bytes, codeRuns[item], value + (code.signed ? 0 : half)));
    const values = new Float32Array(codes).map((value, item) => value * scales[Math.floor(item / groupLength)]);
    return { bytes, codes, scales, values };
  });
}

/** Which block of the pool stands at a place in a row. */
export function drawn(row: number, place: number): number {
  return Math.floor(POOL * hash(row, place));
}

/** Lays out `pool`, which has one piece for each block, as the rows from `firstRow` on draw from it. */
export function layOut(pool: readonly ArrayBufferView[], rows: number, places: number, firstRow = 0): Uint8Array {
  const pieces = pool.map(({ buffer }) => new Uint8Array(buffer));
  const [{ length }] = pieces;
  const bytes = new Uint8Array(rows * places * length);
  for (let row = 0, at = 0; row < rows; row++) {
    for (let place = 0; place < places; place++, at += length) bytes.set(pieces[drawn(firstRow + row, place)], at);
  }
  return bytes;
}
