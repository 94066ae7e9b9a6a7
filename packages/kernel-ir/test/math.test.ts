import { describe, expect, test } from 'vitest';

import { buffer, createLaunch, exp, log, reduceBlock, type KernelBuilder, type Value } from '../src/index.js';
import { interpret } from '../src/interpreter/index.js';

/** One block, with a thread for each value. */
function map(type: 'f32' | 'f64', values: readonly number[], apply: (k: KernelBuilder, x: Value) => Value): number[] {
  const data = type === 'f32' ? Float32Array.from(values) : Float64Array.from(values);
  const launch = createLaunch({
    name: 'map',
    threads: data.length,
    blocks: 1,
    spec: { data: buffer({ element: type, writable: true, span: data.length, slot: 0 }) },
    emit: (k, spec) => k.store(spec.data, k.thread, [apply(k, k.load(spec.data, k.thread)[0])]),
  });
  interpret(launch.define())([1, 1, 1], [new Uint8Array(data.buffer)], launch.arguments);
  return [...data];
}

describe.for([
  ['f32', Math.fround, 2 ** -23, 2 ** -149],
  ['f64', Number, 2 ** -52, 2 ** -1074],
] as const)('%s', ([type, round, epsilon, least]) => {
  const spread = (from: number, to: number) =>
    Array.from({ length: 999 }, (_, at) => round(from + ((to - from) * at) / 998));
  const exponents = spread(Math.log(least), Math.log(2 ** 127) * (type === 'f32' ? 1.007 : 8.06));

  test.for([
    ['exp', exp, Math.exp, [...exponents, ...spread(-1, 1)]],
    ['log', log, Math.log, [...exponents.map((x) => round(Math.exp(x)) || least), ...spread(0.5, 2), 1 + epsilon]],
  ] as const)('%s is within 3 units in the last place', ([, emit, exact, points]) => {
    const errors = map(type, points, emit).map(
      (value, at) => Math.abs(value - exact(points[at])) / Math.max(Math.abs(exact(points[at])) * epsilon, least),
    );
    expect(Math.max(...errors)).toBeLessThanOrEqual(3);
  });

  test('the ends of each domain', () => {
    expect(map(type, [-Infinity, -1e30, 0, 1e30, Infinity, NaN], exp)).toEqual([0, 0, 1, Infinity, Infinity, NaN]);
    expect(map(type, [-1, -least, -0, 0, 1, Infinity, NaN], log)).toEqual([
      NaN,
      NaN,
      -Infinity,
      -Infinity,
      0,
      Infinity,
      NaN,
    ]);
    expect(map(type, [-1, 9, Infinity], (_, x) => x.sqrt())).toEqual([NaN, 3, Infinity]);
    expect(map(type, [NaN, -5, 5], (k, x) => x.max(k.number(type, -Infinity)).min(2))).toEqual([NaN, -5, 2]);
  });

  test.for([
    [256, 1, 1],
    [256, 1, 32],
    [16, 1, 4],
    [4, 64, 32],
    [16, 8, 32],
    [1, 1, 32],
  ])('%j: lanes, their stride and the subgroup of a reduction', ([lanes, stride, subgroupSize]) => {
    const values = Array.from({ length: 256 }, (_, thread) => (thread * 37) % 101);
    const results = map(type, values, (k, x) => {
      const result = k.variable('result', x);
      k.loop('twice', { end: 2 }, () => {
        const combine = ([sum, top]: readonly Value[], other: readonly Value[]) => [
          sum.add(other[0]),
          top.max(other[1]),
        ];
        const [sum, top] = reduceBlock(k, [x, x], { lanes, stride, subgroupSize, combine });
        k.assign(result, sum.fma(128, top));
      });
      return result;
    });
    const fellows = (thread: number) => values.filter((_, other) => ((thread ^ other) & ~((lanes - 1) * stride)) === 0);
    expect(results).toEqual(
      values.map((_, thread) => 128 * fellows(thread).reduce((a, b) => a + b) + Math.max(...fellows(thread))),
    );
  });
});
