// The suite as a list of named cases, for any test framework or none.
import type { Device } from '@warpweft/tensor';

import { errorCases, unsupportedCases } from './cases/errors.js';
import { ggmlCases } from './cases/ggml.js';
import { pitfallCases } from './cases/pitfalls.js';
import { storageCases } from './cases/storage.js';
import { vectors } from './fixtures/vectors.js';
import { isAtLeast } from './harness/effort.js';
import { Random } from './harness/random.js';
import { recordsOf } from './operations/index.js';
import { completeProfile, type Profile } from './profile.js';
import { select, type Selection } from './selection.js';
import { casesOfVectors } from './vectors.js';

export interface ConformanceCase {
  /** Such as `matmul/edges/float32`. */
  readonly name: string;
  /** Rejects if the device fails. The device stays open, and nothing else may use it meanwhile. */
  readonly run: (device: Device) => Promise<void>;
}

/** The cases that a device with this profile has to pass. They are independent, and may run in any order. */
export function conformanceCases(profile?: Profile, selection?: Selection): ConformanceCase[] {
  const full = completeProfile(profile);
  const records = recordsOf(full.revision);
  const checks = [
    ...storageCases,
    ...records.flatMap((record) => record.cases.flatMap((casesOf) => casesOf(full, record))),
    ...ggmlCases(full),
    ...pitfallCases(full),
    ...errorCases,
    // A device may make casts that its profile does not list.
    ...records.filter(({ name }) => name !== 'cast').flatMap((record) => unsupportedCases(full, record)),
  ];
  const cases = checks.map(([name, check]) => ({
    name,
    run: async (device: Device) => check({ device, profile: full, random: new Random(`${full.seed}/${name}`) }),
  }));
  const due = vectors.filter(({ args }) => isAtLeast(full, 'light') || args[0].dtype === 'float32');
  return select([...cases, ...casesOfVectors(due, full)], selection);
}
