import { conformanceCases, detectProfile, runConformance, type Profile, type Progress } from '@warpweft/conformance';
import { dtypes as allDTypes } from '@warpweft/dtype';
import { escapeControls, show } from '@warpweft/dtype/internal';

import { deviceOptions, withDevice } from '../backends.js';
import { defineCommand, UsageError } from '../command.js';
import { printLine } from '../standard-output.js';
import { showStatus } from '../terminal.js';
import { choice, integerFrom } from '../values.js';

const level = choice(['smoke', 'light', 'standard', 'thorough']);

export const command = defineCommand({
  description: 'Checks every kernel of a device against a plain reference. The exit status is 1 if any case fails.',
  operands: [],
  options: {
    ...deviceOptions,
    effort: { value: 'LEVEL', parse: level, help: 'smoke, light (default), standard or thorough' },
    filter: { value: 'TEXT', parse: String, help: 'run only the cases whose name holds this' },
    seed: { value: 'N', parse: integerFrom(0), help: 'chooses the random problems (default: 0)' },
    verbose: { short: 'v', help: 'also print the cases that pass' },
  },
  examples: ['check', 'check --effort thorough --filter matmul --verbose'],
  run: (_, options) =>
    withDevice(options, async (device) => {
      const { effort = 'light', filter, seed, verbose } = options;
      const profile = { ...detectProfile(device), effort, seed };
      const cases = conformanceCases(profile, { filter });
      if (cases.length === 0) throw new UsageError(`no case has ${show(filter)} in its name`);
      printLine(escapeControls(`Checking ${device.info.backend} (${device.info.name}) with ${effort} effort.`));
      printLine(describeClaims(profile));

      const { passed, failures, milliseconds } = await runConformance(device, cases, (progress) =>
        report(progress, verbose),
      );
      printLine(`${passed} of ${cases.length} cases passed in ${(milliseconds / 1000).toFixed(1)} s.`);
      if (failures.length > 0)
        throw new Error(`${failures.length} of ${cases.length} cases failed on ${device.info.name}`);
    }),
});

/** A dtype that the device refuses is not a failure, so the report says which it takes. */
function describeClaims({ dtypes = {} }: Profile): string {
  const operationsByList = new Map<string, string[]>();
  for (const [operation, taken] of Object.entries(dtypes)) {
    const list = taken.length === allDTypes.length ? 'every dtype' : taken.join(', ') || 'no dtype';
    operationsByList.set(list, [...(operationsByList.get(list) ?? []), operation]);
  }
  return Array.from(operationsByList, ([list, operations]) => `  ${operations.join(', ')}: ${list}`).join('\n');
}

function report({ name, error, done, total }: Progress, verbose: boolean): void {
  showStatus('');
  if (error) printLine(escapeControls(`FAIL ${name}: ${error.message}`));
  else if (verbose) printLine(`ok   ${name}`);
  if (done < total) showStatus(`${done} of ${total}`);
}
