// Builds PTX by hand.
import { WarpweftError } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';

import { kindOf } from './syntax/check-tree.js';
import { floatLiteral } from './syntax/constants.js';
import { wrongOperandCount } from './syntax/instruction-set.js';
import { Lexer } from './syntax/lexer.js';
import { integer } from './syntax/make.js';
import { parseOperand, type FindRegister } from './syntax/parse-operand.js';
import { printOperand } from './syntax/print.js';
import { isSpecialRegister } from './syntax/scope.js';
import type { Instruction, Operand, Register } from './syntax/tree.js';

/** An operand as PTX spells it ('%r1', '[%rd1+4]'), a literal, a node, or an array for a vector `{a, b}`. */
export type OperandLike = string | number | bigint | Operand | readonly OperandLike[];

export interface InstructionOptions {
  /** '%p1', or '!%p1' to run where it is false. */
  readonly guard?: string | Register;
}

const MNEMONIC = /^[A-Za-z]\w*(?:\.\w+(?:::\w+)*)*$/;

/**
 * `instruction('ld.global', 'f32', ['%f1', '[%rd1+4]'])`. `op` may carry modifiers, `type` may be several types or ''.
 * A number becomes a float literal if the last type is f32 or f64, and an integer otherwise.
 */
export function instruction(
  op: string,
  type: string,
  operands: readonly OperandLike[] = [],
  options: InstructionOptions = {},
): Instruction {
  if (typeof op !== 'string' || typeof type !== 'string')
    throw refusal(`op and type must be strings, got ${show(op)} and ${show(type)}`);
  const mnemonic = type === '' ? op : `${op}.${type.replace(/^\./, '')}`;
  if (!MNEMONIC.test(mnemonic)) throw refusal(`${show(mnemonic)} is not an instruction name such as 'add.f32'`);
  if (!Array.isArray(operands)) throw refusal(`operands must be an array, got ${show(operands)}`);
  const [name, ...modifiers] = mnemonic.split('.');
  const guard = guardOf(options);
  const nodes = Array.from(operands, (operand: OperandLike) => toOperand(operand, name, modifiers.at(-1)));
  const built: Instruction = { kind: 'instruction', ...(guard && { guard }), op: name, modifiers, operands: nodes };
  const count = wrongOperandCount(built);
  if (count) throw refusal(`${name} takes ${count} operands, the result first, but got ${nodes.length}`);
  return built;
}

function guardOf(options: InstructionOptions): Register | undefined {
  const { guard, ...others } = { ...options };
  for (const key of Object.keys(others)) throw refusal(`unknown option ${show(key)}; the only one is 'guard'`);
  if (guard === undefined) return undefined;
  const operand = typeof guard === 'string' ? parseText(guard, false, (name) => name) : guard;
  if (isWellFormed(operand) && operand.kind === 'register' && !operand.offset) return operand;
  throw refusal(`the guard must be a predicate register, got ${show(guard)}`);
}

function toOperand(operand: OperandLike, op: string, type: string | undefined): Operand {
  if (typeof operand === 'string') return parseText(operand, op === 'call', registerBySpelling);
  if (typeof operand === 'number' && (type === 'f32' || type === 'f64'))
    return floatLiteral(operand, type === 'f32' ? 32 : 64);
  if (typeof operand === 'bigint' || (typeof operand === 'number' && Number.isSafeInteger(operand))) {
    if (operand >= -(2n ** 63n) && operand < 2n ** 64n) return integer(BigInt(operand));
  } else if (Array.isArray(operand) && !operand.some(Array.isArray)) {
    return { kind: 'vector', elements: Array.from(operand, (element: OperandLike) => toOperand(element, op, type)) };
  } else if (isWellFormed(operand)) return operand;
  throw refusal(`${show(operand)} cannot be an operand of ${op}${type ? ` with .${type}` : ''}`);
}

/** Whether this is a node that prints as one operand, and so cannot smuggle in other text. */
function isWellFormed(node: unknown): node is Operand {
  try {
    const kind = kindOf(node);
    const findRegister: FindRegister = kind === 'register' ? (name) => name : registerBySpelling;
    const text = printOperand(node as Operand);
    return printOperand(parseText(text, kind === 'list', findRegister)) === text;
  } catch {
    return false;
  }
}

function registerBySpelling(name: string): string | undefined {
  return name.startsWith('%') && !isSpecialRegister(name) ? name : undefined;
}

function parseText(text: string, inCall: boolean, findRegister: FindRegister): Operand {
  try {
    const lexer = new Lexer(text);
    const operand = parseOperand(lexer, findRegister, inCall);
    lexer.take('end', 'the end of the operand');
    return operand;
  } catch (cause) {
    throw new WarpweftError('INVALID_ARGUMENT', `instruction: ${show(text)} is not a PTX operand`, { cause });
  }
}

function refusal(problem: string): WarpweftError {
  return new WarpweftError('INVALID_ARGUMENT', `instruction: ${problem}`);
}
