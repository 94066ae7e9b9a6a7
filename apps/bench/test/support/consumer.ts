// An application outside the checkout, with the built packages in its node_modules and no configuration.
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { afterAll } from 'vitest';

const PACKAGES = ['dtype', 'tensor', 'gemm', 'conv', 'ops', 'attention', 'quant', 'backend-cpu', 'conformance'];

export function createConsumer() {
  const directory = mkdtempSync(join(tmpdir(), 'warpweft-consumer-'));
  afterAll(() => rmSync(directory, { recursive: true }));
  const copy = (from: string, ...to: string[]) =>
    cpSync(new URL(from, import.meta.url), join(directory, ...to), { recursive: true });
  copy('../fixtures/consumer');
  // Copies, since a bundler treats a linked package as the application's own source.
  for (const name of PACKAGES) {
    for (const part of ['package.json', 'dist']) {
      copy(`../../../../packages/${name}/${part}`, 'node_modules', '@warpweft', name, part);
    }
  }
  return directory;
}
