// NaN, infinity and subnormals, where arithmetic is IEEE's. A NaN must reach every sum that it is a term of, and no
// other. An infinity must meet a zero in the padding of a forward convolution, and never one that a kernel made up.
import { type DType } from '@warpweft/dtype';
import { isIntegral, kindOf } from '@warpweft/dtype/internal';

import { VariationChecker } from '../harness/search.js';
import { hasEpilogue, type OperationRecord } from '../harness/record.js';
import { each, type Context, type NamedCheck } from '../harness/case.js';
import type { Fill, OperandTraits, Variation } from '../harness/problem.js';
import { byEffort, dtypesFrom, isAtLeast, type FullProfile } from '../harness/effort.js';
import type { Random } from '../harness/random.js';
import { floatArray } from '../reference/elementwise.js';
import type { HostArray } from '../reference/host-array.js';

/** Changes each value of a float operand, and leaves any other as it is. */
export function mapped(change: (value: number, index: number, array: HostArray, random: Random) => number): Fill {
  return (array, random) => {
    const { dtype, shape, values } = array;
    if (isIntegral(dtype)) return array;
    return floatArray(dtype, shape, (index) => change(values[index] as number, index, array, random));
  };
}

/** `where` is a fraction of the way through the operand. */
export function planted(special: number, where?: number): OperandTraits {
  return {
    fill: (array, random) => {
      const position = Math.round((where ?? random.fraction()) * (array.values.length - 1));
      return mapped((value, index) => (index === position ? special : value))(array, random);
    },
  };
}

export function scaledBy(factor: number): OperandTraits {
  return { fill: mapped((value) => factor * value) };
}

const SMALLEST_NORMALS: Partial<Record<DType, number>> = {
  float64: 2 ** -1022,
  float32: 2 ** -126,
  bfloat16: 2 ** -126,
  float16: 2 ** -14,
  float8_e5m2: 2 ** -14,
  float8_e4m3fn: 2 ** -6,
};

export const subnormal: OperandTraits = {
  fill: /* @__PURE__ */ mapped((value, _, { dtype }) => value * (SMALLEST_NORMALS[dtype] ?? 0)),
};

async function checkSpecialValues(context: Context, record: OperationRecord, dtype: DType): Promise<void> {
  const { profile } = context;
  const variations: Variation[] = [
    { inputs: [planted(NaN), planted(Infinity, 0)] },
    { inputs: [planted(-Infinity, 1)] },
    { inputs: [subnormal], settings: hasEpilogue(record) ? { accumulation: 'sequential' } : {} },
    { inputs: [planted(NaN, 0), { constant: true }] },
    { inputs: [planted(Infinity), { constant: true }] },
    { inputs: [{}, { ...planted(-Infinity, 1), constant: true }] },
    { inputs: [{}, planted(NaN)] },
    ...(record.specialValues?.(profile, dtype) ?? []),
  ];
  const checker = new VariationChecker(context, record, dtype);
  const onEveryKernel = dtype === 'float32' || isAtLeast(profile, 'thorough') ? Infinity : 3;
  for (const [index, variation] of variations.slice(0, byEffort(profile, 1, 3, Infinity)).entries()) {
    await checker.check(variation, index < onEveryKernel ? 'every' : 'some');
  }
}

export function specialValueCases(profile: FullProfile, record: OperationRecord): NamedCheck[] {
  const floats = dtypesFrom(profile, record.name, 'light').filter((dtype) => kindOf(dtype) === 'float');
  return each(`${record.name}/special-values`, profile.strictIeee ? floats : [], (context, dtype) =>
    checkSpecialValues(context, record, dtype),
  );
}
