// Where the two engines promise, or just have, the same bits. The values are the awkward ones.
import { byteWidth, dtypes, type DType } from '@warpweft/dtype';
import { matmul } from '@warpweft/gemm';
import { activate, exp, log } from '@warpweft/ops';
import type { Device, Tensor } from '@warpweft/tensor';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';

import { loadAddon } from '../../dist/native/addon.js';
import { useDevice } from '../support/suites.js';
import { WASM } from './devices.js';

const native = useDevice({ engine: 'native' });
const emulating = useDevice({ ...WASM, isa: 'portable' });

/** The index of the first value that differs, or -1. Every NaN is the same, and if asked, so is every zero. */
function firstDifference(compute: (device: Device) => Tensor, signsOfZero = true, other = emulating) {
  const [expected, actual] = [native(), other()].map((device) => compute(device).readSync() as Float64Array);
  expect(actual.length).toBe(expected.length);
  return expected.findIndex((value, i) => !Object.is(value, actual[i]) && (signsOfZero || value !== actual[i]));
}

function samplesOf(dtype: DType): Uint8Array {
  if (dtype === 'bool') return Uint8Array.of(0, 1, 1, 0, 1);
  if (byteWidth(dtype) <= 2) return new Uint8Array(Uint16Array.from({ length: 1 << 16 }, (_, code) => code).buffer);
  // Each is one, two or three powers of two added up, so that many are ties, or just miss being one.
  const exponent = fc.integer({ min: 0, max: 63 });
  const seeds = fc.sample(fc.tuple(exponent, exponent, exponent, fc.integer({ min: -200, max: 90 })), {
    numRuns: 20_000,
    seed: 1,
  });
  const integers = seeds.map(
    ([a, b, c], i) => (i % 2 ? -1n : 1n) * ((1n << BigInt(a)) + (1n << BigInt(b)) - (1n << BigInt(c))),
  );
  if (dtype.includes('int')) return new Uint8Array(BigInt64Array.from(integers).buffer);
  const reals = [
    NaN,
    Infinity,
    -Infinity,
    -0,
    ...integers.map((value, i) => Number(value) * 2 ** (i % 3 ? seeds[i][3] : -40)),
  ];
  return new Uint8Array(
    (dtype === 'float32' || dtype === 'complex64' ? Float32Array : Float64Array).from(reals).buffer,
  );
}

test.each(dtypes)('every cast from %s', (from) => {
  const bytes = samplesOf(from);
  const shape = [bytes.length / byteWidth(from)];
  for (const to of dtypes.filter((dtype) => !from.startsWith('complex') || dtype.startsWith('complex'))) {
    expect(
      firstDifference((device) => device.fromBytes(bytes, { shape, dtype: from }).cast(to)),
      to,
    ).toBe(-1);
  }
});

test.each(['float32', 'float64'] as const)('the emulated multiply-add of %s, at every magnitude', (dtype) => {
  const COUNT = 30_000;
  const round = dtype === 'float32' ? Math.fround : Number;
  const [precision, range] = dtype === 'float32' ? [23, 150] : [52, 1075];
  const sparse = fc.tuple(fc.nat(precision), fc.nat(precision), fc.integer({ min: -range, max: range }), fc.boolean());
  const value = fc.oneof(
    (dtype === 'float32' ? fc.float : fc.double)(),
    sparse.map(([a, b, scale, isNear]) => round((1 + 2 ** -a - 2 ** -b) * 2 ** (isNear ? scale % 60 : scale))),
  );
  const cases = fc.sample(fc.tuple(value, value, value, fc.integer({ min: -110, max: 110 })), {
    numRuns: COUNT,
    seed: 2,
  });
  // Most addends are near enough to the product to cancel it, or to decide a tie.
  const addends = cases.map(
    ([a, b, c, shift], i) => [c, -a * b, 2 ** (Math.round(Math.log2(Math.abs(a * b))) + shift)][i % 3],
  );
  const left = cases.flatMap(([a], i) => [addends[i], a]);
  const right = cases.flatMap(([, b]) => [1, b]);
  const chains = (device: Device) =>
    matmul(
      device.tensor(left, { shape: [COUNT, 1, 2], dtype }),
      device.tensor(right, { shape: [COUNT, 2, 1], dtype }),
      {
        accumulation: 'sequential',
      },
    );
  expect(firstDifference(chains, false)).toBe(-1);
});

const ACTIVATIONS = [
  'relu',
  'relu6',
  { leakyRelu: 0.1 },
  'gelu',
  'gelu_tanh',
  'silu',
  'sigmoid',
  'tanh',
  'hardswish',
  'hardsigmoid',
] as const;
const INPUTS = [NaN, Infinity, -Infinity, 1e-30, ...Array.from({ length: 4001 }, (_, i) => ((i - 2000) / 400) ** 3)];

function activated(device: Device, dtype: DType, activation: (typeof ACTIVATIONS)[number]) {
  const column = device.tensor(INPUTS, { shape: [1, INPUTS.length], dtype });
  return matmul(device.tensor([[1]], { dtype }), column, { activation });
}

test.each(ACTIVATIONS)('%j in float32', (activation) => {
  expect(firstDifference((device) => activated(device, 'float32', activation), false)).toBe(-1);
  expect(firstDifference((device) => activate(device.tensor(INPUTS), activation), false)).toBe(-1);
});

test.each(ACTIVATIONS)('%j in float64 agrees with the C library', (activation) => {
  const [expected, actual] = [native(), emulating()].map((device) =>
    activated(device, 'float64', activation).readSync(),
  );
  INPUTS.forEach((x, i) => {
    const [wanted, got] = [Number(expected[i]), Number(actual[i])];
    // Rounding x²/2 alone moves e^(-x²/2) by that many last places.
    const bound = Math.abs(wanted) * Number.EPSILON * (16 + 2 * x * x) + 1e-320;
    if (!Object.is(wanted, got)) expect(Math.abs(got - wanted), `at ${x}`).toBeLessThanOrEqual(bound);
  });
});

describe.each([
  WASM,
  ...loadAddon()
    .isas.slice(0, -1)
    .map((isa) => ({ isa })),
])('with %j', (options) => {
  const other = useDevice(options);
  // Every exponent of both signs, and closer steps where the exponential is neither 0 nor infinite.
  const codes = Uint32Array.from({ length: 1 << 16 }, (_, i) => i * 0x10001);
  const steps = Array.from({ length: 100_001 }, (_, i) => i / 500 - 110);
  const values = Float32Array.from([...new Float32Array(codes.buffer), ...steps, Infinity, -Infinity, -0]);

  test.each(Object.entries({ exp, log }))('%s in float32 has the bits of the default device', (_, operation) => {
    expect(firstDifference((device) => operation(device.tensor(values)), true, other)).toBe(-1);
  });
});
