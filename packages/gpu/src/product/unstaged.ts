// A product for a GPU that the CPU imitates. There a subgroup is one vector register, a barrier is a switch between
// coroutines, and shared memory is no nearer than any other. What costs is a load whose address differs among the
// lanes, which is a gather. So nothing is staged: all of a block's threads take the same rows, whose elements are
// single loads, and each gathers its own few columns, once for all those rows.
import { constant, type Bound, type KernelBuilder } from '@warpweft/kernel-ir';

import { range } from '../addressing/ranges.js';
import { DEPTH } from './contraction.js';
import { storeSums } from './epilogue.js';
import { locateBlock, partsIn, type ProductKernel, type ProductSpec } from './kernel.js';
import { sumInBlocks } from './long-sums.js';
import { factorsReader } from './reader.js';

/** With quantised weights, a step takes about this many values of `lhs`, so that each scale serves many weights. */
const DECODED_INPUTS = 16;

export interface UnstagedShape {
  /** Of a thread's sums; powers of two. */
  readonly rows: number;
  readonly columns: number;
  readonly threads: number;
}

export function unstagedKernel(shape: UnstagedShape): ProductKernel {
  const { rows, columns, threads } = shape;
  return {
    name: `unstaged_${rows}x${columns}x${threads}`,
    order: 'sequential',
    threads,
    usesVectors: true,
    blocks: ({ m, n }) => Math.ceil(m / rows) * Math.ceil(n / (threads * columns)),
    // Scaled to the other kernels' times on lavapipe (Mesa 26, Zen 3).
    instructions: (_, depth) => 200 + 6 * rows * columns + (depth * (rows * columns + rows + 4 * columns)) / 2,
    emit: (k, spec) => emitUnstaged(k, spec, shape),
  };
}

function emitUnstaged(k: KernelBuilder, spec: Bound<ProductSpec>, shape: UnstagedShape): void {
  const work = locateBlock(k, spec);
  const rowBlocks = k.let('rowBlocks', partsIn(spec.m, shape.rows));
  const firstRow = k.let('firstRow', work.block.rem(rowBlocks).mul(shape.rows));
  const firstColumn = k.let('firstColumn', work.block.div(rowBlocks).fma(shape.threads, k.thread).mul(shape.columns));
  const rows = range(shape.rows).map((row) => firstRow.add(row));
  const columns = range(shape.columns).map((column) => firstColumn.add(column));

  // Depth is a whole number of any operand's vectors along it, so no load needs a guard.
  const runs = [spec.lhs, spec.rhs].map(({ along, vector, quantized }) =>
    quantized ? Math.max(DECODED_INPUTS / shape.rows, 4) : along === DEPTH ? Math.min(vector, 4) : 1,
  );
  const step = Math.max(...runs);
  const read = factorsReader(k, spec, { batch: work.batch, rows, columns }, step);

  sumInBlocks(k, spec, work.depth, [shape.rows, shape.columns], (depth) => {
    const sums = rows.map(() => columns.map(() => k.variable('sum', constant(spec.sumType, 0))));
    k.loop('depth', { ...depth, step }, (first) => {
      const depths = range(step).map((next) => ({ index: first.add(next) }));
      const [lhs, rhs] = read(depths);
      sums.forEach((line, row) =>
        line.forEach((sum, column) =>
          k.assign(
            sum,
            lhs[row].reduce((partial, factor, next) => factor.fma(rhs[column][next], partial), sum),
          ),
        ),
      );
    });
    const patch = { batch: work.outBatch, rows, columns, run: shape.columns };
    return { values: sums, finish: (values) => storeSums(k, spec, patch, values) };
  });
}
