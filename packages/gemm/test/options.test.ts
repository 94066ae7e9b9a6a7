// How options reach a backend: from any kind of object, and as arguments where they are scalars.
import type { DType } from '@warpweft/dtype';
import { describe, expect, test } from 'vitest';

import { matmul, planMatmul, tileConfigs, type MatmulDescriptor } from '../src/index.js';
import { planningDevice } from './planning-device.js';

function recording(takesScalars: boolean, dtype: DType = 'float32') {
  const runs: (readonly number[])[] = [];
  const run = (_inputs: unknown, _out: unknown, extra?: { scalars: readonly number[] }) => runs.push(extra!.scalars);
  const { device, descriptors } = planningDevice<MatmulDescriptor>({ takesScalars, run });
  const [a, b, addend] = [0, 1, 2].map(() => device.zeros([2, 2], { dtype }));
  return { device, descriptors, runs, a, b, addend, multiply: (options?: object) => matmul(a, b, options) };
}

const withGetters = (fields: object, enumerable = false) =>
  Object.defineProperties(
    {},
    Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, { get: () => value, enumerable }])),
  );

const holders: Record<string, (fields: object) => object> = {
  "a class's getters": (fields) => Object.create(withGetters(fields)),
  'hidden getters': withGetters,
  'visible getters': (fields) => withGetters(fields, true),
  'a prototype': (fields) => Object.create(fields),
  'no prototype': (fields) => Object.assign(Object.create(null), fields),
  'a proxy of defaults': (fields) => new Proxy({}, { get: (_, key) => Reflect.get(fields, key) }),
};

describe.each(Object.entries(holders))('options in %s', (kind, hold) => {
  test.each([
    { alpha: 2 },
    { activation: 'relu' },
    { outDType: 'float16' },
    { accumulation: 'sequential' },
    { tile: tileConfigs.simple },
    { sku: 'only' },
    { maxWorkspaceBytes: 7 },
  ])('count, also after the same call without them: %o', (fields) => {
    const [plain, held] = [recording(false), recording(false)];
    plain.multiply(fields);
    held.multiply({});
    held.multiply(hold(fields));
    planMatmul(held.device, hold({ a: held.a, b: held.b, ...fields }) as never);
    expect(held.descriptors.slice(1)).toEqual([plain.descriptors[0], plain.descriptors[0]]);
    expect(held.descriptors[1]).not.toEqual(held.descriptors[0]);
  });

  test('are used or refused within an option, and never dropped', () => {
    const { multiply, descriptors } = recording(false);
    const nested = () => multiply({ tile: hold(tileConfigs.simple), activation: hold({ leakyRelu: 0.5 }) });
    if (kind.includes('proxy')) return expect(nested).toThrow(/activation an object is not one of/);
    nested();
    expect(descriptors[0]).toMatchObject({ request: { tile: tileConfigs.simple }, epilogue: { slope: 0.5 } });
  });
});

test('a plan runs on operands behind the getters of a class', () => {
  const { device, a, b, addend, runs } = recording(false);
  class Layer {
    get a() {
      return a;
    }
    get b() {
      return b;
    }
    get addend() {
      return addend;
    }
  }
  planMatmul(device, { a, b, addend }).run(new Layer());
  expect(runs).toEqual([[1, 1]]);
  expect(() => planMatmul(device, { a, b }).run(new Layer())).toThrow(/made without addend/);
});

describe('alpha and beta', () => {
  const pairs = [
    [-0.1, 0.9],
    [-0.09, 0.9],
    [3, -2],
  ];

  test.each([
    [true, 1],
    [false, 3],
  ])('with takesScalars %s cost %i plans', (takesScalars, plans) => {
    const { multiply, addend, descriptors, runs } = recording(takesScalars);
    for (const [alpha, beta] of pairs) multiply({ addend, alpha, beta });
    expect([runs, descriptors.length]).toEqual([pairs, plans]);
  });

  test('of 0 and 1 never share a kernel with another value', () => {
    const { multiply, addend, descriptors } = recording(true);
    for (const beta of [0, 2, 1, 3, 0, 1]) multiply({ addend, beta });
    expect(descriptors.map(({ epilogue }) => epilogue.beta)).toEqual([0, 2, 1]);
  });

  test.each([
    ['float32', NaN],
    ['float32', Infinity],
    ['float32', '2'],
    ['float32', null],
    ['int32', 0.5],
  ] as const)('are checked on a hit too: %s, %s', (dtype, alpha) => {
    const { multiply } = recording(true, dtype);
    multiply({ alpha: 2 });
    expect(() => multiply({ alpha })).toThrow(/alpha must be a/);
  });
});

test.each(['hardswish', 'hardsigmoid'] as const)(
  '%s is refused unless the kernel says that it has it',
  (activation) => {
    expect(() => recording(false).multiply({ activation })).toThrow(`this idle device cannot apply '${activation}'`);
    const { device, lastDescriptor } = planningDevice<MatmulDescriptor>({ features: [activation] });
    matmul(device.zeros([1]), device.zeros([1]), { activation });
    expect(lastDescriptor().epilogue.activation).toBe(activation);
  },
);
