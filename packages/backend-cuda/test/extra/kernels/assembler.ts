// NVIDIA's assembler and disassembler, which need no GPU.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { findInstalledTool, findProgram } from '@warpweft/tooling/testing';
import { expect } from 'vitest';

export const ptxas = findProgram('ptxas') ?? findInstalledTool('cuda/bin/ptxas');
/** That of the oldest driver that the backend takes. */
export const oldestPtxas = findInstalledTool('cuda-12.0/bin/ptxas');
export const nvdisasm = findProgram('nvdisasm') ?? findInstalledTool('nvdisasm/bin/nvdisasm');

/** Gives the assembler's report, which must have no warning, and the machine code if `disassembles`. */
export function assemble(
  ptx: string,
  flags: string[],
  disassembles = false,
  program = ptxas,
): { report: string; code: string } {
  const directory = mkdtempSync(join(tmpdir(), 'backend-cuda-'));
  try {
    const [input, output] = [join(directory, 'kernel.ptx'), join(directory, 'kernel.cubin')];
    writeFileSync(input, ptx);
    const { status, stderr: report } = spawnSync(program!, ['-v', ...flags, input, '-o', output], { encoding: 'utf8' });
    expect(status, report).toBe(0);
    expect(report).not.toMatch(/warning/i);
    const options = { encoding: 'utf8', maxBuffer: 2 ** 26 } as const;
    return { report, code: disassembles ? execFileSync(nvdisasm!, ['-c', '-ndf', output], options) : '' };
  } finally {
    rmSync(directory, { recursive: true });
  }
}
