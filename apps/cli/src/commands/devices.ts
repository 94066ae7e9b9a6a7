import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

import type { DeviceInfo } from '@warpweft/tensor';

import { backends, deviceOptions, withDevice, type DeviceChoice } from '../backends.js';
import { defineCommand, UsageError } from '../command.js';
import { printLine } from '../standard-output.js';
import { formatColumns, formatJson } from '../terminal.js';

type Finding = ({ available: true } & DeviceInfo) | { available: false; backend: string; reason: string };

/** Far beyond what waking a sleeping GPU takes. */
const PROBE_TIMEOUT_MS = 60_000;

export const command = defineCommand({
  description: [
    'Opens each backend, and prints its device or why it has none. --device takes the names in the first column.',
    "With options that choose a device, it opens only that one, and its driver's own warnings are shown too.",
  ].join('\n'),
  operands: [],
  options: { ...deviceOptions, json: { help: 'print an array of objects' } },
  examples: ['devices', 'devices --device webgpu', 'devices --engine wasm'],
  async run(_, { json, ...chosen }) {
    const findings =
      Object.keys(chosen).length > 0 ? [await probe(chosen)] : await Promise.all(Object.keys(backends).map(probeApart));
    printLine(json ? formatJson(findings) : formatColumns(findings.map(rowOf)).join('\n'));
  },
});

async function probe(chosen: DeviceChoice): Promise<Finding> {
  try {
    return await withDevice(chosen, async ({ info }) => ({ ...info, available: true }));
  } catch (error) {
    if (error instanceof UsageError) throw error;
    return { backend: chosen.device ?? 'cpu', available: false, reason: (error as Error).message };
  }
}

/** In a process of its own, since drivers write straight to standard error, and a broken one may crash or hang. */
async function probeApart(backend: string): Promise<Finding> {
  const words = ['devices', '--device', backend];
  try {
    const { stdout } = await promisify(execFile)(process.execPath, [process.argv[1], ...words, '--json'], {
      timeout: PROBE_TIMEOUT_MS,
    });
    // A driver may have written to standard output too.
    return (JSON.parse(stdout.split('\n').findLast((line) => line.startsWith('[{')) ?? '') as Finding[])[0];
  } catch {
    return { backend, available: false, reason: `opening it crashed or hung; see warpweft ${words.join(' ')}` };
  }
}

function rowOf(finding: Finding): string[] {
  if (!finding.available)
    return [finding.backend, `unavailable: ${finding.reason.replace(`${finding.backend}: `, '')}`];
  const details = Object.entries(finding)
    .filter(
      ([key, value]) =>
        !['backend', 'name', 'available'].includes(key) && ['string', 'number', 'boolean'].includes(typeof value),
    )
    .map(([key, value]) => `${key}: ${value}`);
  return [finding.backend, details.length > 0 ? `${finding.name} (${details.join(', ')})` : finding.name];
}
