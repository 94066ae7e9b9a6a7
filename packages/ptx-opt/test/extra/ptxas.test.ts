// Holds the printer, the passes and the validator against NVIDIA's assembler.
import { readFileSync } from 'node:fs';

import { findOutsideData, lacks } from '@warpweft/tooling/testing';
import { describe, expect, test } from 'vitest';

import { optimize, parse, print } from '../../src/index.js';
import { kernel } from '../kernels.js';
import { sampler } from '../sampler.js';
import { assemble, compile, lacksToolkit, runPtxas } from './toolkit.js';

function expectFaithful(text: string) {
  const code = assemble(text);
  expect(Object.keys(code).join()).toContain('.text.');
  expect(assemble(print(parse(text)))).toEqual(code);
  expect(Object.keys(assemble(optimize(text).ptx))).toEqual(Object.keys(code));
}

describe.skipIf(lacksToolkit)('printing keeps the machine code, and optimised code assembles', () => {
  test('every form of syntax', () => expectFaithful(sampler));

  test.each(['-arch=sm_75', '-arch=sm_80 -G', '-arch=sm_100 -lineinfo --use_fast_math -rdc=true'])(
    'nvcc %s',
    (flags) => {
      expectFaithful(compile(new URL('features.cu', import.meta.url), flags));
    },
  );

  for (const name of ['tiled', 'wmma', 'cute_sm80', 'cute_sm90']) {
    const path = findOutsideData(`ptx/${name}.ptx`);
    test.skipIf(lacks(`the outside kernel ${name}`, path))(name, () => expectFaithful(readFileSync(path, 'utf8')));
  }
});

const BITS: Record<string, number> = { f16: 16, bf16: 16, tf32: 32, f64: 64, s8: 8, u4: 4, b1: 1, e4m3: 8 };

/** ptxas lets these through its first checks, although the manual has no such shapes. */
const UNDOCUMENTED = /^mma\S+m16n8k16\S+tf32|^wmma\S+(?:m16n16k8|m16n16k16|m8n32k16)\.f64/;

/** Every pairing of a type with a shape, right or wrong, with as many registers as the pairing would take. */
function matrixInstructions(): string[] {
  const registers = (type: string, elements: number, threads = 32) => {
    const [name, bits] = type === 'f64' ? ['%fd0', 64] : ['%r0', 32];
    return `{${Array(Math.max(1, Math.min(128, Math.floor((elements * (BITS[type] ?? 32)) / bits / threads)))).fill(name)}}`;
  };
  const depths = [4, 8, 16, 32, 64, 128, 256];
  return Object.keys(BITS).flatMap((type) => {
    const sum = type === 'f64' ? type : /^[sub]\d/.test(type) ? 's32' : 'f32';
    const popcount = type === 'b1' ? '.xor.popc' : '';
    const mma = (m: number, k: number) => {
      // m8n8k4 multiplies four half-precision matrices at once.
      const threads = type === 'f16' && m === 8 ? 8 : 32;
      const [a, b, d] = [
        registers(type, m * k, threads),
        registers(type, 8 * k, threads),
        registers(sum, m * 8, threads),
      ];
      return `mma.sync.aligned.m${m}n8k${k}.row.col.${sum}.${type}.${type}.${sum}${popcount} ${d}, ${a}, ${b}, ${d};`;
    };
    const wmma = (m: number, n: number, k: number) =>
      `wmma.load.a.sync.aligned.row.m${m}n${n}k${k}.${type} ${registers(type, type === 'f16' ? 512 : m * k)}, [%rd0];`;
    const wgmma = (n: number, k: number) => {
      const scales = sum !== 'f32' ? '' : BITS[type] === 16 ? ', 1, 1, 0, 0' : ', 1, 1';
      const mnemonic = `wgmma.mma_async.sync.aligned.m64n${n}k${k}.${sum}.${type}.${type}${popcount.replace('xor', 'and')}`;
      return `${mnemonic} ${registers(sum, 64 * n, 128)}, %rd0, %rd0, 1${scales};`;
    };
    return depths.flatMap((k) => [
      ...[8, 16].map((m) => mma(m, k)),
      ...[
        [16, 16],
        [8, 32],
        [32, 8],
        [8, 8],
      ].map(([m, n]) => wmma(m, n, k)),
      ...[24, 40, 240].map((n) => wgmma(n, k)),
    ]);
  });
}

function isValid(text: string) {
  try {
    return optimize(text, { passes: ['validate'] }).report.length > 0;
  } catch {
    return false;
  }
}

describe.skipIf(lacksToolkit)('validation agrees with ptxas', () => {
  test.each([
    ['sm_75', '6.4'],
    ['sm_75', '8.7'],
    ['sm_80', '7.0'],
    ['sm_89', '8.4'],
    ['sm_90', '8.7'],
    ['sm_90a', '8.0'],
    ['sm_120a', '8.7'],
  ])('on matrix instructions for %s and PTX %s', (target, version) => {
    const instructions = matrixInstructions().filter((line) => !UNDOCUMENTED.test(line));
    const { messages } = runPtxas(kernel(instructions.join('\n'), { target, version }));
    const refusedLines = new Set(
      Array.from(messages.matchAll(/line (\d+); (?:error|fatal)/g), ([, line]) => Number(line)),
    );
    const accepted = instructions.filter((_, index) => !refusedLines.has(index + 2));
    const mnemonics = (list: string[]) => list.map((line) => line.split(' ')[0]);
    expect(accepted.length).toBeGreaterThan(5);
    expect(mnemonics(instructions.filter((line) => isValid(kernel(line, { target, version }))))).toEqual(
      mnemonics(accepted),
    );
  });

  test.each([
    ['sm_80', 48],
    ['sm_90', 48],
    ['sm_90a', 227],
    ['sm_120a', 99],
  ])('on shared memory for %s', (target, kibibytes) => {
    for (const extra of [0, 1]) {
      const text = kernel(`.shared .b8 tile[${kibibytes * 1024 + extra}]; st.shared.u8 [tile], %t;`, { target });
      expect([isValid(text), runPtxas(text).cubin !== undefined]).toEqual([extra === 0, extra === 0]);
    }
  });
});
