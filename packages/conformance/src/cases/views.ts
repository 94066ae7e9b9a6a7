// Operands and results that are transposed, strided, unaligned, broadcast, conjugated, constant, in place or empty.
import type { DType } from '@warpweft/dtype';
import { partsOf } from '@warpweft/dtype/internal';

import { VariationChecker, type Coverage } from '../harness/search.js';
import { hasEpilogue, type OperationRecord } from '../harness/record.js';
import { each, inFloat32, type Context, type NamedCheck } from '../harness/case.js';
import { ARRANGEMENTS, type Arrangement } from '../harness/placement.js';
import { checkProblem } from '../harness/check-problem.js';
import type { Variation } from '../harness/problem.js';
import { byEffort, dtypesFrom, isAtLeast, type FullProfile } from '../harness/effort.js';

function arranged(first: Arrangement, second: Arrangement, out: Arrangement, constant = false): Variation {
  const others = { arrangement: second, constant };
  return { inputs: [{ arrangement: first }, others, others, others], out: { arrangement: out } };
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

/** Every choice of which of the operands are conjugated. */
function conjugations(record: OperationRecord): Variation[] {
  return Array.from({ length: hasEpilogue(record) ? 32 : 8 }, (_, bits): Variation => {
    const [a, b, out, bias, addend] = [1, 2, 4, 8, 16].map((bit) => ({ conjugate: (bits & bit) !== 0 }));
    return { inputs: [a, { ...b, constant: bits % 3 === 0 }], out, ...(hasEpilogue(record) && { bias, addend }) };
  });
}

async function checkViews(context: Context, record: OperationRecord, dtype: DType): Promise<void> {
  const { profile } = context;
  const checker = new VariationChecker(context, record, dtype);
  const isMain = dtype === 'float32';
  for (const variation of MIXED.slice(
    0,
    isMain ? byEffort(profile, 1, Infinity) : byEffort(profile, 0, 1, 3, Infinity),
  )) {
    await checker.check(variation, byEffort(profile, 'chosen', 'every'));
  }
  for (const inPlace of record.inPlace ?? []) {
    for (const arrangement of (['dense', 'stepped', 'transposed'] as const).slice(0, byEffort(profile, 1, 2, 3)))
      await checker.check({ inPlace, out: { arrangement } }, byEffort(profile, 'chosen', 'every'));
  }
  if (!isAtLeast(profile, 'standard')) return;
  const isDeep = isAtLeast(profile, 'thorough');
  for (const variation of isMain || isDeep ? SYSTEMATIC : []) await checker.check(variation, 'every');
  for (const variation of partsOf(dtype) === 2 ? conjugations(record) : [])
    await checker.check(variation, isDeep ? 'every' : 'some');
}

export function viewCases(profile: FullProfile, record: OperationRecord): NamedCheck[] {
  return each(`${record.name}/views`, dtypesFrom(profile, record.name, 'light'), (context, dtype) =>
    checkViews(context, record, dtype),
  );
}

export function emptyCases(profile: FullProfile, record: OperationRecord): NamedCheck[] {
  return inFloat32(profile, record, 'empty', async (context) => {
    for (const probe of record.probes.slice(0, byEffort(profile, 1, 4))) {
      for (const axis of record.emptyAxes)
        await checkProblem(context, probe.problem('float32', { ...probe.sizes, [axis]: 0 }), 'chosen');
    }
  });
}

/** Calls that differ only in a number, which a cached kernel must not keep. The first comes again at the end. */
export function scalarCases(profile: FullProfile, record: OperationRecord): NamedCheck[] {
  const scalars = record.scalars?.slice(0, byEffort(profile, 2, Infinity));
  if (!scalars) return [];
  return inFloat32(profile, record, 'scalars', async (context) => {
    const probes = record.plan ? record.probes : record.probes.slice(0, 1);
    const checker = new VariationChecker(context, { ...record, probes }, 'float32');
    for (const coverage of byEffort<Coverage[]>(profile, ['chosen'], ['chosen'], ['chosen', 'every']))
      for (const variation of [...scalars, scalars[0]]) await checker.check(variation, coverage);
  });
}
