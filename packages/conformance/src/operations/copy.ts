// copy and cast.
import { byteWidth, dtypes, type DType } from '@warpweft/dtype';
import { isIntegral, partsOf } from '@warpweft/dtype/internal';
import type { Tensor } from '@warpweft/tensor';

import { randomView } from '../cases/properties.js';
import { expectBytes, expectError, isAccepted } from '../harness/assertions.js';
import { exactly } from '../harness/bounds.js';
import { each, type Context, type NamedCheck } from '../harness/case.js';
import { checkProblem } from '../harness/check-problem.js';
import { byEffort, isAtLeast, type FullProfile } from '../harness/effort.js';
import { ARRANGEMENTS, type Arrangement, type ViewTraits } from '../harness/placement.js';
import { vary, type Problem } from '../harness/problem.js';
import { randomArray } from '../harness/random.js';
import type { Callable } from '../harness/record.js';
import { gatherElements } from '../reference/elements.js';
import * as reference from '../reference/elementwise.js';
import { offsetsOf, type HostArray, type Shape } from '../reference/host-array.js';
import { castValues } from './cast-values.js';
import { define, type Call } from './rows.js';

// prettier-ignore
const SHAPES: readonly Shape[] = [[3, 5, 7], [], [67], [0, 3], [33, 35], [2, 1, 2, 3, 2, 2, 1, 3], [2, 3, 4, 17], [1]];
export const LARGE: Shape = [3, 201, 223];

export function shapesFor(profile: FullProfile, dtype: DType): Shape[] {
  const isLargeDue = isAtLeast(profile, 'standard') && ['float32', 'bfloat16'].includes(dtype);
  return [
    ...SHAPES.slice(0, byEffort(profile, dtype === 'float32' ? 4 : 1, 6, Infinity)),
    ...(isLargeDue ? [LARGE] : []),
  ];
}

function casting(dtype: DType, shape: Shape, target: DType): Call {
  return { inputs: { x: { dtype, shape } }, out: { dtype: target, shape }, settings: { dtype: target } };
}

function problemOf(operation: Callable, dtype: DType, shape: Shape, target?: DType): Problem {
  return {
    operation,
    dtype,
    depth: 1,
    ...casting(dtype, shape, target ?? dtype),
    settings: target ? { dtype: target } : {},
  };
}

const copy: Callable = {
  name: 'copy',
  parameters: ['x'],
  call: (x: Tensor, options: object) => x.copy(options),
  reference: ({ x }) => exactly(x, { signedZeros: true }),
};

const readAndWrite: Callable = {
  ...copy,
  name: 'read and write',
  call: async (x: Tensor, { out }: { out: Tensor }) => (out.write(await x.read()), out),
};

async function checkCopy(context: Context, dtype: DType, shape: Shape, [from, out]: ViewTraits[]): Promise<void> {
  const problem = vary(problemOf(copy, dtype, shape), { inputs: [from], out });
  await checkProblem(context, problem);
  await checkProblem(context, { ...problem, operation: { ...copy, lacksOut: true } }, 'chosen');
  await checkProblem(context, { ...problem, operation: readAndWrite }, 'chosen');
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
  context: Context,
  array: HostArray,
  target: DType,
  traits: ViewTraits,
  out?: ViewTraits,
): Promise<void> {
  const { dtype, shape } = array;
  const problem = vary(problemOf({ ...cast, lacksOut: !out }, dtype, shape, target), {
    inputs: [{ ...traits, fill: () => array }],
    out,
  });
  const check = (): Promise<void> => checkProblem(context, problem, 'chosen');
  if (partsOf(dtype) > partsOf(target)) return expectError('UNSUPPORTED_DTYPE', 'complex to real', check);
  const isRequired = target === dtype || [dtype, target].every((side) => context.profile.dtypes.cast.includes(side));
  await (isRequired ? check() : isAccepted('UNSUPPORTED_DTYPE', check));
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
    await checkCast(context, edges, target, { arrangement: 'stepped' }, randomView(random, target));
  }
  if (dtype === 'float32') await checkCast(context, edges, 'float16', {}, { arrangement: 'offset' });
  if (isAtLeast(profile, 'standard') && byteWidth(dtype) === 2 && !isIntegral(dtype)) {
    await checkCast(context, castValues(random, dtype, { strictIeee, exhaustive: true }), 'float32', {
      arrangement: 'offset',
    });
  }
}

function copyCases(profile: FullProfile): NamedCheck[] {
  const oneOfEachWidth: DType[] = ['uint8', 'float16', 'float32', 'int64', 'complex128'];
  return [
    ...each('copy', byEffort<readonly DType[]>(profile, oneOfEachWidth, dtypes), checkCopies),
    ...each('cast', byEffort(profile, profile.dtypes.cast, dtypes), checkCasts),
  ];
}

/** Its dtypes are those that float32 is cast to. */
export const cast = define({
  name: 'cast',
  revision: 1,
  dtypes,
  parameters: ['x', 'dtype'],
  call: (x: Tensor, dtype: DType, options: object) => x.cast(dtype, options),
  reference: ({ x }, { out }, { strictIeee }) =>
    exactly(reference.cast(x, out.dtype), { signedZeros: strictIeee && !out.conjugate }),
  forms: [['smoke', (dtype, { m, n }) => casting('float32', [m, n], dtype)]],
  cases: [copyCases],
});
