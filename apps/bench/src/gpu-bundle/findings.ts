// What a run of the bundle has found, and its two files. They are rewritten after every step.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';

import type { CudaDeviceInfo } from '@warpweft/backend-cuda';

import { saveFile } from '../node/terminal.js';
import type { Answer } from './child.js';
import type { ConformanceRun } from './conformance.js';
import type { Reply } from './step-worker.js';

export interface StepRun {
  readonly title: string;
  readonly output: string;
  readonly seconds: number;
  readonly answer: Answer<Reply>;
}

export interface Findings {
  gpu?: CudaDeviceInfo;
  /** What the names of the conformance cases, and the titles of the steps, had to hold. */
  readonly filter?: string;
  readonly only?: string;
  /** Why nothing could be checked. */
  error?: string;
  /** The titles of what has to finish, and has not. */
  unfinished: string[];
  readonly conformance: ConformanceRun[];
  readonly steps: StepRun[];
}

/** Passing takes something run, nothing wrong or unfinished, and no case that stalled in the time that was left over. */
export function verdictOf({ error, unfinished, conformance, steps }: Findings): 'passed' | 'failed' | 'incomplete' {
  const isFaulty = ({ answer, output }: StepRun): boolean => answer.status === 'failed' || /^FAIL /m.test(output);
  if (error || conformance.some(({ failures }) => failures.length > 0) || steps.some(isFaulty)) return 'failed';
  const hasRun = conformance.length > 0 || steps.some(({ answer }) => answer.status === 'done');
  const hasStalled = conformance.some(({ stalled }) => stalled.length > 0);
  return hasRun && unfinished.length === 0 && !hasStalled ? 'passed' : 'incomplete';
}

/** What the verdict does not speak for. */
export function describeGaps({ unfinished, steps }: Findings): string[] {
  const skipped = steps.filter(({ answer }) => answer.status === 'skipped').map(({ title }) => title);
  return Object.entries({ Unfinished: unfinished, Skipped: skipped }).flatMap(([gap, titles]) =>
    titles.length > 0 ? `${gap}: ${titles.join('; ')}.` : [],
  );
}

export function describeGpu({ name, computeCapability, multiprocessors, memoryBytes }: CudaDeviceInfo): string {
  const memory = `${(memoryBytes / 2 ** 30).toFixed(0)} GiB`;
  return `${name}: compute capability ${computeCapability.join('.')}, ${multiprocessors} multiprocessors, ${memory}`;
}

export function describeConformance(run: ConformanceRun): string {
  const { backend, effort, total, passed, failures, interrupted, stalled } = run;
  const unfinished = total - passed - failures.length;
  return [
    `${backend}, ${effort}: ${passed} of ${total} cases passed, ${failures.length} failed, ${unfinished} unfinished`,
    ...failures.map(({ name, reason }) => `  FAIL ${name}: ${reason}`),
    ...stalled.map((name) => `  stalled: ${name}`),
    ...interrupted.map((name) => `  interrupted: ${name}`),
  ].join('\n');
}

export function describeEnding(answer: Answer<Reply>): string {
  if (answer.status === 'done') return '';
  if (answer.status === 'out of time') return 'Time ran out.';
  return `${answer.status === 'failed' ? 'FAIL' : 'Skipped'}: ${answer.reason}`;
}

export function saveFindings(directory: string, findings: Findings): void {
  const { gpu, filter, only, error, conformance, steps } = findings;
  const verdict = verdictOf(findings);
  const seconds = Math.round(performance.now() / 1000);
  const section = (title: string, text: string): string => `## ${title}\n\n\`\`\`text\n${text.trim()}\n\`\`\``;
  const parts = [
    `# Warpweft on CUDA: ${verdict}`,
    ...(gpu ? [`${describeGpu(gpu)}. Node ${process.version}, ${seconds} s.`] : []),
    ...(filter ? [`Only the conformance cases with "${filter}" in their name were run.`] : []),
    ...(only ? [`Only the steps with "${only}" in their title were run.`] : []),
    ...(error ? [error] : []),
    ...describeGaps(findings),
    ...(conformance.length > 0 ? [section('Conformance', conformance.map(describeConformance).join('\n'))] : []),
    ...steps.map(({ title, output, answer }) => section(title, `${output}\n${describeEnding(answer)}`)),
  ];
  mkdirSync(directory, { recursive: true });
  saveFile(join(directory, 'report.md'), `${parts.join('\n\n')}\n`);
  saveFile(join(directory, 'report.json'), `${JSON.stringify({ verdict, seconds, ...findings }, undefined, 2)}\n`);
}
