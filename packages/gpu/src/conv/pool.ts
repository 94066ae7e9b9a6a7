// Max and average pooling. Outputs are numbered in the order of the image's memory, so neighbouring threads read
// neighbours. A thread takes a small window alone, and a large one is shared among lanes. A window that is the whole
// image is a plain reduction, and is left to the row programs, which can spread it over many blocks.
import type { PoolDescriptor } from '@warpweft/conv/internal';
import { createLaunch, index, reduceBlock } from '@warpweft/kernel-ir';
import type { Argument, Bound, KernelBuilder, Launch, Value } from '@warpweft/kernel-ir';
import { rowSteps } from '@warpweft/tensor/internal';

import { accessOf, specOf, type AccessSpec, type Alignment } from '../addressing/access.js';
import { Accessor, type Cursor } from '../addressing/accessor.js';
import { Counter, countOf } from '../addressing/affine.js';
import { range } from '../addressing/ranges.js';
import { encodeElement, valueTypeOf } from '../numerics/elements.js';
import type { Candidate } from '../planning/candidate.js';
import { checkSupported, type GpuTarget } from '../planning/target.js';
import { numbersOf, problemOf, type RowsProblem } from '../rows/problem.js';
import { reducingCandidate } from '../rows/reducing.js';
import { strided } from './tensors.js';
import { each, slide } from './windows.js';

const THREADS = 128;
/** A lane takes at least MIN_TAPS taps, and at most MAX_TAPS unless the lanes run out. */
const [MIN_TAPS, MAX_TAPS] = [4, 256];
/** Smaller windows are never shared. */
const MIN_SHARED_TAPS = 32;
/** This many neighbouring threads make a whole memory transaction. */
const COALESCED = 32;

/** The flat indices. */
const [OUTPUT, TAP] = [0, 1];

/** One axis, in cells from the start of its padding. The mean counts those from `low` up to `high`. */
type CountedAxis = Readonly<Record<'outputsPerWindow' | 'windows' | 'stride' | 'kernel' | 'low' | 'high', Argument>>;

interface PoolSpec {
  readonly image: AccessSpec;
  readonly out: AccessSpec;
  readonly outputs: Argument;
  readonly taps: Argument;
  /** Neighbouring outputs in one thread. */
  readonly run: number;
  readonly lanes: number;
  /** From one lane of a window to the next, in threads. */
  readonly laneStride: number;
  /** Whether nested loops can visit the taps, which saves dividing. */
  readonly walks: boolean;
  readonly subgroupSize: number | undefined;
  /** Only for a mean. */
  readonly counted: readonly CountedAxis[] | undefined;
}

export function poolCandidates(descriptor: PoolDescriptor, target: GpuTarget): Candidate[] {
  const { op, image, axes } = descriptor;
  checkSupported(op, image.dtype, target.convDTypes, target);
  const operands = { inputs: [image.dtype], outputs: [image.dtype] };
  const launches = (isAligned: Alignment): Launch[] => [launchPool(descriptor, target, isAligned)];
  const sliding: Candidate = { name: `${op}_${image.dtype}`, order: 'reordered', operands, launches };
  const isGlobal = axes.every(
    ({ size, kernel, dilation, padBefore, windows }) =>
      windows === 1 && kernel === size && dilation === 1 && padBefore === 0,
  );
  return isGlobal ? [reducingCandidate(`${sliding.name}_global`, reductionOf(descriptor), target), sliding] : [sliding];
}

function reductionOf({ op, batch, channels, axes, image, out }: PoolDescriptor): RowsProblem {
  const name = op === 'maxPool' ? 'max' : 'mean';
  const outStrides = out.strides.map((stride, axis) => (axis < 2 ? stride : 0));
  const program = {
    name,
    shape: [batch, channels, ...each(axes, 'size')],
    rowRank: axes.length,
    accesses: [
      { ...image, operand: 0, offset: 0, conjugate: false },
      { ...out, strides: outStrides, operand: 'out', offset: 0, conjugate: false },
    ] as const,
    steps: rowSteps((row) => row.store(1, name === 'max' ? row.reduce(name, row.load(0)) : row.mean(row.load(0)))),
  };
  return problemOf(program, numbersOf);
}

function launchPool(descriptor: PoolDescriptor, target: GpuTarget, isAligned: Alignment): Launch {
  const { op, batch, channels, axes, countPadding } = descriptor;
  const [sample, channel, sliding] = [new Counter(batch), new Counter(channels), axes.map(slide)];
  const [windows, taps] = [each(sliding, 'window'), each(sliding, 'tap')];
  const isChannelsLast = channels > 1 && descriptor.image.strides[1] === 1;
  const outputs = isChannelsLast ? [sample, ...windows, channel] : [sample, channel, ...windows];
  const image = accessOf(
    strided(0, descriptor.image, [batch, channels, ...each(axes, 'size')]),
    [sample, channel, ...each(sliding, 'cell')],
    [outputs, taps],
  );
  const out = accessOf(
    strided(1, descriptor.out, [batch, channels, ...each(axes, 'windows')]),
    [sample, channel, ...windows],
    [outputs],
  );
  const vectors = { along: OUTPUT, isAligned };
  const imageSpec = specOf(image, { vectors });
  const run = Math.min(imageSpec.vector, 4);
  const runs = countOf(outputs) / run;
  const tapsAreNeighbours = !isChannelsLast && windows[windows.length - 1].size < COALESCED;
  // With channels last it is neighbouring outputs that lie side by side, so a block keeps a few of them.
  const lanes = Math.min(lanesFor(runs, countOf(taps), tapsAreNeighbours, target), THREADS / (isChannelsLast ? 4 : 1));
  const spec: PoolSpec = {
    image: imageSpec,
    out: specOf(out, { writable: true, vectors }),
    outputs: index(countOf(outputs)),
    taps: index(countOf(taps)),
    run,
    lanes,
    laneStride: isChannelsLast ? THREADS / lanes : 1,
    walks: lanes === 1 && image.groups[TAP].length > 0,
    subgroupSize: target.subgroupSize,
    counted:
      op === 'maxPool'
        ? undefined
        : axes.map(({ size, stride, kernel, padBefore, padAfter }, axis) => ({
            outputsPerWindow: index(countOf(outputs.slice(outputs.indexOf(windows[axis]) + 1))),
            windows: index(windows[axis].size),
            stride: index(stride),
            kernel: index(kernel),
            low: index(countPadding ? 0 : padBefore),
            high: index(padBefore + size + (countPadding ? padAfter : 0)),
          })),
  };
  return createLaunch({
    name: op,
    threads: THREADS,
    blocks: Math.ceil((runs * lanes) / THREADS),
    instructions: (16 * countOf(taps)) / lanes,
    spec,
    emit: emitPool,
  });
}

/** Enough lanes to fill the GPU, to keep each sum short, and to read neighbouring taps together. */
function lanesFor(runs: number, taps: number, tapsAreNeighbours: boolean, { threadsToFill }: GpuTarget): number {
  if (taps < MIN_SHARED_TAPS) return 1;
  const wanted = Math.max(threadsToFill / runs, taps / MAX_TAPS, tapsAreNeighbours ? COALESCED : 1);
  return Math.min(2 ** Math.ceil(Math.log2(wanted)), 2 ** Math.floor(Math.log2(taps / MIN_TAPS)));
}

function emitPool(k: KernelBuilder, spec: Bound<PoolSpec>): void {
  const { run, lanes, laneStride, subgroupSize, counted } = spec;
  const [image, out] = [new Accessor(k, spec.image), new Accessor(k, spec.out)];
  const lane = k.let('lane', k.thread.div(laneStride).rem(lanes));
  const inBlock = laneStride === 1 ? k.thread.div(lanes) : k.thread.rem(THREADS / lanes);
  const first = k.let('first', k.block.fma(THREADS / lanes, inBlock).mul(run));
  const isOutput = k.let('isOutput', first.lt(spec.outputs));

  const neutral = k.number(valueTypeOf(image.dtype), counted ? 0 : -Infinity);
  const join = (a: Value, b: Value): Value => (counted ? a.add(b) : a.max(b));
  const own = range(run).map(() => k.variable('pooled', neutral));
  const visit = (cell: Cursor): void =>
    image.load(cell, run).forEach((value, next) => {
      k.assign(own[next], join(own[next], counted ? value : image.isPresent(cell).select(value, neutral)));
    });
  k.when(isOutput, () => {
    const window = image.at(OUTPUT, first, image.origin);
    if (spec.walks) image.walk(TAP, window, visit);
    else k.loop('tap', { start: lane, end: spec.taps, step: lanes }, (tap) => visit(image.at(TAP, tap, window)));
  });
  const combine = (a: readonly Value[], b: readonly Value[]): Value[] => a.map((value, next) => join(value, b[next]));
  const pooled = reduceBlock(k, own, { lanes, stride: laneStride, subgroupSize, combine });

  k.returnIf(isOutput.and(lane.eq(0)).not());
  const count = counted && k.let('count', cellsOf(k, counted, first).to(neutral.type as 'f32' | 'f64'));
  const results = pooled.map((value) => encodeElement(k, count ? value.div(count) : value, out.dtype));
  const vector = out.vectorAlong(OUTPUT, run);
  for (const next of range(run, vector)) {
    out.storeRaw(out.at(OUTPUT, first.add(next), out.origin), results.slice(next, next + vector));
  }
}

/** The divisor of a mean. It is the same throughout a run, whose cells are all present or all absent. */
function cellsOf(k: KernelBuilder, axes: Bound<readonly CountedAxis[]>, output: Value): Value {
  return axes.reduce((cells, { outputsPerWindow, windows, stride, kernel, low, high }) => {
    const start = k.let('start', output.div(outputsPerWindow).rem(windows).mul(stride));
    return cells.mul(start.add(kernel).min(high).sub(start.max(low)));
  }, k.index(1));
}
