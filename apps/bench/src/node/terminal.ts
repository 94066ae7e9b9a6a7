// What the programs share of the command line: a progress line, saving a file, and how they end.
import { renameSync, writeFileSync } from 'node:fs';
import { constants } from 'node:os';

import { WarpweftError } from '@warpweft/dtype';

import { messageOf } from '../message.js';

const ERASE_LINE = '\r\x1b[K';
const BAR_WIDTH = 20;

/** Replaces the progress line. In a log, the rows of the table are progress enough. */
export function showProgress(done: number, label: string): void {
  if (!process.stderr.isTTY) return;
  const filled = Math.round(done * BAR_WIDTH);
  const line = `[${'#'.repeat(filled)}${' '.repeat(BAR_WIDTH - filled)}] ${label}`;
  process.stderr.write(ERASE_LINE + line.slice(0, (process.stderr.columns || 80) - 1));
}

export function printTo(stream: NodeJS.WriteStream): (line: string) => void {
  return (line) => {
    if (process.stderr.isTTY) process.stderr.write(ERASE_LINE);
    stream.write(`${line}\n`);
  };
}

/** No reader ever sees half of it. */
export function saveFile(path: string, content: string): void {
  const draft = `${path}.${process.pid}.tmp`;
  writeFileSync(draft, content);
  renameSync(draft, path);
}

/** Runs a program that resolves to its exit status. An error is one line, and status 2 if the call was wrong. */
export async function runProgram(name: string, program: (args: string[]) => Promise<number>): Promise<void> {
  // Exiting, unlike dying of a signal, runs the handlers that end the peers and remove their files.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(signal, () => process.exit(128 + constants.signals[signal]));
  }
  process.stdout.on('error', ({ code, message }: NodeJS.ErrnoException) => {
    if (code !== 'EPIPE') printTo(process.stderr)(`${name}: cannot write standard output: ${message}`);
    process.exit(code === 'EPIPE' ? 128 + constants.signals.SIGPIPE : 1);
  });
  try {
    process.exitCode = await program(process.argv.slice(2));
  } catch (error) {
    printTo(process.stderr)(`${name}: ${messageOf(error)}`);
    process.exitCode = error instanceof WarpweftError && error.code === 'INVALID_ARGUMENT' ? 2 : 1;
  }
}
