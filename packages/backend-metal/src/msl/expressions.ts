// Types and expressions, as Metal Shading Language.
import { WarpweftError } from '@warpweft/dtype';
import {
  C_OPERATORS,
  isFloat,
  isSigned,
  isWide,
  spellCall,
  spellExpression,
  type ExpressionSyntax,
} from '@warpweft/kernel-ir';
import type { Binary, BinaryOp, Constant, ElementType, Expression, Unary } from '@warpweft/kernel-ir';

/** Narrow floats stay bit patterns in memory, so `bfloat`, which only recent systems have, is never needed. */
const TYPES: Readonly<Record<Exclude<ElementType, 'f64'> | 'bool', string>> = {
  bool: 'bool',
  i8: 'char',
  u8: 'uchar',
  i16: 'short',
  u16: 'ushort',
  f16: 'ushort',
  bf16: 'ushort',
  i32: 'int',
  u32: 'uint',
  f32: 'float',
  i64: 'long',
  u64: 'ulong',
};

const SYNTAX: ExpressionSyntax = {
  builtins: {
    thread: 'thread_index',
    blockX: 'threadgroup_position.x',
    blockY: 'threadgroup_position.y',
    blockZ: 'threadgroup_position.z',
    gridX: 'threadgroups.x',
    gridY: 'threadgroups.y',
  },
  constant: printConstant,
  unary: printUnary,
  binary: printBinary,
  select: ({ condition, ifTrue, ifFalse }) =>
    `${printOperand(condition)} ? ${printOperand(ifTrue)} : ${printOperand(ifFalse)}`,
};

const LOGICAL_OPERATORS: Partial<Record<BinaryOp, string>> = { and: '&&', or: '||', xor: '!=' };

/** These have to wrap, and C++ leaves that undefined for signed integers. */
const OVERFLOWING: readonly BinaryOp[] = ['add', 'sub', 'mul', 'shl'];

export function printType(type: ElementType | 'bool'): string {
  // The planner keeps such kernels from this backend, so this would be a fault of ours.
  if (type === 'f64') throw new WarpweftError('KERNEL_FAULT', 'metal: the shading language has no double');
  return TYPES[type];
}

export function printExpression(expression: Expression): string {
  return spellExpression(SYNTAX, expression);
}

/** For a place beside an operator. */
export function printOperand(expression: Expression): string {
  const text = printExpression(expression);
  return expression.kind === 'binary' || expression.kind === 'select' || text.startsWith('-') ? `(${text})` : text;
}

function call(name: string, ...operands: readonly Expression[]): string {
  return spellCall(SYNTAX, name, operands);
}

function printConstant({ type, value }: Constant): string {
  if (isFloat(type)) return `${Object.is(value, -0) ? '-0' : value}`.replace(/^-?\d+$/, '$&.0') + 'f';
  const bits = BigInt.asUintN(isWide(type) ? 64 : 32, BigInt(value));
  const unsigned = `${bits > 0xffff ? `0x${bits.toString(16)}` : bits}${isWide(type) ? 'ul' : 'u'}`;
  if (!isSigned(type)) return unsigned;
  return Math.abs(Number(value)) < 2 ** 31 ? `${value}${isWide(type) ? 'l' : ''}` : `${printType(type)}(${unsigned})`;
}

function printUnary({ op, type, operand }: Unary): string {
  switch (op) {
    case 'neg':
      return `-${printOperand(operand)}`;
    case 'not':
      return `!${printOperand(operand)}`;
    case 'abs':
      return call('fabs', operand);
    case 'exp2':
    case 'sqrt':
      return call(op, operand);
    case 'reciprocal':
      return `(1.0f / ${printOperand(operand)})`;
    case 'fromHalf':
      return `float(as_type<half>(${call('ushort', operand)}))`;
    case 'toHalf':
      return `uint(as_type<ushort>(${call('half', operand)}))`;
    case 'reinterpret':
      return call(`as_type<${printType(type)}>`, operand);
    case 'convert':
      return call(isFloat(operand.type) ? `saturate_${printType(type)}` : printType(type), operand);
  }
}

function printBinary({ op, left, right }: Binary): string {
  if (op === 'min' || op === 'max') return call(isFloat(left.type) ? `${op}_float` : op, left, right);
  const { type } = left;
  const operator = (type === 'bool' && LOGICAL_OPERATORS[op]) || C_OPERATORS[op];
  if (!isSigned(type) || !OVERFLOWING.includes(op)) return `${printOperand(left)} ${operator} ${printOperand(right)}`;
  const unsigned = `u${printType(type)}`;
  return `${printType(type)}(${call(unsigned, left)} ${operator} ${call(unsigned, right)})`;
}
