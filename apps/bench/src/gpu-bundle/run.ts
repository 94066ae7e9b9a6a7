// The bundle's one command: conformance, then the steps, then a report, within a limit of time.
import { resolve } from 'node:path';

import type { CudaDeviceInfo } from '@warpweft/backend-cuda';
import { show } from '@warpweft/dtype/internal';
import { simulatedDriver, type Architecture } from '@warpweft/ptx-sim';

import { messageOf } from '../message.js';
import { readArguments, wrongCall } from '../node/arguments.js';
import { printTo, runProgram } from '../node/terminal.js';
import { Child } from './child.js';
import type { Request as Suite } from './conformance-worker.js';
import { runCases, survey } from './conformance.js';
import {
  describeConformance,
  describeEnding,
  describeGaps,
  describeGpu,
  saveFindings,
  verdictOf,
  type Findings,
} from './findings.js';
import type { Reply, Request } from './step-worker.js';
import { STEPS, type Step } from './steps.js';

const USAGE = `Usage: run [options]

Checks Warpweft's CUDA and WebGPU backends on this machine's GPU, times them beside PyTorch, and writes a report.

  --out DIRECTORY  for report.md and report.json (default: warpweft-report)
  --minutes N      the limit of time (default: 8)
  --python PATH    an interpreter that has PyTorch (default: python3)
  --filter TEXT    only the conformance cases whose name holds this
  --only TEXT      only the steps whose title holds this, such as conformance or webgpu
  --simulate ARCH  use the simulator, as sm_75, sm_80 or sm_90a, in place of a GPU`;

const FLAGS = {
  out: { type: 'string', default: 'warpweft-report' },
  minutes: { type: 'string', default: '8' },
  python: { type: 'string', default: 'python3' },
  filter: { type: 'string' },
  only: { type: 'string' },
  simulate: { type: 'string' },
  help: { type: 'boolean', short: 'h' },
} as const;

/** Shares of the time: by when `smoke` is over, what each step may take, and by when all is over but the report. */
const SHARES = { smoke: 0.5, step: 1 / 8, all: 0.97 };
const CONFORMANCE = 'Conformance';
/** Each process of conformance is allowed this much of the GPU's memory. */
const [PROCESS_BYTES, MAX_PROCESSES] = [2 ** 30, 16];

interface Settings {
  readonly milliseconds: number;
  readonly python: string;
  readonly filter?: string;
  readonly simulate?: string;
  readonly save: () => void;
}

const print = printTo(process.stdout);

function finish(findings: Findings, title: string): void {
  findings.unfinished = findings.unfinished.filter((other) => other !== title);
}

/** Gives whether every case passed. */
async function check(
  findings: Findings,
  settings: Settings,
  suite: Pick<Suite, 'backend' | 'effort'>,
  deadline: number,
): Promise<boolean> {
  const { milliseconds, filter, simulate, save } = settings;
  const request = { ...suite, simulate, filter };
  const found = await survey(request, deadline);
  if (found.status === 'failed') throw new Error(found.reason);
  if (found.status !== 'done') return false;
  const { info, names } = found.reply;
  if (names.length === 0 && suite.backend === 'cuda') throw new Error(`no case has ${show(filter)} in its name`);
  if (!findings.gpu) print(describeGpu((findings.gpu = info as CudaDeviceInfo)));
  const processes = Math.min(Math.ceil(findings.gpu.memoryBytes / PROCESS_BYTES), MAX_PROCESSES);
  const run = await runCases(request, names, { deadline, stallMilliseconds: milliseconds * SHARES.step, processes });
  findings.conformance.push(run);
  print(describeConformance(run));
  save();
  return run.passed === run.total;
}

async function runStep(findings: Findings, settings: Settings, { title, backend, job }: Step): Promise<void> {
  const { milliseconds, python, simulate, save } = settings;
  const start = performance.now();
  const deadline = Math.min(start + milliseconds * SHARES.step, milliseconds * SHARES.all);
  if (deadline <= start) return;
  print(`\n${title}`);
  let output = '';
  const child = new Child<Request, Reply>(new URL('step-worker.js', import.meta.url), (text) => {
    output += text;
    process.stdout.write(text);
  });
  const answer = await child.ask({ backend, simulate, job, python }, deadline);
  await child.finish();
  findings.steps.push({ title, output, seconds: Math.round((performance.now() - start) / 1000), answer });
  if (answer.status !== 'out of time') finish(findings, title);
  print(describeEnding(answer));
  save();
}

async function runAll(findings: Findings, settings: Settings, steps: readonly Step[]): Promise<void> {
  const { milliseconds, simulate } = settings;
  const checks = findings.unfinished.includes(CONFORMANCE);
  const smoke = { backend: 'cuda', effort: 'smoke' } as const;
  const passed = checks && (await check(findings, settings, smoke, milliseconds * SHARES.smoke));
  if (passed) finish(findings, CONFORMANCE);
  for (const step of steps) await runStep(findings, settings, step);

  // The time that is left goes to WebGPU, and to the efforts that take in more.
  const end = milliseconds * SHARES.all;
  if (checks) await check(findings, settings, { ...smoke, backend: 'webgpu' }, (performance.now() + end) / 2);
  for (const effort of passed && !simulate ? (['light', 'standard'] as const) : []) {
    if (!(await check(findings, settings, { ...smoke, effort }, end))) return;
  }
}

function parseMinutes(text: string): number {
  const minutes = /^\d*\.?\d+$/.test(text) ? Number(text) : NaN;
  if (minutes > 0 && minutes <= 1440) return minutes;
  throw wrongCall(`--minutes must be a number above 0, and 1440 at most; got ${show(text)}`);
}

await runProgram('run', async (args) => {
  const { out, minutes, only, help, ...rest } = readArguments({ args, options: FLAGS }).values;
  if (help) {
    print(USAGE);
    return 0;
  }
  if (rest.simulate !== undefined) simulatedDriver({ arch: rest.simulate as Architecture }); // It checks the name.
  const isChosen = (title: string): boolean => title.toLowerCase().includes(only?.toLowerCase() ?? '');
  const steps = STEPS.filter(({ title }) => isChosen(title)).flatMap((step) => {
    const job = rest.simulate === undefined ? step.job : step.small;
    return job ? { ...step, job } : [];
  });
  const unfinished = [CONFORMANCE, ...steps.map(({ title }) => title)].filter(isChosen);
  if (unfinished.length === 0) throw wrongCall(`no step has ${show(only)} in its title`);
  const findings: Findings = { filter: rest.filter, only, unfinished, conformance: [], steps: [] };
  const settings = { ...rest, milliseconds: parseMinutes(minutes) * 60_000, save: () => saveFindings(out, findings) };
  settings.save(); // Finds out now, and not minutes later, that the report cannot be written.
  try {
    await runAll(findings, settings, steps);
  } catch (error) {
    printTo(process.stderr)((findings.error = messageOf(error)));
  }
  settings.save();
  for (const gap of describeGaps(findings)) print(gap);
  print(`Verdict: ${verdictOf(findings)}. The report is in ${resolve(out)}.`);
  return verdictOf(findings) === 'passed' ? 0 : 1;
});
