import { gzipSync } from 'node:zlib';

import { build } from 'esbuild';
import { expect, test } from 'vitest';

test('dtype, tensor, gemm and backend-cpu stay under 125 KB gzipped in a browser', async () => {
  const names = ['dtype', 'tensor', 'gemm', 'backend-cpu'];
  const contents = names.map((name, index) => `export * as part${index} from '@warpweft/${name}';`).join('\n');
  const stdin = { contents, resolveDir: import.meta.dirname };
  const { outputFiles, warnings } = await build({ stdin, bundle: true, minify: true, format: 'esm', write: false });
  expect(warnings).toEqual([]);
  expect(outputFiles[0].text.includes('relaxed_simd'), 'the bundle holds the engine').toBe(true);
  expect(gzipSync(outputFiles[0].contents).length).toBeLessThan(125_000);
});
