// What a backend claims, and how hard the suite should try.
import { dtypes, WarpweftError, type DType } from '@warpweft/dtype';
import { checkDType, show } from '@warpweft/dtype/internal';
import { tileConfigs, validateTileConfig, type TileConfig } from '@warpweft/gemm';
import { checkChoice, checkFlag, checkInteger, checkOptions } from '@warpweft/tensor/internal';

const FLOATS: readonly DType[] = ['float64', 'float32', 'float16', 'bfloat16'];

/** The dtypes that the contract defines for each operation. */
export const contractDTypes = {
  cast: dtypes,
  add: dtypes,
  matmul: dtypes,
  conv: [...FLOATS, 'int8', 'uint8'],
  convTranspose: FLOATS,
  convInputGrad: FLOATS,
  convWeightGrad: FLOATS,
  im2col: [...FLOATS, 'int8', 'uint8'],
  col2im: FLOATS,
} as const satisfies Record<string, readonly DType[]>;

export type OperationName = keyof typeof contractDTypes;

export const operationNames = /* @__PURE__ */ Object.keys(contractDTypes) as OperationName[];

const EFFORTS = ['smoke', 'light', 'standard', 'thorough'] as const;

/**
 * `smoke` forces every candidate on tiny problems, for simulators. `light` suits software GPUs, emulators and
 * sanitizers, `standard` real processors, and `thorough` takes minutes on them.
 */
export type Effort = (typeof EFFORTS)[number];

export interface Profile {
  /**
   * The dtypes that each operation must support. It must refuse the others with UNSUPPORTED_DTYPE. An operation that is
   * left out must support all that the contract defines. Casts must work between any two of their list.
   */
  readonly dtypes?: Partial<Record<OperationName, readonly DType[]>>;
  /** False where arithmetic may flush subnormals, leave multiply-adds unfused, or treat NaN and infinity otherwise. */
  readonly strictIeee?: boolean;
  /** The tiles that must work, beside `tileConfigs.simple`. Other presets must work or be refused. */
  readonly tiles?: readonly TileConfig[];
  /** `standard` by default. */
  readonly effort?: Effort;
  /** Chooses the random problems and values; 0 by default. */
  readonly seed?: number;
}

export interface FullProfile extends Required<Profile> {
  readonly dtypes: Record<OperationName, readonly DType[]>;
}

function checkList(name: string, list: unknown): readonly unknown[] {
  if (Array.isArray(list)) return list;
  throw new WarpweftError('INVALID_ARGUMENT', `conformance: ${name} must be an array, got ${show(list)}`);
}

export function completeProfile(profile: Profile | undefined): FullProfile {
  const given = checkOptions('conformance', profile, ['dtypes', 'strictIeee', 'tiles', 'effort', 'seed']);
  const { strictIeee = true, tiles = [], effort = 'standard', seed = 0 } = given;
  const lists = checkOptions('conformance: dtypes', given.dtypes, operationNames);
  const supported = operationNames.map((name) => {
    const claimed = checkList(`dtypes.${name}`, lists[name] ?? dtypes).map((dtype) => checkDType('conformance', dtype));
    return [name, contractDTypes[name].filter((dtype) => claimed.includes(dtype))];
  });
  const ownTiles = checkList('tiles', tiles) as readonly TileConfig[];
  ownTiles.forEach(validateTileConfig);
  return {
    dtypes: Object.fromEntries(supported) as FullProfile['dtypes'],
    strictIeee: checkFlag('conformance', 'strictIeee', strictIeee),
    tiles: [tileConfigs.simple, ...ownTiles],
    effort: checkChoice('conformance', 'effort', effort, EFFORTS),
    seed: checkInteger('conformance', 'seed', seed, 0),
  };
}

/** The choice for the profile's effort, from smoke to thorough. Efforts past the last choice get that one. */
export function byEffort<T>({ effort }: FullProfile, ...choices: readonly T[]): T {
  return choices[Math.min(EFFORTS.indexOf(effort), choices.length - 1)];
}

export function isAtLeast({ effort }: FullProfile, least: Effort): boolean {
  return EFFORTS.indexOf(effort) >= EFFORTS.indexOf(least);
}

/** The operation's dtypes for a costly check: float32 alone below `effort`, and from there on all. */
export function dtypesFrom(profile: FullProfile, operation: OperationName, effort: Effort): readonly DType[] {
  const supported = profile.dtypes[operation];
  return isAtLeast(profile, effort) ? supported : supported.filter((dtype) => dtype === 'float32');
}
