// How hard the suite tries, and on what.
import type { DType } from '@warpweft/dtype';
import type { TileConfig } from '@warpweft/gemm';

export const EFFORTS = ['smoke', 'light', 'standard', 'thorough'] as const;

/**
 * `smoke` forces every candidate on tiny problems, for simulators. `light` suits software GPUs, emulators and
 * sanitizers, `standard` real processors, and `thorough` takes minutes on them.
 */
export type Effort = (typeof EFFORTS)[number];

/** A `Profile` with its defaults filled in. */
export interface FullProfile {
  readonly revision: number;
  readonly dtypes: Readonly<Record<string, readonly DType[]>>;
  readonly strictIeee: boolean;
  readonly tiles: readonly TileConfig[];
  readonly effort: Effort;
  readonly seed: number;
}

/** The choice for the profile's effort, from smoke to thorough. Efforts past the last choice get that one. */
export function byEffort<T>({ effort }: FullProfile, ...choices: readonly T[]): T {
  return choices[Math.min(EFFORTS.indexOf(effort), choices.length - 1)];
}

export function isAtLeast({ effort }: FullProfile, least: Effort): boolean {
  return EFFORTS.indexOf(effort) >= EFFORTS.indexOf(least);
}

/** The operation's dtypes for a costly check: float32 alone below `effort`, and from there on all. */
export function dtypesFrom(profile: FullProfile, operation: string, effort: Effort): readonly DType[] {
  const supported = profile.dtypes[operation];
  return isAtLeast(profile, effort) ? supported : supported.filter((dtype) => dtype === 'float32');
}
