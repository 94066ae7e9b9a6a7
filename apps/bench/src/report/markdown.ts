// The manual's tables. A page asks for one with a pair of comments, and what stands between them is replaced:
//
//     <!-- native cases networks generate -->      a report, a kind of table, and suites (all of them by default)
//     <!-- end -->
import type { Outcome } from '../race/race.js';
import { suites } from '../workloads/suites.js';
import { define } from '../workloads/workload.js';
import type { CaseReport, Report, SuiteReport } from './report.js';
import { formatRatio, formatTiming, threeDigits } from './units.js';

const REQUEST = /^(<!-- (\w+) (cases|suites|setting)((?: [\w-]+)*) -->\n)[^]*?^(?=<!-- end -->)/gm;

const titleOf = ({ name }: SuiteReport): string => suites.find((suite) => suite.name === name)?.title ?? name;

function table(titles: readonly string[], rows: readonly (readonly string[])[]): string[] {
  return [titles, titles.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`);
}

function timeCell({ workload }: CaseReport, outcome: Outcome): string {
  if (outcome.status !== 'timed') return outcome.status === 'unsupported' ? '' : outcome.status;
  const { tokens } = define(workload);
  return tokens ? `${threeDigits(tokens / outcome.seconds)} tokens/s` : formatTiming(outcome).replace('~', '\\~');
}

const TABLES = {
  /** A row for each case, and a column for each peer that ran any. */
  cases({ peers, suites: chosen }: Report): string[] {
    const cases = chosen.flatMap((suite) => suite.cases);
    const columns = [...peers.keys()].filter((peer) => cases.some((each) => each.peers[peer].status === 'timed'));
    const rowOf = (each: CaseReport): string[] => [
      each.workload.name,
      ...[each.ours, ...columns.map((peer) => each.peers[peer])].map((outcome) => timeCell(each, outcome)),
      each.ratio ? formatRatio(each.ratio) : '',
    ];
    return table(['Case', 'Warpweft', ...columns.map((peer) => peers[peer].name), 'Times as fast'], cases.map(rowOf));
  },

  suites({ suites: chosen }: Report): string[] {
    const rows = chosen.flatMap((suite) => {
      const { name, score, worst } = suite;
      return score && worst
        ? [[`${titleOf(suite)} (\`${name}\`)`, formatRatio(score.value), formatRatio(worst.value)]]
        : [];
    });
    return table(['Suite', 'Times as fast, on average', 'In the worst case'], rows);
  },

  setting({ device, peers }: Report): string[] {
    return [{ name: 'Warpweft', description: device }, ...peers].map(
      ({ name, description }) => `- ${name}: ${description}`,
    );
  },
};

/** The report with only these suites, in this order. */
export function narrowed(report: Report, names: readonly string[]): Report {
  const find = (wanted: string): SuiteReport => {
    const suite = report.suites.find(({ name }) => name === wanted);
    if (!suite) throw new Error(`the report has no suite ${wanted}`);
    return suite;
  };
  return names.length > 0 ? { ...report, suites: names.map(find) } : report;
}

export function fillTables(page: string, reportOf: (name: string) => Report): string {
  return page.replace(REQUEST, (_, request: string, report: string, kind: keyof typeof TABLES, names: string) => {
    const lines = TABLES[kind](narrowed(reportOf(report), names.split(' ').slice(1)));
    return `${request}\n${lines.join('\n')}\n\n`;
  });
}
