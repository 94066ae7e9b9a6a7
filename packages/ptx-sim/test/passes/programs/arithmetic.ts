// Random floating-point code that reuses a few registers across guards, branches, loops and nested blocks.
// One factor of each product is a power of two, so products are exact and fusing must not change a single bit.
import { kernel, Random, THREADS, type TestKernel } from './random.js';

const VALUES = ['%f0', '%f1', '%f2', '%f3', '%f4'];
const SCALES = ['%s0', '%s1'];

export function arithmeticProgram(seed: number): TestKernel {
  const random = new Random(seed);
  const type = random.pick(['f32', 'f64']);
  let labels = 0;
  let latest = VALUES[0];
  const value = () => (random.chance(50) ? latest : random.pick(VALUES));
  const scale = () => random.pick(['2.0', '-0.5', '-1.0', '0.25']);
  const guard = () => (random.chance(20) ? random.pick(['@%p0 ', '@!%p0 ', '@%p1 ']) : '');
  const flags = () =>
    random.chance(85) ? '' : random.pick(type === 'f32' ? ['.rn', '.rz', '.ftz', '.sat'] : ['.rn', '.rp']);

  const simple = (): string => {
    const kind = random.below(22);
    if (kind >= 20) {
      // %product is never stored, so its multiply can go, unless what lies between or a later sum prevents it.
      const sum = () =>
        `${guard()}${random.pick(['add', 'sub'])}.${type} ${random.pick(VALUES)}, %product, ${value()};`;
      const product = random.chance(80) ? `mul.${type} %product, ${value()}, ${random.pick(SCALES)};` : '';
      return [product, random.chance(50) ? simple() : '', sum(), random.chance(30) ? sum() : ''].join('\n');
    }
    if (kind < 7) {
      const factors = [value(), random.chance(70) ? random.pick(SCALES) : scale()];
      if (random.chance(50)) factors.reverse();
      return `${guard()}mul${flags()}.${type} ${(latest = random.pick(VALUES))}, ${factors.join(', ')};`;
    }
    if (kind < 16) {
      const second = random.chance(15) ? '3.0' : value();
      return `${guard()}${random.pick(['add', 'sub'])}${flags()}.${type} ${random.pick(VALUES)}, ${value()}, ${second};`;
    }
    if (kind === 16) return `${guard()}mov.${type} ${random.pick(SCALES)}, ${scale()};`;
    if (kind === 17) return `${guard()}mov.${type} ${random.pick(VALUES)}, ${value()};`;
    return `setp.lt.${type} %p${random.below(2)}, ${random.pick(VALUES)}, ${random.pick(VALUES)};`;
  };
  const statements = (count: number, depth: number): string =>
    Array.from({ length: count }, () => (depth < 2 && random.chance(18) ? compound(depth + 1) : simple())).join('\n');
  const compound = (depth: number): string => {
    const [name, inner] = [`L${labels++}`, () => statements(1 + random.below(4), depth)];
    const hidden = random.pick(VALUES);
    return random.pick([
      () => `@%p${random.below(2)} bra ${name};\n${inner()}\n${name}:`,
      () => `@%p0 bra ${name}_else;\n${inner()}\nbra ${name};\n${name}_else:\n${inner()}\n${name}:`,
      () => `mov.u32 %i${depth}, 3;\n${name}:\n${inner()}\nsub.u32 %i${depth}, %i${depth}, 1;
        setp.ne.u32 %p2, %i${depth}, 0;\n@%p2 bra ${name};`,
      () => `{\n.reg .${type} ${hidden};\nmov.${type} ${hidden}, 5.0;\n${inner()}\n}`,
    ])();
  };

  const body = `.reg .${type} %f<5>, %s<2>, %product;
.reg .pred %p<3>;
.reg .b32 %i<3>;
${VALUES.map((name, index) => `ld.global.${type} ${name}, [%in+${8 * index}];`).join('\n')}
mov.${type} %product, 7.0;
mov.${type} %s0, 2.0;
mov.${type} %s1, -0.5;
setp.lt.${type} %p0, %f0, %f1;
setp.lt.${type} %p1, %f2, %f3;
${statements(14, 0)}
${VALUES.map((name, index) => (random.chance(60) ? `st.global.${type} [%out+${8 * index}], ${name};` : '')).join('\n')}`;
  const Floats = type === 'f32' ? Float32Array : Float64Array;
  const input = Floats.from({ length: THREADS * 10 }, () => (random.below(2001) - 1000) / 37);
  return {
    ptx: kernel(body, 40),
    options: () => ({ entry: 'k', grid: 1, block: THREADS, args: [input, new Floats(THREADS * 10)] }),
  };
}
