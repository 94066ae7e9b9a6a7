import { runInNewContext } from 'node:vm';
import { describe, expect, test } from 'vitest';

import { accumulatorDType, byteWidth, decode, dtypes, encode, WarpweftError } from '../src/index.js';
import { isDType, show } from '../src/internal/index.js';

const coded = (code: string) => expect.objectContaining({ name: 'WarpweftError', code });

const table = [
  ['float64', 8, 'float64', Float64Array],
  ['float32', 4, 'float32', Float32Array],
  ['float16', 2, 'float32', Float32Array],
  ['bfloat16', 2, 'float32', Float32Array],
  ['float8_e4m3fn', 1, 'float32', Float32Array],
  ['float8_e5m2', 1, 'float32', Float32Array],
  ['complex64', 8, 'complex64', Float32Array],
  ['complex128', 16, 'complex128', Float64Array],
  ['int8', 1, 'int32', Int8Array],
  ['int16', 2, 'int32', Int16Array],
  ['int32', 4, 'int64', Int32Array],
  ['int64', 8, 'int64', BigInt64Array],
  ['uint8', 1, 'uint32', Uint8Array],
  ['uint16', 2, 'uint32', Uint16Array],
  ['uint32', 4, 'uint64', Uint32Array],
  ['uint64', 8, 'uint64', BigUint64Array],
  ['bool', 1, 'int32', Uint8Array],
] as const;

test('there are 17 dtypes', () => {
  expect(dtypes).toEqual(table.map(([dtype]) => dtype));
  expect(['float32', 'toString', 'f32', 32, undefined].map(isDType)).toEqual([true, false, false, false, false]);
});

test.each(table)('%s has its width, accumulator and array', (dtype, width, accumulator, Values) => {
  expect([byteWidth(dtype), accumulatorDType(dtype)]).toEqual([width, accumulator]);
  for (const source of [
    [1, 0, 0, 1],
    [1n, false, 0, true],
    Float64Array.of(1, 0, 0, 1),
    BigInt64Array.of(1n, 0n, 0n, 1n),
  ]) {
    const values = decode(encode(source, dtype), dtype);
    expect(values).toBeInstanceOf(Values);
    expect([...values].map(Number)).toEqual([1, 0, 0, 1]);
  }
  expect(decode(encode([], dtype), dtype)).toHaveLength(0);
});

describe('encode', () => {
  test('is little-endian, with complex parts interleaved', () => {
    expect([...encode([0x0102, -2], 'int16')]).toEqual([2, 1, 0xfe, 0xff]);
    expect([...encode([1, -2], 'complex64')]).toEqual([0, 0, 0x80, 0x3f, 0, 0, 0, 0xc0]);
  });

  test('copies, even where the values are already in the stored form', () => {
    const values = Float32Array.of(1, 2, 3).subarray(1);
    const bytes = encode(values, 'float32');
    values.fill(0);
    expect([...decode(bytes, 'float32')]).toEqual([2, 3]);
  });

  test.each([
    ['bool', 0n, 1n],
    ['int8', -128n, 127n],
    ['uint8', 0n, 255n],
    ['int16', -32768n, 32767n],
    ['uint16', 0n, 65535n],
    ['int32', -(2n ** 31n), 2n ** 31n - 1n],
    ['uint32', 0n, 2n ** 32n - 1n],
    ['int64', -(2n ** 63n), 2n ** 63n - 1n],
    ['uint64', 0n, 2n ** 64n - 1n],
  ] as const)('%s takes %s to %s, and nothing else', (dtype, min, max) => {
    expect([...decode(encode([min, max, -0], dtype), dtype)].map(BigInt)).toEqual([min, max, 0n]);
    for (const value of [min - 1n, max + 1n]) expect(() => encode([value], dtype)).toThrow(coded('INVALID_ARGUMENT'));
    for (const value of [Number(max + 1n), 2 * Number(min) - 1, 0.5, NaN, Infinity]) {
      expect(() => encode([0, value], dtype)).toThrow(/cannot hold .* \(at index 1\); it takes whole numbers from/);
      expect(() => encode(Float64Array.of(0, value), dtype)).toThrow(coded('INVALID_ARGUMENT'));
    }
  });

  test.each([
    [['1']],
    [[null]],
    [new Array(1)],
    [[[1]]],
    ['12'],
    [12],
    [undefined],
    [new DataView(new ArrayBuffer(4))],
  ])('refuses %o', (values) => {
    expect(() => encode(values as never, 'float32')).toThrow(coded('INVALID_ARGUMENT'));
  });

  test('refuses half a complex number, and an unknown dtype', () => {
    expect(() => encode([1, 2, 3], 'complex64')).toThrow(coded('SHAPE_MISMATCH'));
    for (const call of [
      (dtype: never) => encode([], dtype),
      (dtype: never) => decode(new Uint8Array(), dtype),
      byteWidth,
      accumulatorDType,
    ]) {
      expect(() => call('half' as never)).toThrow(coded('UNSUPPORTED_DTYPE'));
    }
  });
});

describe('decode', () => {
  test('takes any alignment, a Buffer, and memory of another realm', () => {
    const bytes = Buffer.from([9, ...encode([1.5], 'float64')]).subarray(1);
    expect([...decode(bytes, 'float64')]).toEqual([1.5]);
    expect([...decode(runInNewContext('Int16Array.of(7).buffer'), 'int16')]).toEqual([7]);
    expect([...encode(runInNewContext('Int16Array.of(7)'), 'uint8')]).toEqual([7]);
  });

  test('gives 0 and 1 for bool, and leaves the source alone', () => {
    const bytes = Buffer.from([0, 1, 200]);
    expect([...decode(bytes, 'bool')]).toEqual([0, 1, 1]);
    expect(bytes[2]).toBe(200);
  });

  test('refuses part of an element, detached memory, and what is not memory', () => {
    const detached = new Uint8Array(4);
    structuredClone(detached.buffer, { transfer: [detached.buffer] });
    expect(() => decode(new Uint8Array(3), 'int16')).toThrow(coded('SHAPE_MISMATCH'));
    expect(() => decode(detached, 'int16')).toThrow(/detached/);
    expect(() => decode([1, 2] as never, 'int16')).toThrow(coded('INVALID_ARGUMENT'));
  });
});

test('a WarpweftError is an Error with a code and a cause', () => {
  const error = new WarpweftError('DISPOSED', 'gone', { cause: 1 });
  expect(error).toBeInstanceOf(Error);
  expect([String(error), error.code, error.cause]).toEqual(['WarpweftError: gone', 'DISPOSED', 1]);
});

test("a WarpweftError's message keeps its lines, and no other control character", () => {
  expect(new WarpweftError('INVALID_FILE', 'a\x1b[2J\r\nb\u202e\r').message).toBe('a\\u{1b}[2J\nb\\u{202e}\\u{d}');
});

test('show prints any value on one short line', () => {
  const cycle: unknown[] = [];
  cycle.push(cycle);
  const values = ['a\nb', 1n, [1, [2]], Object.create(null), Symbol('s'), new Int8Array(), cycle, null];
  expect(values.map((value) => show(value))).toEqual([
    "'a\\u{a}b'",
    '1n',
    '[1, [2]]',
    'an object',
    'a symbol',
    'an Int8Array',
    '[[[[…]]]]',
    'null',
  ]);
  expect(show('x'.repeat(1e4)).length).toBeLessThan(100);
  expect(show(new Array(1e4).fill(1)).length).toBeLessThan(100);
});
