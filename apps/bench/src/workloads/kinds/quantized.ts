// Products with block-quantised weights, whose input every contestant may round to 8 bits.
import { drawn, hash, layOut, seededBlocks, type SeededBlock } from '@warpweft/examples/generate/seeded-blocks';
import { linear, planLinear, quantizedFromBytes, type QuantizedFormat } from '@warpweft/quant';
import { blockFormats, QUANTIZED_FORMATS, rowBytesOf } from '@warpweft/quant/internal';

import type { Shape } from '../geometry.js';
import { given, oneType, type Definition, type Kind, type Named, type Tensors } from '../kind.js';
import { constant, MICROSOFT, node, type Graph } from '../onnx.js';
import { sums } from '../sums.js';

/** `[m, k]` times the transpose of a constant `[n, k]` matrix in the format `weights`. */
export interface Quantized extends Named<'quantized'> {
  readonly m: number;
  readonly k: number;
  readonly n: number;
  readonly weights: QuantizedFormat;
}

export function quantized(name: string, [m, k, n]: Shape, weights: QuantizedFormat): Quantized {
  return { op: 'quantized', name, ...oneType({}), m, k, n, weights };
}

const poolOf = ({ weights }: Quantized): SeededBlock[] => seededBlocks(weights, 0.5);

/** The whole matrix, made of one part of each block: by default, as a GGUF file holds it. */
export function matrixOf(
  workload: Quantized,
  partOf = (block: SeededBlock): ArrayBufferView => block.bytes,
): Uint8Array {
  const { k, n, weights } = workload;
  return layOut(poolOf(workload).map(partOf), n, k / blockFormats[weights].blockLength);
}

/** 8-bit codes, with the largest among every 16. Rounding changes none of them, so the check can be as strict as ever. */
function inputAt(_: number, index: number): number {
  return (index % 16 === 5 ? 127 : Math.round(254 * hash(index >> 8, index)) - 127) / 128;
}

/** MatMulNBits has codes of 4 and of 8 bits, so it gets the same values in the narrower that holds them. */
function graphsOf(workload: Quantized): Graph[] {
  const { k, n, weights } = workload;
  const { code, groupLength } = blockFormats[weights];
  const bits = code.bits <= 4 ? 4 : 8;
  const unsigned = ({ codes }: SeededBlock): Uint8Array =>
    new Uint8Array((codes.length * bits) / 8).map((_, at) =>
      bits === 8 ? codes[at] + 128 : codes[2 * at] + 8 + 16 * (codes[2 * at + 1] + 8),
    );
  const groups = [n, k / groupLength];
  const constants = {
    codes: constant('uint8', [...groups, (groupLength * bits) / 8], matrixOf(workload, unsigned)),
    scales: constant(
      'float32',
      groups,
      matrixOf(workload, ({ scales }) => scales),
    ),
  };
  const attributes = { K: k, N: n, bits, block_size: groupLength, accuracy_level: 4 };
  const nodes = [node(`${MICROSOFT}:MatMulNBits`, ['input', 'codes', 'scales'], 'out', attributes)];
  return [{ name: `MatMulNBits, ${bits} bits`, nodes, constants }];
}

function define(workload: Quantized): Definition {
  const { m, k, n, weights: format } = workload;
  return {
    inputs: { input: [m, k] },
    valuesOf: () => new Float32Array(m * k).map(inputAt),
    weightBytes: n * rowBytesOf(format, k),
    out: [m, n],
    flops: 2 * m * k * n,

    reference({ input }) {
      const [pool, { blockLength }] = [poolOf(workload), blockFormats[format]];
      const valueAt = (index: number, part: number): number =>
        part
          ? 0
          : pool[drawn(Math.floor(index / k), Math.floor((index % k) / blockLength))].values[index % blockLength];
      return sums({ input, weight: { ...input, valueAt } }, k, ([row, column], term) => {
        for (let step = 0; step < k; step++) term(row * k + step, column * k + step);
      });
    },

    invoke({ input: x, out }: Tensors<'float32'>, choice) {
      const weight = quantizedFromBytes(x.device, matrixOf(workload), { shape: [n, k], format });
      const options = given({ out, quantizeInput: true, ...choice });
      const plan = planLinear(x.device, { x, weight, ...options });
      return { plan, call: () => linear(x, weight, options), dispose: () => weight.dispose() };
    },

    graphs: () => graphsOf(workload),
  };
}

export const quantizedKind: Kind<Quantized> = {
  keys: ['weights'],
  parse(_, shape, fields) {
    const sizes = fields.sizes('MxKxN', shape, [3]);
    const format = QUANTIZED_FORMATS.find((known) => known.toLowerCase() === fields.required('weights').toLowerCase());
    if (!format) throw fields.error(`weights must be one of ${QUANTIZED_FORMATS.join(', ')}`);
    const { blockLength } = blockFormats[format];
    if (sizes[1] % blockLength !== 0) throw fields.error(`with ${format}, K must be a multiple of ${blockLength}`);
    return quantized(fields.text, sizes, format);
  },
  define,
};
