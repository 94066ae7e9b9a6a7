// WGSL's packed dot products, and Dawn's experimental subgroup matrices, as data and as text.
import type { Address, Expression, Fragment, Native } from '@warpweft/kernel-ir';

import { printBare } from './expressions.js';

interface TileAccess {
  readonly majorness: 'row_major' | 'col_major';
  /** Elements from one row, or column, to the next. */
  readonly pitch: number;
}

export type WgslInstruction =
  /** Output: a sum to add to. Inputs: two words of four bytes each. */
  | { readonly name: 'dot4I8Packed' | 'dot4U8Packed' }
  /** Output: a `u32`. The compiler knows it to be the same throughout a subgroup, as a matrix's address has to be. */
  | { readonly name: 'subgroupId' }
  /** Output: a fragment. In a loop, Dawn does not zero one again where it is declared. */
  | { readonly name: 'clear' }
  /** Output: a fragment. Input: an address. */
  | ({ readonly name: 'load' } & TileAccess)
  /** Inputs: an address and a fragment. */
  | ({ readonly name: 'store' } & TileAccess)
  /** Output: the sums. Inputs: the left and the right fragment. */
  | { readonly name: 'multiplyAccumulate' };

export function printInstruction({ instruction: given, outputs, inputs }: Native): string {
  const instruction = given as WgslInstruction;
  const [output] = outputs;
  const operands = inputs.map(printOperand).join(', ');
  switch (instruction.name) {
    case 'dot4I8Packed':
    case 'dot4U8Packed':
      return `${output.name} += ${instruction.name}(${operands});`;
    case 'subgroupId':
      return `${output.name} = subgroup;`;
    case 'clear':
      return `${output.name} = ${(output as Fragment).typeName}();`;
    case 'load': {
      const { typeName } = output as Fragment;
      return `${output.name} = subgroupMatrixLoad<${typeName}, ${instruction.majorness}>(${operands}, ${instruction.pitch}u);`;
    }
    case 'store':
      return `subgroupMatrixStore<${instruction.majorness}>(${operands}, ${instruction.pitch}u);`;
    case 'multiplyAccumulate':
      return `${output.name} = subgroupMatrixMultiplyAccumulate(${operands}, ${output.name});`;
  }
}

function printOperand(operand: Expression | Address | Fragment): string {
  if (operand.kind === 'address') return `&${operand.memory.name}, ${printBare(operand.index)}`;
  return operand.kind === 'fragment' ? operand.name : printBare(operand);
}
