// The backend, and a program that uses it, against each source of WebGPU's declarations.
import { fileURLToPath } from 'node:url';

import ts from 'typescript';
import { expect, test } from 'vitest';

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

/** The libraries that an older TypeScript has: @webgpu/types conflicts with the WebGPU in version 6's. */
function withoutWebGpu(file: ts.SourceFile) {
  const declaresWebGpu = (statement: ts.Statement) => /^(interface|type|declare var) GPU/.test(statement.getText(file));
  const kept = file.statements.filter((statement) => !declaresWebGpu(statement));
  const references = file.text.match(/^\/\/\/ <reference.*$/gm) ?? [];
  return [...references, ...kept.map((statement) => statement.getText(file))].join('\n');
}

function problemsOf(roots: string[], types: string[]) {
  const read = { ...ts.sys, onUnRecoverableConfigFileDiagnostic: expect.unreachable };
  const { options } = ts.getParsedCommandLineOfConfigFile(
    path('../../tsconfig.json'),
    { types, rootDir: path('../..') },
    read,
  )!;
  const host = ts.createCompilerHost(options);
  if (types.length > 0) {
    host.readFile = (name) => {
      const text = ts.sys.readFile(name);
      return name.endsWith('lib.dom.d.ts') ? withoutWebGpu(ts.createSourceFile(name, text!, options.target!)) : text;
    };
  }
  const program = ts.createProgram(roots, options, host);
  expect(program.getSourceFiles().some(({ fileName }) => fileName.includes('@webgpu/types'))).toBe(types.length > 0);
  return program.getSemanticDiagnostics().map((problem) => ts.formatDiagnostic(problem, host));
}

test('the backend compiles against @webgpu/types', () => {
  expect(problemsOf([path('../../src/index.ts')], ['@webgpu/types'])).toEqual([]);
});

test.each([
  ['@webgpu/types', ['@webgpu/types']],
  ["TypeScript's DOM library", []],
])('a program compiles against %s', (_, types) => {
  expect(problemsOf([path('consumer.ts')], types)).toEqual([]);
});
