// Max and average pooling. The image is read where it lies, with vectors along whichever axis is densest.
import type { PaddedAxis, PoolDescriptor } from '@warpweft/conv/internal';
import { accumulatorDType, byteWidth } from '@warpweft/dtype';

import { CACHE_LINE_BYTES, type Machine } from '../engine.js';
import { axis, countOf } from '../jobs/matrix.js';
import type { PoolAxis, PoolJob } from '../jobs/pool.js';
import { evenParts, gridOf, threadsFor } from './grid.js';
import { NOTHING_TO_DO, soleCandidate, type Candidate, type CpuPlan } from './plan.js';

const BLOCK_BYTES = 16 << 10;
/** Of the cells that a block's windows read. Small enough that a few large windows still make several tasks. */
const MAX_READ_BYTES = 256 << 10;
/** The kernels work on four vectors at a time. */
const MIN_ROW_BYTES = 256;
const BYTES_PER_CYCLE = 32;
/** With windows further apart, a vector of four floats would hold only one that is wanted. */
const MAX_SPREAD = 4;
/** The longest chain of additions. */
const MAX_CHAIN = 256;
/** With this many contiguous taps, the kernels keep at least `CHAINS_ALONG_TAPS` chains. */
const LONG_TAPS = 32;
const CHAINS_ALONG_TAPS = 8;

/** Enough to fill a vector. */
const VECTOR_WINDOWS = 8;
/** Fewer windows do not repay the calls for a plane's edges. */
const SMALL_PLANE = 256;
/** Writing a result for the next pass to read costs about as much as this many taps. */
const TAPS_PER_PASS = 6;

interface Dimension extends PoolAxis {
  readonly outStride: number;
}

function unpooled(size: number, pitch: number, outStride: number): Dimension {
  return { size, windows: size, kernel: 1, stride: 1, dilation: 1, padBefore: 0, padAfter: 0, pitch, outStride };
}

function tapsOf({ kernel, size }: PaddedAxis): number {
  return Math.min(kernel, size);
}

function tapsIn(axes: readonly PaddedAxis[]): number {
  return axes.reduce((count, own) => count * tapsOf(own), 1);
}

function isUnpooled({ size, windows, kernel, stride }: Dimension): boolean {
  return kernel === 1 && stride === 1 && windows === size;
}

/** Whether its only window is exactly its cells. */
function isGlobal({ size, windows, kernel, dilation, padBefore }: Dimension): boolean {
  return windows === 1 && kernel === size && dilation === 1 && padBefore === 0;
}

/** Two neighbours as one, if they can be. */
function joined(outer: Dimension, inner: Dimension): Dimension | undefined {
  if (outer.pitch !== inner.size * inner.pitch) return undefined;
  const size = outer.size * inner.size;
  if (isGlobal(outer) && isGlobal(inner)) return { ...inner, size, kernel: size };
  const continues = isUnpooled(outer) && isUnpooled(inner) && outer.outStride === inner.size * inner.outStride;
  return continues ? unpooled(size, inner.pitch, inner.outStride) : undefined;
}

/** A broadcast axis is the worst for vectors. */
function sparseness(pitch: number): number {
  return pitch || Number.MAX_SAFE_INTEGER;
}

/** The axes, merged where they can be, from the image's longest stride to its shortest. */
function dimensionsOf({ batch, channels, axes, image, out }: PoolDescriptor): Dimension[] {
  const all = [
    ...[batch, channels].map((size, i) => unpooled(size, image.strides[i], out.strides[i])),
    ...axes.map((own, i) => ({ ...own, pitch: image.strides[i + 2], outStride: out.strides[i + 2] })),
  ];
  const merged: Dimension[] = [];
  for (const next of all.sort((a, b) => sparseness(b.pitch) - sparseness(a.pitch))) {
    if (next.size === 1 && next.kernel === 1) continue;
    const both = merged.length > 0 ? joined(merged[merged.length - 1], next) : undefined;
    if (both) merged.pop();
    merged.push(both ?? next);
  }
  return merged;
}

/** Picks the rows: the result's contiguous axis, else the image's next densest, or for small planes a longer one. */
function rowsAmong(others: readonly Dimension[], columns: Dimension): Dimension {
  const densest = others.find(({ outStride, windows }) => outStride === 1 && windows >= VECTOR_WINDOWS);
  const next = others[others.length - 1];
  if (densest) return densest;
  if (next.windows * columns.windows >= SMALL_PLANE) return next;
  return others.findLast((own) => isUnpooled(own) && own.windows > next.windows) ?? next;
}

/** Axes with one window go first, since they would make poor rows or columns. */
function arranged(dimensions: readonly Dimension[]): Dimension[] {
  const pooled = dimensions.filter(({ kernel }) => kernel > 1);
  const all = dimensions.map((own) =>
    own.kernel > 1 ? { ...own, loop: 3 - pooled.length + pooled.indexOf(own) } : own,
  );
  const several = all.filter(({ windows }) => windows > 1);
  while (several.length < 2) several.unshift(unpooled(1, 0, 0));
  const [columns] = several.splice(-1);
  const rows = rowsAmong(several, columns);
  return [...all.filter(({ windows }) => windows === 1), ...several.filter((own) => own !== rows), rows, columns];
}

function poolJob(problem: PoolDescriptor, machine: Machine, from: number, to: number): PoolJob {
  const { op, countPadding, image, out } = problem;
  const axes = arranged(dimensionsOf(problem));
  const sum = accumulatorDType(image.dtype);
  const width = byteWidth(sum);
  const outAxes = axes.map(({ windows, outStride }) => axis(windows, outStride));
  const [batch, rows, columns] = [outAxes.slice(0, -2), outAxes.slice(-2, -1), outAxes.slice(-1)];
  const extent = { batch: countOf(batch), rows: countOf(rows), columns: countOf(columns) };

  const step = axes[axes.length - 1].stride * axes[axes.length - 1].pitch;
  const spread = step > 1 && step <= MAX_SPREAD ? step : 1;
  const taps = tapsIn(axes);
  const inner = axes.find(({ loop }) => loop === 2);
  const runsAlongTaps = (step > MAX_SPREAD || step === 0) && inner?.pitch === 1 && inner.dilation === 1;
  const isLong = runsAlongTaps && tapsOf(inner) >= LONG_TAPS && inner.padBefore === 0;
  const maxTaps = isLong ? MAX_CHAIN * CHAINS_ALONG_TAPS : MAX_CHAIN;
  // Rounding up can cost each of the three loops one more halving.
  const levels = taps > maxTaps ? Math.ceil(Math.log2(taps / maxTaps)) + 3 : 0;

  const threads = threadsFor(machine, (countOf(outAxes) * spread * (taps + 1) * width) / BYTES_PER_CYCLE);
  const blockBytes = Math.min(BLOCK_BYTES / (1 + levels), MAX_READ_BYTES / taps);
  const columnStep = runsAlongTaps ? 1 : MIN_ROW_BYTES / width;
  const blockColumns = Math.min(evenParts(extent.columns, blockBytes / (spread * width), columnStep), extent.columns);
  const blockRows = evenParts(extent.rows, blockBytes / Math.max(blockColumns * spread * width, CACHE_LINE_BYTES));
  const span = axes.reduce((last, { size, pitch }) => last + (size - 1) * pitch, 1);
  return {
    kind: 'pool',
    threads,
    grid: gridOf(extent, blockRows, blockColumns, threads),
    op,
    countPadding,
    sum,
    axes,
    spread,
    maxTaps,
    levels,
    image: { operand: from, dtype: image.dtype, batch: [], rows: [], columns: [axis(span, 1)] },
    out: { operand: to, dtype: out.dtype, batch, rows, columns },
  };
}

function cellsOf({ batch, channels, axes }: PoolDescriptor): number {
  return axes.reduce((count, { windows }) => count * windows, batch * channels);
}

/** About how many taps it takes. */
function costOf(passes: readonly PoolDescriptor[]): number {
  return passes.reduce((cost, pass) => cost + cellsOf(pass) * (tapsIn(pass.axes) + TAPS_PER_PASS), 0);
}

/**
 * The same pooling, one axis at a time. What lies between two passes is densest along the channels, or if they are few
 * along the axis just pooled, so that no later pass has cut windows within a vector.
 */
function separated(problem: PoolDescriptor): PoolDescriptor[] {
  const { batch, channels, axes, out } = problem;
  let { image } = problem;
  return axes.map((pooled, i) => {
    const own = axes.map((other, j) => (j === i ? pooled : unpooled(j < i ? other.windows : other.size, 0, 0)));
    const shape = [batch, channels, ...own.map(({ windows }) => windows)];
    const densest = channels >= VECTOR_WINDOWS ? 1 : 2 + i;
    const strides = shape.map((_, j) =>
      j === densest ? 1 : shape.reduce((stride, size, l) => (l > j || l === densest ? stride * size : stride), 1),
    );
    const between = { dtype: accumulatorDType(out.dtype), strides, constant: false };
    const pass = { ...problem, axes: own, image, out: i === axes.length - 1 ? out : between };
    image = between;
    return pass;
  });
}

/** Windows that overlap much share their work, if there is room for what lies between the passes. */
function planPool(problem: PoolDescriptor, machine: Machine, isCompact: boolean): CpuPlan {
  const byAxis = separated(problem);
  const passes = !isCompact && costOf(byAxis) < costOf([problem]) ? byAxis : [problem];
  return {
    jobs: passes.map((pass, i) => poolJob(pass, machine, i === 0 ? 0 : i + 1, i === passes.length - 1 ? 1 : i + 2)),
    temporaries: passes.slice(0, -1).map((pass) => cellsOf(pass) * byteWidth(pass.out.dtype)),
  };
}

export function poolCandidates(problem: PoolDescriptor, machine: Machine): Candidate[] {
  if (problem.batch === 0 || problem.channels === 0) return [NOTHING_TO_DO];
  return soleCandidate('pool', (isCompact) => planPool(problem, machine, isCompact));
}
