// Aims at where kernels go wrong: the edges of each one's own tile, and the sizes at which the device changes kernels.
import { accumulatorDType, type DType } from '@warpweft/dtype';
import { isIntegral } from '@warpweft/dtype/internal';
import type { TileConfig } from '@warpweft/gemm';

import { findKernels, type Family, type Probe, type Sizes } from '../families/family.js';
import { each, type Context, type NamedCheck } from '../harness/case.js';
import { checkProblem } from '../harness/check-problem.js';
import { byEffort, dtypesFrom, isAtLeast, type FullProfile } from '../harness/profile.js';
import { costOf, planProblem, vary, type Problem, type Variation } from '../harness/problem.js';

type Axis = keyof Sizes;
type Target = Partial<Sizes>;

/** Stands in where a kernel names no tile: the widths of vectors and of groups of threads. */
const NOMINAL_TILE: TileConfig = { blockM: 16, blockN: 64, blockK: 16, threadM: 4, threadN: 8 };

/** A device may cut a kernel's blocks down to a small problem, so its tile is asked for at these sizes. */
const ROOMY: Target = { m: 1024, n: 1024, k: 1024 };

/** Enough to cross the edges of a GPU's largest tiles, whatever the effort. */
const MIN_EDGE_BUDGET = 2 ** 22;

/** A deeper block of k is one for a processor's cache, and no stage of a pipeline. */
const MAX_STAGED_DEPTH = 128;

function remembering<Key, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new Map<string, Value>();
  return (key) => {
    const value = known.get(JSON.stringify(key)) ?? compute(key);
    known.set(JSON.stringify(key), value);
    return value;
  };
}

/** The cost of the largest problem worth checking. Most is spent on float32, whose paths the other dtypes share. */
function budgetOf(profile: FullProfile, family: Family, dtype: DType): number {
  const share = (dtype === 'float32' ? 1 : 1 / 16) * (family.operation === 'matmul' ? 1 : 1 / 4);
  return Math.max(byEffort(profile, 0, 2 ** 22, 2 ** 24, 2 ** 28) * share, 2 ** 20);
}

function around(size: number): number[] {
  return [size - 1, size, size + 1, 2 * size + 1].filter((value) => value > 0);
}

/**
 * The first two cross a block's edge on every axis between them. Five blocks of k go round any pipeline's stages, and a
 * convolution gets as many from its taps.
 */
function edgeTargets(profile: FullProfile, family: Family, dtype: DType, tile: TileConfig): Target[] {
  const { blockM, blockN, blockK, threadM, threadN } = tile;
  const crossings: Target[] = [
    { m: blockM + 1, k: (family.operation === 'matmul' && blockK <= MAX_STAGED_DEPTH ? 5 : 1) * blockK + 1 },
    { n: blockN + 1, batch: 2 },
  ];
  if (!isAtLeast(profile, 'light')) return crossings;
  const corners = [0, 1, -1].map((step) => ({ m: blockM + step, n: blockN + step, k: blockK + step }));
  const registers = [
    { m: 1, n: 1, k: 1 },
    { m: threadM + 1, k: blockK + 1 },
    ...[0, 1, -1].map((step) => ({ m: 2 * threadM + step, n: 2 * threadN + step, k: 32 + step })),
  ];
  const isMatmul = family.operation === 'matmul';
  const isDeep = isAtLeast(profile, 'thorough');
  if (dtype !== 'float32' && !isDeep) return [...crossings, ...registers.slice(0, isMatmul ? 4 : 1)];

  // A convolution may lay its pixels along either side of the tile.
  const [rows, columns] = [
    [threadM, blockM],
    [threadN, blockN],
  ];
  const sides = isMatmul
    ? { m: rows, n: columns, k: [4, blockK] }
    : {
        m: [threadM, threadN, ...(isDeep ? [blockM, blockN] : [])],
        n: isDeep ? [...rows, ...columns] : [threadM, threadN],
        k: [4],
      };
  const alone = Object.entries(sides).flatMap(([axis, sizes]) =>
    [1, ...sizes.flatMap(around)].map((size) => ({ [axis]: size })),
  );
  const remainders = Array.from({ length: Math.max(threadM, threadN) }, (_, index) => ({
    m: threadM + (index % threadM) + 1,
    n: threadN + (index % threadN) + 1,
  }));
  const isFull = isAtLeast(profile, isMatmul ? 'standard' : 'thorough');
  return [...crossings, ...registers, ...alone, ...(isFull ? [...corners, ...remainders] : [corners[0]])];
}

/** Moves each axis to its target, or else to the next aligned size, as far as `allows` has it. */
function approach(start: Sizes, target: Target, allows: (sizes: Sizes) => boolean): Sizes {
  return Object.entries(target).reduce((sizes, [axis, size]) => {
    const attempts = [size, Math.ceil(size / 16) * 16].map((extent) => ({ ...sizes, [axis]: Math.max(extent, 1) }));
    return attempts.find(allows) ?? sizes;
  }, start);
}

/** Shows every bit of the sums, which a narrow integer result would not. */
function revealing(family: Family, dtype: DType): Variation {
  const isNarrowInteger = isIntegral(dtype) && dtype !== 'bool' && family.operation !== 'im2col';
  return isNarrowInteger ? { settings: { outDType: accumulatorDType(dtype) } } : {};
}

async function checkEdges(context: Context, family: Family, dtype: DType, variation: Variation): Promise<void> {
  const { device, profile } = context;
  const budget = budgetOf(profile, family, dtype);
  for (const { probe, problem, kernels } of findKernels(device, family, dtype, variation)) {
    const problemAt = (sizes: Sizes): Problem => vary(probe.problem(dtype, sizes), variation);
    const candidatesAt = remembering((sizes: Sizes) => planProblem(device, problemAt(sizes)).candidates);
    const limit = Math.max(budget, MIN_EDGE_BUDGET, 2 * costOf(problem));
    // Kernels that meet at one size share its expected values.
    const visits = new Map<string, { sizes: Sizes; kernels: Set<string> }>();
    for (const sku of kernels) {
      const offers = (sizes: Sizes): boolean => candidatesAt(sizes).includes(sku);
      const allows = (sizes: Sizes): boolean => costOf(problemAt(sizes)) <= limit && offers(sizes);
      const tile =
        planProblem(device, problemAt(approach(probe.sizes, ROOMY, offers)), { sku }).sku.tile ?? NOMINAL_TILE;
      for (const target of edgeTargets(profile, family, dtype, tile)) {
        const sizes = approach(probe.sizes, target, allows);
        const visit = visits.get(JSON.stringify(sizes)) ?? { sizes, kernels: new Set() };
        visits.set(JSON.stringify(sizes), { sizes, kernels: visit.kernels.add(sku) });
      }
    }
    for (const visit of visits.values()) await checkProblem(context, problemAt(visit.sizes), [...visit.kernels]);
  }
}

/** The sizes at which `choiceAt` differs from the size before, as far as doubling and bisecting find them. */
export function findThresholds(choiceAt: (size: number) => string, isAffordable: (size: number) => boolean): number[] {
  const between = (low: number, high: number): number[] => {
    if (choiceAt(low) === choiceAt(high)) return [];
    if (high === low + 1) return [high];
    const middle = (low + high) >> 1;
    return [...between(low, middle), ...between(middle, high)];
  };
  const thresholds: number[] = [];
  for (let low = 1; isAffordable(2 * low + 1); low = 2 * low + 1) thresholds.push(...between(low, 2 * low + 1));
  return thresholds;
}

const CUBE: readonly Axis[] = ['m', 'n', 'k'];
const SWEEPS: readonly (readonly Axis[])[] = [['m'], ['n'], ['k'], ['batch'], CUBE, ['n', 'k']];

async function checkSweep(
  context: Context,
  problemAt: (size: number) => Problem,
  { budget, seen }: { budget: number; seen: Set<string> },
): Promise<void> {
  const choiceAt = remembering((size: number) => planProblem(context.device, problemAt(size)).sku.name);
  const isAffordable = (size: number): boolean => size < 2 ** 20 && costOf(problemAt(size)) <= budget;
  for (const threshold of findThresholds(choiceAt, isAffordable)) {
    const change = `${choiceAt(threshold - 1)} to ${choiceAt(threshold)}`;
    if (seen.has(change) && !isAtLeast(context.profile, 'thorough')) continue;
    seen.add(change);
    for (const size of [threshold - 1, threshold, threshold + 1])
      await checkProblem(context, problemAt(size), 'chosen');
  }
}

function scaled(probe: Probe, dtype: DType, axes: readonly Axis[]): (size: number) => Problem {
  return (size) => probe.problem(dtype, { ...probe.sizes, ...Object.fromEntries(axes.map((axis) => [axis, size])) });
}

async function checkThresholds(context: Context, family: Family, dtype: DType): Promise<void> {
  const budget = budgetOf(context.profile, family, dtype);
  const isMain = dtype === 'float32' || isAtLeast(context.profile, 'thorough');
  const probes = family.probes.filter(({ sweeps }) => sweeps).slice(0, isMain ? Infinity : 2);
  const seen = new Set<string>();
  for (const axes of SWEEPS) {
    if (isMain) seen.clear();
    for (const probe of probes) {
      await checkSweep(context, scaled(probe, dtype, axes), { budget, seen });
    }
  }
}

/** A kernel may change its ways without changing its name: it starts threads, or fills a cache block or a grid. */
async function checkLarge(context: Context, family: Family, dtype: DType): Promise<void> {
  const budget = budgetOf(context.profile, family, dtype);
  const finds = findKernels(context.device, family, dtype, revealing(family, dtype));
  const isMain = dtype === 'float32' || isAtLeast(context.profile, 'thorough');
  for (const axes of isMain ? SWEEPS : [CUBE]) {
    for (const { probe, kernels } of isMain ? finds : finds.slice(0, 1)) {
      const problemAt = (size: number): Problem => vary(scaled(probe, dtype, axes)(size), revealing(family, dtype));
      const limit = axes === CUBE ? budget : budget / 2;
      let size = 3;
      while (size < 2 ** 20 && costOf(problemAt(size + (size >> 1))) <= limit) size += size >> 1;
      const { candidates, sku } = planProblem(context.device, problemAt(size));
      const due = candidates.filter((name) => name === sku.name || kernels.includes(name));
      await checkProblem(context, problemAt(size), due);
    }
  }
}

export function kernelCases(profile: FullProfile, family: Family): NamedCheck[] {
  const { operation } = family;
  const allFrom = operation === 'matmul' || operation === 'conv' ? 'standard' : 'thorough';
  const searched = isAtLeast(profile, 'light') ? dtypesFrom(profile, operation, allFrom) : [];
  return [
    ...each(`${operation}/edges`, profile.dtypes[operation], (context, dtype) =>
      checkEdges(context, family, dtype, revealing(family, dtype)),
    ),
    ...each(`${operation}/thresholds`, searched, (context, dtype) => checkThresholds(context, family, dtype)),
    ...each(`${operation}/large`, searched, (context, dtype) => checkLarge(context, family, dtype)),
  ];
}
