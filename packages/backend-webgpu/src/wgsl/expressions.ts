// Types and expressions, as WGSL. Every operator is printed in parentheses: WGSL refuses to mix many of them without.
import { WarpweftError } from '@warpweft/dtype';
import {
  C_OPERATORS,
  isWide,
  spellCall,
  spellExpression,
  type Binary,
  type Constant,
  type Expression,
  type ExpressionSyntax,
} from '@warpweft/kernel-ir';
import type { Unary, ValueType } from '@warpweft/kernel-ir';

const SYNTAX: ExpressionSyntax = {
  builtins: {
    thread: 'thread',
    blockX: 'block.x',
    blockY: 'block.y',
    blockZ: 'block.z',
    gridX: 'grid.x',
    gridY: 'grid.y',
  },
  constant: printConstant,
  unary: printUnary,
  binary: (binary) => (isWide(binary.left.type) ? printWideBinary(binary) : printBinary(binary)),
  select: ({ condition, ifTrue, ifFalse }) => call('select', ifFalse, ifTrue, condition),
};

/** The planner keeps such kernels from this backend, so this is a fault of ours. */
export function unprintable(what: string): WarpweftError {
  return new WarpweftError('KERNEL_FAULT', `webgpu: WGSL has no ${what}`);
}

export function printType(type: ValueType): string {
  if (type === 'f64') throw unprintable('f64');
  return isWide(type) ? 'vec2<u32>' : type;
}

/** For a place where the expression stands alone. */
export function printBare(expression: Expression): string {
  const text = printExpression(expression);
  return expression.kind === 'binary' && text.startsWith('(') ? text.slice(1, -1) : text;
}

export function printExpression(expression: Expression): string {
  return spellExpression(SYNTAX, expression);
}

function call(name: string, ...operands: readonly Expression[]): string {
  return spellCall(SYNTAX, name, operands);
}

function printConstant({ type, value }: Constant): string {
  if (typeof value === 'bigint') return `vec2(${BigInt.asUintN(32, value)}u, ${BigInt.asUintN(32, value >> 32n)}u)`;
  if (type === 'u32') return value > 0xffff ? `0x${value.toString(16)}u` : `${value}u`;
  return value < 0 ? `${printType(type)}(${value})` : `${value}${printType(type)[0]}`;
}

function printUnary({ op, type, operand }: Unary): string {
  switch (op) {
    case 'neg':
      return `(-${printExpression(operand)})`;
    case 'not':
      return `(!${printExpression(operand)})`;
    case 'abs':
    case 'exp2':
    case 'sqrt':
      return call(op, operand);
    case 'reciprocal':
      return `(1f / ${printExpression(operand)})`;
    case 'fromHalf':
      return call('from_half', operand);
    case 'toHalf':
      return call('to_half', operand);
    case 'reinterpret':
      return call(`bitcast<${printType(type)}>`, operand);
    case 'convert':
      return printConversion(operand, type);
  }
}

function printConversion(operand: Expression, to: ValueType): string {
  const from = operand.type;
  if (!isWide(from) && !isWide(to)) {
    return call(from === 'f32' ? `saturate_${to}` : to === 'f32' ? `nearest_to_${from}` : to, operand);
  }
  if ([from, to].some((type) => type.startsWith('f'))) throw unprintable(`conversion from ${from} to ${to}`);
  if (isWide(from)) return isWide(to) ? printExpression(operand) : `${to}(${printExpression(operand)}.x)`;
  return from === 'i32' ? call('extend_sign', operand) : `vec2(${printExpression(operand)}, 0u)`;
}

function printBinary({ op, left, right }: Binary): string {
  if (op === 'min' || op === 'max') return call(left.type === 'f32' ? `${op}_f32` : op, left, right);
  const operator = op === 'xor' && left.type === 'bool' ? '!=' : C_OPERATORS[op];
  return `(${printExpression(left)} ${operator} ${printExpression(right)})`;
}

function printWideBinary(binary: Binary): string {
  const { op, left, right } = binary;
  if (left.type !== 'f64' && (op === 'add' || op === 'mul')) return call(`${op}_64`, left, right);
  if (left.type !== 'f64' && op === 'lt') return call(`less_${left.type}`, left, right);
  if (left.type !== 'f64' && op === 'ne') return `any${printBinary(binary)}`;
  throw unprintable(`${op} for ${left.type}`);
}
