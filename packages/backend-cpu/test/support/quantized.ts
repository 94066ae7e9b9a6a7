// Every kernel for quantised weights, in every format and for every count of rows that it has a function for.
import { linear, planLinear, quantizedFromBytes } from '@warpweft/quant';
import { blockFormats, decodeBlocks, QUANTIZED_FORMATS } from '@warpweft/quant/internal';
import type { Device } from '@warpweft/tensor';
import { expect, test } from 'vitest';

/** 8 + 4 + 2 + 1 rows, four panels with a ragged last one, and more than one kc. */
const [M, N, K] = [15, 53, 1280];
/** The first rows of the weights have only the largest or the smallest code, which would saturate a narrow sum. */
const EXTREME_BYTES = [0x00, 0x7f, 0x80, 0xff];

const scramble = (index: number) => Math.imul(index + 1, 0x9e3779b1) >>> 24;

/** Rounding to 8 bits leaves these as they are. The first two rows have only the largest code or the smallest. */
const X = Float32Array.from({ length: M * K }, (_, at) => {
  const code = at < K || at % 32 === 5 ? 127 : (scramble(at) % 255) - 127;
  return at >= K && at < 2 * K ? -127 : code;
});

function blocksOf(format: keyof typeof blockFormats) {
  const { blockLength, blockBytes, code, scale, offset } = blockFormats[format];
  const bytes = Uint8Array.from({ length: ((N * K) / blockLength) * blockBytes }, (_, at) => scramble(at));
  for (let start = 0; start < bytes.length; start += blockBytes) {
    for (const { at } of offset ? [scale, offset] : [scale]) bytes[start + at + 1] = 0x30; // a float16 near 1/8
    const extreme = EXTREME_BYTES.at(start / (bytes.length / N));
    if (extreme === undefined) continue;
    for (const { at, bits } of code.planes) bytes.fill(extreme, start + at, start + at + (blockLength * bits) / 8);
  }
  return bytes;
}

export function testQuantizedKernels(device: () => Device) {
  test.each(QUANTIZED_FORMATS)('every kernel for %s multiplies extreme codes', async (format) => {
    const bytes = blocksOf(format);
    const weights = decodeBlocks(format, bytes);
    const expected = Array.from({ length: M * N }, (_, at) => {
      let [sum, magnitude] = [0, 0];
      for (let k = 0; k < K; k++) {
        const term = X[Math.floor(at / N) * K + k] * weights[(at % N) * K + k];
        sum += term;
        magnitude += Math.abs(term);
      }
      return { sum, bound: K * 2 ** -24 * magnitude };
    });

    const [x, weight] = [
      device().tensor(X, { shape: [M, K] }),
      quantizedFromBytes(device(), bytes, { shape: [N, K], format }),
    ];
    for (const sku of planLinear(device(), { x, weight, quantizeInput: true }).candidates) {
      const actual = await linear(x, weight, { quantizeInput: true, sku }).read();
      const firstWrong = expected.findIndex(({ sum, bound }, at) => !(Math.abs(actual[at] - sum) <= bound));
      expect(firstWrong, sku).toBe(-1);
    }
  });
}
