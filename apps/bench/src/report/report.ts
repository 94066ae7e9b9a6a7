// The figures that follow from the races. A Report is what --json writes, and all that the table and the chart show.
import { accumulatorDType, type DType } from '@warpweft/dtype';

import type { Outcome, Pace, RaceResult } from '../race/race.js';
import type { Target } from '../workloads/suites.js';
import { costOf, type Cost, type Workload } from '../workloads/workload.js';

/** What the hardware can do with the threads in use. */
export interface Limits {
  readonly float32Flops: number;
  readonly float64Flops: number;
  readonly bytesPerSecond: number;
  /** How much of the cores' time the measurement had to itself, up to 1. */
  readonly coreShare: number;
  /** Of the last level. */
  readonly cacheBytes: number;
}

export interface Share {
  readonly of: 'compute' | 'bandwidth';
  /** The least time that the limit allows, over ours. */
  readonly value: number;
}

export interface CaseReport extends Cost, RaceResult {
  readonly workload: Workload;
  readonly share?: Share;
  readonly fastestPeer?: string;
  /** The fastest peer's time over ours. */
  readonly ratio?: number;
  /** Our time on one thread over ours. */
  readonly speedup?: number;
}

/** One of a suite's figures beside its target. */
export interface Figure {
  readonly value: number;
  readonly target?: number;
  /** The case that it comes from, where it is one case's. */
  readonly case?: string;
}

export interface SuiteReport {
  readonly name: string;
  readonly cases: readonly CaseReport[];
  readonly score?: Figure;
  readonly worst?: Figure;
  readonly bandwidth?: Figure;
  readonly compute?: Figure;
  readonly speedup?: Figure;
}

export interface Setting {
  /** The device that Warpweft ran on. */
  readonly device: string;
  readonly accumulation: string;
  /** Whether Warpweft also ran on one thread. */
  readonly hasBaseline?: boolean;
  readonly pace: Pace;
  readonly limits?: Limits;
  readonly peers: readonly { readonly name: string; readonly description: string }[];
  readonly absent: readonly { readonly name: string; readonly reason: string }[];
}

export interface Report extends Setting {
  readonly suites: readonly SuiteReport[];
}

/** Whether other work may have made the limits measure low. */
export function wasDisturbed({ coreShare }: Pick<Limits, 'coreShare'>): boolean {
  return coreShare < 0.8;
}

/** No one case can carry a suite: a ratio counts as this at most. */
const RATIO_CAP = 3;
/** A case with fewer operations than this for each byte waits for its operands, even from the cache. */
const INTENSE_FLOPS_PER_BYTE = 32;

function peakOf(dtype: DType, limits: Limits): number | undefined {
  const accumulator = accumulatorDType(dtype);
  if (accumulator === 'float32' || accumulator === 'complex64') return limits.float32Flops;
  return accumulator === 'float64' || accumulator === 'complex128' ? limits.float64Flops : undefined;
}

/** Memory limits only what does not fit in the cache, and the FMA peak says nothing of integers. */
function shareOf(dtype: DType, { flops, bytes }: Cost, seconds: number, limits: Limits): Share | undefined {
  const computing = flops / (peakOf(dtype, limits) ?? Infinity);
  const moving = bytes > limits.cacheBytes ? bytes / limits.bytesPerSecond : 0;
  if (moving > computing) return { of: 'bandwidth', value: moving / seconds };
  return computing > 0 ? { of: 'compute', value: computing / seconds } : undefined;
}

export function fastestOf(outcomes: readonly Outcome[]): (Outcome & { status: 'timed' }) | undefined {
  return outcomes
    .filter((outcome) => outcome.status === 'timed')
    .sort((a, b) => a.seconds - b.seconds)
    .at(0);
}

export function reportCase(workload: Workload, { ours, baseline, peers }: RaceResult, limits?: Limits): CaseReport {
  const cost = costOf(workload);
  const fastest = fastestOf(peers);
  const report = { workload, ...cost, ours, baseline, peers, fastestPeer: fastest?.contestant };
  if (ours.status !== 'timed') return report;
  const share = limits && shareOf(workload.dtype, cost, ours.seconds, limits);
  const speedup = baseline?.status === 'timed' ? baseline.seconds / ours.seconds : undefined;
  return { ...report, share, speedup, ratio: fastest && fastest.seconds / ours.seconds };
}

/** Whether Warpweft got a case wrong, or broke on it. */
export function isFault({ ours, baseline }: CaseReport): boolean {
  return [ours.status, baseline?.status].some((status) => status === 'wrong' || status === 'failed');
}

function geometricMean(figures: readonly Figure[], cap = Infinity): number {
  return Math.exp(figures.reduce((sum, { value }) => sum + Math.log(Math.min(value, cap)), 0) / figures.length);
}

export function reportSuite(name: string, target: Target, cases: readonly CaseReport[]): SuiteReport {
  const figures = (valueOf: (report: CaseReport) => number | undefined): Figure[] =>
    cases
      .flatMap((report) => {
        const value = isFault(report) ? 0 : valueOf(report); // Failing a case must not raise the score.
        return value === undefined ? [] : [{ value, case: report.workload.name }];
      })
      .sort((a, b) => a.value - b.value);
  const ratios = cases.some((report) => report.fastestPeer) ? figures((report) => report.ratio) : [];
  const [streamed] = figures(({ share }) => (share?.of === 'bandwidth' ? share.value : undefined));
  const [computed] = figures(({ share, flops, bytes }) =>
    flops > INTENSE_FLOPS_PER_BYTE * bytes ? share?.value : undefined,
  );
  const speedups = cases.some((report) => report.baseline) ? figures((report) => report.speedup) : [];
  return {
    name,
    cases,
    ...(ratios.length > 0 && {
      score: { value: geometricMean(ratios, RATIO_CAP), target: target.score },
      worst: { ...ratios[0], target: target.worst },
    }),
    ...(speedups.length > 0 && { speedup: { value: geometricMean(speedups), target: target.speedup } }),
    ...(streamed && target.bandwidth && { bandwidth: { ...streamed, target: target.bandwidth } }),
    ...(computed && target.compute && { compute: { ...computed, target: target.compute } }),
  };
}
