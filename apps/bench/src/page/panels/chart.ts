// A suite's bar chart. It is a table, so that it reads as well aloud.
import type { Outcome } from '../../race/race.js';
import { formatRate, formatTiming, isUnsteady, rateOf } from '../../report/units.js';
import type { Suite } from '../../workloads/suites.js';
import { costOf, type Workload } from '../../workloads/workload.js';
import { element } from '../dom.js';
import type { FoundDevice } from './devices.js';

const VERDICTS: Record<Outcome['status'], string> = {
  timed: '✓ correct',
  wrong: '✗ wrong',
  failed: '✗ failed',
  unsupported: 'not run',
};

const UNSTEADY_NOTE = '~ marks an unsteady time: something else may have been using this computer.';

/** Some products are named by a size alone. */
export function labelOf(workload: Workload): string {
  if (workload.op !== 'matmul' || !/^(\w+ )?[\d x]+$/.test(workload.name)) return workload.name;
  const { batch, m, k, n, dtype } = workload;
  return `${batch ? `${batch} times ` : ''}${m}×${k} by ${k}×${n}, ${dtype}`;
}

export class Chart {
  readonly table: HTMLTableElement;
  readonly #cases = new Map<Workload, HTMLTableSectionElement>();
  readonly #rates = new Map<HTMLElement, number>();

  constructor({ title, summary, workloads }: Suite) {
    const unit = workloads.some((workload) => costOf(workload).flops > 0) ? 'billions of operations a second' : 'GB/s';
    const titles = Object.entries({ case: 'Case', device: 'Device', speed: 'Speed', time: 'Time', check: 'Result' });
    const head = element(
      'tr',
      {},
      ...titles.map(([kind, title]) => element('th', { scope: 'col', class: kind }, title)),
    );
    const caption = element('caption', {}, element('strong', {}, title), ` ${summary}. Speeds are in ${unit}.`);
    this.table = element('table', { hidden: '' }, caption, element('thead', {}, head));
  }

  add(workload: Workload, device: FoundDevice, outcome: Outcome): void {
    const group = this.#cases.get(workload) ?? this.table.createTBody();
    this.#cases.set(workload, group);
    const heading = group.querySelector('th');
    if (heading) heading.rowSpan++;
    group.append(
      element(
        'tr',
        { class: outcome.status, 'data-device': device.id },
        heading ? '' : element('th', { scope: 'rowgroup' }, labelOf(workload)),
        element('td', { class: 'device' }, device.label),
        this.#speedCell(workload, outcome),
        element('td', { class: 'time' }, outcome.status === 'timed' ? formatTiming(outcome) : ''),
        element('td', { class: 'check' }, VERDICTS[outcome.status]),
      ),
    );
    if (isUnsteady(outcome) && !this.table.tFoot)
      this.table.createTFoot().append(element('tr', {}, element('td', { colspan: '5' }, UNSTEADY_NOTE)));
    const highest = Math.max(...this.#rates.values());
    for (const [bar, rate] of this.#rates) bar.style.setProperty('--share', `${rate / highest}`);
    this.table.hidden = false;
  }

  #speedCell(workload: Workload, outcome: Outcome): HTMLElement {
    if (outcome.status !== 'timed') return element('td', { class: 'speed' }, outcome.reason);
    const cost = costOf(workload);
    const bar = element('span', { class: 'bar' });
    this.#rates.set(bar, rateOf(cost, outcome.seconds));
    return element('td', { class: 'speed', title: outcome.way }, bar, formatRate(cost, outcome.seconds));
  }
}
