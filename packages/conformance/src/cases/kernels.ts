// Aims at where kernels go wrong: the edges of each one's own tile, and the sizes at which the device changes kernels.
import { accumulatorDType, WarpweftError, type DType } from '@warpweft/dtype';
import { isIntegral } from '@warpweft/dtype/internal';
import type { TileConfig } from '@warpweft/gemm';

import { findKernels, type Offer } from '../harness/search.js';
import { hasEpilogue, type Axis, type OperationRecord, type Probe, type Sizes } from '../harness/record.js';
import { each, type Context, type NamedCheck } from '../harness/case.js';
import { checkProblem } from '../harness/check-problem.js';
import { byEffort, dtypesFrom, isAtLeast, type FullProfile } from '../harness/effort.js';
import { costOf, vary, type Problem, type Variation } from '../harness/problem.js';
import { choiceOf } from '../harness/planning.js';

type Target = Partial<Sizes>;

/** Stands in where a kernel names no tile: the widths of vectors and of groups of threads. */
const NOMINAL_TILE: TileConfig = { blockM: 16, blockN: 64, blockK: 16, threadM: 4, threadN: 8 };

/** A device may cut a kernel's blocks down to a small problem, so its tile is asked for at these sizes. */
const ROOMY: Target = { m: 1024, n: 1024, k: 1024 };

/** Enough to cross the edges of a GPU's largest tiles, whatever the effort. */
const MIN_EDGE_BUDGET = 2 ** 22;

function remembering<Key, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new Map<string, Value>();
  return (key) => {
    const value = known.get(JSON.stringify(key)) ?? compute(key);
    known.set(JSON.stringify(key), value);
    return value;
  };
}

/** The cost of the largest problem worth checking. Most is spent on float32, whose paths the other dtypes share. */
function budgetOf(profile: FullProfile, record: OperationRecord, dtype: DType): number {
  const share = (dtype === 'float32' ? 1 : 1 / 16) * (record.name === 'matmul' ? 1 : 1 / 4);
  return Math.max(byEffort(profile, 0, 2 ** 22, 2 ** 24, 2 ** 28) * share, 2 ** 20);
}

export function around(size: number): number[] {
  return [size - 1, size, size + 1, 2 * size + 1].filter((value) => value > 0);
}

/** Moves each axis to its target, or else to the next aligned size, as far as `allows` has it. */
function approach(start: Sizes, target: Target, allows: (sizes: Sizes) => boolean): Sizes {
  return Object.entries(target).reduce((sizes, [axis, size]) => {
    const attempts = [size, Math.ceil(size / 16) * 16].map((extent) => ({ ...sizes, [axis]: Math.max(extent, 1) }));
    return attempts.find(allows) ?? sizes;
  }, start);
}

/** A roomy problem is only planned, and may well be more than a device holds. */
function withinLimits(allows: (sizes: Sizes) => boolean): (sizes: Sizes) => boolean {
  return (sizes) => {
    try {
      return allows(sizes);
    } catch (error) {
      if (error instanceof WarpweftError && error.code === 'LIMIT_EXCEEDED') return false;
      throw error;
    }
  };
}

/** Shows every bit of the sums, which a narrow integer result would not. */
function revealing(record: OperationRecord, dtype: DType): Variation {
  const isNarrowInteger = isIntegral(dtype) && dtype !== 'bool' && hasEpilogue(record);
  return isNarrowInteger ? { settings: { outDType: accumulatorDType(dtype) } } : {};
}

/** Some kernels run only with the narrow result. */
function offersOf(context: Context, record: OperationRecord, dtype: DType): (Offer & { variation: Variation })[] {
  const [wide, seen] = [revealing(record, dtype), new Set<string>()];
  return (wide.settings ? [wide, {}] : [wide]).flatMap((variation) =>
    findKernels(context, record, dtype, variation, seen).map((offer) => ({ ...offer, variation })),
  );
}

async function checkEdges(context: Context, record: OperationRecord, dtype: DType): Promise<void> {
  const { device, profile } = context;
  const budget = budgetOf(profile, record, dtype);
  for (const { probe, problem, kernels, variation } of offersOf(context, record, dtype)) {
    const problemAt = (sizes: Sizes): Problem => vary(probe.problem(dtype, sizes), variation);
    const candidatesAt = remembering((sizes: Sizes) => choiceOf(device, problemAt(sizes)).candidates);
    const limit = Math.max(budget, MIN_EDGE_BUDGET, 2 * costOf(problem));
    // Kernels that meet at one size share its expected values.
    const visits = new Map<string, { sizes: Sizes; kernels: Set<string> }>();
    for (const sku of kernels) {
      const offers = (sizes: Sizes): boolean => candidatesAt(sizes).includes(sku);
      const allows = (sizes: Sizes): boolean => costOf(problemAt(sizes)) <= limit && offers(sizes);
      const tile =
        choiceOf(device, problemAt(approach(probe.sizes, ROOMY, withinLimits(offers))), sku).sku.tile ?? NOMINAL_TILE;
      for (const target of record.edges(profile, dtype, tile)) {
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

async function checkSweep(
  context: Context,
  problemAt: (size: number) => Problem,
  { budget, seen }: { budget: number; seen: Set<string> },
): Promise<void> {
  const choiceAt = remembering((size: number) => choiceOf(context.device, problemAt(size)).sku.name);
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

async function checkThresholds(context: Context, record: OperationRecord, dtype: DType): Promise<void> {
  const budget = budgetOf(context.profile, record, dtype);
  const isMain = dtype === 'float32' || isAtLeast(context.profile, 'thorough');
  const probes = record.probes.filter(({ sweeps }) => sweeps).slice(0, isMain ? Infinity : 2);
  const seen = new Set<string>();
  for (const axes of record.sweeps) {
    if (isMain) seen.clear();
    for (const probe of probes) {
      await checkSweep(context, scaled(probe, dtype, axes), { budget, seen });
    }
  }
}

/** A kernel may change its ways without changing its name: it starts threads, or fills a cache block or a grid. */
async function checkLarge(context: Context, record: OperationRecord, dtype: DType): Promise<void> {
  const budget = budgetOf(context.profile, record, dtype);
  const offers = findKernels(context, record, dtype, revealing(record, dtype));
  const isMain = dtype === 'float32' || isAtLeast(context.profile, 'thorough');
  for (const axes of record.sweeps.slice(0, isMain ? Infinity : 1)) {
    for (const { probe, kernels } of isMain ? offers : offers.slice(0, 1)) {
      const problemAt = (size: number): Problem => vary(scaled(probe, dtype, axes)(size), revealing(record, dtype));
      const limit = axes === record.sweeps[0] ? budget : budget / 2;
      let size = 3;
      while (size < 2 ** 20 && costOf(problemAt(size + (size >> 1))) <= limit) size += size >> 1;
      const { candidates, sku } = choiceOf(context.device, problemAt(size));
      const due = candidates.filter((name) => name === sku.name || kernels.includes(name));
      await checkProblem(context, problemAt(size), due);
    }
  }
}

export function kernelCases(profile: FullProfile, record: OperationRecord): NamedCheck[] {
  const { name: operation } = record;
  const allFrom = operation === 'matmul' || operation === 'conv' ? 'standard' : 'thorough';
  const searched = isAtLeast(profile, 'light') ? dtypesFrom(profile, operation, allFrom) : [];
  return [
    ...each(
      `${operation}/edges`,
      dtypesFrom(profile, operation, record.isSibling ? 'light' : 'smoke'),
      (context, dtype) => checkEdges(context, record, dtype),
    ),
    ...each(`${operation}/thresholds`, searched, (context, dtype) => checkThresholds(context, record, dtype)),
    ...each(`${operation}/large`, searched, (context, dtype) => checkLarge(context, record, dtype)),
  ];
}
