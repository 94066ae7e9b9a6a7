// The conversions and activations that every GPU shares, on the interpreter.
import { byteWidth, decode, encode, type DType } from '@warpweft/dtype';
import { buffer, constant, createLaunch, type KernelBuilder, type Value } from '@warpweft/kernel-ir';
import { interpret } from '@warpweft/kernel-ir/interpreter';
import { describe, expect, test } from 'vitest';

import { decodeElement, elementOf, encodeElement } from '../src/numerics/elements.js';
import { activate } from '../src/numerics/activations.js';

function map(bytes: Uint8Array, from: DType, to: DType, apply = (_: KernelBuilder, value: Value) => value) {
  const span = bytes.length / byteWidth(from);
  const [source, out] = [from, to].map((dtype, slot) =>
    buffer({ element: elementOf(dtype), writable: slot === 1, span, slot }),
  );
  const launch = createLaunch({
    name: 'map',
    threads: 1,
    blocks: 1,
    spec: { source, out },
    emit: (k, spec) =>
      k.loop('at', { end: span }, (at) => {
        const value = k.let('value', decodeElement(k, k.load(spec.source, at)[0], from));
        k.store(spec.out, at, [encodeElement(k, apply(k, value), to)]);
      }),
  });
  const result = new Uint8Array(span * byteWidth(to));
  interpret(launch.define())([1, 1, 1], [bytes, result], launch.arguments);
  return [...decode(result, to)];
}

describe('conversions', () => {
  test.for(['float16', 'bfloat16', 'float8_e4m3fn', 'float8_e5m2'] as const)(
    '%s decodes, and rounds once from float64',
    (dtype) => {
      const codes = Uint8Array.from({ length: 1024 }, (_, at) => (at * 37 + (at >> 8)) & 0xff);
      const values = [...decode(codes, dtype)];
      expect(map(codes, dtype, 'float32')).toEqual(values);
      const nudges = [2 ** -11, 2 ** -8, 2 ** -4, 2 ** -3].flatMap((tie) => [tie, tie + 2 ** -40, tie - 2 ** -40]);
      const hard = [
        ...nudges.flatMap((nudge) => [1 + nudge, -1 - nudge]),
        ...values.map((value) => value * 0.75),
        1e300,
        -1e-300,
        Infinity,
      ];
      expect(map(encode(hard, 'float64'), 'float64', dtype)).toEqual([...decode(encode(hard, dtype), dtype)]);
    },
  );

  test('an integer rounds once to bfloat16', () => {
    const above = 2 ** 30 + 2 ** 22 + 1;
    expect(map(encode([above, -above, above - 1], 'int32'), 'int32', 'bfloat16')).toEqual([
      2 ** 30 + 2 ** 23,
      -(2 ** 30 + 2 ** 23),
      2 ** 30,
    ]);
  });

  test('a float truncates and saturates, and NaN gives 0', () => {
    const values = encode([-1e10, -1.9, 200.5, NaN], 'float32');
    expect(map(values, 'float32', 'int8')).toEqual([-128, -1, 127, 0]);
    expect(map(values, 'float32', 'uint8')).toEqual([0, 0, 200, 0]);
    expect(map(values, 'float32', 'bool')).toEqual([1, 1, 1, 1]);
  });
});

describe.for([
  ['float32', 1e-6],
  ['float64', 1e-14],
] as const)('activations in %s', ([dtype, tolerance]) => {
  const points = [-1e30, -30, -2.875, -1, -0.25, 2 ** -20, 0.125, 2.75, 9, 1e30];
  const sigmoid = (x: number) => 1 / (1 + Math.exp(-x));
  /** Φ at the points, from Python's math.erfc. */
  const normal = [
    0.0, 4.906713927148764e-198, 0.002020137489946002, 0.15865525393145707, 0.4012936743170763, 0.5000003804610066,
    0.5497382248301129, 0.9970202367649454, 1.0, 1.0,
  ];

  test.for([
    ['tanh', Math.tanh],
    ['sigmoid', sigmoid],
    ['silu', (x: number) => x * sigmoid(x)],
    ['gelu', (x: number, at: number) => x * normal[at]],
    ['gelu_tanh', (x: number) => x * sigmoid(Math.sqrt(8 / Math.PI) * (x + 0.044715 * x ** 3))],
    ['hardsigmoid', (x: number) => Math.min(Math.max(x + 3, 0), 6) / 6],
    ['hardswish', (x: number) => (x * Math.min(Math.max(x + 3, 0), 6)) / 6],
    ['relu6', (x: number) => Math.min(Math.max(x, 0), 6)],
  ] as const)('%s', ([activation, formula]) => {
    const results = map(encode([...points, NaN], dtype), dtype, dtype, (k, x) =>
      activate(k, x, activation, constant(x.type, 0)),
    ) as number[];
    expect(results.pop()).toBeNaN();
    points.forEach((x, at) => {
      const scale = activation === 'gelu' ? Math.abs(x) : Math.max(Math.abs(formula(x, at)), 1e-6);
      expect(Math.abs(results[at] - formula(x, at)) / scale).toBeLessThanOrEqual(tolerance);
    });
  });
});
