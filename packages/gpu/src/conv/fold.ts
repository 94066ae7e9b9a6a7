// im2col and col2im. In both, a thread owns elements of the result and gathers them, so nothing is written twice.
import type { FoldDescriptor } from '@warpweft/conv';
import { constant, createLaunch, index } from '@warpweft/kernel-ir';
import type { Argument, Bound, KernelBuilder, Launch } from '@warpweft/kernel-ir';
import { rowMajorStrides, sizeOf } from '@warpweft/tensor/internal';

import { accessOf, specOf, type AccessSpec, type Alignment, type StridedTensor } from '../addressing/access.js';
import { Counter, countOf } from '../addressing/affine.js';
import { joinCursors, Accessor } from '../addressing/accessor.js';
import { range } from '../addressing/ranges.js';
import type { Candidate } from '../planning/candidate.js';
import { checkSupported, type GpuTarget } from '../planning/target.js';
import { NO_EPILOGUE } from '../product/contraction.js';
import { epilogueSpecOf, storeSum, type EpilogueSpec } from '../product/epilogue.js';
import { accessWithoutGaps, strided } from './tensors.js';
import { checkGatherable, each, gather, slide } from './windows.js';

const THREADS = 128;

/** The flat indices of the tensor that is read. */
const [THREAD, TAPS] = [0, 1];

/** The slots. */
const [SOURCE, RESULT] = [0, 1];

export function foldCandidates(descriptor: FoldDescriptor, target: GpuTarget): Candidate[] {
  const { op, image } = descriptor;
  checkSupported(op, image.dtype, target.convDTypes, target);
  if (op === 'col2im') checkGatherable(op, descriptor.axes);
  const name = `${op}_${image.dtype}`;
  const launch = op === 'im2col' ? launchIm2col : launchCol2im;
  const operands = { inputs: [image.dtype], outputs: [image.dtype] };
  return [{ name, order: 'sequential', operands, launches: (isAligned) => [launch(name, descriptor, isAligned)] }];
}

function imageOf({ batch, channels, axes, image }: FoldDescriptor, slot: number): StridedTensor {
  return strided(slot, image, [batch, channels, ...each(axes, 'size')]);
}

/** The columns with their axes taken apart: [batch, channel, ...taps, ...windows]. */
function columnsOf({ batch, channels, axes, columns }: FoldDescriptor, slot: number): StridedTensor {
  const [kernel, windows] = [each(axes, 'kernel'), each(axes, 'windows')];
  const [sampleStride, rowStride, windowStride] = columns.strides;
  const strides = [
    sampleStride,
    rowStride * sizeOf(kernel),
    ...rowMajorStrides(kernel).map((stride) => stride * rowStride),
    ...rowMajorStrides(windows).map((stride) => stride * windowStride),
  ];
  return { slot, dtype: columns.dtype, shape: [batch, channels, ...kernel, ...windows], strides };
}

interface Im2colSpec {
  readonly image: AccessSpec;
  readonly columns: AccessSpec;
  /** Windows of all samples and channels. */
  readonly length: Argument;
  readonly taps: Argument;
}

function launchIm2col(name: string, descriptor: FoldDescriptor, isAligned: Alignment): Launch {
  const plane = [new Counter(descriptor.batch), new Counter(descriptor.channels)];
  const axes = descriptor.axes.map(slide);
  const [windows, taps] = [each(axes, 'window'), each(axes, 'tap')];
  const groups = [[...plane, ...windows], taps];
  const columns = accessOf(columnsOf(descriptor, RESULT), [...plane, ...taps, ...windows], groups);
  const length = countOf(groups[THREAD]);
  const spec: Im2colSpec = {
    image: specOf(accessOf(imageOf(descriptor, SOURCE), [...plane, ...each(axes, 'cell')], groups)),
    columns: specOf(columns, { writable: true, vectors: { along: THREAD, isAligned } }),
    length: index(length),
    taps: index(countOf(taps)),
  };
  const blocks = Math.ceil(length / Math.min(spec.columns.vector, 4) / THREADS);
  return createLaunch({ name, threads: THREADS, blocks, spec, emit: emitIm2col });
}

/** A thread copies every tap of a few neighbouring windows. */
function emitIm2col(k: KernelBuilder, spec: Bound<Im2colSpec>): void {
  const [image, columns] = [new Accessor(k, spec.image), new Accessor(k, spec.columns)];
  const run = columns.vectorAlong(THREAD, 4);
  const first = k.let('firstWindow', k.globalThread.mul(run));
  k.returnIf(first.ge(spec.length));
  const windows = range(run).map((next) => image.at(THREAD, first.add(next), image.origin));
  const column = columns.at(THREAD, first, columns.origin);
  k.loop('tap', { end: spec.taps }, (tap) => {
    const move = image.at(TAPS, tap);
    columns.storeRaw(
      columns.at(TAPS, tap, column),
      windows.flatMap((window) => image.loadRaw(joinCursors(window, move))),
    );
  });
}

interface Col2imSpec extends EpilogueSpec {
  readonly columns: AccessSpec;
}

function launchCol2im(name: string, descriptor: FoldDescriptor): Launch {
  const plane = [new Counter(descriptor.batch), new Counter(descriptor.channels)];
  const axes = descriptor.axes.map(gather);
  const cells = [...plane, ...axes.flatMap(({ period, phase, gap }) => [period, phase, gap])];
  const entry = [...plane, ...each(axes, 'tap'), ...each(axes, 'window')];
  const out = accessOf(imageOf(descriptor, RESULT), [...plane, ...each(axes, 'cell')], [[], cells, []]);
  const sizes = { batch: 1, m: countOf(cells), n: 1 };
  const addend = descriptor.accumulate ? out : undefined;
  const spec: Col2imSpec = {
    columns: specOf(
      accessWithoutGaps(columnsOf(descriptor, SOURCE), entry, each(axes, 'gap'), [cells, each(axes, 'term')]),
    ),
    ...epilogueSpecOf({
      ...sizes,
      dtype: out.dtype,
      out,
      addend,
      epilogue: { ...NO_EPILOGUE, beta: 1 },
      ignoresScalars: true,
    }),
  };
  return createLaunch({ name, threads: THREADS, blocks: Math.ceil(sizes.m / THREADS), spec, emit: emitCol2im });
}

/** A thread sums the entries of one cell. */
function emitCol2im(k: KernelBuilder, spec: Bound<Col2imSpec>): void {
  const cell = k.let('ownCell', k.globalThread);
  k.returnIf(cell.ge(spec.m));
  const columns = new Accessor(k, spec.columns);
  const sum = k.variable('sum', constant(spec.sumType, 0));
  columns.walk(TAPS, columns.at(THREAD, cell, columns.origin), (entry) =>
    k.assign(sum, sum.add(columns.load(entry)[0])),
  );
  storeSum(k, spec, [k.index(0), cell, k.index(0)], sum);
}
