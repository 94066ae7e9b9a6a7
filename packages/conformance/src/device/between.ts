// The descriptors of gather, topK, pooling and attention, run by the reference.
import type { AttentionDescriptor, HeadsOperand } from '@warpweft/attention/internal';
import type { PoolDescriptor } from '@warpweft/conv/internal';
import type { GatherDescriptor, TopKDescriptor } from '@warpweft/ops/internal';

import { accuracyOf } from '../reference/accuracy.js';
import { attention } from '../reference/attention.js';
import { floatArray } from '../reference/elementwise.js';
import { stridesOf, type HostArray } from '../reference/host-array.js';
import { pool } from '../reference/pool.js';
import { gatherRows, topK } from '../reference/rows.js';
import { extentsOf } from '../reference/window.js';
import { load, store, type Launch, type Strided } from './operands.js';

export function runGather(descriptor: GatherDescriptor, { inputs, out }: Launch): void {
  const { rows, indexShape, rowShape } = descriptor;
  const table = load(inputs[0], descriptor.table, [rows, ...rowShape]);
  store(out, descriptor.out, gatherRows(table, load(inputs[1], descriptor.indices, indexShape)));
}

export function runTopK({ batch, length, k, x }: TopKDescriptor, { inputs, out, outputs }: Launch): void {
  topK(load(inputs[0], x, [...batch, length]), k).forEach((result, index) =>
    store([out, ...outputs][index], { dtype: result.dtype, strides: stridesOf(result.shape) }, result),
  );
}

export function runPool(descriptor: PoolDescriptor, { inputs, out }: Launch): void {
  const { batch, channels, axes, image } = descriptor;
  const input = load(inputs[0], image, [batch, channels, ...extentsOf(axes, 'size')[0]]);
  const { values } = pool(input, descriptor, accuracyOf(image.dtype, true));
  const shape = [batch, channels, ...extentsOf(axes, 'windows')[0]];
  store(
    out,
    descriptor.out,
    floatArray(image.dtype, shape, (index) => values[index]),
  );
}

export function runAttention(descriptor: AttentionDescriptor, { inputs, out, scalars: [scale] }: Launch): void {
  const { batch, heads, kvHeads, queries, keys, width, valueWidth, causal, q, k, v, mask } = descriptor;
  const strided = ({ dtype, batchStrides, headStride, rowStride, columnStride }: HeadsOperand): Strided => ({
    dtype,
    strides: [...batchStrides, headStride, rowStride, columnStride],
  });
  const matrices = (index: number, operand: HeadsOperand, ...shape: number[]): HostArray =>
    load(inputs[index], strided(operand), [...batch, ...shape]);
  const operands = {
    q: matrices(0, q, heads, queries, width),
    k: matrices(1, k, kvHeads, keys, width),
    v: matrices(2, v, kvHeads, keys, valueWidth),
    mask: mask && matrices(3, mask, heads, queries, keys),
  };
  const { values } = attention(operands, { scale, causal }, accuracyOf(q.dtype, true));
  const result = floatArray(q.dtype, [...batch, heads, queries, valueWidth], (index) => values[index]);
  store(out, strided(descriptor.out), result);
}
