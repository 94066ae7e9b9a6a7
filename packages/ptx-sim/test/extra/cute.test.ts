// Each matrix instruction, type, swizzle and transpose, in a kernel whose layouts are CuTe's.
import { decode, encode, type DType } from '@warpweft/dtype';
import { GlobalMemory, LoadedModule } from '@warpweft/ptx-sim/internal';
import { findInstalledTool, lacks } from '@warpweft/tooling/testing';
import { expect, test } from 'vitest';

import { compileToPtx, multiply, nvcc, smallIntegers } from './cuda-tools.js';

const headers = findInstalledTool('cutlass/include');
const dtypeOf = (name: string) => ({ float: 'float32', double: 'float64', int: 'int32' })[name] ?? name;

test.skipIf(lacks('nvcc', nvcc) || lacks('CUTLASS', headers))(
  'kernels built on CuTe give exact products',
  () => {
    const ptx = compileToPtx('cute.cu', '-arch=sm_90a', '--expt-relaxed-constexpr', `-I${headers}`);
    const module = new LoadedModule(ptx, new GlobalMemory());
    const entries = [...ptx.matchAll(/\.entry (tile\$[\w$]+)/g)].map(([, name]) => name);
    expect(entries.length).toBeGreaterThan(10);
    for (const entry of entries) {
      const [m, n, k, block] = entry.split('$').slice(1, 5).map(Number);
      const [input, output] = entry.split('$').slice(5, 7).map(dtypeOf) as DType[];
      const least = input === 'uint8' ? 200 : -2;
      const [a, b] = [smallIntegers(m * k, 1, least), smallIntegers(n * k, 2, least)];
      const c = encode(Array(m * n).fill(0), output);
      module.launch({ entry, grid: 1, block, args: [encode(a, input), encode(b, input), c] });
      expect.soft([...decode(c, output)], entry).toEqual(
        multiply(
          m,
          n,
          k,
          (row, i) => a[row * k + i],
          (i, column) => b[column * k + i],
        ),
      );
    }
    for (const entry of ['copyPlain', 'copyTransposed']) {
      const [input, loaded, stored] = [Uint16Array.from(Array(256).keys()), new Uint16Array(256), new Uint16Array(256)];
      module.launch({ entry, grid: 1, block: 32, args: [input, loaded, stored] });
      expect.soft([loaded, stored], entry).toEqual([input, input]);
    }
  },
  300_000,
);
