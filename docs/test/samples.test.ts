import { describe, expect, test } from 'vitest';

import { runCommands, runsExamples, shellBlocks } from './support/commands.js';
import { pages } from './support/markdown.js';
import { needsMetal, needsWebGpu, runSample, samples } from './support/samples.js';

for (const sample of samples.filter((block) => !needsWebGpu(block) && !needsMetal(block))) {
  test.concurrent(`${sample.place} runs and prints what it says`, async () => {
    expect(await runSample(sample)).toEqual([]);
  });
}

for (const block of shellBlocks.filter((block) => !runsExamples(block))) {
  test.concurrent(`${block.place} has commands that work`, async () => {
    expect(await runCommands(block)).toEqual([]);
  });
}

test("the README's commands mean the same in PowerShell", () => {
  const lines = shellBlocks
    .filter(({ place }) => place.startsWith('README.md'))
    .flatMap(({ code }) => code.split('\n'));
  const commands = lines.map((line) => line.replace(/\s+#.*/, ''));
  expect(commands).toContain('npm start');
  // PowerShell takes a bare `--` for itself, and has its own variables, patterns and operators.
  expect(commands.filter((command) => !/^np[mx]( (?!--( |$))[\w:/.+-]+)+$/.test(command))).toEqual([]);
});

test('no block escapes the tests by naming another language, or none', () => {
  const blocks = pages.flatMap((page) => page.blocks);
  expect(blocks.filter(({ language }) => !['ts', 'js', 'sh', 'text'].includes(language!))).toEqual([]);
});

describe('the checks themselves', () => {
  test('find each false statement of output', async () => {
    const code = `console.log([1, 2]); // [1, …]
      console.log(1 + 1); // 3
      if (false) console.log(4); // 4`;
    expect(await runSample({ language: 'js', code, output: '[1, 2]' })).toEqual([
      { stated: '3', printed: '2' },
      { stated: '4', printed: undefined },
      { stated: '[1, 2]', printed: '[ 1, 2 ]\n2' },
    ]);
  });

  test.each([
    ['warpweft matmul a.npy a.npy -o c.npy', 'SHAPE_MISMATCH'],
    ['npm run nothing', 'no script nothing'],
    ['make all', 'no rule'],
  ])('refuse %s', async (code, reason) => {
    await expect(runCommands({ code, output: undefined })).rejects.toThrow(reason);
  });
});
