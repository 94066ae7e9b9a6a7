// Arguments, options and modules.
import { describe, expect, test } from 'vitest';

import { formatText } from '../src/instructions/format-text.js';
import { launch, type LaunchOptions } from '../src/index.js';
import { GlobalMemory, LoadedModule } from '../src/internal/index.js';
import { kernel, run } from './harness.js';

const HEADER = '.version 8.0\n.target sm_80\n.address_size 64\n';

/** Stores its second parameter through its first. */
const echo = (declaration: string, bits: number) => `${HEADER}.entry echo(.param .u64 out, .param ${declaration}) {
  .reg .b64 %out; .reg .b${bits} %value;
  ld.param.u64 %out, [out]; ld.param.b${bits} %value, [value]; st.global.b${bits} [%out], %value; }`;

describe('arguments', () => {
  test.each([
    ['.u32 value', -2, Int32Array.of(-2)],
    ['.u64 value', -(2 ** 40), BigInt64Array.of(-(2n ** 40n))],
    ['.u64 value', 2n ** 64n - 1n, BigInt64Array.of(-1n)],
    ['.f32 value', 0.1, Float32Array.of(0.1)],
    ['.f64 value', 3, Float64Array.of(3)],
    ['.b32 value', 1.5, Float32Array.of(1.5)],
    ['.align 8 .b8 value[8]', Int32Array.of(1, 2), BigInt64Array.of(0x200000001n)],
  ])('passes %s as %s', (declaration, value, expected) => {
    const out = new Uint8Array(expected.byteLength);
    launch(echo(declaration, 8 * out.length), { grid: 1, block: 1, args: [out, value] });
    expect(out).toEqual(new Uint8Array(expected.buffer));
  });

  test('finds races between overlapping views', () => {
    const ptx = `${HEADER}.entry shift(.param .u64 from, .param .u64 to) { .reg .b64 %d<2>; .reg .b32 %t, %value;
      mov.u32 %t, %tid.x; ld.param.u64 %d0, [from]; ld.param.u64 %d1, [to]; mad.wide.u32 %d0, %t, 4, %d0;
      mad.wide.u32 %d1, %t, 4, %d1; ld.global.u32 %value, [%d0]; st.global.u32 [%d1], %value; }`;
    const data = Int32Array.of(1, 2, 3, 4);
    launch(ptx, { grid: 1, block: 2, args: [data, data.subarray(2)] });
    expect([...data]).toEqual([1, 2, 1, 2]);
    expect(() => launch(ptx, { grid: 1, block: 2, args: [data, data.subarray(1)] })).toThrow(/data race/);
  });

  test('numbers threads and blocks in three dimensions', () => {
    const digits = ['ctaid.z', 'ctaid.y', 'tid.z', 'tid.y'].map(
      (name) => `mov.u32 %r1, %${name}; mad.lo.u32 %r0, %r0, 10, %r1;`,
    );
    const data = new Int32Array(1);
    const ptx = kernel(`mov.u32 %r0, 0; ${digits.join('')} red.global.max.u32 [%out], %r0;`);
    launch(ptx, { grid: { y: 2, z: 3 }, block: [2, 4, 5], args: [data] });
    expect(data[0]).toBe(2143);
  });
});

describe('refusals', () => {
  const valid = { grid: 1, block: 1, args: [new Int32Array(1), 1] };
  test.each<[object, string, RegExp]>([
    [{ entry: 'other' }, 'INVALID_ARGUMENT', /its kernels are \['echo']/],
    [{ blocks: 1 }, 'INVALID_ARGUMENT', /no key 'blocks'/],
    [{ grid: undefined }, 'INVALID_ARGUMENT', /grid/],
    [{ grid: [1, 0] }, 'INVALID_ARGUMENT', /grid.y/],
    [{ block: 1.5 }, 'INVALID_ARGUMENT', /block.x/],
    [{ block: [1, 1, 1, 1] }, 'INVALID_ARGUMENT', /1 to 3 sizes/],
    [{ block: [32, 33] }, 'LIMIT_EXCEEDED', /1056/],
    [{ grid: [1, 65536] }, 'LIMIT_EXCEEDED', /65535/],
    [{ sharedBytes: 1 << 20 }, 'LIMIT_EXCEEDED', /shared memory/],
    [{ detectRaces: 'no' }, 'INVALID_ARGUMENT', /boolean/],
    [{ args: [1] }, 'INVALID_ARGUMENT', /takes 2 arguments/],
    [{ args: [[1], 1] }, 'INVALID_ARGUMENT', /args\[0\]/],
    [{ args: [null, 2 ** 32] }, 'INVALID_ARGUMENT', /32 bits/],
    [{ args: [null, 0.5] }, 'INVALID_ARGUMENT', /32 bits/],
    [{ args: [null, new Int32Array(1)] }, 'INVALID_ARGUMENT', /32 bits/],
    [{ variables: { missing: new Int32Array(1) } }, 'INVALID_ARGUMENT', /missing/],
  ])('%o', (change, code, message) => {
    const attempt = () => launch(echo('.u32 value', 32), { ...valid, ...change } as LaunchOptions);
    expect(attempt).toThrow(expect.objectContaining({ code, message: expect.stringMatching(message) }));
  });

  test('a block that the kernel rules out', () => {
    const limited = (attribute: string) => () =>
      launch(`${HEADER}.entry k() ${attribute} { ret; }`, { grid: 1, block: 64 });
    expect(limited('.maxntid 32')).toThrow(/limit is 32/);
    expect(limited('.reqntid 128')).toThrow(/requires the block/);
  });

  test.each([
    'add.u32 %r0, %t;',
    'add.u64 %r0, %t, 1;',
    'bra NOWHERE;',
    'shfl.sync.up.b32 {}, %t, 1, 0, -1;',
    'mov.u32 1, %t;',
    'ld.global.u32 %r0, [tile];',
  ])('%s', (body) => {
    expect(() => run(body)).toThrow(
      expect.objectContaining({ code: 'INVALID_PTX', message: expect.stringContaining('10') }),
    );
  });
});

describe('module variables', () => {
  const declarations = '.const .s16 table[2][2] = {{1}, {-3, 4}}; .global .u64 link = generic(table) + 4;';
  const body = 'ld.global.u64 %d0, [link]; ld.s16 %r0, [%d0]; st.global.u32 [%out], %r0;';

  test('start with their initialisers', () => {
    expect(run(body, { block: 1, declarations })).toEqual([-3]);
  });

  test('can be supplied', () => {
    expect(run(body, { block: 1, declarations, variables: { table: Int16Array.of(5, 6, 7, 8) } })).toEqual([7]);
  });
});

test('a loaded module runs again and again on memory that outlives it', () => {
  const memory = new GlobalMemory();
  const address = memory.map(new Int32Array(2), 'counts');
  const module = new LoadedModule(
    kernel('ld.global.u32 %r0, [%mine]; add.u32 %r0, %r0, 1; st.global.u32 [%mine], %r0;'),
    memory,
  );
  module.launch({ grid: 1, block: 2, args: [address] });
  module.launch({ grid: 1, block: 1, args: [address + 4n] });
  expect(module.info()).toMatchObject({ staticSharedBytes: 4096, parameters: [{ offset: 0, bytes: 8 }] });
  expect([...memory.bytesAt(address, 8)!]).toEqual([1, 0, 0, 0, 2, 0, 0, 0]);
  expect(memory.bytesAt(address, 9)).toBeUndefined();
  expect(memory.unmap(address)).toBe(true);
  expect(() => module.launch({ grid: 1, block: 1, args: [address] })).toThrow(/no global allocation/);
});

test('addresses reach past 2 GiB', () => {
  const data = new Int32Array(2 ** 29 + 2);
  launch(kernel('mad.wide.u32 %d0, 0x20000001, 4, %out; st.global.u32 [%d0], 7;'), { grid: 1, block: 1, args: [data] });
  expect(data.at(-1)).toBe(7);
});

test.each([
  ['%+.2f', 1.005, '+1.00'],
  ['%08.1f', -2.5, '-00002.5'],
  ['%G', 1e-7, '1E-07'],
  ['%g', 100, '100'],
  ['%5f', -Infinity, ' -inf'],
])('printf formats %s', (format, value, expected) => {
  expect(formatText(format, () => new DataView(Float64Array.of(value).buffer), String)).toBe(expected);
});
