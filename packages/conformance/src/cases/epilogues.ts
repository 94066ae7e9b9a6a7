// Every step of the epilogue, for every dtype and every dtype of the result.
import { accumulatorDType, type DType } from '@warpweft/dtype';
import { isIntegral, partsOf } from '@warpweft/dtype/internal';
import type { Activation } from '@warpweft/gemm';

import { VariationChecker, type Coverage } from '../harness/search.js';
import type { OperationRecord } from '../harness/record.js';
import { each, type Context, type NamedCheck } from '../harness/case.js';
import type { OperandTraits, Variation } from '../harness/problem.js';
import { byEffort, dtypesFrom, isAtLeast, type FullProfile } from '../harness/effort.js';
import { namedActivations } from '../reference/activation.js';
import { floatArray } from '../reference/elementwise.js';

export function outDTypesOf(dtype: DType): DType[] {
  const accumulator = accumulatorDType(dtype);
  return [
    ...new Set<DType>([dtype, accumulator, ...(accumulator === 'float32' ? (['float16', 'bfloat16'] as const) : [])]),
  ];
}

export function activationsOf(profile: FullProfile, dtype: DType): Activation[] {
  if (partsOf(dtype) === 2) return [];
  const named = namedActivations.filter((name) => profile.revision > 1 || !name.startsWith('hard'));
  return isIntegral(dtype) ? ['relu'] : [...named, { leakyRelu: 0.1 }, { leakyRelu: -2 }];
}

export function factorsOf(dtype: DType): { alpha: number; beta: number } {
  return isIntegral(dtype) ? { alpha: -3, beta: 5 } : { alpha: 1.7, beta: -0.3 };
}

/** All of the epilogue at once. */
function whole(dtype: DType, outDType: DType): Variation {
  const activation = isIntegral(dtype) ? 'relu' : partsOf(dtype) === 1 ? 'gelu' : undefined;
  return { bias: {}, inPlace: 'addend', settings: { ...factorsOf(dtype), activation, outDType } };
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
    { inPlace: 'addend' },
    { inPlace: 'addend', out: { arrangement: 'stepped' }, settings: { alpha, beta } },
    { addend: { fill: notANumber }, settings: { beta: 0 } },
    { inPlace: 'addend', out: { fill: notANumber }, settings: { beta: 0 } },
  ];
  return variations.map((variation) => ({ ...variation, settings: { ...variation.settings, outDType } }));
}

/** Scaled so that the arguments reach both tails of the activation, and 6. */
function activated(profile: FullProfile, dtype: DType, outDType: DType): Variation[] {
  return activationsOf(profile, dtype).map((activation) => ({
    bias: {},
    settings: { alpha: 3, activation, outDType },
  }));
}

/** Every kernel meets the whole epilogue in every pair of dtypes, but each step alone only in float32. */
async function checkEpilogues(context: Context, record: OperationRecord, dtype: DType): Promise<void> {
  const { profile } = context;
  const checker = new VariationChecker(context, record, dtype);
  for (const outDType of isAtLeast(profile, 'light') ? outDTypesOf(dtype) : [dtype]) {
    const isMain = dtype === 'float32' && outDType === dtype;
    await checker.check(whole(dtype, outDType), isMain || isAtLeast(profile, 'standard') ? 'every' : 'chosen');
    const isDue = isMain || record.name === 'matmul' || outDType === dtype || isAtLeast(profile, 'thorough');
    if (!isDue || !isAtLeast(profile, isMain ? 'light' : 'standard')) continue;
    const coverage = byEffort<Coverage>(
      profile,
      'chosen',
      'chosen',
      isMain ? 'every' : outDType === dtype ? 'some' : 'chosen',
      'every',
    );
    for (const variation of [...steps(dtype, outDType), ...activated(profile, dtype, outDType)])
      await checker.check(variation, coverage);
  }
}

export function epilogueCases(profile: FullProfile, record: OperationRecord): NamedCheck[] {
  const dtypes = dtypesFrom(profile, record.name, record.name === 'matmul' ? 'smoke' : 'light');
  return each(`${record.name}/epilogue`, dtypes, (context, dtype) => checkEpilogues(context, record, dtype));
}
