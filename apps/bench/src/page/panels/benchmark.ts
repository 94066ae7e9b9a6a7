// Runs the chosen suites on the chosen devices, and charts each result as it comes.
import type { Outcome } from '../../race/race.js';
import { parseWorkload } from '../../workloads/parse.js';
import { suiteOfShapes, suites, type Suite } from '../../workloads/suites.js';
import type { Workload } from '../../workloads/workload.js';
import { find, offerChoices, replaceUrl } from '../dom.js';
import { runTask } from '../tasks.js';
import type { BenchmarkUpdate } from '../worker/benchmark.js';
import { perform, showError, type Activity } from './activity.js';
import { Chart, labelOf } from './chart.js';
import { isSoftware, type FoundDevice } from './devices.js';

interface Result {
  readonly suite: string;
  readonly workload: Workload;
  readonly device: string;
  readonly outcome: Outcome;
}

/** The others take minutes in a browser, or interest few. */
const OFFERED_SUITES =
  'networks transformer conv attention between decode stream quantized narrow square small awkward fold';
const FIRST_SUITE = 'networks';

function countOf(results: readonly Result[], ...statuses: Outcome['status'][]): number {
  return results.filter(({ outcome }) => statuses.includes(outcome.status)).length;
}

function summarise(results: readonly Result[]): string {
  const skipped = countOf(results, 'unsupported');
  const agreement = `${countOf(results, 'timed')} of ${results.length - skipped} results are correct.`;
  return skipped > 0 ? `${agreement} Not run: ${skipped}, for the reasons given below.` : agreement;
}

/** The file says whether it holds all `planned` results, since a run can be stopped. */
function offerDownload(
  link: HTMLAnchorElement,
  devices: readonly FoundDevice[],
  results: readonly Result[],
  planned: number,
): void {
  const partial = results.length < planned;
  const run = { partial, planned, browser: navigator.userAgent, crossOriginIsolated, devices, results };
  link.href = replaceUrl(link.href, new Blob([JSON.stringify(run, undefined, 2)], { type: 'application/json' }));
  link.download = `warpweft-results${partial ? '-partial' : ''}.json`;
  link.textContent = `Download the ${partial ? `partial results (${results.length} of ${planned})` : 'results'} as JSON`;
  link.hidden = false;
}

async function run(
  section: HTMLElement,
  devices: readonly FoundDevice[],
  chosen: readonly Suite[],
  { signal, report }: Activity,
): Promise<string> {
  if (devices.length === 0) throw new Error('Choose at least one device.');
  if (chosen.length === 0) throw new Error('Choose at least one suite, or type a shape.');
  const charts = chosen.map((suite) => new Chart(suite));
  const cases = chosen.flatMap((suite, index) =>
    suite.workloads.map((workload) => ({ suite, workload, chart: charts[index] })),
  );
  find(section, '.charts').replaceChildren(...charts.map(({ table }) => table));

  const results: Result[] = [];
  const onUpdate = ({ done, outcome, ...at }: BenchmarkUpdate): void => {
    const { suite, workload, chart } = cases[at.workload];
    report(done, `Timing ${at.workload + 1} of ${cases.length}. ${suite.title}: ${labelOf(workload)}`);
    if (!outcome) return;
    chart.add(workload, devices[at.device], outcome);
    results.push({ suite: suite.name, workload, device: devices[at.device].id, outcome });
    offerDownload(find(section, '.download'), devices, results, cases.length * devices.length);
    const faults = countOf(results, 'wrong', 'failed');
    if (faults > 0) showError(section, `Wrong or failed: ${faults}. The charts say which, and why.`);
  };
  const input = { devices: devices.map(({ id }) => id), workloads: cases.map(({ workload }) => workload) };
  await runTask('benchmark', input, { signal, onUpdate });
  return summarise(results);
}

export function setUpBenchmark(section: HTMLElement, devices: readonly FoundDevice[]): void {
  const chosenDevices = offerChoices(
    find(section, '.devices'),
    'checkbox',
    devices.map((device, index) => ({
      value: device,
      label: device.label,
      checked: index === 0 || !isSoftware(device),
    })),
  );
  const chosenSuites = offerChoices(
    find(section, '.suites'),
    'checkbox',
    OFFERED_SUITES.split(' ')
      .flatMap((offered) => suites.filter(({ name }) => name === offered))
      .map((suite) => ({ value: suite, label: suite.title, hint: suite.summary, checked: suite.name === FIRST_SUITE })),
  );
  const shape = find<HTMLInputElement>(section, '[name=shape]');
  const start = (event: Event, others: readonly Suite[]): void => {
    event.preventDefault();
    void perform(section, async (activity) => {
      find(section, '.charts').replaceChildren();
      find(section, '.download').hidden = true;
      const typed = shape.value.trim() ? [suiteOfShapes([parseWorkload(shape.value)])] : [];
      return run(section, chosenDevices(), [...typed, ...others], activity);
    });
  };
  find(section, 'form').onsubmit = (event) => start(event, chosenSuites());
  shape.onkeydown = (event) => {
    if (event.key === 'Enter' && shape.value.trim()) start(event, []);
  };
}
