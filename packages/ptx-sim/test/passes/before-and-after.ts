// Runs a kernel before and after optimising it, and demands the same bytes.
import { optimize, type PassName } from '@warpweft/ptx-opt';
import { launch } from '@warpweft/ptx-sim';
import { expect } from 'vitest';

import type { TestKernel } from './programs/random.js';

export function run(ptx: string, { options }: Pick<TestKernel, 'options'>) {
  const launchOptions = options();
  const statistics = launch(ptx, launchOptions);
  const buffers = (launchOptions.args ?? []).filter((argument) => typeof argument === 'object');
  return { ...statistics, buffers, bytes: buffers.map((array) => Buffer.from(array.buffer).toString('hex')) };
}

export function expectSameResults(program: TestKernel, passes?: PassName[], title = '') {
  const { ptx, report } = optimize(program.ptx, { passes });
  const [before, after] = [program.ptx, ptx].map((text) => run(text, program));
  expect(after.bytes, title).toEqual(before.bytes);
  return { ptx, report, before, after, changes: report.filter(({ outcome }) => outcome === 'changed').length };
}

/** Checks `count` seeds from `first` on, and returns the share of programs that the passes changed. */
export function checkSeeds(
  generate: (seed: number) => TestKernel,
  passes: PassName[] | undefined,
  first: number,
  count: number,
) {
  let changed = 0;
  for (let seed = first; seed < first + count; seed++) {
    try {
      if (expectSameResults(generate(seed), passes).changes > 0) changed++;
    } catch (cause) {
      throw new Error(`seed ${seed} fails:\n${generate(seed).ptx}`, { cause });
    }
  }
  return changed / count;
}
