// The epilogue's factor for each column or channel, which also turns a product of 8-bit integers into floats.
import type { DType } from '@warpweft/dtype';
import { isIntegral, kindOf } from '@warpweft/dtype/internal';

import { expectError } from '../harness/assertions.js';
import { each, type Context, type NamedCheck } from '../harness/case.js';
import { checkProblem } from '../harness/check-problem.js';
import { byEffort, isAtLeast, type FullProfile } from '../harness/effort.js';
import { choiceOf } from '../harness/planning.js';
import { costOf, vary, type Variation } from '../harness/problem.js';
import type { OperationRecord } from '../harness/record.js';
import { findKernels } from '../harness/search.js';
import { scaledBy } from './special-values.js';

/** The first has all of the epilogue. Integer sums are scaled down to where an activation bends. */
function variationsOf(dtype: DType): Variation[] {
  const scale = isIntegral(dtype) ? scaledBy(2 ** -14) : {};
  const outDType = dtype === 'float64' ? dtype : 'bfloat16';
  return [
    {
      scale,
      bias: { dtype: dtype === 'float64' ? dtype : 'float32' },
      inPlace: 'addend',
      settings: { alpha: 1.7, beta: -0.3, activation: 'gelu' },
    },
    { scale },
    {
      scale: { ...scale, arrangement: 'stepped', constant: true },
      inputs: [{}, { constant: true }],
      bias: { dtype: outDType },
      settings: { outDType },
    },
    { scale: { ...scale, repeats: [0] }, out: { arrangement: 'reversed' }, settings: { accumulation: 'sequential' } },
  ];
}

/** Past one block of columns, and then of rows and terms too. */
const GROWTH = [{ n: 300 }, { m: 70, n: 70, k: 600 }];

async function checkScale(context: Context, record: OperationRecord, dtype: DType): Promise<void> {
  const { device, profile } = context;
  const [first] = record.probes;
  const isMain = dtype === 'float32' || dtype === 'int8';
  for (const [index, variation] of variationsOf(dtype)
    .slice(0, byEffort(profile, 1, 3, Infinity))
    .entries()) {
    await checkProblem(context, vary(first.problem(dtype, first.sizes), variation), index === 1 ? 'every' : 'chosen');
    if (!isAtLeast(profile, isMain && index === 0 ? 'light' : isMain ? 'standard' : 'thorough')) continue;
    for (const { probe, problem, kernels } of findKernels(context, record, dtype, variation)) {
      await checkProblem(context, problem, kernels);
      for (const growth of index === 0 ? GROWTH : []) {
        const grown = vary(probe.problem(dtype, { ...probe.sizes, ...growth }), variation);
        if (costOf(grown) > byEffort(profile, 0, 2 ** 20, 2 ** 23)) continue;
        await checkProblem(
          context,
          grown,
          choiceOf(device, grown).candidates.filter((name) => kernels.includes(name)),
        );
      }
    }
  }
}

export function scaleCases(profile: FullProfile, record: OperationRecord): NamedCheck[] {
  const {
    name,
    probes: [probe],
  } = record;
  const supported = profile.dtypes[name];
  if (profile.revision < 3 || name.endsWith('Grad')) return [];
  const takesScale = (dtype: DType): boolean => kindOf(dtype) === 'float' || dtype === 'int8' || dtype === 'uint8';
  const due = supported.filter(
    (dtype) => dtype === 'float32' || dtype === 'int8' || (takesScale(dtype) && isAtLeast(profile, 'light')),
  );
  const checkRefusals = async ({ device }: Context): Promise<void> => {
    for (const dtype of supported.filter((each) => !takesScale(each))) {
      const problem = vary(probe.problem(dtype, probe.sizes), { scale: {} });
      await expectError('UNSUPPORTED_DTYPE', `a scale in ${dtype}`, () => choiceOf(device, problem));
    }
  };
  const cases = each(`${name}/scale`, due, (context, dtype) => checkScale(context, record, dtype));
  return supported.every(takesScale) ? cases : [...cases, [`${name}/scale/errors`, checkRefusals]];
}
