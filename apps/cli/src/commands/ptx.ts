import { createReadStream } from 'node:fs';

import { WarpweftError } from '@warpweft/dtype';
import { escapeControls } from '@warpweft/dtype/internal';
import {
  formatReport,
  MAX_PTX_LENGTH,
  optimize,
  passNames,
  type OptimizeResult,
  type PassName,
} from '@warpweft/ptx-opt';

import { defineCommand, UsageError } from '../command.js';
import { readWhole, withFileErrors, writeOutput } from '../files.js';
import { printLine } from '../standard-output.js';

export const command = defineCommand({
  description: 'Checks a PTX module against its target and optimises it. FILE may be - for standard input.',
  operands: ['FILE'],
  options: {
    output: { short: 'o', value: 'FILE', parse: String, help: 'where to write the result; by default standard output' },
    passes: { value: 'LIST', parse: parsePasses, help: `some of ${passNames.join(',')}, or none; by default all` },
    report: { help: 'say what each pass changed or kept, and why; without -o, print only that' },
  },
  examples: ['ptx kernel.ptx -o better.ptx --report', 'ptx kernel.ptx --passes fma,barriers'],
  async run([path], { output, passes, report }) {
    const result = optimizeFile(path, await readPtx(path), passes);
    if (output !== undefined || !report) await writeOutput(output ?? '-', result.ptx);
    if (!report) return;
    const lines = result.report.map((entry) => escapeControls(formatReport([entry]).trimEnd()));
    const text = lines.join('\n') || 'The passes found nothing to look at.';
    if (output === '-') console.error(text);
    else printLine(text);
  },
});

function parsePasses(list: string): PassName[] {
  if (list === 'none') return [];
  return list.split(',').map((name) => {
    const pass = passNames.find((known) => known === name.trim());
    if (pass) return pass;
    throw new UsageError(`use some of ${passNames.join(', ')}, with commas between them, or none`);
  });
}

function readPtx(path: string): Promise<string> {
  return withFileErrors('read', path, async () => {
    const limits = { maxBytes: MAX_PTX_LENGTH, limit: `${MAX_PTX_LENGTH / 2 ** 20} MiB for PTX` };
    return decode(path, await readWhole(path, path === '-' ? process.stdin : createReadStream(path), limits));
  });
}

/** Windows PowerShell writes redirected output as UTF-16. */
function decode(path: string, bytes: Buffer): string {
  if (bytes.toString('latin1', 0, 4) === '\x7fELF') {
    throw new WarpweftError('INVALID_PTX', `${path} is machine code; PTX is the text that nvcc -ptx writes`);
  }
  const mark = bytes.toString('hex', 0, 2);
  return new TextDecoder(mark === 'fffe' ? 'utf-16le' : mark === 'feff' ? 'utf-16be' : 'utf-8').decode(bytes);
}

function optimizeFile(path: string, text: string, passes: PassName[] | undefined): OptimizeResult {
  try {
    return optimize(text, { passes });
  } catch (cause) {
    throw cause instanceof WarpweftError ? new Error(`${path}: ${cause.message}`, { cause }) : cause;
  }
}
