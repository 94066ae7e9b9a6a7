// Checks what only shows once a whole function has been read: every name is declared, and no label twice.
import { show } from '@warpweft/dtype/internal';

import { hasResult, roleOf, wrongOperandCount } from './instruction-set.js';
import { invalidPtx } from './lexer.js';
import { forEachName } from './operands.js';
import { Scope } from './scope.js';
import type { Instruction, Module, Statement } from './tree.js';

/** The last version of PTX whose special registers are all listed in scope.ts. */
const KNOWN_VERSION = 9.0;

interface Names {
  readonly variables: Scope;
  readonly isLabel: (name: string) => boolean;
  readonly isPredefined: (name: string) => boolean;
}

export function checkNames({ version, items }: Module): void {
  const variables = new Scope();
  const functions = new Set<string>();
  for (const item of items) {
    if (item.kind === 'variable') variables.declare(item);
    else if (item.kind !== 'directive') functions.add(item.name);
  }
  const mayBeSpecial = (name: string): boolean => Number(version) > KNOWN_VERSION && /^%[a-z_]{6,}$/.test(name);
  const isPredefined = (name: string): boolean => functions.has(name) || mayBeSpecial(name);
  for (const item of items) {
    if (item.kind === 'variable' || item.kind === 'directive' || !item.body) continue;
    const parameters = new Scope(variables);
    for (const parameter of [...item.results, ...item.parameters]) parameters.declare(parameter);
    checkBlock(item.body, { variables: parameters, isLabel: () => false, isPredefined });
  }
}

function checkBlock(body: readonly Statement[], outer: Names): void {
  const labels = labelsOf(body);
  const isLabel = (name: string): boolean => labels.has(name) || outer.isLabel(name);
  const names: Names = { ...outer, variables: new Scope(outer.variables), isLabel };
  for (const statement of body) {
    if (statement.kind === 'variable') names.variables.declare(statement);
    else if (statement.kind === 'block') checkBlock(statement.body, names);
    else if (statement.kind === 'instruction') checkInstruction(statement, names);
  }
}

function labelsOf(body: readonly Statement[]): Set<string> {
  const labels = new Set<string>();
  for (const statement of body) {
    if (statement.kind !== 'label') continue;
    if (labels.has(statement.name))
      throw invalidPtx(statement.line, `the label ${show(statement.name)} is defined twice`);
    labels.add(statement.name);
  }
  return labels;
}

function checkInstruction(instruction: Instruction, { variables, isLabel, isPredefined }: Names): void {
  const { op, operands, line } = instruction;
  const count = wrongOperandCount(instruction);
  if (count) throw invalidPtx(line, `${op} takes ${count} operand${count === '1' ? '' : 's'}, not ${operands.length}`);
  if (op === 'bra') {
    const [target] = operands;
    if (target.kind === 'symbol' && isLabel(target.name)) return;
    throw invalidPtx(line, 'name' in target ? `there is no label ${show(target.name)} here` : 'bra takes a label');
  }
  const check = (name: string, kind: string): void => {
    if (kind === 'register' || kind === 'special' || variables.find(name) || isLabel(name) || isPredefined(name))
      return;
    if (roleOf(instruction) !== 'unknown') throw invalidPtx(line, `${show(name)} is not declared`);
  };
  for (const operand of operands) forEachName(operand, (name, { kind }) => check(name, kind));
  checkOffsets(instruction, variables);
}

/** Given `%f1+5` with a float, predicate or vector register, ptxas crashes, hangs or computes nonsense. */
function checkOffsets(instruction: Instruction, variables: Scope): void {
  instruction.operands.forEach((operand, position) => {
    if (operand.kind !== 'register' || operand.offset === undefined) return;
    const refuse = (reason: string): Error =>
      invalidPtx(instruction.line, `a constant cannot be added to ${show(operand.name)}, which is ${reason}`);
    if (position === 0 && hasResult(instruction, roleOf(instruction))) throw refuse('the result');
    const variable = variables.find(operand.name);
    if (variable?.vectorLength || !/^[bsu]\d+$/.test(variable?.type ?? '')) throw refuse('not an integer register');
  });
}
