// One thread for each output, straight from global memory. It is the plainest kernel, which the others are checked
// against, and also the fastest where the matrices are tiny or thin.
import { all, constant, type Bound, type KernelBuilder, type Value } from '@warpweft/kernel-ir';

import { Accessor, type Cursor } from '../addressing/accessor.js';
import { decodeRun } from '../quantized/decoder.js';
import { BATCH, DEPTH, LINE } from './contraction.js';
import { storeSum } from './epilogue.js';
import { locateBlock, type BlockWork, type ProductKernel, type ProductSpec } from './kernel.js';
import { sumInBlocks } from './long-sums.js';

const THREADS = 64;
/** Two loads with nothing to hide their latency. */
const INSTRUCTIONS_PER_TERM = 40;

export const directKernel: ProductKernel = {
  name: 'direct',
  order: 'sequential',
  threads: THREADS,
  usesVectors: false,
  blocks: ({ m, n }) => Math.ceil((m * n) / THREADS),
  instructions: (_, depth) => 60 + depth * INSTRUCTIONS_PER_TERM,
  emit: emitDirect,
};

function emitDirect(k: KernelBuilder, spec: Bound<ProductSpec>): void {
  const work = locateBlock(k, spec);
  const output = k.let('output', work.block.fma(THREADS, k.thread));
  const row = k.let('row', output.div(spec.n));
  const column = k.let('column', output.sub(row.mul(spec.n)));
  k.returnIf(row.ge(spec.m));
  storeDirectSum(k, spec, work, [row, column]);
}

/** The row and the column must be inside the result. */
export function storeDirectSum(
  k: KernelBuilder,
  spec: Bound<ProductSpec>,
  work: BlockWork,
  lines: readonly Value[],
): void {
  sumInBlocks(k, spec, work.depth, [1, 1], (depth) => ({
    values: [[directSum(k, spec, { ...work, depth }, lines)]],
    finish: ([[sum]]) => storeSum(k, spec, [work.outBatch, ...lines], sum),
  }));
}

/** One sum exactly as the contract defines it. */
function directSum(k: KernelBuilder, spec: Bound<ProductSpec>, work: BlockWork, lines: readonly Value[]): Value {
  const factors = [spec.lhs, spec.rhs].map((access, side) => {
    const operand = new Accessor(k, access);
    return { operand, line: operand.at(LINE, lines[side], operand.at(BATCH, work.batch, operand.origin)) };
  });
  const sum = k.variable('sum', constant(spec.sumType, 0));
  const addTerm = (depth: Value, cursors: readonly Cursor[]): void => {
    const [left, right] = factors.map(({ operand, line }, side) =>
      operand.quantized
        ? decodeRun(k, operand, { line, lines: 1, first: k.index(depth), length: 1 })[0][0]
        : operand.load(cursors[side])[0].to(spec.sumType),
    );
    const isPresent = factors.map(({ operand }, side) => operand.isPresent(cursors[side]));
    k.assign(sum, all(...(spec.hasSkippedTerms ? isPresent : [])).select(left.fma(right, sum), sum));
  };

  // Where one factor's depth has several axes, such as channel and taps, walking them saves dividing at every term.
  const walker = factors.find(({ operand }) => !spec.split && !spec.blockDepth && operand.rankOf(DEPTH) > 1);
  const cursorsAt = (depth: Value, walked?: Cursor): Cursor[] =>
    factors.map((factor) => (walked && factor === walker ? walked : factor.operand.at(DEPTH, depth, factor.line)));
  if (walker) walker.operand.walk(DEPTH, walker.line, (cursor, depth) => addTerm(depth, cursorsAt(depth, cursor)));
  else k.loop('depth', work.depth, (depth) => addTerm(depth, cursorsAt(depth)));
  return sum;
}
