import { WarpweftError } from '@warpweft/dtype';
import type { Epilogue } from '@warpweft/gemm';
import { createDevice, type Descriptor } from '@warpweft/tensor/backend';
import { only } from '@warpweft/tooling/conformance';
import { describe, expect, test } from 'vitest';

import { referenceBackend } from '../dist/device/reference-device.js';
import {
  conformanceCases,
  detectProfile,
  referenceDevice,
  runConformance,
  vectorCases,
  type Progress,
} from '../dist/index.js';

const device = referenceDevice();
const namesOf = (...parameters: Parameters<typeof conformanceCases>) =>
  conformanceCases(...parameters).map(({ name }) => name);

describe('the reference device', () => {
  test.each(
    only(conformanceCases({ revision: 'latest', effort: 'light' }), [
      '!*/{large,thresholds,long}',
      '!{sub,div,maximum,minimum,log,sqrt,abs,max,min,mean,rmsNorm}/*/*16',
      '!pitfalls/*65535',
      '!{conv*,im2col,col2im}/*/*{16,64}',
    ]),
  )('$name', ({ run }) => run(device));

  test('reports every dtype, and strict arithmetic', () => {
    expect(namesOf(detectProfile(device))).toEqual(namesOf({ revision: 'latest' }));
  });
});

describe('a backend that knows only some operations', () => {
  const FIRST = ['copy', 'add', 'matmul', 'conv', 'convTranspose', 'convWeightGrad', 'im2col', 'col2im'];

  /** It reads its scalars from the descriptor, and knows no later activation. */
  function knowing(known: string[]) {
    const backend = referenceBackend();
    const plan = (descriptor: Descriptor & { epilogue?: Epilogue }) => {
      const { op, epilogue } = descriptor;
      if (!known.includes(op) || epilogue?.activation.startsWith('hard'))
        throw new WarpweftError('INVALID_ARGUMENT', `there is no ${op}`);
      const kernel = backend.plan(descriptor);
      if (!epilogue) return kernel;
      const run: typeof kernel.run = (inputs, out) =>
        kernel.run(inputs, out, { scalars: [epilogue.alpha, epilogue.beta] });
      return { ...kernel, takesScalars: false, run };
    };
    return createDevice({ ...backend, plan });
  }

  test('passes with a profile that states no revision, which is the one detected', async () => {
    const device = knowing(FIRST);
    const light = only(conformanceCases({ effort: 'light' }), ['matmul/{epilogue,random}/float32', 'add']);
    const cases = [...only(conformanceCases({ effort: 'smoke' }), ['!*/edges']), ...light];
    expect((await runConformance(device, cases)).failures).toEqual([]);
    expect(namesOf(detectProfile(device))).toEqual(namesOf());
  });

  test('fails if it knows part of a revision, and does not decline the rest', async () => {
    const device = knowing([...FIRST, 'rows']);
    const { failures } = await runConformance(
      device,
      conformanceCases(detectProfile(device), { filter: 'unsupported' }),
    );
    const missing = ['topK', 'gather', 'maxPool', 'avgPool', 'attention'];
    expect(failures.map(({ name }) => name)).toEqual(missing.map((name) => `errors/unsupported-dtypes/${name}`));
  });
});

describe('choosing cases', () => {
  test('names are distinct, and shards share them out', () => {
    const all = namesOf({ revision: 'latest' });
    expect(new Set(all).size).toBe(all.length);
    const shards = [0, 1, 2].flatMap((index) => namesOf({ revision: 'latest' }, { shard: { index, count: 3 } }));
    expect(shards.toSorted()).toEqual(all.toSorted());
  });

  test('by text, pattern and profile', () => {
    const dtypes = { matmul: ['float32', 'int8'] } as const;
    expect(namesOf({ dtypes }, { filter: 'matmul/edges' })).toEqual(['matmul/edges/float32', 'matmul/edges/int8']);
    expect(namesOf({}, { filter: /^adjoint/g })).toEqual(['adjoint/conv', 'adjoint/im2col']);
    expect(namesOf({ strictIeee: false }, { filter: 'special-values' })).toEqual([]);
  });

  test.each([
    [{ effort: 'most' }, {}],
    [{ revision: 0 }, {}],
    [{ dtypes: { matmull: [] } }, {}],
    [{ dtypes: { matmul: 'float32' } }, {}],
    [{ tiles: [{}] }, {}],
    [{}, { filter: 1 }],
    [{}, { shard: { index: 2, count: 2 } }],
  ])('refuses %j with %j', (profile, selection) => {
    expect(() => conformanceCases(profile as never, selection as never)).toThrow(
      expect.objectContaining({ code: 'INVALID_ARGUMENT' }),
    );
  });
});

test('the runner reports progress, and goes on after a failure', async () => {
  const one = { dtype: 'float32', shape: [1], data: [1] };
  const sum = (name: string, value: number, ulp: number) => ({
    name,
    op: 'add',
    args: [one, one],
    options: {},
    expected: { ...one, data: [value] },
    ulp,
  });
  const cases = vectorCases({ cases: [sum('far', 2 - 3 * 2 ** -23, 2), sum('near', 2 - 2 * 2 ** -23, 2)] });
  const seen: Progress[] = [];
  const report = await runConformance(device, cases, (progress) => seen.push(progress));
  expect(report).toMatchObject({
    passed: 1,
    failures: [{ name: 'vectors/far', error: { message: expect.stringContaining('2 ulp') } }],
  });
  expect(seen.map(({ done, total, error }) => [done, total, Boolean(error)])).toEqual([
    [1, 2, true],
    [2, 2, false],
  ]);
});

describe('vectors', () => {
  const zero = { dtype: 'float64', shape: [1], data: [0] };
  const vector = { name: 'sum', op: 'add', args: [{ ...zero, data: [1] }, zero], options: {}, expected: zero, ulp: 2 };

  test.each([
    [1 + 2 * 2 ** -52, 1],
    [1 + 3 * 2 ** -52, 0],
    [1 - 2 * 2 ** -53, 1],
    [1 - 3 * 2 ** -53, 0],
    [-1, 0],
  ])('count single ulps of float64: for %d, %i passes', async (value, passed) => {
    const cases = vectorCases({ cases: [{ ...vector, expected: { ...zero, data: [value] } }] });
    expect(await runConformance(device, cases)).toMatchObject({ passed });
  });

  test('have names that are safe to print', () => {
    expect(vectorCases({ cases: [{ ...vector, name: 'a\x1b[2J\nb' }] })[0].name).toBe('vectors/a\\u{1b}[2J b');
  });

  test.each([
    { op: 'toString' },
    { name: 1 },
    { args: [null] },
    { args: 'ab' },
    { expected: { dtype: 'int8', shape: [1], data: [0.5] } },
    { ulp: undefined },
  ])('are refused with %j', (change) => {
    expect(() => vectorCases({ cases: [{ ...vector, ...change }] })).toThrow(/needs a name, a known op/);
  });
});
