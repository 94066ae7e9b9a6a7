// The instructions that kernel-ir leaves to this backend: asynchronous copies and tensor cores.
import type { Address, Expression, KernelBuilder, Native, Value, Variable } from '@warpweft/kernel-ir';

import { vectorOf, type Assembly } from './assembly.js';
import { computation, type Expressions } from './expressions.js';
import type { MemoryAccesses } from './memory.js';

export type MatrixElement = 'f16' | 'bf16' | 's8' | 'u8';

/** How wgmma finds an operand that lies in shared memory with the 128-byte swizzle. */
export interface MatrixDescriptor {
  /** Whether neighbours in memory lie along m or n, and not along k. */
  readonly isTransposed: boolean;
  /** From one panel of 128 bytes to the next. Only a transposed operand has several. */
  readonly leadingBytes: number;
  /** From one group of 8 rows in memory to the next. */
  readonly strideBytes: number;
}

export type PtxInstruction =
  /** Takes a shared address, a global one, and how many bytes to read: all, or 0 to fill with zeros. */
  | { readonly name: 'cp.async'; readonly bytes: number }
  | { readonly name: 'cp.async.commit_group' }
  | { readonly name: 'cp.async.wait_group'; readonly pending: number }
  /** Takes the address of this lane's row, and gives a word of each of four 8 × 8 matrices. */
  | { readonly name: 'ldmatrix'; readonly isTransposed: boolean }
  /** Takes two words and a selector, and gives four of their bytes. */
  | { readonly name: 'prmt' }
  /** Rounds two floats to nearest even, and gives one word with the second in its low half. */
  | { readonly name: 'cvt.bf16x2' }
  /** Takes four words of A and two of B, 32 bytes deep, and adds their 16 × 8 product to the outputs. */
  | { readonly name: 'mma'; readonly element: MatrixElement }
  /** Takes the addresses of A and B, 16 deep, and starts to add their product of 64 rows to the outputs. */
  | { readonly name: 'wgmma'; readonly element: MatrixElement; readonly descriptors: readonly MatrixDescriptor[] }
  | { readonly name: 'wgmma.fence' }
  | { readonly name: 'wgmma.commit_group' }
  | { readonly name: 'wgmma.wait_group'; readonly pending: number }
  | { readonly name: 'fence.proxy.async' };

/** Not an instruction, but a directive of the entry: registers are rationed so that `blocks` fit a multiprocessor. */
export interface LaunchBound {
  readonly name: 'minnctapersm';
  readonly blocks: number;
}

export function issue(
  k: KernelBuilder,
  instruction: PtxInstruction,
  outputs: readonly Variable[] = [],
  inputs: readonly (Value | Address)[] = [],
): void {
  k.native(instruction, outputs, inputs);
}

export interface Writers {
  readonly assembly: Assembly;
  readonly expressions: Expressions;
  readonly memory: MemoryAccesses;
}

export function printNative(writers: Writers, native: Native): void {
  const { assembly, expressions, memory } = writers;
  const instruction = native.instruction as PtxInstruction;
  const outputs = (native.outputs as Expression[]).map((output) => expressions.register(output));
  const inputs = (native.inputs as (Expression | Address)[]).map((input, position) => {
    if (input.kind !== 'address') return expressions.operand(input);
    if (instruction.name !== 'wgmma') return memory.operand(input);
    return describe(writers, input, instruction.descriptors[position]);
  });
  assembly.emit(...spell(instruction, outputs, inputs));
  for (const output of outputs) assembly.changed(output);
}

function spell(instruction: PtxInstruction, outputs: string[], inputs: string[]): [string, string[]] {
  const results = vectorOf(outputs);
  switch (instruction.name) {
    case 'cp.async': {
      // Only whole 16 bytes can go past the L1 cache.
      const [to, from, sourceBytes] = inputs;
      const opcode = `cp.async.${instruction.bytes === 16 ? 'cg' : 'ca'}.shared.global`;
      const bytes = String(instruction.bytes);
      return [opcode, sourceBytes === bytes ? [to, from, bytes] : [to, from, bytes, sourceBytes]];
    }
    case 'cp.async.commit_group':
      return [instruction.name, []];
    case 'cp.async.wait_group':
      return [instruction.name, [String(instruction.pending)]];
    case 'ldmatrix':
      return [
        `ldmatrix.sync.aligned.m8n8.x4${instruction.isTransposed ? '.trans' : ''}.shared.b16`,
        [results, ...inputs],
      ];
    case 'prmt':
      return ['prmt.b32', [...outputs, ...inputs]];
    case 'cvt.bf16x2':
      return ['cvt.rn.bf16x2.f32', [...outputs, ...inputs]];
    case 'mma': {
      const { element } = instruction;
      // Without .satfinite the sums wrap, so those of u8 have the bits of unsigned ones.
      const [depth, sum] = element === 's8' || element === 'u8' ? [32, 's32'] : [16, 'f32'];
      const opcode = `mma.sync.aligned.m16n8k${depth}.row.col.${sum}.${element}.${element}.${sum}`;
      return [opcode, [results, vectorOf(inputs.slice(0, 4)), vectorOf(inputs.slice(4)), results]];
    }
    case 'wgmma': {
      const { element, descriptors } = instruction;
      const opcode = `wgmma.mma_async.sync.aligned.m64n${2 * outputs.length}k16.f32.${element}.${element}`;
      const transposes = descriptors.map(({ isTransposed }) => (isTransposed ? '1' : '0'));
      return [opcode, [results, ...inputs, '1', '1', '1', ...transposes]]; // keep the sums, and negate neither factor
    }
    case 'wgmma.fence':
    case 'wgmma.commit_group':
      return [`${instruction.name}.sync.aligned`, []];
    case 'wgmma.wait_group':
      return [`${instruction.name}.sync.aligned`, [String(instruction.pending)]];
    case 'fence.proxy.async':
      return ['fence.proxy.async.shared::cta', []];
  }
}

/** Counting in 16 bytes, bits 0 to 13 are the start, 16 to 29 the leading offset, and 32 to 45 the stride. */
function describe({ assembly, memory }: Writers, address: Address, descriptor: MatrixDescriptor): string {
  const SWIZZLE_128_BYTES = 1n << 62n;
  const { base, offsetBytes } = memory.locate(address);
  const start = assembly.compute('u32', computation('bfe.u32', base, 4, 14));
  const [offset, leading, stride] = [offsetBytes, descriptor.leadingBytes, descriptor.strideBytes].map((bytes) =>
    BigInt(bytes / 16),
  );
  // Shared memory ends below 2¹⁸ bytes, so adding the offset carries into no other field.
  const fields = SWIZZLE_128_BYTES | (stride << 32n) | (leading << 16n) | offset;
  const wide = assembly.compute('u64', computation('cvt.u64.u32', start));
  return assembly.compute('u64', computation('add.u64', wide, `0x${fields.toString(16)}`));
}
