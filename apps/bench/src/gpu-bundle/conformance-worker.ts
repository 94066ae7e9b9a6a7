// Runs conformance cases on one device, as conformance.ts hands them out.
import { conformanceCases, detectProfile, type ConformanceCase, type Profile } from '@warpweft/conformance';
import type { Device, DeviceInfo } from '@warpweft/tensor';

import { serve } from './child.js';
import { openGpu, type Gpu } from './open-gpu.js';

export interface Request extends Gpu {
  readonly filter?: string;
  readonly effort: Required<Profile>['effort'];
  /** The case to run, by its position. Without it, the device is only opened. */
  readonly position?: number;
}

export interface Reply {
  readonly info: DeviceInfo;
  readonly names: readonly string[];
}

let opened: Device | undefined;
const casesByEffort = new Map<string, readonly ConformanceCase[]>();
const warnings: string[] = [];

// A kernel that fails its self-check is replaced, with a warning. The case would pass, and hide just what we look for.
console.warn = (warning: string): void => void warnings.push(warning);

serve(async ({ filter, effort, position, ...gpu }: Request): Promise<Reply> => {
  const device = (opened ??= await openGpu(gpu));
  const cases = casesByEffort.get(effort) ?? conformanceCases({ ...detectProfile(device), effort }, { filter });
  casesByEffort.set(effort, cases);
  if (position === undefined) return { info: device.info, names: cases.map(({ name }) => name) };
  const [outcome] = await Promise.allSettled([cases[position].run(device).then(() => device.synchronize())]);
  if (warnings.length > 0) throw new Error(warnings.splice(0).join('; '));
  if (outcome.status === 'rejected') throw outcome.reason;
  return { info: device.info, names: [] };
});
