import { decode, encode } from '@warpweft/dtype';
import { describe, expect, test } from 'vitest';

import { createCheck } from '../src/workloads/check.js';
import { coordinatesOf, sizeOf } from '../src/workloads/geometry.js';
import { createOperands } from '../src/workloads/operands.js';
import { parseWorkload } from '../src/workloads/parse.js';
import { suites, tour } from '../src/workloads/suites.js';
import { costOf, define } from '../src/workloads/workload.js';

/** The reference's whole result, for these values of the operands in order. Those left out are zeros. */
function evaluate(text: string, ...values: ArrayLike<number>[]) {
  const { inputs, constants, out, reference } = define(parseWorkload(text));
  const operands = Object.entries({ ...inputs, ...constants }).map(([name, shape], at) => [
    name,
    { shape, valueAt: (index: number, part: number) => (part === 0 ? (values.at(at)?.[index] ?? 0) : 0) },
  ]);
  const { valueAt } = reference(Object.fromEntries(operands));
  return Array.from({ length: sizeOf(out) }, (_, index) => valueAt(coordinatesOf(index, out))[0]);
}

describe('parseWorkload', () => {
  test.each([
    ['matmul:2x3x4', { op: 'matmul', m: 2, k: 3, n: 4, batch: undefined, dtype: 'float32', outDType: 'float32' }],
    [' MatMul : 5 X 2 × 3x4 , dtype = bfloat16,\r\n', { batch: 5, m: 2, k: 3, n: 4, dtype: 'bfloat16' }],
    ['linear:2x3x4,dtype=int8', { op: 'linear', outDType: 'int32' }],
    ['linear:2x3x4,dtype=float16,outDType=float32', { outDType: 'float32' }],
    ['conv:1x4x9x9,weight=6x2x3x1,groups=2,stride=2x1', { kernel: [3, 1], stride: [2, 1], padding: [0, 0], groups: 2 }],
    ['convTranspose:1x4x9,weight=4x5x3,padding=1', { op: 'convTranspose', padding: [1] }],
    ['col2im:1x2x5x5x5,kernel=2,dilation=2', { image: [1, 2, 5, 5, 5], kernel: [2, 2, 2], dilation: [2, 2, 2] }],
    ['attention:4x2x3x8,kvHeads=2,causal=true', { heads: 4, kvHeads: 2, queries: 2, keys: 3, width: 8, causal: true }],
  ])('reads %j', (text, expected) => expect(parseWorkload(text)).toMatchObject(expected));

  test.each([
    ['gemm:2x3x4', 'with an op of matmul'],
    ['constructor:2x3x4', 'with an op of matmul'],
    ['matmul:2x3', '3 or 4 whole numbers'],
    ['matmul:2x0x4', 'at least 1'],
    ['matmul:2x1.5x4', 'whole numbers'],
    ['matmul:2x1,024x4', 'is not key=value'],
    ['matmul:2x3x99999999999999999999', 'whole numbers'],
    ['linear:5x2x3x4', '3 whole numbers'],
    ['matmul:2x3x4,dtype=f16', 'is not a dtype'],
    ['matmul:2x3x4,stride=2', 'with a key of dtype'],
    ['matmul:2x3x4,dtype=int8,dtype=int16', 'dtype is given twice'],
    ['quantized:1x32x4,weights=q4_K', 'K must be a multiple of 256'],
    ['quantized:1x32x4,weights=iq4_nl', 'weights must be one of q4_0'],
    ['llama:256x1', 'one of prompt, generate'],
    ['conv:1x4x9x9', 'weight= is missing'],
    ['conv:1x4x9x9,weight=6x3x3x3', 'the weight takes 3'],
    ['conv:1x4x9x9,weight=5x2x3x3,groups=2', 'groups must divide'],
    ['conv:1x4x9x9,weight=6x4x3x3,stride=1x1x1', 'stride must be 1 or 2'],
    ['conv:1x1x2,weight=1x1x3,stride=2', 'no cells'],
    ['im2col:1x1x2x2,kernel=5', 'no window'],
    ['im2col:1x1x2', 'kernel= is missing'],
    ['attention:4x2x3x8,kvHeads=3', 'kvHeads must divide'],
    ['attention:4x3x2x8,causal=true', 'at least as many keys'],
    ['attention:4x2x3x8,causal=yes', 'true or false'],
    ['maxPool:1x1x4,kernel=2,padding=2', 'half the kernel'],
    ['matmul:2x3x4,transposed=c', 'must be a or b or ab'],
    ['permute:2x3,axes=1x1', 'each axis once'],
    ['cast:2x3', 'outDType= is missing'],
    ['add:2x3,other=2', 'must broadcast'],
    ['network:AlexNet', 'must be one of ResNet-18'],
  ])('refuses %j', (text, cause) =>
    expect(() => parseWorkload(text)).toThrow(
      expect.objectContaining({ code: 'INVALID_ARGUMENT', message: expect.stringContaining(cause) }),
    ),
  );
});

describe('the defining sums', () => {
  const ones = Array(100).fill(1);
  test.each([
    ['matmul:2x2x2', [1, 2, 3, 4], [5, 6, 7, 8], [19, 22, 43, 50]],
    ['matmul:2x1x2x1', [1, 2, 3, 4], [5, 6, 7, 8], [17, 53]],
    ['linear:2x2x2', [1, 2, 3, 4], [5, 6, 7, 8], [17, 23, 39, 53]],
    ['conv:1x1x6,weight=1x1x3,stride=2,padding=1', [1, 2, 3, 4, 5, 6], [1, 10, 100], [210, 432, 654]],
    ['conv:1x4x1,weight=2x2x1,groups=2', [1, 2, 3, 4], [1, 10, 100, 1000], [21, 4300]],
    ['convTranspose:1x1x4,weight=1x1x3,stride=2,padding=1', [1, 2, 3, 4], ones, [1, 3, 2, 5, 3, 7, 4]],
    ['matmul:2x2x2,transposed=ab', [1, 3, 2, 4], [5, 7, 6, 8], [19, 22, 43, 50]],
    ['conv:1x2x2,weight=2x1x1,groups=2,layout=channels-last', [1, 2, 3, 4], [1, 10], [1, 20, 3, 40]],
    ['convInputGrad:1x1x4,weight=1x1x3,stride=2,padding=1', [1, 2], [1, 10, 100], [10, 102, 20, 200]],
    ['convWeightGrad:1x1x4,weight=1x1x3,stride=2,padding=1', [1, 2, 3, 4], [1, 10], [20, 31, 42]],
    ['permute:1x2x3,axes=2x0x1', [1, 2, 3, 4, 5, 6], ones, [1, 4, 2, 5, 3, 6]],
    ['add:2x2,other=2x1', [1, 2, 3, 4], [10, 20], [11, 12, 23, 24]],
    ['im2col:1x1x3,kernel=2,padding=1', [1, 2, 3], ones, [0, 1, 2, 3, 1, 2, 3, 0]],
    ['col2im:1x1x7,kernel=2,stride=2,dilation=2', ones, ones, [1, 0, 2, 0, 2, 0, 1]],
  ])('%s', (text, input, weight, expected) => expect(evaluate(text, input, weight)).toEqual(expected));
});

test.each([
  // The first query sees two keys and the second all three. The first head weighs them 1, 2, 4, and the second equally.
  ['attention:2x2x3x1,kvHeads=1,causal=true', [[1, 1, 0, 0], [1, 2, 4].map(Math.log), [9, 6, 0]], [7, 3, 7.5, 5]],
  [
    'attention:1x1x2x4',
    [
      [2, 0, 0, 0],
      [0, 0, 0, 0, Math.log(3), 0, 0, 0],
      [4, 0, 0, 0, 0, 4, 0, 0],
    ],
    [1, 3, 0, 0],
  ],
  ['linear:3x1x1,activation=gelu', [[-2, 1, 20], [1]], [-0.0455002639, 0.8413447461, 20]],
  ['softmax:2x2', [[0, Math.log(3), 5, 5]], [0.25, 0.75, 0.5, 0.5]],
  [
    'layerNorm:2x2',
    [
      [0, 200, 500, 100],
      [2, 3],
      [10, 20],
    ],
    [8, 23, 12, 17],
  ],
  ['maxPool:1x1x5,kernel=3,stride=2,padding=1', [[-1, -2, -5, -4, -3]], [-1, -2, -3]],
])('the reference of %s', (text, operands, expected) =>
  expect(evaluate(text, ...operands)).toEqual(expected.map((value) => expect.closeTo(value, 7))),
);

test.each([
  ['matmul:5x2x3x4', 240, 4 * (30 + 60 + 40)],
  ['matmul:2x3x4,dtype=complex64', 192, 8 * (6 + 12 + 8)],
  ['linear:2x3x4,dtype=int8', 48, 6 + 12 + 4 * 8],
  ['quantized:2x64x3,weights=q4_0', 768, 4 * (128 + 6) + 6 * 18],
  ['conv:1x4x5,weight=6x2x3,groups=2', 2 * 18 * 6, 4 * (20 + 36 + 6 + 18)],
  ['convTranspose:1x2x4,weight=2x3x2,stride=2', 2 * 8 * 6, 4 * (8 + 12 + 3 + 24)],
  ['im2col:1x1x4,kernel=2', 0, 4 * (4 + 6)],
  ['attention:2x4x4x8,kvHeads=1,causal=true', 4 * 2 * (1 + 2 + 3 + 4) * 8, 4 * (64 + 32 + 32 + 64)],
  ['attention:2x1x4x8,causal=true', 4 * 2 * 4 * 8, 4 * (16 + 64 + 64 + 16)],
])('%s costs %i operations and %i bytes', (text, flops, bytes) =>
  expect(costOf(parseWorkload(text))).toEqual({ flops, bytes }),
);

test.each([
  ['ResNet-18', 1.81],
  ['MobileNetV2', 0.3],
])('%s has the %d billion multiply-adds that torchvision lists', (name, billions) =>
  expect(costOf(parseWorkload(`network:${name}`)).flops / 2e9).toBeCloseTo(billions, 2),
);

describe('the check', () => {
  function prepare(text: string) {
    const workload = parseWorkload(text);
    const operands = createOperands(workload);
    const [input, weight] = [operands.input, operands.weight].map(
      ({ bytes }) => decode(bytes, workload.dtype) as Float32Array,
    );
    const check = createCheck(workload, operands);
    const verdictOn = (values: number[]) => check(encode(values, workload.outDType));
    return { input, weight, right: evaluate(text, input, weight), verdictOn };
  }

  test.each(['float64', 'float32', 'bfloat16', 'float8_e4m3fn', 'int8'])('takes a right %s result', (dtype) => {
    const { right, verdictOn } = prepare(`matmul:9x300x7,dtype=${dtype}`);
    expect(verdictOn(right)).toBeUndefined();
    expect(verdictOn(right.toReversed())).toMatch(/^element \[0, 0\] is/);
    expect(verdictOn(right.slice(1))).toMatch(/bytes/);
  });

  test('finds one missing term in a long sum, past the period of the operands', () => {
    const text = 'matmul:8x5000x8';
    const { input, weight, right, verdictOn } = prepare(text);
    expect(verdictOn(right)).toBeUndefined();
    expect(verdictOn(evaluate(text, input, weight.slice().fill(0, -8)))).toBeDefined();
  });

  test('finds operands that were rounded to half precision', () => {
    const text = 'matmul:16x256x16';
    const { input, weight, verdictOn } = prepare(text);
    expect(verdictOn(evaluate(text, decode(encode(input, 'float16'), 'float16'), weight))).toBeDefined();
  });

  test('finds one key too few among thousands', () => {
    const workload = parseWorkload('attention:1x1x4096x16');
    const operands = createOperands(workload);
    const values = Object.values(operands).map(({ bytes }) => decode(bytes, 'float32'));
    const verdictOn = (text: string) => createCheck(workload, operands)(encode(evaluate(text, ...values), 'float32'));
    expect(verdictOn('attention:1x1x4096x16')).toBeUndefined();
    expect(verdictOn('attention:1x1x4095x16')).toBeDefined();
  });

  test('finds an integer that is off by one', () => {
    const { right, verdictOn } = prepare('matmul:4x64x4,dtype=int8');
    expect(verdictOn(right.with(6, right[6] + 1))).toMatch(/^element \[1, 2\]/);
  });

  test('finds an unwritten element wherever it is', () => {
    const { right, verdictOn } = prepare('matmul:200x1x200');
    expect(verdictOn(right.with(12_345, NaN))).toMatch('element [61, 145] is NaN');
  });
});

test('every case has a name of its own, and the tour finds all twelve of its layers', () => {
  const cases = suites.flatMap(({ workloads }) => workloads);
  expect(new Set(cases.map(({ name }) => name)).size).toBe(new Set(cases.map((one) => JSON.stringify(one))).size);
  expect(tour).toHaveLength(12);
});

test('a typed shape names its case in one line', () => {
  expect(parseWorkload('matmul:2x\r\n3x4').name).toBe('matmul:2x 3x4');
});
