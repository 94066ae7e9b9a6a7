// Results that ggml and gguf-py gave: the values of their blocks, their products, and the blocks that they round to.
import { dequantize, linear, quantize, quantizedFromBytes, type QuantizedFormat } from '@warpweft/quant';
import { QUANTIZED_FORMATS } from '@warpweft/quant/internal';

import { inputCodes, rounding, samples } from '../fixtures/ggml-blocks.js';
import { exactly, expectWithin, within } from '../harness/bounds.js';
import { each, type Context, type NamedCheck } from '../harness/case.js';
import { isAtLeast, type FullProfile } from '../harness/effort.js';
import { consume } from '../harness/placement.js';
import { estimate } from '../reference/accuracy.js';
import { fromBytes } from '../reference/host-array.js';
import { fromBlocks } from '../reference/quantized.js';

declare function atob(text: string): string;

const bytesOf = (base64: string): Uint8Array => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

async function checkValues({ device }: Context, format: QuantizedFormat): Promise<void> {
  const { shape, blocks, values } = samples[format];
  const matrix = quantizedFromBytes(device, bytesOf(blocks), { shape, format });
  expectWithin(await consume(dequantize(matrix)), exactly(fromBytes(bytesOf(values), 'float32', shape)));
  matrix.dispose();
}

/** Rounding loses nothing of this input. ggml does round each block's sum of it to float16, in q4_1 and q5_1. */
async function checkProduct({ device, profile }: Context, format: QuantizedFormat): Promise<void> {
  const { shape, blocks, values, product } = samples[format];
  const [rows, columns] = shape;
  const input = Array.from(new Int8Array(bytesOf(inputCodes).buffer, 0, columns), (code) => code / 128);
  const weights = fromBytes(bytesOf(values), 'float32', shape).values as Float64Array;
  const expected = estimate(rows, (row) => {
    const magnitude = input.reduce((sum, value, column) => sum + Math.abs(value * weights[row * columns + column]), 0);
    return [product[row], magnitude * (format.endsWith('_1') ? 2 ** -10 : columns * 2 ** -22)];
  });
  const [x, weight] = [device.tensor(input), quantizedFromBytes(device, bytesOf(blocks), { shape, format })];
  for (const quantizeInput of isAtLeast(profile, 'light') ? [false, true] : [false])
    expectWithin(await consume(linear(x, weight, { quantizeInput })), within(expected, 'float32', [rows]));
  for (const operand of [x, weight]) operand.dispose();
}

async function checkRounding({ device }: Context, format: 'q8_0' | 'q4_0'): Promise<void> {
  const { shape, values, [format]: blocks } = rounding;
  const result = device.scope(() =>
    dequantize(quantize(device.fromBytes(bytesOf(values), { shape, dtype: 'float32' }), format)),
  );
  expectWithin(await consume(result), exactly(fromBlocks(bytesOf(blocks), format, shape)));
}

export function ggmlCases({ dtypes }: FullProfile): NamedCheck[] {
  const cases = {
    dequantize: each('dequantize/ggml', QUANTIZED_FORMATS, checkValues),
    linear: each('linear/ggml', QUANTIZED_FORMATS, checkProduct),
    quantize: each('quantize/ggml', ['q8_0', 'q4_0'], checkRounding),
  };
  return Object.entries(cases).flatMap(([name, checks]) => (dtypes[name].includes('float32') ? checks : []));
}
