// Reading a command line. Each refusal is INVALID_ARGUMENT, which ends a program with status 2.
import { accessSync, constants, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { parseArgs, type ParseArgsConfig } from 'node:util';

import { WarpweftError } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';

import { messageOf } from '../message.js';

export function wrongCall(problem: string): WarpweftError {
  return new WarpweftError('INVALID_ARGUMENT', problem);
}

export function readArguments<Config extends ParseArgsConfig>(config: Config): ReturnType<typeof parseArgs<Config>> {
  try {
    return parseArgs(config);
  } catch (error) {
    throw wrongCall(`${messageOf(error).split(/\.\s/)[0]}; --help lists the options`);
  }
}

export function oneOf<Name extends string>(what: string, value: string, names: readonly Name[]): Name {
  const found = names.find((name) => name === value.trim().toLowerCase());
  if (found === undefined) throw wrongCall(`${what} must be one of ${names.join(', ')}; got ${show(value)}`);
  return found;
}

export function wholeNumber(option: string, text: string | undefined, most = Infinity): number | undefined {
  if (text === undefined) return undefined;
  if (/^[1-9]\d*$/.test(text) && Number(text) <= most) return Number(text);
  const range = most === Infinity ? 'at least 1' : `from 1 to ${most}`;
  throw wrongCall(`${option} must be a whole number, ${range}; got ${show(text)}`);
}

/** Finds out now, and not after minutes of timing, that the file cannot be written. */
export function checkDestination(option: string, path: string | undefined): string | undefined {
  if (path === undefined || path === '-') return path;
  try {
    if (path === '' || statSync(path, { throwIfNoEntry: false })?.isDirectory()) throw new Error('it is not a file');
    accessSync(dirname(path), constants.W_OK);
  } catch (error) {
    throw wrongCall(`${option} cannot write ${show(path)}: ${messageOf(error)}`);
  }
  return path;
}
