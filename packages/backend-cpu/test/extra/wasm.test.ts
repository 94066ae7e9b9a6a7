// Node 20 has no relaxed SIMD, so the fused kernels need a later one. Node 22 and 24 compile them differently.
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { isFull } from '@warpweft/tooling/conformance';
import { findNode, lacks } from '@warpweft/tooling/testing';
import { expect, test } from 'vitest';

const program = fileURLToPath(new URL('../programs/wasm-conformance.mjs', import.meta.url));

for (const [major, effort] of [
  [22, 'smoke'],
  [24, isFull ? 'standard' : 'smoke'],
] as const) {
  const node = findNode(major);
  test.skipIf(lacks(`Node ${major}`, node))(
    `the relaxed kernels conform on Node ${major}`,
    { timeout: 600_000 },
    async () => {
      const { info, passed, failures } = JSON.parse((await promisify(execFile)(node!, [program, effort])).stdout);
      expect(failures).toEqual([]);
      expect(passed).toBeGreaterThan(100);
      expect(info).toMatchObject({ engine: 'wasm', isa: 'relaxed_simd', threads: 2 });
      expect(info.fallbackReason).toBeUndefined();
    },
  );
}
