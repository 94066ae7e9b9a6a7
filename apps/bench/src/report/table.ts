// The report as text. Columns are sized before the first race, so that each row can be printed when it is known.
import type { WayResult } from '../race/lane.js';
import type { Outcome } from '../race/race.js';
import { fastestOf, wasDisturbed, type CaseReport, type Figure, type Setting, type SuiteReport } from './report.js';
import { formatPercent, formatRate, formatRatio, formatTiming, isUnsteady, threeDigits } from './units.js';

export interface Column {
  readonly title: string;
  readonly width: number;
  readonly align?: 'left';
  readonly cell: (report: CaseReport) => string;
}

export const LEGEND =
  'ratio: the fastest peer’s time over ours. ~: an unsteady time, so the machine may be busy. -: no such operation.';

function timeCell(outcome: Outcome | WayResult): string {
  if (outcome.status !== 'timed') return outcome.status === 'unsupported' ? '-' : outcome.status.toUpperCase();
  return formatTiming(outcome);
}

function shareCell({ share }: CaseReport): string {
  return share ? `${formatPercent(share.value)} ${share.of === 'compute' ? 'FMA' : 'mem'}` : '';
}

export const columns = {
  name: (title: string, names: readonly string[]): Column => ({
    title,
    width: Math.max(title.length, ...names.map((name) => name.length)),
    align: 'left',
    cell: ({ workload }) => workload.name,
  }),
  time: { title: 'time', width: 8, cell: ({ ours }) => timeCell(ours) } satisfies Column,
  rate: {
    title: 'GFLOP/s',
    width: 9,
    cell: (report) => (report.ours.status === 'timed' ? formatRate(report, report.ours.seconds) : ''),
  } satisfies Column,
  kernel: {
    title: 'kernel',
    width: 36,
    align: 'left',
    cell: ({ ours }) => (ours.status === 'timed' ? ours.way : ''),
  } satisfies Column,
};

export function benchmarkColumns(suite: string, names: readonly string[], setting: Setting): Column[] {
  const { limits, peers, hasBaseline } = setting;
  const speedup: Column = { title: 'speedup', width: 7, cell: ({ speedup }) => (speedup ? formatRatio(speedup) : '') };
  const share: Column = { title: 'of limit', width: 8, cell: shareCell };
  const ratio: Column = { title: 'ratio', width: 6, cell: ({ ratio }) => (ratio ? formatRatio(ratio) : '') };
  const peerTimes = peers.map(({ name }, index): Column => ({
    title: name,
    width: Math.max(name.length, 8),
    cell: (report) => timeCell(report.peers[index]),
  }));
  return [
    columns.name(suite, names),
    columns.time,
    columns.rate,
    ...(limits ? [share] : []),
    ...(hasBaseline ? [speedup] : []),
    ...(peers.length > 0 ? [...peerTimes, ratio] : []),
    columns.kernel,
  ];
}

/** The row of a case, or without one the titles. */
export function formatRow(table: readonly Column[], report?: CaseReport): string {
  const cells = table.map(({ title, width, align, cell }) => {
    const text = report ? cell(report) : title;
    return align === 'left' ? text.padEnd(width) : text.padStart(width);
  });
  return cells.join('  ').trimEnd();
}

function describeWay(contestant: string, way: WayResult, report: CaseReport): string {
  const detail =
    way.status === 'timed' ? `${timeCell(way)}, ${formatRate(report, way.seconds)}` : `${way.status}: ${way.reason}`;
  return `    ${contestant}, ${way.way}: ${detail}`;
}

/** The lines under a row: whatever went wrong, and with `everyWay` how each way did. */
export function formatNotes(report: CaseReport, everyWay: boolean): string[] {
  return [report.ours, report.baseline ?? [], report.peers].flat().flatMap((outcome) => {
    const isWanted = ({ status }: Outcome | WayResult): boolean =>
      everyWay || status === 'wrong' || status === 'failed' || (status === 'unsupported' && outcome === report.ours);
    if (outcome.ways.length === 0 && outcome.status !== 'timed') {
      return isWanted(outcome) ? [`    ${outcome.contestant}: ${outcome.status}: ${outcome.reason}`] : [];
    }
    return outcome.ways.filter(isWanted).map((way) => describeWay(outcome.contestant, way, report));
  });
}

function formatFigure(label: string, figure: Figure | undefined, format: (value: number) => string): string[] {
  if (!figure) return [];
  const { value, target } = figure;
  const verdict = target === undefined ? '' : ` (target ${format(target)}: ${value >= target ? 'met' : 'MISSED'})`;
  return [`${label} ${format(value)}${verdict}`];
}

/** Empty where there is neither a peer nor a limit to compare with. */
export function formatScore({ cases, score, worst, bandwidth, compute, speedup }: SuiteReport): string {
  const compared = cases.filter(({ ours, peers }) => ours.status !== 'unsupported' && fastestOf(peers)).length;
  const unsteady = cases.filter(
    ({ ours, peers, ratio }) => ratio && (isUnsteady(ours) || isUnsteady(fastestOf(peers))),
  );
  const scope = compared < cases.length ? ` over ${compared} of ${cases.length} cases` : '';
  return [
    ...formatFigure(`score${scope}`, score, formatRatio),
    ...formatFigure('worst case', worst, formatRatio),
    ...formatFigure('least bandwidth', bandwidth, formatPercent),
    ...formatFigure('least share of the FMA peak', compute, formatPercent),
    ...formatFigure('speedup over one thread', speedup, formatRatio),
    ...(unsteady.length > 0 ? [`unsteady in ${unsteady.length} of ${cases.length} cases`] : []),
  ].join(', ');
}

export function formatSetting({ device, accumulation, limits, peers, absent }: Setting): string[] {
  const giga = (value: number): string => threeDigits(value / 1e9);
  const describedLimits = limits && [
    `FMA peak ${giga(limits.float32Flops)} GFLOP/s in float32 and ${giga(limits.float64Flops)} in float64`,
    `memory ${giga(limits.bytesPerSecond)} GB/s beyond ${Math.round(limits.cacheBytes / 2 ** 20)} MiB of cache`,
    ...(wasDisturbed(limits) ? ['measured on a busy machine, so perhaps too low'] : []),
  ];
  const lines = [
    ['Warpweft', `${device}, ${accumulation} accumulation`],
    ...peers.map(({ name, description }) => [name, description]),
    ...absent.map(({ name, reason }) => [name, `absent: ${reason}`]),
    ...(describedLimits ? [['Limits', describedLimits.join('; ')]] : []),
  ];
  const width = Math.max(...lines.map(([label]) => label.length));
  return lines.map(([label, text]) => `${label.padEnd(width)}  ${text}`);
}
