// Standard output. A write that fails ends the program, since nothing that it would go on to print could arrive.
import { fstatSync, writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { getSystemErrorMap } from 'node:util';

export function printLine(line: string): void {
  void writeStandardOutput(`${line}\n`);
}

export async function writeStandardOutput(data: string | Uint8Array): Promise<void> {
  try {
    // process.stdout would overlook a file that takes only part of a write, as on a disk that is filling up.
    if (fstatSync(1).isFile()) writeFileSync(1, data);
    else await new Promise((done) => process.stdout.write(data, done));
  } catch (error) {
    exitOnOutputError(error as NodeJS.ErrnoException);
  }
}

/** A reader that has left, as `head` does, gets no message, and the status that a shell shows for SIGPIPE. */
export function exitOnOutputError({ code, errno = 0, message }: NodeJS.ErrnoException): never {
  if (code === 'EPIPE') process.exit(128 + (constants.signals.SIGPIPE ?? 13));
  console.error(`warpweft: cannot write standard output: ${getSystemErrorMap().get(errno)?.[1] ?? message}`);
  process.exit(1);
}
