// Which kernels can run a contraction on a device, and which is likely to be fastest.
//
// The estimate is instructions per thread, times how often the launch fills the device, and never less than once.
// That alone prefers large tiles for large results, and small tiles, few rows or split depth where those would leave
// the device idle. It only has to order the candidates sensibly: `plan.tune()` measures them.
import { byteWidth, WarpweftError } from '@warpweft/dtype';
import type { KernelRequest, TileConfig } from '@warpweft/tensor/backend';
import { roundUp } from '@warpweft/tensor/internal';

import { alongColumns, DEPTH, directionOf, hasSkippedTerms, sumDTypeOf, transposed } from '../product/contraction.js';
import type { Contraction } from '../product/contraction.js';
import { directMethod } from '../product/direct.js';
import { fewRowsMethod, fewRowsSharedSums } from '../product/few-rows.js';
import { launchProduct, type Method, type Split } from '../product/method.js';
import { launchSplit, splitWorkspaceBytes } from '../product/split-k.js';
import { tiledMethod } from '../tiled/tiled.js';
import type { Candidate, Choices } from './choices.js';
import { supportOf } from './support.js';
import type { GpuTarget } from './target.js';

/** A second launch, in one thread's instructions: some microseconds. */
const LAUNCH_COST = 1500;
const MIN_SLICE_DEPTH = 128;
const MAX_SLICES = 256;
const MAX_SPLIT_CANDIDATES = 2;
const MAX_FEW_ROWS = 16;
const MAX_DIRECT_TERMS = 2 ** 33;

interface Option {
  readonly method: Method;
  /** Arranged for the method. */
  readonly problem: Contraction;
  readonly split?: Split;
}

export function contractionChoices(
  op: string,
  problem: Contraction,
  request: KernelRequest,
  target: GpuTarget,
): Pick<Choices, 'candidates' | 'ranking'> {
  const byCost = (first: Option, second: Option): number => costOf(first, target) - costOf(second, target);
  const toCandidate = (option: Option): Candidate => candidateOf(`${op}_${problem.dtype}`, option);
  const arranged = alongColumns(problem);
  if (request.tile) {
    const forced = [toCandidate({ method: forcedMethod(op, request.tile, arranged, target), problem: arranged })];
    return { candidates: forced, ranking: forced };
  }

  const tiled = target.schemes.filter((scheme) => supportOf(scheme, arranged, target).ok).map(tiledMethod);
  const whole = [
    ...[...tiled, directMethod].map((method) => ({ method, problem: arranged })),
    ...fewRowsOptions(problem, target),
  ];
  const splits = whole.flatMap((option) => splitOf(option, request, target) ?? []).sort(byCost);
  const ranking = [...whole, ...splits.slice(0, MAX_SPLIT_CANDIDATES)]
    .sort(byCost)
    .map(toCandidate)
    .filter(({ order }) => order === 'sequential' || request.accumulation === 'fast');
  return withPlainestLast(ranking, problem);
}

/** On a large problem the direct kernel would run for so long that a system resets its GPU. A portable tile stands in. */
function withPlainestLast(
  all: readonly Candidate[],
  { batch, m, n, k }: Contraction,
): Pick<Choices, 'candidates' | 'ranking'> {
  const isDirect = ({ probe }: Candidate): boolean => probe?.method === directMethod;
  const whole = all.filter(({ workspaceBytes }) => workspaceBytes === 0);
  const portableTile = whole.find(({ probe }) => probe?.method.tile && !probe.method.family);
  const standIn = batch * m * n * k > MAX_DIRECT_TERMS && !isDirect(all[0]) ? portableTile : undefined;
  const plainest = standIn ?? whole.find(isDirect);
  const ranking = standIn ? all.filter((candidate) => !isDirect(candidate)) : all;
  return {
    candidates: ranking.toSorted((first, second) => Number(first === plainest) - Number(second === plainest)),
    ranking,
  };
}

function candidateOf(prefix: string, { method, problem, split }: Option): Candidate {
  const keepsOrder = !split && method.order === 'sequential' && problem.order === 'sequential';
  return {
    name: `${prefix}_${method.name}${split ? '_splitk' : ''}`,
    order: keepsOrder ? 'sequential' : 'reordered',
    workspaceBytes: split ? splitWorkspaceBytes(problem, split.count) : 0,
    probe: { method, dtype: problem.dtype, lhsAlong: directionOf(problem.lhs), rhsAlong: directionOf(problem.rhs) },
    launches: (isAligned) =>
      split
        ? launchSplit(prefix, method, problem, isAligned, split)
        : [launchProduct(prefix, method, problem, isAligned)],
  };
}

function threadsOf({ method, problem }: Option): number {
  return problem.batch * method.blocks(problem) * method.threads;
}

function costOf(option: Option, { threadsToFill }: GpuTarget): number {
  const { method, problem, split } = option;
  const waves = (threads: number, least = method.oversubscription ?? 1): number =>
    Math.max(threads / threadsToFill, least);
  if (!split) return waves(threadsOf(option)) * method.instructions(problem, problem.k);
  const adding = LAUNCH_COST + waves(problem.batch * problem.m * problem.n, 1) * (60 + 10 * split.count);
  return waves(threadsOf(option) * split.count) * method.instructions(problem, split.depth) + adding;
}

/** As many slices as fill the device, if there is depth and workspace for at least two. */
function splitOf(option: Option, { maxWorkspaceBytes }: KernelRequest, target: GpuTarget): Option | undefined {
  const { method, problem } = option;
  const room = (target.threadsToFill * (method.oversubscription ?? 1)) / threadsOf(option);
  const affordable = Math.min(maxWorkspaceBytes, target.maxOperandBytes) / splitWorkspaceBytes(problem, 1);
  const wanted = Math.floor(Math.min(room, problem.k / MIN_SLICE_DEPTH, MAX_SLICES, affordable));
  if (!(wanted >= 2)) return undefined;
  const depth = roundUp(problem.k / wanted, 64);
  return { ...option, split: { depth, count: Math.ceil(problem.k / depth) } };
}

function fewRowsOptions(given: Contraction, { maxSharedBytes, subgroupSize = 1 }: GpuTarget): Option[] {
  const problem = given.n < given.m ? transposed(given) : given;
  if (problem.m > MAX_FEW_ROWS || hasSkippedTerms(problem)) return [];
  const sumBytes = byteWidth(sumDTypeOf(problem));
  const along = directionOf(problem.rhs);
  const canShuffle = subgroupSize > 1 && along === DEPTH && sumBytes === 4;
  const rows = Math.min(2 ** Math.ceil(Math.log2(Math.max(problem.m, 1))), 32 / sumBytes);
  return (canShuffle ? [Math.min(subgroupSize, 32), 1] : [1])
    .map((shuffled) => ({ rows, along, shuffled }))
    .filter((shape) => fewRowsSharedSums(shape) * sumBytes <= maxSharedBytes)
    .map((shape) => ({ method: fewRowsMethod(shape), problem }));
}

function forcedMethod(op: string, tile: TileConfig, problem: Contraction, target: GpuTarget): Method {
  const scheme = target.schemeFor(tile);
  const support = supportOf(scheme, problem, target);
  if (support.ok) return tiledMethod(scheme);
  throw new WarpweftError(
    'LIMIT_EXCEEDED',
    `${op}: ${support.reason}; take a smaller tile, such as tileConfigs.simple`,
  );
}
