// A product with very few rows, as in decoding one token. Its speed is that of reading `rhs`, so each element of that
// is loaded once, straight into a register, and many threads share each sum to keep enough loads in flight.
//
// A block is depthLanes × columnLanes threads, the faster-moving lane along the direction of `rhs`. Each thread sums
// all the rows by 4 columns over every depthLanes-th run of depth. The partial sums are then added in a fixed order.
import { constant, type Bound, type KernelBuilder, type Value, type Variable } from '@warpweft/kernel-ir';

import { range } from '../addressing/ranges.js';
import { MAX_DECODED_RUN } from '../quantized/decoder.js';
import { DEPTH } from './contraction.js';
import { storeSum, storeSums } from './epilogue.js';
import { locateBlock, partsIn, type BlockWork, type ProductKernel, type ProductSpec } from './kernel.js';
import { sumInBlocks } from './long-sums.js';
import { factorsReader } from './reader.js';

const THREADS = 128;
const THREAD_COLUMNS = 4;
/** With quantised weights, runs of depth are kept so short that a thread holds at most this many values of `lhs`. */
const MAX_HELD_INPUTS = 64;

export interface FewRowsShape {
  /** Rows in a block. */
  readonly rows: number;
  /** The direction of `rhs`. */
  readonly along: number;
  /** Along DEPTH, the size of a subgroup, if its threads are to be the lanes and add their sums by shuffles; else 1. */
  readonly shuffled: number;
  /** Whether `rhs` holds quantised weights. */
  readonly isQuantized?: boolean;
}

function lanesOf({ along, shuffled, isQuantized }: FewRowsShape): { depthLanes: number; blockColumns: number } {
  const depthLanes = shuffled > 1 ? shuffled : along === DEPTH || isQuantized ? 16 : 8;
  return { depthLanes, blockColumns: (THREADS / depthLanes) * THREAD_COLUMNS };
}

/** Long runs share each scale among many weights. */
function decodedRunOf({ rows, isQuantized }: FewRowsShape): number | undefined {
  return isQuantized ? Math.min(MAX_DECODED_RUN, MAX_HELD_INPUTS / rows) : undefined;
}

/** How many sums the block keeps in shared memory. */
export function fewRowsSharedSums({ rows, shuffled }: FewRowsShape): number {
  return shuffled > 1 ? 0 : THREADS * THREAD_COLUMNS * rows;
}

export function fewRowsKernel(shape: FewRowsShape): ProductKernel {
  const { rows, shuffled } = shape;
  const { depthLanes, blockColumns } = lanesOf(shape);
  const sums = rows * THREAD_COLUMNS;
  const run = decodedRunOf(shape) ?? 4;
  const reduction = shuffled > 1 ? 2 * sums * Math.log2(shuffled) : 100 + 8 * sums + 4 * depthLanes;
  return {
    name: `rows${rows}${shuffled > 1 ? `_subgroup${shuffled}` : ''}`,
    order: 'reordered',
    family: shuffled > 1 ? 'subgroup' : undefined,
    threads: THREADS,
    oversubscription: 4,
    depthLanes,
    usesVectors: true,
    blocks: ({ m, n }) => Math.ceil(m / rows) * Math.ceil(n / blockColumns),
    instructions: (_, depth) =>
      150 + reduction + Math.ceil(depth / depthLanes / run) * run * (sums + 2 * (rows + THREAD_COLUMNS)),
    emit: (k, spec) => emitFewRows(k, spec, shape),
  };
}

interface ThreadShare {
  readonly firstRow: Value;
  /** Of the block. */
  readonly firstColumn: Value;
  readonly columnInBlock: Value;
  readonly depthLane: Value;
}

function linesOf(shape: FewRowsShape, share: ThreadShare): { rows: Value[]; columns: Value[] } {
  return {
    rows: range(shape.rows).map((row) => share.firstRow.add(row)),
    columns: range(THREAD_COLUMNS).map((column) => share.firstColumn.add(share.columnInBlock).add(column)),
  };
}

function emitFewRows(k: KernelBuilder, spec: Bound<ProductSpec>, shape: FewRowsShape): void {
  const work = locateBlock(k, spec);
  const { depthLanes, blockColumns } = lanesOf(shape);
  const columnLanes = THREADS / depthLanes;
  const rowBlocks = k.let('rowBlocks', partsIn(spec.m, shape.rows));
  const [depthLane, columnLane] =
    shape.along === DEPTH
      ? [k.thread.rem(depthLanes), k.thread.div(depthLanes)]
      : [k.thread.div(columnLanes), k.thread.rem(columnLanes)];
  const share: ThreadShare = {
    firstRow: k.let('firstRow', work.block.rem(rowBlocks).mul(shape.rows)),
    firstColumn: k.let('firstColumn', work.block.div(rowBlocks).mul(blockColumns)),
    columnInBlock: k.let('columnInBlock', columnLane.mul(THREAD_COLUMNS)),
    depthLane: k.let('depthLane', depthLane),
  };
  sumInBlocks<Variable>(k, spec, work.depth, [shape.rows, THREAD_COLUMNS], (depth) => ({
    values: sumOwnDepths(k, spec, shape, { ...work, depth }, share),
    finish: (sums) => (shape.shuffled > 1 ? addByShuffles : addInSharedMemory)(k, spec, shape, work, share, sums),
  }));
}

function sumOwnDepths(
  k: KernelBuilder,
  spec: Bound<ProductSpec>,
  shape: FewRowsShape,
  work: BlockWork,
  share: ThreadShare,
): Variable[][] {
  const depthRun = decodedRunOf(shape) ?? (shape.along === DEPTH && spec.rhs.vector > 4 && shape.rows <= 2 ? 8 : 4);
  const read = factorsReader(k, spec, { batch: work.batch, ...linesOf(shape, share) }, depthRun);
  const sums = range(shape.rows).map(() =>
    range(THREAD_COLUMNS).map(() => k.variable('sum', constant(spec.sumType, 0))),
  );

  const { end } = work.depth;
  const start = work.depth.start.add(share.depthLane.mul(depthRun));
  k.loop('depth', { start, end, step: lanesOf(shape).depthLanes * depthRun }, (first) => {
    const depths = range(depthRun).map((depth) => ({
      index: first.add(depth),
      guard: depth > 0 && !shape.isQuantized ? first.add(depth).lt(end) : undefined,
    }));
    const [lhs, rhs] = read(depths);
    for (const depth of range(depthRun)) {
      sums.forEach((line, row) =>
        line.forEach((sum, column) => k.assign(sum, lhs[row][depth].fma(rhs[column][depth], sum))),
      );
    }
  });
  return sums;
}

/** The lanes are one subgroup, so they need neither shared memory nor a barrier. */
function addByShuffles(
  k: KernelBuilder,
  spec: Bound<ProductSpec>,
  shape: FewRowsShape,
  work: BlockWork,
  share: ThreadShare,
  sums: readonly (readonly Variable[])[],
): void {
  for (let mask = lanesOf(shape).depthLanes / 2; mask >= 1; mask /= 2) {
    for (const sum of sums.flat()) k.assign(sum, sum.add(k.shuffleXor(sum, mask)));
  }
  k.when(share.depthLane.eq(0), () =>
    storeSums(k, spec, { batch: work.outBatch, ...linesOf(shape, share), run: THREAD_COLUMNS }, sums),
  );
}

function addInSharedMemory(
  k: KernelBuilder,
  spec: Bound<ProductSpec>,
  shape: FewRowsShape,
  work: BlockWork,
  { firstRow, firstColumn, columnInBlock, depthLane }: ThreadShare,
  sums: readonly (readonly Variable[])[],
): void {
  const { depthLanes, blockColumns } = lanesOf(shape);
  const outputs = shape.rows * blockColumns;
  const partials = k.shared('partials', spec.sumType, fewRowsSharedSums(shape)); // [lane, row, column]
  const own = k.let('own', depthLane.fma(outputs, columnInBlock));
  sums.forEach((line, row) =>
    line.forEach((sum, column) => k.store(partials, own.add(row * blockColumns + column), [sum])),
  );
  k.barrier();

  k.loop('output', { start: k.thread, end: outputs, step: THREADS }, (output) => {
    const parts = range(depthLanes).flatMap((lane) => k.load(partials, output.add(lane * outputs)));
    const place = [work.outBatch, firstRow.add(output.div(blockColumns)), firstColumn.add(output.rem(blockColumns))];
    storeSum(
      k,
      spec,
      place,
      parts.reduce((sum, part) => sum.add(part)),
    );
  });
}
