// A named check, and what it is given to work with.
import type { Device } from '@warpweft/tensor';

import type { FullProfile } from './effort.js';
import type { Random } from './random.js';

export interface Context {
  readonly device: Device;
  readonly profile: FullProfile;
  /** Seeded by the case's name, so that a case does the same alone as in any shard. */
  readonly random: Random;
}

export type Check = (context: Context) => Promise<void> | void;

export type NamedCheck = readonly [name: string, check: Check];

/** Puts the checks under a common name. */
export function group(prefix: string, checks: Readonly<Record<string, Check>>): NamedCheck[] {
  return Object.entries(checks).map(([name, check]) => [`${prefix}/${name}`, check]);
}

/** One check for each of `items`, named after it. */
export function each<T extends string>(
  prefix: string,
  items: readonly T[],
  check: (context: Context, item: T) => Promise<void> | void,
): NamedCheck[] {
  return items.map((item) => [`${prefix}/${item}`, (context) => check(context, item)]);
}

/** One case in float32, if the device has that. */
export function inFloat32(profile: FullProfile, { name }: { name: string }, kind: string, check: Check): NamedCheck[] {
  return profile.dtypes[name].includes('float32') ? [[`${name}/${kind}`, check]] : [];
}
