// Operands such as `%r1+5`. What is taken and what it means follow ptxas 13.0 and its machine code.
import { optimize, parse } from '@warpweft/ptx-opt';
import { expect, test } from 'vitest';

import { launch } from '../src/index.js';
import { faultOf, kernel, range } from './harness.js';

const STORE = 'st.global.u32 [%mine], %r1;';
const loop = (test: string, step: string): string => `mov.u32 %r1, 0; mov.u32 %r2, 0;
  L: ${test} @%p1 add.u32 %r1, %r1, 1; ${STORE} ${step} setp.lt.u32 %p2, %r2, 40; @%p2 bra L;`;

test.each<[string, (thread: number) => number]>([
  [`mov.u32 %r1, %t+5; ${STORE}`, (t) => t + 5],
  ['st.global.u32 [%mine], %t + 5;', (t) => t + 5],
  ['st.global.u32 [%mine], %t+-5;', (t) => t - 5],
  ['st.global.u32 [%mine], %t+1<<2;', (t) => t + 4],
  ['st.global.u32 [%mine], %t+0x100000005;', (t) => t + 5],
  [`mov.u32 %r1, %laneid+WARP_SZ; ${STORE}`, (t) => t + 32],
  [`mul.lo.u32 %r1, %t+5, %t+7; ${STORE}`, (t) => (t + 5) * (t + 7)],
  [`setp.lt.u32 %p1, %t+-4, 4; selp.u32 %r1, %t+1, %t+2, %p1; ${STORE}`, (t) => t + (t >= 4 && t < 8 ? 1 : 2)],
  [`cvt.u16.u32 %h1, %t; cvt.u32.u16 %r1, %h1+-1; ${STORE}`, (t) => (t - 1) & 0xffff],
  [`cvt.u64.u32 %d1, %t; shr.u64 %d1, %d1+0x1FFFFFFF0, 32; cvt.u32.u64 %r1, %d1; ${STORE}`, (t) => (t < 16 ? 1 : 2)],
  [`shfl.sync.bfly.b32 %r1, %t+5, 1, 31, -1; ${STORE}`, (t) => (t ^ 1) + 5],
  [loop('setp.lt.u32 %p1, %r2+5, %t;', 'add.u32 %r2, %r2, 1;'), (t) => Math.max(t - 5, 0)],
  [loop('setp.lt.u32 %p1, %r2, %t+5;', 'add.u32 %r2, %r2, 1;'), (t) => t + 5],
  [loop('setp.lt.u32 %p1, %r2, %laneid+5;', 'add.u32 %r2, %r2, 1;'), (t) => t + 5],
  [loop('setp.lt.u32 %p1, %r2, %t;', 'add.u32 %r2, %r2+1, 1;'), (t) => Math.ceil(t / 2)],
  [
    `st.shared.u32 [%own], %t; bar.sync 0; xor.b32 %r2, %t, 1; shl.b32 %r2, %r2, 2; mov.u32 %r3, tile;
    add.u32 %r3, %r3+4, %r2; ld.shared.u32 %r1, [%r3+-4]; ${STORE}`,
    (t) => t ^ 1,
  ],
])('%s, as written and optimised', (body, expected) => {
  for (const ptx of [kernel(body), optimize(kernel(body)).ptx]) {
    const data = new Int32Array(32);
    launch(ptx, { grid: 1, block: 32, args: [data] });
    expect([...data]).toEqual(range(32, expected));
  }
});

test('an unset register stays unset when a constant is added', () => {
  expect(faultOf('st.global.u32 [%mine], %r1+5;').message).toContain('%r1');
});

test.each([
  ['mov.u32 %r1+1, %t;', 'the result'],
  ['.reg .f32 %f; mov.f32 %f, %f+1;', 'not an integer register'],
  ['selp.u32 %r1, 1, 2, %p1+1;', 'not an integer register'],
  ['.reg .v2 .b32 %v; st.global.v2.u32 [%mine], %v+1;', 'not an integer register'],
  ['mov.u32 %r1, %t+1.5;', 'expected an integer'],
  ['mov.u32 %r1, %t+%t;', 'a number'],
  ['mov.u32 %r1, %t-5;', '-'],
  ['mov.u32 %r1, %tid.x+5;', '+'],
  ['mov.b64 %d1, {%t+5, %t};', '+'],
  ['call f, (%t+5);', '+'],
])('%s is refused', (body, cause) => {
  expect(() => parse(kernel(body, '.func f(.reg .b32 a) { ret; }'))).toThrow(cause);
});
