// Which kernels can run a contraction on a device, and which is likely to be fastest.
//
// The estimate is instructions per thread times waves, with at least one wave.
// That alone prefers large tiles for large results, and small tiles, few rows or split depth where those would leave
// the device idle. It only has to order the candidates sensibly: `plan.tune()` measures them.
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
import { launchProduct, type ProductKernel, type Split } from './kernel.js';
import { launchSplit } from './split-k.js';

/** A second launch, in one thread's instructions: some microseconds. */
const LAUNCH_COST = 1500;
const MIN_SLICE_DEPTH = 128;
const MAX_SLICES = 256;
const MAX_SPLIT_CANDIDATES = 2;
const MAX_FEW_ROWS = 16;
const MAX_DIRECT_TERMS = 2 ** 33;

interface Plan {
  readonly kernel: ProductKernel;
  /** Arranged for the kernel. */
  readonly problem: Contraction;
  readonly split?: Split;
}

export function contractionCandidates(
  op: string,
  problem: Contraction,
  request: KernelRequest,
  target: GpuTarget,
): Candidate[] {
  const byCost = (first: Plan, second: Plan): number => costOf(first, target) - costOf(second, target);
  const toCandidate = (plan: Plan): Candidate => candidateOf(`${op}_${problem.dtype}`, plan, operandsOf(problem));
  const arranged = alongColumns(problem);
  if (request.tile)
    return [toCandidate({ kernel: forcedKernel(op, request.tile, arranged, target), problem: arranged })];

  const tiled = target.tiledKernels.filter((kernel) => !obstacleTo(kernel, arranged, target));
  const whole = [
    ...[...tiled, directKernel].map((kernel) => ({ kernel, problem: arranged })),
    ...fewRowsPlans(problem, target),
  ];
  const splits = whole.flatMap((plan) => splitOf(plan, request, target) ?? []).sort(byCost);
  const ranking = [...whole, ...splits.slice(0, MAX_SPLIT_CANDIDATES)]
    .sort(byCost)
    .map(toCandidate)
    .filter(({ order }) => order === 'sequential' || request.accumulation === 'fast');
  return withPlainest(ranking, problem);
}

/** On a large problem the direct kernel would run for so long that a system resets its GPU. A portable tile stands in. */
function withPlainest(all: readonly Candidate[], { batch, m, n, k }: Contraction): Candidate[] {
  const isDirect = ({ probe }: Candidate): boolean => probe?.kernel === directKernel;
  const whole = all.filter(({ operands }) => !operands.temporaries);
  const portableTile = whole.find(({ probe }) => probe?.kernel.tile && !probe.kernel.family);
  const standIn = batch * m * n * k > MAX_DIRECT_TERMS && !isDirect(all[0]) ? portableTile : undefined;
  const plainest = standIn ?? whole.find(isDirect);
  return all
    .filter((candidate) => !standIn || !isDirect(candidate))
    .map((candidate) => ({ ...candidate, isPlainest: candidate === plainest }));
}

export function candidateOf(prefix: string, { kernel, problem, split }: Plan, operands: Operands): Candidate {
  const keepsOrder = !split && kernel.order === 'sequential' && problem.order === 'sequential';
  const temporaries = split && [{ dtype: sumDTypeOf(problem), length: split.count * outputsOf(problem) }];
  return {
    name: `${prefix}_${kernel.name}${split ? '_splitk' : ''}`,
    order: keepsOrder ? 'sequential' : 'reordered',
    operands: { ...operands, temporaries },
    probe: { kernel, dtype: problem.dtype, lhsAlong: directionOf(problem.lhs), rhsAlong: directionOf(problem.rhs) },
    launches: (isAligned) =>
      split
        ? launchSplit(prefix, kernel, problem, isAligned, split)
        : [launchProduct(prefix, kernel, problem, isAligned)],
  };
}

function outputsOf({ batch, m, n }: Contraction): number {
  return batch * m * n;
}

function threadsOf({ kernel, problem }: Plan): number {
  return problem.batch * kernel.blocks(problem) * kernel.threads;
}

function costOf(plan: Plan, { threadsToFill }: GpuTarget): number {
  const { kernel, problem, split } = plan;
  const waves = (threads: number, least = kernel.oversubscription ?? 1): number =>
    Math.max(threads / threadsToFill, least);
  if (!split) return waves(threadsOf(plan)) * kernel.instructions(problem, problem.k);
  const adding = LAUNCH_COST + waves(outputsOf(problem), 1) * (60 + 10 * split.count);
  return waves(threadsOf(plan) * split.count) * kernel.instructions(problem, split.depth) + adding;
}

/** As many slices as fill the device, if there is depth and workspace for at least two. */
function splitOf(plan: Plan, { maxWorkspaceBytes }: KernelRequest, target: GpuTarget): Plan | undefined {
  const { kernel, problem } = plan;
  const room = (target.threadsToFill * (kernel.oversubscription ?? 1)) / threadsOf(plan);
  const sliceBytes = outputsOf(problem) * byteWidth(sumDTypeOf(problem));
  const affordable = Math.min(maxWorkspaceBytes, target.maxOperandBytes) / sliceBytes;
  const wanted = Math.floor(Math.min(room, problem.k / MIN_SLICE_DEPTH, MAX_SLICES, affordable));
  if (!(wanted >= 2)) return undefined;
  const depth = roundUp(problem.k / wanted, 64);
  return { ...plan, split: { depth, count: Math.ceil(problem.k / depth) } };
}

function fewRowsPlans(given: Contraction, { maxSharedBytes, subgroupSize = 1 }: GpuTarget): Plan[] {
  const problem = given.n < given.m ? transposed(given) : given;
  if (problem.m > MAX_FEW_ROWS || hasSkippedTerms(problem)) return [];
  const sumBytes = byteWidth(sumDTypeOf(problem));
  const along = directionOf(problem.rhs);
  const canShuffle = subgroupSize > 1 && along === DEPTH && sumBytes === 4;
  const rows = Math.min(2 ** Math.ceil(Math.log2(Math.max(problem.m, 1))), 32 / sumBytes);
  return (canShuffle ? [Math.min(subgroupSize, 32), 1] : [1])
    .map((shuffled) => ({ rows, along, shuffled }))
    .filter((shape) => fewRowsSharedSums(shape) * sumBytes <= maxSharedBytes)
    .map((shape) => ({ kernel: fewRowsKernel(shape), problem }));
}

function forcedKernel(op: string, tile: TileConfig, problem: Contraction, target: GpuTarget): ProductKernel {
  const kernel = target.kernelFor(tile);
  const obstacle = obstacleTo(kernel, problem, target);
  if (!obstacle) return kernel;
  throw new WarpweftError('LIMIT_EXCEEDED', `${op}: ${obstacle}; take a smaller tile, such as tileConfigs.simple`);
}
