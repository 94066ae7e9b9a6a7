// Runs one step. It prints each fault as it is found, on a line that starts with FAIL, so that a later hang hides none.
import { cuda } from '@warpweft/backend-cuda';

import { runBenchmark } from '../node/benchmark.js';
import { parseOptions } from '../node/options.js';
import { printTo } from '../node/terminal.js';
import { isFault, type CaseReport, type Report } from '../report/report.js';
import { serve } from './child.js';
import { driverOf, openGpu, type Gpu } from './open-gpu.js';
import { sanitize } from './sanitizer.js';
import type { Job, ProductJob } from './steps.js';
import { timeFence, timeKernels } from './timers.js';
import { compareWholeResults } from './whole-results.js';

export interface Request extends Gpu {
  readonly job: Job;
  readonly python: string;
}

/** A benchmark's figures. There are none from the simulator, whose times mean nothing. */
export type Reply = Report | undefined;

const print = printTo(process.stdout);

// A kernel that fails its self-check is replaced, with a warning.
console.warn = (warning: string): void => print(`FAIL ${warning}`);

async function benchmark(gpu: Gpu, args: readonly string[], python: string): Promise<Reply> {
  const { backend, simulate } = gpu;
  const peers = backend === 'cuda' ? ['--python', python] : ['--peers', 'none'];
  const options = parseOptions([...args, ...peers, '--device', backend, '--no-install']);
  const onCase = (report: CaseReport): void => void (isFault(report) && print(`FAIL ${report.workload.name}`));
  const device = await openGpu(gpu);
  const report = await runBenchmark(device, options, simulate ? () => undefined : print, onCase);
  await device.close();
  if (!simulate) return report;
  for (const { name, reason } of report.absent) print(`${name} is absent: ${reason}`);
  const cases = report.suites.flatMap((suite) => suite.cases);
  const right = cases.filter(({ ours }) => ours.status === 'timed').length;
  print(`${right} of ${cases.length} results agree with a float64 reference. A simulator has no speed figures.`);
  return undefined;
}

async function runProducts(gpu: Gpu, { kind, products }: ProductJob): Promise<void> {
  const repeats = gpu.simulate ? { runs: 1, milliseconds: 0 } : { runs: 20, milliseconds: 200 };
  switch (kind) {
    case 'whole results':
      return compareWholeResults(await openGpu(gpu), products, repeats, print);
    case 'timers':
      return timeKernels(await cuda({ driver: await driverOf(gpu) }), products, print);
    case 'fence':
      return timeFence(await driverOf(gpu), products[0], repeats, print);
    case 'sanitizer':
      return sanitize(gpu, products, print);
  }
}

serve(async ({ job, python, ...gpu }: Request): Promise<Reply> => {
  if (job.kind === 'benchmark') return benchmark(gpu, job.args, python);
  await runProducts(gpu, job);
  return undefined;
});
