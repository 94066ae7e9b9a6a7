// Seeded random problems: any shape, with any views, epilogue and accumulation, on every kernel that takes it.
import { accumulatorDType, type DType } from '@warpweft/dtype';
import { partsOf } from '@warpweft/dtype/internal';

import type { Family } from '../families/family.js';
import { each, type Context, type NamedCheck } from '../harness/case.js';
import { checkProblem } from '../harness/check-problem.js';
import { ARRANGEMENTS, type ViewTraits } from '../harness/placement.js';
import { costOf, vary, type OperandTraits, type Problem, type Variation } from '../harness/problem.js';
import { byEffort, dtypesFrom, type FullProfile } from '../harness/profile.js';
import type { Random } from '../harness/random.js';
import { activationsOf, factorsOf, outDTypesOf } from './epilogues.js';

export function randomView(random: Random, dtype: DType): ViewTraits {
  return {
    arrangement: random.chance(0.5) ? random.pick(ARRANGEMENTS) : undefined,
    conjugate: partsOf(dtype) === 2 && random.chance(0.3),
  };
}

function randomInput(random: Random, dtype: DType): OperandTraits {
  const repeats = random.chance(0.1) ? [random.integer(-3, 0)] : undefined;
  return { ...randomView(random, dtype), constant: random.chance(0.3), repeats };
}

function randomVariation(random: Random, { dtype, operation, inputs }: Problem): Variation {
  const maybe = <T>(probability: number, value: T): T | undefined => (random.chance(probability) ? value : undefined);
  const views = { inputs: inputs.map(() => randomInput(random, dtype)), out: randomView(random, dtype) };
  if (operation === 'im2col') return views;
  if (operation === 'col2im') return { ...views, settings: { accumulate: random.chance(0.4) } };

  const outDType = random.chance(0.5) ? dtype : random.pick(outDTypesOf(dtype));
  const biasDType = random.pick([dtype, outDType, accumulatorDType(dtype)]);
  const addend = maybe(
    0.3,
    random.chance(0.4) ? ('out' as const) : { ...randomInput(random, dtype), rank: random.integer(0, 5) },
  );
  const { alpha, beta } = factorsOf(dtype);
  return {
    ...views,
    bias: maybe(0.4, { ...randomInput(random, dtype), dtype: biasDType }),
    addend,
    settings: {
      outDType,
      alpha: maybe(0.2, alpha),
      beta: addend && maybe(0.5, beta),
      activation: maybe(0.4, random.chance(0.5) ? activationsOf(dtype).at(0) : random.pick(activationsOf(dtype))),
      accumulation: maybe(0.3, 'sequential' as const),
    },
  };
}

async function checkRandomProblems(context: Context, family: Family, dtype: DType): Promise<void> {
  const { profile, random } = context;
  const count = dtype === 'float32' ? byEffort(profile, 2, 10, 60, 2000) : byEffort(profile, 0, 2, 10, 400);
  const [maxSize, budget] = [
    byEffort(profile, 12, 40, 150, 400),
    byEffort(profile, 2 ** 16, 2 ** 18, 2 ** 20, 2 ** 23),
  ];
  for (let checked = 0; checked < count;) {
    const problem = family.random(random, dtype, maxSize);
    if (costOf(problem) > budget) continue;
    await checkProblem(
      context,
      vary(problem, randomVariation(random, problem)),
      byEffort(profile, 'chosen', 'chosen', 'every'),
    );
    checked++;
  }
}

export function propertyCases(profile: FullProfile, family: Family): NamedCheck[] {
  return each(`${family.operation}/random`, dtypesFrom(profile, family.operation, 'light'), (context, dtype) =>
    checkRandomProblems(context, family, dtype),
  );
}
