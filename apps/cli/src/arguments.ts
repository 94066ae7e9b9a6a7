// Checks a command line against what a subcommand declares.
import { parseArgs } from 'node:util';

import { show } from '@warpweft/dtype/internal';

import { UsageError, type Command, type Flag, type OptionTable, type OptionValues, type Setting } from './command.js';

export interface Call {
  readonly operands: readonly string[];
  readonly options: OptionValues<OptionTable>;
}

export function asksForHelp(words: readonly string[]): boolean {
  const end = words.indexOf('--');
  return words.slice(0, end < 0 ? undefined : end).some((word) => word === '--help' || word === '-h');
}

export function parseCall(command: Command, words: readonly string[]): Call {
  const operands: string[] = [];
  const given = new Map<string, unknown>();
  for (const token of tokenize(command.options, words)) {
    if (token.kind === 'positional') operands.push(token.value);
    if (token.kind !== 'option') continue;
    const { name, rawName, value, inlineValue } = token;
    if (!Object.hasOwn(command.options, name)) throw new UsageError(`unknown option ${show(rawName)}`);
    if (given.has(name)) throw new UsageError(`--${name} is given twice`);
    const isNextOption = !inlineValue && /^-(-|[a-z]$)/.test(value ?? '');
    given.set(name, parseValue(name, command.options[name], isNextOption ? undefined : value));
  }
  checkOperands(command.operands, operands);

  for (const [name, option] of Object.entries(command.options)) {
    if (given.has(name)) continue;
    if (!('value' in option)) given.set(name, false);
    else if (option.required) throw new UsageError(`${spell(name, option)} is required`);
  }
  return { operands, options: Object.fromEntries(given) };
}

/** An option as one would type it: `-o FILE`. */
export function spell(name: string, { short, value }: Setting<unknown>): string {
  return `${short ? `-${short}` : `--${name}`} ${value}`;
}

type Token = NonNullable<ReturnType<typeof parseArgs>['tokens']>[number];

function tokenize(table: OptionTable, args: readonly string[]): Token[] {
  const options = Object.entries(table).map(([name, option]) => {
    const type = 'value' in option ? 'string' : 'boolean';
    return [name, { type, ...(option.short && { short: option.short }) }] as const;
  });
  // Strict parsing would refuse a negative number as a value.
  return parseArgs({ args: [...args], options: Object.fromEntries(options), strict: false, tokens: true }).tokens;
}

function parseValue(name: string, option: Flag | Setting<unknown>, text: string | undefined): unknown {
  if (!('value' in option)) {
    if (text !== undefined) throw new UsageError(`--${name} takes no value, got ${show(text)}`);
    return true;
  }
  if (!text) throw new UsageError(`--${name} needs a value: ${spell(name, option)}`);
  try {
    return option.parse(text);
  } catch (error) {
    throw error instanceof UsageError ? new UsageError(`--${name} ${show(text)}: ${error.message}`) : error;
  }
}

function checkOperands(names: readonly string[], operands: readonly string[]): void {
  if (operands.length > names.length) throw new UsageError(`unexpected argument ${show(operands[names.length])}`);
  if (operands.length < names.length) throw new UsageError(`missing ${names.slice(operands.length).join(' and ')}`);
  if (operands.includes('')) throw new UsageError(`${names[operands.indexOf('')]} is empty`);
}
