// One run of the benchmark: gathers the contestants, races the suites, and prints each row as it is known.
import { availableParallelism } from 'node:os';

import type { Device } from '@warpweft/tensor';

import { messageOf } from '../message.js';
import type { Contestant } from '../race/contestant.js';
import { PACES, race, type Field } from '../race/race.js';
import { warpweft } from '../race/warpweft.js';
import { reportCase, reportSuite } from '../report/report.js';
import type { CaseReport, Limits, Report, Setting, SuiteReport } from '../report/report.js';
import { benchmarkColumns, formatNotes, formatRow, formatScore, formatSetting, LEGEND } from '../report/table.js';
import { targetOf } from '../workloads/suites.js';
import { openDevice } from './devices.js';
import { findLimits } from './limits.js';
import type { Options } from './options.js';
import { Exchange } from './peers/exchange.js';
import { startPeers } from './peers/peers.js';
import { printTo, showProgress } from './terminal.js';

type Print = (line: string) => void;
type OnCase = (report: CaseReport) => void;

const announce = printTo(process.stderr);

function threadsOf({ info }: Device): number {
  return 'threads' in info && typeof info.threads === 'number' ? info.threads : availableParallelism();
}

async function limitsOf(device: Device, options: Options): Promise<Limits | undefined> {
  if (!options.findsLimits || options.device !== 'cpu') return undefined;
  try {
    return await findLimits(threadsOf(device), options.quick, announce);
  } catch (error) {
    announce(`The limits of this machine could not be measured: ${messageOf(error).split('\n')[0]}`);
    return undefined;
  }
}

async function baselineOf(device: Device, options: Options): Promise<Contestant | undefined> {
  if (options.device !== 'wasm' || threadsOf(device) === 1) return undefined;
  const alone = await openDevice(options.device, { ...options.deviceSettings, threads: 1 });
  return { ...warpweft(alone, options.choice), name: 'Warpweft on one thread' };
}

async function raceSuites(
  options: Options,
  field: Field,
  setting: Setting,
  print: Print,
  onCase?: OnCase,
): Promise<SuiteReport[]> {
  const names = options.suites.flatMap(({ workloads }) => workloads.map(({ name }) => name));
  const reports = [];
  let finished = 0;
  for (const suite of options.suites) {
    const table = benchmarkColumns(suite.name, [...names, ...options.suites.map(({ name }) => name)], setting);
    print(`\n${formatRow(table)}`);
    const cases = [];
    for (const workload of suite.workloads) {
      const onProgress = (done: number): void => showProgress((finished + done) / names.length, workload.name);
      const report = reportCase(workload, await race(workload, field, setting.pace, onProgress), setting.limits);
      [formatRow(table, report), ...formatNotes(report, options.showWays)].forEach((line) => print(line));
      onCase?.(report);
      cases.push(report);
      finished++;
    }
    const report = reportSuite(suite.name, targetOf(suite, options.device, options.deviceSettings.threads), cases);
    if (formatScore(report)) print(`=> ${formatScore(report)}`);
    reports.push(report);
  }
  return reports;
}

export async function runBenchmark(device: Device, options: Options, print: Print, onCase?: OnCase): Promise<Report> {
  const { choice, python, mayInstall } = options;
  const ours = warpweft(device, choice);
  const limits = await limitsOf(device, options);
  const baseline = await baselineOf(device, options);
  const exchange = new Exchange();
  showProgress(0, 'starting the peers');
  const peerSettings = { device: options.device, threads: threadsOf(device), python, mayInstall, announce };
  const { started: peers, absent } = await startPeers(options.peers, peerSettings, exchange);
  try {
    const setting: Setting = {
      device: ours.description,
      accumulation: choice.accumulation ?? 'fast',
      hasBaseline: baseline !== undefined,
      pace: options.quick ? PACES.quick : PACES.full,
      limits,
      peers: peers.map(({ name, description }) => ({ name, description })),
      absent,
    };
    formatSetting(setting).forEach((line) => print(line));
    const suites = await raceSuites(options, { ours, baseline, peers }, setting, print, onCase);
    print(`\n${LEGEND}`);
    return { ...setting, suites };
  } finally {
    await Promise.all([baseline ?? [], peers].flat().map((contestant) => contestant.close()));
    exchange.close();
  }
}
