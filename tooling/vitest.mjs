// The vitest settings that every package shares.
import { defineConfig, mergeConfig } from 'vitest/config';

import { isFull } from './conformance.mjs';

const shared = {
  testTimeout: isFull ? 600_000 : 120_000,
  hookTimeout: 120_000,
  // Sibling packages run as built, and so at full speed.
  server: { deps: { external: [/\/dist\//] } },
};

const everyday = { include: ['test/**/*.test.ts'], exclude: ['test/extra/**'] };
const extra = { include: ['test/extra/**/*.test.ts'] };

/** With `--mode extra`, vitest runs the slow checks in test/extra in place of the others. */
export function testConfig(overrides = {}) {
  return defineConfig(({ mode }) =>
    mergeConfig({ test: { ...shared, ...(mode === 'extra' ? extra : everyday) } }, overrides),
  );
}
