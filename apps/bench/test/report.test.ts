import { describe, expect, test } from 'vitest';

import { PACES, type Outcome } from '../src/race/race.js';
import { drawChart } from '../src/report/chart.js';
import { fillTables } from '../src/report/markdown.js';
import { reportCase, reportSuite } from '../src/report/report.js';
import { benchmarkColumns, formatNotes, formatRow, formatScore } from '../src/report/table.js';
import { formatSeconds } from '../src/report/units.js';
import { parseWorkload } from '../src/workloads/parse.js';

const limits = {
  float32Flops: 200e9,
  float64Flops: 100e9,
  bytesPerSecond: 40e9,
  coreShare: 1,
  cacheBytes: 32 * 2 ** 20,
};
const peers = ['A', 'B'].map((name) => ({ name, description: '1.0' }));
const setting = { device: 'cpu', accumulation: 'fast', pace: PACES.quick, limits, peers, absent: [] };

function outcome(contestant: string, seconds: number | 'wrong'): Outcome {
  const result =
    seconds === 'wrong'
      ? ({ way: 'way', status: 'wrong', reason: 'element [0] is 1, not 2' } as const)
      : ({ way: 'way', status: 'timed', seconds, medianSeconds: seconds } as const);
  return { contestant, ...result, ways: [result] };
}

function raced(text: string, ours: number | 'wrong', ...theirs: (number | 'wrong')[]) {
  const result = {
    ours: outcome('Warpweft', ours),
    peers: theirs.map((time, index) => outcome(peers[index].name, time)),
  };
  return reportCase(parseWorkload(text), result, limits);
}

test.each([
  ['matmul:1000x1000x1000', 0.02, { of: 'compute', value: 0.5 }],
  ['matmul:1000x1000x1000,dtype=float64', 0.02, { of: 'compute', value: 1 }],
  ['matmul:1x10000x10000', 0.02, { of: 'bandwidth', value: expect.closeTo(0.5, 3) }],
  ['matmul:1x1000x1000', 1e-4, { of: 'compute', value: expect.closeTo(0.1) }],
  ['matmul:1000x1000x1000,dtype=int8', 0.02, undefined],
])('the limit that binds %s', (text, seconds, share) => expect(raced(text, seconds).share).toEqual(share));

describe('a suite', () => {
  const target = { score: 1.3, worst: 0.9 };
  const shape = 'matmul:8x8x8';

  test('scores the geometric mean against the fastest right peer, with ratios capped at 3', () => {
    const cases = [raced(shape, 1, 100, 50), raced('matmul:9x9x9', 4, 'wrong', 3), raced(shape, 1, 'wrong')];
    const suite = reportSuite('suite', target, cases);
    expect(suite.score?.value).toBeCloseTo(1.5);
    expect(suite.worst).toEqual({ value: 0.75, target: 0.9, case: 'matmul:9x9x9' });
    expect(formatScore(suite)).toBe(
      'score over 2 of 3 cases 1.50 (target 1.30: met), worst case 0.75 (target 0.90: MISSED)',
    );
  });

  test('says when its score rests on unsteady times', () => {
    const result = { ours: outcome('Warpweft', 1), peers: [{ ...outcome('A', 2), medianSeconds: 3 }] };
    const suite = reportSuite('suite', {}, [reportCase(parseWorkload(shape), result), raced(shape, 1, 2)]);
    expect(formatScore(suite)).toBe('score 2.00, worst case 2.00, unsteady in 1 of 2 cases');
  });

  test('gains nothing by a wrong result of ours', () => {
    expect(reportSuite('suite', target, [raced(shape, 1, 2), raced(shape, 'wrong', 2)]).score?.value).toBe(0);
  });

  test('sets its time on one thread against its time on all, and counts a wrong one as a fault', () => {
    const against = (seconds: number | 'wrong') =>
      reportCase(parseWorkload(shape), { ours: outcome('all', 2), baseline: outcome('one', seconds), peers: [] });
    const scoreOf = (...times: (number | 'wrong')[]) =>
      formatScore(reportSuite('', { speedup: 1.7 }, times.map(against)));
    expect(scoreOf(2, 8)).toBe('speedup over one thread 2.00 (target 1.70: met)');
    expect(scoreOf(8, 'wrong')).toBe('speedup over one thread 0.00 (target 1.70: MISSED)');
  });

  test('has no score without a peer, but still its share of the bandwidth', () => {
    const suite = reportSuite('suite', { ...target, bandwidth: 0.9 }, [raced('matmul:1x10000x10000', 0.02)]);
    expect(formatScore(suite)).toBe('least bandwidth 50% (target 90%: MISSED)');
  });
});

test('the table names a wrong peer and leaves it out of the ratio', () => {
  const report = raced('matmul:1000x1000x1000', 0.0125, 'wrong', 0.015);
  const table = benchmarkColumns('shapes', [report.workload.name], setting);
  expect([formatRow(table), formatRow(table, report), ...formatNotes(report, false)]).toEqual([
    'shapes                     time    GFLOP/s  of limit         A         B   ratio  kernel',
    'matmul:1000x1000x1000   12.5 ms        160   80% FMA     WRONG   15.0 ms    1.20  way',
    '    A, way: wrong: element [0] is 1, not 2',
  ]);
});

test('times keep three digits at the edge of a unit', () => {
  expect([12, 0.9999, 0.09999, 1.5e-6, 4.2e-8].map(formatSeconds)).toEqual([
    '12.0 s',
    '1.00 s',
    '100 ms',
    '1.50 µs',
    '42.0 ns',
  ]);
});

test('the chart draws speeds to scale, and escapes its text', () => {
  const suites = [reportSuite('a<b&c', {}, [raced('matmul:8x8x8', 2, 1, 4), raced('matmul:9x9x9', 'wrong', 1)])];
  const svg = drawChart({ ...setting, suites });
  const [, left, length] = [...svg.matchAll(/<rect x="(\d+)" y="\d+" width="([\d.]+)"/g)].at(-1)!.map(Number);
  const marks = [...svg.matchAll(/translate\(([\d.]+)/g)]
    .slice(peers.length)
    .map(([, x]) => (Number(x) - left) / length);
  expect(marks).toEqual([2, 0.5, 2]);
  expect(svg).toContain('>a&lt;b&amp;c<');
  expect(svg).toContain('>wrong<');
});

test('the manual’s tables are written from a report, and the rest of a page stays', () => {
  const suites = [
    reportSuite('square', {}, [raced('matmul:8x8x8', 1, 2, 'wrong'), raced('matmul:9x9x9', 2, 1, 'wrong')]),
    reportSuite('small', {}, [raced('matmul:2x2x2', 1, 4, 3)]),
  ];
  const fill = (page: string) => fillTables(page, () => ({ ...setting, suites }));
  const page = fill(
    'Top\n<!-- native cases square -->\nold\n<!-- end -->\nMiddle\n<!-- native suites -->\n<!-- end -->\n',
  );
  expect(page.split('\n').filter((line) => line && !/^(<!--|\| ---)/.test(line))).toEqual([
    'Top',
    '| Case | Warpweft | A | Times as fast |',
    '| matmul:8x8x8 | 1.00 s | 2.00 s | 2.00 |',
    '| matmul:9x9x9 | 2.00 s | 1.00 s | 0.50 |',
    'Middle',
    '| Suite | Times as fast, on average | In the worst case |',
    '| Square matrices (`square`) | 1.00 | 0.50 |',
    '| Tiny matrices (`small`) | 3.00 | 3.00 |',
  ]);
  expect(fill(page)).toBe(page);
  expect(() => fill('<!-- native cases conv -->\n<!-- end -->')).toThrow('no suite conv');
});
