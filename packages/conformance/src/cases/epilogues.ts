// Every step of the epilogue, for every dtype and every dtype of the result.
import { accumulatorDType, type DType } from '@warpweft/dtype';
import { isIntegral, partsOf } from '@warpweft/dtype/internal';
import type { Activation } from '@warpweft/gemm';

import { VariationChecker, type Family, type Reach } from '../families/family.js';
import { each, type Context, type NamedCheck } from '../harness/case.js';
import type { OperandTraits, Variation } from '../harness/problem.js';
import { byEffort, dtypesFrom, isAtLeast, type FullProfile } from '../harness/profile.js';
import { namedActivations } from '../reference/activation.js';
import { floatArray } from '../reference/elementwise.js';

export function outDTypesOf(dtype: DType): DType[] {
  const accumulator = accumulatorDType(dtype);
  return [
    ...new Set<DType>([dtype, accumulator, ...(accumulator === 'float32' ? (['float16', 'bfloat16'] as const) : [])]),
  ];
}

export function activationsOf(dtype: DType): Activation[] {
  if (partsOf(dtype) === 2) return [];
  return isIntegral(dtype) ? ['relu'] : [...namedActivations, { leakyRelu: 0.1 }, { leakyRelu: -2 }];
}

export function factorsOf(dtype: DType): { alpha: number; beta: number } {
  return isIntegral(dtype) ? { alpha: -3, beta: 5 } : { alpha: 1.7, beta: -0.3 };
}

/** All of the epilogue at once. */
function whole(dtype: DType, outDType: DType): Variation {
  const activation = isIntegral(dtype) ? 'relu' : activationsOf(dtype).find((name) => name === 'gelu');
  return { bias: {}, addend: 'out', settings: { ...factorsOf(dtype), activation, outDType } };
}

const notANumber: OperandTraits['fill'] = (array) =>
  isIntegral(array.dtype) ? array : floatArray(array.dtype, array.shape, () => NaN);

function steps(dtype: DType, outDType: DType): Variation[] {
  const { alpha, beta } = factorsOf(dtype);
  const variations: Variation[] = [
    {},
    { settings: { alpha } },
    { bias: {}, settings: { alpha: 0 } },
    ...[...new Set([dtype, outDType, accumulatorDType(dtype)])].map((biasDType) => ({ bias: { dtype: biasDType } })),
    { bias: { arrangement: 'stepped', constant: true }, addend: { arrangement: 'reversed' } },
    { bias: { repeats: [0] }, addend: { rank: 1 }, settings: { beta } },
    { addend: { repeats: [-1] }, settings: { alpha } },
    { addend: { rank: 0 }, out: { arrangement: 'transposed' } },
    { addend: 'out' },
    { addend: 'out', out: { arrangement: 'stepped' }, settings: { alpha, beta } },
    { addend: { fill: notANumber }, settings: { beta: 0 } },
    { addend: 'out', out: { fill: notANumber }, settings: { beta: 0 } },
  ];
  return variations.map((variation) => ({ ...variation, settings: { ...variation.settings, outDType } }));
}

/** Scaled so that the arguments reach both tails of the activation, and 6. */
function activated(dtype: DType, outDType: DType): Variation[] {
  return activationsOf(dtype).map((activation) => ({ bias: {}, settings: { alpha: 3, activation, outDType } }));
}

/** Every kernel meets the whole epilogue in every pair of dtypes, but each step alone only in float32. */
async function checkEpilogues(context: Context, family: Family, dtype: DType): Promise<void> {
  const { profile } = context;
  const checker = new VariationChecker(context, family, dtype);
  for (const outDType of isAtLeast(profile, 'light') ? outDTypesOf(dtype) : [dtype]) {
    const isMain = dtype === 'float32' && outDType === dtype;
    await checker.check(whole(dtype, outDType), isMain || isAtLeast(profile, 'standard') ? 'every' : 'chosen');
    const isDue = isMain || family.operation === 'matmul' || outDType === dtype || isAtLeast(profile, 'thorough');
    if (!isDue || !isAtLeast(profile, isMain ? 'light' : 'standard')) continue;
    const reach = byEffort<Reach>(
      profile,
      'chosen',
      'chosen',
      isMain ? 'every' : outDType === dtype ? 'some' : 'chosen',
      'every',
    );
    for (const variation of [...steps(dtype, outDType), ...activated(dtype, outDType)])
      await checker.check(variation, reach);
  }
}

export function epilogueCases(profile: FullProfile, family: Family): NamedCheck[] {
  const dtypes = dtypesFrom(profile, family.operation, family.operation === 'matmul' ? 'smoke' : 'light');
  return each(`${family.operation}/epilogue`, dtypes, (context, dtype) => checkEpilogues(context, family, dtype));
}
