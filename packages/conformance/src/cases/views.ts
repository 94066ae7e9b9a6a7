// Operands and results that are transposed, strided, unaligned, broadcast, conjugated or constant.
import type { DType } from '@warpweft/dtype';
import { partsOf } from '@warpweft/dtype/internal';

import { VariationChecker, type Family } from '../families/family.js';
import { each, type Context, type NamedCheck } from '../harness/case.js';
import { ARRANGEMENTS, type Arrangement } from '../harness/placement.js';
import type { Variation } from '../harness/problem.js';
import { byEffort, dtypesFrom, isAtLeast, type FullProfile } from '../harness/profile.js';

function arranged(first: Arrangement, second: Arrangement, out: Arrangement, constant = false): Variation {
  return {
    inputs: [{ arrangement: first }, { arrangement: second, constant }],
    out: { arrangement: out },
  };
}

const MIXED: readonly Variation[] = [
  arranged('stepped', 'transposed', 'padded'),
  arranged('transposed', 'offset', 'reversed', true),
  arranged('padded', 'stepped', 'stepped', true),
  arranged('offset', 'padded', 'offset'),
  { inputs: [{ repeats: [-1] }, { repeats: [0] }] },
  {
    inputs: [
      { repeats: [0], constant: true },
      { repeats: [-1], constant: true },
    ],
  },
];

/** Each operand in each arrangement beside dense ones, which leaves the fast paths open, and then all three in it. */
const SYSTEMATIC: readonly Variation[] = /* @__PURE__ */ ARRANGEMENTS.filter((name) => name !== 'dense').flatMap(
  (name) => [
    arranged(name, 'dense', 'dense'),
    arranged('dense', name, 'dense'),
    arranged('dense', name, 'dense', true),
    arranged('dense', 'dense', name),
    arranged(name, name, name),
  ],
);

/** Every choice of which of the five operands are conjugated. */
function conjugations(): Variation[] {
  return Array.from({ length: 32 }, (_, bits): Variation => {
    const [a, b, bias, addend, out] = [1, 2, 4, 8, 16].map((bit) => ({ conjugate: (bits & bit) !== 0 }));
    return { inputs: [a, { ...b, constant: bits % 3 === 0 }], bias, addend, out };
  });
}

async function checkViews(context: Context, family: Family, dtype: DType): Promise<void> {
  const { profile } = context;
  const checker = new VariationChecker(context, family, dtype);
  const isMain = dtype === 'float32';
  for (const variation of MIXED.slice(
    0,
    isMain ? byEffort(profile, 1, Infinity) : byEffort(profile, 0, 1, 3, Infinity),
  )) {
    await checker.check(variation, byEffort(profile, 'chosen', 'every'));
  }
  if (!isAtLeast(profile, 'standard')) return;
  const isDeep = isAtLeast(profile, 'thorough');
  for (const variation of isMain || isDeep ? SYSTEMATIC : []) await checker.check(variation, 'every');
  for (const variation of partsOf(dtype) === 2 ? conjugations() : [])
    await checker.check(variation, isDeep ? 'every' : 'some');
}

export function viewCases(profile: FullProfile, family: Family): NamedCheck[] {
  return each(`${family.operation}/views`, dtypesFrom(profile, family.operation, 'light'), (context, dtype) =>
    checkViews(context, family, dtype),
  );
}
