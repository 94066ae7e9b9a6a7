// The conformance suite on an installed warpweft, in any runtime.
import { readFileSync, rmSync } from 'node:fs';

import { expect } from 'vitest';

import type { Project } from './project.js';

/** Code that opens `cpu(options)`, runs every nth `'smoke'` case on it, and leaves JSON in `report`. */
export function suiteSource(options: object, nth: number) {
  return `import { cpu } from 'warpweft';
    import { conformanceCases, runConformance } from 'warpweft/conformance';
    const device = await cpu(${JSON.stringify(options)});
    const cases = conformanceCases({ revision: 'latest', effort: 'smoke' }, { shard: { index: 0, count: ${nth} } });
    const { passed, failures } = await runConformance(device, cases);
    await device.close();
    const report = JSON.stringify({ info: device.info, passed, failures: failures.map((one) => one.name + ': ' + one.error.message) });`;
}

export function expectPassed(report: string, info: object) {
  const { passed, ...rest } = JSON.parse(report);
  expect(rest).toMatchObject({ info, failures: [] });
  expect(passed).toBeGreaterThan(0);
}

/** `command` runs a script. Under wine, Node cannot write to a pipe, so the report goes through a file. */
export async function expectConformance(project: Project, command: string[], options: object, nth: number, info = {}) {
  const chosen = { threads: 2, ...options };
  const saving = `import { writeFileSync } from 'node:fs'; writeFileSync('report.json', report);`;
  project.write('suite.mjs', suiteSource(chosen, nth) + saving);
  rmSync(project.path('report.json'), { force: true });
  await project.run(
    '/bin/bash',
    '-c',
    '"$@" suite.mjs </dev/null >log 2>&1 || { echo "$(<log)"; exit 1; }',
    'sh',
    ...command,
  );
  expectPassed(readFileSync(project.path('report.json'), 'utf8'), { ...chosen, ...info });
}
