import { expect, test } from 'vitest';

import { fuseFma, instruction, optimize, print } from '../src/index.js';
import { runPass } from './kernels.js';

const MUL = 'mul.f32 %f3, %f1, %f2;';
const ADD = 'add.f32 %f5, %f3, %f4;';
const FMA = 'fma.rn.f32 %f5, %f1, %f2, %f4;';
const KEEP = 'st.global.f32 [%rd0], %f3;';

test.each([
  ['a sum', `${MUL} ${ADD}`, FMA],
  ['the product second', `${MUL} add.f32 %f5, %f4, %f3;`, FMA],
  ['doubles', 'mul.f64 %fd3, %fd1, %fd2; add.f64 %fd5, %fd3, %fd4;', 'fma.rn.f64 %fd5, %fd1, %fd2, %fd4;'],
  ['product minus term', `${MUL} sub.f32 %f5, %f3, %f4;`, 'neg.f32 %f5, %f4; fma.rn.f32 %f5, %f1, %f2, %f5;'],
  [
    'a term minus the product, in place',
    `${MUL} sub.f32 %f4, %f4, %f3;`,
    'neg.f32 %fma_negated_0, %f1; fma.rn.f32 %f4, %fma_negated_0, %f2, %f4;',
  ],
  ['a subtracted literal', `${MUL} sub.f32 %f5, %f3, 0f3F800000;`, 'fma.rn.f32 %f5, %f1, %f2, 0fBF800000;'],
  ['a guarded sum', `${MUL} @!%p1 ${ADD}`, `@!%p1 ${FMA}`],
  ['one guard on both', `@%p1 ${MUL} @%p1 ${ADD}`, `@%p1 ${FMA}`],
  [
    '.ftz on both, .sat on the sum',
    'mul.ftz.f32 %f3, %f1, %f2; add.sat.ftz.f32 %f5, %f3, %f4;',
    'fma.rn.ftz.sat.f32 %f5, %f1, %f2, %f4;',
  ],
  ['two sums of one product', `${MUL} ${ADD} add.f32 %f6, %f3, %f5;`, `${FMA} fma.rn.f32 %f6, %f1, %f2, %f5;`],
  [
    'a product in place of its factor',
    'mul.f32 %f1, %f1, %f2; add.f32 %f1, %f1, %f4;',
    'fma.rn.f32 %f1, %f1, %f2, %f4;',
  ],
  ['across a branch', `${MUL} @%p1 bra L; mov.f32 %f4, %f6; L: ${ADD}`, `@%p1 bra L; mov.f32 %f4, %f6; L: ${FMA}`],
  [
    'the product that can go',
    `${MUL} mul.f32 %f4, %f6, %f7; ${ADD} ${KEEP}`,
    `${MUL} fma.rn.f32 %f5, %f6, %f7, %f3; ${KEEP}`,
  ],
])('fuses %s', (_, body, fused) => {
  expect(runPass('fma', body).code.join(' ')).toBe(fused);
});

test.each([
  [`${MUL} mov.f32 %f1, %f6; ${ADD}`, '%f1 changes in between'],
  [`${MUL} @%p1 bra L; mov.f32 %f2, %f6; L: ${ADD}`, '%f2 changes in between'],
  [`${MUL} L: ${ADD} mov.f32 %f1, %f5; @%p1 bra L;`, '%f1 changes in between'],
  [`${MUL} ld.global.v2.f32 {%f6, %f2}, [%rd0]; ${ADD}`, '%f2 changes in between'],
  [`mov.f32 %f3, %f6; @%p1 ${MUL} ${ADD}`, 'it is guarded and may not run'],
  [`@%p1 ${MUL} @!%p1 ${ADD}`, 'it is guarded and may not run'],
  [`@%p1 ${MUL} not.pred %p1, %p1; @%p1 ${ADD}`, 'it is guarded and may not run'],
  [`mov.f32 %f3, %f6; @%p1 bra L; ${MUL} L: ${ADD}`, 'another path reaches the sum without it'],
  [`mov.f32 %f3, %f6; L: ${ADD} ${MUL} @%p1 bra L;`, 'another path reaches the sum without it'],
  [`mul.rn.f32 %f3, %f1, %f2; ${ADD}`, 'the explicit rounding .rn forbids it'],
  [`${MUL} add.rz.f32 %f5, %f3, %f4;`, 'the explicit rounding .rz forbids it'],
  [`mul.sat.f32 %f3, %f1, %f2; ${ADD}`, 'saturated'],
  [`mul.ftz.f32 %f3, %f1, %f2; ${ADD}`, 'only one of them has .ftz'],
  [`${MUL} frobnicate; ${ADD}`, 'an unknown instruction lies between them'],
  [`${MUL} @%p1 bra L; frobnicate; L: ${ADD}`, 'an unknown instruction lies between them'],
  [`${MUL} { .reg .f32 %f1; ${ADD} }`, '%f1 is out of scope'],
  [`{ .reg .f32 x; mul.f32 %f3, x, x; } ${ADD}`, 'x is out of scope'],
  [`${MUL} add.f32 %f5, %f3, %f3;`, 'both terms'],
  [`mul.f32 %f3, %f3, %f2; ${ADD} ${KEEP}`, 'needed elsewhere'],
  [`${MUL} ${ADD} ${KEEP}`, 'needed elsewhere'],
  [`${MUL} ${ADD} setp.lt.f32 %p1, %f3, %f5;`, 'needed elsewhere'],
  [`${MUL} ${ADD} @%p1 bra L; ret; L: ${KEEP}`, 'needed elsewhere'],
  [`L: ${KEEP} ${MUL} ${ADD} @%p1 bra L;`, 'needed elsewhere'],
  [`${MUL} ${ADD} @%p1 mov.f32 %f3, %f6; ${KEEP}`, 'needed elsewhere'],
  ['mul.f32 %r3, %f1, %f2; add.f32 %f5, %r3, %f4; mov.b32 %r1, %r3+1;', 'needed elsewhere'],
  ['mul.f32 %r3, %f1, %f2; add.f32 %f5, %r3, %r3+1;', 'both terms'],
])('keeps %s', (body, reason) => {
  const { isUnchanged, messages } = runPass('fma', body);
  expect({ isUnchanged, messages }).toEqual({ isUnchanged: true, messages: [expect.stringContaining(reason)] });
});

test.each([
  `mov.f32 %f3, %f6; ${ADD} ${MUL}`,
  `${MUL} @%p1 mov.f32 %f3, %f6; ${ADD}`,
  `{ .reg .f32 %f3; ${MUL} } ${ADD}`,
  'mul.lo.s32 %r3, %r1, %r2; add.s32 %r5, %r3, %r4;',
  'mul.f16x2 %r3, %r1, %r2; add.f16x2 %r5, %r3, %r4;',
  `ret; ${MUL} ${ADD}`,
])('sees no pair in %s', (body) => {
  expect(runPass('fma', body)).toMatchObject({ isUnchanged: true, messages: [] });
});

test('one sum that cannot fuse keeps the others of its product apart', () => {
  expect(runPass('fma', `${MUL} ${ADD} add.rn.f32 %f6, %f3, %f4;`).isUnchanged).toBe(true);
});

test('of two products that share two sums, one goes and the other stays whole', () => {
  const other = 'mul.f32 %f4, %f6, %f7;';
  expect(runPass('fma', `${MUL} ${other} ${ADD} add.f32 %f0, %f4, %f3;`).code).toEqual([
    other,
    FMA,
    'fma.rn.f32 %f0, %f1, %f2, %f4;',
  ]);
});

test('a product that a device function returns stays computed', () => {
  const text =
    '.version 8.0 .target sm_80 .func (.reg .f32 t, .reg .f32 d) f(.reg .f32 a) { mul.f32 t, a, a; add.f32 d, t, a; ret; }';
  expect(optimize(text).ptx).toContain('mul.f32 t, a, a;\n\tadd.f32 d, t, a;');
});

test('fuses a list of instructions, whatever its registers are called', () => {
  for (const [t, a, b, c] of [
    ['%f0', '%f1', '%f2', '%f3'],
    ['t', 'a', 'b', 'c'],
  ]) {
    const [multiply, add] = [instruction('mul', 'f32', [t, a, b]), instruction('add', 'f32', [c, t, c])];
    expect(print(fuseFma([multiply, add]))).toBe(`fma.rn.f32 ${c}, ${a}, ${b}, ${c};\n`);
    const clobbered = [multiply, instruction('mov', 'f32', [a, 0]), add];
    expect(fuseFma(clobbered)).toEqual(clobbered);
  }
  expect(fuseFma([])).toEqual([]);
});
