// Attention's kernels and blocks. The count of keys is an argument, and one plan serves all up to a power of two.
import type { AttentionDescriptor, HeadsOperand } from '@warpweft/attention/internal';
import { accumulatorDType, byteWidth, type DType } from '@warpweft/dtype';
import { greatestCommonDivisor, sameShape, sizeOf } from '@warpweft/tensor/internal';

import type { Machine } from '../engine.js';
import type { AttentionJob, AttentionProduct, Cache } from '../jobs/attention.js';
import type { Microkernel } from '../jobs/jobs.js';
import { axesOf, axis, type Matrix } from '../jobs/matrix.js';
import { ceilDiv, evenParts, gridOf, roundDown, threadsFor } from './grid.js';
import { kernelName } from './microkernels.js';
import { NOTHING_TO_DO, type Candidate, type CpuPlan } from './plan.js';

// The constants were chosen with apps/bench on AMD Zen 3 and Zen 4.

/** In rows per key head: how far reading keys and values in place is offered, and how far it is the faster kernel. */
const MAX_STREAMED_ROWS = 16;
const BEST_STREAMED_ROWS = 8;
/** Of one row's scores in a block. */
const BLOCK_BYTES = 1024;
/** How many rows' scores are held at once: usually MC, and up to MAX_MC with short blocks and no causal mask. */
const MC = 8;
const MAX_MC = 32;
/** A span has at least this many blocks, and otherwise about the square root of their number. */
const MIN_SPAN_BLOCKS = 64;
/** A task packs the keys and values for itself, which fewer rows do not repay. */
const MIN_TASK_ROWS = 64;
const MIN_PART_KEYS = 256;
const TASKS_PER_THREAD = 4;
/** In multiply-adds: a score's softmax, and for each element of a key and its value, bringing it in. */
const SOFTMAX_COST = 16;
const MOVING_COST = 4;

/** The microkernels of the two products, and how they get keys and values. */
interface Kernels {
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

/** Into how many parts to cut the keys, so that a few tasks come out even among the threads. */
function partsFor(tasks: number, keys: number, threads: number): number {
  if (tasks >= TASKS_PER_THREAD * threads) return 1;
  return Math.min(threads / greatestCommonDivisor(threads, tasks), roundDown(keys / MIN_PART_KEYS, 1));
}

function capacityFor(keys: number): number {
  let capacity = Math.min(keys, 1);
  while (capacity < keys) capacity *= 2;
  return capacity;
}

/** What a stride over heads or batches would gain with each further key: nothing, unless it seems to hold them all. */
function growthOf(stride: number, keyStride: number, keys: number): number {
  return keyStride > 0 && stride >= keys * keyStride && stride % keys === 0 ? stride / keys : 0;
}

type Operands = Pick<AttentionJob, 'q' | 'mask' | 'out'> & Record<'k' | 'v', Cache>;

/** The operands as matrices, one for each key head. */
function operandsOf(problem: AttentionDescriptor, maxKeys: number): Operands {
  const { batch, kvHeads, queries, keys, width, valueWidth, q, k, v, mask, out } = problem;
  const [group, sizes] = [problem.heads / kvHeads, [...batch, kvHeads]];
  const byQuery = (operand: number, of: HeadsOperand, columns: number): Matrix => ({
    operand,
    dtype: of.dtype,
    batch: axesOf(sizes, [...of.batchStrides, group * of.headStride]),
    rows: [axis(queries, of.rowStride), axis(group, of.headStride)],
    columns: [axis(columns, of.columnStride)],
  });
  const byKey = (operand: number, of: HeadsOperand, columns: number): Matrix => ({
    operand,
    dtype: of.dtype,
    batch: axesOf(sizes, [...of.batchStrides, of.headStride]),
    rows: [axis(maxKeys, of.rowStride)],
    columns: [axis(columns, of.columnStride)],
  });
  const cacheOf = (matrix: Matrix, keyStride: number): Cache => {
    const steps = matrix.batch.map(({ stride }) => growthOf(stride, keyStride, keys));
    const rest = matrix.batch.map(({ stride }, at) => stride - keys * steps[at]);
    return {
      matrix: { ...matrix, batch: axesOf(sizes, rest) },
      growth: { ...matrix, batch: axesOf(sizes, steps), rows: [], columns: [] },
    };
  };
  return {
    q: byQuery(0, q, width),
    k: cacheOf(byKey(1, k, width), k.rowStride),
    v: cacheOf(byKey(2, v, valueWidth), v.rowStride),
    mask: mask && cacheOf(byQuery(3, mask, maxKeys), mask.columnStride),
    out: byQuery(4, out, valueWidth),
  };
}

function planAttention(problem: AttentionDescriptor, machine: Machine, kernels: Kernels, isCompact: boolean): CpuPlan {
  const { batch, kvHeads, queries, width, valueWidth, causal } = problem;
  const { kind, scoring, summing } = kernels;
  const [group, keys] = [problem.heads / kvHeads, capacityFor(problem.keys)];
  const [heads, rows] = [sizeOf(batch) * kvHeads, queries * group];
  const [sumBytes, widths] = [byteWidth(scoring.sum), width + valueWidth];
  const terms = heads * (keys + 1) * (rows * (widths + SOFTMAX_COST) + widths * MOVING_COST);
  const threads = threadsFor(machine, terms * summing.cyclesPerTerm);

  // A task's queries and sums take half of the second-level cache, and a block's keys and values at most a quarter.
  const cachedRows = machine.level2Bytes / 2 / (widths * sumBytes);
  const longest = isCompact ? 1 : Math.min(BLOCK_BYTES / sumBytes, cachedRows / 2);
  const blockKeys = Math.min(roundDown(longest, Math.max(scoring.nr, summing.nr)), keys || 1);
  const heldRows = causal || isCompact ? MC : Math.min((MC * BLOCK_BYTES) / (blockKeys * sumBytes), MAX_MC);
  const mc = Math.min(kind === 'packed' ? roundDown(heldRows, summing.mr) : MAX_STREAMED_ROWS, rows);
  const sharedRows = threads === 1 ? rows : Math.max((heads * rows) / (threads * TASKS_PER_THREAD), MIN_TASK_ROWS);
  const blockRows = isCompact ? mc : evenParts(rows, Math.min(cachedRows, sharedRows), mc);
  const parts = isCompact ? 1 : partsFor(heads * ceilDiv(rows, blockRows), keys, threads);

  const { q, k, v, mask, out } = operandsOf(problem, keys);
  const job: AttentionJob = {
    kind: 'attention',
    threads,
    grid: gridOf({ batch: heads, rows, columns: parts }, blockRows, 1, threads),
    spanKeys: blockKeys * Math.max(Math.ceil(Math.sqrt(keys / blockKeys)), MIN_SPAN_BLOCKS),
    blockKeys,
    mc,
    group,
    causal,
    scale: { argument: 0 },
    keys: keys && { argument: 1 },
    q,
    scores: { kernel: scoring, kind, cache: k },
    sums: { kernel: summing, kind, cache: v },
    mask,
    out,
  };
  const tile = { blockM: blockRows, blockN: blockKeys, blockK: width || 1, threadM: scoring.mr, threadN: scoring.nr };
  return { jobs: [job], tile };
}

/** Whether the plans of one problem are right for another, which may have other `keys` and a cache that grew with them. */
export function sharesAttentionPlan(planned: AttentionDescriptor, other: AttentionDescriptor): boolean {
  const { batch, heads, kvHeads, queries, keys, q, k, v, mask, out } = planned;
  const hasSizes = heads === other.heads && kvHeads === other.kvHeads && queries === other.queries;
  const hasWidths = planned.width === other.width && planned.valueWidth === other.valueWidth;
  if (!hasSizes || !hasWidths || planned.causal !== other.causal || !sameShape(batch, other.batch)) return false;
  if (capacityFor(keys) !== capacityFor(other.keys)) return false;

  const steps = (size: number, stride: number, actual: number, keyStride: number): boolean =>
    size === 1 || actual === stride + (other.keys - keys) * growthOf(stride, keyStride, keys);
  const fits = (one: HeadsOperand, actual: HeadsOperand, heads: number, rows: number, keyStride = 0): boolean => {
    for (let at = 0; at < batch.length; at++) {
      if (!steps(batch[at], one.batchStrides[at], actual.batchStrides[at], keyStride)) return false;
    }
    // The heads of a group are rows, whose strides cannot grow.
    const hasHeads = steps(heads, one.headStride, actual.headStride, heads === kvHeads ? keyStride : 0);
    const hasRows = steps(rows, one.rowStride, actual.rowStride, 0);
    return one.dtype === actual.dtype && one.columnStride === actual.columnStride && hasHeads && hasRows;
  };
  return (
    fits(q, other.q, heads, queries) &&
    fits(out, other.out, heads, queries) &&
    fits(k, other.k, kvHeads, keys, k.rowStride) &&
    fits(v, other.v, kvHeads, keys, v.rowStride) &&
    (mask && other.mask
      ? fits(mask, other.mask, heads, queries, mask.columnStride) &&
        (keys === other.keys || heads === kvHeads || !mask.headStride)
      : mask === other.mask)
  );
}

export function attentionCandidates(problem: AttentionDescriptor, machine: Machine): Candidate[] {
  const { batch, heads, kvHeads, queries, valueWidth, q, k, v } = problem;
  if (batch.includes(0) || heads * queries * valueWidth === 0) return [NOTHING_TO_DO];
  const [sum, rows] = [accumulatorDType(q.dtype), (queries * heads) / kvHeads];
  const candidateOf = (family: string, kernels: Kernels): Candidate => ({
    name: kernelName(family, q.dtype, kernels.summing),
    order: 'reordered',
    exactFma: false,
    plan: (isCompact) => planAttention(problem, machine, kernels, isCompact),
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
