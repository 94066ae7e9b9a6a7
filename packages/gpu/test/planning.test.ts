// Planning is a pure function of a problem and a device's limits, so none of this needs a GPU.
import type { DType } from '@warpweft/dtype';
import { tileConfigs, type TileConfig } from '@warpweft/gemm';
import { sharedLayoutOf } from '@warpweft/kernel-ir';
import type { KernelRequest } from '@warpweft/tensor/backend';
import { describe, expect, test } from 'vitest';

import { accessOf, specOf } from '../src/addressing/access.js';
import { Counter } from '../src/addressing/affine.js';
import { simtKernel, type GpuTarget } from '../src/index.js';
import { matmulCandidates } from '../src/matmul.js';
import { workspaceBytesOf } from '../src/planning/candidate.js';
import { NO_EPILOGUE } from '../src/product/contraction.js';

const kernelFor = (tile: TileConfig) => simtKernel(tile, { stages: 2, unrolled: true });
const target: GpuTarget = {
  backend: 'sample',
  matmulDTypes: ['float32', 'float64'],
  convDTypes: [],
  hasFloat64: true,
  hasInt64: true,
  maxThreadsPerBlock: 256,
  maxSharedBytes: 32768,
  maxGrid: [65535, 65535, 65535],
  maxOperandBytes: Infinity,
  threadsToFill: 32768,
  tiledKernels: [tileConfigs.cuda, tileConfigs.simple].map(kernelFor),
  kernelFor,
};

function candidatesFor([m, n, k]: number[], request: Partial<KernelRequest> = {}, dtype: DType = 'float32') {
  const [a, b, out] = [k, n, n].map((rowStride) => ({
    dtype,
    batchStrides: [],
    rowStride,
    columnStride: 1,
    conjugate: false,
    constant: false,
  }));
  const whole = { accumulation: 'fast', maxWorkspaceBytes: Infinity, ...request } as const;
  return matmulCandidates(
    { op: 'matmul', request: whole, batch: [], m, n, k, a, b, out, epilogue: NO_EPILOGUE },
    target,
  );
}

describe('the choice of kernel', () => {
  test.for([
    [[2048, 2048, 256], 'tiled_128x128x8_8x8'],
    [[256, 256, 64], 'tiled_32x32x8_4x4'],
    [[64, 64, 65536], 'splitk'],
    [[1, 8192, 2048], 'rows1'],
    [[8192, 3, 2048], 'rows4'],
    [[4, 4, 4], 'direct'],
  ] as const)('for %j is %s', ([sizes, name]) => {
    const candidates = candidatesFor([...sizes]);
    expect(candidates[0].name).toContain(name);
    expect(candidates.find(({ isPlainest }) => isPlainest)!.name).toBe('matmul_float32_direct');
  });

  test('leaves the direct kernel out where tuning would run it for seconds', () => {
    expect(candidatesFor([2048, 2048, 2048]).map(({ name }) => name)).toEqual([
      'matmul_float32_tiled_128x128x8_8x8',
      'matmul_float32_tiled_32x32x8_4x4',
    ]);
  });

  test('keeps to the order and the workspace that the caller allows', () => {
    expect(new Set(candidatesFor([4, 64, 65536], { accumulation: 'sequential' }).map(({ order }) => order))).toEqual(
      new Set(['sequential']),
    );
    const needs = candidatesFor([64, 64, 65536], { maxWorkspaceBytes: 100_000 }).map(workspaceBytesOf);
    expect(Math.max(...needs)).toBe(6 * 64 * 64 * 4);
  });

  test('names the limit that a tile passes, and the dtypes that there are', () => {
    expect(() => candidatesFor([9, 9, 9], { tile: { ...tileConfigs.cuda, threadM: 4 } })).toThrow(
      '512 threads in a block, and this device allows 256',
    );
    expect(() => candidatesFor([9, 9, 9], { tile: tileConfigs.cuda }, 'float64')).toThrow(
      '33024 bytes of shared memory',
    );
    expect(() => candidatesFor([9, 9, 9], {}, 'int8')).toThrow('it takes float32, float64');
  });
});

describe('launches', () => {
  const launchOf = (sizes: number[], isAligned = true) =>
    candidatesFor(sizes, { tile: tileConfigs.cuda })[0].launches(() => isAligned)[0];

  test('a growing problem needs few kernels', () => {
    const keys = Array.from({ length: 300 }, (_, tokens) => launchOf([tokens + 2, 64, tokens + 2]).key);
    expect(new Set(keys).size).toBe(2);
  });

  test('alignment and size select the vectors and the index type', () => {
    expect(launchOf([8, 8, 8]).key).not.toBe(launchOf([8, 8, 8], false).key);
    expect([2 ** 15, 2 ** 16].map((size) => launchOf([size, size, 8]).indexType)).toEqual(['u32', 'u64']);
  });

  test('a kernel knows its shared memory before it is built', () => {
    expect(sharedLayoutOf(launchOf([8, 8, 8]).define()).bytes).toBe(2 * 8 * (132 + 128) * 4);
  });
});

describe('an access', () => {
  const [row, column] = [new Counter(3), new Counter(8)];
  const tensor = (strides: number[]) => ({ slot: 0, dtype: 'float32', shape: [3, 8], strides }) as const;

  test('merges counters that step like one', () => {
    expect(accessOf(tensor([8, 1]), [row, column], [[row, column]]).groups).toEqual([
      [{ size: 24, stride: 1, steps: [] }],
    ]);
    expect(accessOf(tensor([9, 1]), [row, column], [[row, column]]).groups[0]).toHaveLength(2);
  });

  test('bounds a coordinate that can leave its axis, and then loads no vector along it', () => {
    const [inside, padded] = [0, -4].map((shift) =>
      accessOf(tensor([8, 1]), [row, column.plus(shift)], [[row], [column]]),
    );
    expect(padded).toMatchObject({ origin: -4, bounds: [{ origin: -4, size: 8 }] });
    expect(
      [inside, padded].map((access) => specOf(access, { vectors: { along: 1, isAligned: () => true } }).vector),
    ).toEqual([4, 1]);
  });
});
