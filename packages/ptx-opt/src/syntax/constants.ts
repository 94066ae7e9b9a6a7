// Literals, and the C-like constant expressions that PTX allows wherever it takes one (PTX ISA, "Constants").
import { show } from '@warpweft/dtype/internal';

import { invalidPtx, type Lexer } from './lexer.js';
import type { FloatLiteral, IntegerLiteral } from './tree.js';

/** Integers are 64 bits wide, and signed unless written with `U` or too large for that. */
interface Integer extends IntegerLiteral {
  readonly unsigned: boolean;
}
type Constant = Integer | FloatLiteral;

/** Binary operators, loosest first. */
const LEVELS = ['||', '&&', '|', '^', '&', '== !=', '< > <= >=', '<< >>', '+ -', '* / %'];
const PRECEDENCE = new Map(LEVELS.flatMap((level, rank) => level.split(' ').map((operator) => [operator, rank])));

const INTEGER = /^(?:0x[\da-f]+|0b[01]+|0[0-7]*|[1-9]\d*)$/i;
const HEX_FLOAT = /^0(?:f[\da-f]{8}|d[\da-f]{16})$/i;
const DECIMAL_FLOAT = /^(?:(?:\d+\.\d*|\.\d+)(?:e[+-]?\d+)?|\d+e[+-]?\d+)$/i;
/** More characters than any 64-bit literal needs, which keeps BigInt from chewing on megabytes of digits. */
const MAX_LITERAL_LENGTH = 1100;

export function floatLiteral(value: number, width: 32 | 64): FloatLiteral {
  const view = new DataView(new ArrayBuffer(8));
  if (width === 32) view.setFloat32(4, value);
  else view.setFloat64(0, value);
  return { kind: 'float', width, bits: view.getBigUint64(0) };
}

export function floatValue({ width, bits }: FloatLiteral): number {
  const view = new DataView(new ArrayBuffer(8));
  view.setBigUint64(0, bits);
  return width === 32 ? view.getFloat32(4) : view.getFloat64(0);
}

export function negateFloat(literal: FloatLiteral): FloatLiteral {
  return { ...literal, bits: literal.bits ^ (1n << BigInt(literal.width - 1)) };
}

export function parseConstant(lexer: Lexer): IntegerLiteral | FloatLiteral {
  const constant = parseConditional(lexer);
  return constant.kind === 'float' ? constant : { kind: 'integer', value: constant.value };
}

export function parseInteger(lexer: Lexer): bigint {
  return wholeNumber(lexer, parseConditional(lexer)).value;
}

/** A size, a count or an alignment. It is a lone literal or a parenthesised expression, so `%r<4>` ends at its `>`. */
export function parseCount(lexer: Lexer): number {
  return checkedCount(lexer, wholeNumber(lexer, parseUnary(lexer)).value);
}

export function checkedCount(lexer: Lexer, value: bigint): number {
  if (value >= 0n && value <= Number.MAX_SAFE_INTEGER) return Number(value);
  throw invalidPtx(lexer.previousLine, `${value} cannot be a size or a count`);
}

function parseConditional(lexer: Lexer): Constant {
  const condition = parseBinary(lexer, 0);
  if (!lexer.accept('?')) return condition;
  return lexer.nested(() => {
    const whenTrue = parseConditional(lexer);
    lexer.expect(':');
    const whenFalse = parseConditional(lexer);
    return wholeNumber(lexer, condition).value === 0n ? whenFalse : whenTrue;
  });
}

function parseBinary(lexer: Lexer, lowestRank: number): Constant {
  let left = parseUnary(lexer);
  for (;;) {
    const rank = lexer.is('punctuation') ? PRECEDENCE.get(lexer.text) : undefined;
    if (rank === undefined || rank < lowestRank) return left;
    const operator = lexer.next();
    const right = parseBinary(lexer, rank + 1);
    const result =
      left.kind === 'float' && right.kind === 'float'
        ? applyToFloats(operator, floatValue(left), floatValue(right))
        : applyToIntegers(operator, wholeNumber(lexer, left), wholeNumber(lexer, right));
    if (!result) throw invalidPtx(lexer.previousLine, `'${operator}' is not defined for these constants`);
    left = result;
  }
}

function parseUnary(lexer: Lexer): Constant {
  if (lexer.is('number')) return parseLiteral(lexer);
  if (lexer.accept('(')) return lexer.nested(() => parseParenthesised(lexer));
  if (!['-', '+', '!', '~'].some((operator) => lexer.at(operator))) throw lexer.unexpected('a number');
  const operator = lexer.next();
  const operand = lexer.nested(() => parseUnary(lexer));
  if (operator === '+') return operand;
  if (operator === '-' && operand.kind === 'float') return negateFloat(operand);
  const { value, unsigned } = wholeNumber(lexer, operand);
  if (operator === '-') return integer(-value, unsigned);
  return operator === '!' ? truth(value === 0n) : integer(~value, true);
}

function parseParenthesised(lexer: Lexer): Constant {
  if (lexer.atKeyword('s64') || lexer.atKeyword('u64')) {
    const unsigned = lexer.next() === 'u64';
    lexer.expect(')');
    return integer(wholeNumber(lexer, parseUnary(lexer)).value, unsigned);
  }
  const inner = parseConditional(lexer);
  lexer.expect(')');
  return inner;
}

function parseLiteral(lexer: Lexer): Constant {
  const { text, line } = lexer;
  lexer.next();
  if (text.length <= MAX_LITERAL_LENGTH) {
    const digits = text.endsWith('U') ? text.slice(0, -1) : text;
    if (INTEGER.test(digits)) {
      const value = BigInt(/^0\d/.test(digits) ? `0o${digits}` : digits);
      if (value >> 64n !== 0n) throw invalidPtx(line, `${show(text)} does not fit in 64 bits`);
      return integer(value, digits !== text || value >> 63n !== 0n);
    }
    if (HEX_FLOAT.test(text)) {
      return { kind: 'float', width: /^0f/i.test(text) ? 32 : 64, bits: BigInt(`0x${text.slice(2)}`) };
    }
    if (DECIMAL_FLOAT.test(text)) return floatLiteral(Number(text), 64);
  }
  throw invalidPtx(line, `${show(text)} is not a number`);
}

function applyToIntegers(operator: string, left: Integer, right: Integer): Integer | undefined {
  const unsigned = left.unsigned || right.unsigned || operator === '%';
  const a = integer(left.value, unsigned).value;
  const b = integer(right.value, unsigned).value;
  const shift = BigInt.asUintN(6, right.value);
  // prettier-ignore
  switch (operator) {
    case '+': return integer(a + b, unsigned);
    case '-': return integer(a - b, unsigned);
    case '*': return integer(a * b, unsigned);
    case '/': return b === 0n ? undefined : integer(a / b, unsigned);
    case '%': return b === 0n ? undefined : integer(a % b, true);
    case '<<': return integer(left.value << shift, left.unsigned);
    case '>>': return integer(left.value >> shift, left.unsigned);
    case '&': return integer(a & b, unsigned);
    case '|': return integer(a | b, unsigned);
    case '^': return integer(a ^ b, unsigned);
    case '&&': return truth(a !== 0n && b !== 0n);
    case '||': return truth(a !== 0n || b !== 0n);
    default: return compare(operator, a, b);
  }
}

function applyToFloats(operator: string, a: number, b: number): Constant | undefined {
  // prettier-ignore
  switch (operator) {
    case '+': return floatLiteral(a + b, 64);
    case '-': return floatLiteral(a - b, 64);
    case '*': return floatLiteral(a * b, 64);
    case '/': return floatLiteral(a / b, 64);
    default: return compare(operator, a, b);
  }
}

function compare<T extends number | bigint>(operator: string, a: T, b: T): Integer | undefined {
  const outcome = { '<': a < b, '>': a > b, '<=': a <= b, '>=': a >= b, '==': a === b, '!=': a !== b }[operator];
  return outcome === undefined ? undefined : truth(outcome);
}

function integer(value: bigint, unsigned: boolean): Integer {
  return { kind: 'integer', value: unsigned ? BigInt.asUintN(64, value) : BigInt.asIntN(64, value), unsigned };
}

function truth(holds: boolean): Integer {
  return integer(holds ? 1n : 0n, false);
}

function wholeNumber(lexer: Lexer, constant: Constant): Integer {
  if (constant.kind === 'integer') return constant;
  throw invalidPtx(lexer.previousLine, `expected an integer, found the floating-point value ${floatValue(constant)}`);
}
