// No access to shared memory has a bank conflict. The hardware serves a warp 128 bytes at a time, and those must not
// hold two different words of one bank.
import type { DType } from '@warpweft/dtype';
import { candidatesOf } from '@warpweft/gpu';
import { bytesOf, constant, statementsIn, Value } from '@warpweft/kernel-ir';
import type { Address, Expression, KernelDefinition, Statement } from '@warpweft/kernel-ir';
import { expect, test } from 'vitest';

import { targetOf } from '../../dist/kernels/target.js';
import { LAYOUTS } from './products.js';

const target = targetOf({ computeCapability: [9, 0], multiprocessors: 132, maxSharedBytesPerBlock: 227 * 1024 });

function kernelOf(name: string, dtype: DType, layout: string): KernelDefinition {
  const matrix = (letter: string) => {
    const [rowStride, columnStride] = letter === 'N' ? [512, 1] : [1, 512];
    return { dtype, batchStrides: [], rowStride, columnStride, conjugate: false, constant: false };
  };
  const [a, b, out] = [...layout, 'N'].map(matrix);
  const epilogue = { alpha: 1, beta: 0, activation: 'none', slope: 0 } as const;
  const request = { accumulation: 'fast', maxWorkspaceBytes: 0 } as const;
  const problem = { op: 'matmul', batch: [], m: 512, n: 512, k: 512, a, b, out, epilogue, request } as const;
  const candidate = candidatesOf(problem, target).find((each) => each.name.endsWith(`_${name}`));
  return candidate!.launches(() => true)[0].define();
}

/** An access to shared memory, with the bytes that each lane moves. */
function accessOf(statement: Statement): [Address, number] | undefined {
  if (statement.kind === 'native') {
    const isAccess = ['ldmatrix', 'cp.async'].includes(statement.instruction.name);
    return isAccess ? [statement.inputs[0] as Address, 16] : undefined;
  }
  if ((statement.kind !== 'load' && statement.kind !== 'store') || statement.address.memory.space !== 'shared') return;
  const { length } = statement.kind === 'load' ? statement.results : statement.values;
  return [statement.address, length * bytesOf(statement.address.memory.element)];
}

/** For each access of the first warp, the most words that one bank has to serve at once. */
function conflictsOf({ body }: KernelDefinition): number[] {
  const statements = [...statementsIn(body)];
  const first = new Map(statements.flatMap((each) => (each.kind === 'declare' ? [[each.local, each.value]] : [])));
  const evaluate = (node: Expression, lane: number): Value => {
    if (node.kind === 'binary') return evaluate(node.left, lane)[node.op](evaluate(node.right, lane));
    if (node.kind === 'local') return evaluate(first.get(node)!, lane);
    return node.kind === 'builtin' ? constant('u32', lane) : new Value(node);
  };
  return statements.flatMap((statement) => {
    const access = accessOf(statement);
    if (!access) return [];
    const [{ index, memory }, bytes] = access;
    const served = new Map<string, Set<number>>();
    for (let lane = 0; lane < 32; lane++) {
      const word = (evaluate(index, lane).known! * bytesOf(memory.element)) / 4;
      const turnAndBank = `${Math.floor((lane * bytes) / 128)} ${word % 32}`;
      served.set(turnAndBank, (served.get(turnAndBank) ?? new Set<number>()).add(word));
    }
    return Math.max(...[...served.values()].map(({ size }) => size));
  });
}

test.each([
  ['tiled_128x128x8_8x8', 'float32'],
  ['tiled_64x64x8_8x4', 'float32'],
  ['tiled_32x32x8_4x4', 'float32'],
  ['mma_128x256x32', 'float16'],
  ['mma_64x64x32', 'float16'],
  ['mma_128x128x64', 'int8'],
  ['mma_64x64x64', 'int8'],
  ['wgmma_128x128x64', 'float16'],
] as const)('%s on %s', (name, dtype) => {
  for (const layout of [LAYOUTS[0], LAYOUTS[3]]) {
    expect(new Set(conflictsOf(kernelOf(name, dtype, layout))), layout).toEqual(new Set([1]));
  }
});
