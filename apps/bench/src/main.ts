// `npm run bench`
import { runBenchmark } from './node/benchmark.js';
import { openDevice } from './node/devices.js';
import { parseOptions, USAGE, type Options } from './node/options.js';
import { printTo, runProgram, saveFile } from './node/terminal.js';
import { drawChart } from './report/chart.js';
import { isFault } from './report/report.js';
import { define } from './workloads/workload.js';

function listCases({ suites }: Options): string {
  const lines = suites.flatMap(({ name: suite, workloads }) =>
    workloads.map((workload) => {
      const { inputs, constants } = define(workload);
      const shapes = [...Object.values(inputs), constants?.weight];
      const operands = shapes.flatMap((shape) => shape?.join('x') ?? []).join(' by ');
      return `${suite.padEnd(12)} ${workload.name.padEnd(30)} ${workload.op} of ${workload.dtype} ${operands}`;
    }),
  );
  return lines.join('\n');
}

function save(path: string, content: string): void {
  if (path === '-') process.stdout.write(content);
  else saveFile(path, content);
}

await runProgram('bench', async (args) => {
  const options = parseOptions(args);
  const { action, json, svg } = options;
  const print = printTo(json === '-' || svg === '-' ? process.stderr : process.stdout);
  if (action !== 'run') {
    print(action === 'help' ? USAGE : listCases(options));
    return 0;
  }

  const device = await openDevice(options.device, options.deviceSettings);
  const report = await runBenchmark(device, options, print).finally(() => device.close());
  if (json) save(json, `${JSON.stringify(report, undefined, 2)}\n`);
  if (svg) save(svg, drawChart(report));
  return report.suites.some(({ cases }) => cases.some(isFault)) ? 1 : 0;
});
