// A convolution with one channel in each group. There is no matrix to tile, and the cost is all in loads. So a thread
// makes a run of 4 neighbouring windows, and loads each weight, and each cell that those windows share, once.
import type { ConvDescriptor } from '@warpweft/conv';
import { constant, createLaunch, index } from '@warpweft/kernel-ir';
import type { Argument, Bound, KernelBuilder, Launch, Value } from '@warpweft/kernel-ir';

import { accessOf, specOf, type AccessSpec, type Alignment } from '../addressing/access.js';
import { Counter, countOf } from '../addressing/affine.js';
import { Accessor, type Cursor } from '../addressing/accessor.js';
import { range } from '../addressing/ranges.js';
import type { Candidate, Operands } from '../planning/candidate.js';
import { epilogueSpecOf, storeSums, type EpilogueSpec } from '../product/epilogue.js';
import { channelsOf } from './implicit-gemm.js';
import { resultOf, tensorOf } from './tensors.js';
import { each, slide } from './windows.js';

const THREADS = 128;
const RUN = 4;
/** Along the last axis, taps are written out and steps are compiled in. */
const MAX_LAST_AXIS = { kernel: 31, step: 64 };

/** The flat indices of the image and the weight. */
const [THREAD, OUTER_TAPS, LAST_AXIS] = [0, 1, 2];

interface DepthwiseSpec extends EpilogueSpec {
  readonly image: AccessSpec;
  readonly weight: AccessSpec;
  readonly outerTaps: Argument;
  /** Of the last axis. */
  readonly kernel: number;
  readonly stride: number;
  readonly dilation: number;
}

export function depthwiseCandidates(descriptor: ConvDescriptor, operands: Operands): Candidate[] {
  const { op, groupChannels, groupFeatures, axes, image, request } = descriptor;
  const { kernel, stride, dilation } = axes[axes.length - 1];
  const fits = kernel <= MAX_LAST_AXIS.kernel && Math.max(stride, dilation) <= MAX_LAST_AXIS.step;
  if (op !== 'conv' || groupChannels !== 1 || groupFeatures > 8 || !fits || request.tile) return [];
  const name = `conv_${image.dtype}_depthwise`;
  return [
    { name, order: 'sequential', operands, launches: (isAligned) => [launchDepthwise(name, descriptor, isAligned)] },
  ];
}

function launchDepthwise(name: string, descriptor: ConvDescriptor, isAligned: Alignment): Launch {
  const { sample, group, channel, feature, anyFeature } = channelsOf(descriptor);
  const outer = descriptor.axes.slice(0, -1).map(slide);
  const { windows, kernel, stride, dilation, padBefore } = descriptor.axes[outer.length];
  const cells = (RUN - 1) * stride + (kernel - 1) * dilation + 1;
  const [run, inRun, tap, cell] = [Math.ceil(windows / RUN), RUN, kernel, cells].map((size) => new Counter(size));
  const [outerWindows, outerTaps] = [each(outer, 'window'), each(outer, 'tap')];
  const isChannelsLast = descriptor.image.strides[1] === 1;
  const threads = isChannelsLast
    ? [sample, ...outerWindows, run, group, feature]
    : [sample, group, feature, ...outerWindows, run];

  const imagePlace = [
    sample,
    group,
    ...each(outer, 'cell'),
    run
      .times(RUN * stride)
      .plus(cell)
      .plus(-padBefore),
  ];
  const result = resultOf(
    descriptor,
    [sample, anyFeature, ...outerWindows, run.times(RUN).plus(inRun)],
    [[], threads, [inRun]],
  );
  const spec: DepthwiseSpec = {
    image: specOf(accessOf(tensorOf(descriptor, 'image'), imagePlace, [threads, outerTaps, [cell]])),
    weight: specOf(
      accessOf(tensorOf(descriptor, 'weight'), [anyFeature, channel, ...outerTaps, tap], [threads, outerTaps, [tap]]),
    ),
    ...epilogueSpecOf({ ...result, batch: 1, m: countOf(threads), n: RUN }, isAligned),
    outerTaps: index(countOf(outerTaps)),
    kernel,
    stride,
    dilation,
  };
  return createLaunch({
    name,
    threads: THREADS,
    blocks: Math.ceil(countOf(threads) / THREADS),
    instructions: countOf(outerTaps) * kernel * (RUN + 16),
    spec,
    emit: emitDepthwise,
  });
}

function emitDepthwise(k: KernelBuilder, spec: Bound<DepthwiseSpec>): void {
  const thread = k.let('run', k.globalThread);
  k.returnIf(thread.ge(spec.m));
  const [image, weight] = [new Accessor(k, spec.image), new Accessor(k, spec.weight)];
  const [imageStart, weightStart] = [image, weight].map((operand) => operand.at(THREAD, thread, operand.origin));
  const sums = range(RUN).map(() => k.variable('sum', constant(spec.sumType, 0)));

  k.loop('outerTap', { end: spec.outerTaps }, (outerTap) => {
    const cellAt = alongLastAxis(image, image.at(OUTER_TAPS, outerTap, imageStart));
    const weightAt = alongLastAxis(weight, weight.at(OUTER_TAPS, outerTap, weightStart));
    for (const tap of range(spec.kernel)) {
      sums.forEach((sum, window) =>
        k.assign(sum, cellAt(window * spec.stride + tap * spec.dilation).fma(weightAt(tap), sum)),
      );
    }
  });
  storeSums(
    k,
    spec,
    { batch: k.index(0), rows: [thread], columns: range(RUN).map((window) => k.index(window)), run: RUN },
    [sums],
  );
}

/** Loads each position from `start` when it is first asked for. */
function alongLastAxis(operand: Accessor, start: Cursor): (position: number) => Value {
  const loaded: Value[] = [];
  return (position) => (loaded[position] ??= operand.load(operand.at(LAST_AXIS, position, start))[0]);
}
