// Faults that other libraries have shipped, each with the smallest input that shows it.
import { col2im, conv1d, conv3d, convTranspose1d } from '@warpweft/conv';
import type { DType } from '@warpweft/dtype';
import { matmul, planMatmul } from '@warpweft/gemm';
import type { Device, Plan, Tensor } from '@warpweft/tensor';

import { convolutions } from '../operations/conv.js';
import type { OperationName } from '../operations/index.js';
import { convProblem } from '../operations/layers.js';
import { matmulProblem } from '../operations/matmul.js';
import { expectBytes, expectEqual, expectError, expectValues } from '../harness/assertions.js';
import type { Check, Context, NamedCheck } from '../harness/case.js';
import { checkProblem } from '../harness/check-problem.js';
import { byEffort, isAtLeast, type Effort, type FullProfile } from '../harness/effort.js';
import type { Bounds } from '../harness/bounds.js';
import { planProblem } from '../harness/planning.js';
import type { Fill } from '../harness/problem.js';
import type { Callable } from '../harness/record.js';
import { sizeOf, type HostValues, type Shape } from '../reference/host-array.js';
import { mapped } from './special-values.js';

interface Pitfall {
  readonly name: string;
  readonly needs: readonly [OperationName, DType];
  readonly effort?: Effort;
  readonly revision?: number;
  readonly check: Check;
}

function filled<D extends DType = 'float32'>(device: Device, shape: Shape, value: number, dtype?: D): Tensor<D> {
  return device.tensor(new Float64Array(sizeOf(shape)).fill(value), { shape, dtype: dtype ?? ('float32' as D) });
}

/** Holds every candidate to values that are known beforehand. */
async function expectOfEveryKernel(
  { a, b }: Readonly<Record<string, Tensor>>,
  options: object,
  expected: number | readonly number[],
): Promise<void> {
  for (const sku of planMatmul(a.device, { a, b, ...options }).candidates)
    await expectValues(matmul(a, b, { ...options, sku }), expected, sku);
}

function saturation(dtype: 'int8' | 'uint8', value: number, outDType: DType, expected: number): Pitfall {
  return {
    name: `${dtype}-products-do-not-saturate`,
    needs: ['matmul', dtype],
    check: ({ device }) => {
      const operands = { a: filled(device, [32, 64], value, dtype), b: filled(device, [64, 32], value, dtype) };
      return expectOfEveryKernel(operands, { outDType }, expected);
    },
  };
}

async function expectBits(tensor: Tensor, codes: readonly number[]): Promise<void> {
  expectBytes(await tensor.readBytes(), new Uint8Array(Uint16Array.from(codes).buffer), `the ${tensor.dtype} codes`);
}

const matmulPitfalls: readonly Pitfall[] = [
  {
    name: 'batches-of-unequal-rank',
    needs: ['matmul', 'float32'],
    async check(context) {
      await checkProblem(context, matmulProblem('float32', [2, 3, 4, 5], [3, 5, 2]), 'chosen');
      await checkProblem(context, matmulProblem('float32', [2, 1, 4, 5], [1, 3, 5, 2]), 'chosen');
    },
  },
  {
    name: 'vectors-and-empty-batches',
    needs: ['matmul', 'float32'],
    async check({ device }) {
      // prettier-ignore
      const rows = [[[3], [3], []], [[2, 3], [3], [2]], [[3], [5, 3, 4], [5, 4]], [[0, 2, 3], [1, 3, 4], [0, 2, 4]], [[1, 5, 3], [3, 2], [1, 5, 2]]];
      for (const [a, b, shape] of rows) {
        const product = matmul(filled(device, a, 1), filled(device, b, 2));
        expectEqual(product.shape, shape, 'the shape');
        await expectValues(product, 6, 'the product');
      }
    },
  },
  {
    name: 'no-terms-still-get-the-epilogue',
    needs: ['matmul', 'float32'],
    check: ({ device }) => {
      const operands = { a: device.zeros([3, 0]), b: device.zeros([0, 4]) };
      return expectOfEveryKernel(operands, { addend: filled(device, [3, 4], 6), beta: 0.5 }, 3);
    },
  },
  {
    name: 'edge-tiles-do-not-read-out',
    needs: ['matmul', 'float32'],
    check: (context) => checkProblem(context, matmulProblem('float32', [17, 5], [5, 19])),
  },
  {
    name: 'past-every-threshold',
    needs: ['matmul', 'float32'],
    effort: 'standard',
    check: (context) =>
      checkProblem(
        context,
        matmulProblem('float32', [515, 517], [517, 519]),
        byEffort(context.profile, 'chosen', 'chosen', 'chosen', 'every'),
      ),
  },
  {
    name: 'sums-are-not-kept-in-half-precision',
    needs: ['matmul', 'float16'],
    async check({ device, profile }) {
      const signed = Array.from({ length: 64 * 4 }, (_, index) => (index < 32 * 4 ? 200 : -200));
      const b = device.tensor(signed, { shape: [64, 4], dtype: 'float16' });
      await expectOfEveryKernel({ a: filled(device, [4, 64], 200, 'float16'), b }, {}, 0);
      if (!isAtLeast(profile, 'light')) return;
      const ones = filled(device, [2, 4096], 1, 'float16');
      await expectOfEveryKernel({ a: ones, b: ones.transpose() }, {}, 4096);
    },
  },
  saturation('int8', -128, 'int32', 1048576),
  saturation('uint8', 255, 'uint32', 4161600),
  {
    name: 'conjugate-views',
    needs: ['matmul', 'complex64'],
    check: ({ device }) => {
      const [a, b] = [[[1, 2, 2, -1]], [[3, 4, 1, 1]]].map((parts) => device.tensor(parts, { dtype: 'complex64' }));
      return expectOfEveryKernel({ a, b: b.transpose().conj() }, {}, [12, -1]);
    },
  },
  {
    name: 'batch-past-65535',
    needs: ['matmul', 'float32'],
    effort: 'light',
    check: (context) =>
      checkProblem(context, matmulProblem('float32', [70000, 2, 2], [70000, 2, 2]), longKernels(context)),
  },
];

function longKernels({ profile }: Context): 'chosen' | 'every' {
  return isAtLeast(profile, 'thorough') ? 'every' : 'chosen';
}

const longSignal = { batch: 1, inputs: 1, outputs: 1, size: [70000], kernel: [3] };

/** Outputs whose windows lack the outlier keep the bounds that they have without it. The rest get no verdict here. */
async function checkOutlier(context: Context, outlier: number, others: number): Promise<void> {
  const [size, row, column] = [16, 6, 9];
  const image = (cell: number): Fill =>
    mapped((value, index) => (index === row * size + column ? cell : others * Math.abs(value)));
  const reference: Callable['reference'] = (arrays, problem, profile) => {
    const clean = convolutions.conv.reference(
      { ...arrays, input: image(0)(arrays.input, context.random) },
      problem,
      profile,
    );
    const isSpared = (index: number): boolean =>
      Math.abs((Math.floor(index / size) % size) - row) > 1 || Math.abs((index % size) - column) > 1;
    const open = (ends: HostValues, end: number): Float64Array =>
      (ends as Float64Array).map((own, index) => (isSpared(index) ? own : end));
    return (plan) => {
      const bounds = (clean as (plan: Plan) => Bounds)(plan);
      return { ...bounds, lower: open(bounds.lower, -Infinity), upper: open(bounds.upper, Infinity) };
    };
  };
  const layer = { batch: 1, inputs: 32, outputs: 32, size: [size, size], kernel: [3, 3], padding: 1 };
  const inputs = [{ fill: image(outlier) }, { constant: true }];
  const problem = convProblem({ ...convolutions.conv, reference }, 'float32', layer, { inputs });
  const { candidates, sku } = planProblem(context.device, problem);
  await checkProblem(
    context,
    problem,
    candidates.filter((name) => name === sku.name || name.includes('winograd')),
  );
}

const convPitfalls: readonly Pitfall[] = [
  {
    name: 'an-outlier-stays-in-its-windows',
    needs: ['conv', 'float32'],
    effort: 'light',
    revision: 2,
    async check(context) {
      await checkOutlier(context, -1e20, 1);
      await checkOutlier(context, 1e8, 1);
      await checkOutlier(context, 1e10, 0);
    },
  },
  {
    name: 'same-with-a-stride',
    needs: ['conv', 'float32'],
    check: ({ device }) => {
      const result = conv1d(device.tensor([[[1, 2, 3, 4, 5, 6]]]), filled(device, [1, 1, 3], 1), {
        stride: 2,
        padding: 'same',
      });
      return expectValues(result, [6, 12, 11], 'the result');
    },
  },
  {
    name: 'padding-at-one-end',
    needs: ['conv', 'float32'],
    async check({ device }) {
      const padding = [0, 1, 2].map(() => [0, 1] as const);
      const result = conv3d(filled(device, [1, 2, 6, 6, 6], 1), filled(device, [3, 2, 3, 3, 3], 1), {
        stride: 2,
        padding,
      });
      expectEqual(result.shape, [1, 3, 3, 3, 3], 'the shape');
      await expectValues(result.slice(1, 2).slice(2, 0, 1), [54, 54, 36, 54, 54, 36, 36, 36, 24], 'a plane');
    },
  },
  {
    name: 'output-padding',
    needs: ['convTranspose', 'float32'],
    check: ({ device }) => {
      const options = { stride: 2, padding: 1, outputPadding: 1 };
      const result = convTranspose1d(device.tensor([[[1, 2, 3, 4]]]), filled(device, [1, 1, 3], 1), options);
      return expectValues(result, [1, 3, 2, 5, 3, 7, 4, 4], 'the result');
    },
  },
  ...(['conv', 'im2col', 'col2im'] as const).map((operation): Pitfall => ({
    name: `${operation}-past-65535`,
    needs: [operation, 'float32'],
    effort: 'light',
    check: (context) =>
      checkProblem(context, convProblem(convolutions[operation], 'float32', longSignal), longKernels(context)),
  })),
  {
    name: 'window-counts-round-down',
    needs: ['conv', 'float32'],
    check: ({ device }) =>
      expectError('SHAPE_MISMATCH', 'a kernel longer than the input', () =>
        conv1d(device.zeros([1, 1, 2]), device.zeros([1, 1, 3]), { stride: 2 }),
      ),
  },
  {
    name: 'dilated-windows-overlap',
    needs: ['col2im', 'float32'],
    check: ({ device }) =>
      expectValues(
        col2im(filled(device, [1, 2, 3], 1), { size: 7, kernel: 2, stride: 2, dilation: 2 }),
        [1, 0, 2, 0, 2, 0, 1],
        'the image',
      ),
  },
  {
    name: 'padding-lands-nowhere',
    needs: ['col2im', 'float32'],
    check: ({ device }) =>
      expectValues(col2im(filled(device, [1, 4, 20], 1), { size: [3, 4], kernel: 2, padding: 1 }), 4, 'the image'),
  },
];

const castPitfalls: readonly Pitfall[] = [
  {
    name: 'float8-nan',
    needs: ['cast', 'float8_e4m3fn'],
    async check({ device, profile }) {
      const codes = device.fromBytes(Uint8Array.of(0x7f, 0xff, 0x7e, 0x01), { shape: [4], dtype: 'float8_e4m3fn' });
      await expectValues(codes, [NaN, NaN, 448, 2 ** -9], 'the values');
      if (profile.strictIeee) await expectValues(codes.cast('float32'), [NaN, NaN, 448, 2 ** -9], 'the cast values');
    },
  },
  {
    name: 'narrowing-rounds',
    needs: ['cast', 'bfloat16'],
    check: ({ device }) =>
      expectBits(device.tensor([1.005859375, 1.00390625, 1.01171875]).cast('bfloat16'), [0x3f81, 0x3f80, 0x3f82]),
  },
  {
    name: 'narrowing-rounds-once',
    needs: ['cast', 'float64'],
    check: ({ device }) =>
      expectBits(device.tensor([1 + 2 ** -11 + 2 ** -30], { dtype: 'float64' }).cast('float16'), [0x3c01]),
  },
];

export function pitfallCases(profile: FullProfile): NamedCheck[] {
  return [...matmulPitfalls, ...convPitfalls, ...castPitfalls]
    .filter(
      ({ needs: [operation, dtype], effort = 'smoke', revision = 1 }) =>
        profile.dtypes[operation].includes(dtype) && isAtLeast(profile, effort) && revision <= profile.revision,
    )
    .map(({ name, check }) => [`pitfalls/${name}`, check]);
}
