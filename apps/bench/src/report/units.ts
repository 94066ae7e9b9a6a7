// Numbers as the table and the chart print them.
import type { Failure, Timing } from '../race/lane.js';
import type { Cost } from '../workloads/workload.js';

/** Three significant digits, or all of the whole ones. */
export function threeDigits(value: number): string {
  return value >= 99.95 ? value.toFixed(0) : value.toPrecision(3);
}

export function formatSeconds(seconds: number): string {
  const units = ['s', 'ms', 'µs', 'ns'];
  const found = units.findIndex((_, step) => seconds * 1000 ** step >= 0.9995);
  const step = found < 0 ? units.length - 1 : found;
  return `${threeDigits(seconds * 1000 ** step)} ${units[step]}`;
}

/** A time is marked where its median batch took this much longer than its fastest. */
const UNSTEADY = 1.25;

export function isUnsteady(result?: Timing | Failure): boolean {
  return result?.status === 'timed' && result.medianSeconds > UNSTEADY * result.seconds;
}

export function formatTiming(timing: Timing): string {
  return (isUnsteady(timing) ? '~' : '') + formatSeconds(timing.seconds);
}

/** GFLOP/s, or GB/s for an operation that only moves data. */
export function rateOf({ flops, bytes }: Cost, seconds: number): number {
  return (flops || bytes) / seconds / 1e9;
}

export function formatRate(cost: Cost, seconds: number): string {
  return threeDigits(rateOf(cost, seconds)) + (cost.flops > 0 ? '' : ' GB/s');
}

/** Rounds down, so that a figure never seems to reach a target that it misses. */
export function formatRatio(ratio: number): string {
  return (Math.floor(ratio * 100 + 1e-9) / 100).toFixed(2);
}

export function formatPercent(share: number): string {
  return `${Math.floor(share * 100 + 1e-9)}%`;
}
