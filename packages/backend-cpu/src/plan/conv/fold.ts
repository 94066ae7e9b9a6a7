// im2col is a copy of the patch matrix. col2im is a row of ones times the matrix of each cell's taps.
import type { FoldDescriptor } from '@warpweft/conv';
import { byteWidth } from '@warpweft/dtype';
import { rowMajorStrides, sizeOf } from '@warpweft/tensor/internal';

import type { Machine } from '../../engine.js';
import type { GemmJob } from '../../jobs/jobs.js';
import { axis, countOf, hasRowsOf, type Axis, type Matrix } from '../../jobs/matrix.js';
import { mapJob, plainOutput, singleJob, sumDType } from '../elementwise.js';
import { gemmJob } from '../gemm.js';
import { evenParts } from '../grid.js';
import { findMicrokernel, shortName } from '../microkernels.js';
import { productOf, type Factor } from '../product.js';
import { NOTHING_TO_DO, type Candidate } from '../plan.js';
import {
  inputPixels,
  inputTaps,
  inputWindows,
  kernelAxes,
  resultPhases,
  resultPixels,
  resultWindows,
  still,
} from './axes.js';
import { forwardSweep, transposedParts, type Sweep } from './sweeps.js';

const [INPUT, OUT] = [0, 1];

/** im2col has no buffer to fit, and long runs suit the memory system. */
const IM2COL_BLOCK_BYTES = 256 << 10;
/** col2im's gathered taps and its sums stay within the scratch memory that each thread always has. */
const COL2IM_SCRATCH_BYTES = 60 << 10;
const COL2IM_MAX_TAPS = 8;
const MIN_INTERIOR = 512;

function im2colCandidates({ batch, channels, axes, image, columns }: FoldDescriptor, machine: Machine): Candidate[] {
  const sweeps = axes.map(forwardSweep);
  const source: Matrix = {
    operand: INPUT,
    dtype: image.dtype,
    windows: inputWindows(sweeps, image.strides.slice(2)),
    batch: [axis(batch, image.strides[0])],
    rows: [axis(channels, image.strides[1]), ...inputTaps(sweeps)],
    columns: inputPixels(sweeps),
  };
  const [imageStride, rowStride, columnStride] = columns.strides;
  const target: Matrix = {
    operand: OUT,
    dtype: columns.dtype,
    batch: [axis(batch, imageStride)],
    rows: [axis(countOf(source.rows), rowStride)],
    columns: [axis(countOf(source.columns), columnStride)],
  };
  return singleJob(`im2col_${shortName(image.dtype)}`, () =>
    mapJob(source, target, image.dtype, machine, IM2COL_BLOCK_BYTES),
  );
}

/** Each spatial axis's phases, then its pixels, so that neighbouring columns are near each other in the image. */
function cellAxes(phases: readonly Axis[][], pixels: readonly Axis[]): Axis[] {
  return pixels.flatMap((pixel, i) => [...phases[i], pixel]);
}

/** Cuts the ends off a long 1-D sweep. No tap of the rest is absent, so its rows can be summed where they lie. */
function withEndsApart(sweeps: readonly Sweep[]): (readonly Sweep[])[] {
  const [sweep] = sweeps;
  const { pixels, taps, origin, dilation, inputSize, firstCell, cellStep } = sweep;
  const first = Math.max(-origin - (taps - 1) * Math.min(dilation, 0), 0);
  const end = Math.min(inputSize - origin, pixels);
  if (sweeps.length > 1 || taps === 0 || cellStep > 1 || end - first < MIN_INTERIOR) return [sweeps];
  const piece = (from: number, to: number): Sweep[][] =>
    from < to ? [[{ ...sweep, pixels: to - from, origin: origin + from, firstCell: firstCell + from }]] : [];
  return [...piece(0, first), ...piece(first, end), ...piece(end, pixels)];
}

function col2imJob(descriptor: FoldDescriptor, sweeps: readonly Sweep[], machine: Machine): GemmJob {
  const { batch, channels, axes, image, columns, accumulate, request } = descriptor;
  const [imageStride, rowStride, columnStride] = columns.strides;
  const kernelShape = axes.map(({ kernel }) => kernel);
  const kernel = kernelAxes(
    sweeps,
    rowMajorStrides(kernelShape).map((stride) => stride * rowStride),
  );
  const taps: Factor = {
    operand: INPUT,
    dtype: columns.dtype,
    constant: false,
    offset: kernel.offset,
    windows: inputWindows(
      sweeps,
      rowMajorStrides(axes.map(({ windows }) => windows)).map((stride) => stride * columnStride),
    ),
    batch: [axis(batch, imageStride), axis(channels, sizeOf(kernelShape) * rowStride)],
    rows: inputTaps(sweeps).map((tap, i) => ({ ...tap, stride: kernel.taps[i].stride })),
    columns: cellAxes(kernel.phases, inputPixels(sweeps)),
  };
  const sum = sumDType(image.dtype);
  const ones: Factor = {
    ...taps,
    dtype: sum,
    windows: [],
    batch: still(taps.batch),
    rows: [],
    columns: still(taps.rows),
  };
  const cells: Matrix = {
    operand: OUT,
    dtype: image.dtype,
    windows: resultWindows(sweeps, image.strides.slice(2)),
    batch: [axis(batch, image.strides[0]), axis(channels, image.strides[1])],
    rows: [],
    columns: cellAxes(resultPhases(sweeps), resultPixels(sweeps)),
  };
  const product = productOf(ones, taps, { ...plainOutput(cells), ...(accumulate && { beta: 1, addend: cells }) });

  // Multiplying by one is exact, so a kernel that does not fuse gives the same bits.
  const context = { machine, request: { ...request, accumulation: 'fast' as const } };
  const microkernel = findMicrokernel(context, product, { form: 'broadcast', reads: 'unpacked' }) ?? machine.kernels[0];
  // A few taps at a time, so that each is read in long runs.
  const kc = evenParts(product.depth, Math.min(Math.max(sweeps[sweeps.length - 1].taps, 3), COL2IM_MAX_TAPS));
  const isInPlace = !accumulate && hasRowsOf(product.output.matrix, sum);
  const maxColumns = COL2IM_SCRATCH_BYTES / ((kc + (isInPlace ? 0 : 2)) * byteWidth(sum));
  const job = gemmJob(
    { machine, request: { ...request, accumulation: 'sequential' }, product, kernel: microkernel, isCompact: false },
    { kind: 'unpacked' },
    { kc, maxColumns, rowOverhead: 64 },
  );
  return { ...job, a: undefined };
}

export function foldCandidates(descriptor: FoldDescriptor, machine: Machine): Candidate[] {
  const { op, batch, channels, axes, image } = descriptor;
  if (batch * channels === 0 || (op === 'col2im' && axes.some(({ size }) => size === 0))) return [NOTHING_TO_DO];
  if (op === 'im2col') return im2colCandidates(descriptor, machine);
  return [
    {
      name: `col2im_${shortName(image.dtype)}`,
      order: 'sequential',
      exactFma: true,
      plan: () => ({
        jobs: transposedParts(axes)
          .flatMap(withEndsApart)
          .map((sweeps) => col2imJob(descriptor, sweeps, machine)),
      }),
    },
  ];
}
