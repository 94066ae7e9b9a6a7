// Random counted loops in the shapes that compilers and people write. Each thread has its own start, limit and bound,
// mostly close to where the counter wraps. A hash of the path taken is the result. A loop that would run for long is
// cut short by a second exit, which shifts a register until it is empty.
import { kernel, Random, THREADS, type TestKernel } from './random.js';

const MIRRORED: Record<string, string> = { lt: 'gt', le: 'ge', gt: 'lt', ge: 'le', ne: 'ne' };
const NEGATED: Record<string, string> = { lt: 'ge', le: 'gt', gt: 'le', ge: 'lt', ne: 'eq' };

class LoopWriter {
  readonly bits: number;
  readonly step: bigint;
  /** Whether the body holds a barrier, and whether the threads then agree on the bound. */
  readonly barrier: 'none' | 'uniform' | 'varying';
  private readonly random: Random;
  private readonly sign: string;
  private labels = 0;

  constructor(random: Random) {
    this.random = random;
    this.bits = random.pick([32, 32, 32, 64, 16]);
    this.sign = random.pick(['s', 'u']);
    this.step = random.pick([
      1n,
      1n,
      1n,
      2n,
      3n,
      4n,
      7n,
      (1n << BigInt(this.bits - 3)) + 1n,
      1n << BigInt(this.bits - 2),
    ]);
    this.barrier = random.chance(80) ? 'none' : random.pick(['uniform', 'varying']);
  }

  /** `level` picks the loop's own registers. */
  loop(level: number): string {
    const { random, bits, step } = this;
    const [i, j, stay, name] = [`%i${level}`, `%j${level}`, `%stay${level}`, `L${this.labels++}`];
    const start = `mov.b${bits} ${i}, ${random.pick(['%start', '%start', '0', '5', '-3'])};\nmov.u32 ${j}, %trips;`;
    const advance = `${random.pick([
      `add.s${bits} ${i}, ${i}, ${step};`,
      `sub.s${bits} ${i}, ${i}, -${step};`,
      `mov.b${bits} %x, ${step};\nadd.s${bits} ${i}, ${i}, %x;`,
      `add.s${bits} %x, ${step}, ${i};\nmov.b${bits} ${i}, %x;`,
    ])}\nadd.s32 ${j}, ${j}, -2;`;
    const [stays, leaves] = this.exitTests(i, j, stay);
    const body = `shr.u32 %fuel, %fuel, 1;\nsetp.eq.u32 %p0, %fuel, 0;\n@%p0 bra done;\n${this.body(level)}`;
    const forms = [
      `${name}:\n${body}\n${advance}\n${stays}\n@${stay} bra ${name};`,
      `${name}:\n${body}\n${stays}\n${advance}\n@${stay} bra ${name};`,
      `${name}:\n${advance}\n${body}\n${leaves}\n@!${stay} bra ${name};`,
      `${name}:\n${body}\n${advance}\n${leaves}\n@${stay} bra ${name}_end;\nbra.uni ${name};`,
      `${name}:\n${body}\n${leaves}\n@${stay} bra ${name}_end;\n${this.mark()}\n${advance}\nbra ${name};`,
      `${name}:\n${leaves}\n@${stay} bra ${name}_end;\n${body}\n${advance}\nbra ${name};`,
      `${name}:\n${this.test(i, '%p3')}\n${stays}\n@!${stay} bra ${name}_end;\n@%p3 ${this.mark()}\n${body}\n${advance}\nbra ${name};`,
      `bra ${name}_test;\n${name}:\n${body}\n${advance}\n${name}_test:\n${stays}\n@${stay} bra ${name};`,
      `${name}:\n${leaves}\n@${stay} ${this.barrier === 'none' ? 'ret' : `bra ${name}_end`};\n${body}\n${advance}\nbra ${name};`,
    ];
    const loop = `${start}\n${random.pick(forms)}\n${name}_end:\n${random.chance(20) ? `@${stay} ${this.mark()}` : ''}`;
    return random.chance(15) ? `{\n${loop}\n}` : loop;
  }

  private exitTests(i: string, j: string, result: string): [stays: string, leaves: string] {
    const { random, bits } = this;
    const sign = random.chance(85) ? this.sign : random.pick(['s', 'u']);
    const isSameCounter = random.chance(80);
    const type = `${sign}${isSameCounter ? bits : 32}`;
    let [relation, a, b] = isSameCounter
      ? [random.pick(['lt', 'lt', 'lt', 'le', 'ne']), i, random.pick(['%limit', '%limit', '20'])]
      : [random.pick(['gt', 'ge', 'ne']), j, random.pick(['0', '3'])];
    if (random.chance(30)) [relation, a, b] = [MIRRORED[relation], b, a];
    const [stays, leaves] = [relation, NEGATED[relation]].map((name) => `setp.${name}.${type} ${result}, ${a}, ${b};`);
    return random.chance(15)
      ? [`${leaves}\nnot.pred ${result}, ${result};`, `setp.${relation}.${type} %p0|${result}, ${a}, ${b};`]
      : [stays, leaves];
  }

  private body(level: number): string {
    const { random } = this;
    const counter = () => `%i${random.chance(80) ? level : random.below(level + 1)}`;
    const parts = random.chance(15)
      ? [this.unrolled(counter())]
      : Array.from({ length: 1 + random.below(2) }, () => this.use(counter()));
    if (level === 0 && random.chance(25)) parts.push(this.loop(1));
    if (this.barrier !== 'none')
      parts.push('st.shared.u32 [%mine], %hash;\nbar.sync 0;\nld.shared.u32 %hash, [%other];\nbar.sync 0;');
    return `${parts.join('\n')}\nst.global.u32 [%out], %hash;`;
  }

  private unrolled(i: string): string {
    const relation = this.random.pick(['lt', 'le', 'gt', 'ge']);
    const test = (offset: number) =>
      `add.s${this.bits} %x, ${i}, ${offset};\nsetp.${relation}.${this.sign}${this.bits} %p1, %x, %bound;\n@%p1 ${this.mark()}`;
    return [1, 0, 2].map(test).join('\n');
  }

  private use(i: string): string {
    const { random, bits } = this;
    const name = `L${this.labels++}`;
    const test = this.test(i, '%p1');
    const p = random.pick(['%p1', '!%p1']);
    const odd = 'and.b32 %bit, %hash, 4;\nsetp.ne.u32 %p2, %bit, 0;';
    const uses = [
      `${test}\n@${p} ${this.mark()}`,
      `${test}\n@${p} bra ${name};\n${this.mark()}\n${name}:`,
      `${test}\n@${p} bra ${name}_else;\n${this.mark()}\nbra.uni ${name};\n${name}_else:\n${this.mark()}\n${name}:`,
      `${test}\nselp.b32 %bit, 77, %t, %p1;\nmad.lo.u32 %hash, %hash, 33, %bit;`,
      `${test}\nnot.pred %p2, %p1;\n@%p2 ${this.mark()}\n@%p1 ${this.mark()}`,
      `${odd}\n${test}\n${random.pick(['and', 'or', 'xor'])}.pred %p2, ${p}, ${random.pick(['%p2', '!%p2'])};\n@%p2 ${this.mark()}`,
      `${odd}\nsetp.ge.${random.pick(['and', 'or', 'xor'])}.s${bits} %p1, ${i}, %bound, !%p2;\n@%p1 ${this.mark()}`,
      `${this.test(i, '%p1|%p2')}\n@%p2 ${this.mark()}\n@%p1 ${this.mark()}`,
      `{\n.reg .pred %p1;\n${test}\n@${p} bra ${name};\n${this.mark()}\n${name}:\n}`,
      `@%late ${this.mark()}\n${this.test(i, '%late')}\n@%late ${this.mark()}`,
      `${odd}\n${test}\n@%p2 not.pred %p1, %p1;\n@%p1 ${this.mark()}`,
    ];
    const risky = [
      `${test}\n@${p} bra done;`,
      `${test}\n@${p} ret;`,
      `${test}\n@%p1 add.s${bits} %bound, %bound, 1;`,
      `${test}\n@%p1 add.s${bits} ${i}, ${i}, 1;`,
    ];
    return random.pick(this.barrier === 'none' && random.chance(12) ? risky : uses);
  }

  private test(i: string, result: string): string {
    const { random, bits } = this;
    const [setup, a, b] = random.pick([
      ['', i, '%bound'],
      ['', i, '%bound'],
      ['', i, '%bound'],
      ['', i, random.pick(['7', '0', '-1', `${(1n << BigInt(bits - 1)) - 1n}`])],
      [`add.s${bits} %x, ${i}, ${random.pick(['1', '-2', '%start'])};`, '%x', '%bound'],
      [`shl.b${bits} %x, ${i}, 1;`, '%x', '%bound'],
      [`mad.lo.s${bits} %x, ${i}, 3, %limit;`, '%x', '%bound'],
      [`sub.s${bits} %x, %limit, ${i};`, '%x', '%bound'],
      [`mov.b${bits} %x, -4;\nxor.b${bits} %x, %x, %bound;`, i, '%x'],
    ]);
    const sign = random.chance(85) ? this.sign : random.pick(['s', 'u']);
    const relation = random.pick(
      sign === 'u' && random.chance(30) ? ['lo', 'ls', 'hi', 'hs'] : ['lt', 'le', 'gt', 'ge'],
    );
    return `${setup}\nsetp.${relation}.${sign}${bits} ${result}, ${random.chance(30) ? `${b}, ${a}` : `${a}, ${b}`};`;
  }

  private mark(): string {
    return `mad.lo.u32 %hash, %hash, 31, ${1 + this.random.below(1000)};`;
  }
}

export function loopProgram(seed: number): TestKernel {
  const random = new Random(seed);
  const writer = new LoopWriter(random);
  const { bits, step, barrier } = writer;
  const own = barrier === 'none' ? '%in' : '%first';
  const body = `.reg .b${bits} %i<2>, %start, %limit, %bound, %x;
.reg .b32 %j<2>, %trips, %hash, %fuel, %bit, %mine, %other;
.reg .b64 %first;
.reg .pred %p<4>, %stay<2>, %late;
.shared .align 4 .b32 tile[${THREADS}];
ld.param.u64 %first, [input];
ld.global.b${bits} %start, [${own}];
ld.global.b${bits} %limit, [${own}+8];
ld.global.b${bits} %bound, [${barrier === 'uniform' ? '%first' : '%in'}+16];
ld.global.u32 %trips, [${own}+24];
mov.u32 %mine, tile;
mad.lo.u32 %mine, %t, 4, %mine;
xor.b32 %bit, %t, 33;
mov.u32 %other, tile;
mad.lo.u32 %other, %bit, 4, %other;
mov.u32 %hash, %t;
mov.u32 %fuel, 0x1000000;
mov.pred %late, 0;
${writer.loop(0)}
done:
@%late add.u32 %hash, %hash, 1;
st.global.u32 [%out+4], %hash;
st.global.b${bits} [%out+8], %i0;`;

  const near = (centre: bigint, steps: number) =>
    centre + BigInt(random.below(steps) - 3) * step + BigInt(random.below(5) - 2);
  const input = BigUint64Array.from(
    Array.from({ length: THREADS }).flatMap(() => {
      const edge = random.pick([0n, 0n, 1n << BigInt(bits - 1)]);
      const start = edge - BigInt(random.below(8)) * step - BigInt(random.below(3));
      const pick = () => (random.chance(25) ? edge - BigInt(random.below(2)) : near(start, 16));
      return [start, pick(), pick(), BigInt(random.below(24) - 2)];
    }),
  );
  return {
    ptx: kernel(body, 32),
    options: () => ({ entry: 'k', grid: 1, block: THREADS, args: [input, new Uint32Array(THREADS * 8)] }),
  };
}
