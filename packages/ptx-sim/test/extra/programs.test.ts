// Whole CUDA programs, as nvcc prints them optimised and for debugging.
import { decode, encode, type DType } from '@warpweft/dtype';
import type { Argument } from '@warpweft/ptx-sim';
import { GlobalMemory, LoadedModule, type KernelOptions } from '@warpweft/ptx-sim/internal';
import { lacks } from '@warpweft/tooling/testing';
import { beforeAll, describe, expect, test } from 'vitest';

import { compileToPtx, multiply, nvcc, randomSource, smallIntegers } from './cuda-tools.js';

const range = (count: number) => [...Array(count).keys()];
const total = (values: Iterable<number>) => [...values].reduce((sum, value) => sum + value);
const ascending = (values: Int32Array) => [...values.slice().sort()];

describe.skipIf(lacks('nvcc', nvcc)).each(['-arch=sm_90a', '-arch=sm_80 -G'])('nvcc %s', (flags) => {
  let ptx: string;
  let module: LoadedModule;
  beforeAll(() => {
    ptx = compileToPtx('programs.cu', ...flags.split(' '));
    module = new LoadedModule(ptx, new GlobalMemory());
  });
  const run = (entry: string, grid: number, block: number, args: Argument[], rest: Partial<KernelOptions> = {}) =>
    module.launch({ entry, grid, block, args, ...rest });
  const random = randomSource(5);
  const input = Int32Array.from(range(1000), () => random(1000));
  const first = input.slice(0, 64);

  test('sums through a last block, which races without the fence', () => {
    const out = new Int32Array(1);
    run('sum', 3, 64, [input, input.length, new Int32Array(3), out]);
    expect(out[0]).toBe(total(input));
    const fresh = new LoadedModule(ptx, new GlobalMemory());
    const args = [input, input.length, new Int32Array(3), out];
    expect(() => fresh.launch({ entry: 'sumUnfenced', grid: 3, block: 64, args })).toThrow(/data race/);
  });

  test('sorts in dynamic shared memory', () => {
    const data = first.slice();
    run('bitonicSort', 1, 64, [data], { sharedBytes: 256 });
    expect([...data]).toEqual(ascending(first));
  });

  test('runs cooperative groups', () => {
    const [sums, odd, count] = [8, 64, 1].map((length) => new Int32Array(length));
    run('tileSums', 1, 64, [first, sums]);
    expect([...sums]).toEqual(range(8).map((tile) => total(first.subarray(8 * tile, 8 * tile + 8))));
    run('compactOdd', 1, 64, [first, odd, count]);
    expect(ascending(odd.subarray(0, count[0]))).toEqual(ascending(first.filter((value) => value % 2 === 1)));
  });

  test('takes locks and waits for other blocks', () => {
    const [count, out] = [new Int32Array(1), new Int32Array(3)];
    run('countUnderLock', 2, 48, [new Int32Array(1), count]);
    run('rotateBlocks', 3, 1, [new Int32Array(3), out, new Int32Array(1)]);
    expect([...count, ...out]).toEqual([96, 10, 20, 0]);
  });

  test('calls through pointers and recursively, with a structure, a local array and constants', () => {
    const affine = new DataView(new ArrayBuffer(16));
    affine.setInt8(0, -3);
    affine.setFloat64(8, 100.5, true);
    const out = new Int32Array(40);
    run('calls', 1, 40, [affine, out]);
    const called = (i: number) => [0, 2, 1, 6, 3, 10, 8, 14, 21, 18][i % 10];
    const weight = (i: number) => [1, -2, 3, 4, 5, -6][3 * (i % 2) + (i % 3)];
    expect([...out]).toEqual(range(40).map((i) => -3 * called(i) + 100 + (i % 12) * i + weight(i)));
  });

  test('runs the maths library', () => {
    const x = Float64Array.from(range(32), (i) => (i + 1) / 16);
    const [double, single] = [new Float64Array(32), new Float32Array(32)];
    run('library', 1, 32, [x, double, single]);
    x.forEach((value, i) => {
      const common = Math.exp(value) + Math.log(value) + value ** 1.5;
      expect(double[i]).toBeCloseTo(Math.sin(value * 1e10) + common + Math.atan(value) + Math.cbrt(value), 13);
      expect(single[i]).toBeCloseTo(Math.cos(value * 2 ** 20) + common + Math.tanh(value) + value ** -0.5, 5);
    });
  });

  test('prints and asserts', () => {
    const printed: string[] = [];
    run('talk', 1, 2, [2], { print: (text) => printed.push(text) });
    expect(printed[1]).toBe('-1|7   |002.5|text|10000000000|1.234500e+03|0.25|z%\n');
    expect(() => run('talk', 1, 2, [1], { print: () => {} })).toThrow(
      /thread \(1, 0, 0\).*threadIdx.x < limit.*programs.cu:\d+/,
    );
  });

  test.each(['reverseThroughPipeline', 'reverseThroughBarrier'])('%s', (entry) => {
    const out = new Int32Array(64);
    run(entry, 1, 64, [first, out]);
    expect(out).toEqual(first.toReversed());
  });

  test('multiplies with wmma in every shape and type', () => {
    const tiles = [...ptx.matchAll(/\.entry (wmma_(\d+)_(\d+)_(\d+)_(\w+)_(\w+))/g)];
    expect(tiles).toHaveLength(8);
    for (const [, entry, ...fields] of tiles) {
      const [m, n, k] = fields.map(Number);
      const [inType, outType] = fields.slice(3) as DType[];
      const [a, b, c] = [1, 2, 3].map((seed) => smallIntegers(32 * 32, seed, inType === 'uint8' ? 200 : -2));
      const out = encode(c, outType);
      run(entry, 1, 32, [encode(a, inType), encode(b, inType), out]);
      const product = multiply(
        m,
        n,
        k,
        (row, i) => a[32 * i + row],
        (i, column) => b[32 * i + column],
      );
      const expected = c.map(
        (value, at) => value + (at >> 5 < m && at % 32 < n ? product[(at >> 5) * n + (at % 32)] : 0),
      );
      expect.soft([...decode(out, outType)], entry).toEqual(expected);
    }
  });
});
