// Seeded random problems: any shape, with any views, epilogue and accumulation, on every kernel that takes it.
import { type DType } from '@warpweft/dtype';
import { partsOf } from '@warpweft/dtype/internal';

import type { OperationRecord } from '../harness/record.js';
import { each, type Context, type NamedCheck } from '../harness/case.js';
import { checkProblem } from '../harness/check-problem.js';
import { ARRANGEMENTS, type ViewTraits } from '../harness/placement.js';
import { costOf, vary, type OperandTraits, type Problem, type Variation } from '../harness/problem.js';
import { byEffort, dtypesFrom, type FullProfile } from '../harness/effort.js';
import type { Random } from '../harness/random.js';

export function randomView(random: Random, dtype: DType): ViewTraits {
  return {
    arrangement: random.chance(0.5) ? random.pick(ARRANGEMENTS) : undefined,
    conjugate: partsOf(dtype) === 2 && random.chance(0.3),
  };
}

export function randomInput(random: Random, dtype: DType): OperandTraits {
  const repeats = random.chance(0.1) ? [random.integer(-3, 0)] : undefined;
  return { ...randomView(random, dtype), constant: random.chance(0.3), repeats };
}

function randomVariation({ random, profile }: Context, record: OperationRecord, problem: Problem): Variation {
  return {
    inputs: Object.values(problem.inputs).map(({ dtype }) => randomInput(random, dtype)),
    out: randomView(random, problem.dtype),
    inPlace: record.inPlace && random.chance(0.2) ? random.pick(record.inPlace) : undefined,
    ...record.randomOptions?.(random, problem, profile),
  };
}

async function checkRandomProblems(context: Context, record: OperationRecord, dtype: DType): Promise<void> {
  const { profile, random } = context;
  const count = dtype === 'float32' ? byEffort(profile, 2, 10, 60, 2000) : byEffort(profile, 0, 2, 10, 400);
  const [maxSize, budget] = [
    byEffort(profile, 12, 40, 150, 400),
    byEffort(profile, 2 ** 16, 2 ** 18, 2 ** 20, 2 ** 23),
  ];
  for (let checked = 0; checked < count;) {
    const problem = record.random(random, dtype, maxSize);
    if (costOf(problem) > budget) continue;
    await checkProblem(
      context,
      vary(problem, randomVariation(context, record, problem)),
      byEffort(profile, 'chosen', 'chosen', 'every'),
    );
    checked++;
  }
}

export function propertyCases(profile: FullProfile, record: OperationRecord): NamedCheck[] {
  return each(`${record.name}/random`, dtypesFrom(profile, record.name, 'light'), (context, dtype) =>
    checkRandomProblems(context, record, dtype),
  );
}
