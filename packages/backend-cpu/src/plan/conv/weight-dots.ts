// The weight gradient of groups with few features, as dot products of whole planes. The constants were chosen with
// apps/bench on AMD Zen 3 and Zen 5.
//
// The image and the gradient are copied to one grid, with zeros around the cells and between strided windows. A tap is then
// a shift, which the two can share: weight (y, x) is Σ gradient[q − y · pitch] · image[q + x]. So the shifted gradients are
// the rows of a, the shifted images are the columns of b, and a 3 × 3 filter takes six loads for nine multiply-adds.
import type { ConvDescriptor, ConvOperand } from '@warpweft/conv';
import { byteWidth } from '@warpweft/dtype';
import { roundUp, rowMajorStrides, sizeOf } from '@warpweft/tensor/internal';

import { CACHE_LINE_BYTES } from '../../engine.js';
import { reachOf } from '../../jobs/depthwise.js';
import type { Job, MapJob, Terms } from '../../jobs/jobs.js';
import { axesOf, axis, type Axis, type Matrix } from '../../jobs/matrix.js';
import { mapJob, sumDType } from '../elementwise.js';
import type { GemmContext } from '../gemm.js';
import { evenParts } from '../grid.js';
import type { CpuPlan } from '../plan.js';
import { ADDEND, DERIVED, FIRST, OUT, outputOf, productOf, SECOND, type Factor } from '../product.js';
import { dotJob } from '../unpacked.js';
import { inputPixels, inputTaps, inputWindows } from './axes.js';
import { forwardSweep, type Sweep } from './sweeps.js';

/** Of the copies, for each thread: about a second-level cache. */
const CHUNK_BYTES = 1 << 20;
/** Chunks grow rather than be more, since each takes time to plan. */
const MAX_CHUNKS = 128;
const MAX_GRID_BYTES = 64 << 20;
/** So many share the cost of a move. */
const MANY_ROWS = 12;

/** The groups and images that are copied at once. */
interface Chunk {
  readonly group: number;
  readonly groups: number;
  readonly image: number;
  readonly images: number;
}

/** In elements of the one temporary. A plane holds one channel of all the images of a chunk. */
interface Grid {
  readonly sweeps: readonly Sweep[];
  readonly strides: readonly number[];
  readonly cells: number;
  readonly plane: number;
  /** Where the planes of the gradient start, and those of the image. */
  readonly gradientStart: number;
  readonly imageStart: number;
  readonly length: number;
}

/** The cells of the image that some tap reaches. */
function usedCells(sweep: Sweep): number {
  return Math.max(Math.min(sweep.inputSize, sweep.origin + reachOf(sweep, sweep.pixels)), 0);
}

/** The zeros before one line also pad the end of the line before it. */
function sizeOnGrid(sweep: Sweep): number {
  const { origin, pixels, stride } = sweep;
  return Math.max(usedCells(sweep) - origin, reachOf(sweep, pixels) + origin, (pixels - 1) * stride + 1);
}

/** How many cells of the grid there are for each window. */
export function cellsPerWindow({ axes }: ConvDescriptor): number {
  return sizeOf(axes.map(forwardSweep).map((sweep) => sizeOnGrid(sweep) / sweep.pixels));
}

function gridOf({ axes, groupChannels, groupFeatures }: ConvDescriptor, groups: number, images: number): Grid {
  const sweeps = axes.map(forwardSweep);
  const sizes = sweeps.map(sizeOnGrid);
  const [strides, cells] = [rowMajorStrides(sizes), sizeOf(sizes)];
  const shift = sweeps.reduce((sum, sweep, i) => sum + (reachOf(sweep, 1) - 1) * strides[i], 0);
  // An odd count of cache lines keeps neighbouring planes out of each other's sets.
  const [margin, plane] = [roundUp(shift, 16), roundUp(images * cells + shift, 32) + 16];
  const imageStart = margin + groups * groupFeatures * plane;
  const length = imageStart + groups * groupChannels * plane;
  return { sweeps, strides, cells, plane, gradientStart: margin, imageStart, length };
}

/** Channels that are innermost are copied by whole cache lines. Later images add to the result, unless that would round. */
function chunkSize(descriptor: ConvDescriptor, { machine }: GemmContext): Pick<Chunk, 'groups' | 'images'> {
  const { batch, groups, groupChannels, groupFeatures, image, weight } = descriptor;
  const sum = sumDType(image.dtype);
  const bytes = gridOf(descriptor, 1, 1).cells * (groupChannels + groupFeatures) * byteWidth(sum);
  const fitting = Math.max((CHUNK_BYTES * machine.threads) / bytes, (batch * groups) / MAX_CHUNKS);
  const line = CACHE_LINE_BYTES / byteWidth(sum);
  const step = Math.min(image.strides[1] === 1 ? Math.ceil(line / groupChannels) : machine.threads, groups);
  const images = weight.dtype === sum ? evenParts(batch, fitting / step) : batch;
  return { groups: Math.min(evenParts(groups, fitting / images, step), groups), images };
}

export function fitsGrid(descriptor: ConvDescriptor, context: GemmContext): boolean {
  const { groups, images } = chunkSize(descriptor, context);
  const { length, sweeps } = gridOf(descriptor, groups, images);
  return length * byteWidth(context.kernel.sum) <= MAX_GRID_BYTES && sweeps.every((sweep) => usedCells(sweep) > 0);
}

function offsetOf({ strides }: ConvOperand, { group, image }: Chunk, perGroup: number): number {
  return image * strides[0] + group * perGroup * strides[1];
}

/** Of a chunk of the image or the gradient, whose shape is [images, channels, ...sizes]. */
function copyJob(
  { machine, kernel }: GemmContext,
  shape: readonly number[],
  ...sides: (Pick<Matrix, 'operand' | 'dtype' | 'offset'> & Pick<ConvOperand, 'strides'>)[]
): MapJob {
  // Plain matrices move fastest: whole planes, or else one line of every channel.
  const last = shape.length - 1;
  const rows = last > 2 && sides[0].strides[1] !== 1 && shape[last - 1] >= Math.min(shape[1], MANY_ROWS) ? last - 1 : 1;
  const [source, target] = sides.map(({ operand, dtype, offset, strides }): Matrix => {
    const axes = axesOf(shape, strides);
    // Channels go first, so that a thread tends to copy the planes that it will multiply.
    const batch = [axes[1], axes[0], ...axes.slice(2, last)].filter((one) => one !== axes[rows]);
    return { operand, dtype, offset, batch, rows: [axes[rows]], columns: [axes[last]] };
  });
  return mapJob(source, target, kernel.sum, machine);
}

function copyJobs(context: GemmContext, descriptor: ConvDescriptor, grid: Grid, chunk: Chunk): MapJob[] {
  const { groupChannels, groupFeatures, image, features } = descriptor;
  const { sweeps, strides, cells, plane } = grid;
  const copy = { operand: DERIVED, dtype: context.kernel.sum };
  const padding = sweeps.reduce((sum, { origin }, i) => sum - origin * strides[i], 0);
  return [
    copyJob(
      context,
      [chunk.images, chunk.groups * groupChannels, ...sweeps.map(usedCells)],
      { ...image, operand: FIRST, offset: offsetOf(image, chunk, groupChannels) },
      { ...copy, offset: grid.imageStart + padding, strides: [cells, plane, ...strides] },
    ),
    copyJob(
      context,
      [chunk.images, chunk.groups * groupFeatures, ...sweeps.map(({ pixels }) => pixels)],
      { ...features, operand: SECOND, offset: offsetOf(features, chunk, groupFeatures) },
      { ...copy, offset: grid.gradientStart, strides: [cells, plane, ...sweeps.map((s, i) => s.stride * strides[i])] },
    ),
  ];
}

/** Each filter has a product of its own: (group, feature, channel), in an operand with these strides. */
function filterAxes({ groupChannels, groupFeatures }: ConvDescriptor, chunk: Chunk, strides: number[]): Axis[] {
  return axesOf([chunk.groups, groupFeatures, groupChannels], strides);
}

function termsOf(descriptor: ConvDescriptor, { sweeps }: Grid, chunk: Chunk): Terms {
  const { groupChannels, groupFeatures, image, features } = descriptor;
  const [[imageStride, channel, ...spatial], [gradientStride, feature, ...windows]] = [image.strides, features.strides];
  const a: Matrix = {
    operand: FIRST,
    dtype: image.dtype,
    offset: offsetOf(image, chunk, groupChannels),
    windows: inputWindows(sweeps, spatial),
    batch: filterAxes(descriptor, chunk, [groupChannels * channel, 0, channel]),
    rows: inputTaps(sweeps),
    columns: [axis(chunk.images, imageStride), ...inputPixels(sweeps)],
  };
  const b: Matrix = {
    operand: SECOND,
    dtype: features.dtype,
    offset: offsetOf(features, chunk, groupFeatures),
    batch: filterAxes(descriptor, chunk, [groupFeatures * feature, feature, 0]),
    rows: [axis(chunk.images, gradientStride), ...sweeps.map(({ pixels }, i) => axis(pixels, windows[i]))],
    columns: [],
  };
  return { a, b, skipsAbsent: true };
}

function sumJob(context: GemmContext, descriptor: ConvDescriptor, grid: Grid, chunk: Chunk): Job {
  const { groupChannels, groupFeatures, weight, addend, epilogue } = descriptor;
  const { sweeps, strides, plane } = grid;
  // The innermost taps are the columns, the next the rows, and any others join the batch.
  const matrixOf = (
    filterStrides: number[],
    tapStrides: readonly number[],
  ): Pick<Matrix, 'batch' | 'rows' | 'columns'> => {
    const taps = sweeps.map((sweep, i) => axis(sweep.taps, tapStrides[i]));
    const batch = [...filterAxes(descriptor, chunk, filterStrides), ...taps.slice(0, -2)];
    return { batch, rows: taps.slice(-2, -1), columns: taps.slice(-1) };
  };
  const result = (operand: number, { dtype, strides: [feature, channel, ...taps] }: ConvOperand): Matrix => {
    const offset = chunk.group * groupFeatures * feature;
    return { operand, dtype, offset, ...matrixOf([groupFeatures * feature, feature, channel], taps) };
  };
  const shifts = sweeps.map(({ dilation }, i) => dilation * strides[i]);
  const copy = { operand: DERIVED, dtype: context.kernel.sum, constant: false };
  const cells = [axis(chunk.images * grid.cells, 1)];
  const back = shifts.map((shift) => -shift);
  const a: Factor = { ...copy, ...matrixOf([groupFeatures * plane, plane, 0], back), columns: cells };
  const across = shifts.map((shift, i) => (i === shifts.length - 1 ? shift : 0));
  const b: Factor = { ...copy, ...matrixOf([groupChannels * plane, 0, plane], across), rows: cells };

  const matrix = result(OUT, weight);
  const first = outputOf(epilogue, { matrix, addend: addend && result(ADDEND, addend) });
  const output = chunk.image === 0 ? first : { ...first, beta: 1, addend: matrix };
  const product = productOf({ ...a, offset: grid.gradientStart }, { ...b, offset: grid.imageStart }, output);
  return { ...dotJob({ ...context, product }), terms: termsOf(descriptor, grid, chunk) };
}

export function weightDotsPlan(context: GemmContext, descriptor: ConvDescriptor): CpuPlan {
  const { batch, groups } = descriptor;
  const size = chunkSize(descriptor, context);
  const grid = gridOf(descriptor, size.groups, size.images);
  const dtype = context.kernel.sum;
  const all: Matrix = { operand: DERIVED, dtype, batch: [], rows: [], columns: [axis(grid.length, 1)] };
  const absent = { ...all, columns: [axis(grid.length, 0)], windows: [{ origin: -1, extent: 1, stride: 0 }] };
  // Every chunk fills the same cells, so the zeros are written once.
  const jobs: Job[] = [mapJob(absent, all, dtype, context.machine)];
  for (let group = 0; group < groups; group += size.groups) {
    for (let image = 0; image < batch; image += size.images) {
      const rest = { groups: Math.min(size.groups, groups - group), images: Math.min(size.images, batch - image) };
      const chunk = { group, image, ...rest };
      jobs.push(...copyJobs(context, descriptor, grid, chunk), sumJob(context, descriptor, grid, chunk));
    }
  }
  return { jobs, temporaries: [grid.length * byteWidth(dtype)] };
}
