// Turns a syntax tree back into PTX text. Comments and spacing are not kept; the machine code is.
import { checkModule, checkStatements, kindOf } from './check-tree.js';
import type {
  Address,
  Directive,
  FunctionAttribute,
  Initializer,
  Instruction,
  Module,
  ModuleItem,
  Operand,
  PtxFunction,
  Statement,
  Variable,
} from './tree.js';

/** The text of a module, of a list of statements, or of one instruction. */
export function print(code: Module | readonly Statement[] | Instruction): string {
  if (Array.isArray(code)) return printStatements(checkStatements('print', code));
  return kindOf(code) === 'instruction'
    ? printInstruction(code as Instruction)
    : printModule(checkModule('print', code));
}

export function printModule({ version, target, addressSize, items }: Module): string {
  const header = [`.version ${version}`, `.target ${target.join(', ')}`];
  if (addressSize) header.push(`.address_size ${addressSize}`);
  return `${header.join('\n')}\n\n${items.map(printItem).join('')}`;
}

export function printStatements(statements: readonly Statement[], indent = ''): string {
  return statements.map((statement) => printStatement(statement, indent)).join('');
}

/** On one line, with its semicolon. */
export function printInstruction(instruction: Instruction): string {
  const { guard, operands } = instruction;
  const prefix = guard ? `@${printOperand(guard)} ` : '';
  return `${prefix}${mnemonicOf(instruction)}${operands.length > 0 ? ` ${printOperands(operands)}` : ''};`;
}

/** The op with its modifiers: `ld.global.f32`. */
export function mnemonicOf({ op, modifiers }: Instruction): string {
  return modifiers.length > 0 ? `${op}.${modifiers.join('.')}` : op;
}

export function printOperand(operand: Operand): string {
  switch (operand.kind) {
    case 'register':
      return withOffset(
        `${operand.negation ?? ''}${operand.name}${operand.component ? `.${operand.component}` : ''}`,
        operand.offset,
      );
    case 'special':
    case 'symbol':
      return withOffset(operand.name, operand.offset);
    case 'integer':
      return String(operand.value);
    case 'float': {
      const digits = operand.bits.toString(16).toUpperCase();
      return operand.width === 32 ? `0f${digits.padStart(8, '0')}` : `0d${digits.padStart(16, '0')}`;
    }
    case 'address':
      return printAddress(operand);
    case 'element':
      return `${operand.name}[${printDisplaced(operand.index, operand.offset)}]`;
    case 'vector':
      return `{${printOperands(operand.elements)}}`;
    case 'list':
      return `(${printOperands(operand.elements)})`;
    case 'pair':
      return operand.elements.map(printOperand).join('|');
    case 'sink':
      return '_';
  }
}

function printOperands(operands: readonly Operand[]): string {
  return operands.map(printOperand).join(', ');
}

function printAddress({ base, offset, addsZero, coordinates, unified }: Address): string {
  const rest = coordinates ? `, ${printOperands(coordinates)}` : '';
  return `[${printDisplaced(base, offset)}${addsZero && offset === 0n ? '+0' : ''}${rest}]${unified ? '.unified' : ''}`;
}

function printDisplaced(base: Operand | undefined, offset: bigint): string {
  return base ? withOffset(printOperand(base), offset) : String(offset);
}

/** PTX writes a negative offset as `+-4`. */
function withOffset(base: string, offset = 0n): string {
  return offset === 0n ? base : `${base}+${offset}`;
}

function printItem(item: ModuleItem): string {
  return item.kind === 'variable' || item.kind === 'directive' ? printStatement(item, '') : printFunction(item);
}

function printFunction(fn: PtxFunction): string {
  const results = fn.results.length > 0 && `(${fn.results.map(printVariable).join(', ')})`;
  const parameters = fn.parameters.map((parameter) => `\n\t${printVariable(parameter)}`).join(',');
  const head = words(fn.linkage && `.${fn.linkage}`, `.${fn.kind}`, printAttribute(fn.attribute), results, fn.name);
  const lines = [`${head}(${parameters}${parameters && '\n'})`, ...fn.attributes.map(printFunctionAttribute)];
  return `${lines.join('\n')}${fn.body ? `\n{\n${printStatements(fn.body, '\t')}}` : ';'}\n\n`;
}

function printFunctionAttribute(attribute: FunctionAttribute | Directive): string {
  return words(`.${attribute.name}`, attribute.kind === 'directive' ? attribute.text : attribute.values.join(', '));
}

function printStatement(statement: Statement, indent: string): string {
  switch (statement.kind) {
    case 'instruction':
      return `${indent}${printInstruction(statement)}\n`;
    case 'label':
      return `${statement.name}:\n`;
    case 'variable':
      return `${indent}${printVariable(statement)};\n`;
    case 'block':
      return `${indent}{\n${printStatements(statement.body, `${indent}\t`)}${indent}}\n`;
    case 'directive':
      return `${indent}${words(statement.label && `${statement.label}:`, `.${statement.name}`, statement.text)}\n`;
  }
}

function printVariable(variable: Variable): string {
  const { linkage, alignBytes, vectorLength, pointer, count, initializer } = variable;
  const dimensions = variable.dimensions.map((size) => `[${size ?? ''}]`).join('');
  return words(
    linkage && `.${linkage}`,
    `.${variable.space}`,
    printAttribute(variable.attribute),
    printAlignment(alignBytes),
    vectorLength !== undefined && `.v${vectorLength}`,
    `.${variable.type}`,
    pointer && words('.ptr', pointer.space && `.${pointer.space}`, printAlignment(pointer.alignBytes)),
    `${variable.name}${count === undefined ? '' : `<${count}>`}${dimensions}`,
    initializer && `= ${printInitializer(initializer)}`,
  );
}

function printInitializer(initializer: Initializer): string {
  switch (initializer.kind) {
    case 'array':
      return `{${initializer.elements.map(printInitializer).join(', ')}}`;
    case 'generic':
      return withOffset(`generic(${initializer.name})`, initializer.offset);
    case 'masked':
      return `0x${BigInt.asUintN(64, initializer.mask).toString(16).toUpperCase()}(${printInitializer(initializer.value)})`;
    case 'field':
      return `${initializer.name} = ${printInitializer(initializer.value)}`;
    default:
      return printOperand(initializer);
  }
}

function printAttribute(attribute: string | undefined): string | false {
  return attribute !== undefined && `.attribute(${attribute})`;
}

function printAlignment(alignBytes: number | undefined): string | false {
  return alignBytes !== undefined && `.align ${alignBytes}`;
}

/** The parts that are present, with spaces between them. */
function words(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(' ');
}
