import { Linter } from 'eslint';
import { expect, test } from 'vitest';

import { layerRules } from '../layers.mjs';

const linter = new Linter();
const problemsOf = (name, code) =>
  linter.verify(code, layerRules, `packages/${name}/src/deep/file.js`).map(({ ruleId }) => ruleId);
const forms = (source) => [
  `import '${source}';`,
  `export { x } from '${source}';`,
  `export * from '${source}';`,
  `import('${source}');`,
];

test.each([
  ['dtype', '@warpweft/tensor'],
  ['tensor', '@warpweft/gemm/internal'],
  ['gemm', '@warpweft/kernel-ir'],
  ['backend-cpu', '@warpweft/gpu'],
  ['gemm', '@warpweft/conv'],
  ['gemm', '@warpweft/backend-cpu'],
  ['gemm', '@warpweft/tensor-extras'],
  ['gemm', '../../../tensor/src/tensor.js'],
  ['conv', 'warpweft'],
  ['conv', 'node:fs'],
  ['conv', 'fs/promises'],
  ['backend-cuda', '@warpweft/backend-cpu'],
  ['backend-cuda', '@warpweft/ptx-sim'],
  ['backend-cpu', '@warpweft/conformance'],
  ['ptx-sim', '@warpweft/backend-cuda'],
  ['conformance', '@warpweft/backend-cpu'],
  ['conformance', 'node:assert'],
])('%s may not import %s in any form', (name, source) => {
  for (const code of forms(source))
    expect(problemsOf(name, code), code).toEqual([expect.stringMatching(/^no-restricted-/)]);
});

test.each([
  ['tensor', '@warpweft/dtype/internal'],
  ['tensor', '../tensor.js'],
  ['conv', '@warpweft/gemm'],
  ['backend-cuda', '@warpweft/ptx-opt'],
  ['backend-cpu', 'node:os'],
  ['conformance', '@warpweft/conv'],
])('%s may import %s', (name, source) => {
  for (const code of forms(source)) expect(problemsOf(name, code), code).toEqual([]);
});

test.each(['process.env', 'Buffer.alloc(1)', 'navigator.gpu', 'GPUBufferUsage.STORAGE'])(
  'only a backend may use %s',
  (code) => {
    expect(problemsOf('gemm', code)).toEqual(['no-restricted-globals']);
    expect(problemsOf('backend-webgpu', code)).toEqual([]);
  },
);
