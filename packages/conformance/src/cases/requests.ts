// The options that steer the choice of kernel: accumulation, tile and maxWorkspaceBytes.
import type { DType } from '@warpweft/dtype';
import { isIntegral, partsOf } from '@warpweft/dtype/internal';
import { tileConfigs, type TileConfig } from '@warpweft/gemm';

import { findKernels, type Family } from '../families/family.js';
import { expectEqual, expectError, expectTrue, isAccepted } from '../harness/assertions.js';
import { each, type Context, type NamedCheck } from '../harness/case.js';
import { checkProblem } from '../harness/check-problem.js';
import { planProblem, vary, type Problem, type Variation } from '../harness/problem.js';
import { byEffort, dtypesFrom, isAtLeast, type FullProfile } from '../harness/profile.js';
import { outDTypesOf } from './epilogues.js';

/** The second problem is deep enough to reload its sums between blocks of k, which must not round them. */
async function checkSequential(context: Context, family: Family, dtype: DType): Promise<void> {
  const { device, profile } = context;
  const plain: Variation = { settings: { accumulation: 'sequential' } };
  for (const { problem, kernels } of findKernels(device, family, dtype, plain))
    await checkProblem(context, problem, kernels);
  if (!isAtLeast(profile, 'light')) return;
  const activation = partsOf(dtype) === 1 ? 'relu' : undefined;
  for (const outDType of isAtLeast(profile, 'standard') ? outDTypesOf(dtype).slice(0, 2) : [dtype]) {
    const fused: Variation = { bias: {}, settings: { accumulation: 'sequential', activation, outDType } };
    for (const { probe, problem, kernels } of findKernels(device, family, dtype, fused)) {
      const k = Math.ceil((probe.sizes.k * byEffort(profile, 0, 150, 1100)) / problem.depth);
      await checkProblem(context, problem, kernels);
      const deep = vary(probe.problem(dtype, { ...probe.sizes, k }), fused);
      const due = planProblem(device, deep).candidates.filter((name) => kernels.includes(name));
      if (outDType === dtype && !isIntegral(dtype)) await checkProblem(context, deep, due);
    }
  }
}

/** Valid, but like no kernel that a backend would choose. */
const ODD_TILES: readonly TileConfig[] = [
  { blockM: 15, blockN: 14, blockK: 3, threadM: 3, threadN: 7 },
  { blockM: 1, blockN: 1, blockK: 1, threadM: 1, threadN: 1 },
  { blockM: 4096, blockN: 4096, blockK: 4096, threadM: 1, threadN: 1 },
];

async function checkTiles(context: Context, family: Family, dtype: DType): Promise<void> {
  const { device, profile } = context;
  const [probe] = family.probes;
  const optional =
    isAtLeast(profile, 'light') && dtype === 'float32' ? [...Object.values(tileConfigs), ...ODD_TILES] : [];
  for (const tile of new Set([...profile.tiles, ...optional])) {
    const [m, n, k] = [tile.blockM, tile.blockN, 2 * tile.blockK].map((size) => Math.min(size, 128) + 1);
    const problemAt = (sizes: object, settings = {}): Problem =>
      vary(probe.problem(dtype, { ...probe.sizes, ...sizes }), { settings: { tile, ...settings } });
    const plan = (): void => expectEqual(planProblem(device, problemAt({})).sku.tile, { ...tile }, 'the forced tile');
    if (profile.tiles.includes(tile)) plan();
    else if (!(await isAccepted('LIMIT_EXCEEDED', plan))) continue;
    const isMatmul = family.operation === 'matmul';
    await checkProblem(context, problemAt(isMatmul ? { m, n, k } : { n }), 'chosen');
    if (isAtLeast(profile, 'light')) await checkProblem(context, problemAt({ m }, { accumulation: 'sequential' }));
  }
}

/** A cap must be met if any candidate meets it, and otherwise met or refused. */
async function checkWorkspace(context: Context, family: Family): Promise<void> {
  const { device, profile } = context;
  const dtype =
    profile.dtypes[family.operation].includes('float16') && isAtLeast(profile, 'light') ? 'float16' : 'float32';
  const probes = family.probes.filter(({ sweeps }) => sweeps).slice(0, byEffort(profile, 1, 2, 8, Infinity));
  for (const probe of probes) {
    const problem = probe.problem(dtype, { ...probe.sizes, k: probe.sizes.k * byEffort(profile, 1, 8) });
    const chosen = planProblem(device, problem);
    const needs = chosen.candidates.map((sku) => planProblem(device, problem, { sku }).workspaceBytes);
    for (const maxWorkspaceBytes of new Set([0, Math.min(...needs), Math.max(chosen.workspaceBytes - 1, 0)])) {
      const capped = vary(problem, { settings: { maxWorkspaceBytes } });
      const isMet = await isAccepted('LIMIT_EXCEEDED', () => planProblem(device, capped));
      expectTrue(
        isMet || maxWorkspaceBytes < Math.min(...needs),
        `a cap of ${maxWorkspaceBytes} bytes finds the kernel within it`,
      );
      if (isMet) await checkProblem(context, capped, 'chosen');
    }
    await expectError('INVALID_ARGUMENT', 'an unknown sku', () =>
      planProblem(device, problem, { sku: 'no_such_kernel' }),
    );
  }
}

export function requestCases(profile: FullProfile, family: Family): NamedCheck[] {
  const { operation } = family;
  const floats = dtypesFrom(profile, operation, 'light').filter(
    (dtype) => !isIntegral(dtype) || isAtLeast(profile, 'standard'),
  );
  const cases = [
    ...each(`${operation}/sequential`, floats, (context, dtype) => checkSequential(context, family, dtype)),
    ...each(`${operation}/tiles`, dtypesFrom(profile, operation, 'standard'), (context, dtype) =>
      checkTiles(context, family, dtype),
    ),
  ];
  if (profile.dtypes[operation].includes('float32'))
    cases.push([`${operation}/workspace`, (context) => checkWorkspace(context, family)]);
  return cases;
}
