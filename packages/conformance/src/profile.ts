// What a backend claims.
import { dtypes, type DType } from '@warpweft/dtype';
import { checkDType, show } from '@warpweft/dtype/internal';
import { planMatmul, tileConfigs, validateTileConfig, type TileConfig } from '@warpweft/gemm';
import type { Device } from '@warpweft/tensor';
import { checkChoice, checkFlag, checkInteger, checkOptions, invalidArgument } from '@warpweft/tensor/internal';

import { attempt } from './cases/errors.js';
import { hasCode } from './harness/assertions.js';
import { EFFORTS, type Effort, type FullProfile } from './harness/effort.js';
import type { OperationRecord } from './harness/record.js';
import { LATEST_REVISION, operations, recordsOf, type OperationName } from './operations/index.js';

export interface Profile {
  /**
   * The revision of the contract that the backend implements; 1 by default. What later ones add is not checked, so
   * a backend that passes goes on passing. With `'latest'`, everything is.
   */
  readonly revision?: number | 'latest';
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

function checkList(name: string, list: unknown): readonly unknown[] {
  if (Array.isArray(list)) return list;
  throw invalidArgument('conformance', `${name} must be an array, got ${show(list)}`);
}

export function completeProfile(profile: Profile | undefined): FullProfile {
  const given = checkOptions('conformance', profile, ['revision', 'dtypes', 'strictIeee', 'tiles', 'effort', 'seed']);
  const { revision: stated = 1, strictIeee = true, tiles = [], effort = 'standard', seed = 0 } = given;
  const revision = stated === 'latest' ? LATEST_REVISION : checkInteger('conformance', 'revision', stated, 1);
  const lists = checkOptions('conformance: dtypes', given.dtypes, Object.keys(operations));
  const claimed = (name: string): DType[] =>
    checkList(`dtypes.${name}`, lists[name] ?? dtypes).map((dtype) => checkDType('conformance', dtype));
  const supported = ({ name, dtypes: defined, revision: since = 1 }: OperationRecord): DType[] => {
    // Past the first revision, arithmetic in float64 is due only where matmul has it.
    const followsMatmul = since > 1 && !lists[name] && defined !== dtypes;
    const isDue = (dtype: DType): boolean =>
      claimed(followsMatmul && dtype === 'float64' ? 'matmul' : name).includes(dtype);
    return defined.filter((dtype) => isDue(dtype) && since <= revision);
  };
  const ownTiles = checkList('tiles', tiles) as readonly TileConfig[];
  ownTiles.forEach(validateTileConfig);
  return {
    revision,
    dtypes: Object.fromEntries(recordsOf(LATEST_REVISION).map((record) => [record.name, supported(record)])),
    strictIeee: checkFlag('conformance', 'strictIeee', strictIeee),
    tiles: [tileConfigs.simple, ...ownTiles],
    effort: checkChoice('conformance', 'effort', effort, EFFORTS),
    seed: checkInteger('conformance', 'seed', seed, 0),
  };
}

function takes(device: Device, record: OperationRecord, dtype: DType): boolean {
  try {
    attempt(device, record, dtype);
    return true;
  } catch (error) {
    const isUnknown = (record.revision ?? 1) > 1 && hasCode(error, 'INVALID_ARGUMENT');
    if (isUnknown || hasCode(error, 'UNSUPPORTED_DTYPE')) return false;
    throw error;
  }
}

/** The dtypes that the device does not refuse, and strict arithmetic if it claims portable bits. Runs no kernel. */
export function detectProfile(device: Device): Profile {
  // An operation that takes every dtype tells nothing: concat, for one, is made of the copies that every device has.
  const telling = recordsOf(LATEST_REVISION).filter((record) => record.dtypes !== dtypes);
  const revision = Math.max(1, ...telling.map((each) => (takes(device, each, 'float32') ? (each.revision ?? 1) : 1)));
  const lists = recordsOf(revision).map(
    (record) => [record.name, record.dtypes.filter((dtype) => takes(device, record, dtype))] as const,
  );
  const matrix = { shape: [8, 8], dtype: 'float32' } as const;
  const { portableBits } = planMatmul(device, { a: matrix, b: matrix, accumulation: 'sequential' }).precision;
  return { revision, dtypes: Object.fromEntries(lists), strictIeee: portableBits };
}
