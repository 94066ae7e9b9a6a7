#!/usr/bin/env node
// The warpweft command: picks the subcommand, and turns whatever it throws into one line and an exit status.
import { readFileSync } from 'node:fs';

import { escapeControls, show } from '@warpweft/dtype/internal';

import { asksForHelp, parseCall } from './arguments.js';
import { UsageError } from './command.js';
import { commands } from './commands/index.js';
import { commandHelp, generalHelp } from './help.js';
import { exitOnOutputError, printLine } from './standard-output.js';

const FAILURE = 1;
const WRONG_CALL = 2;

function version(): string {
  return (JSON.parse(readFileSync(new URL('../package.json', import.meta.url), 'utf8')) as { version: string }).version;
}

async function dispatch([name, ...words]: readonly string[]): Promise<void> {
  if (name === '--version' || name === '-V') return printLine(`warpweft ${version()}`);
  if (name === 'help' && words.length > 0) return dispatch([words[0], '--help']);
  if (name === 'help' || name === '--help' || name === '-h') return printLine(generalHelp());
  if (!Object.hasOwn(commands, name)) {
    const problem = name === undefined ? 'missing a command' : `unknown command ${show(name)}`;
    throw new UsageError(`${problem}; use ${Object.keys(commands).join(', ')}`);
  }
  const { command } = await commands[name].load();
  if (asksForHelp(words)) return printLine(commandHelp(name, command));
  const { operands, options } = parseCall(command, words);
  await command.run(operands, options);
}

function report(error: unknown, name: string): void {
  const message = error instanceof Error ? error.message : String(error);
  const isWrongCall = error instanceof UsageError;
  const help = Object.hasOwn(commands, name) ? `warpweft ${name} --help` : 'warpweft --help';
  console.error(escapeControls(`warpweft: ${message}${isWrongCall ? ` (see ${help})` : codeOf(error)}`));
  process.exitCode = isWrongCall ? WRONG_CALL : FAILURE;
}

/** The code of the WarpweftError behind a failure, for scripts to match. */
function codeOf(error: unknown): string {
  if (!(error instanceof Error)) return '';
  return error.name === 'WarpweftError' && 'code' in error ? ` [${String(error.code)}]` : codeOf(error.cause);
}

process.stdout.on('error', exitOnOutputError);

const words = process.argv.slice(2);
await dispatch(words).catch((error: unknown) => report(error, words[0]));
