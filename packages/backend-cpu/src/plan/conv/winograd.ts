// When Winograd's minimal filtering applies, what it costs, and its blocks. native/jobs/winograd.cpp has the algorithm.
import { byteWidth } from '@warpweft/dtype';
import { roundUp } from '@warpweft/tensor/internal';

import type { Microkernel, WinogradJob, WinogradVariant, WinogradWeightsJob } from '../../jobs/jobs.js';
import { axis, countOf, transposed, type Matrix } from '../../jobs/matrix.js';
import { MAX_CHAIN, type GemmContext } from '../gemm.js';
import { packedJob } from '../packed.js';
import { balancedGrid, ceilDiv, evenParts, threadsFor } from '../grid.js';
import type { CpuPlan } from '../plan.js';
import { DERIVED, SECOND } from '../product.js';
import { inputPixels, inputTaps, inSubgrids } from './axes.js';
import { patchesOf, productByPixel, weightsOf, type Correlation } from './correlation.js';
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

/** In multiply-adds: transforming one weight, and fetching a transformed one from beyond the second-level cache. */
const WEIGHT_COST = 10;
const STREAMING_COST = 8;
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

function tilingOf({ images, channels, sweeps }: Correlation, tile: WinogradTile): Tiling {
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
    transformCost: tile.transformCost + (subgrids.at(-1) === 1 ? 0 : SCATTERED_COST * tile.points),
  };
}

/** In multiply-adds per group. */
export function winogradCost(correlation: Correlation, tile: WinogradTile, { nr }: Microkernel): number {
  const { tiles, channels, transformCost } = tilingOf(correlation, tile);
  const features = roundUp(correlation.features, nr / 2);
  const perWeight = Math.max(tiles, STREAMING_COST) + (correlation.weight.constant ? 0 : WEIGHT_COST);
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

export function winogradPlan(context: GemmContext, correlation: Correlation, tile: WinogradTile): CpuPlan {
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

  const product = productByPixel(correlation, { subgrids });
  const direct = packedJob({ ...context, product });
  const job: WinogradJob = {
    kind: 'winograd',
    threads,
    grid,
    variant,
    ...size,
    image: paddedImage(flipped, tile, subgrids),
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
