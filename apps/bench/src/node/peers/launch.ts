// How a JavaScript peer's worker was started: node WORKER.js DIRECTORY THREADS DEVICE, where DIRECTORY has its library.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';

const [directory, threads, device] = process.argv.slice(2);

export const launch = { directory, threads: Number(threads), device };

export function loadLibrary(name: string): unknown {
  return createRequire(resolve(directory, 'package.json'))(name);
}

export function versionOf(name: string): string {
  const manifest = readFileSync(join(directory, 'node_modules', name, 'package.json'), 'utf8');
  return (JSON.parse(manifest) as { version: string }).version;
}
