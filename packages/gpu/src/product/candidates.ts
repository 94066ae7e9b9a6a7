// Which kernels can run a contraction on a device, and which is likely to be fastest.
//
// The estimate is instructions per thread times waves, with at least one wave, plus the traffic through a workspace.
// That prefers large tiles for large results, and small tiles, few rows or split depth where those would leave the
// device idle. It only has to order the candidates sensibly: `plan.tune()` measures them.
import { byteWidth, WarpweftError } from '@warpweft/dtype';
import type { KernelRequest, TileConfig } from '@warpweft/tensor/backend';
import { roundUp } from '@warpweft/tensor/internal';

import type { Candidate, Operands } from '../planning/candidate.js';
import type { GpuTarget } from '../planning/target.js';
import { obstacleTo } from '../tiled/support.js';
import {
  alongColumns,
  DEPTH,
  directionOf,
  hasSkippedTerms,
  operandsOf,
  sumDTypeOf,
  transposed,
} from './contraction.js';
import type { Contraction } from './contraction.js';
import { directKernel } from './direct.js';
import { fewRowsKernel, fewRowsSharedSums } from './few-rows.js';
import { launchProduct, type ProductKernel, type ProductPlan } from './kernel.js';
import { blockDepthOf, MAX_BLOCKED_SUMS } from './long-sums.js';
import { addedRunOf, launchSplit } from './split-k.js';

/** A second launch, in one thread's instructions: some microseconds. */
const LAUNCH_COST = 2500;
/** Multiply-adds in the time that memory takes to move a byte. By its ratings an A100 does 5 to 6, and an H100 10. */
const BYTE_COST = 8;
const MIN_SLICE_DEPTH = 128;
const MAX_SLICES = 256;
const MAX_SPLIT_CANDIDATES = 2;
const MAX_FEW_ROWS = 16;
const MAX_DIRECT_TERMS = 2 ** 30;
/** The row counts that share a kernel, and the count that chooses it. */
const USUAL_ROWS = [
  { from: 5, to: MAX_FEW_ROWS, rows: 8 },
  { from: MAX_FEW_ROWS + 1, to: 512, rows: 128 },
];
/** How much slower that kernel may be: by a factor, and with fewer rows than usual also by some tens of microseconds. */
const [USUAL_TOLERANCE, USUAL_SLACK] = [1.2, 12 * LAUNCH_COST];

export function contractionCandidates(
  op: string,
  problem: Contraction,
  request: KernelRequest,
  target: GpuTarget,
): Candidate[] {
  const toCandidate = (plan: ProductPlan): Candidate =>
    candidateOf(`${op}_${problem.dtype}`, inBlocks(plan, request) ?? plan, operandsOf(problem));
  const arranged = alongColumns(problem);
  if (request.tile)
    return [toCandidate({ kernel: forcedKernel(op, request.tile, arranged, target), problem: arranged })];

  const plans = plansOf(problem, request, target);
  const spare = plans.filter(({ split }) => split).slice(MAX_SPLIT_CANDIDATES);
  const usual = op === 'matmul' || op === 'linear' ? usualPlan(problem, plans, request, target) : undefined;
  const ranking = [...(usual ? [usual] : []), ...plans.filter((plan) => plan !== usual && !spare.includes(plan))];
  return withPlainest(ranking.map(toCandidate), problem);
}

/** All that the request allows, the cheapest first. */
function plansOf(problem: Contraction, request: KernelRequest, target: GpuTarget): ProductPlan[] {
  const arranged = alongColumns(problem);
  const tiled = target.tiledKernels.filter((kernel) => !obstacleTo(kernel, arranged, target));
  const others = hasSkippedTerms(problem) ? [] : (target.otherKernels ?? []);
  const whole = [
    ...[...tiled, ...others, directKernel].map((kernel) => ({ kernel, problem: arranged })),
    ...fewRowsPlans(problem, target),
  ];
  return [...whole, ...whole.flatMap((plan) => splitOf(plan, request, target) ?? [])]
    .flatMap((plan) => inBlocks(plan, request) ?? [])
    .filter((plan) => request.accumulation === 'fast' || orderOf(plan) === 'sequential')
    .map((plan) => ({ plan, cost: costOf(plan, target) }))
    .sort((first, second) => first.cost - second.cost)
    .map(({ plan }) => plan);
}

/**
 * A layer meets many row counts, such as the lengths of sentences, and a compile takes as long as thousands of its
 * launches. So it keeps to the kernel that suits a usual count, unless that is much slower than the best.
 */
function usualPlan(
  problem: Contraction,
  plans: readonly ProductPlan[],
  request: KernelRequest,
  target: GpuTarget,
): ProductPlan | undefined {
  const { rows } = USUAL_ROWS.find(({ from, to }) => problem.m >= from && problem.m <= to) ?? {};
  if (!rows || problem.batch > 1) return undefined;
  const [usual] = plansOf({ ...problem, m: rows }, request, target);
  const alike = plans.filter(({ kernel }) => kernel.name === usual.kernel.name);
  const plan = alike.find(({ split }) => !split === !usual.split) ?? alike.at(0);
  const allowed = USUAL_TOLERANCE * costOf(plans[0], target) + (problem.m < rows ? USUAL_SLACK : 0);
  return plan && costOf(plan, target) <= allowed ? plan : undefined;
}

function orderOf({ kernel, problem, split, blockDepth }: ProductPlan): Candidate['order'] {
  return split || blockDepth || kernel.order === 'reordered' ? 'reordered' : problem.order;
}

/** On a large problem the direct kernel would hold up tuning for seconds. A portable tile stands in. */
function withPlainest(all: readonly Candidate[], { batch, m, n, k }: Contraction): Candidate[] {
  const isDirect = ({ probe }: Candidate): boolean => probe?.kernel === directKernel;
  const whole = all.filter(({ operands }) => !operands.temporaries);
  const portableTile = whole.find(({ probe }) => probe?.kernel.name.startsWith('tiled'));
  const standIn = batch * m * n * k > MAX_DIRECT_TERMS && !isDirect(all[0]) ? portableTile : undefined;
  const plainest = standIn ?? whole.find(isDirect);
  return all
    .filter((candidate) => !standIn || !isDirect(candidate))
    .map((candidate) => ({ ...candidate, isPlainest: candidate === plainest }));
}

export function candidateOf(prefix: string, plan: ProductPlan, operands: Operands): Candidate {
  const { kernel, problem, split } = plan;
  const temporaries = split && [{ dtype: sumDTypeOf(problem), length: split.count * outputsOf(problem) }];
  return {
    name: `${prefix}_${kernel.name}${split ? '_splitk' : ''}`,
    order: orderOf(plan),
    operands: { ...operands, temporaries },
    probe: { kernel, dtype: problem.dtype, lhsAlong: directionOf(problem.lhs), rhsAlong: directionOf(problem.rhs) },
    launches: (isAligned) =>
      split ? launchSplit(prefix, plan, split, isAligned) : [launchProduct(prefix, plan, isAligned)],
  };
}

/** The plan with a long depth summed in blocks, or nothing if it needs that and has no registers for it. */
function inBlocks(plan: ProductPlan, { accumulation }: KernelRequest): ProductPlan | undefined {
  const { kernel, problem, split } = plan;
  const blockDepth = accumulation === 'fast' && blockDepthOf(problem, split?.depth ?? problem.k, kernel.depthLanes);
  if (!blockDepth) return plan;
  return kernel.tile && kernel.tile.threadM * kernel.tile.threadN > MAX_BLOCKED_SUMS
    ? undefined
    : { ...plan, blockDepth };
}

function outputsOf({ batch, m, n }: Contraction): number {
  return batch * m * n;
}

function sliceBytesOf(problem: Contraction): number {
  return outputsOf(problem) * byteWidth(sumDTypeOf(problem));
}

function threadsOf({ kernel, problem }: ProductPlan): number {
  return problem.batch * kernel.blocks(problem) * kernel.threads;
}

function costOf(plan: ProductPlan, { threadsToFill }: GpuTarget): number {
  const { kernel, problem, split } = plan;
  const waves = (threads: number, least = kernel.oversubscription ?? 1): number =>
    Math.max(threads / threadsToFill, least);
  if (!split) return waves(threadsOf(plan)) * kernel.instructions(problem, problem.k);
  const adding = LAUNCH_COST + waves(outputsOf(problem) / addedRunOf(problem), 1) * (100 + 10 * split.count);
  // Every candidate reads the operands and writes the result. These bytes are written and read on top of that.
  const traffic = (2 * split.count * sliceBytesOf(problem) * BYTE_COST) / threadsToFill;
  return waves(threadsOf(plan) * split.count) * kernel.instructions(problem, split.depth) + adding + traffic;
}

/** As many slices as fill the device, if there is depth and workspace for at least two. */
function splitOf(plan: ProductPlan, { maxWorkspaceBytes }: KernelRequest, target: GpuTarget): ProductPlan | undefined {
  const { kernel, problem } = plan;
  const room = (target.threadsToFill * (kernel.oversubscription ?? 1)) / threadsOf(plan);
  const affordable = Math.min(maxWorkspaceBytes, target.maxOperandBytes) / sliceBytesOf(problem);
  const wanted = Math.floor(Math.min(room, problem.k / MIN_SLICE_DEPTH, MAX_SLICES, affordable));
  if (!(wanted >= 2)) return undefined;
  const depth = roundUp(problem.k / wanted, 64);
  return { ...plan, split: { depth, count: Math.ceil(problem.k / depth) } };
}

function fewRowsPlans(given: Contraction, { maxSharedBytes, subgroupSize = 1 }: GpuTarget): ProductPlan[] {
  const problem = given.n < given.m ? transposed(given) : given;
  if (problem.m > MAX_FEW_ROWS || hasSkippedTerms(problem)) return [];
  const sumBytes = byteWidth(sumDTypeOf(problem));
  const along = directionOf(problem.rhs);
  const canShuffle = subgroupSize > 1 && along === DEPTH && sumBytes === 4;
  const rows = Math.min(2 ** Math.ceil(Math.log2(Math.max(problem.m, 1))), 32 / sumBytes);
  return (canShuffle ? [Math.min(subgroupSize, 32), 1] : [1])
    .map((shuffled) => ({ rows, along, shuffled, isQuantized: problem.rhs.quantized !== undefined }))
    .filter((shape) => fewRowsSharedSums(shape) * sumBytes <= maxSharedBytes)
    .map((shape) => ({ kernel: fewRowsKernel(shape), problem }));
}

function forcedKernel(op: string, tile: TileConfig, problem: Contraction, target: GpuTarget): ProductKernel {
  const kernel = target.kernelFor(tile);
  const obstacle = obstacleTo(kernel, problem, target);
  if (!obstacle) return kernel;
  throw new WarpweftError('LIMIT_EXCEEDED', `${op}: ${obstacle}; take a smaller tile, such as tileConfigs.simple`);
}
