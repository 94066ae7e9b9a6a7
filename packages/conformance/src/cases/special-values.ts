// NaN, infinity and subnormals, where arithmetic is IEEE's. A NaN must reach every sum that it is a term of, and no
// other. An infinity must meet a zero in the padding of a forward convolution, and never one that a kernel made up.
import { accumulatorDType, type DType } from '@warpweft/dtype';
import { kindOf } from '@warpweft/dtype/internal';

import { VariationChecker, type Family } from '../families/family.js';
import { each, type Context, type NamedCheck } from '../harness/case.js';
import { isFold } from '../harness/operations.js';
import type { OperandTraits, Variation } from '../harness/problem.js';
import { byEffort, dtypesFrom, isAtLeast, type FullProfile } from '../harness/profile.js';
import { floatArray } from '../reference/elementwise.js';
import { activationsOf } from './epilogues.js';

/** `where` is a fraction of the way through the operand. */
function planted(value: number, where?: number): OperandTraits {
  return {
    fill: ({ dtype, shape, values }, random) => {
      const position = Math.round((where ?? random.fraction()) * (values.length - 1));
      return floatArray(dtype, shape, (index) => (index === position ? value : (values[index] as number)));
    },
  };
}

function scaledBy(factor: number): OperandTraits {
  return {
    fill: ({ dtype, shape, values }) => floatArray(dtype, shape, (index) => factor * (values[index] as number)),
  };
}

const SMALLEST_NORMALS: Partial<Record<DType, number>> = {
  float64: 2 ** -1022,
  float32: 2 ** -126,
  bfloat16: 2 ** -126,
  float16: 2 ** -14,
  float8_e5m2: 2 ** -14,
  float8_e4m3fn: 2 ** -6,
};

async function checkSpecialValues(context: Context, family: Family, dtype: DType): Promise<void> {
  const { profile } = context;
  const isProduct = !isFold(family.operation);
  const subnormal = scaledBy(SMALLEST_NORMALS[dtype] ?? 0);
  const variations: Variation[] = [
    { inputs: [planted(NaN), planted(Infinity, 0)] },
    { inputs: [planted(-Infinity, 1)] },
    { inputs: [subnormal], settings: isProduct ? { accumulation: 'sequential' } : {} },
    { inputs: [planted(NaN, 0), { constant: true }] },
    { inputs: [planted(Infinity), { constant: true }] },
    { inputs: [{}, { ...planted(-Infinity, 1), constant: true }] },
    { inputs: [{}, planted(NaN)] },
  ];
  if (isProduct && isAtLeast(profile, 'standard')) {
    const inputs = [planted(NaN), planted(Infinity)];
    const activations = family.operation === 'matmul' || dtype === 'float32' ? activationsOf(dtype) : [];
    variations.push(
      ...activations.map((activation) => ({ inputs, settings: { activation } })),
      { inputs: [{}, subnormal], settings: { accumulation: 'sequential', outDType: accumulatorDType(dtype) } },
      { bias: planted(NaN), addend: planted(-Infinity), settings: { activation: 'relu' } },
      { inputs: [scaledBy(200), scaledBy(200)] }, // past the range of float16 and float8
    );
  }
  const checker = new VariationChecker(context, family, dtype);
  const onEveryKernel = dtype === 'float32' || isAtLeast(profile, 'thorough') ? Infinity : 3;
  for (const [index, variation] of variations.slice(0, byEffort(profile, 1, 3, Infinity)).entries()) {
    await checker.check(variation, index < onEveryKernel ? 'every' : 'some');
  }
}

export function specialValueCases(profile: FullProfile, family: Family): NamedCheck[] {
  const floats = dtypesFrom(profile, family.operation, 'light').filter((dtype) => kindOf(dtype) === 'float');
  return each(`${family.operation}/special-values`, profile.strictIeee ? floats : [], (context, dtype) =>
    checkSpecialValues(context, family, dtype),
  );
}
