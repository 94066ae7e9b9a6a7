import { describe, expect, test } from 'vitest';

import { MAX_PTX_LENGTH, parse, print, type Instruction, type PtxFunction } from '../src/index.js';
import { alignmentBytes, variableBytes } from '../src/internal/index.js';
import { expectRefusal, kernel } from './kernels.js';
import { sampler } from './sampler.js';

const withoutLines = (tree: unknown) =>
  JSON.stringify(tree, (key, value) => (key === 'line' ? undefined : typeof value === 'bigint' ? `${value}n` : value));
const firstInstruction = (body: string) =>
  (parse(kernel(body)).items[0] as PtxFunction).body!.find(({ line }) => line === 2) as Instruction;

describe('parse and print', () => {
  test('printing keeps the whole tree', () => {
    expect(withoutLines(parse(print(parse(sampler))))).toBe(withoutLines(parse(sampler)));
  });

  test('an instruction has typed operands and its line', () => {
    expect(firstInstruction('@!%p1 ld.global.v2.f32 {%f1, _}, [%rd1+-0x10];')).toEqual({
      kind: 'instruction',
      guard: { kind: 'register', name: '%p1', negation: '!' },
      op: 'ld',
      modifiers: ['global', 'v2', 'f32'],
      operands: [
        { kind: 'vector', elements: [{ kind: 'register', name: '%f1' }, { kind: 'sink' }] },
        { kind: 'address', base: { kind: 'register', name: '%rd1' }, offset: -16n },
      ],
      line: 2,
    });
  });

  test('variables know their size and alignment', () => {
    const variables = parse(sampler).items.filter((item) => item.kind === 'variable');
    const layouts = variables
      .slice(0, 3)
      .map((variable) => [variable.name, variableBytes(variable), alignmentBytes(variable)]);
    expect(layouts).toEqual([
      ['dynamic', 0, 16],
      ['weights', 16, 4],
      ['counters', 24, 4],
    ]);
  });

  test.each([
    ['frobnicate.wide.b32 %r1, [%r2+4], {%r3, elsewhere};', undefined],
    ['ld.global.u32 %r1, [%rd1+0];', undefined],
    ['ld.global.u32 %r1, [%rd1].unified;', undefined],
    ['mov.u32 %r01, %r010;', 'mov.u32 %r1, %r10;'],
  ])('prints %s', (written, printed) => {
    expect(print(firstInstruction(written))).toBe(printed ?? written);
  });

  test.each([
    ['2 + 3 * 4 - 10 / 3 % 2', '13'],
    ['(1 << 4 | 3) & ~1 ^ 0x100 >> 4', '2'],
    ['-7 / 2', '-3'],
    ['-WARP_SZ + 1', '-31'],
    ['-1 < 0 ? 010 : 0b11', '8'],
    ['-1 < 0U || !5', '0'],
    ['1 && 2 >= 2 == 1', '1'],
    ['(.u64) -1 >> 60', '15'],
    ['(.s64) 0xFFFFFFFFFFFFFFFF', '-1'],
    ['1.5 * 2.0 - 4.0 / 8.0 + 1e-1 > 2.5', '1'],
    ['-.5', '0dBFE0000000000000'],
    ['0f7fc00001', '0f7FC00001'],
  ])('folds %s', (expression, value) => {
    expect(print(firstInstruction(`mov.b64 %rd1, ${expression};`))).toBe(`mov.b64 %rd1, ${value};`);
  });

  test('text that is carried along cannot drive a terminal', () => {
    const globals = '.file 1 "caf\u00e9 // \x1b[2J\u202e.cu" .section .a { /* \x1b[2J */ .b8 1 // \x07\n}';
    expect(print(parse(kernel('', { globals })))).toContain(
      '.file 1 "caf\u00e9 // \\033[2J\\342\\200\\256.cu"\n.section .a {   .b8 1  \n}',
    );
  });

  test.each([
    ['Windows line ends', sampler.replaceAll('\n', '\r\n')],
    ['old Mac line ends', sampler.replaceAll('\n', '\r')],
    ['a byte order mark', `\uFEFF${sampler}`],
    ['a closing NUL', `${sampler}\0`],
  ])('reads text with %s', (_, text) => {
    expect(parse(text)).toEqual(parse(sampler));
  });
});

describe('errors', () => {
  test.each(
    [
      ['mov.u32 %r1, 1\nmov.u32 %r2, 2;', "line 2: expected ';', found 'mov'"],
      ['\nmov.u32 %r1, ;', "line 3: expected an operand, found ';'"],
      ['mov.u32 %r16, 1;', "line 2: '%r16' is not declared"],
      ['{ .reg .b32 x; }\nmov.u32 x, 1;', "line 3: 'x' is not declared"],
      ['@%q bra L;', 'line 2: expected a declared register'],
      ['bra L;\n{ L: }', "line 2: there is no label 'L' here"],
      ['bra 4;', 'line 2: bra takes a label'],
      ['L:\nL:', "line 3: the label 'L' is defined twice"],
      ['add.f32 %f1, %f2;', 'line 2: add takes 3 operands, not 2'],
      ['setp.lt.s32 %p1;', 'line 2: setp takes 3 to 4 operands, not 1'],
      ['ld.global.u32 %r1, [%rd1;', "line 2: expected ']'"],
      ['mov.u32 %r1, 09;', "line 2: '09' is not a number"],
      ['mov.f32 %f1, 0f3F80;', "line 2: '0f3F80' is not a number"],
      ['mov.u64 %rd1, 0x10000000000000000;', 'does not fit in 64 bits'],
      ['mov.u32 %r1, 1 / 0;', "line 2: '/' is not defined"],
      ['mov.u32 %r1, 1 + 1.5;', 'line 2: expected an integer'],
      ['.reg .f33 x;', "line 2: expected a type such as .b32, found '.f33'"],
      ['.shared .b8 x[-1];', 'line 2: -1 cannot be a size'],
      ['.bogus;', 'line 2: expected an instruction'],
      ['.branchtargets L;', 'line 2: expected an instruction'],
      ['/* open', 'line 2: this comment is never closed'],
      ['.pragma "open;', 'line 2: this string is never closed'],
      ['.pragma "two\rlines";', 'line 2: this string is never closed'],
      [`ld${'::a'.repeat(1000).replace('::', '.')};`, "line 2: expected an operand, found ':'"],
      ['#include "a.h"', "line 2: found '#': run the C preprocessor"],
      ['mov.u32\u00a0%r1, 1;', '(U+00A0)'],
      ['\x1b[2J', "line 2: unexpected character '\\u{1b}'"],
      ['{', "expected '}' to close the '{' of line 1"],
      ['{'.repeat(100_000), 'line 2: nesting is deeper than the limit of 200'],
      [`mov.u32 %r1, ${'('.repeat(100_000)}`, 'nesting is deeper'],
      [`mov.u32 %r1, ${'(.s64)-'.repeat(100_000)}1;`, 'nesting is deeper'],
    ].map(([body, message]) => ({ body, message })),
  )('$message', ({ body, message }) => {
    expectRefusal(() => parse(kernel(body)), 'INVALID_PTX', message);
  });

  test.each([
    ['', "line 1: expected '.version'"],
    ['.version 8', 'a version such as 8.0'],
    ['.version 8.0\n.entry k() {}', "line 2: expected '.target'"],
    ['.version 8.0 .target sm_80 .address_size 48', '32 or 64, not 48'],
    ['.version 8.0 .target sm_80\nret;', 'line 2: expected a kernel'],
    ['.version 8.0 .target sm_80\n.section .debug_info {', "to close the '{' of line 2"],
  ])('refuses the module %j', (text, message) => {
    expectRefusal(() => parse(text), 'INVALID_PTX', message);
  });

  test('text may be as long as the limit, and no longer', () => {
    const padded = (length: number) => `${kernel('')}//`.padEnd(length, '-');
    expect(parse(padded(MAX_PTX_LENGTH)).items).toHaveLength(1);
    expectRefusal(() => parse(padded(MAX_PTX_LENGTH + 1)), 'LIMIT_EXCEEDED', `limit of ${MAX_PTX_LENGTH}`);
  });

  test.each([
    ['500000 statements in a module', `.reg .b32 ${'a,'.repeat(250_000)}a; ${'a: ret;'.repeat(125_000)}`],
    ['1024 operands in an instruction', `mov.b32 %r1, {${'0,'.repeat(1024)}0};`],
    ['32 modifiers', `ret${'.uni'.repeat(33)};`],
    ['16 dimensions in an array', `.local .b8 a${'[1]'.repeat(17)};`],
    ['256 characters in an attribute', `.local .attribute(${'a'.repeat(257)}) .b8 a, b;`],
  ])('refuses more than %s', (limit, body) => {
    expectRefusal(() => parse(kernel(body)), 'LIMIT_EXCEEDED', `line 2: this is over the limit of ${limit}`);
  });

  test('refuses what is not text, or not a tree', () => {
    expectRefusal(() => parse(new Uint8Array(1) as never), 'INVALID_ARGUMENT', 'as a string, got a Uint8Array');
    expectRefusal(() => print(sampler as never), 'INVALID_ARGUMENT', 'call parse() on text first');
    expectRefusal(() => print([null] as never), 'INVALID_ARGUMENT', 'got null');
  });
});
