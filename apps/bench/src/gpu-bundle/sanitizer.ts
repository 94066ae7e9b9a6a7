// NVIDIA's compute-sanitizer, which comes with the toolkit and not with the driver, on sanitized.ts.
import { spawnSync } from 'node:child_process';
import { delimiter } from 'node:path';
import { fileURLToPath } from 'node:url';

import { Skipped } from './child.js';
import type { Gpu } from './open-gpu.js';
import type { Product } from './whole-results.js';

/** Stray and misaligned accesses, races in shared memory, and misused barriers. */
const TOOLS = ['memcheck', 'racecheck', 'synccheck'];
const PROGRAM = fileURLToPath(new URL('sanitized.js', import.meta.url));

/** What the program prints first and last. The sanitizer's status does not tell how far it got. */
export const [OPENED, FINISHED] = ['The GPU is open.', 'All products have run.'];

export function sanitize(gpu: Gpu, products: readonly Product[], print: (line: string) => void): void {
  const env = { ...process.env, PATH: [process.env.PATH, '/usr/local/cuda/bin'].join(delimiter) };
  const program = [process.execPath, PROGRAM, JSON.stringify({ gpu, products })];
  for (const tool of TOOLS) {
    const args = ['--tool', tool, '--error-exitcode', '1', '--print-limit', '10', ...program];
    const { error, status, stdout, stderr } = spawnSync('compute-sanitizer', args, { env, encoding: 'utf8' });
    if (error) throw new Skipped(`compute-sanitizer did not start (${error.message})`);
    print(`${tool}\n${stdout}${stderr}`);
    if (!stdout.includes(OPENED)) throw new Skipped('compute-sanitizer could not reach the GPU');
    if (status !== 0 || !stdout.includes(FINISHED)) print(`FAIL ${tool}`);
  }
}
