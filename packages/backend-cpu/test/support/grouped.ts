// The kernels that take several terms at once, on whole numbers times a power of two, whose sums are exact.
import { planConv, planConvTranspose } from '@warpweft/conv';
import type { DType } from '@warpweft/dtype';
import { planMatmul } from '@warpweft/gemm';
import type { Device, Tensor } from '@warpweft/tensor';
import { describe, expect, test } from 'vitest';

type Make = (shape: number[], constant?: boolean) => Tensor;
type Planner = (device: Device, problem: never) => { candidates: readonly string[]; run(operands: never): Tensor };
/** The value of an element, from its place and the count of them. */
type Fill = (at: number, count: number) => number;

const PROBLEMS: Record<string, [Planner, (one: Make, other: Make) => object, object?]> = {
  'an odd k': [planMatmul, (a, b) => ({ a: a([19, 37]), b: b([37, 53]) })],
  'two transposes': [planMatmul, (a, b) => ({ a: a([21, 17]).transpose(), b: b([19, 21]).transpose() })],
  'a deep constant': [planMatmul, (a, b) => ({ a: a([5, 1101]), b: b([17, 1101], true).transpose() })],
  'a wide constant': [planMatmul, (a, b) => ({ a: a([2, 5, 6]), b: b([2, 6, 601], true) })],
  '3 × 3': [planConv, (a, b) => ({ input: a([1, 9, 6, 11]), weight: b([11, 9, 3, 3], true) }), { padding: 1 }],
  'a stem': [planConv, (a, b) => ({ input: a([1, 3, 9, 37]), weight: b([9, 3, 3, 5]) }), { stride: 2, padding: 2 }],
  '3-D': [planConv, (a, b) => ({ input: a([1, 8, 3, 4, 5]), weight: b([3, 8, 2, 2, 2]) }), { padding: 1 }],
  transposed: [planConvTranspose, (a, b) => ({ input: a([1, 5, 4, 9]), weight: b([5, 7, 3, 3]) }), { stride: 2 }],
};

const wholeNumbers =
  (scale: number): Fill =>
  (at) =>
    (((at * 37) % 23) - 11) * scale;
const onlyLast =
  (value: number): Fill =>
  (at, count) =>
    at === count - 1 ? value : 0;
const bytes =
  (least: number): Fill =>
  (at) =>
    ((at * 101) % 256) + least;

const OPERANDS: Record<string, [DType, Fill, Fill]> = {
  int8: ['int8', bytes(-128), bytes(-128)],
  uint8: ['uint8', bytes(0), bytes(0)],
  bfloat16: ['bfloat16', wholeNumbers(1), wholeNumbers(1)],
  'one subnormal in the first factor': ['bfloat16', onlyLast(2 ** -130), wholeNumbers(2 ** 100)],
  'one subnormal in the second factor': ['bfloat16', wholeNumbers(2 ** 100), onlyLast(-(2 ** -130))],
  'normal factors with subnormal products': ['bfloat16', wholeNumbers(2 ** -70), wholeNumbers(2 ** -70)],
};

/** Every candidate but Winograd's must give what float64 does. */
export function testGroupedKernels(device: () => Device) {
  describe.each(Object.entries(OPERANDS))('exact sums: %s', (_, [dtype, ...fills]) => {
    const takesDType = ([, [plan]]: [string, [Planner, ...unknown[]]]) =>
      dtype === 'bfloat16' || plan !== planConvTranspose;
    test.each(Object.entries(PROBLEMS).filter(takesDType))('%s', (_, [plan, operandsOf, options]) => {
      const operandsIn = (dtype: DType) => {
        const [one, other] = fills.map((fill): Make => (shape, constant) => {
          const count = shape.reduce((size, length) => size * length);
          const values = Array.from({ length: count }, (_, at) => fill(at, count));
          return device().tensor(values, { shape, dtype, constant });
        });
        return operandsOf(one, other);
      };
      const planFor = (operands: object, request: object) =>
        plan(device(), { ...operands, ...options, ...request } as never);
      const resultOf = (operands: object, request: object) =>
        Array.from(
          planFor(operands, request)
            .run(operands as never)
            .readSync() as Float32Array,
          (value) => value + 0,
        );

      const expected = resultOf(operandsIn('float64'), { accumulation: 'sequential' });
      expect(expected.some((value) => value !== 0)).toBe(true);
      const [operands, outDType] = [
        operandsIn(dtype),
        { int8: 'int32', uint8: 'uint32' }[dtype as string] ?? 'float32',
      ];
      for (const sku of planFor(operands, { outDType }).candidates) {
        if (!sku.includes('winograd')) expect(resultOf(operands, { outDType, sku }), sku).toEqual(expected);
      }
    });
  });
}
