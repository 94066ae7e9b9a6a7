// The simulator against this processor, bit for bit, on expressions that one source gives to both.
import { execFileSync } from 'node:child_process';

import { GlobalMemory, LoadedModule } from '@warpweft/ptx-sim/internal';
import { lacks } from '@warpweft/tooling/testing';
import { expect, test } from 'vitest';

import { compile, compileToPtx, nvcc, randomSource } from './cuda-tools.js';

const TRIPLES_PER_KIND = 1024;
const random = randomSource(7);

/** Uniform, or made of runs of equal bits, which is where carries and ties are. */
function pattern(bits: number): bigint {
  if (random(3) === 0) return BigInt.asUintN(bits, (BigInt(random(2 ** 32)) << 32n) | BigInt(random(2 ** 32)));
  let value = 0n;
  for (let edges = random(5); edges > 0; edges--) value ^= (1n << BigInt(random(bits + 1))) - 1n;
  return value;
}

function float(exponentBits: number, mantissaBits: number): bigint {
  const top = 2 ** exponentBits - 1;
  const near = (spread: number) => (top >> 1) - spread + random(2 * spread + 1);
  const exponent = [near(2), near(2), near(30), near(60), random(top + 1), random(2), top - random(2)][random(7)];
  return (BigInt(random(2) * (top + 1) + exponent) << BigInt(mantissaBits)) | pattern(mantissaBits);
}

const kinds = [() => float(8, 23), () => float(11, 52), () => pattern(64)];

test.skipIf(lacks('nvcc', nvcc))('expressions give the same bits as on the host', () => {
  const inputs = BigUint64Array.from(kinds.flatMap((make) => Array.from({ length: 3 * TRIPLES_PER_KIND }, make)));
  const hostFlags = ['-x', 'c++', '-cudart', 'none', '-Xcompiler', '-frounding-math,-fwrapv'];
  const lines = compile('expressions.cu', hostFlags, (program) =>
    execFileSync(program, { input: inputs, encoding: 'utf8', maxBuffer: 1 << 28 })
      .trim()
      .split('\n'),
  );
  expect(lines.length).toBeGreaterThan(100);
  const module = new LoadedModule(compileToPtx('expressions.cu', '-arch=sm_90a'), new GlobalMemory());
  for (const line of lines) {
    const [entry, ...expected] = line.split(' ');
    const results = new BigUint64Array(expected.length);
    module.launch({ entry, grid: results.length / 64, block: 64, args: [inputs, results] });
    const wrong = results.findIndex((result, index) => result.toString(16) !== expected[index]);
    if (wrong < 0) continue;
    const operands = Array.from(inputs.subarray(3 * wrong, 3 * wrong + 3), (bits) => bits.toString(16));
    expect.soft(results[wrong].toString(16), `${entry} of ${operands.join(', ')}`).toBe(expected[wrong]);
  }
});
