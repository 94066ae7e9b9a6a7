// Modules of any size, each in a shape that strains one part of the passes.
import { kernel } from './kernels.js';

type Shapes = Record<string, (count: number) => string>;

export const repeat = (count: number, line: (index: number) => string, separator = '\n') =>
  Array.from({ length: count }, (_, index) => line(index)).join(separator);

const HEADER = '.version 8.0 .target sm_80 .address_size 64\n';
const registers = (count: number) => `.reg .f32 %x<${count}>; .reg .b32 %j<${count}>; setp.eq.u32 %p7, %n, 0;\n`;
const fusible = 'mul.f32 %f1, %f2, %f3; add.f32 %f4, %f1, %f4;';

/** A loop around `body` that can be split. */
const loop = (id: number | string, body = '', counter = '%i', bound = '%m') =>
  `mov.u32 ${counter}, 0; L${id}: setp.lt.u32 %p1, ${counter}, ${bound}; @%p1 st.global.u32 [%rd0], ${counter}; ${body}
  add.u32 ${counter}, ${counter}, 1; setp.lt.u32 %p0, ${counter}, %n; @%p0 bra L${id};`;

const nest = (id: number, depth: number): string =>
  depth === 0 ? '' : loop(`${id}_${depth}`, nest(id, depth - 1), `%r${depth}`);

/** Each kernel calls a chain of `depth` functions, of which the last has shared memory. */
export const library = (kernels: number, depth: number) =>
  `${HEADER}.shared .b32 flag; .func f0() { ${repeat(kernels, () => 'st.shared.u32 [flag], 0;')} }
  ${repeat(depth, (i) => `.func f${i + 1}() { call f${i}; }`)}
  ${repeat(kernels, (i) => `.entry k${i}() { .reg .f32 %f<5>; call f${depth}; ${fusible} }`)}`;

/** What compilers write. Each repetition has something to improve. */
export const ordinary: Shapes = {
  'straight code': (count) => kernel(repeat(count, () => fusible)),
  'guarded products': (count) =>
    kernel(
      registers(count) +
        repeat(
          count,
          (i) => `@%p7 bra S${i}; @%p7 mul.f32 %x${i}, %f2, %f3; @%p7 add.f32 %f4, %x${i}, %f4;
          @%p7 add.f32 %f5, %x${i}, %f5; S${i}:`,
        ),
    ),
  'early exits': (count) =>
    kernel(`${repeat(count, (i) => `setp.eq.u32 %p1, %t, ${i}; @%p1 bra end; bar.sync 0; ${fusible}`)} end:`),
  'a jump table': (count) =>
    kernel(`cases: .branchtargets ${repeat(count, (i) => `C${i}`, ', ')}; brx.idx %n, cases;
      ${repeat(count, (i) => `C${i}: ${fusible} bra end;`)} end: st.global.f32 [%rd0], %f4; bar.sync 0;`),
  'loops with bounds of their own': (count) =>
    kernel(
      registers(count) +
        repeat(count, (i) => `add.u32 %j${i}, %m, %t;`) +
        repeat(count, (i) => loop(i, '', '%i', `%j${i}`)),
    ),
  'loops of jumps': (count) =>
    kernel(
      repeat(count, (id) =>
        loop(
          id,
          repeat(5, (i) => `bra J${id}_${i}; J${id}_${i}:`),
        ),
      ),
    ),
  'long live ranges': (count) =>
    kernel(
      registers(count) +
        repeat(count, (i) => `mul.f32 %x${i}, %f1, %f2; add.f32 %f3, %x${i}, %f3;`) +
        repeat(count, (i) => `@%p7 bra S${i}; add.f32 %f4, %x${i}, %f4; S${i}:`),
    ),
  'loops with barriers': (count) => kernel(repeat(count, (i) => loop(i, 'bar.sync 0;'))),
  'loops in pairs': (count) => kernel(repeat(count, (i) => nest(i, 2))),
  'shared arrays': (count) =>
    kernel(
      repeat(
        count,
        (i) => `.shared .b8 a${i}; st.shared.u8 [a${i}], 0; bar.sync 0; bar.sync 0; st.shared.u8 [dynamic], 0;`,
      ),
      { globals: '.extern .shared .b8 dynamic[];', target: 'sm_90a' },
    ),
  parameters: (count) =>
    `${HEADER}.entry k(${repeat(count, (i) => `.param .u32 a${i}`, ', ')}) { .reg .b32 %r; .reg .pred %p;
    ${repeat(count, (i) => `ld.param.u32 %r, [a${i}]; setp.eq.u32 %p, %r, 0; @%p ret; bar.sync 0;`)} }`,
  'kernels and strings': (count) =>
    HEADER +
    repeat(
      count,
      (i) => `.global .b8 $text${i}[4]; .entry k${i}() { .reg .f32 %f<3>;
        mul.f32 %f0, %f1, %f2; sub.f32 %f1, %f0, %f2; }`,
    ),
  'kernels that share a library': (count) => library(count, 20),
};

/** Shapes whose full analysis would take quadratic or exponential time. */
export const tangled: Shapes = {
  'nested loops': (count) =>
    kernel(
      `${registers(count)}${repeat(count, (i) => `L${i}: add.u32 %r1, %r1, 4;`)} st.shared.u32 [%r1], 0; bar.sync 0;
      ${repeat(count, (i) => `@%p7 bra L${count - 1 - i};`)}`,
    ),
  'nested branches': (count) =>
    kernel(
      `${registers(count)}${repeat(count, (i) => `@%p7 bra S${i}; mul.f32 %x${i}, %f1, %f2;`)}
      ${repeat(count, (i) => `S${count - 1 - i}: add.f32 %f3, %f3, %x${i};`)}`,
    ),
  'two ladders': (count) =>
    kernel(
      `${registers(1)}${repeat(count, (i) => `@%p7 bra B${i};`)} ${repeat(count, (i) => `B${i}: ${fusible} @%p7 bra B${Math.max(i - 1, 0)};`)}`,
    ),
  'jumps to everywhere': (count) =>
    kernel(`all: .branchtargets C<${count}>; ${repeat(count, (i) => `C${i}: ${fusible} brx.idx %n, all;`)}`),
  'wide expressions': (count) =>
    kernel(
      repeat(Math.ceil(count / 100), (id) =>
        loop(
          id,
          `mov.u32 %r0, %m; ${repeat(6, (i) => `min.u32 %r${i + 1}${`, %r${i}`.repeat(50)};`)}
          setp.lt.u32 %p2, %i, %r6; @%p2 st.global.u32 [%rd0], 0;`,
        ),
      ),
    ),
};
