// The kernels that can run a convolution: when each applies, and when it suits.
import type { ConvDescriptor } from '@warpweft/conv';
import { isIntegral } from '@warpweft/dtype/internal';
import { sizeOf } from '@warpweft/tensor/internal';

import type { Machine } from '../../engine.js';
import type { Microkernel } from '../../jobs/jobs.js';
import { MAX_CHAIN, sumsInBlocks } from '../gemm.js';
import { findMicrokernel, kernelName, shortName, type Context } from '../microkernels.js';
import { productCandidates } from '../product-candidates.js';
import type { Product } from '../product.js';
import { bestFirst, NOTHING_TO_DO, type Candidate, type CpuPlan, type RatedCandidate } from '../plan.js';
import { correlationsOf, hasFewPixels, isChannelsLast, pixelsOf, tapsOf, type Correlation } from './correlation.js';
import { productByFeature, productByPixel } from './correlation.js';
import { byFeature, byPixel, byPlane, joinParts, staged, type PartPlanner } from './parts.js';
import { pieceOf } from './direct.js';
import { depthwisePlan, isDepthwise } from './depthwise.js';
import { canReadPatches, hasChannelsInside, indirectPlan } from './indirect.js';
import { isStencil, suitsStencil } from './stencil.js';
import { spreadSweep } from './sweeps.js';
import { weightGradCandidates } from './weight-grad.js';
import { FETCH_COSTS, winogradCost, winogradPlan, winogradTiles, type WinogradTile } from './winograd.js';

/** Winograd is less accurate, so it has to be clearly cheaper. */
const MAX_WINOGRAD_SHARE = 0.85;
/** Dot products of bfloat16 speed up only its rival, and its weights take 8 times the bytes. Estimated for AMD Zen 5. */
const MAX_WINOGRAD_SHARE_OF_DOTS = 0.65;
/** From this many rows on, packing every tap costs less than the shifted kernel's unaligned loads. */
const PACKING_ROWS = 96;
/** Planes up to this size are too short for vectors along the pixels to pay in a depthwise convolution. */
const SMALL_PLANE = 1024;
/** A transposed depthwise job multiplies the zeros between the cells too. With more places to a cell, parts do better. */
const [MAX_SPREAD_OF_PLANES, MAX_SPREAD] = [4, 64];
/** Enough channels to fill a vector. */
const MANY_CHANNELS = 8;
/** Fewer pixels leave most lanes idle. */
const MIN_GROUPED_PIXELS = 32;
/** The windows that a matrix can have: one for each spatial axis, and one if its channels are padded. */
const MAX_WINDOWS = 3;
/** Beyond this many taps, a table of offsets is no longer small. */
const MAX_STAGED_TAPS = 4096;
/** In planes, moving the channels inside and back takes so many features and terms to pay. */
const MIN_MOVED_FEATURES = 64;
const MIN_MOVED_DEPTH = 256;
/** In float32. */
const WIDEST_VECTOR = 16;

interface Problem {
  readonly context: Context;
  readonly descriptor: ConvDescriptor;
  readonly parts: readonly Correlation[];
  /** The part with the most taps, which stands for the rest. */
  readonly part: Correlation;
  /** That part as a product, with its vectors along the image's contiguous side. */
  readonly product: Product;
  readonly general: Microkernel;
  /** The best with one term to a lane. */
  readonly plain: Microkernel;
}

function candidateOf(
  { context, parts, part, general }: Problem,
  prefix: string,
  kernel: Microkernel,
  planPart: PartPlanner,
  suits: boolean,
): RatedCandidate {
  const isGemm = planPart !== depthwisePlan && planPart !== byPlane;
  return {
    name: kernelName(prefix, part.input.dtype, kernel),
    order: isGemm && sumsInBlocks(context, kernel, part.channels * tapsOf(part)) ? 'reordered' : 'sequential',
    exactFma: kernel.exact,
    suits,
    plan: (isCompact) => joinParts({ ...context, kernel, isCompact }, parts, planPart, general),
  };
}

function hasManyFeatures({ part, general }: Problem): boolean {
  return part.features >= general.nr / 2;
}

function winograd({ context, parts, part, general, plain }: Problem): RatedCandidate[] {
  if (parts.length > 1 || context.request.accumulation !== 'fast' || isIntegral(part.input.dtype)) return [];
  const directCost = part.images * pixelsOf(part) * tapsOf(part) * part.channels * part.features;
  // The larger tile has more weights to fetch, which decides where tiles are few.
  const coldCost = (tile: WinogradTile): number => winogradCost(part, tile, plain, FETCH_COSTS.cold);
  const tiles = winogradTiles(part).toSorted((one, other) => coldCost(one) - coldCost(other));
  const maxShare = general.kr > 1 ? MAX_WINOGRAD_SHARE_OF_DOTS / general.kr : MAX_WINOGRAD_SHARE;
  return tiles.map((tile) => ({
    name: kernelName(`winograd${tile.name}`, part.input.dtype, plain),
    order: 'reordered',
    exactFma: false,
    suits: winogradCost(part, tile, plain) < maxShare * directCost,
    plan: (isCompact) => winogradPlan({ ...context, kernel: plain, isCompact }, part, tile),
  }));
}

function stencil(problem: Problem): RatedCandidate[] {
  const { context, part, product } = problem;
  const kernel = isStencil(part) && findMicrokernel(context, product, { form: 'stencil' });
  return kernel ? [candidateOf(problem, 'stencil', kernel, byPlane, suitsStencil(part, kernel))] : [];
}

function depthwise(problem: Problem): RatedCandidate[] {
  const { context, descriptor, plain } = problem;
  const [part] = correlationsOf(descriptor, (axes) => [axes.map(spreadSweep)]);
  // A transposed convolution takes its taps backwards.
  const isFlipped = part.skipsAbsent;
  const spread = sizeOf(part.sweeps.map(({ spacing }) => spacing));
  if (!isDepthwise(part) || tapsOf(part) > MAX_STAGED_TAPS || spread > MAX_SPREAD) return [];
  if (isFlipped && context.request.accumulation !== 'fast') return [];
  const isStrided = spread > 1 || part.sweeps.some(({ stride }) => stride > 1);
  const suitsPlanes = (pixelsOf(part) <= SMALL_PLANE || isStrided) && spread <= MAX_SPREAD_OF_PLANES;
  const suits = part.groups >= MANY_CHANNELS && tapsOf(part) <= MAX_CHAIN && (isChannelsLast(part) || suitsPlanes);
  const name = `depthwise_${shortName(part.input.dtype)}_${plain.isa}`;
  const candidate = candidateOf({ ...problem, parts: [part], part }, 'depthwise', plain, depthwisePlan, suits);
  return [{ ...candidate, name, ...(isFlipped && { order: 'reordered' }) }];
}

/** Planes do better with vectors along the pixels, unless those fill panels badly, or a stride makes them slow to pack. */
function suitsIndirect(problem: Problem): boolean {
  const { part, product } = problem;
  if (part.result.strides[1] === 1) return hasManyFeatures(problem) || part.features >= WIDEST_VECTOR;
  const isStrided = tapsOf(part) > 1 && part.sweeps.some(({ stride }) => stride > 1);
  const isSmall = hasFewPixels(part) && part.images === 1 && part.features >= 4 * MIN_MOVED_FEATURES;
  const isDeep = part.features >= MIN_MOVED_FEATURES && product.depth >= MIN_MOVED_DEPTH;
  return part.weight.constant && hasChannelsInside(part) && isDeep && (isStrided || isSmall);
}

function indirect(problem: Problem): RatedCandidate[] {
  const { context, part, product, general } = problem;
  const kernel = findMicrokernel(context, product, { form: 'indirect' });
  if (!kernel || !canReadPatches(part)) return [];
  const tapsFirst = hasChannelsInside(part) && context.request.accumulation === 'fast';
  const suits = general.kr === 1 && suitsIndirect(problem) && (tapsFirst || !hasChannelsInside(part));
  const candidate = candidateOf(problem, 'indirect', kernel, byFeature, suits);
  const plan = (isCompact: boolean): CpuPlan => indirectPlan({ ...context, kernel, isCompact }, part, tapsFirst);
  return [{ ...candidate, plan, ...(tapsFirst && tapsOf(part) > 1 && { order: 'reordered' }) }];
}

/** Such kernels are several times as fast as any other for integers. */
function groupsIntegers({ general }: Problem): boolean {
  return general.kr > 1 && isIntegral(general.sum);
}

/** The shifted kernel that takes several channels at once, if there is one and the problem has them. */
function groupedKernel({ context, part, product }: Problem): Microkernel | undefined {
  const kernel = findMicrokernel(context, product, { form: 'shifted' });
  if (!kernel || kernel.kr === 1 || part.channels === 1 || tapsOf(part) > MAX_STAGED_TAPS) return undefined;
  return part.channels % kernel.kr === 0 || part.sweeps.length < MAX_WINDOWS ? kernel : undefined;
}

/**
 * Gathering narrow patches takes longer than multiplying them, so each cell had better be staged once. The weights are
 * then reordered, which has to be the smaller task unless it is done only once.
 */
function suitsGroups({ part }: Problem): boolean {
  const isRepaid = part.weight.constant || part.images * pixelsOf(part) >= part.features;
  return !isChannelsLast(part) && pixelsOf(part) >= MIN_GROUPED_PIXELS && isRepaid;
}

function implicitByPixel(problem: Problem): RatedCandidate[] {
  const { context, part, general } = problem;
  const tapsFirst = isChannelsLast(part) && context.request.accumulation === 'fast';
  const isGrouped = groupedKernel(problem) !== undefined;
  // Grouped integers are cheaper to gather along k than across it, and a few pixels do not fill a panel.
  const suitsImage = isChannelsLast(part)
    ? tapsFirst && part.channels >= MANY_CHANNELS
    : isGrouped
      ? !suitsGroups(problem)
      : groupsIntegers(problem) || pixelsOf(part) < 2 * general.nr;
  const suits = suitsImage && hasManyFeatures(problem);
  const candidate = candidateOf(problem, 'implicit_by_pixel', general, byPixel(tapsFirst), suits);
  return [tapsFirst ? { ...candidate, order: 'reordered' } : candidate];
}

function direct(problem: Problem): RatedCandidate[] {
  const { context, part, product } = problem;
  const grouped = groupedKernel(problem);
  if (grouped)
    return [candidateOf(problem, 'direct', grouped, staged, suitsGroups(problem) || !hasManyFeatures(problem))];
  const kernel = findMicrokernel(context, product, { form: 'shifted', reads: 'unpacked' });
  if (!kernel || tapsOf(pieceOf(part)) > MAX_STAGED_TAPS) return [];
  const isPackingCheap = !isChannelsLast(part) && product.rows >= PACKING_ROWS;
  const wantsPanels = groupsIntegers(problem) || isPackingCheap || (part.images > 1 && hasFewPixels(part));
  return [candidateOf(problem, 'direct', kernel, staged, !wantsPanels || !hasManyFeatures(problem))];
}

function implicit(problem: Problem): RatedCandidate[] {
  return [candidateOf(problem, 'implicit', problem.general, byFeature, true)];
}

/** From the most particular to the most general. */
function correlationCandidates(
  context: Context,
  descriptor: ConvDescriptor,
  parts: readonly Correlation[],
): RatedCandidate[] {
  const part = parts.reduce((most, one) => (tapsOf(one) > tapsOf(most) ? one : most));
  const product = isChannelsLast(part)
    ? productByPixel(part)
    : productByFeature(part, { joinsImages: hasFewPixels(part) });
  const patches = isChannelsLast(part) ? product.a : product.b;
  const isMatrixProduct =
    parts.length === 1 && tapsOf(part) === 1 && patches.windows?.length === 0 && patches.rows.length === 1;
  const general = findMicrokernel(context, product, { form: 'broadcast' });
  const plain = findMicrokernel(context, product, { form: 'broadcast', reads: 'unpacked' });
  if (!general || !plain) return [];
  const problem = { context, descriptor, parts, part, product, general, plain };
  if (isMatrixProduct && part.features > 1) {
    const moved = context.request.tile || isChannelsLast(part) ? [] : indirect(problem);
    return [...moved, ...productCandidates(context, product)];
  }
  const kernels = context.request.tile
    ? [implicit]
    : [winograd, stencil, depthwise, indirect, implicitByPixel, direct, implicit];
  return kernels.flatMap((offer) => offer(problem));
}

export function convCandidates(descriptor: ConvDescriptor, machine: Machine): Candidate[] {
  const context = { machine, request: descriptor.request };
  if (descriptor.op === 'convWeightGrad') return weightGradCandidates(context, descriptor);
  const parts = correlationsOf(descriptor);
  if (parts.length === 0 || parts[0].images * parts[0].features === 0) return [NOTHING_TO_DO];
  return bestFirst(correlationCandidates(context, descriptor, parts));
}
