// Parses the operands of an instruction.
import { parseConstant, parseInteger } from './constants.js';
import type { Lexer } from './lexer.js';
import { isSpecialRegister } from './scope.js';
import type { Address, ArrayElement, Operand, Register, SpecialRegister, SymbolReference } from './tree.js';

/** The proper name of the register that `name` refers to, if any: spelling alone does not tell registers from symbols. */
export type FindRegister = (name: string) => string | undefined;

/** Parentheses hold a list in a call, and a constant expression anywhere else. */
export function parseOperand(lexer: Lexer, findRegister: FindRegister, inCall = false): Operand {
  const parseElement = (): Operand => parseSingle(lexer, findRegister);
  if (inCall && lexer.accept('(')) return { kind: 'list', elements: lexer.listUntil(')', parseElement) };
  const first = parseSingle(lexer, findRegister);
  if (lexer.at('+') && takesOffset(first)) return { ...first, offset: parseOffset(lexer) };
  return lexer.accept('|') ? { kind: 'pair', elements: [first, parseSingle(lexer, findRegister)] } : first;
}

/** An optional `+ constant` or `- constant`. */
export function parseOffset(lexer: Lexer): bigint {
  return lexer.at('+') || lexer.at('-') ? BigInt.asIntN(64, parseInteger(lexer)) : 0n;
}

export function parseRegister(lexer: Lexer, findRegister: FindRegister): Register {
  const negation = lexer.accept('!') ? '!' : lexer.accept('-') ? '-' : undefined;
  const name = lexer.is('name') ? findRegister(lexer.text) : undefined;
  if (!name) throw lexer.unexpected('a declared register');
  lexer.next();
  const register = withComponent(lexer, name);
  return negation ? { ...register, negation } : register;
}

/** As in ptxas, a bare name takes an offset, and `%v.x`, `%tid.x` and `-%r1` do not. */
function takesOffset(operand: Operand): operand is Register | SpecialRegister {
  if (operand.kind === 'register') return !operand.component && !operand.negation;
  return operand.kind === 'special' && !operand.name.includes('.');
}

function parseSingle(lexer: Lexer, findRegister: FindRegister): Operand {
  lexer.countOperand();
  if (lexer.is('name')) return parseNamed(lexer, findRegister);
  if (lexer.accept('[')) return lexer.nested(() => parseAddress(lexer, findRegister));
  if (lexer.accept('{'))
    return { kind: 'vector', elements: lexer.listUntil('}', () => parseSingle(lexer, findRegister)) };
  if ((lexer.at('!') || lexer.at('-')) && lexer.nameFollows()) return parseRegister(lexer, findRegister);
  if (lexer.is('number') || ['(', '-', '+', '!', '~'].some((start) => lexer.at(start))) return parseConstant(lexer);
  throw lexer.unexpected('an operand', lexer.previousLine);
}

function parseNamed(lexer: Lexer, findRegister: FindRegister): Operand {
  const named = parseName(lexer, findRegister);
  if (named.kind !== 'symbol') return named;
  if (named.name === '_') return { kind: 'sink' };
  if (lexer.accept('[')) return parseArrayElement(lexer, findRegister, named.name);
  return { ...named, offset: parseOffset(lexer) };
}

function parseName(lexer: Lexer, findRegister: FindRegister): Register | SpecialRegister | SymbolReference {
  const name = lexer.next();
  const registerName = findRegister(name);
  if (registerName) return withComponent(lexer, registerName);
  if (!isSpecialRegister(name)) return { kind: 'symbol', name, offset: 0n };
  return { kind: 'special', name: atComponent(lexer) ? `${name}.${lexer.next()}` : name };
}

function withComponent(lexer: Lexer, name: string): Register {
  return atComponent(lexer) ? { kind: 'register', name, component: lexer.next() } : { kind: 'register', name };
}

/** A keyword on a later line is a directive after a missing semicolon. */
function atComponent(lexer: Lexer): boolean {
  return lexer.is('keyword') && lexer.line === lexer.previousLine;
}

function parseAddress(lexer: Lexer, findRegister: FindRegister): Address {
  const base = lexer.is('name') ? parseName(lexer, findRegister) : undefined;
  const hasOffset = lexer.at('+') || lexer.at('-');
  const offset = base ? parseOffset(lexer) : parseInteger(lexer);
  let address: Address = { kind: 'address', ...(base && { base }), offset };
  if (base && hasOffset && offset === 0n) address = { ...address, addsZero: true };
  if (lexer.accept(',')) {
    address = { ...address, coordinates: lexer.commaSeparated(() => parseSingle(lexer, findRegister)) };
  }
  lexer.expect(']');
  return lexer.acceptKeyword('unified') ? { ...address, unified: true } : address;
}

function parseArrayElement(lexer: Lexer, findRegister: FindRegister, name: string): ArrayElement {
  const element: ArrayElement = lexer.is('name')
    ? { kind: 'element', name, index: parseRegister(lexer, findRegister), offset: parseOffset(lexer) }
    : { kind: 'element', name, offset: parseInteger(lexer) };
  lexer.expect(']');
  return element;
}
