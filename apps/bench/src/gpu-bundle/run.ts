// The bundle's one command: conformance, then the benchmark, then a report, within a limit of time.
import { resolve } from 'node:path';

import { show } from '@warpweft/dtype/internal';
import { simulatedDriver, type Architecture } from '@warpweft/ptx-sim';

import { messageOf } from '../message.js';
import { readArguments, wrongCall } from '../node/arguments.js';
import { printTo, runProgram } from '../node/terminal.js';
import type { Reply, Request } from './benchmark-worker.js';
import { Child } from './child.js';
import { runCases, survey } from './conformance.js';
import {
  describeConformance,
  describeEnding,
  describeGpu,
  saveFindings,
  verdictOf,
  type Findings,
} from './findings.js';

const USAGE = `Usage: run [options]

Checks Warpweft's CUDA backend on this machine's GPU, times it beside PyTorch, and writes a report.

  --out DIRECTORY  for report.md and report.json (default: warpweft-report)
  --minutes N      the limit of time (default: 8)
  --python PATH    an interpreter that has PyTorch (default: python3)
  --filter TEXT    only the conformance cases whose name holds this
  --simulate ARCH  use the simulator, as sm_75, sm_80 or sm_90a, in place of a GPU`;

const FLAGS = {
  out: { type: 'string', default: 'warpweft-report' },
  minutes: { type: 'string', default: '8' },
  python: { type: 'string', default: 'python3' },
  filter: { type: 'string' },
  simulate: { type: 'string' },
  help: { type: 'boolean', short: 'h' },
} as const;

/** The shares of the time by which each part is over. The rest is for ending processes and writing the report. */
const ENDS = { deeperConformance: 0.45, conformance: 0.7, benchmarks: 0.97 };

/** The most wanted first. */
const BENCHMARKS = {
  'The targets': ['cuda-f32', 'cuda-bf16'],
  'Large problems': ['cuda-large', '--quick'],
  'Every kernel at 4096³': ['cuda-f32', 'cuda-bf16', '--sku', 'all', '--quick'],
  'Model layers': ['transformer', 'decode', 'conv', '--quick'],
};
const SIMULATED_BENCHMARKS = { 'Small problems': ['matmul:8x8x8', 'conv:1x2x4x4,weight=2x2x3x3', '--quick'] };

interface Settings {
  readonly milliseconds: number;
  readonly python: string;
  readonly filter?: string;
  readonly simulate?: string;
  readonly save: () => void;
}

const print = printTo(process.stdout);

/** Each effort takes in more than the last. */
async function check(findings: Findings, { milliseconds, filter, simulate, save }: Settings): Promise<void> {
  for (const effort of simulate ? (['smoke'] as const) : (['smoke', 'light', 'standard'] as const)) {
    const deadline = milliseconds * (effort === 'smoke' ? ENDS.conformance : ENDS.deeperConformance);
    const request = { simulate, filter, effort };
    const found = await survey(request, deadline);
    if (!found) return;
    if (found.names.length === 0) throw new Error(`no case has ${show(filter)} in its name`);
    if (!findings.gpu) print(describeGpu((findings.gpu = found.info)));
    const run = await runCases(request, found.names, deadline);
    findings.conformance.push(run);
    print(describeConformance(run));
    save();
    if (run.passed < run.total) return;
  }
}

async function measure(findings: Findings, { milliseconds, python, simulate, save }: Settings): Promise<void> {
  for (const [title, args] of Object.entries(simulate ? SIMULATED_BENCHMARKS : BENCHMARKS)) {
    print(`\n${title}`);
    let output = '';
    const child = new Child<Request, Reply>(new URL('benchmark-worker.js', import.meta.url), (text) => {
      output += text;
      process.stdout.write(text);
    });
    const answer = await child.ask({ simulate, args: [...args, '--python', python] }, milliseconds * ENDS.benchmarks);
    await child.finish();
    findings.benchmarks.push({ title, output, answer });
    print(describeEnding(answer));
    save();
    if (answer.status === 'out of time') return;
  }
}

function parseMinutes(text: string): number {
  const minutes = /^\d*\.?\d+$/.test(text) ? Number(text) : NaN;
  if (minutes > 0 && minutes <= 1440) return minutes;
  throw wrongCall(`--minutes must be a number above 0, and 1440 at most; got ${show(text)}`);
}

await runProgram('run', async (args) => {
  const { out, minutes, help, ...rest } = readArguments({ args, options: FLAGS }).values;
  if (help) {
    print(USAGE);
    return 0;
  }
  if (rest.simulate !== undefined) simulatedDriver({ arch: rest.simulate as Architecture }); // It checks the name.
  const findings: Findings = { filter: rest.filter, conformance: [], benchmarks: [] };
  const settings = { ...rest, milliseconds: parseMinutes(minutes) * 60_000, save: () => saveFindings(out, findings) };
  settings.save(); // Finds out now, and not minutes later, that the report cannot be written.
  try {
    await check(findings, settings);
    await measure(findings, settings);
  } catch (error) {
    printTo(process.stderr)((findings.error = messageOf(error)));
  }
  settings.save();
  print(`Verdict: ${verdictOf(findings)}. The report is in ${resolve(out)}.`);
  return verdictOf(findings) === 'passed' ? 0 : 1;
});
