// copy, cast and add.
import { byteWidth, dtypes, type DType } from '@warpweft/dtype';
import { isIntegral, partsOf } from '@warpweft/dtype/internal';
import { add } from '@warpweft/tensor';

import { expectBytes, expectEqual, expectError, expectTrue, explaining, isAccepted } from '../harness/assertions.js';
import { exactly, expectWithin } from '../harness/bounds.js';
import { each, type Context, type NamedCheck } from '../harness/case.js';
import { ARRANGEMENTS, consume, Placement, type Arrangement, type ViewTraits } from '../harness/placement.js';
import { byEffort, dtypesFrom, isAtLeast, type FullProfile } from '../harness/profile.js';
import { randomArray } from '../harness/random.js';
import { gatherElements } from '../reference/elements.js';
import * as reference from '../reference/elementwise.js';
import { broadcast, offsetsOf, type HostArray, type Shape } from '../reference/host-array.js';
import { castValues } from './cast-values.js';
import { randomView } from './properties.js';

// prettier-ignore
const SHAPES: readonly Shape[] = [[3, 5, 7], [], [67], [0, 3], [33, 35], [2, 1, 2, 3, 2, 2, 1, 3], [2, 3, 4, 17], [1]];
const LARGE: Shape = [3, 201, 223];

/** Runs `body`, which may place arrays through `keep`, and disposes them. */
async function placing(
  what: object,
  body: (keep: (placement: Placement) => Placement) => Promise<void>,
): Promise<void> {
  const placements: Placement[] = [];
  try {
    await explaining(
      () => JSON.stringify(what),
      () => body((placement) => (placements.push(placement), placement)),
    );
  } finally {
    for (const placement of placements) placement.dispose();
  }
}

function shapesFor(profile: FullProfile, dtype: DType): Shape[] {
  const isLargeDue = isAtLeast(profile, 'standard') && ['float32', 'bfloat16'].includes(dtype);
  return [
    ...SHAPES.slice(0, byEffort(profile, dtype === 'float32' ? 4 : 1, 6, Infinity)),
    ...(isLargeDue ? [LARGE] : []),
  ];
}

async function checkCopy(
  { device, random }: Context,
  dtype: DType,
  shape: Shape,
  [from, to]: ViewTraits[],
): Promise<void> {
  const array = randomArray(random, dtype, shape);
  const expected = exactly(array, { signedZeros: true });
  await placing({ shape, from, to }, async (keep) => {
    const source = keep(Placement.input(device, array, from));
    const [copied, written] = [0, 1].map(() => keep(Placement.output(device, { dtype, shape }, to)));
    expectTrue(source.tensor.copy({ out: copied.tensor }) === copied.tensor, 'copy returns out');
    expectWithin(await copied.read(), expected);
    expectWithin(await consume(source.tensor.copy()), expected);
    written.tensor.write(await source.tensor.read());
    expectWithin(await written.read(), expected);
    await source.expectUntouched('the source');
  });
}

/** Any bytes, so also NaNs of every payload. */
async function checkCopyKeepsBits({ device, random }: Context, dtype: DType): Promise<void> {
  const [rows, columns, width] = [37, 29, byteWidth(dtype)];
  const isExponent = (index: number): boolean => index % (3 * width) < width && index % width >= width - 2;
  const bytes = random
    .bytes(rows * columns * width)
    .map((byte, index) => (dtype === 'bool' ? byte & 1 : isExponent(index) ? byte | 0xf7 : byte));
  const tensor = device.fromBytes(bytes, { shape: [rows, columns], dtype });
  const transposed = gatherElements(bytes, offsetsOf([columns, rows], [1, columns]), width);
  expectBytes(await tensor.transpose().readBytes(), transposed, 'a transposed copy');
  tensor.dispose();
}

async function checkCopies(context: Context, dtype: DType): Promise<void> {
  const { profile, random } = context;
  for (const shape of shapesFor(profile, dtype)) {
    const drawn = dtype === 'float32' ? ARRANGEMENTS : [random.pick(ARRANGEMENTS), random.pick(ARRANGEMENTS)];
    const arrangements = byEffort<readonly Arrangement[]>(profile, [], [], drawn, ARRANGEMENTS);
    await checkCopy(context, dtype, shape, [{ arrangement: 'transposed' }, { arrangement: 'padded' }]);
    for (const arrangement of shape === LARGE ? [] : arrangements) {
      await checkCopy(context, dtype, shape, [{ ...randomView(random, dtype), constant: true }, { arrangement }]);
      await checkCopy(context, dtype, shape, [{ arrangement }, randomView(random, dtype)]);
    }
  }
  if (isAtLeast(profile, 'light'))
    await checkCopy(context, dtype, [5, 3], [{ conjugate: true }, { arrangement: 'stepped' }]);
  await checkCopyKeepsBits(context, dtype);
}

async function checkCast(
  { device, profile }: Context,
  array: HostArray,
  target: DType,
  traits: ViewTraits,
): Promise<void> {
  await placing({ target, ...traits }, async (keep) => {
    const { tensor } = keep(Placement.input(device, array, traits));
    if (partsOf(array.dtype) > partsOf(target))
      return expectError('UNSUPPORTED_DTYPE', 'complex to real', () => tensor.cast(target));
    const check = async (): Promise<void> => {
      const result = await consume(tensor.cast(target));
      expectEqual(result.dtype, target, 'the dtype');
      expectWithin(result, exactly(reference.cast(array, target), { signedZeros: profile.strictIeee }));
    };
    const isRequired =
      target === array.dtype || [array.dtype, target].every((dtype) => profile.dtypes.cast.includes(dtype));
    await (isRequired ? check() : isAccepted('UNSUPPORTED_DTYPE', check));
  });
}

/** Each pair of dtypes is a kernel of its own on a GPU, so a smoke test goes only to and from float32. */
async function checkCasts(context: Context, dtype: DType): Promise<void> {
  const { profile, random } = context;
  const { strictIeee } = profile;
  const edges = castValues(random, dtype, { strictIeee, exhaustive: isAtLeast(profile, 'thorough') });
  for (const target of dtype === 'float32' || isAtLeast(profile, 'light') ? dtypes : (['float32'] as const)) {
    await checkCast(context, edges, target, {});
    if (!isAtLeast(profile, 'standard')) continue;
    await checkCast(context, randomArray(random, dtype, [3, 19, 5]), target, {
      arrangement: 'reversed',
      conjugate: true,
    });
    await checkCast(context, edges, target, { arrangement: 'stepped' });
  }
  if (isAtLeast(profile, 'standard') && byteWidth(dtype) === 2 && !isIntegral(dtype)) {
    await checkCast(context, castValues(random, dtype, { strictIeee, exhaustive: true }), 'float32', {
      arrangement: 'offset',
    });
  }
}

async function checkAdd({ device }: Context, [a, b]: HostArray[], traits: ViewTraits[]): Promise<void> {
  const sum = reference.add(a, b);
  await placing({ a: a.shape, b: b.shape, traits }, async (keep) => {
    const [left, right] = [a, b].map((array, index) => keep(Placement.input(device, array, traits[index])).tensor);
    const out = keep(Placement.output(device, { dtype: a.dtype, shape: sum.shape }, traits[2]));
    expectTrue(add(left, right, { out: out.tensor }) === out.tensor, 'add returns out');
    expectWithin(await out.read(), exactly(sum));
    expectWithin(await consume(add(right, left)), exactly(sum));

    const [first, second] = [a, b].map((array) =>
      keep(Placement.output(device, broadcast(array, sum.shape), traits[2])),
    );
    add(first.tensor, right, { out: first.tensor });
    add(left, second.tensor, { out: second.tensor });
    expectWithin(await first.read(), exactly(sum));
    expectWithin(await second.read(), exactly(sum));
  });
}

async function checkAdds(context: Context, dtype: DType): Promise<void> {
  const { profile, random } = context;
  const arrays = (...shapes: Shape[]): HostArray[] => shapes.map((shape) => randomArray(random, dtype, shape));
  for (const shape of shapesFor(profile, dtype)) {
    await checkAdd(context, arrays(shape, shape), []);
    if (shape === LARGE) continue;
    for (let round = 0; round < byEffort(profile, 0, 1, 2, 20); round++) {
      const part = (): Shape => shape.slice(random.integer(0, 1)).map((extent) => (random.chance(0.3) ? 1 : extent));
      await checkAdd(
        context,
        arrays(part(), part()),
        [0, 1, 2].map(() => randomView(random, dtype)),
      );
    }
  }
  if (!profile.strictIeee || !isAtLeast(profile, 'light')) return;
  const edges = castValues(random, dtype, { strictIeee: true, exhaustive: false });
  for (const other of [edges, { ...edges, values: edges.values.toReversed() }])
    await checkAdd(context, [edges, other], []);
}

export function elementwiseCases(profile: FullProfile): NamedCheck[] {
  const oneOfEachWidth: DType[] = ['uint8', 'float16', 'float32', 'int64', 'complex128'];
  return [
    ...each('copy', byEffort<readonly DType[]>(profile, oneOfEachWidth, dtypes), checkCopies),
    ...each('cast', byEffort(profile, profile.dtypes.cast, dtypes), checkCasts),
    ...each('add', dtypesFrom(profile, 'add', 'light'), checkAdds),
  ];
}
