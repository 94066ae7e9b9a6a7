// Max and average pooling. The image is read where it lies, with vectors along whichever axis is densest.
import type { PoolDescriptor } from '@warpweft/conv/internal';
import { accumulatorDType, byteWidth } from '@warpweft/dtype';

import type { Machine } from '../engine.js';
import { axis, countOf } from '../jobs/matrix.js';
import type { PoolAxis, PoolJob } from '../jobs/pool.js';
import { evenParts, gridOf, threadsFor } from './grid.js';
import { NOTHING_TO_DO, soleCandidate, type Candidate } from './plan.js';

const BLOCK_BYTES = 16 << 10;
/** Of the cells that a block's windows read. Small enough that a few large windows still make several tasks. */
const MAX_READ_BYTES = 256 << 10;
/** A block's rows are worth no less, since the kernel works on four vectors at a time. */
const MIN_ROW_BYTES = 256;
const BYTES_PER_CYCLE = 32;
const MAX_SPREAD = 4;
/** The longest chain of additions. */
const MAX_CHAIN = 256;
/** With so many contiguous taps, the kernels keep at least `CHAINS_ALONG_TAPS` chains. */
const LONG_TAPS = 32;
const CHAINS_ALONG_TAPS = 8;

interface Dimension extends PoolAxis {
  readonly outStride: number;
}

function unpooled(size: number, pitch: number, outStride: number): Dimension {
  return { size, windows: size, kernel: 1, stride: 1, dilation: 1, padBefore: 0, padAfter: 0, pitch, outStride };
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

/** As few as can be, from the image's sparsest to its densest. */
function dimensionsOf({ batch, channels, axes, image, out }: PoolDescriptor): Dimension[] {
  const all = [
    ...[batch, channels].map((size, i) => unpooled(size, image.strides[i], out.strides[i])),
    ...axes.map((own, i) => ({ ...own, pitch: image.strides[i + 2], outStride: out.strides[i + 2] })),
  ];
  const merged: Dimension[] = [];
  for (const next of all.sort((a, b) => b.pitch - a.pitch)) {
    if (next.size === 1 && next.kernel === 1) continue;
    const both = merged.length > 0 ? joined(merged[merged.length - 1], next) : undefined;
    if (both) merged.pop();
    merged.push(both ?? next);
  }
  return merged;
}

/** Those with one window go first, since they would make poor rows or columns. */
function arranged(dimensions: readonly Dimension[]): Dimension[] {
  const pooled = dimensions.filter(({ kernel }) => kernel > 1);
  const all = dimensions.map((own) =>
    own.kernel > 1 ? { ...own, loop: 3 - pooled.length + pooled.indexOf(own) } : own,
  );
  const several = all.filter(({ windows }) => windows > 1);
  while (several.length < 2) several.unshift(unpooled(1, 0, 0));
  return [...all.filter(({ windows }) => windows === 1), ...several];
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
  const tapsOf = ({ kernel, size }: PoolAxis): number => Math.min(kernel, size);
  const taps = axes.reduce((count, own) => count * tapsOf(own), 1);
  const inner = axes.find(({ loop }) => loop === 2);
  const runsAlongTaps = step > MAX_SPREAD || step === 0 ? inner?.pitch === 1 && inner.dilation === 1 : false;
  const isLong = runsAlongTaps && inner && tapsOf(inner) >= LONG_TAPS && inner.padBefore === 0;
  const maxTaps = isLong ? MAX_CHAIN * CHAINS_ALONG_TAPS : MAX_CHAIN;
  // Rounding up can cost each of the three loops one more halving.
  const levels = taps > maxTaps ? Math.ceil(Math.log2(taps / maxTaps)) + 3 : 0;

  const threads = threadsFor(machine, (countOf(outAxes) * spread * (taps + 1) * width) / BYTES_PER_CYCLE);
  const blockBytes = Math.min(BLOCK_BYTES / (1 + levels), MAX_READ_BYTES / taps);
  const columnStep = runsAlongTaps ? 1 : MIN_ROW_BYTES / width;
  const blockColumns = Math.min(evenParts(extent.columns, blockBytes / (spread * width), columnStep), extent.columns);
  const blockRows = evenParts(extent.rows, blockBytes / Math.max(blockColumns * spread * width, 64));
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

export function poolCandidates(problem: PoolDescriptor, machine: Machine): Candidate[] {
  if (problem.batch === 0 || problem.channels === 0) return [NOTHING_TO_DO];
  return soleCandidate('pool', () => ({ jobs: [poolJob(problem, machine, 0, 1)] }));
}
