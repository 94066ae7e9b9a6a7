// The kernels that can take a weight gradient.
import type { ConvDescriptor, ConvOperand } from '@warpweft/conv';

import { axesOf, axis, type Axis, type Matrix } from '../../jobs/matrix.js';
import { planOf, sumsInBlocks, type GemmContext } from '../gemm.js';
import { findMicrokernel, kernelName, type Context } from '../microkernels.js';
import { packedJob } from '../packed.js';
import { bestFirst, NOTHING_TO_DO, type Candidate, type CpuPlan, type RatedCandidate } from '../plan.js';
import { productCandidates, wantsSplit } from '../product-candidates.js';
import { ADDEND, DERIVED, FIRST, OUT, SECOND, outputOf, productOf, type Factor, type Product } from '../product.js';
import { inputPixels, inputTaps, inputWindows } from './axes.js';
import { correlationsOf, tapsOf, type Correlation } from './correlation.js';
import { ofPadded, paddingJob } from './indirect.js';
import { cellsPerWindow, fitsGrid, weightDotsPlan } from './weight-dots.js';

/** Beyond so many, the zeros between the windows cost more than gathering the patches. */
const MAX_CELLS_PER_WINDOW = 8;
/** An indirect kernel has a table of so many offsets, each of 32 bits. */
const MAX_INDIRECT_DEPTH = 1 << 20;
const MAX_PADDED_BYTES = 128 << 20;

/** The weight gradient's transpose as patches · gradient: (channel, tap) × (image, window) × feature, by group. */
function weightGradProduct(descriptor: ConvDescriptor, forward: Correlation, read = forward): Product {
  const { input: image, sweeps } = forward;
  const { batch, groups, groupChannels, groupFeatures, axes, weight, features, addend, epilogue } = descriptor;
  // The rows are not summed over, so they can take whichever order the image that is read is contiguous in.
  const rowsOf = (channelStride: number, taps: readonly Axis[]): Axis[] =>
    read.input.strides[1] === 1
      ? [...taps, axis(groupChannels, channelStride)]
      : [axis(groupChannels, channelStride), ...taps];

  const patches: Factor = {
    operand: FIRST,
    dtype: image.dtype,
    constant: false,
    windows: inputWindows(sweeps, image.strides.slice(2)),
    batch: [axis(groups, groupChannels * image.strides[1])],
    rows: rowsOf(image.strides[1], inputTaps(sweeps)),
    columns: [axis(batch, image.strides[0]), ...inputPixels(sweeps)],
  };
  const gradient: Factor = {
    operand: SECOND,
    dtype: features.dtype,
    constant: false,
    batch: [axis(groups, groupFeatures * features.strides[1])],
    rows: [
      axis(batch, features.strides[0]),
      ...axesOf(
        axes.map(({ windows }) => windows),
        features.strides.slice(2),
      ),
    ],
    columns: [axis(groupFeatures, features.strides[1])],
  };
  const result = (
    operand: number,
    { dtype, strides: [featureStride, channelStride, ...kernel] }: ConvOperand,
  ): Matrix => ({
    operand,
    dtype,
    batch: [axis(groups, groupFeatures * featureStride)],
    rows: rowsOf(
      channelStride,
      axesOf(
        axes.map((one) => one.kernel),
        kernel,
      ),
    ),
    columns: [axis(groupFeatures, featureStride)],
  });
  return productOf(
    patches,
    gradient,
    outputOf(epilogue, { matrix: result(OUT, weight), addend: addend && result(ADDEND, addend) }),
    true,
  );
}

interface Problem {
  readonly context: Context;
  readonly descriptor: ConvDescriptor;
  readonly forward: Correlation;
  readonly product: Product;
  /** Whether a group's features fill enough of the general kernel's lanes. */
  readonly hasManyFeatures: boolean;
  /** Whether that kernel takes one term to a lane, as these two do. */
  readonly isPlain: boolean;
}

function dots({ context, descriptor, forward, product, hasManyFeatures }: Problem): RatedCandidate[] {
  const kernel = findMicrokernel(context, product, { form: 'dot', reads: 'unpacked' });
  if (!kernel || context.request.accumulation !== 'fast') return [];
  const problem = { ...context, kernel, isCompact: false };
  if (!fitsGrid(descriptor, problem)) return [];
  return [
    {
      name: kernelName('shifted_dot', product.a.dtype, kernel),
      order: 'reordered',
      exactFma: kernel.exact,
      suits: !hasManyFeatures && tapsOf(forward) > 1 && cellsPerWindow(descriptor) <= MAX_CELLS_PER_WINDOW,
      plan: () => weightDotsPlan(problem, descriptor),
    },
  ];
}

/** Reads the patches where they lie in a padded copy of the image. */
function indirect({ context, descriptor, forward, product, hasManyFeatures, isPlain }: Problem): RatedCandidate[] {
  const kernel = findMicrokernel(context, product, { form: 'indirect' });
  const padded = ofPadded(forward, false);
  if (!kernel || product.depth > MAX_INDIRECT_DEPTH || padded.input.byteLength > MAX_PADDED_BYTES) return [];
  const splits = context.request.accumulation === 'fast' && wantsSplit(context, product, kernel);
  const plan = (problem: GemmContext): CpuPlan => {
    const { a, b, output } = weightGradProduct(descriptor, padded);
    const job = packedJob({ ...problem, product: productOf({ ...a, operand: DERIVED }, b, output), splits });
    // The rows are in the order of the copy.
    const { a: patches } = weightGradProduct(descriptor, forward, padded);
    const jobs = [
      paddingJob(problem, forward, padded, DERIVED),
      { ...job, terms: { a: patches, b, skipsAbsent: true } },
    ];
    return { ...planOf(job), jobs, temporaries: [padded.input.byteLength] };
  };
  return [
    {
      name: kernelName(splits ? 'indirect_splitk' : 'indirect', product.a.dtype, kernel),
      order: splits || sumsInBlocks(context, kernel, product.depth) ? 'reordered' : 'sequential',
      exactFma: kernel.exact,
      suits: isPlain && hasManyFeatures && tapsOf(forward) > 1,
      plan: (isCompact) => plan({ ...context, kernel, isCompact }),
    },
  ];
}

export function weightGradCandidates(context: Context, descriptor: ConvDescriptor): Candidate[] {
  const [forward] = correlationsOf({ ...descriptor, op: 'conv' });
  const product = weightGradProduct(descriptor, forward);
  if (product.rows * product.columns === 0) return [NOTHING_TO_DO];
  const general = findMicrokernel(context, product, { form: 'broadcast' });
  if (!general) return [];
  const [hasManyFeatures, isPlain] = [product.columns > general.nr / 2, general.kr === 1];
  const kernels = context.request.tile || product.depth === 0 ? [] : [dots, indirect];
  const own = kernels.flatMap((offer) => offer({ context, descriptor, forward, product, hasManyFeatures, isPlain }));
  return bestFirst([...own, ...productCandidates(context, product)]);
}
