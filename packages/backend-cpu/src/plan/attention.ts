// Attention's kernels and blocks. A cache that grows is planned anew for every token, so nothing here searches.
import type { AttentionDescriptor, HeadsOperand } from '@warpweft/attention/internal';
import { accumulatorDType, byteWidth, type DType } from '@warpweft/dtype';
import { roundUp } from '@warpweft/tensor/internal';

import type { Machine } from '../engine.js';
import type { AttentionJob, AttentionProduct } from '../jobs/attention.js';
import type { Microkernel } from '../jobs/jobs.js';
import { axesOf, axis, type Axis, type Matrix } from '../jobs/matrix.js';
import { ceilDiv, evenParts, gridOf, roundDown, threadsFor } from './grid.js';
import { kernelName } from './microkernels.js';
import { NOTHING_TO_DO, type Candidate, type CpuPlan } from './plan.js';

// The constants were chosen with apps/bench on AMD Zen 4.

/** The rows of one key head up to which reading keys and values in place is offered, and up to which it is faster. */
const MAX_STREAMED_ROWS = 16;
const BEST_STREAMED_ROWS = 8;
/** Of one row's scores in a block. */
const BLOCK_BYTES = 1024;
const MC = 8;
/** So many blocks are added in turn. */
const BLOCKS_PER_SPAN = 64;
/** A task packs the keys and values for itself, which fewer rows do not repay. */
const MIN_TASK_ROWS = 64;
const MIN_PART_KEYS = 128;
const TASKS_PER_THREAD = 8;
/** In multiply-adds: a score's softmax, and for each element of a key and its value, bringing it in. */
const SOFTMAX_COST = 16;
const MOVING_COST = 4;

interface Method {
  readonly kind: AttentionProduct['kind'];
  readonly scoring: Microkernel;
  readonly summing: Microkernel;
}

/** The best kernel that sums in `sum` and reads b as it is `stored`, or else one that has b converted for it. */
function kernelFor({ kernels }: Machine, form: Microkernel['form'], sum: DType, stored = sum): Microkernel {
  const reading = (rhs: DType): Microkernel | undefined =>
    kernels.findLast((kernel) => kernel.rhs === rhs && kernel.lhs === sum && kernel.form === form);
  return reading(stored) ?? (reading(sum) as Microkernel);
}

function greatestCommonDivisor(one: number, other: number): number {
  return other === 0 ? one : greatestCommonDivisor(other, one % other);
}

/** Into how many parts to cut the keys, so that a few tasks come out even among the threads. */
function partsFor(tasks: number, keys: number, threads: number): number {
  if (tasks >= (TASKS_PER_THREAD / 2) * threads) return 1;
  return Math.min(threads / greatestCommonDivisor(threads, tasks), roundDown(keys / MIN_PART_KEYS, 1));
}

function planAttention(problem: AttentionDescriptor, machine: Machine, method: Method, isCompact: boolean): CpuPlan {
  const { batch, kvHeads, queries, keys, width, valueWidth, causal, q, k, v, mask, out } = problem;
  const { kind, scoring, summing } = method;
  const group = problem.heads / kvHeads;
  const [heads, rows] = [batch.reduce((count, size) => count * size, kvHeads), queries * group];
  const [sumBytes, widths] = [byteWidth(scoring.sum), width + valueWidth];
  const terms = heads * (keys + 1) * (rows * (widths + SOFTMAX_COST) + widths * MOVING_COST);
  const threads = threadsFor(machine, terms * summing.cyclesPerTerm);

  // A task's queries and sums take a quarter of the second-level cache, and a block's keys and values at most as much.
  const cachedRows = machine.level2Bytes / 4 / (widths * sumBytes);
  const sharedRows = threads === 1 ? rows : Math.max((heads * rows) / (threads * TASKS_PER_THREAD), MIN_TASK_ROWS);
  const mc = Math.min(kind === 'packed' ? roundDown(MC, summing.mr) : MAX_STREAMED_ROWS, rows);
  const blockRows = isCompact ? mc : evenParts(rows, Math.min(cachedRows, sharedRows), mc);
  const parts = isCompact ? 1 : partsFor(heads * ceilDiv(rows, blockRows), keys, threads);
  const partKeys = ceilDiv(keys, parts);
  const keyStep = kind === 'packed' ? scoring.nr : Math.max(scoring.nr, summing.nr);
  const blockKeys = evenParts(partKeys, isCompact ? 1 : Math.min(BLOCK_BYTES / sumBytes, cachedRows), keyStep);

  const matrixOf = (operand: number, of: HeadsOperand, heads: number, rows: Axis[], columns: Axis): Matrix => {
    const all = axesOf(batch, of.batchStrides);
    all.push(axis(kvHeads, heads * of.headStride));
    return { operand, dtype: of.dtype, batch: all, rows, columns: [columns] };
  };
  const byQuery = (operand: number, of: HeadsOperand, columns: number): Matrix =>
    matrixOf(
      operand,
      of,
      group,
      [axis(queries, of.rowStride), axis(group, of.headStride)],
      axis(columns, of.columnStride),
    );
  const job: AttentionJob = {
    kind: 'attention',
    threads,
    grid: gridOf({ batch: heads, rows, columns: parts }, blockRows, 1, threads),
    partKeys,
    spanKeys: roundUp(BLOCKS_PER_SPAN * (BLOCK_BYTES / sumBytes), blockKeys),
    blockKeys,
    mc,
    group,
    firstVisible: causal ? keys - queries + 1 : keys,
    scale: { argument: 0 },
    q: byQuery(0, q, width),
    scores: { kernel: scoring, kind, b: matrixOf(1, k, 1, [axis(width, k.columnStride)], axis(keys, k.rowStride)) },
    sums: { kernel: summing, kind, b: matrixOf(2, v, 1, [axis(keys, v.rowStride)], axis(valueWidth, v.columnStride)) },
    mask: mask && byQuery(3, mask, keys),
    out: byQuery(4, out, valueWidth),
  };
  const tile = { blockM: blockRows, blockN: blockKeys, blockK: width || 1, threadM: scoring.mr, threadN: scoring.nr };
  return { jobs: [job], tile };
}

export function attentionCandidates(problem: AttentionDescriptor, machine: Machine): Candidate[] {
  const { batch, heads, kvHeads, queries, valueWidth, q, k, v } = problem;
  if (batch.includes(0) || heads * queries * valueWidth === 0) return [NOTHING_TO_DO];
  const [sum, rows] = [accumulatorDType(q.dtype), (queries * heads) / kvHeads];
  const candidateOf = (family: string, method: Method): Candidate => ({
    name: kernelName(family, q.dtype, method.summing),
    order: 'reordered',
    exactFma: false,
    plan: (isCompact) => planAttention(problem, machine, method, isCompact),
  });

  const kernel = kernelFor(machine, 'broadcast', sum);
  const packed = candidateOf('attention', { kind: 'packed', scoring: kernel, summing: kernel });
  if (rows > MAX_STREAMED_ROWS) return [packed];
  const streamed = candidateOf('attention_stream', {
    kind: 'unpacked',
    scoring: kernelFor(machine, k.rowStride === 1 && k.columnStride !== 1 ? 'broadcast' : 'dot', sum, k.dtype),
    summing: kernelFor(machine, 'broadcast', sum, v.dtype),
  });
  return rows <= BEST_STREAMED_ROWS ? [streamed, packed] : [packed, streamed];
}
