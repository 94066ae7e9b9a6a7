// The options that steer the choice of kernel: accumulation, tile and maxWorkspaceBytes.
import type { DType } from '@warpweft/dtype';
import { isIntegral, partsOf } from '@warpweft/dtype/internal';
import { tileConfigs, type TileConfig } from '@warpweft/gemm';

import { findKernels } from '../harness/search.js';
import type { OperationRecord } from '../harness/record.js';
import { expectEqual, expectError, expectTrue, isAccepted } from '../harness/assertions.js';
import { each, type Context, type NamedCheck } from '../harness/case.js';
import { checkProblem } from '../harness/check-problem.js';
import { planProblem } from '../harness/planning.js';
import { vary, type Problem, type Variation } from '../harness/problem.js';
import { byEffort, dtypesFrom, isAtLeast, type FullProfile } from '../harness/effort.js';
import { outDTypesOf } from './epilogues.js';

/** The second problem is deep enough to reload its sums between blocks of k, which must not round them. */
async function checkSequential(context: Context, record: OperationRecord, dtype: DType): Promise<void> {
  const { device, profile } = context;
  const plain: Variation = { settings: { accumulation: 'sequential' } };
  for (const { problem, kernels } of findKernels(context, record, dtype, plain))
    await checkProblem(context, problem, kernels);
  if (!isAtLeast(profile, 'light')) return;
  const activation = partsOf(dtype) === 1 ? 'relu' : undefined;
  for (const outDType of isAtLeast(profile, 'standard') ? outDTypesOf(dtype).slice(0, 2) : [dtype]) {
    const fused: Variation = { bias: {}, settings: { accumulation: 'sequential', activation, outDType } };
    for (const { probe, problem, kernels } of findKernels(context, record, dtype, fused)) {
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

async function checkTiles(context: Context, record: OperationRecord, dtype: DType): Promise<void> {
  const { device, profile } = context;
  const [probe] = record.probes;
  const optional =
    isAtLeast(profile, 'light') && dtype === 'float32' ? [...Object.values(tileConfigs), ...ODD_TILES] : [];
  for (const tile of new Set([...profile.tiles, ...optional])) {
    const [m, n, k] = [tile.blockM, tile.blockN, 2 * tile.blockK].map((size) => Math.min(size, 128) + 1);
    const problemAt = (sizes: object, settings = {}): Problem =>
      vary(probe.problem(dtype, { ...probe.sizes, ...sizes }), { settings: { tile, ...settings } });
    const plan = (): void => expectEqual(planProblem(device, problemAt({})).sku.tile, { ...tile }, 'the forced tile');
    if (profile.tiles.includes(tile)) plan();
    else if (!(await isAccepted('LIMIT_EXCEEDED', plan))) continue;
    const isMatmul = record.name === 'matmul';
    await checkProblem(context, problemAt(isMatmul ? { m, n, k } : { n }), 'chosen');
    if (isAtLeast(profile, 'light')) await checkProblem(context, problemAt({ m }, { accumulation: 'sequential' }));
  }
}

/** A cap must be met if any candidate meets it, and otherwise met or refused. */
async function checkWorkspace(context: Context, record: OperationRecord): Promise<void> {
  const { device, profile } = context;
  const dtype = profile.dtypes[record.name].includes('float16') && isAtLeast(profile, 'light') ? 'float16' : 'float32';
  const probes = record.probes.filter(({ sweeps }) => sweeps).slice(0, byEffort(profile, 1, 2, 8, Infinity));
  for (const probe of probes) {
    const problem = probe.problem(dtype, { ...probe.sizes, k: probe.sizes.k * byEffort(profile, 1, 8) });
    const chosen = planProblem(device, problem);
    const needs = chosen.candidates.map((sku) => planProblem(device, problem, sku).workspaceBytes);
    for (const maxWorkspaceBytes of new Set([0, Math.min(...needs), Math.max(chosen.workspaceBytes - 1, 0)])) {
      const capped = vary(problem, { settings: { maxWorkspaceBytes } });
      const isMet = await isAccepted('LIMIT_EXCEEDED', () => planProblem(device, capped));
      expectTrue(
        isMet || maxWorkspaceBytes < Math.min(...needs),
        `a cap of ${maxWorkspaceBytes} bytes finds the kernel within it`,
      );
      if (isMet) await checkProblem(context, capped, 'chosen');
    }
    await expectError('INVALID_ARGUMENT', 'an unknown sku', () => planProblem(device, problem, 'no_such_kernel'));
  }
}

export function requestCases(profile: FullProfile, record: OperationRecord): NamedCheck[] {
  const { name: operation } = record;
  const floats = dtypesFrom(profile, operation, 'light').filter(
    (dtype) => !isIntegral(dtype) || isAtLeast(profile, 'standard'),
  );
  const cases = [
    ...each(`${operation}/sequential`, floats, (context, dtype) => checkSequential(context, record, dtype)),
    ...each(`${operation}/tiles`, dtypesFrom(profile, operation, 'standard'), (context, dtype) =>
      checkTiles(context, record, dtype),
    ),
  ];
  if (profile.dtypes[operation].includes('float32'))
    cases.push([`${operation}/workspace`, (context) => checkWorkspace(context, record)]);
  return cases;
}
