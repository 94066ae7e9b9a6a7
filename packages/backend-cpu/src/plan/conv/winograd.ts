// When Winograd's minimal filtering applies, what it costs, and its blocks. native/jobs/winograd.cpp has the algorithm.
import { byteWidth } from '@warpweft/dtype';
import { roundUp } from '@warpweft/tensor/internal';

import type { Microkernel, WinogradJob, WinogradVariant, WinogradWeightsJob } from '../../jobs/jobs.js';
import { axis, countOf, transposed, type Matrix } from '../../jobs/matrix.js';
import { mapJob } from '../elementwise.js';
import { MAX_CHAIN, type GemmContext } from '../gemm.js';
import { packedJob } from '../packed.js';
import { balancedGrid, ceilDiv, evenParts, threadsFor } from '../grid.js';
import type { CpuPlan } from '../plan.js';
import { DERIVED, FIRST, OUT, productOf, SECOND } from '../product.js';
import { inputPixels, inputTaps, inSubgrids } from './axes.js';
import {
  cellsByChannels,
  channelsLast,
  inputShapeOf,
  MAX_COPY_BYTES,
  resultShapeOf,
  type Copy,
} from './channels-last.js';
import { isChannelsLast, patchesOf, productByPixel, weightsOf, type Correlation } from './correlation.js';
import type { Sweep } from './sweeps.js';

export interface WinogradTile {
  readonly name: WinogradVariant['tile'];
  readonly height: number;
  readonly width: number;
  readonly points: number;
  /** Moving and transforming one channel of a tile, or one feature, costs about as much as this many multiply-adds. */
  readonly transformCost: number;
}

/** Larger tiles would save more multiplications, but lose too much accuracy. */
const PLANE_TILES: readonly WinogradTile[] = [
  { name: '4x4', height: 4, width: 4, points: 36, transformCost: 480 },
  { name: '2x2', height: 2, width: 2, points: 16, transformCost: 200 },
];
const LINE_TILE: WinogradTile = { name: '1x4', height: 1, width: 4, points: 6, transformCost: 90 };

/** In multiply-adds: transforming one weight. */
const WEIGHT_COST = 10;
/** And fetching a transformed one: from the last-level cache, or from memory, as the layers of a network have to. */
export const FETCH_COSTS = { cached: 8, cold: 24 };
/** The features of one tile and point that are multiplied at once. */
const CHUNK_BYTES = 512;
const MIN_BLOCK_TILES = 48;
/** Activations seldom vary 32-fold within a tile, and an outlier that is smaller at most quadruples the error. */
const MAX_OCTAVES = 5;

/** In multiply-adds per point: gathering a cell from a dilated image, which takes scalar loads. */
const SCATTERED_COST = 16;

/** The tiles that fit the innermost axes. Taps along any other axis count as more channels, and its pixels as more images. */
export function winogradTiles({ sweeps, channels }: Correlation): readonly WinogradTile[] {
  const fits = (sweep: Sweep | undefined): boolean => sweep?.taps === 3 && sweep.stride === 1 && sweep.cellStep === 1;
  const hasPhases = sweeps.some(({ phases }) => phases.some(({ size }) => size > 1));
  if (hasPhases || channels * countOf(inputTaps(sweeps)) === 0 || !fits(sweeps.at(-1))) return [];
  const [tiles, taps] = fits(sweeps.at(-2)) ? [PLANE_TILES, 9] : [[LINE_TILE], 3];
  // Each product sums all its channels in one chain.
  return (channels * countOf(inputTaps(sweeps))) / taps > 4 * MAX_CHAIN ? [] : tiles;
}

/** A dilated convolution is an ordinary one on each subgrid of the image. */
interface Tiling {
  readonly subgrids: readonly number[];
  /** Of one subgrid of the result. */
  readonly height: number;
  readonly width: number;
  readonly tiles: number;
  readonly channels: number;
  readonly transformCost: number;
}

/** Whether a subgrid's neighbours lie apart along every axis of the input. */
function isScattered(correlation: Correlation): boolean {
  return !isChannelsLast(correlation) && Math.abs(correlation.sweeps[correlation.sweeps.length - 1].dilation) > 1;
}

/** The input and the result of a scattered convolution as channels-last copies, if those are small enough. */
function copiesOf(correlation: Correlation): { input: Copy; result: Copy } | undefined {
  const input = channelsLast(correlation.input, inputShapeOf(correlation));
  const result = channelsLast(correlation.result, resultShapeOf(correlation));
  const areSmall = Math.max(input.byteLength, result.byteLength) <= MAX_COPY_BYTES;
  return isScattered(correlation) && areSmall ? { input, result } : undefined;
}

function tilingOf(correlation: Correlation, tile: WinogradTile): Tiling {
  const { images, channels, sweeps } = correlation;
  const rank = tile.height === 1 ? 1 : 2;
  const subgrids = sweeps.slice(-rank).map(({ dilation }) => Math.abs(dilation));
  const pixels = inSubgrids(inputPixels(sweeps), subgrids);
  const [height, width] = [1, ...pixels.slice(-rank).map(({ size }) => size)].slice(-2);
  return {
    subgrids,
    height,
    width,
    tiles: images * countOf(pixels.slice(0, -rank)) * ceilDiv(height, tile.height) * ceilDiv(width, tile.width),
    channels: channels * countOf(inputTaps(sweeps).slice(0, -rank)),
    transformCost:
      tile.transformCost + (isScattered(correlation) && !copiesOf(correlation) ? SCATTERED_COST * tile.points : 0),
  };
}

/** In multiply-adds per group. */
export function winogradCost(
  correlation: Correlation,
  tile: WinogradTile,
  { nr }: Microkernel,
  fetchCost = FETCH_COSTS.cached,
): number {
  const { tiles, channels, transformCost } = tilingOf(correlation, tile);
  const features = roundUp(correlation.features, nr / 2);
  const perWeight = Math.max(tiles, fetchCost) + (correlation.weight.constant ? 0 : WEIGHT_COST);
  return (
    tile.points * (channels + 4) * features * perWeight + tiles * transformCost * (roundUp(channels, nr / 2) + features)
  );
}

/** The same sums with every kernel axis ascending, which a transposed convolution's are not. */
function ascending(correlation: Correlation): Correlation {
  const sweeps = correlation.sweeps.map((sweep) => {
    const { taps, origin, dilation, firstTap, tapStep } = sweep;
    if (dilation > 0) return sweep;
    return {
      ...sweep,
      origin: origin + (taps - 1) * dilation,
      dilation: -dilation,
      firstTap: firstTap + (taps - 1) * tapStep,
      tapStep: -tapStep,
    };
  });
  return { ...correlation, sweeps };
}

/** The patches, without the taps along the tiled axes, and with those axes padded to whole tiles. */
function paddedImage(correlation: Correlation, tile: WinogradTile, subgrids: readonly number[]): Matrix {
  const { rows: depth, columns: pixels, ...image } = patchesOf(correlation, { joinsImages: true, subgrids });
  const rank = subgrids.length;
  const steps = [tile.height, tile.width].slice(-rank);
  const padded = pixels.slice(-rank).map((one, i) => ({ ...one, size: roundUp(one.size, steps[i]) + 2 }));
  return { ...image, rows: [...pixels.slice(0, -rank), ...padded], columns: depth.slice(0, -rank) };
}

/** `from` and `to` are the places of the input and the result among the operands. */
function planBetween(
  context: GemmContext,
  correlation: Correlation,
  tile: WinogradTile,
  [from, to]: readonly number[],
): CpuPlan {
  const { machine, kernel } = context;
  const { groups, features, weight } = correlation;
  const { subgrids, tiles, channels, transformCost, ...size } = tilingOf(correlation, tile);
  const width = byteWidth(kernel.sum);
  const elements = tile.points * channels * roundUp(features, kernel.nr);
  const transformed: Matrix = {
    operand: DERIVED,
    dtype: kernel.sum,
    batch: [axis(groups, elements)],
    rows: [],
    columns: [axis(elements, 1)],
  };
  const chunk = evenParts(features, CHUNK_BYTES / width, kernel.nr);
  const variant: WinogradVariant = { tile: tile.name, kernel, groups, channels, features, chunk, transformed };

  const flipped = ascending(correlation);
  const weights = transposed(weightsOf(flipped, { joinsImages: true }));
  const transform: WinogradWeightsJob = {
    kind: 'winogradWeights',
    threads: threadsFor(machine, groups * elements),
    variant,
    weights,
  };

  // A block's transformed tiles should stay in the second-level cache, but must be enough to pay for fetching the weights.
  const tilesInCache = machine.level2Bytes / 2 / (tile.points * (channels + chunk) * width);
  const maxRows = Math.min(Math.max(tilesInCache, MIN_BLOCK_TILES), 2 * MIN_BLOCK_TILES);
  const columnOverhead = elements * width > machine.level2Bytes / 2 ? 3 : 1;
  const rowOverhead = transformCost / tile.points;
  const threads = threadsFor(machine, groups * winogradCost(correlation, tile, kernel) * kernel.cyclesPerTerm);
  const model = {
    rowStep: 1,
    columnStep: chunk,
    maxRows,
    maxColumns: roundUp(features, chunk),
    columnOverhead,
    rowOverhead,
  };
  const grid = balancedGrid({ batch: groups, rows: tiles, columns: features }, model, threads);

  const { a, b, output, skipsAbsent } = productByPixel(correlation, { subgrids });
  const product = productOf(
    { ...a, operand: from },
    b,
    { ...output, matrix: { ...output.matrix, operand: to } },
    skipsAbsent,
  );
  const direct = packedJob({ ...context, product });
  const job: WinogradJob = {
    kind: 'winograd',
    threads,
    grid,
    variant,
    ...size,
    image: { ...paddedImage(flipped, tile, subgrids), operand: from },
    output: product.output,
    direct,
    maxOctaves: MAX_OCTAVES,
  };
  return {
    jobs: [job],
    derived: {
      source: SECOND,
      isConstant: weight.constant,
      byteLength: groups * elements * width,
      jobs: [transform],
    },
  };
}

export function winogradPlan(context: GemmContext, correlation: Correlation, tile: WinogradTile): CpuPlan {
  const copies = context.isCompact ? undefined : copiesOf(correlation);
  if (!copies) return planBetween(context, correlation, tile, [FIRST, OUT]);
  const { input, result } = correlation;
  const [from, to] = [DERIVED + 1, DERIVED + 2];
  const [before, after] = [inputShapeOf(correlation), resultShapeOf(correlation)];
  const there = [cellsByChannels(FIRST, input, before), cellsByChannels(from, copies.input, before)];
  const back = [cellsByChannels(to, copies.result, after), cellsByChannels(OUT, result, after)].map(transposed);
  const [first, last] = [there, back].map(([source, target]) => mapJob(source, target, source.dtype, context.machine));
  const plan = planBetween(context, { ...correlation, ...copies }, tile, [from, to]);
  return {
    ...plan,
    jobs: [first, ...plan.jobs, last],
    temporaries: [copies.input.byteLength, copies.result.byteLength],
  };
}
