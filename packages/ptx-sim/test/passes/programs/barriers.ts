// Random kernels with a barrier after every memory access, so that they start out free of races. Each access shifts
// the threads by another amount, so any two that share an array and are not both loads do conflict.
import { kernel, Random, THREADS, type TestKernel } from './random.js';

const STATIC = ['a', 'b', 'c'];
const DYNAMIC = ['first', 'second'];

/** With `isPlain`, only loads and stores of named arrays in a row, for which every barrier that stays must be needed. */
export function barrierProgram(seed: number, isPlain = false): TestKernel {
  const random = new Random(seed);
  let [shift, labels] = [0, 0];
  const array = () => random.pick([...STATIC, ...STATIC, ...DYNAMIC]);
  const slot = () => `add.u32 %slot, %t, ${++shift};\nand.b32 %slot, %slot, ${THREADS - 1};`;
  const shared = (name: string) => `${slot()}\nmov.u32 %at, ${name};\nmad.lo.u32 %at, %slot, 4, %at;`;
  const global = () =>
    `${slot()}\nld.param.u64 %far, [${random.pick(['input', 'output'])}];\nmad.wide.u32 %far, %slot, 4, %far;`;
  const store = (space: string, at: string) => `mad.lo.u32 %hash, %hash, 5, ${shift};\nst${space}.u32 [${at}], %hash;`;
  const load = (space: string, at: string) => `ld${space}.u32 %word, [${at}];\nmad.lo.u32 %hash, %hash, 32, %word;`;
  const touch = (space: string, at: string) => random.pick([store, load])(space, at);
  const condition = () => `%p${random.below(2)}`;

  const plain = () => `${shared(array())}\n${touch('.shared', '%at')}`;
  const accesses = [
    ...[plain, plain, plain, plain, plain],
    () => `${global()}\n${touch('.global', '%far')}`,
    () => `${shared(array())}\ncvt.u64.u32 %far, %at;\ncvta.shared.u64 %far, %far;\n${touch('', '%far')}`,
    () =>
      `mov.u32 %word, ${array()};\nmov.u32 %at, ${array()};\nselp.b32 %word, %word, %at, ${condition()};\n${shared('%word')}\n${touch('.shared', '%at')}`,
    () =>
      `${shared('%ping')}\n${touch('.shared', '%at')}\nmov.u32 %at, %ping;\nmov.u32 %ping, %pong;\nmov.u32 %pong, %at;`,
    () => `${shared(array())}\nst.local.u32 [spill], %at;\nld.local.u32 %at, [spill];\n${touch('.shared', '%at')}`,
    () => `${shared('a')}\nadd.u32 %at, %at, %gap;\n${touch('.shared', '%at')}`,
    () => `${shared(array())}\natom.shared.add.u32 %word, [%at], 7;\nadd.u32 %hash, %hash, %word;`,
    () => `${shared(array())}\n${global()}\ncp.async.ca.shared.global [%at], [%far], 4;\ncp.async.commit_group;
      ${random.pick(['', 'bar.sync 0;', 'bar.red.popc.u32 %word, 0, %odd;'])}\n${random.pick(['cp.async.wait_all;', 'cp.async.wait_group 0;'])}`,
    () => `@%odd bra L${++labels};\n${plain()}\nL${labels}:`,
    () => 'bar.red.popc.u32 %word, 0, %odd;\nadd.u32 %hash, %hash, %word;',
  ];
  const statements = (count: number, depth: number): string =>
    Array.from({ length: count }, () => {
      if (!isPlain && depth < 2 && random.chance(20)) return compound(depth + 1);
      const guarded = !isPlain && random.chance(10) ? `\n@${condition()} bar.sync 0;` : '';
      return `${isPlain ? plain() : random.pick(accesses)()}\n${random.pick(['bar.sync 0;', 'bar.sync 0;', 'barrier.sync.aligned 1;'])}${guarded}`;
    }).join('\n');
  const compound = (depth: number): string => {
    const [name, inner] = [`L${++labels}`, () => statements(1 + random.below(3), depth)];
    return random.pick([
      () => `@${condition()} bra ${name};\n${inner()}\n${name}:`,
      () => `@${condition()} bra ${name}_else;\n${inner()}\nbra ${name};\n${name}_else:\n${inner()}\n${name}:`,
      () => `mov.u32 %i${depth}, 0;\n${name}:\n${inner()}\nadd.u32 %i${depth}, %i${depth}, 1;
        setp.lt.u32 %more, %i${depth}, 3;\n@%more bra ${name};`,
    ])();
  };

  const body = `.reg .b32 %slot, %at, %word, %hash, %ping, %pong, %gap, %i<3>;
.reg .b64 %far;
.reg .pred %p<2>, %odd, %more;
.local .b32 spill;
${STATIC.map((name) => `.shared .align 4 .b32 ${name}[${THREADS}];`).join('\n')}
mov.u32 %hash, %t;
mov.u32 %ping, a;
mov.u32 %pong, b;
sub.u32 %gap, %pong, %ping;
and.b32 %word, %t, 1;
setp.eq.u32 %odd, %word, 1;
${[0, 1].map((index) => `mov.u32 %word, %ntid.x;\nsetp.eq.u32 %p${index}, %word, ${random.pick([THREADS, 0])};`).join('\n')}
${statements(8, 0)}
st.global.u32 [%out+${THREADS * 4}], %hash;`;
  return {
    ptx: kernel(body, 4, DYNAMIC.map((name) => `.extern .shared .align 4 .b32 ${name}[];`).join('\n')),
    options: () => {
      // Both parameters point to one buffer.
      const buffer = Uint32Array.from({ length: THREADS * 2 }, (_, index) => index * 1001);
      return { entry: 'k', grid: 1, block: THREADS, sharedBytes: THREADS * 4, args: [buffer, buffer] };
    },
  };
}
